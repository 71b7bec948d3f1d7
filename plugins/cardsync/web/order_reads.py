"""When each account's orders were last read, and the button that reads them all."""

from dataclasses import dataclass
from datetime import datetime

from cardsync.web.account import AccountView, Shelf
from cardsync.web.site import ScheduledRun

READER = "reconcile_orders"


@dataclass(frozen=True)
class OrderRead:
    account: AccountView
    read_at: datetime | None
    """Every order from before this time is in the ledger, whether a sync, the watcher or a reconciliation read it."""
    last_run: ScheduledRun | None
    is_paused: bool

    @property
    def is_under_way(self) -> bool:
        return self.last_run is not None and self.last_run.is_under_way

    @property
    def has_failed(self) -> bool:
        """Whether the last run failed, and nothing has read the orders since it was due."""
        if self.last_run is None or self.last_run.state != "failed":
            return False
        return self.read_at is None or self.read_at < self.last_run.run_after


def order_reads(shelf: Shelf) -> list[OrderRead]:
    reads = []
    for account in shelf.accounts.values():
        record = account.stores.accounts.find()
        read_at = record.orders_read_to if record else None
        reads.append(OrderRead(account, read_at, _last_run(account), account.is_paused(READER)))
    return reads


def read_all(shelf: Shelf) -> int:
    """Start a run for each account that the visitor may start one for. Return how many accounts those are."""
    accounts = [account for account in shelf.accounts.values() if account.may_start(READER)]
    for account in accounts:
        last_run = _last_run(account)
        # A run that hasn't begun will find every order that a second one would.
        if last_run and last_run.state == "queued":
            continue
        run_id = f"page__read__{account.now.isoformat()}"
        account.site.scheduler.start(account.dag_id(READER), run_id, {}, account.visitor.name)
    return len(accounts)


def _last_run(account: AccountView) -> ScheduledRun | None:
    runs = account.site.scheduler.recent([account.dag_id(READER)])
    return max(runs, key=lambda run: run.run_after, default=None)
