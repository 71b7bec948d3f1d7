"""The columns that describe a card, in the marketplace's words."""

import unicodedata
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.tabular.table import key
from cardsync.tabular.text import (
    Distinct,
    Flags,
    Text,
    all_blank,
    blank,
    combine,
    either,
    has_any,
    holds,
    joined,
    matches,
    only_in,
    repeated,
    tidy_cell,
    without_point_zero,
)

BLEMISHES = ("signed", "altered", "misprint")
_MARKS = {"first_edition": "1st edition", "reverse_holo": "reverse holofoil"}
# Every full-width letter starts with the same byte as this one.
_FULL_STOP_OR_WIDE = ".\uff21"
_MAGICS_UNLIMITED = ("", "2ed", "u", "un", "unlimited", "unlimitededition")


@dataclass(frozen=True)
class Cards:
    columns: dict[str, Text]
    unknown_condition: Flags
    unknown_language: Flags
    blemishes: Text
    """Such as ` (signed)`, which the name ends in."""


def describe(cells: Cells, file_format: Format, usual_game: str | None) -> Cards:
    """Each row's game, name, set, number, grade, finish and language, as a listing spells them.

    Built ids come from this reading, so for a file without SKUs it must never change. A better one goes in `amend`.
    """
    conditions = cells.distinct("condition")
    read = {value: vocabulary.condition(tidy_cell(value), file_format.grades) for value in conditions.values}
    packed = {value: condition or vocabulary.Condition() for value, condition in read.items()}

    languages = cells.distinct("language")
    codes = [vocabulary.language(tidy_cell(value), file_format.languages) for value in languages.values]
    implied = [condition.language or file_format.plain_language * _is_card(condition) for condition in packed.values()]

    sets, numbers, editions = _printings(cells)
    blemishes = _blemishes(cells)
    names = cells["name"] if all_blank(blemishes) else pc.ascii_ltrim(joined([cells["name"], blemishes], ""), " ")
    columns = {
        "game": cells.distinct("game").text(lambda v: vocabulary.game(tidy_cell(v) or usual_game or "")),
        "name": names,
        "set": sets,
        "number": numbers,
        "condition": conditions.spread([condition.grade for condition in packed.values()]),
        "finish": _finishes(cells, file_format, conditions, packed, editions),
        "language": either(languages.spread([code or "" for code in codes]), conditions.spread(implied)),
    }
    if "set_code" in cells or "set_code_in_sku" in cells:
        columns["set_code"] = _set_codes(cells)
    return Cards(
        columns,
        unknown_condition=conditions.flags(lambda value: read[value] is None),
        unknown_language=np.array([code is None for code in codes], bool)[languages.codes],
        blemishes=blemishes,
    )


def read_finishes(cells: Cells, file_format: Format) -> Text:
    """The `finish` that `describe` would give."""
    conditions = cells.distinct("condition")
    read = {value: vocabulary.condition(tidy_cell(value), file_format.grades) for value in conditions.values}
    packed = {value: condition for value, condition in read.items() if condition}
    _, _, editions = _printings(cells)
    return _finishes(cells, file_format, conditions, packed, editions)


def _is_card(condition: vocabulary.Condition) -> bool:
    return condition.grade not in ("", "sealed")


def _printings(cells: Cells) -> tuple[Text, Text, Text]:
    """The set, the number and the edition. `Edition` is the set to Magic's apps, and the print run to Yu-Gi-Oh!'s."""
    sets = cells["set"]
    numbers = without_point_zero(cells["number"])
    editions = cells["edition"]
    if "edition" in cells:
        editions = combine(_edition, editions, either(sets, cells["set_code"]))
        sets = either(sets, only_in(blank(editions), cells["edition"]))
    if "set_code" in cells:
        if holds(cells["set_code"], "-"):
            # Beside the set's name, a code such as LOB-EN001 is all that tells two printings of that set apart.
            numbered = ~blank(sets) & matches(cells["set_code"], r"^\w+-[A-Za-z]*\d+$")
            numbers = either(numbers, only_in(numbered, cells["set_code"]))
        sets = either(sets, cells["set_code"])
    return sets, numbers, editions


def _set_codes(cells: Cells) -> Text:
    codes = cells["set_code"]
    if has_any(codes, _FULL_STOP_OR_WIDE).any():
        codes = Distinct(codes).text(lambda code: unicodedata.normalize("NFKC", code).strip("."))
    return either(pc.ascii_upper(codes), cells["set_code_in_sku"])


def _edition(cell: str, named_set: str) -> str:
    edition = vocabulary.EDITIONS.get(key(cell), "")
    return "" if edition == "unlimited" and key(named_set) in _MAGICS_UNLIMITED else edition


def _finishes(
    cells: Cells, file_format: Format, conditions: Distinct, packed: dict[str, vocabulary.Condition], editions: Text
) -> Text:
    marks = [cells.distinct(role).text(partial(_if_yes, words)) for role, words in _MARKS.items() if role in cells]

    says_finish = file_format.plain_finish or any(condition.finish for condition in packed.values())

    def finish(condition: str, column: str, foil: str, label: str, *others: str) -> str:
        # A web shop's title says foil and its option says nonfoil, or the other way round.
        if {"foil", "nonfoil"} <= {vocabulary.finish(column), *others}:
            return ""
        flagged = (vocabulary.finish(foil) or "nonfoil") if "foil" in cells else ""
        grade = packed.get(condition, vocabulary.Condition())
        stated = vocabulary.joint_finish(vocabulary.finish(column), *others, grade.finish, flagged)
        if stated or label == "maybe":
            return stated
        return label or file_format.plain_finish * _is_card(grade)

    grades = conditions if says_finish else repeated("", len(conditions.codes))
    labels = cells.distinct("foil_label")
    return combine(finish, grades, cells["finish"], cells["foil"], labels, *cells.finishes, editions, *marks)


def _blemishes(cells: Cells) -> Text:
    """Notes such as ` (signed)` for the end of the name, since a listing has no field for them."""
    notes = [cells.distinct(role).text(partial(_if_yes, f" ({role})")) for role in BLEMISHES if role in cells]
    return joined(notes, "") if notes else repeated("", len(cells.used))


def _if_yes(words: str, flag: str) -> str:
    return words if vocabulary.is_yes(flag) else ""
