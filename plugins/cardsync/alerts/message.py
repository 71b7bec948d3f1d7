"""An alert's text, and its links to the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlencode


@dataclass(frozen=True)
class Alert:
    subject: str
    """Holds no text from files or vendors, so it is safe in a header."""
    body: str


def view_of(account: str, view: str = "", **query: str) -> str:
    """The address of one of the account's views, from the root of the page."""
    path = "/".join(filter(None, ["accounts", quote(account, safe=""), view]))
    return f"{path}?{urlencode(query)}" if query else path


def shortened(lines: Sequence[str], most: int) -> list[str]:
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], f"And {len(lines) - most:,} more."]
