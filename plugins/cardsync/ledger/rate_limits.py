"""An account's rate limits, kept in the ledger so that all its workers share them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from math import ceil

import sqlalchemy as sa

from cardsync.clock import Clock
from cardsync.ledger.database import Ledger
from cardsync.ledger.statements import upsert
from cardsync.ledger.tables import rate_limits
from cardsync.pace import WHOLE_PACE, Share

# A request reaches the vendor a little after it is counted here.
WINDOW_SECONDS = 61.0
# Another worker's pause lasts for seconds, so a quick run of requests needn't ask before each.
_LOOK_EVERY_SECONDS = 0.05
# What was saved this far in the future was timed by a clock that was ahead, and would stall every later run.
_WRONG_CLOCK_SECONDS = 60
_KEPT_FOR_SECONDS = 2

_STATE = sa.select(rate_limits.c.state).filter_by(account=sa.bindparam("account"), name=sa.bindparam("name"))


def _seconds_until(moment: float, now: float) -> float:
    """The wait until that moment. Less than a millisecond counts as none, since a clock can't sleep for it."""
    seconds = moment - now
    return seconds if seconds > 0.001 else 0


@dataclass
class RateLimit:
    """Times are Unix seconds. No minute holds more than the limit, wherever the vendor starts its minutes."""

    paused_until: float = 0
    sent: list[float] = field(default_factory=list)
    limit: int | None = None
    remaining: int = 0
    """What the vendor last said was left, which also counts other programs on the account."""
    resets_at: float = 0
    saved_at: float = 0
    kept_until: float = 0
    """Until then, what comes free is kept for a claim of several requests."""

    def take(self, now: float, per_minute: int, requests: int, share: Share) -> float:
        """Count these requests as sent and return 0, or else return the seconds to wait before asking again."""
        # After the clock has stepped back, requests that seem to lie ahead count as just sent.
        self.sent = [min(moment, now) for moment in self.sent if moment > now - WINDOW_SECONDS]
        limit = self.limit or per_minute
        free_at = max(
            self.paused_until,
            self._has_room_at(requests, ceil(limit * share.in_a_minute), WINDOW_SECONDS),
            self._has_room_at(requests, ceil(limit * share.in_half_a_minute), WINDOW_SECONDS / 2),
        )
        # The vendor's own count is used up, perhaps by another program on the account.
        if self.remaining <= 0:
            free_at = max(free_at, self.resets_at)
        # Two hundred shipped orders are read one at a time. They would take each request as it comes free, and a
        # listing's read and write, which need two at once, would wait for them all.
        is_urgent = share.in_a_minute == 1
        if requests == 1 and not is_urgent:
            free_at = max(free_at, self.kept_until)
        seconds = _seconds_until(free_at, now)
        if requests > 1:
            self.kept_until = free_at + _KEPT_FOR_SECONDS if seconds else 0
        if seconds:
            return seconds
        self.sent += [now] * requests
        self.remaining -= requests
        return 0

    def _has_room_at(self, requests: int, allowed: int, window: float) -> float:
        """When a window of so many seconds has room for these requests."""
        # More requests than it allows can only wait for it to be empty.
        may_stay = max(allowed - requests, 0)
        if len(self.sent) <= may_stay:
            return 0
        last_that_must_expire = self.sent[-may_stay - 1]
        return last_that_must_expire + window

    def give_back(self) -> None:
        """The last request that was counted was not sent after all."""
        del self.sent[-1:]
        self.remaining += 1

    def correct(self, sent_at: float, limit: int, remaining: int, resets_at: float) -> None:
        """Take in the vendor's own count, from its reply to the request that went out at `sent_at`."""
        # That count lacks the requests that have gone out since.
        remaining -= sum(moment > sent_at for moment in self.sent)
        is_same_window = abs(resets_at - self.resets_at) < 2
        if is_same_window:
            # Replies can come out of order, so the lowest count is the latest.
            self.remaining = min(self.remaining, remaining)
        elif resets_at > self.resets_at:
            self.remaining = remaining
        else:
            # A late reply tells of a window that is over.
            return
        self.limit = limit
        self.resets_at = resets_at


@dataclass
class SharedRateLimiter:
    ledger: Ledger
    account: str
    clock: Clock
    look_every_seconds: float = _LOOK_EVERY_SECONDS
    _clear_until: dict[str, float] = field(default_factory=dict)

    def take(self, name: str, per_minute: int | None, requests: int = 1, share: Share = WHOLE_PACE) -> float:
        if per_minute is None:
            return self._paused_for(name)
        with self._changing(name) as state:
            return state.take(self._now(), per_minute, requests, share)

    def give_back(self, name: str) -> None:
        with self._changing(name) as state:
            state.give_back()

    def pause(self, name: str, seconds: float) -> None:
        until = self._now() + seconds
        self._clear_until[name] = 0
        with self._changing(name) as state:
            state.paused_until = max(state.paused_until, until)

    def correct(self, name: str, sent_at: datetime, limit: int, remaining: int, resets_in: float) -> None:
        resets_at = self._now() + resets_in
        with self._changing(name) as state:
            state.correct(sent_at.timestamp(), limit, remaining, resets_at)

    def _paused_for(self, name: str) -> float:
        now = self._now()
        # More than that is left only if the clock has been set back.
        if 0 < self._clear_until.get(name, 0) - now <= 2 * self.look_every_seconds:
            return 0
        with self.ledger.read() as db:
            seconds = _seconds_until(self._load(db, name).paused_until, now)
        self._clear_until[name] = 0 if seconds else now + self.look_every_seconds
        return seconds

    def _now(self) -> float:
        return self.clock.now().timestamp()

    def _load(self, db: sa.Connection, name: str) -> RateLimit:
        saved = db.scalar(_STATE, {"account": self.account, "name": name}) or {}
        state = RateLimit(**saved)
        if state.saved_at > self._now() + _WRONG_CLOCK_SECONDS:
            return RateLimit()
        return state

    @contextmanager
    def _changing(self, name: str) -> Iterator[RateLimit]:
        with self.ledger.write(self.account, durable=False) as db:
            state = self._load(db, name)
            yield state
            state.saved_at = self._now()
            upsert(db, rate_limits, {"account": self.account, "name": name, "state": asdict(state)})
