"""Columns of text in Arrow. A blank cell is "" until the column goes into a frame, where it is null."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Text: TypeAlias = pa.ChunkedArray
Flags: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.int64]

# The type behind pandas' own strings, so that a column goes into a frame without a copy.
TEXT = pa.large_string()

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
_SPACE = re.compile(r"[^\S ]+")


def text(values: Sequence[str | None]) -> Text:
    return pa.chunked_array([pa.array(values, TEXT)])


def repeated(value: str, times: int) -> Text:
    return pa.chunked_array([pa.repeat(pa.scalar(value, TEXT), times)])


def flags(column: pa.ChunkedArray) -> Flags:
    return np.asarray(column.to_numpy(zero_copy_only=False), dtype=bool)


def blank(column: Text) -> Flags:
    return flags(pc.equal(pc.binary_length(column), 0))


def either(column: Text, otherwise: Text) -> Text:
    """`column`, with `otherwise` in its blank cells."""
    gaps = blank(column)
    if gaps.all():
        return otherwise
    return pc.if_else(gaps, otherwise, column) if gaps.any() else column


def joined(columns: Sequence[Text], separator: str) -> Text:
    return pc.binary_join_element_wise(*columns, pa.scalar(separator, TEXT))


def tidy_cell(value: str) -> str:
    return unicodedata.normalize("NFC", _SPACE.sub(" ", _INVISIBLE.sub("", value))).strip()


def tidy(column: Text) -> Text:
    """`tidy_cell` for a whole column. Only cells beyond printable ASCII need Python."""
    return pa.chunked_array([_tidy_chunk(chunk) for chunk in column.chunks], TEXT)


def _tidy_chunk(chunk: pa.Array) -> pa.Array:
    chunk = pc.ascii_trim(chunk, " ")
    unusual = pc.invert(pc.ascii_is_printable(chunk))
    if not unusual.true_count:
        return chunk
    cells = Distinct(pa.chunked_array([chunk.filter(unusual)])).text(tidy_cell)
    return pc.replace_with_mask(chunk, unusual, cells.chunk(0))


class Distinct:
    """A column as its distinct values, so that Python sees each once however many rows repeat it."""

    def __init__(self, column: Text) -> None:
        encoded = column.dictionary_encode().combine_chunks()
        self.dictionary: pa.Array = encoded.dictionary
        self.codes: NDArray[np.int32] = encoded.indices.to_numpy()

    @property
    def values(self) -> list[str]:
        return list(self.dictionary.to_pylist())

    def spread(self, results: Sequence[str]) -> Text:
        """One result for each distinct value, as one for each row."""
        return pa.chunked_array([pa.array(results, TEXT).take(self.codes)])

    def text(self, read: Callable[[str], str]) -> Text:
        return self.spread([read(value) for value in self.values])

    def flags(self, test: Callable[[str], object]) -> Flags:
        return np.array([bool(test(value)) for value in self.values], dtype=bool)[self.codes]


def combine(read: Callable[..., str], *columns: Text) -> Text:
    """`read(*cells)` for each row, worked out once for each distinct combination of tidy cells."""
    return Distinct(joined(columns, "\0")).text(lambda cells: read(*cells.split("\0")))


def to_frame(columns: Mapping[str, Text | NDArray[Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells if isinstance(cells, np.ndarray) else _strings(cells)
            for name, cells in columns.items()
        },
        copy=False,
    )


def from_frame(column: "pd.Series[Any]") -> Text:
    cells = pa.array(column, from_pandas=True)
    return (cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])).cast(TEXT)


def _strings(column: Text) -> Any:
    gaps = pc.equal(pc.binary_length(column), 0)
    if pc.any(gaps).as_py():
        column = pc.if_else(gaps, pa.scalar(None, TEXT), column)
    return pd.array(column, dtype="str")
