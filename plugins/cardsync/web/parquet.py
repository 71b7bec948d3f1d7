"""Picks rows out of a Parquet file, in batches or as dictionaries, so a million rows take little memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from cardsync.inventory.columns import CARD
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage

Places = NDArray[np.intp]
Flags = NDArray[np.bool_]
Record = dict[str, Any]


class ParquetReader:
    def __init__(self, files: Files, name: str) -> None:
        self._url = files.url(name)
        self._content = files.read(name)

    @property
    def columns(self) -> list[str]:
        with self._opened() as file:
            return list(file.schema_arrow.names)

    def flags(self, columns: Sequence[str], test: Callable[[pa.RecordBatch], Any]) -> Flags:
        """The result of a test for every row."""
        results = [test(batch) for batch in self._batches(columns)]
        return np.asarray(pa.chunked_array(results, pa.bool_()).fill_null(False), dtype=bool)

    def containing(self, text: str, columns: Sequence[str]) -> Flags:
        """The rows with this text in any of the columns, whatever its case."""

        def has_it(cells: pa.Array) -> Any:
            # Arrow ignores case by way of a regular expression, which takes twice as long.
            if text.isascii():
                return pc.match_substring(pc.ascii_lower(cells), text.lower())
            return pc.match_substring(cells, text, ignore_case=True)

        return self.flags(columns, lambda batch: reduce(pc.or_kleene, map(has_it, batch.columns)))

    def at(self, places: Places, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The rows at these rising places, each with its `place`."""
        start = 0
        batches = self._batches(columns)
        while len(places) and (batch := next(batches, None)) is not None:
            here, places = np.split(places, [np.searchsorted(places, start + len(batch))])
            if len(here):
                yield batch.take(here - start).append_column("place", pa.array(here))
            start += len(batch)

    def places_of(self, sku: str) -> Places:
        return np.flatnonzero(self.flags(["sku"], lambda batch: pc.equal(batch["sku"], sku)))

    def with_skus(self, skus: Sequence[str], columns: Sequence[str]) -> dict[str, Record]:
        wanted = pa.array(skus, pa.string())
        rows = self.table(["sku", *columns], lambda rows: pc.is_in(rows["sku"], wanted))
        return {row["sku"]: row for row in records(iter(rows.to_batches()))}

    def table(self, columns: Sequence[str], test: Callable[[pa.RecordBatch], Any] | None = None) -> pa.Table:
        """The rows that pass a test. A card's columns are dictionaries, which keeps a million rows small."""
        # Names are too many to be stored as one, and the reader is slow to make it.
        with self._opened([name for name in CARD if name != "name"]) as file:
            rows = file.read(columns)
        return rows.filter(test(rows)) if test else rows

    def _batches(self, columns: Sequence[str] | None) -> Iterator[pa.RecordBatch]:
        with self._opened() as file:
            yield from file.iter_batches(columns=columns)

    @contextmanager
    def _opened(self, read_dictionary: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        try:
            content = pa.BufferReader(self._content)
            yield pq.ParquetFile(content, read_dictionary=read_dictionary, page_checksum_verification=True)
        except (pa.ArrowException, OSError) as error:
            raise FileLost(f"{self._url} is damaged ({error}).") from None


def page_of(rows_at: Callable[[Places], Iterator[pa.RecordBatch]], places: Places, number: int) -> ResultPage[Record]:
    return ResultPage.of(len(places), number, lambda start: records(rows_at(places[start : start + PAGE_SIZE])))


def records(batches: Iterator[pa.RecordBatch]) -> list[Record]:
    """The rows as dictionaries, with an empty text for each null."""
    rows = (row for batch in batches for row in batch.to_pylist())
    return [{name: "" if value is None else value for name, value in row.items()} for row in rows]
