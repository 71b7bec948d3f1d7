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
    """One part of the watcher. Each has its own connections, so a vendor that is slow or down holds up no other."""

    interval = 1.0
    """The seconds between two steps."""

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        self._open_job = open_job
        self.clock = clock
        self._opened = ExitStack()
        self._job: Job[Client] | None = None
        self._shop: StockReader | None = None
        self._seen: object = object()
        self._wait = _FIRST_WAIT
        self._retry_at: datetime | None = None
        """When to work again even if nothing has changed."""
        self._look_at: datetime | None = None
        """After a look has failed, there is no other before this time."""
        self._stepped_at = clock.now()
        self.tell_the_others: Callable[[], None] = lambda: None
        """Has the watcher's other loops look at the ledger at once. Call it after storing news."""
        self.has_tried = False
        """It has succeeded or failed at least once."""
        self.has_worked = False
        """It has succeeded at least once."""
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
            if self._retry_at:
                self._retry_at = now
        self._stepped_at = now
        if self._look_at and now < self._look_at:
            return
        try:
            seen = self.look()
        except Exception as error:
            self._retry_at = self._failed(error, _LONGEST_WAIT)
            self._look_at = self._retry_at
            return
        retry_is_due = self._retry_at is not None and now >= self._retry_at
        if seen == self._seen and not retry_is_due:
            return

        self._seen = seen
        self.is_working = True
        self.behind_since = self.behind_since or now
        try:
            self.work()
        except LeaseTaken:
            self._retry_at = now + _ASK_FOR_THE_LEASE_EVERY
        except Exception as error:
            longest = _LONGEST_WAIT if isinstance(error, TemporaryError) else _LONGEST_WAIT_AFTER_A_REFUSAL
            self._retry_at = self._failed(error, longest)
        else:
            self._succeeded()
        finally:
            self.is_working = False

    def close(self) -> None:
        self._job = self._shop = None
        self._opened.close()

    def _succeeded(self) -> None:
        if self.problem:
            log.info("%s works again.", type(self).__name__)
        self._retry_at = None
        self.problem = None
        self.behind_since = None
        self._wait = _FIRST_WAIT
        self.has_tried = True
        self.has_worked = True

    def _failed(self, error: Exception, longest: timedelta) -> datetime | None:
        """Note the problem, and return when to try again even if nothing has changed."""
        now = self.clock.now()
        # The clock may have jumped ahead during this step. If it is then put right, the next step must notice.
        self._stepped_at = max(self._stepped_at, now)
        is_expected = isinstance(error, CardsyncError | RetryLater)
        problem = str(error) if is_expected else f"The watcher met an unexpected error, which its log explains: {error}"
        if problem != self.problem:
            log.error("%s", problem, exc_info=None if is_expected else error)
        self.problem = problem
        self.behind_since = self.behind_since or now
        self.has_tried = True
        # The guard would stop the same plan again, until a person decides or the stock changes.
        if isinstance(error, GuardTripped):
            return None
        # A person may have corrected the connection by the next try.
        self.close()
        if isinstance(error, RetryLater):
            return error.until
        wait = min(self._wait, longest)
        self._wait = wait * 2
        return now + wait
