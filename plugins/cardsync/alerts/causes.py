"""Tells which failures have one cause. They reach us as text: in a run's message, a heartbeat or a command."""

import re

from cardsync.vendors.registry import VENDORS

SHOPIFY_OUTAGE = "outage at Shopify"
_WRITE_BACK = "Not every sale was written back"

_VENDOR = "|".join(re.escape(title) for title in ["Shopify", *(vendor.title for vendor in VENDORS.values())])
_OUTAGE = re.compile(rf"({_VENDOR}) (?:did not answer|could not be reached|isn't answering|can't take the request)")
_REFUSED_KEY = re.compile(rf"({_VENDOR}) refused the API key")
_MISSING_SCOPE = re.compile(r"The app lacks `|Shopify denied the app access")
_WRONG_CLOCK = "This worker's clock says"
# One account's trouble is quoted like this in the runs of the others.
_QUOTING = re.compile(r"^The orders of \S+ could not be read\. ")


def cause_of(message: str, inventory: str) -> str:
    """A text that is the same for two failures of one cause. Only an outage reaches beyond one inventory."""
    opening = re.split(r"[.:]\s", without_quoting(message), maxsplit=1)[0]
    return known_cause(message, inventory) or f"{inventory}: {re.sub(r'[0-9][0-9,]*', 'N', opening)[:200]}"


def known_cause(message: str, inventory: str) -> str | None:
    """The cause, if it is one of those that stop several DAGs at once."""
    if outage := _OUTAGE.search(message):
        return f"outage at {outage[1]}"
    if refusal := _REFUSED_KEY.search(message):
        return access_cause(inventory, refusal[1])
    if lacks_a_scope(message):
        return access_cause(inventory, "Shopify")
    if _WRONG_CLOCK in message:
        return f"{inventory}: clock"
    if message.startswith("The guard "):
        return f"{inventory}: guard"
    if message.startswith(_WRITE_BACK):
        return write_back_cause(inventory)
    return None


def lacks_a_scope(message: str) -> bool:
    return bool(_MISSING_SCOPE.search(message))


def without_quoting(message: str) -> str:
    return _QUOTING.sub("", message)


def access_cause(inventory: str, vendor: str) -> str:
    """The vendor refuses the key, or the key doesn't allow enough."""
    return f"{inventory}: key at {vendor}"


def write_back_cause(inventory: str) -> str:
    return f"{inventory}: write-back"
