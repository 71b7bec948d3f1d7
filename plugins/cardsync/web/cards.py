"""Finds cards in the inventory's files, by SKU or by what a person types."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.columns import CARD, LISTING
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.stock.cards import card_files
from cardsync.web.account import AccountView
from cardsync.web.parquet import ParquetReader, Places

_MOST_WORDS = 8
_SEARCHED = ("name", "set", "number", "condition", "finish")
# Unicode doesn't take these apart, and a keyboard doesn't have them.
_LIGATURES = {"æ": "ae", "œ": "oe", "ß": "ss", "ø": "o"}


@dataclass(frozen=True)
class FoundCard:
    sku: str
    card: Card
    price_cents: int
    quantity: int | None
    """None for a card that was listed once and is not in the export."""


def by_sku(account: AccountView, skus: Collection[str]) -> dict[str, Card]:
    found: dict[str, Card] = {}
    for path in card_files(account.stores, account.inventory_accounts) if skus else ():
        if missing := [sku for sku in skus if sku not in found]:
            with suppress(FileLost):
                rows = ParquetReader(account.files, path).with_skus(missing, CARD)
                found |= {sku: card_of(row) for sku, row in rows.items()}
    return found


def search(account: AccountView, text: str, number: int) -> ResultPage[FoundCard]:
    """The cards that have every word: those of the newest export by name, and then those that have left it."""
    words = folded_texts([text])[0].split()[:_MOST_WORDS]
    snapshot, baseline = account.newest_snapshot, account.stores.listings.baseline()
    if snapshot is None or not words:
        return ResultPage([], 1, 0)
    stock = ParquetReader(account.files, snapshot.path).table(LISTING)
    gone = _gone_from(stock, ParquetReader(account.files, baseline.path)) if baseline else stock.slice(0, 0)
    here, left = _matches(stock, words), _matches(gone, words)

    def rows_from(start: int) -> list[FoundCard]:
        rows = stock.take(here[start:][:PAGE_SIZE]).to_pylist()
        others = gone.take(left[max(start - len(here), 0) :][: PAGE_SIZE - len(rows)]).to_pylist()
        rows += [row | {"quantity": None} for row in others]
        return [FoundCard(row["sku"], card_of(row), row["price_cents"], row["quantity"]) for row in rows]

    return ResultPage.of(len(here) + len(left), number, rows_from)


def _gone_from(stock: pa.Table, baseline: ParquetReader) -> pa.Table:
    unlisted = baseline.table(LISTING, lambda rows: pc.equal(rows["quantity"], 0))
    still_there = stock["sku"].filter(pc.is_in(stock["sku"], unlisted["sku"]))
    return unlisted.filter(pc.invert(pc.is_in(unlisted["sku"], still_there)))


def folded_texts(texts: Sequence[str]) -> list[str]:
    """The texts as searches compare them."""
    return list(_folded(pa.array(texts, pa.string())).to_pylist())


def _folded(texts: pa.Array) -> pa.Array:
    """In lower case, without accents or apostrophes."""
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pc.replace_substring(pc.ascii_lower(texts), "'", "")
    plain = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    plain = pc.replace_substring_regex(plain, r"[\x{0300}-\x{036f}'\x{2019}]", "")
    return reduce(lambda so_far, pair: pc.replace_substring(so_far, *pair), _LIGATURES.items(), plain)


def _matches(rows: pa.Table, words: Sequence[str]) -> Places:
    """The rows that have every word, by name. Names and sets repeat, so each different one is searched once."""
    skus = _folded(rows["sku"].combine_chunks())
    columns = [pc.dictionary_encode(rows[name].combine_chunks()) for name in _SEARCHED]
    values = [_folded(column.dictionary) for column in columns]
    flags = np.ones(len(rows), dtype=bool)
    for word in words:
        has_it = pc.match_substring(skus, word)
        for column, texts in zip(columns, values, strict=True):
            if (matches := pc.match_substring(texts, word)).true_count:
                has_it = pc.or_kleene(has_it, matches.take(column.indices))
        flags &= np.asarray(has_it.fill_null(False))
    places = np.flatnonzero(flags)
    ranks = pc.rank(values[0]).take(columns[0].indices.take(places)).fill_null(0)
    # Sorting one number that holds both the rank and the place is several times quicker than a stable sort.
    keys = np.asarray(ranks, dtype=np.intp) * len(rows) + places
    return np.sort(keys) % max(len(rows), 1)


def card_of(row: dict[str, str]) -> Card:
    return Card(*(row[name] or "" for name in CARD))
