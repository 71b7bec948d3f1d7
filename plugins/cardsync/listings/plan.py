"""A plan, as the ledger records it. Its writes are the rows of a Parquet file, in the order they are sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.ledger.tables import plans
from cardsync.vendors.client import Client


class PlanState(StrEnum):
    READY = "ready"
    DRY_RUN = "dry_run"
    BLOCKED = "blocked"
    PUSHING = "pushing"
    DONE = "done"
    SUPERSEDED = "superseded"
    """A newer snapshot, or a fresher plan of this one, took its place."""


@dataclass(frozen=True)
class Plan:
    plan_id: str
    account: str
    run_id: str
    origin_id: str
    """The run's first plan. Remade plans and corrections share it."""
    snapshot_id: str
    state: str
    as_of: datetime
    made_at: datetime
    path: str | None = None
    base_path: str | None = None
    """The listings that it was made against, where those aren't the stored baseline."""
    reason: str | None = None
    """Why the guard objects, or why the plan was superseded."""
    orders_problem: str | None = None
    """Why orders couldn't be read, in which case the plan holds only removals."""
    audit: bool = False
    allow_mass_change: bool = False
    started_at: datetime | None = None
    finished_at: datetime | None = None
    baseline_version: int = 0
    since_revision: int = 0
    orders_revision: int = 0
    """The plan allows for order changes after `since_revision`, up to this one."""
    acknowledged: int = 0
    """How many of its rows the marketplace has answered."""
    added: int = 0
    changed: int = 0
    removed: int = 0
    listings: int = 0
    held: int = 0
    unknown: int = 0
    unknown_skus: Sequence[str] = ()

    @property
    def writes(self) -> int:
        return self.added + self.changed + self.removed

    @property
    def holds_path(self) -> str:
        """The sales as this plan judged them. They reach the ledger only if it is sent."""
        return str(self.path).replace(".parquet", ".holds.json")


def load_plan(job: Job[Client], plan_id: str) -> Plan:
    row = job.row(job.select(plans).where(plans.c.plan_id == plan_id))
    if row is None:
        raise CardsyncError(f"The plan {plan_id} is no longer in the ledger. Start a new run.")
    return Plan(**row._mapping)


def plans_where(job: Job[Client], *conditions: sa.ColumnElement[bool]) -> list[Plan]:
    """In the order that they were sent."""
    query = job.select(plans).where(*conditions).order_by(*plans.c["baseline_version", "made_at"])
    return [Plan(**row._mapping) for row in job.rows(query)]
