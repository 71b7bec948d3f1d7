"""Orders from a vendor whose list gives only each order's status, and which states no time of change."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import TypeAlias

from cardsync.accounts.job import Job
from cardsync.order import ENDED, NAMELESS, SHIPPED, MalformedOrder, Order, OrderSummary
from cardsync.vendors.client import Client

Row: TypeAlias = Order | OrderSummary | MalformedOrder

# Each order costs a request, so of those that ended before cardsync began, only the last few days' are read.
FIRST_READ = timedelta(days=7)
# This many unreadable orders, and no readable one, is a wrong assumption and not a bad order.
TOO_MANY_MALFORMED = 20


def oldest_that_may_change(job: Job[Client]) -> datetime:
    """When the oldest order was placed that is still open, or recent enough to be refunded."""
    unshipped = (order.created_at for order in job.stores.orders.with_status("paid"))
    return min([job.clock.now() - job.account.orders.review, *unshipped])


def unstored(job: Job[Client], rows: Sequence[Row], *, backfill: bool = False) -> list[Row]:
    """The rows whose orders the ledger lacks and wants, the oldest first."""
    stored = _stored_statuses(job, rows)
    missing = {row.order_id: row for row in rows if row.order_id not in stored}
    if not missing:
        return []
    wanted_from = None if backfill else _wanted_from(job)
    readable: list[Order | OrderSummary] = []
    malformed: list[Row] = []
    for row in missing.values():
        if isinstance(row, MalformedOrder):
            malformed.append(row)
            continue
        is_finished = row.status in (*SHIPPED, *ENDED)
        is_history = is_finished and wanted_from is not None and row.created_at < wanted_from
        if not is_history:
            readable.append(row)
    readable.sort(key=lambda row: row.created_at)
    return [*readable, *malformed]


def unread(job: Job[Client], rows: Sequence[Row], *, backfill: bool = False) -> list[Row]:
    """The rows whose details must be read: unstored orders, then refunds and the like, and shipments last."""
    stored = _stored_statuses(job, rows)
    shipments: list[Row] = []
    other_changes: list[Row] = []
    for row in rows:
        if row.order_id not in stored:
            continue
        if isinstance(row, MalformedOrder):
            other_changes.append(row)
        elif row.status == stored[row.order_id]:
            continue
        elif is_shipped(row):
            shipments.append(row)
        else:
            # A refund may have put its card back on sale, which a shipment never does.
            other_changes.append(row)
    return [*unstored(job, rows, backfill=backfill), *other_changes, *shipments]


def is_shipped(row: Row) -> bool:
    return not isinstance(row, MalformedOrder) and row.status in SHIPPED


def details(job: Job[Client], row: Row) -> Order | MalformedOrder:
    """The whole order, which costs a request."""
    if isinstance(row, MalformedOrder) and row.order_id.startswith(NAMELESS):
        return row
    order = job.client.order(row.order_id)
    return order or MalformedOrder(row.order_id, frozenset(), "it is listed, but can't be found")


def in_full(job: Job[Client], rows: Sequence[Row]) -> Iterator[list[Order | MalformedOrder]]:
    """Each order as soon as it is read. Unreadable ones wait for the next, which shows whether any can be read."""
    orders: list[Order | MalformedOrder] = []
    for row in rows:
        order = details(job, row)
        orders.append(order)
        if isinstance(order, Order) or len(orders) == TOO_MANY_MALFORMED:
            yield orders
            orders = []
    if orders:
        yield orders


def dated(job: Job[Client], copies: Sequence[Order | MalformedOrder]) -> list[Order | MalformedOrder]:
    """The copies with a time of change: the stored one if nothing has changed, and else the best that is known."""
    stored = {order.order_id: order for order in job.stores.orders.with_ids([each.order_id for each in copies])}
    return [_dated(job, each, stored.get(each.order_id)) if isinstance(each, Order) else each for each in copies]


def _dated(job: Job[Client], copy: Order, stored: Order | None) -> Order:
    if stored:
        same = (copy.status, copy.refunded_cents) == (stored.status, stored.refunded_cents)
        return copy._replace(updated_at=stored.updated_at) if same else copy
    if copy.status == "paid":
        return copy._replace(updated_at=copy.created_at)
    tracked_from = job.stores.accounts.get().tracked_from
    if tracked_from and copy.created_at >= tracked_from:
        return copy
    # It ended before anyone was watching. Dated today, its cards would be held against an export that lacks them.
    usual = copy.created_at + timedelta(days=job.account.orders.ship_within_days)
    ended_at = max(copy.created_at, min(usual, copy.updated_at - timedelta(seconds=1)))
    return copy._replace(updated_at=ended_at, shipped_at=copy.shipped_at and min(copy.shipped_at, ended_at))


def _stored_statuses(job: Job[Client], rows: Sequence[Row]) -> dict[str, str]:
    if not rows:
        return {}
    stored = job.stores.orders.with_ids([row.order_id for row in rows])
    return {order.order_id: order.status for order in stored}


def _wanted_from(job: Job[Client]) -> datetime:
    day = job.account.orders.history_from
    return datetime.combine(day, time(), UTC) if day else job.stores.accounts.get().bound_at - FIRST_READ
