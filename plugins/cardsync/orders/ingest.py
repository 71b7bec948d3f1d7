"""Reads a vendor's order list into the ledger, and keeps the watermark of how far it has been read.

Most vendors list whole orders by their last change, so one walk from the watermark shows everything. A list of
summaries goes by when an order was placed. There, the walk from the watermark shows only the new orders, and changes
to older ones take a longer list and a request each.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from functools import partial
from itertools import chain

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.orders import Cursor
from cardsync.order import MalformedOrder, Order, OrderSummary
from cardsync.orders import summaries
from cardsync.orders.batches import OrderPage, in_batches
from cardsync.orders.merge import merge
from cardsync.orders.own_skus import match_earlier_orders, with_own_skus
from cardsync.orders.statuses import review_statuses
from cardsync.transport.loop import PaceUsedUp
from cardsync.transport.messages import Response, UnexpectedResponse
from cardsync.transport.pagination import Page, paginate
from cardsync.transport.waits import vendor_time
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# An order can show up in the list some time after the time that it is stamped with.
OVERLAP = timedelta(hours=1)
LARGEST_SKEW = timedelta(minutes=30)
_MOST_OLD_ORDERS_IN_A_SYNC = 10
_PRESENT = "present"


class ClockSkew(CardsyncError):
    """Nothing that is dated by this worker's clock can be trusted."""


def read_new_orders(job: Job[Client], on_stored: Callable[[], None] = lambda: None) -> Counter[str]:
    """Read every order that was placed since the last read, urgently, and any change that the same list shows.

    It returns the same counts as `read_to_present`, and starts no thread. Where each order takes a request,
    `on_stored` is called between them, so that the first sale needn't wait for the last.
    """
    counts: Counter[str] = Counter()
    _match_earlier_orders(job)
    if read_to := _summaries_read_to(job):
        _read_placed_since(job, read_to, counts, on_stored)
    else:
        _walk(job, counts, prefetch=False)
    _review_statuses(job, counts)
    return counts


def read_to_present(job: Job[Client]) -> Counter[str]:
    """Read the new orders and then every change to older ones. Count the `pages`, and orders `read` and `changed`."""
    return _read_new_then_old(job, _read_every_change)


def read_for_sync(job: Job[Client]) -> Counter[str]:
    """As `read_to_present`, but changes to older orders that would hold up a sync are left to the reconciliation.

    Until then, the cards of those orders stay held.
    """
    return _read_new_then_old(job, _read_a_few_changes)


def list_unread_orders(job: Job[Client]) -> list[summaries.Row]:
    """The rows of a list of summaries that differ from the ledger, for `read_listed_order`. It isn't urgent."""
    read_to = _summaries_read_to(job)
    if read_to is None:
        return []
    rows = [row for page in pages_since(job, _review_from(job, read_to)) for row in page.rows]
    return summaries.unread(job, rows)


def read_listed_order(job: Job[Client], row: summaries.Row) -> None:
    """Read and store a row's order, unless another run has done so since it was listed."""
    if not summaries.unread(job, [row]):
        return
    order = summaries.details(job, row)
    with job.write():
        _store(job, [order])
    review_statuses(job)


def pages_since(job: Job[Client], since: datetime) -> Iterator[OrderPage]:
    """The order list from that time on. Each page is fetched only when it is asked for."""
    for page in paginate(partial(job.client.orders, since, None), prefetch=False):
        _skew(job, page.response)
        yield page


def store_new_orders(job: Job[Client], page: OrderPage, on_stored: Callable[[], None]) -> int:
    """Store a page's whole orders, or those of its summaries that the ledger lacks. Return how many were news."""
    if job.client.LISTS_SUMMARIES:
        return _fetch_and_store(job, replace(page, rows=summaries.unstored(job, page.rows)), on_stored)
    changed = _store_page(job, page, page.rows)
    on_stored()
    return changed


def read_interval(job: Job[Client], since: datetime | None, until: datetime | None) -> Counter[str]:
    """Read one interval, as a backfill does. The watermark stays: late rows may lie just before the interval."""
    if since and since >= (until or job.clock.now()):
        raise CardsyncError(f"`since` ({since:%Y-%m-%d %H:%M}) must be before `until` and before now.")
    counts: Counter[str] = Counter()
    for window in _windows(job, since or _history_from(job), until):
        name = f"{window.since}/{window.until}"
        _read_window(job, name, job.stores.cursors.find(name) or window, counts, {})
    return counts


def read_order(job: Job[Client], order_id: str) -> Order | MalformedOrder | None:
    order = job.client.order(order_id)
    if order:
        with job.write():
            _store(job, [order])
    return order


def watermark(job: Job[Client]) -> datetime | None:
    """Every order change before this time, on the vendor's clock, has been read.

    Where the vendor lists only summaries, that is true of new orders, but not of changes to older ones.
    """
    return job.stores.accounts.get().orders_read_to


def _read_new_then_old(
    job: Job[Client], read_old: Callable[[Job[Client], Iterator[OrderPage], Counter[str]], None]
) -> Counter[str]:
    counts: Counter[str] = Counter()
    _match_earlier_orders(job)
    if read_to := _summaries_read_to(job):
        pages = _pages_after_the_new_orders(job, read_to, counts)
        read_old(job, pages, counts)
    else:
        _walk(job, counts, prefetch=True)
    _review_statuses(job, counts)
    return counts


def _pages_after_the_new_orders(job: Job[Client], read_to: datetime, counts: Counter[str]) -> Iterator[OrderPage]:
    """Read the new orders, and return the list of the older ones that may have changed."""
    started_at = job.clock.now()
    pages = pages_since(job, _review_from(job, read_to))
    with job.client.urgently():
        first = next(pages)
    if first.cursor:
        # A busy shop's new orders may be on any page, so they are asked for by themselves.
        _read_placed_since(job, read_to, counts, lambda: None)
        return chain([first], pages)
    # One page holds them all, so a quiet night costs one request.
    started_at -= _skew(job, first.response)
    recent = [row for row in first.rows if isinstance(row, MalformedOrder) or row.created_at >= read_to - OVERLAP]
    new = summaries.unstored(job, recent)
    with job.client.urgently():
        counts["changed"] += _fetch_and_store(job, replace(first, rows=new))
    counts["read"] += len(new)
    _move_watermark(job, started_at)
    return iter([replace(first, rows=[row for row in first.rows if row not in new])])


def _read_placed_since(
    job: Job[Client], read_to: datetime, counts: Counter[str], on_stored: Callable[[], None]
) -> None:
    """Read the new orders of a list of summaries. No cursor is kept, since a stored order isn't read again."""
    started_at = job.clock.now()
    with job.client.urgently():
        for number, page in enumerate(pages_since(job, read_to - OVERLAP)):
            if number == 0:
                started_at -= _skew(job, page.response)
            counts["changed"] += store_new_orders(job, page, on_stored)
            counts.update(read=len(page.rows), pages=1)
    _move_watermark(job, started_at)


def _read_every_change(job: Job[Client], pages: Iterator[OrderPage], counts: Counter[str]) -> None:
    counts["changed"] += _fetch_and_store(job, _unread_of(job, pages, counts))


def _read_a_few_changes(job: Job[Client], pages: Iterator[OrderPage], counts: Counter[str]) -> None:
    # A hundred parcels may have just been shipped, and sold cards stay on sale until this read ends.
    with suppress(PaceUsedUp):
        with job.client.without_waiting():
            unread = _unread_of(job, pages, counts)
        for row in unread.rows[:_MOST_OLD_ORDERS_IN_A_SYNC]:
            # A refund is worth a wait, since its card may be on sale again.
            pace = job.client.without_waiting() if summaries.is_shipped(row) else nullcontext()
            with pace:
                counts["changed"] += _fetch_and_store(job, replace(unread, rows=[row]))


def _unread_of(job: Job[Client], pages: Iterator[OrderPage], counts: Counter[str]) -> OrderPage:
    """One page with the rows of all these whose details must be read."""
    listed = list(pages)
    rows = [row for page in listed for row in page.rows]
    counts.update(read=len(rows), pages=len(listed))
    return replace(listed[-1], rows=summaries.unread(job, rows))


def _walk(job: Job[Client], counts: Counter[str], *, prefetch: bool) -> None:
    """Read a list of whole orders from the watermark up to now, or any list for the first time."""
    # The first read of a list of summaries is mostly history, at a request for each order.
    pace = nullcontext() if job.client.LISTS_SUMMARIES else job.client.urgently()
    with pace:
        if saved := job.stores.cursors.find(_PRESENT):
            _move_watermark(job, _read_window(job, _PRESENT, saved, counts, {}, prefetch=prefetch))
        pending = _pending(job)
        read_to = _usable_watermark(job)
        since = min([read_to, *pending.values()]) - OVERLAP if read_to else _history_from(job)
        for window in _windows(job, since, None):
            _move_watermark(job, _read_window(job, _PRESENT, window, counts, pending, prefetch=prefetch))
    if pending:
        job.stores.orders.mark_unlisted(pending)


def _match_earlier_orders(job: Job[Client]) -> None:
    if _sells_products(job):
        match_earlier_orders(job)


def _review_statuses(job: Job[Client], counts: Counter[str]) -> None:
    if counts["changed"] or job.stores.findings.current(Kind.UNKNOWN_STATUS):
        review_statuses(job)


def _summaries_read_to(job: Job[Client]) -> datetime | None:
    """The watermark of a list of summaries that has been read before. For any other list, None."""
    return _usable_watermark(job) if job.client.LISTS_SUMMARIES else None


def _review_from(job: Job[Client], read_to: datetime) -> datetime:
    return min(read_to, summaries.oldest_that_may_change(job)) - OVERLAP


def _usable_watermark(job: Job[Client]) -> datetime | None:
    """A watermark in the future was set by a wrong clock, so the read starts from the last order instead."""
    read_to = watermark(job)
    if read_to and read_to > job.clock.now() + LARGEST_SKEW:
        # That clock may have dated some orders too.
        latest = job.stores.orders.latest(not_after=job.clock.now())
        read_to = latest.updated_at if latest else None
        job.stores.accounts.update(orders_read_to=read_to)
    return read_to


def _history_from(job: Job[Client]) -> datetime | None:
    day = job.account.orders.history_from or job.client.HISTORY_FROM
    return datetime.combine(day, time(), UTC) if day else None


def _pending(job: Job[Client]) -> dict[str, datetime]:
    """The creation time of each pending order, if the list goes by creation and so must be asked for them again."""
    if not job.client.LISTS_BY_CREATION:
        return {}
    return {order.order_id: order.created_at for order in job.stores.orders.with_status("pending")}


def _windows(job: Job[Client], since: datetime | None, until: datetime | None) -> Iterator[Cursor]:
    """The start of each span that the vendor lets one read cover."""
    longest = job.client.ORDER_WINDOW
    if longest and since:
        until = until or job.clock.now() + OVERLAP
        while until - since > longest:
            yield Cursor(since, since + longest, job.clock.now(), "")
            since += longest
    yield Cursor(since, until, job.clock.now(), "")


def _read_window(
    job: Job[Client],
    name: str,
    start: Cursor,
    counts: Counter[str],
    unseen: dict[str, datetime],
    *,
    prefetch: bool = True,
) -> datetime:
    """Read to the end of the list, and return the time up to which that has shown every order.

    Pages are committed with the cursor that follows them, so a crash loses nothing and repeats little.
    """
    if start.cursor:
        log.info("Resuming the read of the order list that began at %s.", start.started_at)
    started_at = start.started_at
    pages = paginate(partial(job.client.orders, start.since, start.until), start.cursor or None, prefetch=prefetch)
    for number, page in enumerate(in_batches(pages)):
        if number == 0:
            skew = _skew(job, page.response)
            started_at -= timedelta(0) if start.cursor else skew
        whole = page.rows
        if job.client.LISTS_SUMMARIES:
            whole = []
            unread = summaries.unread(job, page.rows, backfill=name != _PRESENT)
            counts["changed"] += _fetch_and_store(job, replace(page, rows=unread))
        with job.write(durable=False):
            counts["changed"] += _store_page(job, page, whole)
            if page.cursor:
                job.stores.cursors.save(name, Cursor(start.since, start.until, started_at, page.cursor))
            else:
                job.stores.cursors.delete(name)
        counts.update(read=len(page.rows), pages=1)
        for order in page.rows if unseen else ():
            unseen.pop(order.order_id, None)
    return min(start.until or started_at, started_at)


def _fetch_and_store(job: Job[Client], page: OrderPage, on_stored: Callable[[], None] = lambda: None) -> int:
    """Read the details of each of the page's rows, and store them before the next request."""
    changed = 0
    for orders in summaries.in_full(job, page.rows):
        changed += _store_page(job, page, orders)
        on_stored()
    return changed


def _store_page(job: Job[Client], page: OrderPage, rows: Sequence[summaries.Row]) -> int:
    """Store orders that this page brought up, unless they show that its vendor's orders have another shape."""
    orders = [row for row in rows if not isinstance(row, OrderSummary)]
    with job.write(durable=False):
        changed = _store(job, orders)
        _refuse_a_foreign_shape(job, Page(orders, page.cursor, page.response))
    return changed


def _store(job: Job[Client], copies: Sequence[Order | MalformedOrder]) -> int:
    if copies and job.client.LISTS_SUMMARIES:
        copies = summaries.dated(job, copies)
    return merge(job, with_own_skus(job, copies) if copies and _sells_products(job) else copies)


def _sells_products(job: Job[Client]) -> bool:
    return job.account.descriptor.is_marketplace and job.marketplace.catalog is not None


def _skew(job: Job[Client], response: Response) -> timedelta:
    """How far this worker's clock is ahead of the vendor's."""
    now = job.clock.now()
    skew = now - vendor_time(response, now)
    if abs(skew) > LARGEST_SKEW:
        raise ClockSkew(
            f"This worker's clock says {now:%Y-%m-%d %H:%M} UTC, but {job.account.descriptor.title}'s says "
            f"{now - skew:%Y-%m-%d %H:%M}. Nothing was stored or sent. Set the worker's clock right and run again."
        )
    return skew


def _refuse_a_foreign_shape(job: Job[Client], page: Page[Order | MalformedOrder]) -> None:
    first = page.rows[0] if page.rows else None
    if isinstance(first, MalformedOrder) and all(isinstance(row, MalformedOrder) for row in page.rows):
        never_read_one = page.cursor is None and not job.stores.orders.revision()
        if never_read_one or len(page.rows) >= summaries.TOO_MANY_MALFORMED:
            raise UnexpectedResponse(page.response, f"none of its orders can be read ({first.problem})")


def _move_watermark(job: Job[Client], to: datetime) -> None:
    with job.write():
        job.stores.accounts.update(orders_read_to=max(to, watermark(job) or to))
