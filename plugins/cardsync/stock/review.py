"""Findings about the shelf and the till: oversold cards, and sales that the till is slow to book."""

from collections.abc import Iterator

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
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
    review_oversells(job, newest)
    by_hand = _missed_by_an_import(job)
    explained = {finding.key for finding in by_hand}
    overdue = [finding for finding in _still_held(job, before_filing=before_filing) if finding.key not in explained]
    found = [*_not_imported(job, newest), *by_hand, *overdue]
    if job.account.listings.till_books_by_itself:
        found += _never_shown(job, newest)
    job.stores.findings.replace([Kind.NOT_IMPORTED, Kind.NOT_BOOKED], found, job.clock.now())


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
    holds = [
        hold
        for hold in job.stores.stock.unbooked_before(overdue, but_files=sorted(waiting), but_due=due_is_filed)
        if hold.units and (hold.has_shipped or hold.order_status in ENDED) and sold_at(hold) < overdue
        if any(
            not each.booked_at and each.path not in waiting and each.happened_at < overdue for each in hold.adjustments
        )
    ]
    orders = {order.order_id: order for order in job.stores.orders.with_ids(list({hold.order_id for hold in holds}))}
    for hold in holds:
        if (order := orders.get(hold.order_id)) and (ended_at := order.shipped_at or order.updated_at) < overdue:
            detail = (
                f"The order {'shipped' if order.shipped_at else 'ended'} on {ended_at:%Y-%m-%d}, and the till isn't "
                f"known to have booked its {hold.units}, so they are still held off the listings. "
                "Release the sale once the till has booked it."
            )
            yield Finding(Kind.NOT_BOOKED, hold.order_id, detail, hold.sku)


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
        if not (before and now is not None and hold.released_at and hold.released_at < newest.made.earliest):
            continue
        if now != before or hold.stock_before is None:
            evidence.append(replace(hold, stock_before=before, moved_at=newest.taken_at if now != before else None))
        if now == before and hold.released_at < newest.taken_at - job.account.orders.book_within:
            detail = (
                f"The till should have booked this sale of {hold.units} on {hold.released_at:%Y-%m-%d}, but the stock "
                f"still says {before}, and all of that is listed. Correct the count in the till, and check that "
                f"`listings.stock_drops: {job.account.listings.stock_drops}` is how it works."
            )
            yield Finding(Kind.NOT_BOOKED, hold.order_id, detail, hold.sku)
    stock.save_evidence(evidence, "stock_before", "moved_at")
