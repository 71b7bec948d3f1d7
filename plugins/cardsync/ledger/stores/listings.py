"""Plans, the writes that the marketplace didn't apply, and the baseline that says where an account's sync stands."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from cardsync.errors import CardsyncError
from cardsync.ledger.statements import append, one_of, upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import baselines, plan_index, plans, unapplied
from cardsync.listing import Unapplied, WriteStatus

# For this many, it is quicker to read the whole index of plans than to name them.
_MANY_SKUS = 5000


class PlanState(StrEnum):
    READY = "ready"
    DRY_RUN = "dry_run"
    BLOCKED = "blocked"
    PUSHING = "pushing"
    DONE = "done"
    SUPERSEDED = "superseded"
    """A newer snapshot, or a fresher plan of this one, took its place."""


class Scope(StrEnum):
    """Which writes a plan may have."""

    ALL = "all"
    REDUCTIONS = "reductions"
    """Removals, and lower quantities at the old prices."""
    REMOVALS = "removals"


@dataclass(frozen=True)
class Plan:
    """Its writes are the rows of a Parquet file, in the order that they are sent."""

    plan_id: str
    account: str
    run_id: str
    origin_id: str
    """The run's first plan. Remade plans and corrections share it."""
    snapshot_id: str
    state: str
    as_of: datetime
    """The time that the marketplace is given with each write, if it takes one."""
    made_at: datetime
    path: str | None = None
    base_path: str | None = None
    """The listings that it was made against, where those aren't the stored baseline."""
    scope: str = Scope.ALL
    reason: str | None = None
    """Why the guard objects."""
    orders_problem: str | None = None
    """Why orders couldn't be read, which limits its scope."""
    superseded_because: str | None = None
    failure: str | None = None
    """Why the marketplace's answers make its run red."""
    notes: Sequence[str] = ()
    """What else a person should know, as whole sentences."""
    risks: Mapping[str, int] = field(default_factory=dict)
    """What the guard counted in it."""
    exchange_rate: str | None = None
    audit: bool = False
    allow_mass_change: bool = False
    watched: bool = False
    """The watcher made it for a few SKUs. It is no sync of the whole stock."""
    indexed: bool = False
    """It was begun, and its writes are few enough to be in `plan_index`, so that a SKU is found without its file."""
    started_at: datetime | None = None
    finished_at: datetime | None = None
    baseline_version: int = 0
    follows: str | None = None
    """The last plan that any ledger had sent to this store when this one was made."""
    since_revision: int = 0
    stock_revision: int = 0
    """The plan allows for the changes to holds after `since_revision`, up to this one."""
    acknowledged: int = 0
    """How many of its rows the marketplace has answered."""
    added: int = 0
    changed: int = 0
    removed: int = 0
    listings: int = 0
    held: int = 0
    unmatched: int = 0
    unknown: int = 0
    unknown_skus: Sequence[str] = ()

    @property
    def writes(self) -> int:
        return self.added + self.changed + self.removed

    @property
    def unmatched_path(self) -> str:
        """A day's plans share this file, which has the unmatched rows of the last."""
        folder, day = str(self.path).partition("/")[0], self.plan_id.partition("T")[0]
        return f"{folder}/plans/{day}.unmatched{'.dry-run' if self.state == PlanState.DRY_RUN else ''}.csv"


def empty_plan_path(account: str) -> str:
    """The file that all of an account's plans with no writes share."""
    return f"{account}/plans/empty.parquet"


@dataclass(frozen=True)
class Baseline:
    account: str
    path: str
    plan_id: str
    """The last plan that was begun."""
    includes_plan: bool
    """The file already has that plan's acknowledged writes."""
    version: int
    """Rises when a push begins and when it ends. In between, the rest of its plan is dirty anyway."""
    stock_revision: int
    as_of: datetime
    snapshot_at: datetime
    snapshot_read_at: datetime
    first_snapshot_at: datetime
    first_sync_at: datetime
    audited_at: datetime


class PriceWrite(NamedTuple):
    """One write of a plan that was begun."""

    sku: str
    old_price_cents: int
    price_cents: int
    baseline_version: int
    started_at: datetime
    finished_at: datetime | None


_ACKNOWLEDGE = plans.update().filter_by(plan_id=sa.bindparam("plan"))
_STARTED = plans.c.started_at.is_not(None)
_NOT_INDEXED = plans.c.indexed == sa.false()
_UNAPPLIED = tuple(Unapplied.__dataclass_fields__)


class ListingStore(Store):
    def baseline(self) -> Baseline | None:
        return self._first(Baseline, self._select(baselines))

    def save_baseline(self, baseline: Baseline) -> None:
        with self._write() as db:
            upsert(db, baselines, asdict(baseline))

    def add_plan(self, plan: Plan) -> None:
        self._change(plans.insert().values(asdict(plan)))

    def update_plan(self, plan_id: str, **columns: object) -> None:
        self._change(self._update(plans).filter_by(plan_id=plan_id).values(columns))

    def plan(self, plan_id: str) -> Plan:
        if plan := self._first(Plan, self._select(plans).filter_by(plan_id=plan_id)):
            return plan
        raise CardsyncError(f"The plan {plan_id} is no longer in the ledger. Start a new run.")

    def has_sent(self, plan_id: str) -> bool:
        return bool(self._sent(plans.c.plan_id == plan_id))

    def sent_for(self, origin: Plan) -> list[Plan]:
        """The plans that a run has begun to send, in that order."""
        return self._sent(plans.c.origin_id == origin.origin_id, plans.c.made_at >= origin.made_at)

    def sent_since(self, moment: datetime) -> list[Plan]:
        return self._sent(plans.c.made_at >= moment)

    def risks_since(self, moment: datetime) -> list[tuple[bool, Mapping[str, int]]]:
        """The `allow_mass_change` and `risks` of each plan begun since then that has either, oldest first."""
        query = self._select(plans, "allow_mass_change", "risks").where(_STARTED, plans.c.made_at >= moment)
        counts = plans.c.allow_mass_change | (sa.cast(plans.c.risks, sa.Text) != "{}")
        return list(map(tuple, self._rows(query.where(counts).order_by(*plans.c["baseline_version", "made_at"]))))

    def index_plan(self, plan_id: str, writes: Iterable[tuple[str, int, int]]) -> None:
        """Store a plan's writes for look-up by SKU. Each is a SKU, its old price and its new one."""
        with self._write() as db:
            if self._change(self._update(plans).filter_by(plan_id=plan_id).where(_NOT_INDEXED).values(indexed=True)):
                append(db, plan_index, [(self.account, sku, plan_id, old, new) for sku, old, new in writes])

    def indexed_writes(self, skus: Collection[str], since: datetime) -> list[PriceWrite]:
        """The writes for these SKUs in the indexed plans that were still being sent at that time, or began later."""
        query = self._select(plan_index, *PriceWrite._fields[:3]).add_columns(*plans.c[PriceWrite._fields[3:]])
        query = query.join(plans, plans.c.plan_id == plan_index.c.plan_id)
        query = query.where(plans.c.finished_at.is_(None) | (plans.c.finished_at >= since))
        rows = self._rows(query.where(one_of(plan_index.c.sku, skus)) if len(skus) < _MANY_SKUS else query)
        return [PriceWrite._make(row) for row in rows if row.sku in skus]

    def unindexed_since(self, moment: datetime) -> list[Plan]:
        """The plans whose writes are only in their files, and that were still being sent then, or began later."""
        return self._sent(_NOT_INDEXED, plans.c.finished_at.is_(None) | (plans.c.finished_at >= moment))

    def sent_that_may_have(self, sku: str, skip: int, most: int) -> list[Plan]:
        """The indexed plans that have this SKU, and all that aren't indexed. Newest first."""
        has_it = plans.c.plan_id.in_(self._select(plan_index, "plan_id").filter_by(sku=sku))
        query = self._select(plans).where(_STARTED, _NOT_INDEXED | has_it)
        newest_first = query.order_by(plans.c.started_at.desc(), plans.c.baseline_version.desc())
        return self._all(Plan, newest_first.offset(skip).limit(most))

    def sent_with_few_additions(self, most: int) -> list[Plan]:
        return self._sent(plans.c.added.between(1, most))

    def oldest_plan_at(self) -> datetime | None:
        """What was listed before this time is no longer known."""
        oldest = self._select(plans, "made_at").where(_STARTED).order_by(plans.c.made_at).limit(1)
        return next(iter(self._values(oldest)), None)

    def acknowledge(self, plan_id: str, rows: int, failed: Sequence[Unapplied]) -> None:
        """Record how far a push has got. This doesn't wait for the disk, since losing it only costs a resend."""
        with self.ledger.write(self.account, durable=False) as db:
            db.execute(_ACKNOWLEDGE, {"plan": plan_id, "acknowledged": rows})
            upsert(db, unapplied, *({"account": self.account, "plan_id": plan_id, **asdict(item)} for item in failed))

    def unapplied(self, plan_id: str) -> list[Unapplied]:
        query = self._select(unapplied, *_UNAPPLIED).filter_by(plan_id=plan_id)
        return self._all(Unapplied, query.order_by(unapplied.c.sku))

    def rejections_since(self, moment: datetime) -> list[tuple[str, str]]:
        """The SKU and the plan's file of each rejection in a run that wasn't red, the oldest first."""
        recent = self._select(plans, "plan_id").where(plans.c.made_at >= moment, plans.c.failure.is_(None))
        query = recent.with_only_columns(unapplied.c.sku, plans.c.path).join_from(
            plans, unapplied, plans.c.plan_id == unapplied.c.plan_id
        )
        rejected = query.where(unapplied.c.status == WriteStatus.REJECTED).order_by(plans.c.baseline_version)
        return [(sku, path) for sku, path in self._rows(rejected)]

    def live_quantities(self, since: datetime, until: datetime | None = None) -> dict[str, int]:
        """The quantity last read of each listing that had changed on the marketplace, in the pushes that ended then."""
        # Naming both values of `indexed` lets the database use its index.
        recent = self._select(plans, "plan_id").where(plans.c.indexed.in_([True, False]), plans.c.finished_at >= since)
        recent = recent.where(plans.c.finished_at < until) if until else recent
        query = recent.with_only_columns(unapplied.c.sku, unapplied.c.live_quantity).join_from(
            plans, unapplied, plans.c.plan_id == unapplied.c.plan_id
        )
        moved = query.where(unapplied.c.live_quantity.is_not(None)).order_by(plans.c.baseline_version)
        return dict(map(tuple, self._rows(moved)))

    def _sent(self, *conditions: sa.ColumnElement[bool]) -> list[Plan]:
        query = self._select(plans).where(_STARTED, *conditions)
        return self._all(Plan, query.order_by(*plans.c["baseline_version", "made_at"]))
