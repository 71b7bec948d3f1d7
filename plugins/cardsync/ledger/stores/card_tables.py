"""Writes `cardsync_stock` and `cardsync_listings`. They are for people, and nothing plans from them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from cardsync.ledger.database import Ledger
from cardsync.ledger.statements import append, insert_new, one_of, refresh_statistics
from cardsync.ledger.stores.store import Store, chunked
from cardsync.ledger.tables import accounts, listings, stock

ROWS_AT_ONCE = 1000
"""A sale waits for the transaction that is under way, and this many rows take about a hundredth of a second."""


@dataclass(frozen=True)
class TablePart:
    """One inventory's rows of the stock, or one account's rows of the listings."""

    ledger: Ledger
    owner_column: sa.Column[str]
    owner: str

    @property
    def table(self) -> sa.Table:
        return self.owner_column.table

    def is_empty(self) -> bool:
        with self.ledger.read() as db:
            return db.scalar(self._select("sku").limit(1)) is None

    def digests(self, skus: Collection[str] | None = None) -> NDArray[np.int64]:
        """The digests of these SKUs' rows, or of all rows. One text of them comes several times quicker than rows."""
        as_one_text = sa.func.aggregate_strings(sa.cast(self.table.c.digest, sa.Text), " ")
        query = self._select("sku").with_only_columns(as_one_text)
        if skus is not None:
            query = query.where(one_of(self.table.c.sku, skus))
        with self.ledger.read() as db:
            found = db.scalar(query)
        return np.fromstring(found or "", np.int64, sep=" ")

    def skus_with(self, digests: Sequence[int]) -> list[str]:
        skus: list[str] = []
        with self.ledger.read() as db:
            for some in chunked(digests):
                skus.extend(db.scalars(self._select("sku").where(self.table.c.digest.in_(some))))
        return skus

    def rows(self, skus: Collection[str], columns: Sequence[str]) -> Sequence[Any]:
        with self.ledger.read() as db:
            return db.execute(self._select(*columns).where(one_of(self.table.c.sku, skus))).all()

    def replace(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """The first of the columns is `sku`."""
        with self.ledger.write(self.owner, durable=False) as db:
            self.delete([row[0] for row in rows])
            append(db, self.table, [(self.owner, *row) for row in rows], [self.owner_column.name, *columns])

    def add_missing(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        named = [{self.owner_column.name: self.owner, **dict(zip(columns, row, strict=True))} for row in rows]
        with self.ledger.write(self.owner, durable=False) as db:
            db.execute(insert_new(db, self.table), named)

    def delete(self, skus: Collection[str]) -> None:
        with self.ledger.write(self.owner, durable=False) as db:
            db.execute(self.table.delete().where(self.owner_column == self.owner, one_of(self.table.c.sku, skus)))

    def clear(self) -> None:
        while True:
            with self.ledger.read() as db:
                skus = db.scalars(self._select("sku").limit(ROWS_AT_ONCE)).all()
            if not skus:
                return
            self.delete(skus)

    def measure(self) -> None:
        """Call it once the rows have been filled for the first time."""
        with self.ledger.read() as db:
            refresh_statistics(db, self.table)
            db.commit()

    def _select(self, *columns: str) -> sa.Select[Any]:
        return sa.select(*self.table.c[tuple(columns)]).where(self.owner_column == self.owner)


class CardTableStore(Store):
    def stock(self, inventory: str) -> TablePart:
        return TablePart(self.ledger, stock.c.inventory, inventory)

    def listings(self, account: str) -> TablePart:
        return TablePart(self.ledger, listings.c.account, account)

    def marks(self, names: Collection[str]) -> set[str | None]:
        """These change whenever someone writes the tables for these accounts, and when the ledger is restored."""
        return set(self._values(sa.select(accounts.c.tables_mark).where(accounts.c.account.in_(names))))

    def set_mark(self, mark: str) -> None:
        self._change(self._update(accounts).values(tables_mark=mark))

    def keep_only(self, account_names: Collection[str], inventories: Collection[str]) -> None:
        """Delete the rows of every other account and inventory."""
        for column, kept in ((listings.c.account, account_names), (stock.c.inventory, inventories)):
            for owner in set(self._distinct(column)).difference(kept):
                TablePart(self.ledger, column, owner).clear()

    def delete_cards_gone_before(self, inventory: str, cutoff: datetime) -> int:
        """Delete the stock's rows of cards that left the export long ago and are on sale nowhere. Count them."""
        has_left = stock.c.digest.is_(None) & (stock.c.last_fell_at.is_(None) | (stock.c.last_fell_at < cutoff))
        sellers = listings.c.account.in_(list(self._distinct(listings.c.account)))
        is_listed = sa.exists().where(sellers, listings.c.inventory == inventory, listings.c.sku == stock.c.sku)
        skus = self._values(sa.select(stock.c.sku).where(stock.c.inventory == inventory, has_left, ~is_listed))
        for start in range(0, len(skus), ROWS_AT_ONCE):
            some = one_of(stock.c.sku, skus[start : start + ROWS_AT_ONCE])
            self._change(stock.delete().where(stock.c.inventory == inventory, some, has_left))
        return len(skus)

    def _distinct(self, column: sa.Column[str]) -> Iterator[str]:
        """Each value of the column. This steps through the index, where DISTINCT would read every row."""
        last = ""
        while True:
            [last] = self._values(sa.select(sa.func.min(column)).where(column > last))
            if not last:
                return
            yield last
