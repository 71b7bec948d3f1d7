"""Numbers, money and times as the page writes them."""

from datetime import datetime, timedelta
from decimal import Decimal


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def money(cents: int) -> str:
    return f"{Decimal(cents).scaleb(-2):,.2f}"


def ago(moment: datetime, now: datetime) -> str:
    for unit, least in (("day", 2), ("hour", 1), ("minute", 1)):
        if (count := (now - moment) // timedelta(**{f"{unit}s": 1})) >= least:
            return f"{counted(count, unit)} ago"
    return "just now"
