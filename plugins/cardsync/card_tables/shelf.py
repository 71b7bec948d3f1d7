"""The stock that both tables are made from."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.card_tables.arrays import only
from cardsync.ledger.parquet import as_table
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.stock.available import Available
from cardsync.stock.skus import among
from cardsync.stock.snapshots import rejected_rows
from cardsync.tabular.text import TEXT
from cardsync.vendors.client import Client

_UNREADABLE = pa.schema({"sku": TEXT, "name": TEXT, "quantity": pa.int64(), "reason": TEXT})


@dataclass(frozen=True, eq=False)
class Shelf:
    snapshot: Snapshot
    available: Available
    unreadable: pa.Table
    """One row for each SKU that has only rows which could not be read."""

    @classmethod
    def read(cls, job: Job[Client], snapshot: Snapshot) -> "Shelf":
        available = Available.read(job, job.snapshot_rows(snapshot.path), snapshot, snapshot)
        if not snapshot.rejected:
            return cls(snapshot, available, _UNREADABLE.empty_table())
        rows = rejected_rows(job, snapshot).dropna(subset="sku").drop_duplicates("sku")
        rows = rows.loc[~among(rows["sku"], available.rows["sku"]), _UNREADABLE.names]
        return cls(snapshot, available, as_table(rows).cast(_UNREADABLE))

    def rows_of(self, skus: Collection[str] | None) -> pd.DataFrame:
        """The readable rows of these SKUs, or else all."""
        rows = self.available.rows
        return rows if skus is None else rows[among(rows["sku"], skus)]

    def unreadable_rows_of(self, skus: Collection[str] | None) -> pa.Table:
        return only(self.unreadable, skus)
