"""Sends one plan's rows in batches, from the first that the marketplace hasn't acknowledged."""

import logging
from collections.abc import Callable, Iterator
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync import metrics
from cardsync.accounts.job import Job
from cardsync.clock import wait
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import LISTING
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.listings import Plan, Scope
from cardsync.listing import Unapplied, WriteStatus
from cardsync.listings.read_back import ReadBack
from cardsync.listings.state import SyncState, as_listed
from cardsync.listings.unanswered import UnansweredWrites
from cardsync.stock.orders import frozen_skus, read_inventory_orders
from cardsync.stock.tracking import update_holds
from cardsync.transport.loop import NO_OBSERVER, Attempt, AttemptObserver, PermanentApiError, RetriesExhausted
from cardsync.transport.messages import Request
from cardsync.transport.rules import ResponseClass
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import UnknownProducts

log = logging.getLogger(__name__)

ORDERS_STAY_FRESH = timedelta(minutes=1)
# Asking the ledger before every batch would slow a quick push, and the correction catches what this misses.
LEDGER_STAYS_FRESH = timedelta(milliseconds=100)
PROGRESS_EVERY = timedelta(seconds=15)

_TOO_LARGE = 413
_ONE_ITEM_MAY_BE_BAD = (400, 422)
# After this many refusals in a row and no success, the fault is in the format and not in the items.
_PATIENCE = 20

Write = Callable[[pa.Table], list[Unapplied]]


class OrdersUnread(CardsyncError):
    def __init__(self, problem: str, *, only_removals: bool) -> None:
        sent = (
            "Removals were sent, but lower quantities may not have been, so a listing may offer more than you have."
            if only_removals
            else "Any that had to come off were sent."
        )
        super().__init__(
            f"{problem} A sold card might have come back, so no listing was added or raised after that. "
            f"{sent} Run the sync again once the orders can be read."
        )


class Push(AttemptObserver):
    def __init__(self, job: Job[Client], lease: Lease, state: SyncState, plan: Plan) -> None:
        self._job, self._lease, self._state, self._plan = job, lease, state, plan
        self._marketplace = job.marketplace
        self._done, self._batch_size = plan.acknowledged, self._marketplace.capabilities.batch_size
        self._started_at = self._logged_at = self._orders_fresh_until = self._ledger_fresh_until = job.clock.now()
        self._order_revisions: dict[str, int] = {}
        self._sold: set[str] = set()
        self._rejected_before = {finding.sku for finding in job.stores.findings.current(Kind.WRITE_REJECTED)}
        self._newly_refused, self._any_accepted = 0, False
        self._batch = pa.table({})
        self._read_back = ReadBack(job, state, plan)
        self._unanswered = NO_OBSERVER if self._marketplace.capabilities.has_as_of else UnansweredWrites(job)

    def run(self) -> None:
        plan, has_as_of = self._plan, self._marketplace.capabilities.has_as_of
        rows = self._job.files.read_table(
            str(plan.path), [*LISTING, "old_quantity", *([] if has_as_of else ["unsold"])]
        )
        rows = rows.append_column("place", pa.array(np.arange(len(rows))))
        lower = pc.sum(pc.less(rows["quantity"], rows["old_quantity"])[plan.removed :], min_count=0).as_py()
        breaks = [plan.removed, *([] if has_as_of else [plan.removed + lower]), len(rows)]
        while self._done < len(rows):
            removing = self._done < plan.removed
            end = min(self._done + self._batch_size, *(place for place in breaks if place > self._done))
            batch = self._batch = rows[self._done : end] if removing else self._without_sold(rows[self._done : end])
            for part, failed in self._send(self._remove if removing else self._write, batch) if len(batch) else ():
                self._acknowledge(part["place"][-1].as_py() + 1, failed)
                metrics.count("writes", len(part) - len(failed), account=self._job.name)
            if self._done < end:
                self._acknowledge(end, [])
            self._log_progress()

    def before(self, request: Request) -> None:
        self._lease.confirm()
        self._unanswered.before(request)

    def after(self, attempt: Attempt) -> None:
        self._unanswered.after(attempt)

    def _without_sold(self, batch: pa.Table) -> pa.Table:
        """Leave out what has been ordered since the plan was made. A correction sends those afterwards."""
        self._look_for_orders()
        skus = batch["sku"].to_pylist() if self._sold else []
        postponed = [
            Unapplied(sku, WriteStatus.POSTPONED, "It was ordered after the plan was made.")
            for sku in skus
            if sku in self._sold
        ]
        if not postponed:
            return batch
        self._acknowledge(self._done, postponed)
        return batch.filter([sku not in self._sold for sku in skus])

    def _look_for_orders(self) -> None:
        job = self._job
        if job.clock.now() >= self._orders_fresh_until:
            problem = read_inventory_orders(job)
            if problem and (problem.is_own or self._plan.scope == Scope.ALL):
                raise OrdersUnread(problem.message, only_removals=True)
            self._orders_fresh_until = job.clock.now() + ORDERS_STAY_FRESH
            self._sold |= as_listed(job, frozen_skus(job))
        elif job.clock.now() < self._ledger_fresh_until:
            return
        self._ledger_fresh_until = job.clock.now() + LEDGER_STAYS_FRESH
        # Another run may have stored orders meanwhile.
        if (revisions := job.stores.orders.revisions(job.inventory.accounts)) != self._order_revisions:
            update_holds(job)
            self._sold |= self._state.sales(self._plan.stock_revision).keys()
            self._order_revisions = revisions

    def _send(self, write: Write, rows: pa.Table) -> Iterator[tuple[pa.Table, list[Unapplied]]]:
        """Yield each part of the rows as it is answered, with its unapplied items. A refused batch is split."""
        try:
            unapplied = write(rows)
        except UnknownProducts as unknown:
            if unknown.skus:
                reason = "The marketplace has no such product."
                self._acknowledge(self._done, [Unapplied(sku, WriteStatus.REJECTED, reason) for sku in unknown.skus])
                rest = rows.filter([sku not in unknown.skus for sku in rows["sku"].to_pylist()])
                yield from self._send(write, rest) if len(rest) else ()
            else:
                yield from self._split(write, rows, unknown.refusal)
        except PermanentApiError as error:
            about_items = error.status in _ONE_ITEM_MAY_BE_BAD and error.attempt.response_class is ResponseClass.REFUSED
            if not (error.status == _TOO_LARGE or about_items):
                raise
            yield from self._split(write, rows, error)
        else:
            self._any_accepted = True
            yield rows, unapplied

    def _split(
        self, write: Write, rows: pa.Table, error: PermanentApiError
    ) -> Iterator[tuple[pa.Table, list[Unapplied]]]:
        if len(rows) == 1:
            yield rows, [self._rejection(write, rows["sku"][0].as_py(), error)]
            return
        half, start = (len(rows) + 1) // 2, 0
        if error.status == _TOO_LARGE:
            self._batch_size = min(self._batch_size, half)
        while start < len(rows):
            part = rows.slice(start, min(half, self._batch_size))
            start += len(part)
            yield from self._send(write, part)

    def _remove(self, rows: pa.Table) -> list[Unapplied]:
        return self._marketplace.remove(rows, self._plan.as_of, self)

    def _write(self, rows: pa.Table) -> list[Unapplied]:
        if self._marketplace.capabilities.has_as_of:
            return self._marketplace.write(rows, self._plan.as_of, self)
        for _ in range(1, self._job.account.api.attempts):
            try:
                return self._read_and_write(rows)
            except RetriesExhausted as error:
                log.warning("%s The listings are read again before the next attempt.", error)
                wait(self._job.clock, error.attempt.wait, "The marketplace asked the write to wait")
        return self._read_and_write(rows)

    def _read_and_write(self, rows: pa.Table) -> list[Unapplied]:
        moved = self._read_back.moved(rows)
        rest = rows.filter([sku not in moved for sku in rows["sku"].to_pylist()])
        return [*moved.values(), *(self._marketplace.write(rest, self._plan.as_of, self) if len(rest) else ())]

    def _rejection(self, write: Write, sku: str, error: PermanentApiError) -> Unapplied:
        self._newly_refused += sku not in self._rejected_before
        if self._newly_refused >= _PATIENCE and not self._any_accepted:
            # Bad rows often stand together, so the far end of the batch gets a try. It is sent again in its turn.
            try:
                write(self._batch[-1:])
            except (PermanentApiError, UnknownProducts):
                raise CardsyncError(
                    f"The marketplace refuses every item, so nothing was listed. Check `api.fields`. {error}"
                ) from None
            self._any_accepted = True
        response = error.attempt.response
        return Unapplied(sku, WriteStatus.REJECTED, error.attempt.detail, response.correlation_id if response else None)

    def _acknowledge(self, done: int, failed: list[Unapplied]) -> None:
        """Record the marketplace's answers. It needs no lease, since they are true whoever holds that."""
        self._job.stores.listings.acknowledge(self._plan.plan_id, done, failed)
        self._done = done
        metrics.count("rejections", sum(item.status == WriteStatus.REJECTED for item in failed), account=self._job.name)

    def _log_progress(self) -> None:
        now, total = self._job.clock.now(), self._plan.writes
        if now - self._logged_at >= PROGRESS_EVERY and self._done < total:
            self._logged_at = now
            left = (now - self._started_at) / (self._done - self._plan.acknowledged) * (total - self._done)
            log.info("Sent %d of %d listings; about %s left.", self._done, total, str(left).partition(".")[0])
