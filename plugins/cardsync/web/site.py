"""What the page is given by its host: who is asking, and where the data is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from fastapi import Request

from cardsync.clock import Clock, SystemClock
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.settings.config import Config


@dataclass(frozen=True)
class Visitor:
    """Both questions take a DAG id."""

    name: str
    may_read: Callable[[str], bool]
    may_edit: Callable[[str], bool]


@dataclass(frozen=True)
class Site:
    identify: Callable[[Request], Awaitable[Visitor | None]]
    config: Callable[[], Config]
    ledger: Callable[[], Ledger]
    files: Callable[[Config], Files]
    clock: Clock = field(default_factory=SystemClock)
    public_host: str = ""
    """The host that browsers use, where a proxy gives us another."""
