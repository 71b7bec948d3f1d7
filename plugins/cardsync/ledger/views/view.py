"""What every view adds to a store: searching, counting and paging."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa

from cardsync.ledger.columns import Text
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import commands, orders
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage

T = TypeVar("T")
TRACKING_NUMBER = commands.c.body["tracking_number"].as_string()


class View(Store):
    def _count(self, query: sa.Select[Any]) -> int:
        return int(self._values(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))[0])

    def _tally(self, column: sa.Column[Any], *conditions: sa.ColumnElement[bool]) -> dict[str, int]:
        """How many of this account's rows have each value of a column."""
        query = self._select(column.table, column.name).add_columns(sa.func.count()).where(*conditions)
        return dict(self._rows(query.group_by(column).order_by(column)))

    def _page(
        self, record: Callable[..., T], query: sa.Select[Any], number: int, size: int = PAGE_SIZE
    ) -> ResultPage[T]:
        return ResultPage.of(
            self._count(query), number, lambda start: self._all(record, query.offset(start).limit(size)), size
        )

    def _labelled(self, text: str, order_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        """Whether the id is that of an order whose label has this text."""
        if not text.strip():
            return sa.true()
        return order_id.in_(self._select(orders, "order_id").where(self._containing(text, orders.c.label)))

    def _tracked_as(self, text: str) -> sa.ColumnElement[bool]:
        """Whether a command's tracking number has this text."""
        has_it = self._containing(text, TRACKING_NUMBER)
        if not (text.isascii() and text.isalnum()):
            return has_it
        # JSON has such a text just as it is, and looking for it there first saves parsing nearly every body.
        return self._containing(text, sa.cast(commands.c.body, sa.Text)) & has_it

    def _containing(self, text: str, *columns: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        """Whether any of the columns has this text, whatever its case. Every row matches an empty search."""
        if not (text := text.strip()):
            return sa.true()
        pattern = "%" + re.sub("[/%_]", r"/\g<0>", text) + "%"
        # SQLite's LIKE ignores case by itself. Postgres's ILIKE would lower the pattern again for every row.
        texts = columns if self.ledger.is_sqlite else [sa.func.lower(column) for column in columns]
        return sa.or_(*(each.like(sa.func.lower(sa.literal(pattern, Text)), escape="/") for each in texts))
