"""One look at the ledger for all that can change what an inventory's accounts should list."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.limits import Limit
from cardsync.settings.config import InventoryConfig


@dataclass(frozen=True)
class News:
    """While two looks are equal, there is nothing new to plan."""

    order_revisions: Mapping[str, int]
    stock_revision: int
    snapshot_id: str | None
    limits: Mapping[str, list[Limit]]
    """Each account's stored limits that are in force."""
    overdue: list[str]
    """The accounts whose orders the watcher has not checked in time."""
    last_plans: Mapping[str, str]
    """The last plan that each account has begun. Another run may have left that one half sent."""

    def for_account(self, name: str) -> "News":
        return replace(self, last_plans={name: self.last_plans.get(name, "")})


def read_news(stores: Stores, inventory: InventoryConfig, now: datetime, *, is_watched: bool) -> News:
    accounts = list(inventory.accounts)
    with stores.stock.ledger.read_together():
        newest = stores.snapshots.latest(accounts)
        limits = stores.limits.of_accounts(accounts)
        return News(
            order_revisions=stores.orders.revisions(accounts),
            stock_revision=stores.stock.revision(),
            snapshot_id=newest.snapshot_id if newest else None,
            limits={name: [each for each in its if each.is_in_force(now)] for name, its in limits.items()},
            overdue=stores.accounts.with_overdue_orders(accounts, now) if is_watched else [],
            last_plans=stores.listings.last_plans(accounts),
        )
