"""A plan's writes, with what became of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.ledger.tables import unapplied
from cardsync.listings.plan import Plan
from cardsync.web.books import Books
from cardsync.web.sheet import Flags, Places, Sheet

Show = Literal["all", "added", "changed", "removed", "halved", "unapplied"]


@dataclass(frozen=True)
class Writes:
    books: Books
    plan: Plan

    @cached_property
    def _sheet(self) -> Sheet:
        return Sheet(self.books.files, str(self.plan.path))

    def places(self, show: Show, text: str) -> Places:
        shown = self._shown(show)
        return np.flatnonzero(shown & self._sheet.containing(text, ["sku", "name", "set"]) if text else shown)

    def at(self, places: Places) -> Iterator[pd.DataFrame]:
        return map(self._with_outcomes, self._sheet.frames(places))

    def of(self, sku: str) -> dict[Any, Any] | None:
        found = self._sheet.find(sku)
        return None if found is None else self._with_outcomes(found).to_dict("records")[0]

    def _shown(self, show: Show) -> Flags:
        if show == "all":
            return np.ones(self.plan.writes, dtype=bool)
        if show == "halved":
            return self._sheet.flags(["price_cents", "old_price_cents", "old_quantity"], _halved)
        if show == "unapplied":
            query = self.books.select(unapplied, unapplied.c.sku).filter_by(plan_id=self.plan.plan_id)
            skus = pa.array([row.sku for row in self.books.rows(query)], pa.large_string())
            return self._sheet.flags(["sku"], lambda batch: pc.is_in(batch["sku"], skus))
        return self._sheet.flags(["change"], lambda batch: pc.equal(batch["change"], show))

    def _with_outcomes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows are sent in order, so the first `acknowledged` of them have been answered."""
        query = self.books.select(unapplied, *unapplied.c["sku", "status", "reason"])
        query = query.filter_by(plan_id=self.plan.plan_id)
        if len(rows) <= _FEW:
            query = query.where(unapplied.c.sku.in_(rows["sku"].tolist()))
        failed = pd.DataFrame(self.books.rows(query), columns=["sku", "outcome", "reason"], dtype="str")
        rows = rows.merge(failed, on="sku", how="left")
        rest = "unconfirmed" if self.plan.started_at else "not sent"
        usual = pd.Series(np.where(rows.pop("place") < self.plan.acknowledged, "applied", rest), dtype="str")
        return rows.assign(outcome=rows["outcome"].fillna(usual), reason=rows["reason"].fillna(""))


# A page's SKUs fit in a query. A download's would not.
_FEW = 500


def _halved(batch: pa.RecordBatch) -> Any:
    cheaper = pc.less_equal(pc.multiply(batch["price_cents"], 2), batch["old_price_cents"])
    return pc.and_(cheaper, pc.greater(batch["old_quantity"], 0))
