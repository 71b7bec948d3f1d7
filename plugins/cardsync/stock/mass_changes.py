"""Tells a person when much of a Shopify shop's stock comes or goes at once. The change is sent all the same."""

from datetime import timedelta

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.settings.account import Account
from cardsync.vendors.client import Client

_SUDDEN = timedelta(minutes=15)
# Between two nightly reads lies a day's trade, which may be this many times `guard.listings` in a small shop.
_DAYS_TRADE = 5


def review_mass_change(job: Job[Client], newest: Snapshot) -> None:
    """Open or close the inventory's one finding, which its first account has."""
    usable = [name for name, account in job.inventory.accounts.items() if isinstance(account, Account)]
    findings = Stores(job.ledger, usable[0]).findings
    finding = _mass_change(job, newest)
    already_open = findings.current(Kind.MASS_CHANGE)
    if finding and not already_open:
        findings.open([finding], job.clock.now())
    if already_open and not finding:
        findings.close(already_open, job.clock.now())


def _mass_change(job: Job[Client], newest: Snapshot) -> Finding | None:
    store = job.stores.snapshots
    accounts = job.inventory.accounts
    moment = newest.taken_at - _SUDDEN
    first_since = store.first_after(accounts, moment) or newest
    earlier = store.latest(accounts, before=moment, thinned=True) or first_since
    guard = job.account.guard
    is_sudden = earlier is first_since or _was_watched(first_since)
    ordinary = guard.listings if is_sudden else guard.listings * _DAYS_TRADE
    change = abs(newest.in_stock - earlier.in_stock)
    if change <= max(ordinary, earlier.in_stock * guard.percent / 100):
        return None
    detail = (
        f"The SKUs in stock at {newest.origin} went from {earlier.in_stock:,} to {newest.in_stock:,} by "
        f"{newest.taken_at:%Y-%m-%d %H:%M} UTC. The listings follow Shopify, so nothing is held back."
    )
    return Finding(Kind.MASS_CHANGE, newest.inventory, detail)


def _was_watched(snapshot: Snapshot) -> bool:
    """Whether an up-to-date watcher made it. If so, the snapshot before it was true until a moment earlier."""
    is_a_patch = snapshot.read_whole_at != snapshot.taken_at
    return is_a_patch and snapshot.checked_to is not None and snapshot.taken_at - snapshot.checked_to < _SUDDEN
