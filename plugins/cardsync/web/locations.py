"""Where a sold card is to be found."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

import msgspec

from cardsync.accounts.journal import Reserve
from cardsync.ledger.files import FileLost
from cardsync.ledger.views.orders import OrderKey
from cardsync.web.account import AccountView, Shelf
from cardsync.web.parquet import ParquetReader


def bins(account: AccountView, skus: Collection[str], first_sold_at: datetime) -> dict[str, str]:
    """The inventory's `bin` of each SKU that has one."""
    snapshots = account.stores.snapshots
    accounts = account.inventory_accounts
    found: dict[str, str] = {}
    # A till that has booked the last copy's sale may leave its row out, before anyone has picked the card.
    for snapshot in (snapshots.latest(accounts), snapshots.latest(accounts, before=first_sold_at)):
        missing = [sku for sku in skus if sku not in found]
        if snapshot is None or not missing:
            break
        with suppress(FileLost):
            reader = ParquetReader(account.files, snapshot.path)
            if "bin" not in reader.columns:
                break
            found |= {sku: row["bin"] for sku, row in reader.with_skus(missing, ["bin"]).items() if row["bin"]}
    return found


def shopify_locations(shelf: Shelf, keys: Sequence[OrderKey]) -> dict[tuple[OrderKey, str], list[str]]:
    """For each order and SKU, the locations at which Shopify has its cards reserved."""
    found = {}
    for name, account in shelf.accounts.items():
        if not account.writes_back:
            continue
        order_ids = [key.order_id for key in keys if key.account == name]
        for reserve in msgspec.convert(account.stores.reserves.states_of(order_ids), list[Reserve]):
            names = dict.fromkeys(move.location for move in reserve.held)
            found[OrderKey(name, reserve.order_id), reserve.sku] = list(names)
    return found
