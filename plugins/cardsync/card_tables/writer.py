"""Finds the rows of a table that have changed, and writes them without keeping a sale waiting for the ledger."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cardsync.accounts.job import Job
from cardsync.inventory.keys import whole_hashes
from cardsync.ledger.files import new_id
from cardsync.ledger.leases import Lease
from cardsync.ledger.parquet import as_table
from cardsync.ledger.stores.card_tables import ROWS_AT_ONCE, TablePart
from cardsync.tabular.text import TEXT, Numbers, from_frame
from cardsync.vendors.client import Client

# SQLite keeps no queue of writers. One that waits gets in only if it finds the ledger free.
_PAUSE_SECONDS = 0.01
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Changes:
    rows: pd.DataFrame
    """Those that are new or differ, each with its `digest`."""
    gone: list[str]

    @cached_property
    def skus(self) -> set[str]:
        return {*self.rows["sku"].tolist(), *self.gone}


def changes_to(part: TablePart, wanted: pd.DataFrame, skus: Collection[str] | None) -> Changes:
    """How the table's rows for these SKUs, or else all of its rows, differ from the wanted ones."""
    stored = part.digests(skus)
    digests = digests_of(wanted)
    differs = ~pd.Series(digests).isin(stored).to_numpy()
    changed = wanted[differs].assign(digest=digests[differs])
    outdated = stored[~pd.Series(stored).isin(digests).to_numpy()]
    if not len(outdated):
        return Changes(changed, gone=[])
    # Most of those rows have only changed, and finding a row by its SKU is far quicker than by its digest.
    of_the_gone = np.setdiff1d(outdated, part.digests(changed["sku"].tolist()))
    return Changes(changed, sorted(part.skus_with(of_the_gone.tolist(), skus)))


def digests_of(rows: pd.DataFrame) -> Numbers:
    """A number for each row that changes when any of its cells does, and is the same in every process."""
    digests = np.zeros(len(rows), np.uint64)
    for _, column in rows.items():
        digests = digests * _ODD_MULTIPLIER + _hashes_of(column)
    return digests.view(np.int64)


def _hashes_of(column: "pd.Series[Any]") -> NDArray[np.uint64]:
    """A null has the hash 0."""
    if isinstance(column.dtype, pd.StringDtype):
        return whole_hashes(from_frame(column).fill_null(""))
    # Amounts, rules and reasons repeat, so each is hashed once. A null has the code -1, and finds the 0 at the end.
    codes, distinct = pd.factorize(column)
    hashes = pd.util.hash_array(distinct.to_numpy(), categorize=False) + np.uint64(1)
    return np.asarray(np.append(hashes, np.uint64(0))[codes])


class Writer:
    """Make it under the inventory's lease of the tables."""

    def __init__(self, job: Job[Client], lease: Lease) -> None:
        self._job = job
        self._lease = lease
        self._mark = new_id(job.clock.now())

    def replace(self, part: TablePart, rows: pd.DataFrame) -> None:
        is_first_fill = len(rows) > ROWS_AT_ONCE and part.is_empty()
        self._write(part.replace, rows)
        if is_first_fill:
            part.measure()

    def add_missing(self, part: TablePart, rows: pd.DataFrame) -> None:
        self._write(part.add_missing, rows)

    def delete(self, part: TablePart, skus: Sequence[str]) -> None:
        for start in range(0, len(skus), ROWS_AT_ONCE):
            with self._turn(is_first=start == 0):
                part.delete(skus[start : start + ROWS_AT_ONCE])

    def _write(self, write: Callable[[Sequence[str], Sequence[Sequence[Any]]], None], rows: pd.DataFrame) -> None:
        if rows.empty:
            return
        # In the key's order, each transaction touches few of the table's pages.
        table = as_table(rows).sort_by("sku")
        for start in range(0, len(table), ROWS_AT_ONCE):
            columns = table.slice(start, ROWS_AT_ONCE).columns
            batch = list(zip(*map(_cells, columns), strict=True))
            with self._turn(is_first=start == 0):
                write(table.column_names, batch)

    @contextmanager
    def _turn(self, *, is_first: bool) -> Iterator[None]:
        if not is_first:
            self._job.clock.sleep(_PAUSE_SECONDS)
        self._lease.confirm()
        with self._job.write(durable=False):
            self._job.stores.card_tables.set_mark(self._mark)
            yield


def _cells(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # Making a datetime is slow, and a batch has few different ones.
        encoded = column.combine_chunks().dictionary_encode("encode")
        times = encoded.dictionary.to_pylist()
        return [times[code] for code in encoded.indices.to_pylist()]
    if column.type == TEXT:
        # A marketplace's own listing may have any text, and Postgres can't store a NUL.
        column = pc.replace_substring(column, "\0", "\N{REPLACEMENT CHARACTER}")
    cells: list[Any] = column.to_pylist()
    return cells
