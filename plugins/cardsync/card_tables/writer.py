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
from cardsync.ledger.stores.card_tables import ROWS_AT_ONCE, TablePart
from cardsync.tabular.text import TEXT, Flags, Numbers, flags
from cardsync.vendors.client import Client

# SQLite keeps no queue of writers. One that waits gets in only if it finds the ledger free.
_PAUSE_SECONDS = 0.01
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Changes:
    rows: pa.Table
    """Those that are new or differ, each with its `digest`."""
    gone: list[str]

    @cached_property
    def skus(self) -> set[str]:
        return {*self.rows["sku"].to_pylist(), *self.gone}


def changes_to(part: TablePart, wanted: pa.Table, skus: Collection[str] | None) -> Changes:
    """How the table's rows for these SKUs, or else all of its rows, differ from the wanted ones."""
    digests = digests_of(wanted)
    wanted = wanted.append_column("digest", pa.array(digests))
    if skus is not None:
        stored = {sku: digest for sku, digest in part.rows(skus, ["sku", "digest"]) if digest is not None}
        differs = _is_absent(digests, np.fromiter(stored.values(), np.int64))
        return Changes(wanted.filter(differs), gone=sorted(stored.keys() - wanted["sku"].to_pylist()))

    all_stored = part.digests()
    changed = wanted.filter(_is_absent(digests, all_stored))
    outdated = all_stored[_is_absent(all_stored, digests)]
    if not len(outdated):
        return Changes(changed, gone=[])
    # Most of those rows have only changed, and finding a row by its SKU is far quicker than by its digest.
    of_the_gone = np.setdiff1d(outdated, part.digests(changed["sku"].to_pylist()))
    return Changes(changed, sorted(part.skus_with(of_the_gone.tolist())))


def digests_of(rows: pa.Table) -> Numbers:
    """A number for each row that changes when any of its cells does, and is the same in every process."""
    digests = np.zeros(len(rows), np.uint64)
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        if column.null_count == len(column):
            hashes = np.zeros_like(digests)
        elif name == "sku":
            hashes = whole_hashes(column)
        else:
            hashes = _hashes_of(column)
        digests = digests * _ODD_MULTIPLIER + hashes
    return digests.view(np.int64)


def _hashes_of(column: pa.ChunkedArray) -> NDArray[np.uint64]:
    """The hash of each cell, or 0 for a null. The column's values repeat, so each is hashed only once."""
    encoded = column.combine_chunks().dictionary_encode()
    if column.type == TEXT:
        values = whole_hashes(pa.chunked_array([encoded.dictionary]))
    else:
        values = encoded.dictionary.to_numpy(zero_copy_only=False).astype(np.int64)
    hashes = pd.util.hash_array(values, categorize=False) + np.uint64(1)
    # A null is pointed at a 0 after the last hash.
    places = encoded.indices.fill_null(len(hashes)).to_numpy()
    return np.asarray(np.append(hashes, np.uint64(0))[places])


def _is_absent(digests: Numbers, others: Numbers) -> Flags:
    return ~flags(pc.is_in(digests, pa.array(others)))


class Writer:
    """Make it under the inventory's lease of the tables."""

    def __init__(self, job: Job[Client], lease: Lease) -> None:
        self._job = job
        self._lease = lease
        self._mark = new_id(job.clock.now())

    def replace(self, part: TablePart, rows: pa.Table) -> None:
        is_first_fill = len(rows) > ROWS_AT_ONCE and part.is_empty()
        self._write(part.replace, rows)
        if is_first_fill:
            part.measure()

    def add_missing(self, part: TablePart, rows: pa.Table) -> None:
        self._write(part.add_missing, rows)

    def delete(self, part: TablePart, skus: Sequence[str]) -> None:
        for start in range(0, len(skus), ROWS_AT_ONCE):
            with self._turn(is_first=start == 0):
                part.delete(skus[start : start + ROWS_AT_ONCE])

    def _write(self, write: Callable[[Sequence[str], Sequence[Sequence[Any]]], None], rows: pa.Table) -> None:
        if not len(rows):
            return
        # In the key's order, each transaction touches few of the table's pages.
        table = rows.sort_by("sku")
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
