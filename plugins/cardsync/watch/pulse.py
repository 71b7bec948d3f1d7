"""What the ledger says may have changed. All of a watcher's loops share one look at it, so an idle watcher is cheap."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Lock

from cardsync.clock import Clock, has_passed
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.limits import Limit
from cardsync.settings.config import InventoryConfig

# This is how long news from another process can take. The watcher's own loops tell theirs at once.
_LOOK_EVERY = timedelta(seconds=1)


@dataclass(frozen=True)
class Reading:
    order_revisions: Mapping[str, int]
    stock_revision: int
    snapshot_id: str | None
    limits: Mapping[str, list[Limit]]
    """Each account's that are in force."""
    overdue: list[str]
    """The accounts whose orders have not been checked in time."""
    last_plans: Mapping[str, str]
    """The last plan that each account has begun."""


class Pulse:
    def __init__(self, inventory: InventoryConfig, ledger: Ledger, clock: Clock) -> None:
        self._accounts = list(inventory.accounts)
        self._ledger = ledger
        self._stores = Stores(ledger, self._accounts[0])
        self._clock = clock
        self._lock = Lock()
        self._reading: Reading | None = None
        self._read_at = clock.now()

    def read(self) -> Reading:
        with self._lock:
            now = self._clock.now()
            if self._reading is None or has_passed(_LOOK_EVERY, self._read_at, now):
                self._reading = self._ask_the_ledger(now)
                self._read_at = now
            return self._reading

    def expire(self) -> None:
        with self._lock:
            self._reading = None

    def _ask_the_ledger(self, now: datetime) -> Reading:
        stores, accounts = self._stores, self._accounts
        with self._ledger.read_together():
            newest = stores.snapshots.latest(accounts)
            limits = stores.limits.of_accounts(accounts)
            return Reading(
                order_revisions=stores.orders.revisions(accounts),
                stock_revision=stores.stock.revision(),
                snapshot_id=newest.snapshot_id if newest else None,
                limits={name: [each for each in its if each.is_in_force(now)] for name, its in limits.items()},
                overdue=stores.accounts.with_overdue_orders(accounts, now),
                last_plans=stores.listings.last_plans(accounts),
            )
