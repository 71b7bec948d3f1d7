"""The sales that an export may still count, and the till's files."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from cardsync.ledger.stores.till_files import WAITING, TillFile
from cardsync.ledger.tables import adjustments, holds, till_files
from cardsync.ledger.views.paging import ResultPage
from cardsync.ledger.views.view import View

_SALE = ("account", "order_id", "sku")


class UnbookedSale(NamedTuple):
    """A hold with a change that the till isn't known to have booked before an export."""

    order_id: str
    sku: str
    stock_revision: int
    released: bool
    puts_back: bool
    """One of those changes returns cards, so together they may hold nothing."""


@dataclass(frozen=True)
class ListedTillFile(TillFile):
    waiting: bool = False
    """Someone still has to import it."""


class StockView(View):
    def unbooked_sales(self, export_at: datetime, text: str) -> list[UnbookedSale]:
        """Oldest first. `text` is part of an order's id or label, or of a SKU."""
        released = holds.c.released_at.is_not(None)
        unbooked = adjustments.c.booked_at.is_(None)
        # Two queries, since with an OR SQLite would read every hold that the account ever had.
        is_found = self._containing(text, *holds.c["order_id", "sku"]) | self._labelled(text, holds.c.order_id)
        searched = self._select(holds).where(is_found)
        sale = sa.union_all(searched.where(~released), searched.where(holds.c.released_at >= export_at)).subquery()
        key = sale.c["order_id", "sku", "stock_revision"]
        query = (
            sa.select(*key, sale.c.released_at.is_not(None), sa.func.max(adjustments.c.change) > 0)
            .join_from(sale, adjustments, sa.and_(*(sale.c[name] == adjustments.c[name] for name in _SALE)))
            .where(unbooked | (adjustments.c.booked_at >= export_at), adjustments.c.change != 0)
            .group_by(*key, sale.c.released_at)
            .order_by(sa.func.min(adjustments.c.happened_at), *key)
        )
        return list(map(UnbookedSale._make, self._rows(query)))

    def till_files(self, accounts: Collection[str], text: str, number: int) -> ResultPage[ListedTillFile]:
        """Of these accounts, the waiting ones in the order to import them in, and then the others, newest first."""
        # A CASE stops at the first condition that fails, so the rows of imported files are never read.
        waiting = sa.case((WAITING, True), else_=False).label("waiting")
        query = sa.select(till_files, waiting).where(till_files.c.account.in_(accounts))
        query = query.where(self._containing(text, till_files.c.path))
        waiting_since = sa.case((WAITING, till_files.c.created_at))
        ordered = query.order_by(waiting_since.nulls_last(), till_files.c.created_at.desc(), till_files.c.path)
        return self._page(ListedTillFile, ordered, number)

    def till_files_at(self, paths: Collection[str]) -> dict[str, TillFile]:
        found = self._all(TillFile, self._select(till_files).where(till_files.c.path.in_(paths)))
        return {file.path: file for file in found}
