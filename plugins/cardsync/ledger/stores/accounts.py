"""An account's identity at its vendor, and how far each of its readers has got."""

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import accounts, leases, metadata


@dataclass(frozen=True)
class Identity:
    vendor: str
    host: str
    vendor_account: str | None
    key_digest: str


@dataclass(frozen=True)
class AccountRecord(Identity):
    account: str
    verified_run: str | None
    bound_at: datetime
    """When the account first reached its vendor."""
    retired_at: datetime | None
    orders_read_to: datetime | None
    catalog_read_at: datetime | None
    adjusted_revision: int
    """Holds follow the order changes up to this revision."""
    events_revision: int
    inventory: str | None
    tracked_from: datetime | None
    """When cardsync began to follow the account's sales. The till may already have any order from before."""
    stock_drops: str | None
    """The `listings.stock_drops` under which its sales were last followed."""
    reviewed_revision: int | None
    """Orders up to this revision have been compared with the listings."""
    orders_due_at: datetime | None
    """By then the watcher must have looked for new orders again, or the account's sales count as unknown."""
    journal_mark: str | None
    """The mark that the store's journal had when the ledger last had all of its entries."""
    files_format: str | None
    """The format that the account's files are known to have."""
    tables_mark: str | None
    """It is new whenever one of the account's runs has written the tables of cards."""
    ended_trial: int | None
    """The `listings.trial` that a person has ended on the page. The settings still have it, but it has no effect."""
    trial_ended_at: datetime | None

    @property
    def store_folder(self) -> str:
        """Where this store's journal is. A restored ledger, or one under another name, arrives at the same place."""
        store = f"{self.host} {self.vendor_account or self.account}"
        return f"_stores/{hashlib.sha256(store.encode()).hexdigest()[:16]}"


class AccountStore(Store):
    def find(self) -> AccountRecord | None:
        """The account's record, or None until it has first reached its vendor."""
        return self._only(AccountRecord, self._select(accounts))

    def get(self) -> AccountRecord:
        [record] = self._all(AccountRecord, self._select(accounts))
        return record

    def other_than(self, names: Collection[str]) -> list[AccountRecord]:
        """The accounts that have none of these names, and haven't been reset."""
        query = sa.select(accounts).filter_by(retired_at=None).where(accounts.c.account.not_in(names))
        return self._all(AccountRecord, query.order_by(accounts.c.account))

    def with_overdue_orders(self, names: Collection[str], now: datetime) -> list[str]:
        in_time = self._values(sa.select(accounts.c.account).where(accounts.c.orders_due_at > now))
        return [name for name in names if name not in in_time]

    def update(self, **columns: object) -> None:
        self._change(self._update(accounts).values(columns))

    def save_identity(self, identity: Identity, run_id: str, now: datetime) -> None:
        values = {**asdict(identity), "verified_run": run_id}
        with self._write():
            if not self._change(self._update(accounts).values(values)):
                new = {"account": self.account, "bound_at": now, "adjusted_revision": 0, "events_revision": 0}
                self._change(accounts.insert().values({**values, **new}))

    def duplicate(self, identity: Identity) -> str | None:
        """The name of another account that is the same store."""
        same_store = {"host": identity.host, "retired_at": None}
        if identity.vendor_account:
            same_store["vendor_account"] = identity.vendor_account
        else:
            same_store["key_digest"] = identity.key_digest
        query = sa.select(accounts.c.account).filter_by(**same_store).where(accounts.c.account != self.account)
        return next(iter(self._values(query)), None)

    def join_inventory(self, name: str, configured: Collection[str]) -> None:
        """Record which inventory the account sells from.

        When the inventory's name changes, its accounts that are no longer configured get the new name too.
        """
        before = self.get().inventory
        if before == name:
            return
        moves = accounts.c.account == self.account
        if before:
            is_left_behind = (accounts.c.inventory == before) & accounts.c.account.not_in(configured)
            moves |= is_left_behind
        self._change(accounts.update().where(moves).values(inventory=name))

    def of_inventory(self, name: str) -> list[str]:
        """Every account that last sold from this inventory, and hasn't been reset since."""
        return self._values(sa.select(accounts.c.account).filter_by(inventory=name, retired_at=None))

    def retire(self, now: datetime) -> str:
        """Move all of the account's rows to a name that no account can have, and return that name."""
        archive = f"{self.account}~{now:%Y%m%dT%H%M%S.%f}"
        with self._write():
            self.update(retired_at=now)
            self._rename(self.account, archive)
        return archive

    def take_over(self, other: str) -> None:
        self._rename(other, self.account)

    def _rename(self, old: str, new: str) -> None:
        with self._write() as db:
            for table in metadata.tables.values():
                if table is not leases and "account" in table.c:
                    db.execute(table.update().where(table.c.account == old).values(account=new))
