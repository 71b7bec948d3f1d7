"""Keeps one account's listings in step with the orders of every account, and with Shopify's levels."""

import logging
from datetime import timedelta

from cardsync import metrics
from cardsync.accounts.identity import verify_identity
from cardsync.clock import Clock
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.listings import PlanState, Scope
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.recent import has_waited_for_orders
from cardsync.listings.state import SyncState
from cardsync.listings.sync import send_changes
from cardsync.stock.orders import frozen_skus
from cardsync.stock.tracking import update_holds
from cardsync.watch.loop import Loop, OpenJob

log = logging.getLogger(__name__)

_LOOK_FOR_RARE_WORK_EVERY = timedelta(seconds=5)


class ListingLoop(Loop):
    interval = 0.1

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        super().__init__(open_job, clock)
        self._other_runs_plan: str | None = None
        self._frozen = set[str]()
        """The SKUs of the unreadable orders that its last plan allowed for."""
        self._rare_work: object = None
        self._rare_work_at = clock.now()
        self.lag: timedelta | None = None
        """How long the last change took, from being noticed to being sent."""

    def look(self) -> object:
        job = self.job
        assert job.order_problems
        if (baseline := job.stores.listings.baseline()) is None:
            return None
        if not (last := job.stores.listings.plan(baseline.plan_id)).watched:
            self._other_runs_plan = last.plan_id
        if self.clock.now() >= self._rare_work_at:
            self._rare_work_at = self.clock.now() + _LOOK_FOR_RARE_WORK_EVERY
            self._rare_work = (
                has_waited_for_orders(job, last) and last.plan_id,
                frozen_skus(job),
            )
        return (
            job.stores.orders.revisions(job.inventory.accounts),
            job.stores.stock.revision(),
            set(job.order_problems()),
            self._other_runs_plan,
            self._rare_work,
            self._live_snapshot(),
        )

    def work(self) -> None:
        """Send the account's changes, but nothing before its first sync, since going live is a person's decision."""
        job = self.job
        if job.stores.listings.baseline() is None:
            return
        verify_identity(job)
        # A full sync that has the lease takes sold cards off by itself.
        with job.lease("listings", patience=timedelta(0)) as lease:
            update_holds(job)
            writes = self._catch_up_and_send(lease)
        if writes and self.behind_since:
            self.lag = self.clock.now() - self.behind_since
            metrics.timing("watch.lag", self.lag, account=job.name)
            log.info("%s: sent %d changes in %.1f s.", job.name, writes, self.lag.total_seconds())

    def _live_snapshot(self) -> Snapshot | None:
        source = self.job.account.inventory
        return self.job.stores.snapshots.latest(self.job.inventory.accounts) if source and source.shopify else None

    def _catch_up_and_send(self, lease: Lease) -> int:
        job = self.job
        last, frozen = SyncState(job).last_plan, frozen_skus(job)
        assert last
        writes = self._send(lease, self._live_snapshot() or job.stores.snapshots.get(last.snapshot_id))
        self._frozen = frozen
        return writes

    def _send(self, lease: Lease, snapshot: Snapshot) -> int:
        job, state = self.job, SyncState(self.job)
        last = state.last_plan
        assert last
        is_new = snapshot.snapshot_id != last.snapshot_id
        has_sales, unreadable_orders_changed = bool(state.sales(last.stock_revision)), frozen_skus(job) != self._frozen
        if not (is_new or self._can_still_be_used(snapshot, state)):
            needed = has_sales or unreadable_orders_changed or last.state != PlanState.DONE or last.failure
            return send_changes(job, lease, None, None) if needed else 0
        # What a plan left out, or never got to, is known only by planning everything.
        fell_short = last.state != PlanState.DONE or last.scope != Scope.ALL or has_waited_for_orders(job, last)
        if fell_short or unreadable_orders_changed or state.ledger_is_behind:
            return send_changes(job, lease, snapshot, None)
        return send_changes(job, lease, snapshot, None if is_new else ()) if is_new or has_sales or last.failure else 0

    def _can_still_be_used(self, snapshot: Snapshot, state: SyncState) -> bool:
        oldest = self.clock.now() - timedelta(hours=self.job.account.listings.max_age_hours)
        return snapshot.accepted and snapshot.taken_at >= oldest and not state.is_outdated(snapshot)
