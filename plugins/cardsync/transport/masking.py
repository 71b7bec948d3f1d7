"""Takes the API key and buyers' details out of a vendor's words, before they go into a log or the ledger."""

import json
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from cardsync.transport.messages import Request

_SHORTEST_REAL_KEY = 8
_SHORTEST_DETAIL = 3
# The fields that never describe a person, in lower case and without punctuation.
_IMPERSONAL = frozenset(
    {"status", "sku", "orderid", "externalid", "cardid", "pullid"}
    | {"packtype", "category", "risklevel", "carrier", "currency", "method"}
)


class KeyMask:
    """Hides the API key from a server's echo of it, whether plain or escaped for JSON or a URL."""

    def __init__(self, api_key: str) -> None:
        self._key = api_key
        self._spellings = re.compile("".join(map(_spellings, api_key)))

    def hide(self, text: str) -> str:
        if len(self._key) < _SHORTEST_REAL_KEY:
            return text
        return self._spellings.sub("***", text)


def hide_buyer(message: str, request: Request, statuses: Collection[str]) -> str:
    """A vendor's message without the text that it quotes from a command's body, but for statuses, SKUs and ids."""
    if not (request.key and request.body):
        return message
    texts = list(_texts("", json.loads(request.body)))
    impersonal = [text for name, text in texts if re.sub("[^a-z]", "", name.lower()) in _IMPERSONAL]
    shown = {text.lower() for text in (*impersonal, *statuses, *map(unquote, request.path.split("/")))}
    private = {text for _, text in texts if len(text) >= _SHORTEST_DETAIL and text.lower() not in shown}
    # The longest match wins, so a SKU stays whole even if a part of it is also a buyer's name.
    phrases = sorted(filter(None, private | shown), key=len, reverse=True)
    return re.sub(
        rf"(?<!\w)(?:{'|'.join(map(re.escape, phrases))})(?!\w)",
        lambda found: found[0] if found[0].lower() in shown else "***",
        message,
        flags=re.IGNORECASE,
    )


def _spellings(character: str) -> str:
    """A pattern for one character of the key. JSON that is quoted inside JSON has its backslashes doubled."""
    code = f"(?i:{ord(character):02x})"
    short_escape = rf"|\\\\{{0,2}}{re.escape(character)}" if character in '/"\\' else ""
    return rf"(?:{re.escape(character)}|%{code}|\\\\?u00{code}{short_escape})"


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the name of its field."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _texts(inner_name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(name, inner)
