"""Where an account's sync stands. Nothing else reads or writes the baseline, a push's progress or its marker.

The baseline is what the marketplace has acknowledged, item by item. It is a Parquet file plus the acknowledged part of
the last plan, so a push commits one number for each batch, and writes a new file only at its end. A frame of known
listings has the LISTING columns and these:

- `managed`: the SKU has been in the inventory. A managed listing that was removed stays, with quantity 0.
- `dirty`: the marketplace may have something else, so the listing is sent again whatever the diff says.
- `unsold`: the quantity less what has sold since on any account, which is safe to list without a new snapshot.
"""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, LastPush
from cardsync.errors import TemporaryError
from cardsync.inventory.columns import LISTING
from cardsync.ledger.files import FileLost, new_id
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.listings import Baseline, Plan, PlanState
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listing import Unapplied, WriteStatus
from cardsync.stock.skus import among, looked_up
from cardsync.stock.thinning import GRACE, thin_snapshots
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

_MOST_INDEXED = 100
# A backlog of snapshots, as after a day on which the guard stopped every run, is spread over several pushes.
_RECORDED_AT_ONCE = 4


class SyncState:
    """The state at the moment that this object was made."""

    def __init__(self, job: Job[Client]) -> None:
        self._job, self._store = job, job.stores.listings
        # The marker is read first, or a push in between would make the ledger look restored.
        self.marker = Journal(job.stores, job.files).last_push()
        self.baseline = self._store.baseline()

    @property
    def version(self) -> int:
        return self.baseline.version if self.baseline else 0

    @property
    def last_plan(self) -> Plan | None:
        return self._store.plan(self.baseline.plan_id) if self.baseline else None

    @property
    def last_write_time(self) -> datetime | None:
        return max((last.as_of for last in (self.marker, self.baseline) if last), default=None)

    @property
    def ledger_is_behind(self) -> bool:
        """Whether the store was sent a plan that this ledger doesn't know, as after a restore from a backup."""
        if self.marker is None or self.baseline is None:
            return self.marker is not None
        return not self._store.has_sent(self.marker.plan_id)

    def is_outdated(self, snapshot: Snapshot) -> bool:
        """Whether a newer snapshot was already sent. Of two reads of one export, the later one is the newer."""
        if self.marker and snapshot.taken_at < self.marker.snapshot_at:
            return True
        last = self.baseline
        return last is not None and (snapshot.taken_at, snapshot.read_at) < (last.snapshot_at, last.snapshot_read_at)

    def still_fits(self, plan: Plan) -> bool:
        """Whether nothing was sent since the plan was made."""
        return (plan.baseline_version, plan.follows) == (self.version, self.marker and self.marker.plan_id)

    def listings(self, skus: Collection[str] | None = None) -> pd.DataFrame:
        """The known listings as the last plan left them."""
        assert self.baseline
        known = self._read_listings(self.baseline.path, skus)
        if self.baseline.includes_plan:
            return known
        plan = self._store.plan(self.baseline.plan_id)
        known = with_sales(known, self.sales(plan.since_revision, plan.stock_revision) if len(known) else {})
        sent = self._job.files.read_frame(str(plan.path))
        known = _with_answers(known, sent, plan.acknowledged, self._store.unapplied(plan.plan_id))
        return known if skus is None else known[among(known["sku"], skus)]

    def sales(self, after: int, up_to: int | None = None) -> dict[str, int]:
        """The units that the inventory's accounts sold between two revisions, by the SKU of their listing."""
        sold = self._job.stores.stock.sales(selling_accounts(self._job), after, up_to)
        listed_under, by_listing = self._job.marketplace.listed_under(sold), Counter[str]()
        if not listed_under:
            return sold
        for sku, units in sold.items():
            by_listing[listed_under.get(sku, sku)] += units
        return dict(by_listing)

    def own_sales(self, after: int, up_to: int | None = None) -> tuple[Counter[str], Counter[str]]:
        """By listing, the units that this account sold between two revisions, and the units that came back."""
        job, sold, returned = self._job, Counter[str](), Counter[str]()
        holds = job.stores.stock.open_since([job.name], job.clock.now() - job.account.orders.review)
        holds = [hold for hold in holds if hold.stock_revision > after]
        names = job.marketplace.listed_under({hold.sku for hold in holds})
        for hold in holds:
            for each in hold.adjustments:
                if after < each.stock_revision and (up_to is None or each.stock_revision <= up_to):
                    (sold if each.change < 0 else returned)[names.get(hold.sku, hold.sku)] += abs(each.change)
        return sold, returned

    def begin(self, lease: Lease, plan: Plan, snapshot: Snapshot, *, accepted: bool) -> None:
        """Commit the plan as the one being sent, before its first write goes out."""
        if plan.base_path is None:
            self._save_listings(lease)
        last, now = self.baseline, self._job.clock.now()
        baseline = Baseline(
            account=self._job.name,
            path=plan.base_path or (last.path if last else ""),
            plan_id=plan.plan_id,
            includes_plan=not plan.writes and plan.since_revision == plan.stock_revision,
            version=plan.baseline_version + 1,
            stock_revision=plan.stock_revision,
            as_of=plan.as_of,
            snapshot_at=snapshot.taken_at,
            snapshot_read_at=snapshot.read_at,
            first_snapshot_at=last.first_snapshot_at if last else snapshot.taken_at,
            first_sync_at=last.first_sync_at if last else plan.made_at,
            audited_at=last.audited_at if last and not plan.audit else plan.made_at,
        )
        prices = _prices(self._job, plan) if plan.writes <= _MOST_INDEXED else None
        with lease.write():
            if (unfinished := self.last_plan) and unfinished.state == PlanState.PUSHING:
                self._store.update_plan(unfinished.plan_id, finished_at=now)
                self.supersede(unfinished, "A later run took over.")
            self._store.update_plan(plan.plan_id, state=PlanState.PUSHING, started_at=now)
            if prices is not None:
                self._store.index_plan(plan.plan_id, prices)
            self._store.save_baseline(baseline)
            if accepted:
                self._job.stores.snapshots.accept(snapshot.snapshot_id)
        self.baseline = baseline

    def write_marker(self) -> None:
        assert self.baseline
        snapshot_at = max(last.snapshot_at for last in (self.marker, self.baseline) if last)
        self.marker = LastPush(self.baseline.plan_id, self.baseline.as_of, snapshot_at)
        Journal(self._job.stores, self._job.files).write(self.marker)

    def finish(self, lease: Lease, plan: Plan, failure: str | None) -> None:
        assert self.baseline
        with lease.write():
            self._store.update_plan(
                plan.plan_id, state=PlanState.DONE, finished_at=self._job.clock.now(), failure=failure
            )
            self.baseline = replace(self.baseline, version=self.baseline.version + 1)
            self._store.save_baseline(self.baseline)
        self._save_listings(lease)
        self._thin_files()

    def supersede(self, plan: Plan, because: str) -> None:
        self._store.update_plan(plan.plan_id, state=PlanState.SUPERSEDED, superseded_because=because)

    def _save_listings(self, lease: Lease) -> None:
        if self.baseline and not self.baseline.includes_plan:
            path = f"{self._job.name}/baselines/{new_id(self._job.clock.now())}.parquet"
            self._job.files.write_frame(path, self.listings())
            self.baseline = replace(self.baseline, path=path, includes_plan=True)
            with lease.write():
                self._store.save_baseline(self.baseline)

    def _read_listings(self, path: str, skus: Collection[str] | None) -> pd.DataFrame:
        try:
            return self._job.files.read_frame(path, skus=skus)
        except FileLost:
            if (current := self._store.baseline()) and current.path != path:
                raise TemporaryError(
                    "Other runs changed the listings while this one was reading them, so it stopped. Run it again."
                ) from None
            raise

    def _thin_files(self) -> None:
        """Delete replaced baselines and snapshots. A failure is only logged, and the next push tries again."""
        assert self.baseline
        job, now = self._job, self._job.clock.now()
        try:
            for name in _replaced_baselines(job.files.names(f"{job.name}/baselines"), self.baseline.path, now):
                job.files.delete(name)
            thin_snapshots(job.stores, job.files, job.inventory.name, now, _RECORDED_AT_ONCE)
        except TemporaryError as error:
            log.warning("The listings were sent, but older files could not be thinned. %s", error)


def as_listed(job: Job[Client], skus: Collection[str]) -> set[str]:
    """The SKUs that these go by on the marketplace."""
    listed_under = job.marketplace.listed_under(skus)
    return {listed_under.get(sku, sku) for sku in skus}


def with_sales(known: pd.DataFrame, sold: Mapping[str, int]) -> pd.DataFrame:
    """The known listings with these sales taken off `unsold`.

    Each listing that an order has touched becomes dirty, since the marketplace may have changed it.
    """
    if not sold:
        return known
    units = looked_up(known["sku"], {sku: max(units, 0) for sku, units in sold.items()}, default=-1)
    unsold = (known["unsold"].to_numpy() - units.clip(min=0)).clip(min=0)
    return known.assign(unsold=unsold, dirty=known["dirty"].to_numpy() | (units >= 0))


def _prices(job: Job[Client], plan: Plan) -> list[tuple[str, int, int]]:
    columns = ["sku", "old_price_cents", "price_cents"]
    return (
        list(zip(*job.files.read_table(str(plan.path), columns).to_pydict().values(), strict=True))
        if plan.writes
        else []
    )


def _replaced_baselines(names: Sequence[str], current: str, now: datetime) -> list[str]:
    """The files that a later one of the same day replaced a while ago. Call it only once a push has ended.

    That makes every earlier plan out of date, so none of them needs the copy of the listings that it was made against.
    """
    # Ids tell the time to the second, so of two files of one second neither is known to be the later.
    times, long_enough = [PurePosixPath(name).stem.partition("-")[0] for name in names], new_id(now - GRACE)
    last_of_day = {time.partition("T")[0]: time for time in sorted(times) if time < long_enough}
    return [
        name
        for name, time in zip(names, times, strict=True)
        if name != current and time < last_of_day.get(time.partition("T")[0], "")
    ]


def _with_answers(
    known: pd.DataFrame, sent: pd.DataFrame, acknowledged: int, failed: Sequence[Unapplied]
) -> pd.DataFrame:
    """Apply what was acknowledged. The rest may have been sent too, since a power cut can undo acknowledgements."""
    applied = (np.arange(len(sent)) < acknowledged) & ~among(sent["sku"], [item.sku for item in failed])
    in_plan, others = among(known["sku"], sent["sku"]), sent[~applied]
    as_before = others[["sku", *(f"old_{name}" for name in LISTING[1:])]].set_axis(LISTING, axis=1)
    # A rejection leaves the listing exactly as it was.
    rejected = among(others["sku"], [item.sku for item in failed if item.status == WriteStatus.REJECTED])
    dirty = ~rejected | among(others["sku"], known["sku"][in_plan & known["dirty"].to_numpy()])
    live = looked_up(
        others["sku"], {each.sku: each.live_quantity for each in failed if each.live_quantity is not None}, -1
    )
    # More on sale than was acknowledged means that an unanswered write had landed.
    as_before["quantity"] = np.maximum(as_before["quantity"], live)
    unsold = np.minimum(others["unsold"], others["quantity"])
    parts = [
        known[~in_plan],
        sent.loc[applied, LISTING].assign(managed=True, dirty=False, unsold=lambda rows: rows["quantity"]),
        as_before.assign(managed=True, dirty=dirty, unsold=np.where(live >= 0, live, unsold)),
    ]
    return pd.concat(parts, ignore_index=True)
