"""Merges the vendor's copies of orders into the ledger, so that each is stored once and in its newest state."""

from collections.abc import Sequence
from datetime import datetime

from cardsync.accounts.job import Job
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.order import UNLISTED, MalformedOrder, Order
from cardsync.vendors.client import Client

# Timestamps are coarse. Of two copies with the same one, the one that is further along is the newer.
_STAGES = {"pending": 0, UNLISTED: 0, "paid": 1, "shipped": 2, "delivered": 3}
_FINAL_STAGE = 4


def merge(job: Job[Client], copies: Sequence[Order | MalformedOrder]) -> int:
    """Return how many orders were new or changed. Call it inside a transaction."""
    newest: dict[str, Order] = {}
    for copy in copies:
        if isinstance(copy, MalformedOrder):
            _report_malformed(job, copy)
        elif copy.order_id not in newest or _progress(copy) >= _progress(newest[copy.order_id]):
            is_refunded_unshipped = copy.refunded_cents and not copy.shipped_at
            if is_refunded_unshipped:
                copy = copy._replace(refunded_unshipped_cents=copy.refunded_cents)
            newest[copy.order_id] = copy
    if not newest:
        return 0
    readable = set(newest)
    outdated = []
    for stored in job.stores.orders.with_lines(list(newest)):
        copy = newest.pop(stored.order_id)
        if _progress(copy) < _progress(stored):
            readable.remove(stored.order_id)
            continue
        # A vendor that states no time of shipping shows a shipment only until the order's next change.
        copy = copy._replace(shipped_at=min(filter(None, (stored.shipped_at, copy.shipped_at)), default=None))
        if copy.shipped_at:
            copy = copy._replace(refunded_unshipped_cents=stored.refunded_unshipped_cents)
        if copy != stored:
            newest[stored.order_id] = copy
            outdated.append(stored.order_id)
    _forget_malformed(job, readable)
    if newest:
        job.stores.orders.save(list(newest.values()), outdated)
    return len(newest)


def _report_malformed(job: Job[Client], order: MalformedOrder) -> None:
    detail = (
        f"The order can't be read: {order.problem}. Until it can, its cards are only ever taken off the listings. "
        "Run `cardsync check`, which says whether a setting fixes it."
    )
    known = (sku for stored in job.stores.orders.with_lines([order.order_id]) for sku, _, _ in stored.lines)
    found = [Finding(Kind.MALFORMED_ORDER, order.order_id, detail, sku) for sku in {*order.skus, *known} or [""]]
    # One that a person has dismissed is no news, and limits nothing any more.
    news = job.stores.findings.open(found, job.clock.now())
    without_skus = (
        f"Not even the SKUs of the order {order.order_id} can be read. Take its cards out of the inventory, and "
        "dismiss its finding on the cardsync page."
    )
    limits = [
        Limit(Cause.UNREADABLE_ORDER, detail if each.sku else without_skus, each.sku, each.subject) for each in news
    ]
    job.stores.limits.add(limits)


def _forget_malformed(job: Job[Client], readable: set[str]) -> None:
    findings = job.stores.findings
    mended = [each for each in findings.current(Kind.MALFORMED_ORDER) if each.subject in readable]
    findings.close(mended, job.clock.now())
    job.stores.limits.lift(Limit(Cause.UNREADABLE_ORDER, "", each.sku, each.subject) for each in mended)


def _progress(order: Order) -> tuple[datetime, int, int]:
    return order.updated_at, _STAGES.get(order.status, _FINAL_STAGE), order.refunded_cents
