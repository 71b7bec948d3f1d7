"""The steps of a sync after the snapshot: plan, guard and push. Each is safe to run again at any time."""

import logging
from collections.abc import Collection
from typing import NoReturn

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError, GuardTripped
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.listings import Plan, PlanState, Scope
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.outcome import judge, update_rejection_findings
from cardsync.listings.planning import GUARDED_DAY, Options, make_plan
from cardsync.listings.push import OrdersUnread, Push
from cardsync.listings.recent import left_at_old_prices
from cardsync.listings.state import SyncState
from cardsync.listings.trial import check_trial
from cardsync.settings.account import Account
from cardsync.stock.orders import job_of, read_inventory_orders
from cardsync.stock.review import review_stock
from cardsync.stock.snapshots import require_fresh
from cardsync.stock.till_files import recover_till_files
from cardsync.stock.tracking import update_holds
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)


def plan_sync(job: Job[Client], snapshot_id: str, options: Options, *, backfill: bool = False) -> Plan:
    """Read the orders, and plan the writes that take the listings to a snapshot."""
    verify_identity(job)
    snapshot, problem = job.stores.snapshots.get(snapshot_id), read_inventory_orders(job)
    recover_till_files(job)
    if _only_the_watcher_is_ahead(job, snapshot):
        with job.lease("listings"):
            snapshot = _caught_up(job, snapshot)
            plan = make_plan(job, snapshot, options, problem)
    else:
        plan = make_plan(job, snapshot, options, problem)
    # A run that was overtaken has nothing left to do. One that was handed an old file must say so.
    last = job.stores.listings.baseline()
    is_a_file = job.account.inventory is not None and any(
        part.path for part in job.account.inventory.sources or [job.account.inventory]
    )
    overtaken = not is_a_file or (last is not None and last.snapshot_read_at > snapshot.read_at)
    if plan.state == PlanState.SUPERSEDED and not (backfill or overtaken):
        raise CardsyncError(
            f"{snapshot.origin} is dated {snapshot.taken_at:%Y-%m-%d %H:%M} UTC, which is older than an export that "
            "was already sent, so it was not used. Export the inventory again, and run the sync."
        )
    return plan


def enforce_guard(job: Job[Client], plan: Plan) -> None:
    """Fail if the guard objects, after sending the reductions that it doesn't doubt. A dry run only fails."""
    if plan.reason and plan.state == PlanState.BLOCKED:
        verify_identity(job)
        with job.lease("listings") as lease:
            _stop_at_the_guard(job, lease, plan)
    if plan.reason and plan.state == PlanState.DRY_RUN:
        raise _guard_tripped(job, plan, "The guard would stop this run. As a dry run, it sent nothing.")


def push(job: Job[Client], plan_id: str) -> None:
    """Send a plan, and correct it for the orders that came meanwhile. It resumes, or gives way to a later run."""
    plan = job.stores.listings.plan(plan_id)
    enforce_guard(job, plan)
    if plan.state == PlanState.DRY_RUN and plan.orders_problem:
        raise CardsyncError(f"{plan.orders_problem} A real run would only take listings down.")
    if plan.state == PlanState.DRY_RUN or plan.path is None:
        return
    verify_identity(job)
    snapshot = job.stores.snapshots.get(plan.snapshot_id)
    with job.lease("listings") as lease:
        if _only_the_watcher_is_ahead(job, snapshot, plan):
            snapshot = _caught_up(job, snapshot)
        first = _plan_to_send(job, job.stores.listings.plan(plan_id), snapshot)
        if first is None:
            return
        if first.state == PlanState.BLOCKED:
            _stop_at_the_guard(job, lease, first)
        if first.state != PlanState.DONE:
            require_fresh(job.account.listings, snapshot.origin, snapshot.taken_at, job.clock.now())
        failures = _send_and_correct(job, lease, first, snapshot)
    review_stock(job)
    if failures:
        raise CardsyncError(" ".join(failures))
    correct_late_orders(job)


def remove_sold(job: Job[Client]) -> int:
    """Take sold cards off the listings without a snapshot, as when the export can't be used. Count the writes."""
    if job.stores.listings.baseline() is None:
        return 0
    verify_identity(job)
    with job.lease("listings") as lease:
        return _send_reductions(job, lease, None, None)


def send_changes(job: Job[Client], lease: Lease, snapshot: Snapshot | None, skus: Collection[str] | None) -> int:
    """Plan, guard and push in one go, as the watcher does, and count the writes.

    With no `skus` it plans everything, and with no snapshot it only takes sold cards off.
    """
    keep_prices = skus is not None
    plan = make_plan(job, snapshot, Options(only=skus, keep_prices=keep_prices), read_inventory_orders(job))
    if plan.state == PlanState.BLOCKED:
        _stop_at_the_guard(job, lease, plan)
    if failures := _send_and_correct(job, lease, plan, snapshot, keep_prices=keep_prices):
        raise CardsyncError(" ".join(failures))
    return plan.writes


def correct_late_orders(job: Job[Client]) -> int:
    """Take off each account's listings the cards whose orders showed only after its last push had offered them."""
    update_holds(job)
    writes = 0
    for name, account in job.inventory.accounts.items():
        if isinstance(account, Account) and _has_late_sales(job, name):
            with job_of(job, name) as seller:
                writes += remove_sold(seller)
    return writes


def _has_late_sales(job: Job[Client], name: str) -> bool:
    listings = Stores(job.ledger, name).listings
    if (baseline := listings.baseline()) is None:
        return False
    sent_at = listings.plan(baseline.plan_id).finished_at
    sold = job.stores.stock.sales(job.inventory.accounts, baseline.stock_revision, placed_before=sent_at)
    return sent_at is not None and any(units > 0 for units in sold.values())


def _only_the_watcher_is_ahead(job: Job[Client], snapshot: Snapshot, own: Plan | None = None) -> bool:
    """Whether the watcher has sent changes since this read of Shopify began, and no other sync has been sent."""
    if not (job.account.inventory and job.account.inventory.shopify and SyncState(job).is_outdated(snapshot)):
        return False
    later = job.stores.listings.sent_since(snapshot.taken_at)
    others = [plan for plan in later if not plan.watched and plan.origin_id != (own and own.origin_id)]
    return any(plan.watched for plan in later) and not any(plan.scope == Scope.ALL for plan in others)


def _caught_up(job: Job[Client], snapshot: Snapshot) -> Snapshot:
    """The snapshot with the levels that have changed since, so that a full sync undoes nothing of the watcher's."""
    source = job.account.inventory
    assert source
    require_fresh(job.account.listings, snapshot.origin, snapshot.taken_at, job.clock.now())
    return job.stores.snapshots.latest(job.inventory.accounts) or snapshot


def _plan_to_send(job: Job[Client], plan: Plan, snapshot: Snapshot) -> Plan | None:
    state = SyncState(job)
    if state.is_outdated(snapshot):
        if plan.state == PlanState.READY:
            state.supersede(plan, "A newer snapshot was sent first.")
        return None
    if (last := state.last_plan) and last.origin_id == plan.origin_id:
        # This run has begun. It goes on, unless it ended short of its goal and may now do better.
        fell_short = any(each.failure for each in job.stores.listings.sent_for(plan)[-2:]) or last.scope != Scope.ALL
        if not state.ledger_is_behind and not (last.state == PlanState.DONE and fell_short):
            return last
    elif plan.state == PlanState.READY and state.still_fits(plan):
        return plan
    if plan.state == PlanState.READY:
        state.supersede(plan, "The baseline moved, so the plan was made again.")
    options = Options(full_resync=plan.audit, allow_mass_change=plan.allow_mass_change)
    return make_plan(job, snapshot, options, read_inventory_orders(job), plan)


def _send_and_correct(
    job: Job[Client], lease: Lease, plan: Plan, snapshot: Snapshot | None, *, keep_prices: bool = False
) -> list[str]:
    """Return why the run must be red. A write can land just after a sale, so the orders are read again after it."""
    failures, accepted = list[str](), snapshot is not None
    while plan.state != PlanState.SUPERSEDED:
        failures += filter(
            None, [plan.failure if plan.state == PlanState.DONE else _send(job, lease, plan, accepted=accepted)]
        )
        # A listing that has moved on the marketplace tells of an order that no poll has seen yet.
        moved = [item for item in job.stores.listings.unapplied(plan.plan_id) if item.live_quantity is not None]
        problem = None if plan.added + plan.changed == 0 else read_inventory_orders(job, own_at_once=bool(moved))
        if message := plan.orders_problem or (problem and problem.message):
            failures.append(str(OrdersUnread(message, only_removals=plan.scope == Scope.REMOVALS)))
        if plan.added + plan.changed == 0 or (problem and problem.is_own):
            break
        update_holds(job)
        ordered = {*SyncState(job).sales(plan.stock_revision), *left_at_old_prices(job, plan, moved)}
        if not ordered or job.files.read_frame(str(plan.path), ["sku"], list(ordered)).empty:
            break
        log.info("Correcting %d listings for orders that came during the push.", len(ordered))
        options = Options(only=ordered, keep_prices=keep_prices, allow_mass_change=plan.allow_mass_change)
        plan = make_plan(job, snapshot, options, problem, plan)
    return list(dict.fromkeys(failures))


def _send(job: Job[Client], lease: Lease, plan: Plan, *, accepted: bool) -> str | None:
    state = SyncState(job)
    if plan.state == PlanState.READY:
        state.begin(lease, plan, job.stores.snapshots.get(plan.snapshot_id), accepted=accepted)
    state.write_marker()
    if accepted and not plan.watched and job.marketplace.catalog:
        stock = job.files.read_frame(job.stores.snapshots.get(plan.snapshot_id).path)
        job.marketplace.catalog.learn(stock, accepted=True)
    Push(job, lease, state, plan).run()
    failure = judge(job, plan)
    state.finish(lease, plan, failure)
    update_rejection_findings(job, plan, since=plan.made_at - GUARDED_DAY)
    if job.account.listings.trial and plan.writes and plan.scope == Scope.ALL and not plan.watched and not failure:
        check_trial(job, plan)
    return failure


def _stop_at_the_guard(job: Job[Client], lease: Lease, plan: Plan) -> NoReturn:
    writes = 0
    if job.stores.listings.baseline():
        snapshot = job.stores.snapshots.get(plan.snapshot_id)
        try:
            writes = _send_reductions(job, lease, None if SyncState(job).is_outdated(snapshot) else snapshot, plan)
        except LedgerUnavailable:
            raise
        except CardsyncError as error:
            raise _guard_tripped(
                job, plan, f"The guard stopped this run, and sold cards could not all be taken off. {error}"
            ) from None
    sent = f"Only the reductions that it doesn't doubt were sent ({writes:,})." if writes else "Nothing was sent."
    raise _guard_tripped(job, plan, f"The guard stopped this run. {sent}")


def _send_reductions(job: Job[Client], lease: Lease, snapshot: Snapshot | None, origin: Plan | None) -> int:
    problem = read_inventory_orders(job)
    plan = make_plan(job, snapshot, Options(only_reductions=True), problem, origin)
    if not plan.writes:
        SyncState(job).supersede(plan, "There was nothing to take off.")
        return 0
    if failures := _send_and_correct(job, lease, plan, None):
        raise CardsyncError(" ".join(failures))
    return plan.writes


def _guard_tripped(job: Job[Client], plan: Plan, what: str) -> GuardTripped:
    source = "the products in Shopify" if job.account.inventory and job.account.inventory.shopify else "the export"
    return GuardTripped(
        f"{what} {plan.reason} Fix {source} and run again or, if the change is intended, trigger the sync with "
        f"allow_mass_change. The plan is on the cardsync page, and in {job.files.url(str(plan.path))}"
    )
