"""What the page is given by its host: who is asking, where the data is, and the scheduler."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from fastapi import Request

from cardsync.accounts.job import Job
from cardsync.accounts.verdict import Verdict
from cardsync.clock import Clock, SystemClock
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.settings.config import Config


@dataclass(frozen=True)
class Visitor:
    """The user who is logged in. Each `may_` function takes a DAG id."""

    name: str
    may_read: Callable[[str], bool]
    may_edit: Callable[[str], bool]
    may_trigger: Callable[[str], bool]


@dataclass(frozen=True)
class ScheduledRun:
    """A run as Airflow has it."""

    dag_id: str
    run_id: str
    state: str
    run_after: datetime
    end_date: datetime | None = None

    @property
    def ended_at(self) -> datetime:
        return self.end_date or self.run_after

    @property
    def is_under_way(self) -> bool:
        return self.state in ("queued", "running")


class Scheduler(Protocol):
    def start(self, dag_id: str, run_id: str, conf: Mapping[str, object], person: str) -> None:
        """Queue a run, unless it exists or the DAG doesn't. A paused DAG stays paused, and the run waits."""

    def is_paused(self, dag_id: str) -> bool: ...

    def unpause(self, dag_id: str) -> None: ...

    def ended(self, dag_id: str) -> list[ScheduledRun]:
        """The last few runs that are no longer under way. The one that ended last comes first."""

    def is_running(self, dag_id: str) -> bool: ...

    def find(self, dag_id: str, run_id: str) -> ScheduledRun | None: ...

    def recent(self, dag_ids: Collection[str]) -> list[ScheduledRun]:
        """The last few runs of these DAGs, newest first."""


@dataclass(frozen=True)
class Site:
    identify: Callable[[Request], Awaitable[Visitor | None]]
    config: Callable[[], Config]
    ledger: Callable[[], Ledger]
    files: Callable[[Config], Files]
    open_job: Callable[[str, str], AbstractContextManager[Job[Any]]]
    """Takes an account and a run id. The page uses a job only to record a command."""
    scheduler: Scheduler
    check: Callable[[str], Iterable[Verdict]]
    """Checks an account's set-up, as `cardsync check` does."""
    clock: Clock = field(default_factory=SystemClock)
    public_host: str = ""
    """The host that browsers use, where a proxy gives us another."""
