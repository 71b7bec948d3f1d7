"""Sends one begun plan in batches, a request at a time, so that the loop can put a sold card in between any two."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from cardsync import metrics
from cardsync.accounts.job import Job
from cardsync.clock import refuse_a_long_wait
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import LISTING
from cardsync.ledger.leases import Lease
from cardsync.ledger.parquet import as_table
from cardsync.ledger.stores.limits import Cause
from cardsync.listing import Unapplied, WriteStatus
from cardsync.listings.baseline import Baseline, Begun
from cardsync.listings.planner import Urgency, urgencies_of
from cardsync.listings.read_back import ReadBack, is_right_already, moved_limit
from cardsync.transport.loop import Attempt, AttemptObserver, PermanentApiError, RetriesExhausted, Transport
from cardsync.transport.messages import Request
from cardsync.transport.rules import ResponseClass
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import LIVE, UnknownProducts

log = logging.getLogger(__name__)

PROGRESS_EVERY = timedelta(seconds=15)

_TOO_LARGE = 413
_ONE_ITEM_MAY_BE_BAD = (400, 422)
# After this many refusals in a row and no success, the fault is in the format and not in the items.
_PATIENCE = 20
# A larger batch of reductions is a stock count, which must leave room in the pace for the next sale.
_MOST_SOLD_AT_ONCE = 100
# A listing that was read longer ago than this may have sold since.
_READS_STAY_FRESH = timedelta(seconds=10)

Turns = Generator[float, None, None]
"""Each value gives the loop its turn, and is the seconds that this push must wait for its next."""


class Push(AttemptObserver):
    def __init__(self, job: Job[Client], lease: Lease, baseline: Baseline, begun: Begun, read_back: ReadBack) -> None:
        self.begun = begun
        self.ready_at = job.clock.now()
        self.wrote_quantities = False
        """It has sent more than removals, so it may have put back a card that had just sold."""
        self.misnamed: set[str] = set()
        """The listings that have turned out to be another card, and must be planned again."""
        self.moved = 0
        """How many of its listings it has found changed on the marketplace."""
        self._job = job
        self._lease = lease
        self._baseline = baseline
        self._read_back = read_back
        self._capabilities = job.marketplace.capabilities
        self._batch_size = self._capabilities.batch_size

        rows = as_table(begun.rows[[*LISTING, "old_quantity", "sold_here"]])
        self._rows = rows.append_column("place", pa.array(np.arange(len(rows))))
        self._is_removal = begun.rows["quantity"].to_numpy() == 0
        self._was_ever_listed = begun.rows["old_price_cents"].to_numpy() > 0
        self._urgencies = urgencies_of(begun.rows)
        self._turns = self._send_all()

        self._started_at = self._logged_at = job.clock.now()
        self._first_place = begun.acknowledged
        self._newly_refused = 0
        self._any_accepted = False
        self._batch = self._rows[:0]
        self._unanswered_before: datetime | None = None

    @property
    def urgency(self) -> int:
        """That of its next row."""
        return int(self._urgencies[self.begun.acknowledged])

    @property
    def is_removing(self) -> bool:
        return bool(self._is_removal[self.begun.acknowledged])

    def step(self) -> None:
        """Make the next request, or find out how long that must wait. A write comes with the read just before it."""
        seconds = next(self._turns, 0)
        self.ready_at = self._job.clock.now() + timedelta(seconds=seconds)
        self._log_progress()

    def close(self) -> None:
        """Its unfinished turns refer back to it, which would keep the whole baseline in a watcher's memory."""
        self._turns.close()

    def before(self, request: Request) -> None:
        self._lease.confirm()
        # Noted before it is sent, in case the worker dies.
        if not self._capabilities.has_as_of:
            self._unanswered_before = self._baseline.note_unanswered_write(self._job.clock.now())

    def after(self, attempt: Attempt) -> None:
        is_answered = attempt.response_class is not ResponseClass.UNANSWERED
        if is_answered and not self._capabilities.has_as_of:
            self._baseline.note_unanswered_write(self._unanswered_before)

    def _send_all(self) -> Turns:
        ends = self._ends_of_kinds()
        while not self.begun.is_answered:
            start = self.begun.acknowledged
            end = min(start + self._batch_size, int(ends[np.searchsorted(ends, start, "right")]))
            self._batch = self._rows[start:end]
            yield from self._send(self._batch)

    def _ends_of_kinds(self) -> np.ndarray:
        """The places where a batch must end. Without asOf, a reduction doesn't wait for the read of other listings."""
        kinds = self._is_removal.astype(np.int64)
        if not self._capabilities.has_as_of:
            kinds = kinds + (self._urgencies == Urgency.REDUCTION)
        return np.append(np.flatnonzero(np.diff(kinds)) + 1, len(kinds))

    def _send(self, rows: pa.Table) -> Turns:
        """Send these rows until each has its answer. A refused batch is split."""
        end = rows["place"][-1].as_py() + 1
        try:
            failed = yield from self._send_with_retries(rows)
        except UnknownProducts as unknown:
            if not unknown.skus:
                yield from self._split(rows, unknown.refusal)
                return
            reason = "The marketplace has no such product."
            self._acknowledge(
                self.begun.acknowledged, [Unapplied(s, WriteStatus.REJECTED, reason) for s in unknown.skus]
            )
            yield 0
            yield from self._send(rows)
        except PermanentApiError as error:
            about_items = error.status in _ONE_ITEM_MAY_BE_BAD and error.attempt.response_class is ResponseClass.REFUSED
            if not (error.status == _TOO_LARGE or about_items):
                raise
            yield from self._split(rows, error)
        else:
            metrics.count("writes", len(self._still_due(rows)) - len(failed), account=self._job.name)
            self._acknowledge(end, failed)
            yield 0

    def _split(self, rows: pa.Table, error: PermanentApiError) -> Turns:
        due = self._still_due(rows)
        if len(due) <= 1:
            rejections = [self._rejection(name, error) for name in due["sku"].to_pylist()]
            self._acknowledge(rows["place"][-1].as_py() + 1, rejections)
            yield 0
            yield from self._check_the_format(error)
            return
        yield 0
        half = (len(rows) + 1) // 2
        if error.status == _TOO_LARGE:
            self._batch_size = min(self._batch_size, half)
        start = 0
        while start < len(rows):
            part = rows.slice(start, min(half, self._batch_size))
            start += len(part)
            yield from self._send(part)

    def _send_with_retries(self, rows: pa.Table) -> Generator[float, None, list[Unapplied]]:
        """The request loop makes one attempt at a time, since its own waits would keep a sold card waiting."""
        earlier_attempts = 0
        while True:
            try:
                return (yield from self._attempt(rows, earlier_attempts))
            except RetriesExhausted as error:
                earlier_attempts += 1
                if earlier_attempts >= self._job.account.api.attempts:
                    raise
                attempt = error.attempt
                log.warning("%s Trying again in %.1f s. %s", attempt.cause, attempt.wait, attempt.reference)
            yield self._waiting(attempt.wait, "retry")

    def _attempt(self, rows: pa.Table, earlier_attempts: int) -> Generator[float, None, list[Unapplied]]:
        marketplace = self._job.marketplace
        as_of = self.begun.plan.as_of
        is_removal = self._is_removal[rows["place"][0].as_py()]

        live = None
        while live is None:
            due = self._still_due(rows)
            if not len(due):
                return []
            to_read = [] if is_removal else self._could_undo_a_sale(due)["sku"].to_pylist()
            reads = marketplace.reads_needed(to_read) if to_read else 0
            transport = yield from self._claim(rows, reads + 1, earlier_attempts)
            live = (yield from self._read(to_read, reads, transport)) if to_read else LIVE.empty_table()

        due = self._still_due(rows)
        moved = self._read_back.moved(self._could_undo_a_sale(due), live) if to_read else {}
        if moved:
            self._acknowledge(self.begun.acknowledged, list(moved.values()))
            due = self._still_due(rows)
        names = due["sku"].to_pylist()
        failed: list[Unapplied] = []
        # The marketplace takes its own sales off, so such a listing is usually right already.
        if is_right_already(due, live):
            transport.give_back(self._capabilities.rate_limit)
        else:
            self.wrote_quantities |= not is_removal
            self.begun.attempted = max(self.begun.attempted, rows["place"][-1].as_py() + 1)
            if not (is_removal or self._capabilities.has_as_of):
                self._read_back.note_write(names)
            failed = (marketplace.remove if is_removal else marketplace.write)(due, as_of, transport, self)
            self._any_accepted = True
        self._read_back.forget(names)
        # A reply is the first to tell which card an id stands for.
        if marketplace.catalog and not is_removal:
            self.misnamed |= marketplace.catalog.misnamed(names)
        return failed

    def _could_undo_a_sale(self, rows: pa.Table) -> pa.Table:
        """The rows whose write could undo a sale. That takes a write with no asOf, to a listing that was once sent."""
        if self._capabilities.has_as_of:
            return rows[:0]
        places = rows["place"].to_numpy()
        return rows.filter(self._was_ever_listed[places] | (places < self.begun.attempted))

    def _claim(self, rows: pa.Table, requests: int, earlier_attempts: int) -> Generator[float, None, Transport]:
        """Wait until the pace allows all these requests, so that no wait comes between a read and its write."""
        is_reduction = self._urgencies[rows["place"][0].as_py()] == Urgency.REDUCTION
        looks_like_a_sale = is_reduction and len(rows) <= _MOST_SOLD_AT_ONCE
        while True:
            gives_way_for = self._seconds_of_giving_way()
            transport = replace(self._job.client.transport, urgent=looks_like_a_sale and not gives_way_for)
            seconds = transport.claim(self._capabilities.rate_limit, requests)
            if not seconds:
                return replace(transport, is_paid_for=True, attempts=1, earlier_attempts=earlier_attempts)
            yield self._waiting(min(seconds, gives_way_for or seconds), "rate_limit")

    def _seconds_of_giving_way(self) -> float:
        until = self.begun.gives_way_until
        return max((until - self._job.clock.now()).total_seconds(), 0) if until else 0

    def _read(self, names: list[str], reads: int, transport: Transport) -> Generator[float, None, pa.Table | None]:
        """The listings as they are now, or None if other work came in between for so long that they may have sold."""
        pages = [LIVE.empty_table()]
        for number, page in enumerate(self._job.marketplace.read_back(names, transport), 1):
            pages.append(page)
            if number < reads:
                paused_at = self._job.clock.now()
                yield 0
                if self._job.clock.now() - paused_at > _READS_STAY_FRESH:
                    return None
        return pa.concat_tables(pages)

    def _waiting(self, seconds: float, reason: str) -> float:
        self._job.client.transport.count_wait(seconds, reason)
        refuse_a_long_wait(self._job.clock, seconds, f"{self._job.client.title} takes no more writes for now")
        return seconds

    def _still_due(self, rows: pa.Table) -> pa.Table:
        """The rows that have no answer yet, and that no correction has taken over."""
        settled = self.begun.unapplied
        return rows.filter([name not in settled for name in rows["sku"].to_pylist()]) if settled else rows

    def _rejection(self, name: str, error: PermanentApiError) -> Unapplied:
        known = self._job.stores.limits.with_cause(Cause.REJECTED) if not self._any_accepted else ()
        self._newly_refused += all(limit.listing != name for limit in known)
        response = error.attempt.response
        correlation_id = response.correlation_id if response else None
        return Unapplied(name, WriteStatus.REJECTED, error.attempt.detail, correlation_id)

    def _check_the_format(self, error: PermanentApiError) -> Turns:
        """Raise if the marketplace seems to refuse every item."""
        if self._any_accepted or self._newly_refused < _PATIENCE:
            return
        # Bad rows often stand together, so the far end of the batch gets a try. It is sent again in its turn.
        try:
            yield from self._send_with_retries(self._batch[-1:])
        except (PermanentApiError, UnknownProducts):
            raise CardsyncError(
                f"The marketplace refuses every item, so nothing was listed. Check `api.fields`. {error}"
            ) from None

    def _acknowledge(self, rows: int, failed: Sequence[Unapplied]) -> None:
        job = self._job
        now = job.clock.now()
        moved = [moved_limit(item.sku, item.live_quantity, now) for item in failed if item.live_quantity is not None]
        self.moved += len(moved)
        job.stores.limits.add(moved)
        self._read_back.forget([limit.listing for limit in moved])
        self._baseline.acknowledge(self.begun, rows, failed)
        metrics.count("rejections", sum(item.status == WriteStatus.REJECTED for item in failed), account=job.name)

    def _log_progress(self) -> None:
        now = self._job.clock.now()
        done = self.begun.acknowledged
        total = len(self._rows)
        if now - self._logged_at >= PROGRESS_EVERY and self._first_place < done < total:
            self._logged_at = now
            left = (now - self._started_at) / (done - self._first_place) * (total - done)
            log.info("Sent %d of %d listings; about %s left.", done, total, str(left).partition(".")[0])
