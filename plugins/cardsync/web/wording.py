"""Numbers, money, times and named orders as the page writes them."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

_REQUEST = re.compile(r" \([A-Z]+ /[^()]*X-Correlation-ID [^()]*\)")
_NAMED_ORDER = re.compile(r"(\S+) \(([^\s()]+)\)")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def money(cents: int) -> str:
    return f"{Decimal(cents).scaleb(-2):,.2f}"


def ago(moment: datetime, now: datetime) -> str:
    for unit, least in (("day", 2), ("hour", 1), ("minute", 1)):
        if (count := (now - moment) // timedelta(**{f"{unit}s": 1})) >= least:
            return f"{counted(count, unit)} ago"
    return "just now"


def without_the_request(message: str) -> str:
    """A vendor's support would ask for the request, so the run's or the command's own view has it."""
    return _REQUEST.sub("", message)


def split_at_orders(text: str) -> list[tuple[str, str, str]]:
    """Each stretch of the text, with the order id and account that follow it as `o-1 (shop)`. The last has none."""
    parts = [*_NAMED_ORDER.split(text), "", ""]
    return list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
