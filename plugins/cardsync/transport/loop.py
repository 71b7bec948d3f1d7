"""The one request loop: pace, send, judge the reply, wait, and send the same bytes again."""

import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Protocol

from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt

from cardsync.clock import Clock, wait
from cardsync.errors import CardsyncError, Later, TemporaryError
from cardsync.transport import waits
from cardsync.transport.line import Line, NoReply
from cardsync.transport.messages import Call, Complaint, Reply
from cardsync.transport.rules import RETRIED, Meaning, Rules

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    call: Call
    number: int
    meaning: Meaning
    detail: str
    reply: Reply | None = None
    complaint: Complaint | None = None
    wait: float = 0

    def __str__(self) -> str:
        correlation_id = self.reply.correlation_id if self.reply else None
        return f"{self.call}, attempt {self.number}: {self.detail} (X-Correlation-ID {correlation_id or 'none'})"


class Refusal(CardsyncError):
    """The vendor's answer is final."""

    def __init__(self, attempt: Attempt, reply: Reply) -> None:
        advice = " Check the API key in the connection's password." if reply.status == 401 else ""
        super().__init__(f"The vendor refused {attempt}.{advice}")
        self.attempt = attempt
        self.status = reply.status


class GaveUp(TemporaryError):
    """The attempts ran out. A later resend with the same key, or the same body and asOf, is safe."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(f"Gave up after {attempt}.")
        self.attempt = attempt


class Pacer(Protocol):
    """An account's rate budgets, shared by its workers."""

    def take(self, budget: str, per_minute: int | None) -> float:
        """Claim one request and return 0, or return the seconds to wait before asking again."""

    def pause(self, budget: str, seconds: float) -> None: ...

    def correct(self, budget: str, sent_at: datetime, limit: int, remaining: int, resets_in: float) -> None: ...


class Witness:
    """Sees every attempt. Raising from `before` stops that attempt from being sent."""

    def before(self, call: Call) -> None:
        pass

    def after(self, attempt: Attempt) -> None:
        pass


NOBODY = Witness()


@dataclass(frozen=True)
class Transport:
    line: Line
    rules: Rules
    clock: Clock
    attempts: int = 5
    pacer: Pacer | None = None
    random: Random = field(default_factory=Random)

    def send(self, call: Call, witness: Witness = NOBODY) -> Reply:
        """Return a 2xx reply, or raise Refusal, GaveUp or Later."""
        numbers = iter(range(1, self.attempts + 1))
        retrying = Retrying(
            retry=retry_if_result(lambda attempt: attempt.meaning in RETRIED),
            stop=stop_after_attempt(self.attempts),
            wait=lambda state: _last(state).wait,
            before_sleep=lambda state: log.warning("%s. Retrying in %.1f s.", _last(state), _last(state).wait),
            sleep=lambda seconds: wait(self.clock, seconds, f"The vendor asked {call} to wait"),
            retry_error_callback=_last,
        )
        attempt: Attempt = retrying(lambda: self._attempt(call, next(numbers), witness))
        if attempt.reply is None or attempt.meaning in RETRIED:
            raise GaveUp(attempt)
        if attempt.meaning is Meaning.EXHAUSTED:
            raise Later(self.clock.now() + timedelta(seconds=attempt.wait), str(attempt))
        if attempt.meaning is not Meaning.DONE:
            raise Refusal(attempt, attempt.reply)
        log.debug("%s", attempt)
        return attempt.reply

    def _attempt(self, call: Call, number: int, witness: Witness) -> Attempt:
        while self.pacer and (seconds := self.pacer.take(call.budget, self.rules.requests_per_minute)):
            wait(self.clock, seconds, "The account's rate limit is used up")
        sent_at = self.clock.now()
        witness.before(call)
        try:
            reply = self.line.exchange(call)
        except NoReply as silence:
            meaning = Meaning.UNANSWERED if silence.reached else Meaning.BUSY
            attempt = Attempt(call, number, meaning, str(silence), wait=waits.backoff(number, self.random))
        else:
            attempt = self._judge(reply, number)
        witness.after(attempt)
        self._tell_other_workers(attempt, sent_at)
        return attempt

    def _judge(self, reply: Reply, number: int) -> Attempt:
        meaning, complaint = self.rules.judge(reply)
        if meaning is Meaning.DONE:
            return Attempt(reply.call, number, meaning, str(reply.status), reply)
        asked = waits.asked_wait(reply, complaint, self.clock.now())
        if asked is None and meaning is Meaning.EXHAUSTED:
            asked = waits.until_midnight(reply, self.clock.now())
        seconds = waits.backoff(number, self.random) if asked is None else asked + self.random.random()
        said = (
            f"{complaint.code or ''} {reply.call.unquoted(complaint.message)[:300]!r}".strip()
            if complaint
            else reply.outline()
        )
        if 300 <= reply.status < 400:
            said = "a redirect, which is never followed. The connection's host must be the final URL"
        return Attempt(reply.call, number, meaning, f"{reply.status} {said}", reply, complaint, seconds)

    def _tell_other_workers(self, attempt: Attempt, sent_at: datetime) -> None:
        if not (self.pacer and attempt.reply):
            return
        if attempt.meaning is Meaning.THROTTLED:
            self.pacer.pause(attempt.call.budget, attempt.wait)
        if self.rules.requests_per_minute and (left := waits.allowance(attempt.reply, self.clock.now())):
            self.pacer.correct(attempt.call.budget, sent_at, left.limit, left.remaining, left.resets_in)


def _last(state: RetryCallState) -> Attempt:
    assert state.outcome is not None
    attempt: Attempt = state.outcome.result()
    return attempt
