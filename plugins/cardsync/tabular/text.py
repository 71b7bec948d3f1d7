"""Columns of text in Arrow. A blank cell is "" until the column goes into a frame, where it is null."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Text: TypeAlias = pa.ChunkedArray
Flags: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.integer[Any]]

# The type behind pandas' own strings, so that a column goes into a frame without a copy.
TEXT = pa.large_string()

_CACHED_BYTES = 256 * 1024
# The bit that turns a capital ASCII letter into a small one.
_SMALL = 0x20
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
_BEYOND_LATIN = r"[^ -~\x{C0}-\x{17F}]"
_SPACE = re.compile(r"[^\S ]+")


def release_memory() -> None:
    """Returns freed memory to the system. Arrow's allocator and C's would each keep it from the other."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def text(values: Sequence[str | None]) -> Text:
    return pa.chunked_array([pa.array(values, TEXT)])


def gathered(batches: list[pa.Array]) -> Text:
    """Many small batches as a column of one chunk. The list is emptied, to free them."""
    column = pa.chunked_array([pa.chunked_array(batches, TEXT).combine_chunks()])
    batches.clear()
    return column


def repeated(value: str, times: int) -> Text:
    if not value:
        offsets = pa.py_buffer(np.zeros(times + 1, np.int64))
        return pa.chunked_array([pa.Array.from_buffers(TEXT, times, [None, offsets, pa.py_buffer(b"")])])
    return pa.chunked_array([pa.repeat(pa.scalar(value, TEXT), times)])


def flags(column: pa.ChunkedArray) -> Flags:
    return np.asarray(column.to_numpy(zero_copy_only=False), dtype=bool)


def blank(column: Text) -> Flags:
    if column.type != TEXT or column.null_count or not len(column):
        return flags(pc.equal(pc.binary_length(column), 0))
    # Comparing the cells' edges is several times quicker than working out their lengths.
    edges = (raw(chunk)[0] for chunk in column.chunks if len(chunk))
    return np.concatenate([offsets[1:] == offsets[:-1] for offsets in edges])


def all_blank(column: Text) -> bool:
    """Whether every cell is "". It looks at no cell."""
    if column.type != TEXT or column.null_count:
        return False
    return not any(len(raw(chunk)[1]) for chunk in column.chunks if len(chunk))


def blank_rows(columns: Iterable[Text]) -> Flags:
    """The rows that are blank in every one of the columns."""
    first, *others = columns
    empty = blank(first)
    for column in others:
        if empty.any():
            empty = empty & blank(column)
    return empty


def matches(column: Text, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(column, pattern))


def only_in(rows: Flags, column: Text) -> Text:
    """`column`, with blanks outside the flagged rows."""
    if not rows.any():
        return repeated("", len(rows))
    return column if rows.all() else pc.if_else(rows, column, pa.scalar("", TEXT))


def either(column: Text, otherwise: Text) -> Text:
    """`column`, with `otherwise` in its blank cells."""
    if all_blank(column):
        return otherwise
    if all_blank(otherwise):
        return column
    gaps = blank(column)
    return pc.if_else(gaps, otherwise, column) if gaps.any() else column


def joined(columns: Sequence[Text], separator: str) -> Text:
    if not separator and all(map(all_blank, columns[1:])):
        return columns[0]
    return pc.binary_join_element_wise(*columns, pa.scalar(separator, TEXT))


def tidy_cell(value: str) -> str:
    if not value.isprintable():
        value = _SPACE.sub(" ", _INVISIBLE.sub("", value))
    return unicodedata.normalize("NFC", value).strip()


def tidy(column: Text) -> Text:
    """`tidy_cell` for a whole column. Most need nothing, and only cells beyond the Latin letters need Python."""
    if all_blank(column):
        return repeated("", len(column))
    chunks = [pc.ascii_trim(c, " ") if _padded(c) else c for c in column.chunks if len(c)]
    column = pa.chunked_array(chunks, TEXT)
    if all(map(_is_plain_latin, chunks)):
        return column
    unusual = ~flags(pc.ascii_is_printable(column))
    unusual[unusual] = matches(column.filter(unusual), _BEYOND_LATIN)
    cells = Distinct(column.filter(unusual))
    tidied = [tidy_cell(value) for value in cells.values]
    return column if tidied == cells.values else replaced(column, unusual, cells.spread(tidied))


def without_point_zero(column: Text) -> Text:
    """Turns `117.0` back into `117`, for a column that another program took for decimals."""
    return pc.replace_substring_regex(column, r"^(\d+)\.0$", r"\1") if holds(column, ".") else column


def numeric_ids(column: Text) -> Text:
    """Ids that are whole numbers, without the decimals or thousands marks that a spreadsheet may have added."""
    if not any(holds(column, mark) for mark in ".,' "):
        return column
    column = pc.replace_substring_regex(column, r"^([\d.,' ]*\d)[.,]00?$", r"\1")
    grouped = matches(column, r"^\d{1,3}([.,' ]\d{3})+$")
    return pc.if_else(grouped, pc.replace_substring_regex(column, r"\D", ""), column)


def without_apostrophe(column: Text) -> Text:
    """Drops the apostrophe of `'0012`, which shops add to keep a spreadsheet from taking the cell for a number."""
    # Many names have one in the middle, and trimming copies the whole column.
    is_marked = holds(column, "'") and pc.any(pc.starts_with(column, "'")).as_py()
    return pc.ascii_ltrim(column, "'") if is_marked else column


def garbled(column: Text) -> Flags:
    """The cells that another program decoded wrongly, as in `PokÃ©mon`."""
    # Each of the marks holds one of these bytes, which few other letters do.
    if any(0x82 in data or 0x83 in data or 0xEF in data for data in map(np.ndarray.tobytes, _contents(column))):
        return matches(column, r"\x{FFFD}|[ÃÂ][\x{80}-\x{BF}]|â€")
    return np.zeros(len(column), dtype=bool)


def cells_at(column: Text, rows: Numbers) -> Text:
    """`column.take(rows)`, which for a few rows doesn't copy the whole column into one chunk first."""
    if column.num_chunks < 2 or len(rows) > len(column) // 4:
        return column.take(rows)
    wanted = np.zeros(len(column), dtype=bool)
    wanted[rows] = True
    return column.filter(wanted).take(np.searchsorted(np.flatnonzero(wanted), rows))


def replaced(column: Text, rows: Flags, cells: Text) -> Text:
    """`column`, with `cells` in the flagged rows."""
    return pa.chunked_array([pc.replace_with_mask(column.combine_chunks(), rows, cells.combine_chunks())])


def lengths(column: Text) -> Numbers:
    """Each cell's length in bytes."""
    return np.asarray(pc.binary_length(column).to_numpy())


def runs(column: Text) -> tuple[Text, Numbers]:
    """The column without the cells that repeat the one above, and each row's place in that."""
    starts = np.append(True, flags(pc.not_equal(column[1:], column[:-1])))[: len(column)]
    return column if starts.all() else column.filter(starts), np.cumsum(starts) - 1


def pieces(column: Text, separator: str, places: Sequence[int], splits: int) -> list[Text]:
    """For each place, `cell.split(separator, splits)[place]`, or a blank. The separator is one ASCII character."""
    found: list[list[pa.Array]] = [[] for _ in places]
    for chunk in filter(len, column.chunks):
        offsets, data = raw(chunk)
        starts = offsets[:-1]
        ends = offsets[1:]
        marks = np.append(np.flatnonzero(data == ord(separator)) + offsets[0], offsets[-1])
        first = _first_marks(marks, starts)
        cuts = [starts - 1, *(marks.take(first + n, mode="clip") for n in range(splits)), ends]
        for chunks, place in zip(found, places, strict=True):
            # In an array over the same bytes, every other cell is a piece.
            edges = np.column_stack([np.minimum(cuts[place] + 1, ends), np.minimum(cuts[place + 1], ends)])
            cells = pa.Array.from_buffers(TEXT, edges.size - 1, [None, pa.py_buffer(edges), chunk.buffers()[2]])
            chunks.append(pc.take(cells, np.arange(0, edges.size, 2), boundscheck=False))
    return [pa.chunked_array(chunks, TEXT) for chunks in found]


def _first_marks(marks: Numbers, starts: Numbers) -> Numbers:
    """For each start, the place of the first mark that is not before it."""
    # Most often every cell has as many marks as the next, which is quicker to check than to search.
    evenly = np.arange(len(starts)) * ((len(marks) - 1) // len(starts))
    is_even = (marks[evenly] >= starts).all() and (marks[evenly[1:] - 1] < starts[1:]).all()
    return evenly if is_even else np.searchsorted(marks, starts)


def has_any(column: Text, characters: str, words: Sequence[str] = ()) -> Flags:
    """The cells that have one of these ASCII characters, or one of these words of small ASCII letters in any case.

    It spares most cells a search by pattern, which takes many times as long. A character beyond ASCII, or a word that
    runs on into the next cell, may flag a few more.
    """
    codes = [character.encode()[0] for character in characters]
    found = np.zeros(len(column), dtype=bool)
    first = 0
    for chunk in filter(len, column.chunks):
        offsets, data = raw(chunk)
        overlap = max(map(len, words), default=0)
        for start in range(0, len(data), _CACHED_BYTES):
            marks = _places_of(data[start : start + _CACHED_BYTES + overlap], codes, words)
            found[first + np.searchsorted(offsets, marks + start + offsets[0], "right") - 1] = True
        first += len(chunk)
    return found


def _places_of(data: NDArray[np.uint8], codes: Sequence[int], words: Sequence[str]) -> Numbers:
    contents = data.tobytes()
    # Most of the characters are in no cell at all, and a search for one byte shows that soonest.
    places = [np.empty(0, np.int64), *(np.flatnonzero(data == code) for code in codes if code in contents)]
    small = data | _SMALL if words else data
    for word in map(str.encode, words):
        starts = np.flatnonzero((small[:-1] == word[0]) & (small[1:] == word[1]))
        for place, letter in enumerate(word[2:], 2):
            starts = starts[small.take(starts + place, mode="clip") == letter]
        places.append(starts)
    return np.concatenate(places)


def holds(column: Text, character: str) -> bool:
    """Whether any cell has this ASCII character. Far quicker than asking cell by cell."""
    return any(ord(character) in data.tobytes() for data in _contents(column))


def _contents(column: Text) -> Iterator[NDArray[np.uint8]]:
    """The bytes of all the cells, in slices that are small enough to stay in the processor's cache."""
    for data in (raw(chunk)[1] for chunk in column.chunks if len(chunk)):
        yield from (data[start : start + _CACHED_BYTES] for start in range(0, len(data), _CACHED_BYTES))


def raw(chunk: pa.Array) -> tuple[Numbers, NDArray[np.uint8]]:
    """A chunk's offsets, and the bytes of all its cells end to end, without a copy."""
    _, offset_buffer, data = chunk.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(chunk) + 1, chunk.offset * 8)
    return offsets, np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def _is_plain_latin(chunk: pa.Array) -> bool:
    """Whether no cell matches _BEYOND_LATIN. In UTF-8, the letters that it allows begin with the bytes C3 to C5."""
    data = raw(chunk)[1]
    lowest = data.min(initial=ord(" "))
    highest = data.max(initial=0)
    if lowest < ord(" ") or highest > 0xC5:
        return False
    if highest <= ord("~"):
        return True
    contents = data.tobytes()
    return 0x7F not in contents and 0xC2 not in contents


def _padded(chunk: pa.Array) -> bool:
    offsets, data = raw(chunk)
    # A column of numbers or codes has no space at all, and the least byte shows that soonest.
    if data.min(initial=0xFF) > ord(" "):
        return False
    edges = offsets - offsets[0]
    return any(b" " in data.take(edge, mode="clip").tobytes() for edge in (edges, edges - 1))


def spread(results: Sequence[str] | pa.Array, codes: Codes) -> Text:
    """For each row, the result that its code stands for."""
    cells = pa.chunked_array([results], TEXT)
    return repeated("", len(codes)) if all_blank(cells) else cells.take(codes)


def _is_constant(column: Text) -> bool:
    """Whether all cells are equal. That is common in exports, and quicker to find by comparing than by hashing."""
    return all(pc.all(pc.equal(part, column[0]), skip_nulls=False).as_py() for part in (column[:100], column))


class Distinct:
    """A column as its distinct values, so that Python sees each once however many rows repeat it."""

    def __init__(self, column: Text) -> None:
        self._column: Text | None = column
        if len(column) and (all_blank(column) or _is_constant(column)):
            self.dictionary: pa.Array = column[:1].combine_chunks()
            self.codes: Codes = np.zeros(len(column), np.int32)
        else:
            encoded = column.dictionary_encode().combine_chunks()
            self.dictionary = encoded.dictionary
            self.codes = encoded.indices.to_numpy()

    @cached_property
    def values(self) -> list[str]:
        return list(self.dictionary.to_pylist())

    @property
    def column(self) -> Text:
        if self._column is None:
            self._column = spread(self.dictionary, self.codes)
        return self._column

    @property
    def blank(self) -> Flags:
        return blank(pa.chunked_array([self.dictionary])).take(self.codes)

    def at(self, rows: Codes) -> "Distinct":
        """The column of the cells in these rows."""
        moved = copy(self)
        moved._column = None
        moved.codes = self.codes.take(rows) if len(self.dictionary) > 1 else np.zeros(len(rows), np.int32)
        return moved

    @classmethod
    def of(cls, results: Sequence[str], codes: Codes) -> "Distinct":
        """The column of the result that each row's code stands for."""
        return cls(text(results)).at(codes)

    def spread(self, results: Sequence[str]) -> Text:
        """One result for each distinct value, as one for each row."""
        return self.column if results == self.values else spread(results, self.codes)

    def map(self, read: Callable[[str], str]) -> "Distinct":
        """Like `text`, but the results stay distinct values."""
        results = [read(value) for value in self.values]
        return self if results == self.values else Distinct.of(results, self.codes)

    def text(self, read: Callable[[str], str]) -> Text:
        """`read(cell)` for each row."""
        return self.spread([read(value) for value in self.values])

    def flags(self, test: Callable[[str], object]) -> Flags:
        passes = np.array([bool(test(value)) for value in self.values], dtype=bool)
        return passes.take(self.codes) if passes.any() else np.zeros(len(self.codes), dtype=bool)


def combinations(*columns: Text | Distinct) -> tuple[list[tuple[str, ...]], Codes]:
    """The distinct rows of these columns, and each row's place among them."""
    distinct = [column if isinstance(column, Distinct) else Distinct(column) for column in columns]
    varied = [column for column in distinct if len(column.dictionary) != 1]
    if len(varied) < 2:
        only = (varied or distinct)[0]
        rows = [tuple(value if c is only else c.values[0] for c in distinct) for value in only.values]
        return rows, only.codes
    # Each row gets a number with one digit for each column, and the numbers are packed whenever they grow sparse.
    codes = np.zeros(len(distinct[0].codes), np.int64)
    most = 1
    for column in distinct:
        width = len(column.dictionary)
        if width > 1:
            codes = codes * width + column.codes
            most = most * width
        if most > len(codes):
            codes, found = pd.factorize(codes)
            most = len(found)
    examples = np.full(most, -1)
    examples[codes] = np.arange(len(codes))
    codes = (np.cumsum(examples >= 0) - 1)[codes]
    examples = examples[examples >= 0]
    return list(zip(*(c.dictionary.take(c.codes[examples]).to_pylist() for c in distinct), strict=True)), codes


def combine(read: Callable[..., str], *columns: Text | Distinct) -> Text:
    """`read(*cells)` for each row, worked out once for each distinct combination of cells."""
    rows, codes = combinations(*columns)
    return spread([read(*cells) for cells in rows], codes)


def to_frame(columns: Mapping[str, Text | NDArray[Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: cells if isinstance(cells, np.ndarray) else _strings(cells) for name, cells in columns.items()},
        copy=False,
    )


def from_frame(column: "pd.Series[Any]") -> Text:
    cells = pa.array(column, from_pandas=True)
    return (cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])).cast(TEXT)


def _strings(column: Text) -> Any:
    return pd.array(pa.chunked_array([_with_nulls(chunk) for chunk in column.chunks if len(chunk)], TEXT), dtype="str")


def _with_nulls(chunk: pa.Array) -> pa.Array:
    """The chunk with its blanks marked as null. The text is not copied."""
    offsets, _ = raw(chunk)
    filled = offsets[1:] != offsets[:-1]
    if filled.all():
        return chunk
    if chunk.null_count:
        filled &= flags(chunk.is_valid())
    valid = pa.py_buffer(np.packbits(filled, bitorder="little"))
    return pa.Array.from_buffers(TEXT, len(chunk), [valid, pa.py_buffer(offsets), chunk.buffers()[2]])
