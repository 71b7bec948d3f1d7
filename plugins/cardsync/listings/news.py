"""How the loop learns of all that can change what an inventory's accounts should list."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.clock import has_passed
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.limits import Limit
from cardsync.settings.config import InventoryConfig
from cardsync.stock import orders
from cardsync.stock.tracking import update_holds
from cardsync.vendors.client import Client

_ORDERS_STAY_FRESH = timedelta(minutes=1)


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


class NewsReader:
    """The news is in the ledger. Where no watcher puts the orders there, this reads them from the vendors."""

    def __init__(self, job: Job[Client], *, is_the_watcher: bool) -> None:
        self._job = job
        self._is_the_watcher = is_the_watcher
        self.orders_are_watched = is_the_watcher or orders.is_watched(job)
        self._held_revisions: Mapping[str, int] = {}
        self._orders_read_at: datetime | None = None
        self._has_requested_since = False
        self._has_written_quantities_since = False

    def read(self) -> News:
        job = self._job
        self.orders_are_watched = self._is_the_watcher or orders.is_watched(job)
        return read_news(job.stores, job.inventory, job.clock.now(), is_watched=self.orders_are_watched)

    def read_with_holds(self) -> News:
        """The news, once every order that the ledger has is held."""
        news = self.read()
        if news.order_revisions == self._held_revisions:
            return news
        update_holds(self._job)
        self._held_revisions = news.order_revisions
        # An order that has come since then is still news to the next look.
        return replace(self.read(), order_revisions=news.order_revisions)

    def orders_are_due_before_a_write(self) -> bool:
        if self.orders_are_watched:
            return False
        if self._orders_read_at is None:
            return True
        # The orders share the vendor's pace. Read again during a wait, they could take each turn that comes free.
        is_stale = has_passed(_ORDERS_STAY_FRESH, self._orders_read_at, self._job.clock.now())
        return is_stale and self._has_requested_since

    def orders_are_due_at_the_end(self) -> bool:
        """A write can land just after a sale, and put the card back."""
        return self._has_written_quantities_since and not self.orders_are_watched

    def read_orders(self) -> None:
        orders.read_inventory_orders(self._job)
        self._orders_read_at = self._job.clock.now()
        self._has_requested_since = False
        self._has_written_quantities_since = False

    def read_own_orders(self) -> None:
        orders.read_inventory_orders(self._job, only=[self._job.name])

    def note_request(self) -> None:
        self._has_requested_since = True

    def note_written_quantities(self) -> None:
        self._has_written_quantities_since = True
