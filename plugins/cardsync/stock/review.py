"""Findings about the shelf and the till: oversold cards, and sales that the till is slow to book."""

from collections.abc import Collection, Iterator
from datetime import datetime

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.order import ENDED
from cardsync.stock.bookings import to_book_by_hand
from cardsync.stock.history import StockHistory
from cardsync.stock.holds import FAR_FUTURE, sold_at
from cardsync.stock.oversells import review_oversells
from cardsync.vendors.client import Client


def review_stock(job: Job[Client], *, before_filing: bool = False) -> None:
    """Open and close the findings about oversold cards and unbooked sales. Syncs and reconciliations both do this.

    :param before_filing: The run goes on to write the till's file, so a sale that is due for it is no finding.
    """
    newest = job.stores.snapshots.latest(job.inventory.accounts)
    if newest is None or job.account.inventory is None:
        return
    if not (newest.was_dated_back or _was_overtaken_before_a_restore(job, newest)):
        review_oversells(job, newest)
    by_hand = _missed_by_an_import(job)
    explained = {finding.key for finding in by_hand}
    overdue = [finding for finding in _still_held(job, before_filing=before_filing) if finding.key not in explained]
    found = [*_not_imported(job, newest), *by_hand, *overdue]
    if job.account.listings.till_books_by_itself:
        found += _never_shown(job, newest)
    job.stores.findings.replace([Kind.NOT_IMPORTED, Kind.NOT_BOOKED], found, job.clock.now())


def _was_overtaken_before_a_restore(job: Job[Client], newest: Snapshot) -> bool:
    """Whether a restored ledger has forgotten a newer snapshot. A card that came in with that would look oversold."""
    last_push = Journal(job.stores, job.files).last_push()
    if last_push is None or last_push.snapshot_at <= newest.taken_at:
        return False
    # Without a restore, that is an export which the guard has stopped, and the older one is the best there is.
    listings = job.stores.listings
    baseline = listings.baseline()
    was_restored_since = baseline and baseline.restored_at and baseline.restored_at > newest.read_at
    return bool(was_restored_since) or not listings.has_sent(last_push.plan_id)


def _not_imported(job: Job[Client], newest: Snapshot) -> Iterator[Finding]:
    advice = "Import it and mark it as imported."
    if newest.format == "tcgplayer":
        advice = "Follow the inventory's morning routine on the cardsync page, whose file has them."
    for file in job.stores.till_files.waiting():
        if file.created_at < job.clock.now() - job.account.orders.book_within:
            detail = (
                f"Nobody has confirmed that the till imported this file of {file.created_at:%Y-%m-%d}, so its sales "
                f"are still held off the listings. {advice} If the till books marketplace "
                "sales by itself, set `listings.stock_drops` instead."
            )
            yield Finding(Kind.NOT_IMPORTED, file.name, detail)


def _missed_by_an_import(job: Job[Client]) -> list[Finding]:
    if job.account.listings.stock_drops != "on_import":
        return []
    waiting = [file.path for file in job.stores.till_files.waiting()]
    return to_book_by_hand(job.stores.stock.unbooked_before(FAR_FUTURE, but_files=waiting, but_due=True))


def _still_held(job: Job[Client], *, before_filing: bool) -> Iterator[Finding]:
    """A finding for each overdue hold of a finished order, unless a file that awaits its import has it."""
    waiting = {file.path for file in job.stores.till_files.waiting()}
    overdue = job.clock.now() - job.account.orders.book_within
    due_is_filed = before_filing and job.account.listings.stock_drops == "on_import" and not job.inventory.writes_back
    unbooked = job.stores.stock.unbooked_before(overdue, but_files=sorted(waiting), but_due=due_is_filed)
    holds = [hold for hold in unbooked if _is_overdue(hold, overdue, waiting)]
    order_ids = list({hold.order_id for hold in holds})
    orders = {order.order_id: order for order in job.stores.orders.with_ids(order_ids)}
    for hold in holds:
        order = orders.get(hold.order_id)
        if order is None:
            continue
        ended_at = order.shipped_at or order.updated_at
        if ended_at < overdue:
            detail = (
                f"The order {'shipped' if order.shipped_at else 'ended'} on {ended_at:%Y-%m-%d}, and the till isn't "
                f"known to have booked its {hold.units}, so they are still held off the listings. "
                "Release the sale once the till has booked it."
            )
            yield Finding(Kind.NOT_BOOKED, hold.order_id, detail, hold.sku)


def _is_overdue(hold: Hold, overdue: datetime, waiting_files: Collection[str]) -> bool:
    is_finished = hold.has_shipped or hold.order_status in ENDED
    if not (is_finished and hold.units and sold_at(hold) < overdue):
        return False
    for adjustment in hold.adjustments:
        # A file that awaits its import has a finding of its own.
        if adjustment.booked_at or adjustment.path in waiting_files:
            continue
        if adjustment.happened_at < overdue:
            return True
    return False


def _never_shown(job: Job[Client], newest: Snapshot) -> Iterator[Finding]:
    """A finding for each sale that `stock_drops` released although the SKU's quantity has never moved."""
    stock = job.stores.stock
    holds = [hold for hold in stock.unmoved_since(job.clock.now() - job.account.orders.review) if hold.units]
    if not holds:
        return
    history = StockHistory(job, {hold.sku for hold in holds})
    evidence = []
    for hold in holds:
        before = history.count_before(hold)
        now = history.quantity(newest, hold.sku)
        if not before or now is None:
            continue
        # An export from before the booking can't show it.
        if hold.released_at is None or hold.released_at >= newest.made.earliest:
            continue
        if now != before:
            evidence.append(replace(hold, stock_before=before, moved_at=newest.taken_at))
            continue
        if hold.stock_before is None:
            evidence.append(replace(hold, stock_before=before, moved_at=None))
        if hold.released_at < newest.taken_at - job.account.orders.book_within:
            detail = (
                f"The till should have booked this sale of {hold.units} on {hold.released_at:%Y-%m-%d}, but the stock "
                f"still says {before}, and all of that is listed. Correct the count in the till, and check that "
                f"`listings.stock_drops: {job.account.listings.stock_drops}` is how it works."
            )
            yield Finding(Kind.NOT_BOOKED, hold.order_id, detail, hold.sku)
    stock.save_evidence(evidence, "stock_before", "moved_at")
