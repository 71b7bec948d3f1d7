"""What a reply means. The same status means opposite things at different vendors, so each brings a table."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum, auto

from cardsync.transport.messages import ApiError, Response


class ResponseClass(Enum):
    DONE = auto()

    # Worth another attempt.
    UNANSWERED = auto()  # It may have taken effect.
    RUNNING = auto()  # An earlier attempt with this key has not ended.
    BUSY = auto()  # This attempt did nothing.
    THROTTLED = auto()  # Likewise, and every worker of the account must wait too.

    # Nothing ran, and that says nothing about earlier attempts.
    EXHAUSTED = auto()  # A daily limit: come back when it resets.
    UNAUTHORIZED = auto()  # No call with this API key will work.
    BLOCKED = auto()  # Turned away before the vendor looked at the key.

    # The vendor won't do it. Whether that also holds for earlier attempts is up to `Rule.settles_key`.
    REFUSED = auto()
    FREED = auto()  # Refused, and the key may be used again with a corrected body.

    REVIEW = auto()  # It may have charged. Only the order can tell, and a resend won't help.


RETRIED = frozenset({ResponseClass.UNANSWERED, ResponseClass.RUNNING, ResponseClass.BUSY, ResponseClass.THROTTLED})
MAY_HAVE_RUN = frozenset({ResponseClass.DONE, ResponseClass.UNANSWERED, ResponseClass.RUNNING, ResponseClass.REVIEW})

KEY_REUSED = "already knows this command's key with other contents, so another version of the command may have run"


@dataclass(frozen=True)
class Rule:
    """A row of a vendor's table. None matches anything."""

    status: int | None
    code: str | None
    response_class: ResponseClass
    flag: str | None = None
    settles_key: bool = False
    """The vendor documents this as the outcome of every attempt with the key, the unanswered ones included."""
    retry_once: bool = False
    meaning: str = "refused the request"
    """What the vendor did, for a refusal's message."""
    advice: str = ""
    """What to do about it. With this, `meaning` also replaces the usual words for the response class."""

    def matches(self, status: int, api_error: ApiError) -> bool:
        return (
            self.status in (None, status)
            and self.code in (None, api_error.code)
            and self.flag in (None, api_error.flag)
        )


@dataclass(frozen=True)
class Rules:
    table: tuple[Rule, ...]
    read_error: Callable[[Response], ApiError | None]
    requests_per_minute: int | None = None
    statuses: Collection[str] = ()
    """The vendor's words for the states of things. They are never masked."""
    errors_in_success: bool = False
    """A 2xx reply may hold an error, as in GraphQL."""
    pause_after: Callable[[Response], float] = lambda response: 0
    """For a vendor that reports its budget in each reply: the seconds until it allows another such request."""
    keeps_room_for_sales: bool = False
    """A part of the pace is open only to urgent requests."""

    def is_success(self, response: Response) -> bool:
        return 200 <= response.status < 300 and not (self.errors_in_success and self.read_error(response))

    def classify(self, response: Response) -> tuple[Rule, ApiError | None]:
        """The row of the table that a failed request's reply matches, or else one made from its status."""
        api_error = self.read_error(response)
        by_status = Rule(response.status, None, _by_status(response.status, from_vendor=api_error is not None))
        if api_error is None:
            return by_status, None
        rule = next((each for each in self.table if each.matches(response.status, api_error)), by_status)
        # The error has now been read. From here on it is only shown.
        code = api_error.code and response.masked(str(api_error.code))
        return rule, replace(api_error, code=code, message=response.masked(api_error.message))


def _by_status(status: int, *, from_vendor: bool) -> ResponseClass:
    if status >= 500 or status == 408:
        return ResponseClass.UNANSWERED
    if status == 429:
        return ResponseClass.THROTTLED
    if status == 401:
        return ResponseClass.UNAUTHORIZED
    # A redirect, a missing permission, a locked account or a proxy's own page is no verdict on the request itself.
    return ResponseClass.REFUSED if from_vendor and status in (400, 409, 422) else ResponseClass.BLOCKED
