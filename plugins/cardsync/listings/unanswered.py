"""Remembers the last write that got no answer, since without asOf it can land late and undo later ones."""

from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.ledger.stores.orders import Cursor
from cardsync.transport.loop import Attempt, AttemptObserver
from cardsync.transport.messages import Request
from cardsync.transport.rules import ResponseClass
from cardsync.vendors.client import Client

# No proxy or server is taken to hold a request for longer.
_LANDS_WITHIN = timedelta(minutes=15)
_UNANSWERED = "unanswered write"


def may_have_landed_since(job: Job[Client], moment: datetime) -> bool:
    """Whether an unanswered write can have reached the marketplace after that time, or still can."""
    note = job.stores.cursors.find(_UNANSWERED)
    return note is not None and moment < note.started_at + _LANDS_WITHIN


class UnansweredWrites(AttemptObserver):
    """Notes each write before it is sent, in case the worker dies, and withdraws the note when the answer comes."""

    def __init__(self, job: Job[Client]) -> None:
        self._job, self._earlier = job, job.stores.cursors.find(_UNANSWERED)

    def before(self, request: Request) -> None:
        self._note = Cursor(None, None, self._job.clock.now(), "")
        self._job.stores.cursors.save(_UNANSWERED, self._note)

    def after(self, attempt: Attempt) -> None:
        if attempt.response_class is ResponseClass.UNANSWERED:
            self._earlier = self._note
        elif self._earlier:
            self._job.stores.cursors.save(_UNANSWERED, self._earlier)
        else:
            self._job.stores.cursors.delete(_UNANSWERED)
