"""A plan that has been worked out, and how it is stored for people to read and for a push to send."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.ledger.files import new_id
from cardsync.ledger.stores.limits import Limit
from cardsync.ledger.stores.listings import Plan, PlanState, empty_plan_path
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.audit import Listed
from cardsync.listings.baseline import Baseline
from cardsync.listings.facts import Facts
from cardsync.listings.known import are_on_sale
from cardsync.listings.planner import more_listings, most_urgent_first
from cardsync.listings.target import Target
from cardsync.listings.weighing import Verdict
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import Match

_NAMED = 100


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    full_resync: bool = False
    allow_mass_change: bool = False
    watched: bool = False
    """The run follows the watcher's news between two syncs, and leaves deep price cuts to the next of those."""


@dataclass(frozen=True, eq=False)
class Draft:
    facts: Facts
    target: Target | None
    changes: pd.DataFrame
    listed: Listed | None
    """What a plan for every listing was made against. A correction has `names` instead."""
    match: Match
    verdict: Verdict = field(default_factory=Verdict)
    missing_games: Mapping[str, int] = field(default_factory=dict)
    names: Collection[str] = ()
    wanted: pd.DataFrame | None = None
    """The changes before cuts and rejected writes were held back."""
    steep_cuts: Sequence[Limit] = ()
    notes: Sequence[str] = ()

    @property
    def objection(self) -> str:
        """Why the guard stops the plan, or holds back a part of it."""
        about_games = [
            f"The export has no row of the game {game!r}, so the removal of its {count:,} listings waits."
            for game, count in self.missing_games.items()
        ]
        return self.verdict.reason or " ".join(about_games)


@dataclass(frozen=True, eq=False)
class Stored:
    plan: Plan
    rows: pd.DataFrame


def digest_of(baseline: Baseline, facts: Facts) -> str:
    """A text that stays the same for as long as a plan that was made from these can still be sent as it is."""
    parts = [baseline.version, baseline.marker and baseline.marker.plan_id, sorted(facts.position.limits)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def new_plan(job: Job[Client], baseline: Baseline, snapshot: Snapshot, options: Options, origin: Plan | None) -> Plan:
    """A plan with no writes yet. `origin` is the run's first plan."""
    now = job.clock.now()
    plan_id = new_id(now)
    return Plan(
        plan_id=plan_id,
        account=job.name,
        run_id=job.run_id,
        origin_id=origin.origin_id if origin else plan_id,
        snapshot_id=snapshot.snapshot_id,
        state=PlanState.DRY_RUN if options.dry_run else PlanState.READY,
        as_of=snapshot.taken_at,
        made_at=now,
        allow_mass_change=options.allow_mass_change,
        watched=options.watched,
        baseline_version=baseline.version,
        stock_revision=baseline.revision,
    )


def store(job: Job[Client], baseline: Baseline, draft: Draft, options: Options, origin: Plan | None) -> Stored:
    """Write the plan's files, and then its row."""
    snapshot = draft.facts.snapshot or _last_snapshot(job, baseline)
    plan = new_plan(job, baseline, snapshot, options, origin)
    rows = most_urgent_first(draft.changes).drop(columns=["dirty", "changed_here", "sold"])
    path = f"{job.name}/plans/{plan.plan_id}.parquet"
    counts = rows["change"].value_counts()
    times_in_use = draft.listed.times_in_use if draft.listed else frozenset()
    plan = replace(
        plan,
        path=path if len(rows) else empty_plan_path(job.name),
        whole=draft.listed is not None,
        reason=draft.objection or None,
        risks=draft.verdict.risks,
        limits=[limit.reason for limit in draft.facts.for_all if limit.reason != draft.verdict.reason],
        notes=draft.notes,
        made_against=digest_of(baseline, draft.facts),
        as_of=job.marketplace.write_time(plan.as_of, baseline.last_write_time, times_in_use),
        added=int(counts.get("added", 0)),
        changed=int(counts.get("changed", 0)),
        removed=int(counts.get("removed", 0)),
    )
    if draft.verdict.violations and not options.dry_run:
        plan = replace(plan, state=PlanState.BLOCKED)
    if draft.target:
        held = sum(units for units in draft.target.available.held.values() if units > 0)
        plan = replace(plan, held=held, exchange_rate=str(draft.target.rules.exchange_rate))
    elif baseline.record:
        plan = replace(plan, held=job.stores.listings.plan(baseline.record.plan_id).held)

    if draft.listed:
        plan = _with_all_listings(job, baseline, plan, draft.listed, draft.match.unmatched)
    else:
        plan = replace(plan, listings=baseline.count_listings())
    plan = replace(plan, listings=plan.listings + more_listings(rows))

    job.files.write_frame(str(plan.path), rows)
    job.stores.listings.add_plan(plan)
    return Stored(plan, rows)


def _with_all_listings(
    job: Job[Client], baseline: Baseline, plan: Plan, listed: Listed, unmatched: pd.DataFrame
) -> Plan:
    """Add what only a plan for every listing knows, and write the files for it."""
    unknown = listed.known["sku"][~listed.known["managed"]]
    plan = replace(
        plan,
        audit=listed.was_audited or baseline.is_an_audits,
        listings=int(are_on_sale(listed.known).sum()),
        unmatched=len(unmatched),
        unknown=len(unknown),
        unknown_skus=tuple(unknown.head(_NAMED)),
    )
    if len(unmatched):
        job.files.write(plan.unmatched_path, safe_csv(unmatched))
    needs_a_copy = listed.is_new or baseline.is_an_audits or bool(baseline.begun)
    if needs_a_copy and plan.state == PlanState.READY:
        plan = replace(plan, base_path=f"{job.name}/plans/{plan.plan_id}.baseline.parquet")
        job.files.write_frame(str(plan.base_path), listed.known)
    return plan


def _last_snapshot(job: Job[Client], baseline: Baseline) -> Snapshot:
    assert baseline.record
    return job.stores.snapshots.get(job.stores.listings.plan(baseline.record.plan_id).snapshot_id)
