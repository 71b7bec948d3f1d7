"""What each part of the watcher does in its thread: look, work if something has changed, and back off after errors."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.clock import Clock
from cardsync.errors import CardsyncError, GuardTripped, RetryLater, TemporaryError
from cardsync.ledger.leases import LeaseTaken
from cardsync.shopify.source import open_shop, require_own_stock
from cardsync.shopify.variants import StockReader
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

OpenJob = Callable[[], AbstractContextManager[Job[Client]]]

_ASK_FOR_THE_LEASE_EVERY = timedelta(milliseconds=250)
_FIRST_WAIT = timedelta(seconds=2)
_LONGEST_WAIT = timedelta(seconds=30)
_LONGEST_WAIT_AFTER_A_REFUSAL = timedelta(minutes=10)


class Loop(ABC):
    """Each has connections of its own, so a vendor that is slow or down holds up no other."""

    interval = 1.0
    """The seconds between two steps."""

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        self._open_job, self.clock = open_job, clock
        self._opened = ExitStack()
        self._job: Job[Client] | None = None
        self._shop: StockReader | None = None
        self._seen: object = object()
        self._wait = _FIRST_WAIT
        self._retry_at: datetime | None = None
        self._look_at: datetime | None = None
        self._stepped_at = clock.now()
        self.tell_the_others: Callable[[], None] = lambda: None
        """Has the watcher's other loops look at the ledger at once. Call it after storing news."""
        self.has_tried = False
        self.has_worked = False
        self.is_working = False
        self.problem: str | None = None
        self.behind_since: datetime | None = None
        """When it noticed the oldest change that it hasn't dealt with."""

    @abstractmethod
    def look(self) -> object:
        """Return a value that differs from the last one when there may be work to do."""

    @abstractmethod
    def work(self) -> None:
        """Do whatever is due. It finds that out from the ledger, so a new process misses nothing."""

    @property
    def job(self) -> Job[Client]:
        if self._job is None:
            self._job = self._opened.enter_context(self._open_job())
        return self._job

    @property
    def shop(self) -> StockReader:
        job = self.job
        assert job.account.inventory
        if self._shop is None:
            client = open_shop(job.account.inventory, job.connections, job.clock, job.ledger)
            reader = StockReader.open(self._opened.enter_context(client), job.account.inventory)
            require_own_stock(reader, job.inventory, job.connections)
            self._shop = reader
        return self._shop

    def step(self) -> None:
        """Do the work that is due, without raising. An error becomes the `problem` until the work has been done."""
        now = self.clock.now()
        # These waits were timed by a clock that has since been set back, and might now last for hours.
        if now < self._stepped_at:
            self._look_at = None
            self._retry_at = self._retry_at and now
        self._stepped_at = now
        if self._look_at and now < self._look_at:
            return
        try:
            seen = self.look()
        except Exception as error:
            self._look_at = self._retry_at = self._failed(error, _LONGEST_WAIT)
            return
        if seen == self._seen and not (self._retry_at and now >= self._retry_at):
            return
        self._seen, self.is_working, self.behind_since = seen, True, self.behind_since or now
        try:
            self.work()
        except LeaseTaken:
            self._retry_at = now + _ASK_FOR_THE_LEASE_EVERY
        except Exception as error:
            longest = _LONGEST_WAIT if isinstance(error, TemporaryError) else _LONGEST_WAIT_AFTER_A_REFUSAL
            self._retry_at = self._failed(error, longest)
        else:
            if self.problem:
                log.info("%s works again.", type(self).__name__)
            self._retry_at = self.problem = self.behind_since = None
            self._wait, self.has_tried = _FIRST_WAIT, True
            self.has_worked = True
        finally:
            self.is_working = False

    def close(self) -> None:
        self._job = self._shop = None
        self._opened.close()

    def _failed(self, error: Exception, longest: timedelta) -> datetime | None:
        """Note the problem, and return when to try again even if nothing has changed."""
        now, is_expected = self.clock.now(), isinstance(error, CardsyncError | RetryLater)
        problem = str(error) if is_expected else f"The watcher met an unexpected error, which its log explains: {error}"
        if problem != self.problem:
            log.error("%s", problem, exc_info=None if is_expected else error)
        self.problem, self.behind_since, self.has_tried = problem, self.behind_since or now, True
        if isinstance(error, GuardTripped):
            return None
        # A person may have corrected the connection by the next try.
        self.close()
        if isinstance(error, RetryLater):
            return error.until
        wait = min(self._wait, longest)
        self._wait = wait * 2
        return now + wait
