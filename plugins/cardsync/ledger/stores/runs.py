"""How each run ended, and when the watcher was last heard from."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, TypedDict

import sqlalchemy as sa

from cardsync.ledger.statements import upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import commands, runs, watchers

BETWEEN_PROBLEMS = "\n\n"
"""In a heartbeat's `problem`."""

# Two workers' clocks never agree exactly. A run that is further ahead than this was recorded under a wrong clock.
_CLOCK_TOLERANCE = timedelta(minutes=1)


class RunStatus(StrEnum):
    GOOD = "good"
    IDLE = "idle"
    """A dry run, a backfill of old orders or an outdated snapshot. It says nothing about how the account stands."""
    BLOCKED = "blocked"
    FAILED = "failed"


class Failure(TypedDict):
    at: str
    """In ISO 8601."""
    message: str


@dataclass(frozen=True)
class Run:
    workflow: str
    run_id: str
    state: str
    message: str
    finished_at: datetime
    task_id: str | None = None
    """The task that said so."""
    dry_run_state: str | None = None
    """How a dry run ended. Its `state` is always idle."""
    earlier_failures: list[Failure] | None = None
    """What the run had said before its tasks were cleared and ran again."""

    @property
    def has_failed(self) -> bool:
        return (self.dry_run_state or self.state) in (RunStatus.FAILED, RunStatus.BLOCKED)


@dataclass(frozen=True)
class Beat:
    """What the watcher last said about one account."""

    run_id: str
    beat_at: datetime
    behind_since: datetime | None = None
    """When it noticed the oldest change that it has not sent yet."""
    lag_ms: int | None = None
    """How long the last change took, from being noticed to being sent."""
    problem: str | None = None


class RunStore(Store):
    def save(self, run: Run) -> None:
        """Store the run as its workflow's latest. Runs that a fast clock dated after it are moved to just before it."""
        with self._write() as db:
            if run.state != RunStatus.IDLE:
                ahead = self._update(runs).filter_by(workflow=run.workflow).where(runs.c.finished_at > run.finished_at)
                db.execute(ahead.values(finished_at=run.finished_at - timedelta(microseconds=1)))
            upsert(db, runs, {"account": self.account, **asdict(run)})

    def find(self, workflow: str, run_id: str) -> Run | None:
        return self._first(Run, self._of(workflow).filter_by(run_id=run_id))

    def latest(self, workflow: str, now: datetime, *states: RunStatus) -> Run | None:
        """The last run up to now that ended in one of these states. By default, in any state but idle."""
        wanted = runs.c.state.in_(states) if states else runs.c.state != RunStatus.IDLE
        query = self._of(workflow).where(wanted, runs.c.finished_at <= now + _CLOCK_TOLERANCE)
        return self._first(Run, query.order_by(runs.c.finished_at.desc()))

    def save_beat(self, beat: Beat) -> None:
        with self.ledger.write(self.account, durable=False) as db:
            upsert(db, watchers, {"account": self.account, **asdict(beat)})

    def last_beat(self) -> Beat | None:
        return self._only(Beat, self._select(watchers, *Beat.__dataclass_fields__))

    def any_sent_a_command(self) -> bool:
        sent = self._select(commands, "command_id").where(commands.c.first_sent_at.is_not(None))
        return bool(self._rows(sent.limit(1)))

    def _of(self, workflow: str) -> sa.Select[Any]:
        return self._select(runs, *Run.__dataclass_fields__).filter_by(workflow=workflow)
