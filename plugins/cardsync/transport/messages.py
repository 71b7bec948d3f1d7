"""What goes to a vendor and what comes back."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from cardsync.errors import CardsyncError


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, object] = field(default_factory=dict)
    body: bytes | None = field(default=None, repr=False)
    key: str | None = None
    rate_limit: str = "requests"
    """The rate limit that this call draws on."""
    content_type: str = "application/json"
    only_reads: bool = False
    """It changes nothing, although it isn't a GET."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def writes(self) -> bool:
        return not (self.method == "GET" or self.only_reads)

    def effect(self, *, in_doubt: bool) -> str:
        """A sentence on what this request did, given that it didn't plainly succeed."""
        if not self.writes:
            return "The request only reads, so it changed nothing."
        return "The change was sent, and may have been applied." if in_doubt else "The change was not applied."


@dataclass(frozen=True)
class Response:
    vendor: str
    """Its name, for messages."""
    request: Request
    status: int
    headers: Mapping[str, str] = field(repr=False)
    content: bytes = field(repr=False)
    """As it came, since a token or a SKU may happen to contain the API key."""
    masked: Callable[[str], str] = field(default=str, repr=False)
    """Hides the API key in text from this reply. Call it on whatever is shown, and before cutting that short."""

    @property
    def correlation_id(self) -> str | None:
        return self.headers.get("X-Correlation-ID")

    def outline(self) -> str:
        """Show what came. JSON is shown without its values, which may be buyers' names or secrets."""
        try:
            return self.masked(_outline(json.loads(self.content)))[:600]
        except (ValueError, RecursionError):
            if self.content.lstrip().startswith((b"{", b"[")):
                return f"{len(self.content)} bytes of broken JSON"
            return repr(self.masked(self.content.decode(errors="replace"))[:200])


@dataclass(frozen=True)
class ApiError:
    """An error body, in the vendor's own shape."""

    code: str | None
    message: str
    flag: str | None = None
    """A marker in the body that changes what the status and code mean."""
    wait: float | None = None
    until: datetime | None = None


class UnexpectedResponse(CardsyncError):
    def __init__(self, response: Response, problem: object) -> None:
        self.cause = (
            f"{response.vendor} answered in a way that cardsync doesn't expect: {response.masked(str(problem))}."
        )
        self.advice = "Run `cardsync check`, which says whether a setting fixes it."
        self.reference = (
            f"({response.request} answered {response.status} with {response.outline()}, "
            f"X-Correlation-ID {response.correlation_id or 'none'})"
        )
        super().__init__(f"{self.cause} {response.request.effect(in_doubt=True)} {self.advice} {self.reference}")


def _outline(value: object) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{key}: {_outline(inner)}" for key, inner in value.items()) + "}"
        case [first, *rest]:
            return f"[{_outline(first)}{', ...' if rest else ''}]"
        case str():
            return "text"
        case int() | float() if not isinstance(value, bool):
            return "number"
    return json.dumps(value)
