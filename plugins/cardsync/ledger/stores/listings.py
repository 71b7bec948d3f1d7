"""Plans, the writes that the marketplace didn't apply, and the baseline that says where an account's sync stands."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.statements import append, one_of, upsert
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import baselines, plan_index, plans, unapplied
from cardsync.listing import Unapplied

if TYPE_CHECKING:
    import pandas as pd

_MOST_INDEXED = 100
# For this many, it is quicker to read the whole index of plans than to name them.
_MANY_SKUS = 5000


class PlanState(StrEnum):
    """A plan is stored as ready, as a dry run or as blocked. Only `ListingStore`'s transitions change that."""

    READY = "ready"
    DRY_RUN = "dry_run"
    BLOCKED = "blocked"
    PUSHING = "pushing"
    DONE = "done"
    SUPERSEDED = "superseded"
    """A newer snapshot, or a fresher plan of this one, took its place."""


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
    whole: bool = True
    """It is a plan for every listing, and not a correction of a few."""
    reason: str | None = None
    """Why the guard objects."""
    limits: Sequence[str] = ()
    """The reasons of the limits that applied to all of its listings."""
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
    """The watcher made it."""
    indexed: bool = False
    """It was begun, and its writes are few enough to be in `plan_index`, so that a SKU is found without its file."""
    started_at: datetime | None = None
    finished_at: datetime | None = None
    baseline_version: int = 0
    made_against: str = ""
    """A digest of the baseline and the limits that it was made against. It can be begun only while those stand."""
    stock_revision: int = 0
    """It allows for the changes to holds up to this one."""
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
        folder = str(self.path).partition("/")[0]
        day = self.plan_id.partition("T")[0]
        ending = "dry-run.csv" if self.state == PlanState.DRY_RUN else "csv"
        return f"{folder}/plans/{day}.unmatched.{ending}"


def empty_plan_path(account: str) -> str:
    """The file that all of an account's plans with no writes share."""
    return f"{account}/plans/empty.parquet"


@dataclass(frozen=True)
class BaselineRecord:
    account: str
    path: str
    stock_revision: int
    """The file allows for the changes to holds up to this one."""
    unsaved_plans: Sequence[str]
    """The plans that were begun since the file was written, oldest first."""
    plan_id: str
    """The last plan that was begun."""
    version: int
    """Rises when a push begins and when it ends. In between, the rest of its plan is dirty anyway."""
    snapshot_id: str | None
    """The snapshot that the listings follow. It is None while they follow none, as after a stop."""
    limits: Sequence[str]
    """The keys of the limits that they were last planned under."""
    as_of: datetime
    snapshot_at: datetime
    snapshot_read_at: datetime
    """These two date the newest snapshot that anything was sent from."""
    first_snapshot_at: datetime
    first_sync_at: datetime
    audited_at: datetime
    unanswered_at: datetime | None = None
    """When the last write without an asOf went out that got no answer. It can land late, and undo later ones."""
    restored_at: datetime | None = None
    """When a restored ledger took the sync up again. It lacks some of the plans from before then."""

    @classmethod
    def first(cls, plan: Plan, snapshot: Snapshot) -> "BaselineRecord":
        """The record as it stands just before an account's first plan is begun."""
        return cls(
            account=plan.account,
            path="",
            stock_revision=plan.stock_revision,
            unsaved_plans=[],
            plan_id=plan.plan_id,
            version=0,
            snapshot_id=None,
            limits=[],
            as_of=plan.as_of,
            snapshot_at=snapshot.taken_at,
            snapshot_read_at=snapshot.read_at,
            first_snapshot_at=snapshot.taken_at,
            first_sync_at=plan.made_at,
            audited_at=plan.made_at,
        )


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
    def baseline(self) -> BaselineRecord | None:
        return self._only(BaselineRecord, self._select(baselines))

    def last_plans(self, accounts: Collection[str]) -> dict[str, str]:
        """The id of the last plan that each of these accounts has begun."""
        return dict(self._rows(sa.select(*baselines.c["account", "plan_id"]).where(baselines.c.account.in_(accounts))))

    def save_baseline(self, baseline: BaselineRecord) -> None:
        with self._write() as db:
            upsert(db, baselines, asdict(baseline))

    def update_baseline(self, **columns: object) -> None:
        self._change(self._update(baselines).values(columns))

    def add_plan(self, plan: Plan) -> None:
        self._change(plans.insert().values(asdict(plan)))

    def begin_plan(self, plan: Plan, now: datetime, writes: "pd.DataFrame") -> Plan:
        """From ready to pushing. A plan of few writes is indexed, so that a SKU is found without its file."""
        is_indexed = len(writes) <= _MOST_INDEXED
        with self._write() as db:
            begun = replace(plan, state=PlanState.PUSHING, started_at=now, indexed=is_indexed)
            self._move(begun, [PlanState.READY], "started_at", "indexed")
            if is_indexed:
                prices = zip(
                    writes["sku"].tolist(),
                    writes["old_price_cents"].tolist(),
                    writes["price_cents"].tolist(),
                    strict=True,
                )
                append(db, plan_index, [(self.account, sku, plan.plan_id, old, new) for sku, old, new in prices])
        return begun

    def finish_plan(self, plan: Plan, now: datetime, failure: str | None) -> Plan:
        """From pushing to done."""
        done = replace(plan, state=PlanState.DONE, finished_at=now, failure=failure)
        self._move(done, [PlanState.PUSHING], "finished_at", "failure")
        return done

    def supersede_plan(self, plan: Plan, now: datetime, because: str) -> Plan:
        """From ready or pushing to superseded."""
        finished_at = now if plan.started_at else None
        superseded = replace(plan, state=PlanState.SUPERSEDED, finished_at=finished_at, superseded_because=because)
        self._move(superseded, [PlanState.READY, PlanState.PUSHING], "finished_at", "superseded_because")
        return superseded

    def plan(self, plan_id: str) -> Plan:
        if plan := self._first(Plan, self._select(plans).filter_by(plan_id=plan_id)):
            return plan
        raise CardsyncError(f"The plan {plan_id} is no longer in the ledger. Start a new run.")

    def has_sent(self, plan_id: str) -> bool:
        return bool(self._sent(plans.c.plan_id == plan_id))

    def sent_for(self, origin: Plan) -> list[Plan]:
        """The plans that a run has begun to send, in that order."""
        return self._sent(plans.c.origin_id == origin.origin_id, plans.c.made_at >= origin.made_at)

    def begun_after(self, plan: Plan) -> list[Plan]:
        """The plans that were begun after this one was made, in that order."""
        return self._sent(plans.c.baseline_version >= plan.baseline_version)

    def with_risks_since(self, moment: datetime) -> list[Plan]:
        """The plans begun since then in which the guard counted something, or was lifted. Oldest first."""
        has_risks = sa.cast(plans.c.risks, sa.Text) != "{}"
        return self._sent(plans.c.made_at >= moment, plans.c.allow_mass_change | has_risks)

    def indexed_writes(self, skus: Collection[str], since: datetime) -> list[PriceWrite]:
        """The writes for these SKUs in the indexed plans that were still being sent at that time, or began later."""
        query = self._select(plan_index, "sku", "old_price_cents", "price_cents")
        query = query.add_columns(plans.c.baseline_version, plans.c.started_at, plans.c.finished_at)
        query = query.join(plans, plans.c.plan_id == plan_index.c.plan_id)
        query = query.where(plans.c.finished_at.is_(None) | (plans.c.finished_at >= since))
        if len(skus) < _MANY_SKUS:
            query = query.where(one_of(plan_index.c.sku, skus))
        return [PriceWrite._make(row) for row in self._rows(query) if row.sku in skus]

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
        """When the oldest plan that was begun, and is still kept, was made. Earlier prices are no longer known."""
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

    def _move(self, plan: Plan, from_states: Sequence[PlanState], *columns: str) -> None:
        """Store the plan's new state and these columns, if the ledger has it in one of those states."""
        stored = self._update(plans).filter_by(plan_id=plan.plan_id).where(plans.c.state.in_(from_states))
        if not self._change(stored.values({name: getattr(plan, name) for name in ("state", *columns)})):
            raise TemporaryError(
                f"Another run has taken over the plan {plan.plan_id}, so this one stopped. Run it again."
            )

    def _sent(self, *conditions: sa.ColumnElement[bool]) -> list[Plan]:
        query = self._select(plans).where(_STARTED, *conditions)
        return self._all(Plan, query.order_by(*plans.c["baseline_version", "made_at"]))
