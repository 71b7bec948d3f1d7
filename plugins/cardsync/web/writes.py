"""A plan's writes, with what became of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.columns import LISTING
from cardsync.ledger.stores.listings import Plan
from cardsync.ledger.views.paging import PAGE_SIZE
from cardsync.listing import Unapplied
from cardsync.listings.guard import is_deep_cut
from cardsync.listings.report import Applied, applied
from cardsync.web.account import AccountView
from cardsync.web.parquet import Flags, ParquetReader, Places

_SHOWN = (*LISTING, "change", "price_rule")

Show = Literal["all", "added", "changed", "removed", "cheaper", "unapplied", "unsent"]


@dataclass(frozen=True)
class Writes:
    account: AccountView
    plan: Plan

    @cached_property
    def _reader(self) -> ParquetReader:
        return ParquetReader(self.account.files, str(self.plan.path))

    @cached_property
    def _unapplied(self) -> list[Unapplied]:
        return self.account.stores.listings.unapplied(self.plan.plan_id)

    def places(self, show: Show, text: str) -> Places:
        shown = self._shown(show)
        return np.flatnonzero(shown & self._reader.containing(text, ["sku", "name", "set"]) if text else shown)

    def places_of(self, sku: str) -> Places:
        return self._reader.places_of(sku)

    def at(self, places: Places) -> Iterator[pa.RecordBatch]:
        # A plan's other columns are the push's own bookkeeping.
        shown = [name for name in self._reader.columns if name.removeprefix("old_") in _SHOWN]
        return map(self._with_outcomes, self._reader.at(places, shown))

    def applied(self) -> Applied:
        return applied(self.account.files, self.plan, self._unapplied)

    def _shown(self, show: Show) -> Flags:
        if show == "all":
            return np.ones(self.plan.writes, dtype=bool)
        if show == "unsent":
            return np.arange(self.plan.writes) >= self.plan.acknowledged
        if show == "cheaper":
            return self._reader.flags(["sku", "price_cents", "old_price_cents", "quantity", "old_quantity"], _cheaper)
        if show == "unapplied":
            skus = _column(self._unapplied, "sku")
            return self._reader.flags(["sku"], lambda batch: pc.is_in(batch["sku"], skus))
        return self._reader.flags(["change"], lambda batch: pc.equal(batch["change"], show))

    def _with_outcomes(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Add what became of each row. Rows are sent in order, so the first `acknowledged` were answered."""
        if len(rows) <= PAGE_SIZE:
            failed = self.account.views.runs.unapplied_among(self.plan.plan_id, rows["sku"].to_pylist())
        else:
            failed = self._unapplied
        match = pc.index_in(rows["sku"], _column(failed, "sku"))
        answered = pc.less(rows["place"], self.plan.acknowledged)
        usual = pc.if_else(answered, "applied", "unconfirmed" if self.plan.started_at else "not sent")
        outcomes = pc.coalesce(_column(failed, "status").take(match), usual)
        rows = rows.drop_columns("place").append_column("outcome", outcomes)
        for name in ("reason", "correlation_id"):
            rows = rows.append_column(name, _column(failed, name).take(match))
        return rows


def _column(items: list[Unapplied], name: str) -> pa.Array:
    return pa.array([getattr(item, name) for item in items], pa.string())


def _cheaper(batch: pa.RecordBatch) -> pa.Array:
    writes = batch.to_pandas()
    return pa.array(is_deep_cut(writes) & (writes["old_quantity"] > 0).to_numpy())
