"""Everything that one task needs to work on one account."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, lru_cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, TypeVar

import sqlalchemy as sa

from cardsync.clock import Clock
from cardsync.errors import CardsyncError
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.ledger.leases import PATIENCE, Lease
from cardsync.ledger.stores import Stores
from cardsync.settings.account import Account
from cardsync.settings.config import InventoryConfig
from cardsync.tabular.sources import Connections
from cardsync.vendors.client import Client

if TYPE_CHECKING:
    import pandas as pd

    from cardsync.vendors.marketplace import Marketplace

C = TypeVar("C", bound=Client, covariant=True)


@dataclass(frozen=True)
class Job(Generic[C]):
    name: str
    account: Account
    client: C
    ledger: Ledger
    files: Files
    clock: Clock
    run_id: str
    inventory: InventoryConfig
    open_account: Callable[[str], AbstractContextManager["Job[Client]"]]
    """Opens the job of another account, in the same run."""
    connections: Connections | None = None

    @cached_property
    def stores(self) -> Stores:
        return Stores(self.ledger, self.name)

    @cached_property
    def marketplace(self) -> "Marketplace":
        return open_marketplace(self.account, self.client, self.stores)

    @cached_property
    def snapshot_rows(self) -> Callable[[str], "pd.DataFrame"]:
        """Reads a snapshot's file, which never changes. The last two stay in memory, to compare and to plan from."""
        return lru_cache(maxsize=2)(self.files.read_frame)

    @property
    def mistake(self) -> str | None:
        """What is wrong in the configuration file, if `account` is therefore the last good settings."""
        mistake = self.inventory.mistakes.get(self.name)
        return mistake and f"{mistake} Until that is corrected, sold cards come off, but nothing is raised or paid."

    def require_current_settings(self) -> None:
        """Call this before what can't be taken back. The edit that went wrong may have been meant to prevent it."""
        if self.mistake:
            raise CardsyncError(self.mistake)

    def write(self, *, durable: bool = True) -> AbstractContextManager[sa.Connection]:
        return self.ledger.write(self.name, durable=durable)

    def lease(self, name: str, patience: timedelta = PATIENCE) -> Lease:
        return Lease(self.ledger, self.name, name, self.clock, patience)


def open_marketplace(account: Account, client: Client, stores: Stores) -> "Marketplace":
    """The vendor's listings, from the `marketplace` function in its package. Only a sync loads that."""
    opened: Marketplace = resolve_name(f"cardsync.vendors.{account.vendor}.listings:marketplace")(client, stores)
    return opened
