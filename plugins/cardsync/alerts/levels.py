"""Reports how an account stands, as gauges."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cardsync import metrics
from cardsync.alerts.runs import last_good_run
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.settings.config import Config

if TYPE_CHECKING:
    from cardsync.ledger.files import Files


def report_levels(ledger: Ledger, open_files: Callable[[], "Files"], config: Config, name: str) -> None:
    """Set the account's gauges. Nothing is read while metrics are off."""
    if not metrics.are_on() or name not in config.accounts:
        return
    from cardsync.stock.counts import Counts

    stores = Stores(ledger, name)
    account = config.accounts[name]
    now = ledger.clock().now()
    metrics.gauge("open_findings", sum(stores.findings.count_waiting().values()), account=name)
    if good_at := last_good_run(ledger, name, account, now):
        metrics.gauge("seconds_since_good_run", max(0, round((now - good_at).total_seconds())), account=name)
    accounts = config.inventory_of(name).accounts
    if snapshot := stores.snapshots.latest(accounts):
        holds = stores.stock.open_since([name], snapshot.made.earliest)
        counts = Counts(stores, open_files(), accounts, snapshot, holds)
        held = sum(max(0, counts.held_units(hold)) for hold in holds)
        metrics.gauge("held_units", held, account=name)
