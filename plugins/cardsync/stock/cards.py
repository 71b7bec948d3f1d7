"""Finds the card that a sold SKU stands for."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.columns import CARD
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.orders import Card, CardStore
from cardsync.tabular.text import TEXT, Distinct, text

_COLUMNS = pa.schema(dict.fromkeys(["sku", *CARD], TEXT))


def find_cards(stores: Stores, files: Files, accounts: Collection[str], skus: Collection[str]) -> dict[str, Card]:
    """The card of each of these SKUs that the inventory, the listings or an earlier order knows."""
    listed = list(skus)
    places, columns = cards_at(stores, files, accounts, listed)
    return {listed[place]: Card(*card) for place, *card in zip(places, *columns, strict=True)}


def cards_at(
    stores: Stores, files: Files, accounts: Collection[str], skus: Sequence[str]
) -> tuple[list[int], list[list[str]]]:
    """The places of those SKUs whose card is known, and a list for each of the cards' CARD columns."""
    wanted = Distinct(text(skus))
    cards = np.empty((len(CARD), len(wanted.dictionary)), object)
    is_known = np.zeros(len(wanted.dictionary), bool)
    for path in (*card_files(stores, accounts), None):
        missing = np.flatnonzero(~is_known)
        if not len(missing):
            break
        missing_skus = wanted.dictionary.take(missing)
        rows = _in_file(files, path) if path else _in_orders(stores, missing_skus.to_pylist())
        places = pc.index_in(rows["sku"], missing_skus)
        rows = rows.filter(places.is_valid())
        found = missing[places.drop_null().to_numpy()]
        is_known[found] = True
        for column, name in zip(cards, CARD, strict=True):
            column[found] = rows[name].fill_null("").to_numpy()
    described = np.flatnonzero(is_known[wanted.codes])
    return described.tolist(), cards[:, wanted.codes[described]].tolist()


def _in_file(files: Files, path: str) -> pa.Table:
    with suppress(FileLost):
        return files.read_table(path, _COLUMNS.names).cast(_COLUMNS)
    return _COLUMNS.empty_table()


def _in_orders(stores: Stores, skus: Sequence[str]) -> pa.Table:
    cards = CardStore(stores.orders.ledger, stores.orders.account).sold_before(skus)
    rows = [dict(zip(_COLUMNS.names, (sku, *card), strict=True)) for sku, card in cards.items()]
    return pa.Table.from_pylist(rows, _COLUMNS)


def card_files(stores: Stores, accounts: Collection[str]) -> list[str]:
    """Where to look for a SKU: the newest export, and then the baseline, which keeps the cards that have left it."""
    stored = (stores.snapshots.latest(accounts), stores.listings.baseline())
    return [each.path for each in stored if each]
