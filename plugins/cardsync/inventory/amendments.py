"""What a row says of its card beyond the reading that its id is built from, which can't change."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.inventory.cards import BLEMISHES, Cards, read_finishes
from cardsync.inventory.formats.format import Cells, Format
from cardsync.inventory.formats.native import NATIVE
from cardsync.inventory.formats.titles import read_title
from cardsync.tabular.table import key
from cardsync.tabular.text import (
    Distinct,
    Flags,
    Text,
    blank,
    combinations,
    combine,
    either,
    flags,
    has_any,
    joined,
    only_in,
    repeated,
    replaced,
    spread,
)

# The note that each yes-or-no column adds to the name. For yes, Deckbox writes a word of that note.
_NOTES = {
    "signed": "signed",
    "altered": "altered",
    "altered_art": "altered",
    "misprint": "misprint",
    "artist_proof": "artist proof",
    "promo": "promo",
    "textless": "textless",
}
_SURELY_A_CODE = re.compile(r"(?!\d+$)([A-Z0-9]{2,5}|[a-z0-9]{2,5})")


@dataclass(frozen=True)
class Amended:
    columns: dict[str, Text]
    changed: Flags
    """The rows that turned out to have another name, set or finish."""


def amend(cards: Cards, cells: Cells, file_format: Format) -> Amended:
    """The columns of these cards as they are listed."""
    columns = dict(cards.columns)
    if "foil" in cells and file_format.name == NATIVE.name:
        finishes = _with_f_read(columns["finish"], cells, file_format)
        columns["finish"] = _with_names_read(finishes, cells)
    columns["name"] = _with_notes(columns["name"], cells)
    for role in "second_set", "edition":
        if "set" in cells and role in cells:
            columns |= _name_and_code(columns, cells.distinct(role))
    changed = np.zeros(len(cells.used), dtype=bool)
    for name in "name", "set", "finish":
        if columns[name] is not cards.columns[name]:
            changed |= flags(pc.not_equal(columns[name], cards.columns[name]))
    return Amended(columns, changed)


def _with_f_read(finishes: Text, cells: Cells, file_format: Format) -> Text:
    """The finishes, where an `F` in the `Foil` column, which has been read as foil, may stand for false."""
    is_f = cells.where("foil", lambda cell: key(cell) == "f")
    if not is_f.any():
        return finishes
    words = set(map(key, cells.distinct("foil").values))
    if words & {"t", "true"}:
        meant = cells.without(["foil"])
        meant["foil"] = only_in(~is_f, cells["foil"])
        return read_finishes(meant, file_format)
    # Without a `T` or an `NF` to go by, this may be a sheet of `T` and `F` whose last foil has sold.
    is_on_most_rows = 2 * is_f.sum() > cells.used.sum()
    if is_on_most_rows and "nf" not in words:
        return pc.if_else(is_f, read_finishes(cells.without(["foil"]), file_format), finishes)
    return finishes


def _with_names_read(finishes: Text, cells: Cells) -> Text:
    """The finishes, where the `Foil` column is blank because the name already says `Opt (Foil)`."""
    unticked = cells.distinct("foil").blank & blank(cells["finish"])
    if unticked.any():
        unticked &= has_any(cells["name"], "", ["foil"])
    if unticked.any():
        stated = combine(_finish_by_name, cells["name"].filter(unticked), finishes.filter(unticked))
        finishes = replaced(finishes, unticked, stated)
    return finishes


def _finish_by_name(name: str, finish: str) -> str:
    return vocabulary.joint_finish(read_title(name).finish, finish)


def _with_notes(names: Text, cells: Cells) -> Text:
    """The names, with what the columns say of a card that is not the ordinary one."""
    notes = [cells.distinct(role).text(partial(_note, role)) for role in _NOTES if role in cells]
    if "printing_note" in cells:
        notes.append(cells.distinct("printing_note").text(lambda note: f" ({note})" if key(note) else ""))
    return joined([names, *notes], "")


def _note(role: str, cell: str) -> str:
    note = _NOTES[role]
    is_spelled_out = key(cell) in (key(note), key(role), note.split()[-1])
    # For these, a plain yes is in the name already.
    is_new = role not in BLEMISHES and vocabulary.is_yes(cell)
    return f" ({note})" if is_spelled_out or is_new else ""


def _name_and_code(columns: dict[str, Text], others: Distinct) -> dict[str, Text]:
    """The `set` and `set_code` of a file with two columns for the set, of which either may be the code."""
    pairs, codes = combinations(columns["set"], others)
    read = [_told_apart(*pair) for pair in pairs]
    stated = columns.get("set_code", repeated("", len(codes)))
    return {
        "set": spread([name for name, _ in read], codes),
        "set_code": either(stated, spread([code.upper() for _, code in read], codes)),
    }


def _told_apart(first: str, second: str) -> tuple[str, str]:
    """The set's name and its code. `Ixalan` could be a code, but beside `XLN` it isn't."""
    # An `Edition` may hold a print run or a finish instead.
    if second == first or key(second) in vocabulary.EDITIONS or vocabulary.named_finish(second):
        return first, ""
    if not first:
        return second, ""
    if _SURELY_A_CODE.fullmatch(first) and len(first) < len(second):
        return second, first
    return first, second if vocabulary.SET_CODE.fullmatch(second) else ""
