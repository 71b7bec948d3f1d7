"""The one request loop: keep to the rate limit, send, classify the reply, wait, and send the same bytes again."""

import logging
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Protocol

from tenacity import RetryCallState, Retrying, stop_after_attempt

from cardsync import dry_run, metrics
from cardsync.clock import Clock, wait
from cardsync.errors import CardsyncError, RetryLater, TemporaryError
from cardsync.pace import EVERYDAY, FOR_SALES, WHOLE_PACE, Share
from cardsync.stopping import raise_if_stopped
from cardsync.transport import waits
from cardsync.transport.http import HttpClient, NoResponse
from cardsync.transport.masking import hide_buyer
from cardsync.transport.messages import ApiError, Request, Response
from cardsync.transport.rules import MAY_HAVE_RUN, RETRIED, ResponseClass, Rule, Rules

log = logging.getLogger(__name__)


_CAUSES = {
    ResponseClass.UNANSWERED: "{vendor} isn't answering properly",
    ResponseClass.RUNNING: "{vendor} is still working on an earlier attempt",
    ResponseClass.BUSY: "{vendor} can't take the request just now",
    ResponseClass.THROTTLED: "{vendor} is limiting how often cardsync may call",
    ResponseClass.EXHAUSTED: "The account has reached a daily limit at {vendor}",
    ResponseClass.UNAUTHORIZED: "{vendor} refused the API key",
    ResponseClass.REVIEW: "{vendor} is reviewing whether the payment went through",
}


@dataclass(frozen=True)
class Attempt:
    vendor: str
    request: Request
    number: int
    response_class: ResponseClass
    said: str = ""
    """The vendor's message, masked, or else what came in place of one."""
    response: Response | None = None
    api_error: ApiError | None = None
    rule: Rule | None = None
    wait: float = 0

    @property
    def detail(self) -> str:
        return " ".join(filter(None, [self._status, self.said]))

    @property
    def cause(self) -> str:
        """A sentence on what went wrong, for someone who doesn't know HTTP."""
        if self.response is None or self.rule is None:
            if self.response_class is ResponseClass.UNANSWERED:
                return f"{self.vendor} did not answer: {self.said}."
            return f"{self.vendor} could not be reached: {self.said}."
        if self.response_class in _CAUSES and not self.rule.advice:
            cause = _CAUSES[self.response_class].format(vendor=self.vendor)
        elif self.api_error:
            cause = f"{self.vendor} {self.rule.meaning}"
        else:
            cause = f"{self.vendor}'s address turned the request away"
        full_stop = "" if self.said.endswith((".'", '."')) else "."
        return f"{cause}, {'saying' if self.api_error else 'and sent'} {self.said}{full_stop}"

    @property
    def advice(self) -> str:
        """What to check, where the reply points to something."""
        if self.rule and self.rule.advice:
            return self.rule.advice
        if self.response_class is ResponseClass.UNAUTHORIZED:
            return "Check the API key in the connection's password."
        if self.response_class in (ResponseClass.BUSY, ResponseClass.UNANSWERED):
            return f"If this lasts, check the connection's host, and ask {self.vendor} whether it is down."
        if self.response_class is ResponseClass.BLOCKED and not self.api_error:
            return "Check the connection's host, which must be the final URL, and any firewall or proxy on the way."
        return ""

    @property
    def reference(self) -> str:
        """What the vendor's support needs to find the request."""
        correlation_id = self.response.correlation_id if self.response else None
        answer = f": {self._status}" if self.response else ""
        return f"({self.request}, attempt {self.number}{answer}, X-Correlation-ID {correlation_id or 'none'})"

    @property
    def _status(self) -> str:
        code = self.api_error and self.api_error.code
        return f"{self.response.status} {code or ''}".strip() if self.response else ""

    def __str__(self) -> str:
        return f"{self.said} {self.reference}".strip()


class PermanentApiError(CardsyncError):
    """The vendor's answer is final."""

    def __init__(self, attempt: Attempt, response: Response, *, in_doubt: bool = False) -> None:
        advice = attempt.advice or (
            f"Fix what it names and run again. If that isn't clear, run `cardsync check` or ask {attempt.vendor}."
        )
        super().__init__(f"{attempt.cause} {attempt.request.effect(in_doubt=in_doubt)} {advice} {attempt.reference}")
        self.attempt = attempt
        self.status = response.status


class RetriesExhausted(TemporaryError):
    """The attempts ran out. A later resend with the same key, or the same body and asOf, is safe."""

    def __init__(self, attempt: Attempt, *, in_doubt: bool = False) -> None:
        advice = f"It is safe to run again later. {attempt.advice}".strip()
        super().__init__(f"{attempt.cause} {attempt.request.effect(in_doubt=in_doubt)} {advice} {attempt.reference}")
        self.attempt = attempt


class DryRun(CardsyncError):
    """A write was not sent, because the run is a dry one."""


class PaceUsedUp(TemporaryError):
    """A request that may not wait for its turn was not sent."""


class RateLimiter(Protocol):
    """An account's rate limits, shared by its workers."""

    def take(self, rate_limit: str, per_minute: int | None, requests: int = 1, share: Share = WHOLE_PACE) -> float:
        """Claim some requests and return 0, or return the seconds to wait before asking again.

        They are granted only while the recent requests, with these, stay within that `share` of the limit.
        """

    def give_back(self, rate_limit: str) -> None: ...

    def pause(self, rate_limit: str, seconds: float) -> None: ...

    def correct(self, rate_limit: str, sent_at: datetime, limit: int, remaining: int, resets_in: float) -> None: ...


class AttemptObserver:
    """Sees every attempt. Raising from `before` stops that attempt from being sent."""

    def before(self, request: Request) -> None:
        pass

    def after(self, attempt: Attempt) -> None:
        pass


NO_OBSERVER = AttemptObserver()


@dataclass(frozen=True)
class Transport:
    http: HttpClient
    rules: Rules
    clock: Clock
    attempts: int = 5
    rate_limiter: RateLimiter | None = None
    random: Random = field(default_factory=Random)
    dry_run: bool = False
    """A request that would change something raises DryRun instead."""
    urgent: bool = False
    """Its requests find or take off sold cards, so they may use the part of the pace that others leave free."""
    is_paid_for: bool = False
    """Its requests were claimed beforehand, so none waits for the pace."""
    earlier_attempts: int = 0
    """For a caller that makes the retries itself: how often it has tried this request before."""
    waits_its_turn: bool = True
    """Without this, a request for which the pace has no room raises PaceUsedUp."""

    def claim(self, rate_limit: str, requests: int = 1) -> float:
        """Claim some requests from the account's pace and return 0, or return the seconds to wait before asking."""
        if self.rate_limiter is None or self.is_paid_for:
            return 0
        share = WHOLE_PACE
        if self.rules.keeps_room_for_sales:
            share = FOR_SALES if self.urgent else EVERYDAY
        return self.rate_limiter.take(rate_limit, self.rules.requests_per_minute, requests, share)

    def give_back(self, rate_limit: str) -> None:
        """One of the requests that were claimed has turned out not to be needed."""
        if self.rate_limiter and self.rules.requests_per_minute:
            self.rate_limiter.give_back(rate_limit)

    def send(self, request: Request, observer: AttemptObserver = NO_OBSERVER) -> Response:
        """Return a 2xx reply, or raise PermanentApiError, RetriesExhausted or RetryLater."""
        if request.writes and (self.dry_run or dry_run.is_forced()):
            raise DryRun(f"This is a dry run, so {request} was not sent.")
        # Not the attempts themselves: `Retrying` is freed late, and would keep every page of a list in memory.
        classes: list[ResponseClass] = []
        retrying = Retrying(
            retry=lambda state: _deserves_a_retry(_last(state), classes[:-1]),
            stop=stop_after_attempt(self.attempts),
            wait=lambda state: _last(state).wait,
            before_sleep=lambda state: _log_retry(_last(state)),
            sleep=lambda seconds: self._wait(seconds, "retry", f"{self.http.vendor} asked for a wait before {request}"),
            retry_error_callback=_last,
        )

        def try_once() -> Attempt:
            attempt = self._attempt(request, self.earlier_attempts + len(classes) + 1, observer)
            classes.append(attempt.response_class)
            return attempt

        attempt: Attempt = retrying(try_once)
        in_doubt = not MAY_HAVE_RUN.isdisjoint(classes)
        if attempt.response is None or attempt.response_class in RETRIED:
            raise RetriesExhausted(attempt, in_doubt=in_doubt)
        if attempt.response_class is ResponseClass.EXHAUSTED:
            self.count_wait(attempt.wait, "daily_limit")
            until = self.clock.now() + timedelta(seconds=attempt.wait)
            raise RetryLater(until, f"{attempt.cause.removesuffix('.')} {attempt.reference}")
        if attempt.response_class is not ResponseClass.DONE:
            raise PermanentApiError(attempt, attempt.response, in_doubt=in_doubt)
        log.debug("%s", attempt)
        return attempt.response

    def _attempt(self, request: Request, number: int, observer: AttemptObserver) -> Attempt:
        while seconds := self.claim(request.rate_limit):
            used_up = f"The account's rate limit at {self.http.vendor} is used up"
            if not self.waits_its_turn:
                raise PaceUsedUp(f"{used_up}.")
            self._wait(seconds, "rate_limit", used_up)
        raise_if_stopped()
        sent_at = self.clock.now()
        observer.before(request)
        try:
            response = self.http.send(request)
        except NoResponse as error:
            response_class = ResponseClass.UNANSWERED if error.reached else ResponseClass.BUSY
            seconds = waits.backoff(number, self.random)
            attempt = Attempt(self.http.vendor, request, number, response_class, str(error), wait=seconds)
        else:
            attempt = self._classify(response, number)
        observer.after(attempt)
        if attempt.response_class in RETRIED:
            metrics.count("retries", vendor=self._vendor_tag)
        self._tell_other_workers(attempt, sent_at)
        return attempt

    def count_wait(self, seconds: float, reason: str) -> None:
        metrics.timing("waited", timedelta(seconds=seconds), vendor=self._vendor_tag, reason=reason)

    def _wait(self, seconds: float, reason: str, message: str) -> None:
        self.count_wait(seconds, reason)
        wait(self.clock, seconds, message)

    @property
    def _vendor_tag(self) -> str:
        return re.sub(r"[^a-z0-9]", "", self.http.vendor.lower())

    def _classify(self, response: Response, number: int) -> Attempt:
        vendor = response.vendor
        request = response.request
        if self.rules.is_success(response):
            return Attempt(vendor, request, number, ResponseClass.DONE, response=response)
        rule, api_error = self.rules.classify(response)
        seconds = self._seconds_to_wait(response, api_error, rule, number)
        if 300 <= response.status < 400:
            said = "a redirect, which is never followed"
        elif api_error:
            said = repr(hide_buyer(api_error.message, request, self.rules.statuses)[:300] or api_error.code or "")
        else:
            said = hide_buyer(response.outline(), request, self.rules.statuses)
        return Attempt(vendor, request, number, rule.response_class, said, response, api_error, rule, seconds)

    def _seconds_to_wait(self, response: Response, api_error: ApiError | None, rule: Rule, number: int) -> float:
        asked = waits.asked_wait(response, api_error, self.clock.now())
        if asked is None and rule.response_class is ResponseClass.EXHAUSTED:
            asked = waits.until_midnight(response, self.clock.now())
        if asked is None:
            return waits.backoff(number, self.random)
        # Workers that were all told the same time must not all come back at once.
        return asked + self.random.random()

    def _tell_other_workers(self, attempt: Attempt, sent_at: datetime) -> None:
        if not (self.rate_limiter and attempt.response):
            return
        if attempt.response_class is ResponseClass.THROTTLED:
            self.rate_limiter.pause(attempt.request.rate_limit, attempt.wait)
        elif seconds := self.rules.pause_after(attempt.response):
            self.rate_limiter.pause(attempt.request.rate_limit, seconds)
        if not self.rules.requests_per_minute:
            return
        # Another program may be using the same key, so the vendor's own count outranks ours.
        left = waits.allowance(attempt.response, self.clock.now())
        if left:
            self.rate_limiter.correct(attempt.request.rate_limit, sent_at, left.limit, left.remaining, left.resets_in)


def _deserves_a_retry(attempt: Attempt, earlier: list[ResponseClass]) -> bool:
    if attempt.rule and attempt.rule.retry_once:
        return attempt.response_class not in earlier
    return attempt.response_class in RETRIED


def _log_retry(attempt: Attempt) -> None:
    log.warning("%s Trying again in %.1f s. %s", attempt.cause, attempt.wait, attempt.reference)


def _last(state: RetryCallState) -> Attempt:
    assert state.outcome is not None
    attempt: Attempt = state.outcome.result()
    return attempt
