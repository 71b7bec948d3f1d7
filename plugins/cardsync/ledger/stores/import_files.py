"""The files that TCGplayer imports. Each is made from the till files of all accounts of an inventory."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum

import msgspec
import sqlalchemy as sa

from cardsync.ledger.statements import one_of, upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import import_files, till_files


class ImportState(StrEnum):
    WAITING = "waiting"
    CONFIRMED = "confirmed"
    DISCARDED = "discarded"


class Claim(msgspec.Struct, frozen=True):
    """What confirming the file books of one hold."""

    order_id: str
    sku: str
    change: int
    """The sum of the hold's unbooked rows in these till files, less any units that must wait."""
    paths: tuple[str, ...]
    """They also tell whose order it is, even after its account is renamed."""


class LeftOut(msgspec.Struct, frozen=True):
    """A change to a SKU's count that the file doesn't make."""

    sku: str
    change: int
    reason: str


class ImportFile(msgspec.Struct, frozen=True):
    name: str
    inventory: str
    made_at: datetime
    export: str
    export_at: datetime
    """When the export whose rows it copies was true."""
    content: bytes
    row_count: int
    paths: tuple[str, ...]
    """The till files that it has taken over."""
    claims: tuple[Claim, ...]
    left_out: tuple[LeftOut, ...]
    state: ImportState = ImportState.WAITING
    settled_at: datetime | None = None

    def is_later_than(self, other: "ImportFile") -> bool:
        """Whether this record of a file is at a later stage than another record of the same file.

        A discarded file may still be confirmed, and a confirmed one never changes.
        """
        order = [ImportState.WAITING, ImportState.DISCARDED, ImportState.CONFIRMED]
        return order.index(self.state) > order.index(other.state)


class ImportFileStore(Store):
    """The files of an inventory, whichever account made them. `accounts` are all that have sold from it."""

    def find(self, name: str) -> ImportFile | None:
        return self._one(import_files.c.name == name)

    def waiting(self, accounts: Collection[str]) -> ImportFile | None:
        claims_theirs = sa.exists().where(
            till_files.c.account.in_(accounts), till_files.c.claimed_by == import_files.c.name
        )
        return self._one(import_files.c.state == ImportState.WAITING.value, claims_theirs)

    def newest(self, inventory: str) -> ImportFile | None:
        return self._one(import_files.c.inventory == inventory)

    def last_confirmed(self, inventory: str) -> ImportFile | None:
        return self._one(import_files.c.inventory == inventory, import_files.c.state == ImportState.CONFIRMED.value)

    def confirmed_at(self, moment: datetime) -> ImportFile | None:
        return self._one(import_files.c.settled_at == moment, import_files.c.state == ImportState.CONFIRMED.value)

    def unconfirmed_at(self, inventory: str, moment: datetime) -> ImportFile | None:
        """The file that was made before then and confirmed after. An export of that moment may show it, or may not."""
        return self._one(
            import_files.c.inventory == inventory,
            import_files.c.state == ImportState.CONFIRMED.value,
            import_files.c.made_at < moment,
            import_files.c.settled_at >= moment,
            import_files.c.row_count > 0,
        )

    def settled_names(self) -> set[str]:
        """The names of the import files that claimed those of this account's till files which have been imported."""
        claiming = self._select(till_files, "claimed_by").where(till_files.c.imported_at.is_not(None))
        return set(filter(None, self._values(claiming)))

    def owners(self, paths: Collection[str]) -> dict[str, str]:
        """The account of each of these till files that the ledger has."""
        return dict(self._rows(sa.select(*till_files.c["path", "account"]).where(one_of(till_files.c.path, paths))))

    def save(self, file: ImportFile) -> None:
        """Store the file, and give it its till files. One that is discarded gives them back."""
        queried = {name: getattr(file, name) for name in ("name", "inventory", "made_at", "row_count", "settled_at")}
        row = {"account": self.account, "state": str(file.state), "file": msgspec.to_builtins(file), **queried}
        its_files = till_files.update().where(one_of(till_files.c.path, file.paths))
        with self._write() as db:
            upsert(db, import_files, row)
            if file.state == ImportState.DISCARDED:
                db.execute(its_files.where(till_files.c.claimed_by == file.name).values(claimed_by=None))
            else:
                db.execute(its_files.values(claimed_by=file.name))

    def _one(self, *conditions: sa.ColumnElement[bool]) -> ImportFile | None:
        newest = sa.select(import_files.c.file).where(*conditions).order_by(import_files.c.made_at.desc()).limit(1)
        found = self._values(newest)
        return msgspec.convert(found[0], ImportFile) if found else None
