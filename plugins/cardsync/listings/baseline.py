"""Where an account's sync stands. Only this module changes the baseline, or a begun plan's state.

The baseline is what the marketplace has acknowledged, item by item. It is a Parquet file, plus the sales and the plans
that came after it. So a push commits one number for each batch, and a new file is written only when all is sent.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, LastPush
from cardsync.errors import TemporaryError
from cardsync.ledger.files import FileLost, new_id
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.listings import BaselineRecord, Plan, PlanState
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listing import Unapplied
from cardsync.listings.known import NO_SALES, Sales, are_on_sale, with_answers, with_sales
from cardsync.listings.names import units_by_listing
from cardsync.listings.planner import more_listings
from cardsync.stock.freshness import CLOCK_SKEW
from cardsync.stock.skus import among
from cardsync.stock.tracking import selling_accounts
from cardsync.tabular.text import Flags
from cardsync.vendors.client import Client


@dataclass(eq=False)
class Begun:
    """A plan that the ledger has as begun, with the marketplace's answers so far. Only such a plan can be sent."""

    plan: Plan
    rows: pd.DataFrame
    acknowledged: int
    unapplied: dict[str, Unapplied]
    attempted: int
    """How many of its rows may have reached the marketplace. For a plan that another run began, that is all."""
    gives_way_until: datetime | None = None
    """For part of a stock count: until then, it leaves alone the half of the pace that is kept for sold cards."""

    @property
    def is_pending(self) -> bool:
        return self.plan.state == PlanState.PUSHING

    @property
    def is_answered(self) -> bool:
        return self.acknowledged >= len(self.rows)

    def unsent(self) -> "pd.Series[str]":
        waiting = self.rows["sku"][self.acknowledged :]
        return waiting[~among(waiting, self.unapplied)]

    def takes_effect(self) -> Flags:
        """Which rows were applied, or still may be."""
        is_reached = np.arange(len(self.rows)) < self.acknowledged
        return np.asarray((is_reached | self.is_pending) & ~among(self.rows["sku"], self.unapplied))

    def applied_to(self, known: pd.DataFrame, names: Collection[str] | None) -> pd.DataFrame:
        rows = self.rows
        is_answered = np.arange(len(rows)) < self.acknowledged
        if names is not None:
            is_wanted = among(rows["sku"], names)
            if not is_wanted.any():
                return known
            rows = rows[is_wanted]
            is_answered = is_answered[is_wanted]
        return with_answers(known, rows, is_answered, self.unapplied.values()) if len(rows) else known


@dataclass(frozen=True)
class Position:
    """What the listings have been planned from. Whatever differs from this is news."""

    snapshot_id: str | None
    """None where no snapshot may be followed until the next sync, as after a stop."""
    limits: Collection[str]


class Baseline:
    """It is read from the ledger once. To change it, take the listings' lease before making it.

    A plan that was made without the lease is checked again before it is begun.
    """

    def __init__(self, job: Job[Client]) -> None:
        self._job = job
        self._store = job.stores.listings
        self._journal = Journal(job.stores, job.files)
        # The marker is read first, or a push in between would make the ledger look restored.
        self.marker = self._journal.last_push()
        self.record = self._store.baseline()
        self.revision = self.record.stock_revision if self.record else 0
        """It allows for the changes to holds up to this one."""
        self._file: pd.DataFrame | None = None
        self._since_the_file: list[Sales | Begun] = []
        self.is_lost = False
        """One of its files is gone, so only the marketplace can say what is listed."""
        self.is_an_audits = False
        """It starts from an audit's listings, and not from the ledger's file."""
        if self.record:
            self._take_up([self._store.plan(plan_id) for plan_id in self.record.unsaved_plans])

    # What is known

    @property
    def exists(self) -> bool:
        return self.record is not None or self.is_an_audits

    @property
    def version(self) -> int:
        return self.record.version if self.record else 0

    @property
    def begun(self) -> list[Begun]:
        """The plans that were begun since the file was written, oldest first."""
        return [each for each in self._since_the_file if isinstance(each, Begun)]

    @property
    def pending(self) -> list[Begun]:
        return [each for each in self.begun if each.is_pending]

    @property
    def last_write_time(self) -> datetime | None:
        return max((last.as_of for last in (self.marker, self.record) if last), default=None)

    @cached_property
    def ledger_is_behind(self) -> bool:
        """Whether the store was sent a plan that this ledger doesn't know, as after a restore from a backup."""
        return self.marker is not None and not self._store.has_sent(self.marker.plan_id)

    def is_outdated(self, snapshot: Snapshot) -> bool:
        """Whether a newer snapshot was already sent. Of two with one time and other rows, the later read is newer."""
        now = self._job.clock.now()
        # A time that hasn't come yet was told by a wrong clock, and would keep every true read out.
        if self.marker and self.ledger_is_behind and snapshot.taken_at < self.marker.snapshot_at <= now + CLOCK_SKEW:
            return True
        last = self.record
        if last is None or last.snapshot_read_at > now:
            return False
        if (snapshot.taken_at, snapshot.read_at) >= (last.snapshot_at, last.snapshot_read_at):
            return False
        # Someone presses Sync, and the watcher reads the same export a moment later. Their run must still count.
        followed = self._job.stores.snapshots.get(last.snapshot_id) if last.snapshot_id else None
        return followed is None or not followed.is_the_same_export(snapshot)

    def listings(self, names: Collection[str] | None = None) -> pd.DataFrame:
        """The known listings, as known.py describes them: all, or those with these names."""
        known = self._read_file()
        if names is not None:
            known = known[among(known["sku"], names)]
        for each in self._since_the_file:
            known = with_sales(known, each) if isinstance(each, Sales) else each.applied_to(known, names)
        return known

    def with_sales_elsewhere(self, live: pd.DataFrame) -> pd.DataFrame:
        """These live listings, with what the other marketplaces have sold since the file. It needs no file."""
        for each in self._since_the_file:
            if isinstance(each, Sales):
                live = with_sales(live, each)
        elsewhere = (live["sold"] - live["sold_here"]).clip(lower=0)
        return live.assign(sold=elsewhere, sold_here=0)

    def count_listings(self) -> int:
        """How many listings there are once the pending plans have been sent."""
        count = int(are_on_sale(self._read_file()).sum())
        for each in self.begun:
            count += more_listings(each.rows[["quantity", "old_quantity"]][each.takes_effect()])
        return count

    def dirty_listings(self) -> set[str]:
        """The dirty listings that no pending plan is about to send."""
        known = self.listings()
        names = known["sku"][known["dirty"].to_numpy() & known["managed"].to_numpy()]
        for each in self.pending:
            names = names[~among(names, each.unsent())]
        return set(names.tolist())

    def weighed_prices(self, names: Collection[str]) -> dict[str, int]:
        """The prices that the full plans since the file have for these listings. The guard has passed those."""
        prices: dict[str, int] = {}
        for each in self.begun:
            if each.plan.whole:
                rows = each.rows[among(each.rows["sku"], names)]
                prices.update(zip(rows["sku"].tolist(), rows["price_cents"].tolist(), strict=True))
        return prices

    # What changes it in memory

    def apply_sales_up_to(self, revision: int) -> Sales:
        """Allow for the changes to holds up to this revision, and return them."""
        after = self.revision
        self.revision = revision
        if revision <= after or not self.exists:
            return NO_SALES
        job = self._job
        sold = job.stores.stock.sales(selling_accounts(job), after, revision)
        if not sold.net:
            return NO_SALES
        sales = Sales(units_by_listing(job, sold.net), units_by_listing(job, sold.own), skus=sold.net.keys())
        self._since_the_file.append(sales)
        return sales

    def start_from(self, known: pd.DataFrame, revision: int, later_plans: Sequence[Plan]) -> None:
        """Put an earlier audit's listings in the place of the file, and apply what has been sent since."""
        still_pending = {each.plan.plan_id: each.plan for each in self.pending}
        self._file = known
        self._since_the_file = []
        self.revision = revision
        self.is_lost = False
        self.is_an_audits = True
        self._take_up(list((still_pending | {plan.plan_id: plan for plan in later_plans}).values()))

    # What changes it in the ledger

    def begin(
        self, lease: Lease, plan: Plan, rows: pd.DataFrame, snapshot: Snapshot | None, position: Position
    ) -> Begun:
        """Commit the plan as one that is being sent, before its first write goes out."""
        now = self._job.clock.now()
        self.apply_sales_up_to(plan.stock_revision)
        record = self._record_with(plan, snapshot, position)
        with lease.write():
            plan = self._store.begin_plan(plan, now, rows)
            self._store.save_baseline(record)
            if position.snapshot_id:
                self._job.stores.snapshots.accept(position.snapshot_id)
        self.record = record
        self.marker = LastPush(plan.plan_id, record.as_of, record.snapshot_at)
        self._journal.write(self.marker)
        self.is_lost = False
        self.ledger_is_behind = False
        self.is_an_audits = False

        if plan.base_path:
            self._file = None
            self._since_the_file = []
        begun = Begun(plan, rows, acknowledged=0, unapplied={}, attempted=0)
        self._since_the_file.append(begun)
        return begun

    def acknowledge(self, begun: Begun, rows: int, failed: Sequence[Unapplied]) -> None:
        """Record the marketplace's answers. It needs no lease, since they are true whoever holds that."""
        self._store.acknowledge(begun.plan.plan_id, rows, failed)
        begun.acknowledged = rows
        begun.unapplied.update((item.sku, item) for item in failed)

    def finish(self, lease: Lease, begun: Begun, failure: str | None) -> None:
        with lease.write():
            begun.plan = self._store.finish_plan(begun.plan, self._job.clock.now(), failure)
            self._update(version=self.version + 1)

    def supersede(self, begun: Begun, because: str) -> None:
        begun.plan = self._store.supersede_plan(begun.plan, self._job.clock.now(), because)

    def save(self, lease: Lease, snapshot: Snapshot | None, position: Position) -> None:
        """Write what has happened since the file into a new one. Call it only when no plan is pending."""
        assert self.record
        assert not self.pending
        record = replace(self._at(self.record, snapshot, position), unsaved_plans=[], stock_revision=self.revision)
        has_changes = any(isinstance(each, Sales) or len(each.rows) for each in self._since_the_file)
        if has_changes:
            self._file = self.listings()
            record = replace(record, path=f"{self._job.name}/baselines/{new_id(self._job.clock.now())}.parquet")
            self._job.files.write_frame(record.path, self._file)
        self._since_the_file = []
        if record != self.record:
            record = replace(record, version=record.version + 1)
            with lease.write():
                self._store.save_baseline(record)
            self.record = record

    def note_unanswered_write(self, moment: datetime | None) -> datetime | None:
        """Record when the last write went out that has no answer, and return the time that this replaces."""
        assert self.record
        replaced = self.record.unanswered_at
        self._update(unanswered_at=moment)
        return replaced

    def _update(self, **fields: object) -> None:
        assert self.record
        self._store.update_baseline(**fields)
        self.record = replace(self.record, **fields)  # type: ignore[arg-type]

    def _record_with(self, plan: Plan, snapshot: Snapshot | None, position: Position) -> BaselineRecord:
        last = self.record or BaselineRecord.first(plan, self._job.stores.snapshots.get(plan.snapshot_id))
        if self.marker and self.ledger_is_behind:
            snapshot_at = max(last.snapshot_at, self.marker.snapshot_at)
            last = replace(last, snapshot_at=snapshot_at, restored_at=plan.made_at)
        record = replace(
            self._at(last, snapshot, position),
            plan_id=plan.plan_id,
            unsaved_plans=[*last.unsaved_plans, plan.plan_id],
            version=last.version + 1,
            as_of=plan.as_of,
        )
        if plan.base_path:
            record = replace(
                record, path=plan.base_path, unsaved_plans=[plan.plan_id], stock_revision=plan.stock_revision
            )
        return replace(record, audited_at=plan.made_at) if plan.audit else record

    @staticmethod
    def _at(record: BaselineRecord, snapshot: Snapshot | None, position: Position) -> BaselineRecord:
        record = replace(record, snapshot_id=position.snapshot_id, limits=sorted(position.limits))
        if snapshot is None:
            return record
        return replace(record, snapshot_at=snapshot.taken_at, snapshot_read_at=snapshot.read_at)

    def _take_up(self, plans: Sequence[Plan]) -> None:
        for plan in plans:
            self.apply_sales_up_to(max(plan.stock_revision, self.revision))
            try:
                rows = self._job.files.read_frame(str(plan.path))
            except FileLost:
                self.is_lost = True
                continue
            unapplied = {item.sku: item for item in self._store.unapplied(plan.plan_id)}
            self._since_the_file.append(Begun(plan, rows, plan.acknowledged, unapplied, attempted=len(rows)))

    def _read_file(self) -> pd.DataFrame:
        if self.is_lost:
            raise FileLost(f"The file of a plan that {self._job.name} was sending is missing.")
        if self._file is None:
            assert self.record
            try:
                self._file = self._job.files.read_frame(self.record.path)
            except FileLost:
                current = self._store.baseline()
                if current and current.path != self.record.path:
                    raise TemporaryError(
                        "Other runs changed the listings while this one was reading them, so it stopped. Run it again."
                    ) from None
                raise
        return self._file
