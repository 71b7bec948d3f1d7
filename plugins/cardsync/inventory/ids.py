"""Ids for the rows of a file that has no SKUs. Listings and holds go by them, so a recipe here must never change."""

import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.cards import Cards
from cardsync.inventory.columns import CARD
from cardsync.inventory.groups import any_in_group, first_rows
from cardsync.inventory.rows import Rows
from cardsync.tabular.text import (
    TEXT,
    Codes,
    Flags,
    Text,
    blank,
    combine,
    flags,
    joined,
    numeric_ids,
    only_in,
    replaced,
)

# The game is left out, because it may come from a setting that is filled in later.
_PRINTING = [name for name in CARD if name != "game"]
# No column of a listing holds these.
_UNLISTED = ("rarity", "set_code")


def product_skus(products: Text, cards: Cards) -> Text:
    """Each row's product id, followed by its grade, language and finish: `900001-nm-en-foil`."""

    def ending(*traits: str) -> str:
        return "".join(f"-{word}" for trait in traits for word in re.findall(r"\w+", trait))

    endings = combine(ending, *(cards.columns[name] for name in ("condition", "language", "finish")), cards.blemishes)
    return only_in(~blank(products), joined([numeric_ids(products), endings], ""))


def built_skus(cards: Cards) -> Text:
    """An id for each row that depends on its printing alone, so it stays the same when prices or counts change."""
    return only_in(~blank(cards.columns["name"]), _hashed([cards.columns[name] for name in _PRINTING]))


def set_apart(rows: Rows, amended: Flags) -> Rows:
    """The rows, in which a card such as an artist proof leaves the id that it shares to the ordinary card."""
    if rows.groups is None or not amended.any():
        return rows
    has_an_id = ~blank(rows.texts["sku"])
    moved = amended & any_in_group(rows.groups, rows.on_sale & has_an_id & ~amended)
    if not moved.any():
        return rows
    own = _hashed([rows.texts[name].filter(moved) for name in ("sku", *_PRINTING)])
    return replace(rows, texts={**rows.texts, "sku": replaced(rows.texts["sku"], moved, own)}).grouped()


def told_apart(rows: Rows) -> Rows:
    """The rows, with an id of its own for each card that would share one with another, as two rarities would."""
    if rows.groups is None:
        return rows
    # A card on a wish list must not change the id of one that is on sale.
    compared = rows.on_sale & ~blank(rows.texts["sku"])
    unlisted = [name for name in _UNLISTED if name in rows.texts]
    shared = np.zeros_like(compared)
    for name in _PRINTING:
        shared |= _varies(rows.texts[name], rows.groups, compared)
    names = rows.texts["name"]
    for column in (rows.texts[name] for name in unlisted):
        stated = ~blank(column)
        varies = _varies(column, rows.groups, compared & stated)
        # Two listings would look the same to a buyer, unless their names say how they differ.
        noted = varies & stated & ~shared
        names = joined([names, combine(_as_a_note, only_in(noted, column))], "")
        shared |= varies
    if not shared.any():
        return rows
    own = _hashed([rows.texts[name] for name in ("sku", *_PRINTING, *unlisted)])
    skus = pc.if_else(shared & ~blank(rows.texts["sku"]), own, rows.texts["sku"])
    return replace(rows, texts={**rows.texts, "sku": skus, "name": names}).grouped()


def _varies(column: Text, groups: Codes, compared: Flags) -> Flags:
    """For each row, whether the compared rows of its group differ in this column, in more than case."""
    first = first_rows(groups, compared)
    followers = np.flatnonzero(compared & (first != np.arange(len(first))))
    ours = pc.utf8_lower(column.take(followers))
    theirs = pc.utf8_lower(column.take(first[followers]))
    differs = np.zeros_like(compared)
    differs[followers] = flags(pc.not_equal(ours, theirs))
    return any_in_group(groups, differs)


def _as_a_note(words: str) -> str:
    return f" ({words})" if words else ""


def _hashed(columns: Sequence[Text]) -> Text:
    printings = pc.utf8_lower(joined(columns, "\0"))
    return pa.chunked_array(map(_ids, printings.chunks), TEXT)


def _ids(printings: pa.Array) -> pa.Array:
    """`cs-` and the first 20 hex digits of each SHA-256."""
    each = printings.cast(pa.large_binary()).to_numpy(zero_copy_only=False)
    digits = b"".join([sha256(printing).digest()[:10] for printing in each]).hex().encode()
    ids = pa.Array.from_buffers(
        TEXT, len(each), [None, pa.py_buffer(np.arange(len(each) + 1) * 20), pa.py_buffer(digits)]
    )
    return pc.binary_replace_slice(ids, 0, 0, "cs-")
