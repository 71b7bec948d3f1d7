"""Runs, their plans, and the writes that the marketplace didn't apply."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from cardsync.ledger.stores.listings import Plan, PlanState
from cardsync.ledger.stores.runs import Run
from cardsync.ledger.stores.snapshots import SNAPSHOTS, Snapshot
from cardsync.ledger.tables import plans, runs, snapshots, unapplied
from cardsync.ledger.views.paging import ResultPage
from cardsync.ledger.views.view import View
from cardsync.listing import Unapplied, WriteStatus


class Pushed(NamedTuple):
    """The counts of a plan that was sent."""

    plan_id: str
    started_at: datetime
    added: int
    changed: int
    removed: int
    listings: int
    was_applied_in_full: bool


class RunView(View):
    def find(self, workflow: str, run_id: str) -> Run | None:
        return self._first(Run, self._runs().filter_by(workflow=workflow, run_id=run_id))

    def page(self, workflow: str, number: int) -> ResultPage[Run]:
        """Newest first. An empty `workflow` means all."""
        query = self._runs().order_by(runs.c.finished_at.desc(), runs.c.workflow, runs.c.run_id)
        return self._page(Run, query.filter_by(workflow=workflow) if workflow else query, number)

    def count_by_workflow(self) -> dict[str, int]:
        return self._tally(runs.c.workflow)

    def last(self, workflow: str, *, but_not: str) -> Run | None:
        """The workflow's newest run that didn't end in this state."""
        query = self._runs().filter_by(workflow=workflow).where(runs.c.state != but_not)
        return self._first(Run, query.order_by(runs.c.finished_at.desc()))

    def since(self, workflow: str, moment: datetime, *, but_not: str) -> list[Run]:
        """The workflow's runs that didn't end in this state, oldest first."""
        query = self._runs().filter_by(workflow=workflow).where(runs.c.state != but_not)
        return self._all(Run, query.where(runs.c.finished_at >= moment).order_by(runs.c.finished_at))

    def plan(self, plan_id: str) -> Plan | None:
        return self._first(Plan, self._select(plans).filter_by(plan_id=plan_id))

    def plans_of(self, run_id: str) -> list[Plan]:
        """In the order that they were made."""
        query = self._select(plans).filter_by(run_id=run_id)
        first_of_its_try = plans.c.plan_id == plans.c.origin_id
        return self._all(Plan, query.order_by(plans.c.made_at, plans.c.baseline_version, first_of_its_try.desc()))

    def last_full_sync(self) -> Plan | None:
        """The last plan for every listing that was sent, other than by the watcher."""
        query = self._select(plans).where(plans.c.started_at.is_not(None), plans.c.whole, ~plans.c.watched)
        return self._first(Plan, query.order_by(plans.c.made_at.desc(), plans.c.baseline_version.desc()))

    def last_audit(self) -> Plan | None:
        """The last plan that was made against the live listings, and sent."""
        query = self._select(plans).where(plans.c.started_at.is_not(None), plans.c.audit)
        return self._first(Plan, query.order_by(plans.c.made_at.desc()))

    def newest(self, workflow: str) -> Run | None:
        query = self._runs().filter_by(workflow=workflow)
        return self._first(Run, query.order_by(runs.c.finished_at.desc()))

    def pushes_since(self, moment: datetime) -> list[Pushed]:
        """Oldest first. A watched account has many thousands in a month."""
        answered = plans.c.acknowledged >= plans.c.added + plans.c.changed + plans.c.removed
        in_full = answered & plans.c.plan_id.not_in(self._select(unapplied, "plan_id"))
        query = self._select(plans, *Pushed._fields[:-1]).add_columns(in_full).where(plans.c.started_at >= moment)
        return [Pushed(*row) for row in self._rows(query.order_by(plans.c.started_at, plans.c.baseline_version))]

    def snapshot(self, snapshot_id: str, accounts: Collection[str]) -> Snapshot | None:
        """A snapshot that one of these accounts read."""
        query = SNAPSHOTS.filter_by(snapshot_id=snapshot_id).where(snapshots.c.account.in_(accounts))
        return self._first(Snapshot, query)

    def last_synced_snapshot(self) -> Snapshot | None:
        """The newest snapshot that the account has planned from, other than in a dry run."""
        planned = self._select(plans, "snapshot_id").where(
            plans.c.state != PlanState.DRY_RUN, plans.c.path.is_not(None)
        )
        query = SNAPSHOTS.where(snapshots.c.snapshot_id.in_(planned))
        return self._first(Snapshot, query.order_by(snapshots.c.read_at.desc()))

    def unapplied_among(self, plan_id: str, skus: Collection[str]) -> list[Unapplied]:
        query = self._select(unapplied, *Unapplied.__dataclass_fields__).filter_by(plan_id=plan_id)
        return self._all(Unapplied, query.where(unapplied.c.sku.in_(skus)))

    def count_unapplied(self, plan_id: str) -> int:
        return self._count(self._select(unapplied).filter_by(plan_id=plan_id))

    def count_left_over(self, origin_id: str) -> dict[str, int]:
        """For each plan of a run, the unapplied writes that nothing else tells of or deals with.

        A rejected one has a finding, and the run's correction sends a postponed one.
        """
        of_the_run = unapplied.c.plan_id.in_(self._select(plans, "plan_id").filter_by(origin_id=origin_id))
        is_left = unapplied.c.status.not_in([WriteStatus.REJECTED, WriteStatus.POSTPONED])
        return self._tally(unapplied.c.plan_id, of_the_run, is_left)

    def _runs(self) -> sa.Select[Any]:
        return self._select(runs, *Run.__dataclass_fields__)
