"""The steps of a sync, as its tasks call them. Each is safe to run again at any time."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.afterwards import followed_by
from cardsync.errors import CardsyncError, GuardTripped, RetryLater, TemporaryError
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.limits import Cause
from cardsync.ledger.stores.listings import Plan, PlanState
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.baseline import Baseline
from cardsync.listings.converge import Converge, Result
from cardsync.listings.drafts import Options, new_plan, store
from cardsync.listings.facts import STOPS, WATCHER_IS_BEHIND, gather_facts, require_usable
from cardsync.listings.news import read_news
from cardsync.listings.planning import Planning
from cardsync.listings.rule_reader import RuleReader
from cardsync.listings.thinning import thin_files
from cardsync.listings.trial import check_trial, trial_size
from cardsync.orders.ingest import read_for_sync
from cardsync.settings.account import Account
from cardsync.stock.orders import is_watched, job_of, read_inventory_orders
from cardsync.stock.replay import catch_up, replay_journal
from cardsync.stock.review import review_stock
from cardsync.stock.snapshots import take_snapshot
from cardsync.vendors.client import Client

_ORDERS_UNREAD = (
    "A sold card might have come back, so no listing was added or raised after that. Any that had to come off were "
    "sent. Run the sync again once the orders can be read."
)
_ADVICE = {Cause.ORDERS_UNREAD: _ORDERS_UNREAD, Cause.OWN_ORDERS_UNREAD: _ORDERS_UNREAD}


def extract(job: Job[Client]) -> Snapshot:
    """Read the inventory. A closed account needs no stock, so it is given the snapshot that it had last."""
    replay_journal(job)
    record = job.stores.listings.baseline()
    if record and job.stores.limits.is_closed():
        return job.stores.snapshots.get(job.stores.listings.plan(record.plan_id).snapshot_id)
    return take_snapshot(job)


def plan_sync(job: Job[Client], snapshot_id: str, options: Options, *, backfill: bool = False) -> Plan:
    """Read the orders, and store a plan of the writes that take the listings to a snapshot."""
    verify_identity(job)
    snapshot = job.stores.snapshots.get(snapshot_id)
    orders_are_watched = is_watched(job)
    if not orders_are_watched:
        read_inventory_orders(job, read_for_sync)
    if options.dry_run:
        replay_journal(job)
    else:
        catch_up(job)

    baseline = Baseline(job)
    if job.inventory.is_live:
        snapshot = job.stores.snapshots.latest(job.inventory.accounts) or snapshot
    if not job.stores.limits.is_closed():
        if baseline.is_outdated(snapshot):
            return _outdated(job, baseline, snapshot, options, backfill=backfill)
        require_usable(job, snapshot)

    news = read_news(job.stores, job.inventory, job.clock.now(), is_watched=orders_are_watched)
    facts = gather_facts(job, baseline, snapshot, news, RuleReader())
    draft = Planning(job, baseline, facts, options).everything(unhurried=True)
    return store(job, baseline, draft, options, origin=None).plan


def enforce_guard(job: Job[Client], plan: Plan) -> None:
    """Fail if the guard objects, after sending what it doesn't doubt. A dry run only fails."""
    if plan.state == PlanState.BLOCKED:
        # It plans again, sends the reductions that the guard doesn't doubt, and raises if that still objects.
        push(job, plan.plan_id)
    if plan.state == PlanState.DRY_RUN and plan.reason:
        raise guard_tripped(job, plan, "The guard would stop this run, or part of it. As a dry run, it sent nothing.")
    if plan.state == PlanState.DRY_RUN and plan.limits and not job.stores.limits.is_closed():
        raise CardsyncError(f"{' '.join(plan.limits)} A real run would only take listings down.")


def push(job: Job[Client], plan_id: str) -> None:
    """Send a plan, and all that changes meanwhile. It resumes an earlier try, or gives way to a later run."""
    plan = job.stores.listings.plan(plan_id)
    if plan.state == PlanState.DRY_RUN:
        enforce_guard(job, plan)
        return
    if plan.path is None:
        _raise_if_a_later_run_was_stopped(job)
        return
    # This run may have been the first to read another account's late order, which must not wait for a green one.
    with followed_by(lambda: correct_late_orders(job)):
        _push_or_fail(job, plan)


def _push_or_fail(job: Job[Client], plan: Plan) -> None:
    verify_identity(job)
    # This is a retry, so what kept the orders from being read may have passed.
    if plan.state not in (PlanState.READY, PlanState.BLOCKED) and not is_watched(job):
        read_inventory_orders(job)

    result = _send(job, plan.plan_id)
    if result is None:
        _raise_if_a_later_run_was_stopped(job)
        return
    thin_files(job)
    if result.stopped:
        sent = "Nothing was sent."
        if result.writes:
            sent = f"Only the reductions that it doesn't doubt were sent ({result.writes:,})."
        what = " ".join(["The guard stopped this run.", sent, *result.failures])
        raise guard_tripped(job, result.stopped, what)
    review_stock(job)
    _defer_if_the_watcher_is_behind(job, result)
    _raise_if_red(result, but=(Cause.CLOSED,))
    full_plans = [each for each in job.stores.listings.sent_for(plan) if each.whole]
    if full_plans and full_plans[-1].reason:
        raise guard_tripped(job, full_plans[-1], "The guard held back some removals. All else was sent.")
    if trial_size(job.account, job.stores):
        check_trial(job, result.sent)


def remove_sold(job: Job[Client]) -> int:
    """Take sold cards off the listings without a snapshot, as when the export can't be used. Count the writes."""
    if job.stores.listings.baseline() is None:
        return 0
    verify_identity(job)
    if not is_watched(job):
        read_inventory_orders(job)
    with job.lease("listings") as lease:
        loop = Converge(job, lease, Options(), RuleReader(), only_sales=True)
        loop.resume()
        result = loop.run()
    _raise_if_red(result, but=(Cause.CLOSED, Cause.OLD_SETTINGS, Cause.NO_STOCK, Cause.STOPPED, Cause.CUTS_STOPPED))
    return result.writes


def correct_late_orders(job: Job[Client]) -> int:
    """Take off each account's listings the cards whose orders showed only after its last push had offered them."""
    if is_watched(job):
        return 0
    writes = 0
    for name, account in job.inventory.accounts.items():
        if isinstance(account, Account) and _has_late_sales(job, name):
            with job_of(job, name) as seller:
                writes += remove_sold(seller)
    return writes


def _raise_if_red(result: Result, *, but: tuple[Cause, ...]) -> None:
    if problem := why_red(result, but=but):
        raise CardsyncError(problem)


def why_red(result: Result, *, but: tuple[Cause, ...]) -> str:
    """A run is red when writes failed, or when a limit on all listings kept it from its work."""
    limits = [limit for limit in result.limits if limit.cause not in but]
    messages = [*result.failures, *(limit.reason for limit in limits)]
    messages += [_ADVICE[Cause(limit.cause)] for limit in limits if limit.cause in _ADVICE]
    return " ".join(dict.fromkeys(messages))


def guard_tripped(job: Job[Client], plan: Plan, what: str) -> GuardTripped:
    where = f"The plan is on the cardsync page, and in {job.files.url(str(plan.path))}"
    return GuardTripped(f"{what} {plan.reason} {_how_to_end_a_stop(job)} {where}")


def _how_to_end_a_stop(job: Job[Client]) -> str:
    source = "the products in Shopify" if job.inventory.is_live else "the export"
    return f"Fix {source} and run again or, if the change is intended, trigger the sync with allow_mass_change."


def _raise_if_a_later_run_was_stopped(job: Job[Client]) -> None:
    """Fail if the guard stopped the run that replaced this one, or this one would be green with its export unsent."""
    # Someone pressed Sync, and the watcher read the same export a moment later.
    for stop in job.stores.limits.with_cause(*STOPS):
        raise GuardTripped(f"The guard stopped a later run, which took over. {stop.reason} {_how_to_end_a_stop(job)}")


def _defer_if_the_watcher_is_behind(job: Job[Client], result: Result) -> None:
    """Raise RetryLater if all that held the run back is that the watcher is still reading new orders."""
    # A hundred orders at once take minutes to read, and nothing is wrong. A vendor that hangs soon gives an error.
    limits = [limit for limit in result.limits if limit.cause != Cause.CLOSED]
    if limits and not result.failures and all(limit.reason.endswith(WATCHER_IS_BEHIND) for limit in limits):
        raise RetryLater(job.clock.now() + timedelta(minutes=1), "The watcher has not read all new orders yet")


def _send(job: Job[Client], plan_id: str) -> Result | None:
    """Run the loop for a stored plan, or return None if a newer snapshot has been sent."""
    snapshot = job.stores.snapshots.get(job.stores.listings.plan(plan_id).snapshot_id)
    # While a slow source of rules is read, the watcher must still be able to take the lease for a sold card.
    rules = RuleReader()
    with suppress(CardsyncError):
        rules.rules(job, snapshot)

    with job.lease("listings") as lease:
        plan = job.stores.listings.plan(plan_id)
        options = Options(full_resync=plan.audit, allow_mass_change=plan.allow_mass_change)
        loop = Converge(job, lease, options, rules)
        needs_its_snapshot = not (job.inventory.is_live or job.stores.limits.is_closed())
        if needs_its_snapshot and loop.baseline.is_outdated(snapshot):
            if plan.state == PlanState.READY:
                job.stores.listings.supersede_plan(plan, job.clock.now(), "A newer snapshot was sent first.")
            return None
        if needs_its_snapshot and plan.state != PlanState.DONE:
            require_usable(job, snapshot)

        try:
            if plan.started_at:
                loop.resume(plan)
            else:
                loop.start_with_plan(plan, snapshot)
            return loop.run()
        except TemporaryError:
            # A stopped run is never tried again, and its sold cards must come off when the marketplace is back.
            raise
        except CardsyncError as error:
            if loop.result.stopped is None:
                raise
            what = f"The guard stopped this run, and sold cards could not all be taken off. {error}"
            raise guard_tripped(job, loop.result.stopped, what) from None


def _outdated(job: Job[Client], baseline: Baseline, snapshot: Snapshot, options: Options, *, backfill: bool) -> Plan:
    """A run that was overtaken has nothing left to do. One that was handed an old file must say so."""
    because = f"{snapshot.origin} is older than an export that was already sent."
    plan = replace(new_plan(job, baseline, snapshot, options, None), state=PlanState.SUPERSEDED)
    plan = replace(plan, superseded_because=because)
    job.stores.listings.add_plan(plan)

    source = job.account.inventory
    is_a_file = source is not None and source.has_files
    was_overtaken = baseline.record is not None and baseline.record.snapshot_read_at > snapshot.read_at
    if is_a_file and not (backfill or was_overtaken):
        raise CardsyncError(
            f"{snapshot.origin} is dated {snapshot.taken_at:%Y-%m-%d %H:%M} UTC, which is older than an export that "
            "was already sent, so it was not used. Export the inventory again, and run the sync."
        )
    return plan


def _has_late_sales(job: Job[Client], name: str) -> bool:
    listings = Stores(job.ledger, name).listings
    record = listings.baseline()
    if record is None:
        return False
    sent_at = listings.plan(record.plan_id).finished_at
    sold = job.stores.stock.sales(job.inventory.accounts, record.stock_revision, placed_before=sent_at).net
    return sent_at is not None and any(units > 0 for units in sold.values())
