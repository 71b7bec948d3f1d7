"""Gathers what the planner and the guard need, and stores the plan that they give."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.ledger.files import new_id
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.listings import Plan, PlanState, Scope, empty_plan_path
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings import guard, planner
from cardsync.listings.left_alone import report_left_alone
from cardsync.listings.offer import likely_mistakes
from cardsync.listings.outcome import without_repeated_rejections
from cardsync.listings.planner import DiffFilters
from cardsync.listings.price_drops import approvals_in_use, approved_prices, price_drop
from cardsync.listings.recent import awaiting_orders, concerned
from cardsync.listings.remote_state import RemoteState, audit_is_due, load_remote_state
from cardsync.listings.state import SyncState, as_listed
from cardsync.listings.target import Target
from cardsync.listings.trial import trial_skus
from cardsync.memory import fewer_collections
from cardsync.stock.orders import OrdersProblem, frozen_skus
from cardsync.stock.skus import among
from cardsync.stock.snapshots import stale_export
from cardsync.stock.tracking import selling_accounts, update_holds
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.tabular.text import Flags
from cardsync.vendors.client import Client

# Two hours short of a day, so that last night's run never counts against tonight's, also when the clocks change.
GUARDED_DAY = timedelta(hours=22)
_NAMED = 100
_FINDINGS = (Kind.PRICE_DROP, Kind.SKU_CHANGED, Kind.STALE_EXPORT)


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    full_resync: bool = False
    allow_mass_change: bool = False
    only: Collection[str] | None = None
    """Plan only these SKUs. The watcher also plans those that are held, or that a write has left in doubt."""
    keep_prices: bool = False
    """Leave each live listing at its price, since the guard can judge prices only when it sees them all together."""
    only_reductions: bool = False
    """Plan only the reductions that the guard doesn't doubt."""


@dataclass(frozen=True)
class _Sales:
    """The holds at one revision, and what has changed in them since the last plan."""

    revision: int
    by_sku: Mapping[str, int]
    target: Target | None
    notes: list[str]


@fewer_collections()
def make_plan(
    job: Job[Client],
    snapshot: Snapshot | None,
    options: Options,
    problem: OrdersProblem | None,
    origin: Plan | None = None,
) -> Plan:
    """Make a plan and store it.

    With no snapshot, the plan only takes sold cards off the listings. `origin` is the run's first plan.
    """
    state, now = SyncState(job), job.clock.now()
    plan_id, last = new_id(now), state.last_plan
    basis = snapshot or job.stores.snapshots.get(last.snapshot_id if last else "")
    scope = Scope.REDUCTIONS if problem or options.only_reductions or snapshot is None else Scope.ALL
    plan = Plan(
        plan_id=plan_id,
        account=job.name,
        run_id=job.run_id,
        origin_id=origin.origin_id if origin else plan_id,
        snapshot_id=basis.snapshot_id,
        state=PlanState.DRY_RUN if options.dry_run else PlanState.READY,
        as_of=basis.taken_at,
        made_at=now,
        scope=Scope.REMOVALS if problem and problem.is_own else scope,
        orders_problem=problem.message if problem else None,
        allow_mass_change=options.allow_mass_change,
        watched=job.is_watching,
        baseline_version=state.version,
        follows=state.marker.plan_id if state.marker else None,
    )
    if snapshot and state.is_outdated(snapshot):
        because = f"{snapshot.origin} is older than an export that was already sent."
        plan = replace(plan, state=PlanState.SUPERSEDED, superseded_because=because)
    else:
        plan = _with_writes(job, state, plan, snapshot, options)
    job.stores.listings.add_plan(plan)
    return plan


def _with_writes(job: Job[Client], state: SyncState, plan: Plan, snapshot: Snapshot | None, options: Options) -> Plan:
    sales = _sales(job, state, snapshot, dry_run=options.dry_run)
    target, whole = sales.target, snapshot is not None and options.only is None and not options.only_reductions
    stocked = target.rows(options.only)["sku"] if target else pd.Series([], dtype="str")
    if target and job.marketplace.catalog:
        job.marketplace.catalog.learn(target.rows(options.only))
    audit = options.full_resync or (whole and not plan.watched and audit_is_due(job, state))
    remote = load_remote_state(job, state, sales.by_sku, stocked, audit=audit)
    ceilings = {**awaiting_orders(job, state.last_plan), **remote.ceilings}
    frozen = as_listed(job, frozen_skus(job))
    elsewhere = as_listed(job, frozen_skus(job, but=job.name)) if frozen else ()
    filters = DiffFilters(frozen=frozen, sold_elsewhere=elsewhere, ceilings=ceilings, only=options.only)
    plan = replace(plan, notes=sales.notes)
    if target:
        plan, changes = _from_the_snapshot(job, plan, target, remote, filters, options, sales.by_sku)
    else:
        changes = planner.restricted(remote.known, planner.reductions(remote.known[:0]), plan.scope, filters)
        plan = replace(plan, held=last.held) if (last := state.last_plan) else plan
    plan = replace(plan, listings=int(_is_live(remote.known).sum()) + planner.more_listings(changes))
    if remote.is_live and not options.dry_run:
        job.stores.findings.replace([Kind.MALFORMED_LISTING], _malformed_listings(remote), job.clock.now())
    if whole and not options.dry_run:
        report_left_alone(job, remote)
    return _stored(job, state, plan, planner.most_urgent_first(changes), remote, sales.revision)


def _sales(job: Job[Client], state: SyncState, snapshot: Snapshot | None, *, dry_run: bool) -> _Sales:
    """A dry run leaves no trace in the holds, since following an account's sales begins with its first real run."""
    stock = job.stores.stock
    if not dry_run:
        update_holds(job)
    with stock.transaction() as db:
        if dry_run:
            update_holds(job)
        revision, accounts, target = stock.revision(), selling_accounts(job), None
        by_sku = state.sales(state.baseline.stock_revision) if state.baseline else {}
        if snapshot:
            previous = job.stores.snapshots.latest([job.name]) or snapshot
            since = min(snapshot.first_seen_at, previous.first_seen_at)
            target = Target(
                job, snapshot, stock.open_since(accounts, since, waiting=False), stock.waiting_units(accounts)
            )
        notes = [
            f"{name} has orders that were open before cardsync, and that the till may have booked already: "
            f"{', '.join(each.subject for each in found[:_NAMED])}. Their cards are held until someone says which, "
            "under Findings on the cardsync page, after the first real sync."
            for name in accounts
            if (found := Stores(job.ledger, name).findings.waiting(Kind.ALREADY_OPEN))
        ]
        if dry_run:
            # Looking for changed SKUs reads holds, which the rollback may take away.
            _ = target and target.new_skus
            db.rollback()
    return _Sales(revision, by_sku, target, notes)


def _from_the_snapshot(
    job: Job[Client],
    plan: Plan,
    target: Target,
    remote: RemoteState,
    filters: DiffFilters,
    options: Options,
    sold: Collection[str],
) -> tuple[Plan, pd.DataFrame]:
    known, is_partial = remote.known, plan.watched and options.only is not None
    explained = {*target.explained, *sold, *filters.frozen}
    filters = replace(filters, unreadable=target.unreadable(known))
    if is_partial:
        filters = replace(filters, only=concerned(job, known, {*(options.only or ()), *explained}))
        known = known[among(known["sku"], filters.only or ())]
    match = target.match(filters.only if is_partial else None)
    if size := job.account.listings.trial:
        in_trial = trial_skus(job, match.listings[:0] if is_partial else match.listings, size)
        filters = replace(filters, only={sku for sku in in_trial if filters.only is None or sku in filters.only})
    changes = planner.plan_changes(known, match.listings, filters)
    if options.keep_prices:
        changes = planner.at_old_prices(known, changes, (changes["change"] == "changed").to_numpy())
    violations = []
    # A few SKUs of a snapshot that has passed need no second look.
    if not options.allow_mass_change and (options.only is None or not target.snapshot.accepted):
        evidence = _evidence(job, target.snapshot, remote.known, filters)
        violations = guard.evaluate(job.account.guard, changes, guard.risky(changes, explained), evidence)

    found = [*target.findings(), *stale_export(job.account.listings, target.snapshot)]
    if options.only_reductions:
        changes = planner.restricted(known, planner.undoubted(changes, violations), plan.scope, filters)
    elif violations:
        reason = " ".join(violation.message for violation in violations)
        plan = replace(plan, reason=reason, state=PlanState.DRY_RUN if options.dry_run else PlanState.BLOCKED)
    else:
        if not options.allow_mass_change:
            dropped = planner.price_drops(changes, approved_prices(job))
            found += [
                price_drop(*row)
                for row in changes.loc[dropped, ["sku", "old_price_cents", "price_cents"]].itertuples(index=False)
            ]
            changes = planner.at_old_prices(known, changes, dropped) if dropped.any() else changes
        if plan.scope != Scope.ALL:
            changes = planner.restricted(known, changes, plan.scope, filters)
        elif not options.full_resync:
            changes = without_repeated_rejections(job, changes, since=plan.made_at - GUARDED_DAY)
        if not options.dry_run and options.only is None:
            job.stores.findings.replace(_FINDINGS, [*found, *approvals_in_use(job, changes)], job.clock.now())

    notes = [*plan.notes, *([] if is_partial else likely_mistakes(target.stock, target.rules))]
    notes += [f"{finding.sku or finding.subject}: {finding.detail}" for finding in found[:_NAMED]]
    unmatched = match.unmatched if options.only is None else match.unmatched[:0]
    if len(unmatched):
        job.files.write(replace(plan, path=_path(job, plan)).unmatched_path, safe_csv(unmatched))
    # A write that is sent again was counted the first time.
    first_tries = changes[~among(changes["sku"], known["sku"][known["dirty"]])]
    risks = {} if options.allow_mass_change else guard.risky(first_tries, explained)
    return replace(
        plan,
        notes=notes,
        risks={str(risk): int(flags.sum()) for risk, flags in risks.items() if flags.any()},
        exchange_rate=str(target.rules.exchange_rate),
        unmatched=len(unmatched),
        held=sum(units for units in target.held.values() if units > 0),
    ), changes


def _evidence(job: Job[Client], snapshot: Snapshot, known: pd.DataFrame, filters: DiffFilters) -> guard.Evidence:
    live = _is_live(known)
    risks: Counter[str] = Counter()
    for approved, counted in job.stores.listings.risks_since(job.clock.now() - GUARDED_DAY):
        # What a person has approved is the new normal.
        risks = Counter() if approved else risks + Counter(counted)
    last = job.stores.snapshots.latest([job.name])
    return guard.Evidence(
        snapshot=snapshot,
        live=int(live.sum()),
        unreadable=int((live & among(known["sku"], filters.unreadable)).sum()),
        earlier_risks=risks,
        repeats_an_old_export=last is not None and snapshot.first_seen_at < min(last.first_seen_at, snapshot.taken_at),
    )


def _stored(
    job: Job[Client], state: SyncState, plan: Plan, changes: pd.DataFrame, remote: RemoteState, revision: int
) -> Plan:
    """Write the plan's files, and return it with their names and counts."""
    path = _path(job, plan)
    base_path = path.replace("/plans/", "/baselines/") if remote.is_new and plan.state == PlanState.READY else None
    if changes.empty:
        path = empty_plan_path(job.name)
    job.files.write_frame(path, changes)
    if base_path:
        job.files.write_frame(base_path, remote.known)
    counts, unknown = changes["change"].value_counts(), remote.known["sku"][~remote.known["managed"]]
    return replace(
        plan,
        path=path,
        base_path=base_path,
        audit=remote.is_live,
        notes=[*plan.notes, *_audit_notes(remote)],
        as_of=job.marketplace.write_time(plan.as_of, state.last_write_time, remote.times_in_use),
        # A copy of the known listings already allows for the sales.
        since_revision=state.baseline.stock_revision if state.baseline and not base_path else revision,
        stock_revision=revision,
        added=int(counts.get("added", 0)),
        changed=int(counts.get("changed", 0)),
        removed=int(counts.get("removed", 0)),
        unknown=len(unknown),
        unknown_skus=tuple(unknown.head(_NAMED)),
    )


def _is_live(known: pd.DataFrame) -> Flags:
    return np.asarray(known["managed"].to_numpy() & (known["quantity"].to_numpy() > 0))


def _path(job: Job[Client], plan: Plan) -> str:
    return f"{job.name}/plans/{plan.plan_id}.parquet"


def _malformed_listings(remote: RemoteState) -> list[Finding]:
    advice = "The other listings were synced. Correct or remove this one on the marketplace."
    return [
        Finding(
            Kind.MALFORMED_LISTING,
            each.sku or "(no SKU)",
            f"The listing can't be read: {each.problem}. {advice}",
            each.sku or "",
        )
        for each in remote.malformed
    ]


def _audit_notes(remote: RemoteState) -> list[str]:
    if remote.problem:
        return [f"The live listings could not be read, so the next run tries the audit again. {remote.problem}"]
    if remote.ceilings:
        return [
            "These have fewer on the marketplace than the known orders explain. In case an order is still on its way, "
            f"only the next run may raise them: {', '.join(list(remote.ceilings)[:_NAMED])}."
        ]
    return []
