"""A command's idempotency key, and how long it can be trusted."""

import json
import uuid
from datetime import datetime, timedelta

# Changing this would give every command a new key, and send again all that a restored ledger has forgotten.
_NAMESPACE = uuid.UUID("7b1c5a0e-3f52-4d0b-9c55-0c1f6f0a8e41")
# Clocks differ and requests linger, so a key is not trusted in the last hour of its life.
_MARGIN = timedelta(hours=1)


def derive_key(vendor: str, action: str, order_id: str | None, command_id: str, generation: int) -> str:
    """The key of a command. It isn't random, so that a ledger restored from a backup sends the same key again."""
    return str(uuid.uuid5(_NAMESPACE, json.dumps([vendor, action, order_id, command_id, generation])))


def may_have_expired(first_sent_at: datetime | None, life: timedelta | None, now: datetime) -> bool:
    """Whether a resend now could run a second time, because the vendor has forgotten the key."""
    if not life or first_sent_at is None:
        return False
    return now - first_sent_at >= life - _MARGIN
