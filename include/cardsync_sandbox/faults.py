"""What can be made to go wrong, and which request it happens to.

Under these kinds of fault, the request has no effect:

- `drop_before` closes the connection. So does `delay`, whose request takes effect at `deliver_delayed()`.
- `status` gives an error in the vendor's own shape, with the fault's `status` (500 by default) and `code`.
- `in_progress` gives the vendor's own 409 for a key that is still running.
- `html` gives a 200 with a web page, `huge` a 200 of 1 GiB, and `redirect` a 307.

Under these it takes effect:

- `drop_after` closes the connection, and `status_after` gives the error of `status`.
- `hang` sends nothing, and `trickle` a byte every 20 ms, for `seconds` or until the client gives up. A trickle ends
  after two minutes.
- `pass` does nothing unusual, and is there for its `then`.

`strip_retry_after` takes that header from the next reply that has it. `empty_page` gives the next list no rows, and a
cursor that goes on.

A vendor's `fail_next(kind)` gives its next operation an outcome that only that vendor has:

- CatchBack: `failed`, `pack_unavailable`, `idempotency_retry`, `reconciled`, and `needs_review` until `settle`.
- PS: `validation_error`, `card_declined`, `idempotency_unavailable`, `stuck`, `stuck_with_order` and `sealed`.
- Shopify: `bulk_failed`, `bulk_canceled`, `file_cut`, `file_short`, `adjust_quantities_failed` and
  `service_unavailable`.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from cardsync_sandbox.wire import Request

# These wait for a reply that they can spoil, so they combine with a fault of another kind.
REPLY_KINDS = frozenset({"strip_retry_after", "empty_page"})
REQUEST_KINDS = frozenset(
    {"drop_before", "drop_after", "hang", "trickle", "status", "status_after", "html", "huge"}
    | {"redirect", "delay", "in_progress", "pass"}
)


@dataclass(frozen=True)
class Fault:
    """Spoil `times` matching requests (None: all of them) after letting `skip` go by.

    `path` is a substring, and for Shopify also matches a query's root field. `seconds` is the Retry-After of a refusal,
    or how long a hang or a trickle lasts. `body` and `headers` replace the reply's own. `then` runs just before the
    reply is sent.
    """

    kind: str
    method: str | None = None
    path: str | None = None
    times: int | None = 1
    skip: int = 0
    status: int | None = None
    code: str | None = None
    seconds: float | None = None
    body: Any = None
    headers: Mapping[str, str] | None = None
    then: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        kinds = REQUEST_KINDS | REPLY_KINDS
        if self.kind not in kinds:
            raise ValueError(f"No fault is called {self.kind!r}; the kinds are {', '.join(sorted(kinds))}")

    def matches(self, request: Request) -> bool:
        if self.kind == "in_progress" and self.method is None and not request.key:
            return False
        return (self.method or request.method).upper() == request.method and (self.path or "") in request.path


RECOVERABLE = (
    Fault("drop_before"),
    Fault("drop_after"),
    Fault("status", status=503),
    Fault("status", status=429),
    Fault("status_after", status=502),
)


@dataclass(eq=False)
class _Armed:
    fault: Fault
    seen: int = 0
    fired: int = 0


class FaultQueue:
    """Every fault counts its own matching requests. When several are due, the oldest fires."""

    def __init__(self) -> None:
        self._armed: list[_Armed] = []
        self._dice: Random | None = None
        self._calm = 0

    def __len__(self) -> int:
        return len(self._armed)

    def add(self, fault: Fault) -> None:
        if fault.times != 0:
            self._armed.append(_Armed(fault))

    def clear(self) -> None:
        self._armed.clear()
        self._dice = None

    def sprinkle(self, seed: int = 0) -> None:
        """From now on spoil about one request in five, and never two running."""
        self._dice = Random(seed)
        self._calm = self._dice.randint(1, 7)

    def by_chance(self) -> Fault | None:
        if self._dice is None:
            return None
        self._calm -= 1
        if self._calm >= 0:
            return None
        self._calm = self._dice.randint(1, 7)
        return self._dice.choice(RECOVERABLE)

    def take(self, request: Request, kinds: Collection[str]) -> Fault | None:
        matching = [each for each in self._armed if each.fault.kind in kinds and each.fault.matches(request)]
        for each in matching:
            each.seen += 1
        due = next((each for each in matching if each.seen > each.fault.skip), None)
        if due is None:
            return None
        due.fired += 1
        if due.fired == due.fault.times:
            self._armed.remove(due)
        return due.fault


class Mishaps(deque[str]):
    """Outcomes, particular to a vendor, that its next keyed operations will have."""

    def __init__(self, *kinds: str) -> None:
        super().__init__()
        self._kinds = kinds

    def plan(self, kind: str) -> None:
        if kind.lower() not in self._kinds:
            raise ValueError(f"No failure is called {kind!r}; the kinds are {', '.join(self._kinds)}")
        self.append(kind.lower())

    def take(self, *kinds: str) -> str | None:
        """The next one, provided that it is among `kinds` if any are given."""
        return self.popleft() if self and self[0] in (kinds or self._kinds) else None
