"""What a reply means. The same status means opposite things at different vendors, so each brings a table."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from cardsync.transport.messages import Complaint, Reply


class Meaning(Enum):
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

    # The key's final outcome.
    REFUSED = auto()
    FREED = auto()  # Refused, and the key may be used again with a corrected body.
    REVIEW = auto()  # It may have charged. Only the order can tell, and a resend won't help.


RETRIED = frozenset({Meaning.UNANSWERED, Meaning.RUNNING, Meaning.BUSY, Meaning.THROTTLED})


@dataclass(frozen=True)
class Rule:
    """A row of a vendor's table. None matches anything."""

    status: int | None
    code: str | None
    meaning: Meaning
    flag: str | None = None

    def matches(self, status: int, complaint: Complaint) -> bool:
        return (
            self.status in (None, status)
            and self.code in (None, complaint.code)
            and self.flag in (None, complaint.flag)
        )


@dataclass(frozen=True)
class Rules:
    table: tuple[Rule, ...]
    read_complaint: Callable[[Reply], Complaint | None]
    requests_per_minute: int | None = None

    def judge(self, reply: Reply) -> tuple[Meaning, Complaint | None]:
        if 200 <= reply.status < 300:
            return Meaning.DONE, None
        complaint = self.read_complaint(reply)
        for rule in self.table:
            if complaint and rule.matches(reply.status, complaint):
                return rule.meaning, complaint
        return _by_status(reply.status, from_vendor=complaint is not None), complaint


def _by_status(status: int, *, from_vendor: bool) -> Meaning:
    if status >= 500 or status == 408:
        return Meaning.UNANSWERED
    if status == 429:
        return Meaning.THROTTLED
    if status == 401:
        return Meaning.UNAUTHORIZED
    # A redirect, a missing permission, a locked account or a proxy's own page is no verdict on the request itself.
    return Meaning.REFUSED if from_vendor and status in (400, 409, 422) else Meaning.BLOCKED
