"""Finds the card that a sold SKU stands for."""

from collections.abc import Collection
from contextlib import suppress

from cardsync.inventory.columns import CARD
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.orders import Card, CardStore


def find_cards(stores: Stores, files: Files, accounts: Collection[str], skus: Collection[str]) -> dict[str, Card]:
    """The card of each of these SKUs that the inventory, the listings or an earlier order knows."""
    missing = set(skus)
    cards: dict[str, Card] = {}
    for path in card_files(stores, accounts):
        if missing:
            with suppress(FileLost):
                rows = files.read_frame(path, ["sku", *CARD], list(missing)).fillna("")
                found, *columns = (column.to_numpy() for _, column in rows.items())
                cards.update(zip(found, map(Card, *columns), strict=True))
                missing -= cards.keys()
    return cards | CardStore(stores.orders.ledger, stores.orders.account).sold_before(list(missing))


def card_files(stores: Stores, accounts: Collection[str]) -> list[str]:
    """Where to look for a SKU: the newest export, and then the baseline, which keeps the cards that have left it."""
    stored = (stores.snapshots.latest(accounts), stores.listings.baseline())
    return [each.path for each in stored if each]
