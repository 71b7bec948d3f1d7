"""CatchBack's documented answers. Anything else is judged by its status alone."""

from cardsync.transport.messages import Complaint, Reply
from cardsync.transport.rules import Meaning, Rule
from cardsync.vendors.catchback import wire
from cardsync.vendors.contract import Contract

RULES = (
    # The order may have charged. This outranks the 500 or the 409 that carries it.
    Rule(None, None, Meaning.REVIEW, flag="needs_review"),
    Rule(500, "PAYMENT_OUTCOME_UNKNOWN", Meaning.REVIEW),
    Rule(409, "IDEMPOTENCY_IN_PROGRESS", Meaning.RUNNING),
    # An earlier attempt failed just as this one arrived.
    Rule(409, "IDEMPOTENCY_RETRY", Meaning.BUSY),
    Rule(422, "IDEMPOTENCY_KEY_REUSED", Meaning.REFUSED),
    # A refused order charges nothing and releases its key.
    Rule(409, "PACK_UNAVAILABLE", Meaning.FREED),
    Rule(400, None, Meaning.FREED),
    Rule(404, None, Meaning.FREED),
    # The pace is for new purchases only. Reads and resends go on, so no shared budget is paused.
    Rule(429, "RATE_LIMITED", Meaning.BUSY),
    Rule(429, "DAILY_LIMIT_REACHED", Meaning.EXHAUSTED),
)


def read_complaint(contract: Contract, reply: Reply) -> Complaint | None:
    error = contract.read_if(reply, wire.Error)
    if error is None:
        return None
    flag = "needs_review" if error.needs_review else None
    return Complaint(error.code, error.error, flag, error.retry_after_seconds, error.resets_at)
