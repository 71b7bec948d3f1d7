"""Finds an inventory's cards, by SKU or by what a person types, and says where to fix what keeps one off sale."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from cardsync.inventory.columns import CARD
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.limits import Cause
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.views.cards import CardView, Listing, StockedCard
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.stock.cards import card_files
from cardsync.tabular.search import searchable
from cardsync.web.account import PREVIEW, AccountView
from cardsync.web.inventory import InventoryView
from cardsync.web.parquet import ParquetReader

_MOST_WORDS = 8
MOST_FOUND = 1000
"""Counting every match would take as long as a search that finds nothing, and nobody turns more pages than these."""

_ABOUT_ANY_ACCOUNTS_ORDERS = (Cause.ORDERS_UNREAD, Cause.UNREADABLE_ORDER)
_ORDERS_UNKNOWN = "Some orders of this inventory could not be read, so more may have sold than is known."


@dataclass(frozen=True)
class Fix:
    """A link to one of an account's views or, if there is none for it, to one of its DAGs."""

    label: str
    view: str = ""
    kind: str | None = None
    """The kind of finding to show."""
    searches_for_the_sku: bool = False
    workflow: str | None = None


_SEE_THE_RUNS = Fix("See the runs", "runs")
_SYNC = Fix("Run the sync", workflow="sync_listings")
_SETTINGS = Fix("Change the settings, then preview", workflow=PREVIEW)
_FIXES: dict[str, Fix | None] = {
    "held": Fix("See the held sales", "holds", searches_for_the_sku=True),
    "selection": _SETTINGS,
    "no_price": Fix("Give it a price, then sync", workflow="sync_listings"),
    "unmatched": Fix("If its row is wrong, correct it and sync", workflow="sync_listings"),
    "shared": None,
    "left_alone": Fix("See the finding", "findings", Kind.LEFT_ALONE),
    "never_synced": Fix("Preview the first sync", workflow=PREVIEW),
    "not_sent": _SYNC,
    Cause.CLOSED: Fix("Reopen the account"),
    Cause.TRIAL: Fix("Finish going live", "going-live"),
    Cause.MOVED: _SYNC,
    Cause.UNWEIGHED_CUT: _SYNC,
    Cause.OLD_SETTINGS: Fix("See the mistake"),
    Cause.STOCK_UNREAD: Fix("See the watcher's problem"),
    Cause.UNREADABLE_ROW: Fix("See the row", "rejected", searches_for_the_sku=True),
    Cause.UNREADABLE_ORDER: Fix("See the findings", "findings", Kind.MALFORMED_ORDER),
    Cause.STEEP_CUT: Fix("Approve the price", "findings", Kind.PRICE_DROP),
    Cause.REJECTED: Fix("See the finding", "findings", Kind.WRITE_REJECTED),
}


@dataclass(frozen=True)
class Found:
    page: ResultPage[StockedCard]
    has_more: bool = False
    """More than MOST_FOUND cards match."""


def view_of(inventory: InventoryView) -> CardView:
    """The tables know an inventory by its configured name, which this visitor may not be shown."""
    account = inventory.account
    configured = (each.name for each in account.config.inventories if account.name in each.accounts)
    return CardView(account.ledger, account.name, next(configured, account.name), list(inventory.shelf.accounts))


def search(view: CardView, text: str, number: int) -> Found:
    """The cards that have every word, by name."""
    words = folded_texts([text.replace("\0", " ")])[0].split()[:_MOST_WORDS]
    skus = view.skus_with(words, MOST_FOUND + 1) if words else []
    page = ResultPage.of(min(len(skus), MOST_FOUND), number, lambda start: view.cards(skus[start : start + PAGE_SIZE]))
    return Found(page, has_more=len(skus) > MOST_FOUND)


def fix_for(listing: Listing) -> Fix | None:
    """Every other cause has made a run red, and that run says what to do."""
    return _FIXES.get(listing.cause, _SEE_THE_RUNS) if listing.cause else None


def reason_of(listing: Listing, *, sees_every_account: bool) -> str | None:
    """A reason about unread orders names their account, which this visitor may have no right to know of."""
    if listing.cause in _ABOUT_ANY_ACCOUNTS_ORDERS and not sees_every_account:
        return _ORDERS_UNKNOWN
    return listing.reason


def by_sku(account: AccountView, skus: Collection[str]) -> dict[str, Card]:
    found: dict[str, Card] = {}
    for path in card_files(account.stores, account.inventory_accounts) if skus else ():
        missing = [sku for sku in skus if sku not in found]
        if missing:
            with suppress(FileLost):
                rows = ParquetReader(account.files, path).with_skus(missing, CARD)
                found |= {sku: Card(*(row[name] or "" for name in CARD)) for sku, row in rows.items()}
    return found


def is_sold_out(account: AccountView, sku: str) -> bool:
    """Whether the inventory counts exactly none of a card. A draft, too, has quantity 0, whatever its count."""
    if snapshot := account.newest_snapshot:
        with suppress(FileLost):
            rows = ParquetReader(account.files, snapshot.path).with_skus([sku], ["sold_out"])
            return sku not in rows or bool(rows[sku].get("sold_out"))
    return False


def folded_texts(texts: Sequence[str]) -> list[str]:
    """The texts as searches compare them."""
    return list(searchable(pa.array(texts, pa.string())).to_pylist())
