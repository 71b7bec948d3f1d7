"""The CSVs from which the till books marketplace sales, and whether each has been imported."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

import sqlalchemy as sa

from cardsync.ledger.statements import one_of
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import adjustments, till_files


@dataclass(frozen=True)
class TillFile:
    account: str
    path: str
    created_at: datetime
    row_count: int
    written: bool
    tracked: bool = True
    """Its import must be confirmed. That isn't asked for a till that books by itself."""
    imported_at: datetime | None = None
    claimed_by: str | None = None
    """The TCGplayer import file that has taken its rows over. It can then be confirmed only through that."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


class TillRow(NamedTuple):
    """The columns of a till file."""

    sku: str
    change: int
    reason: str
    order_id: str
    happened_at: datetime


_HAS_UNBOOKED_ROWS = sa.exists().where(
    adjustments.c.account == till_files.c.account,
    adjustments.c.path == till_files.c.path,
    adjustments.c.booked_at.is_(None),
)
WAITING = till_files.c.imported_at.is_(None) & till_files.c.tracked & till_files.c.written & _HAS_UNBOOKED_ROWS


class TillFileStore(Store):
    def all(self) -> list[TillFile]:
        """The account's files, oldest first."""
        return self._where()

    def waiting(self) -> list[TillFile]:
        """The files that are still to be imported."""
        return self._where(WAITING)

    def claimed_by(self, import_file: str) -> list[TillFile]:
        return self._where(till_files.c.claimed_by == import_file)

    def imported_among(self, paths: Collection[str]) -> set[str]:
        """Those of these files, of any account, whose import has been confirmed."""
        is_imported = one_of(till_files.c.path, paths) & till_files.c.imported_at.is_not(None)
        return set(self._values(sa.select(till_files.c.path).where(is_imported)))

    def unwritten(self) -> list[TillFile]:
        return self._where(~till_files.c.written)

    def paths_of_any_account(self) -> set[str]:
        """The paths of all files, since an account that was renamed or reset may share its store's journal."""
        return set(self._values(sa.select(till_files.c.path)))

    def rows(self, path: str) -> list[TillRow]:
        """A file's rows in the order that they happened, so that no card is put back before it was taken."""
        query = self._select(adjustments, *TillRow._fields).filter_by(path=path)
        ordered = query.order_by(*adjustments.c["happened_at", "order_id", "number", "sku"])
        return list(map(TillRow._make, self._rows(ordered)))

    def add(self, file: TillFile) -> None:
        self._change(till_files.insert().values(asdict(file)))

    def add_what_is_due(self, path: str, now: datetime, *, tracked: bool) -> None:
        """Give every due adjustment to a new file, if there is any."""
        with self._write():
            due = self._update(adjustments).where(adjustments.c.path.is_(None), adjustments.c.due)
            if count := self._change(due.values(path=path, issued_at=now, due=False)):
                self.add(TillFile(self.account, path, now, count, written=False, tracked=tracked))

    def mark_written(self, path: str) -> None:
        self._change(self._update(till_files).filter_by(path=path).values(written=True))

    def mark_imported(self, path: str, moment: datetime) -> None:
        self._change(self._update(till_files).filter_by(path=path).values(imported_at=moment))

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[TillFile]:
        return self._all(
            TillFile, self._select(till_files).where(*conditions).order_by(*till_files.c["created_at", "path"])
        )
