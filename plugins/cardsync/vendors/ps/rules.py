"""PS's answers. Anything else is judged by its status alone."""

from cardsync.transport.messages import Complaint, Reply
from cardsync.transport.rules import Meaning, Rule
from cardsync.vendors.contract import Contract
from cardsync.vendors.ps import wire

RULES = (
    # Despite its name, this says that the first attempt is still running, or died holding the key.
    Rule(409, "idempotency_conflict", Meaning.RUNNING),
    Rule(422, "idempotency_key_reuse", Meaning.REFUSED),
    # The key couldn't be checked, so nothing ran.
    Rule(503, "idempotency_unavailable", Meaning.BUSY),
    Rule(400, "validation_error", Meaning.FREED),
    Rule(402, "card_declined", Meaning.FREED),
    # Charged and then refunded: the key is sealed, and would only replay this answer.
    Rule(502, "fulfillment_failed", Meaning.REFUSED, flag="refunded"),
    Rule(429, "rate_limit_exceeded", Meaning.THROTTLED),
    Rule(429, "daily_quota_exceeded", Meaning.EXHAUSTED),
    # Assumed: the vendor describes the daily spending cap, but not its error.
    Rule(403, "spend_cap_exceeded", Meaning.EXHAUSTED),
)


def read_complaint(contract: Contract, reply: Reply) -> Complaint | None:
    body = contract.read_if(reply, wire.ErrorBody)
    if body is None:
        return None
    refunded = isinstance(body.error.details, dict) and body.error.details.get("refunded") is True
    return Complaint(body.error.code, body.error.message, "refunded" if refunded else None)
