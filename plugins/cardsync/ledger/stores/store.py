"""What every store does: keep to one account's rows, and turn them into typed records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from cardsync.ledger.database import Ledger
from cardsync.ledger.statements import columns_of

T = TypeVar("T")

_ROWS_PER_TRANSACTION = 20_000


@dataclass(frozen=True)
class Store:
    """Each method is a transaction of its own, unless the caller has opened one with `Ledger.write`."""

    ledger: Ledger
    account: str

    def _write(self) -> AbstractContextManager[sa.Connection]:
        return self.ledger.write(self.account)

    def _select(self, table: sa.Table, *columns: str) -> sa.Select[Any]:
        return _rows_of(self.account, table, columns)

    def _update(self, table: sa.Table) -> sa.Update:
        return table.update().where(table.c.account == self.account)

    def _delete(self, table: sa.Table) -> sa.Delete:
        return table.delete().where(table.c.account == self.account)

    def _change(self, statement: sa.Executable) -> int:
        """Run a statement, and return how many rows it changed."""
        with self._write() as db:
            return db.execute(statement).rowcount

    def _rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.ledger.read() as db:
            return db.execute(query).all()

    def _columns(self, query: sa.Select[*tuple[Any, ...]]) -> list[list[Any]]:
        with self.ledger.read() as db:
            return columns_of(db, query)

    def _values(self, query: sa.Executable) -> list[Any]:
        return [row[0] for row in self._rows(query)]

    def _all(self, record: Callable[..., T], query: sa.Executable) -> list[T]:
        """The rows as records whose fields are named after the query's columns."""
        return [record(**row._mapping) for row in self._rows(query)]

    def _first(self, record: Callable[..., T], query: sa.Select[Any]) -> T | None:
        return self._only(record, query.limit(1))

    def _only(self, record: Callable[..., T], query: sa.Executable) -> T | None:
        """The record of a query that finds at most one row."""
        return next(iter(self._all(record, query)), None)


# The watcher asks the same things many times a minute, and building a statement takes longer than running it.
@lru_cache(maxsize=1000)
def _rows_of(account: str, table: sa.Table, columns: tuple[str, ...]) -> sa.Select[Any]:
    return sa.select(*(table.c[columns] if columns else table.c)).where(table.c.account == account)


def chunked(values: Iterable[T]) -> Iterator[list[T]]:
    """Parts for one transaction each, so that years of orders don't lock other runs out for long."""
    left = iter(values)
    while part := list(islice(left, _ROWS_PER_TRANSACTION)):
        yield part
