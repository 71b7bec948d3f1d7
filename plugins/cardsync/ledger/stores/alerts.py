"""What people have been alerted to, and which tasks are failing."""

import json
from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass
from datetime import datetime

from cardsync.ledger.statements import one_of, upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import alerts

# A row's subject is either the key of something that was reported, or this prefix and a failing task as JSON.
_TASK = "task "
_IS_TASK = alerts.c.subject.startswith(_TASK)


@dataclass(frozen=True)
class FailingTask:
    """A task that failed and has not succeeded since."""

    workflow: str
    task_id: str
    map_index: int
    """Which copy of a mapped task it is, or -1."""
    run_id: str
    cause: str
    """The kind of failure. It stays the same when only the details of the message change."""
    dag_id: str


class AlertStore(Store):
    def reported(self) -> dict[str, datetime]:
        """When each key was reported."""
        return dict(self._rows(self._select(alerts, "subject", "sent_at").where(~_IS_TASK).order_by(alerts.c.subject)))

    def mark_reported(self, keys: Iterable[str], now: datetime) -> None:
        with self._write() as db:
            upsert(db, alerts, *({"account": self.account, "subject": key, "sent_at": now} for key in keys))

    def forget(self, keys: Collection[str]) -> None:
        """Let these be reported again, should they come back."""
        if keys:
            self._change(self._delete(alerts).where(one_of(alerts.c.subject, keys)))

    def failing(self, workflow: str | None = None) -> list[FailingTask]:
        subjects = self._values(self._select(alerts, "subject").where(_IS_TASK).order_by(alerts.c.sent_at))
        tasks = [FailingTask(*json.loads(subject.removeprefix(_TASK))) for subject in subjects]
        return [task for task in tasks if workflow in (None, task.workflow)]

    def add_failing(self, task: FailingTask, now: datetime) -> None:
        self.mark_reported([_subject(task)], now)

    def remove_failing(self, tasks: Iterable[FailingTask]) -> None:
        self.forget([_subject(task) for task in tasks])


def _subject(task: FailingTask) -> str:
    return _TASK + json.dumps(astuple(task))
