"""Time as an argument, so that a test can pass a night in a millisecond."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from cardsync.errors import RetryLater
from cardsync.stopping import raise_if_stopped

# A minute's rate-limit window plus jitter is slept through. A longer wait frees the worker instead.
LONGEST_SLEEP = 65.0
_NAP_SECONDS = 0.5


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep(self, seconds: float) -> None: ...


@dataclass(frozen=True)
class SystemClock:
    offset: timedelta = timedelta(0)

    def now(self) -> datetime:
        return datetime.now(UTC) + self.offset

    def sleep(self, seconds: float) -> None:
        """Sleep in naps, and raise Stopped after the first that ends with the process told to stop."""
        ends_at = time.monotonic() + seconds
        while (left := ends_at - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))
            raise_if_stopped()


def has_passed(span: timedelta, since: datetime, now: datetime) -> bool:
    """Whether a wait is over. One that began in the future is, since the clock has been set back."""
    return not since <= now < since + span


def wait(clock: Clock, seconds: float, reason: str) -> None:
    refuse_a_long_wait(clock, seconds, reason)
    clock.sleep(max(seconds, 0))


def refuse_a_long_wait(clock: Clock, seconds: float, reason: str) -> None:
    """Raise RetryLater if sleeping for that long would hold a worker for too long."""
    if seconds > LONGEST_SLEEP:
        raise RetryLater(clock.now() + timedelta(seconds=seconds), reason)
