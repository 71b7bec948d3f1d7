"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cardsync.errors import CardsyncError
from cardsync.tabular import limits
from cardsync.tabular.lines import BLOCK_BYTES, StrayQuote, blocks, count_line_ends
from cardsync.tabular.table import Body, Ragged, Table, key, unfilled
from cardsync.tabular.text import TEXT, Text, gathered, holds

DELIMITERS = ",;\t|"
CUT_SHORT = "the file looks cut short"
_TOP_ROWS = 30
_TOP_BYTES = 128 * 1024
# Few enough rows that they are gone before the garbage collector comes to look at them.
_BATCH = 500
# WooCommerce adds such a column when it first meets a product that has it, so the rows above lack the cell.
_ADDED_ON_THE_WAY = re.compile(r"\s*(meta\b|meta_|(attribute|download)[ _]?\d)", re.IGNORECASE)

# The csv module's own limit is too low for a product description, and can only be set for the process.
csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_ROW))


@dataclass(frozen=True)
class Header:
    names: list[str]
    known: int
    delimiter: str
    last_line: int
    sample: list[list[str]]


def find_header(data: bytes, known: Collection[str], delimiters: str = DELIMITERS) -> Header:
    """The row, and the delimiter, that give the most known names. Titles and `sep=` lines lie above it."""
    top = data[:_TOP_BYTES].decode(errors="ignore")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml|!--|h1|div|table|meta|title|br|p>)", top, re.IGNORECASE):
        raise CardsyncError(
            "it is an HTML or XML page, not an export; the download probably failed, so export it again"
        )
    found = []
    for delimiter in delimiters:
        reader = csv.reader(io.StringIO(top, newline=""), delimiter=delimiter, skipinitialspace=True)
        filled = ((reader.line_num, row) for row in reader if "".join(row).strip())
        rows = list(islice(filled, _TOP_ROWS))
        for place, (line, row) in enumerate(rows):
            hits = len({key(name[:100]) for name in row[: limits.MOST_COLUMNS]}.intersection(known))
            found.append(Header(row, hits, delimiter, line, [row for _, row in rows[place + 1 :]]))
    if not found:
        raise CardsyncError("it is empty")
    # With no known name anywhere, the first of the widest rows is the best header to show in a message.
    return max(found, key=lambda h: (h.known, -h.last_line if h.known else 0, len(h.names)))


def delimited_table(data: bytes, header: Header, *, typed: bool = False, exact: bool = False) -> Table:
    """The table in UTF-8 `data`. Unless `exact`, its rows may all end in more or fewer cells than the header."""
    limits.check_shape(columns=len(header.names))
    if "\0" in "".join(header.names):
        raise CardsyncError(
            "it is not CSV, Excel or Parquet, or is UTF-16 without a byte-order mark; save it as CSV UTF-8"
        )
    width = len(header.names) if exact else _width(header)
    fewest = width if exact else _fewest_cells(header, width)
    start = next(islice(re.finditer(rb"\r\n?|\n|\Z", data), header.last_line - 1, None)).end()
    # Reading takes the bytes out of this list, so that they are freed as soon as they are parsed.
    unread = [data]

    def read(places: Sequence[int]) -> Body:
        rows = _Rows(unread.pop(), start, header.last_line + 1, header.delimiter, width, width - fewest)
        return rows.in_bulk(places) or rows.one_by_one(places)

    return Table(header.names[:width], read, None if typed else header.delimiter, unfilled(header.sample, width))


def _width(header: Header) -> int:
    widths = {len(row) for row in header.sample[:-1] or header.sample}
    if len(widths) != 1:
        return len(header.names)
    width = widths.pop()
    shared = min(width, len(header.names))
    surplus = "".join(cell for row in (header.names, *header.sample) for cell in row[shared:])
    return len(header.names) if surplus.strip() or width > limits.MOST_COLUMNS else width


def _fewest_cells(header: Header, width: int) -> int:
    """How many cells a whole row has at least, since some programs leave out the empty ones at its end.

    That must be the file's habit. A row that is short among full ones has more likely lost a cell in its middle.
    """
    fewest = width
    while fewest > 1 and _ADDED_ON_THE_WAY.match(header.names[fewest - 1] if fewest <= len(header.names) else ""):
        fewest -= 1
    short = [len(row) for row in header.sample if 1 < len(row) < fewest]
    is_a_habit = len(short) > 1 and 2 * len(short) > len(header.sample)
    if not is_a_habit:
        return fewest
    repeated = [cells for cells, rows in Counter(short).items() if rows > 1]
    return min(repeated, default=short[0])


def _quoted_after_a_space(column: Text) -> bool:
    """Whether a cell was written as in `a, "b"`, whose quotes Arrow takes for part of the value."""
    return holds(column, '"') and bool(pc.any(pc.match_substring_regex(column, '^ +"')).as_py())


@dataclass(frozen=True)
class _Rows:
    data: bytes
    start: int
    first_line: int
    delimiter: str
    width: int
    optional: int = 0
    """How many of the last cells a row may leave out."""

    def in_bulk(self, places: Sequence[int]) -> Body | None:
        """The rows as Arrow's parser reads them. None unless they all fit, and it is plain where each begins."""
        top = self.data[self.start : self.start + _TOP_BYTES].splitlines()[:-1]
        attempts = [self._line_by_line, self._block_by_block]
        for attempt in reversed(attempts) if any(line.count(b'"') % 2 for line in top) else attempts:
            with suppress(pa.ArrowInvalid, StrayQuote):
                if body := attempt(places):
                    return body
        return None

    def _line_by_line(self, places: Sequence[int]) -> Body | None:
        """The rows, or None unless each is one line."""
        with ThreadPoolExecutor(1) as pool:
            ends = pool.submit(count_line_ends, self.data, self.start)
            table = self._arrow_table(memoryview(self.data)[self.start :], places, threads=True)
        lines = ends.result() + (not self.data.endswith((b"\n", b"\r")))
        last_line = self.data[-limits.LONGEST_ROW :].rstrip(b"\r\n").replace(b"\r", b"\n").rpartition(b"\n")[2]
        if lines != table.num_rows or last_line.count(b'"') % 2 or any(map(_quoted_after_a_space, table.columns)):
            return None
        return Body(table.columns, np.arange(lines) + self.first_line)

    def _block_by_block(self, places: Sequence[int]) -> Body | None:
        """The rows, which may span lines. Arrow could cut such a file up itself, but in a slow pass on one core."""
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            started = [
                (block.heights, pool.submit(self._arrow_table, block.data, places, threads=False))
                for block in blocks(memoryview(self.data)[self.start :], self.delimiter, self.width)
            ]
        if not started or any(len(heights) != table.result().num_rows for heights, table in started):
            return None
        heights = np.concatenate([heights for heights, _ in started])
        columns = pa.concat_tables(table.result() for _, table in started).columns
        return Body(columns, heights.cumsum() - heights + self.first_line)

    def _arrow_table(self, rows: memoryview, places: Sequence[int], *, threads: bool) -> pa.Table:
        names = [str(place) for place in range(self.width)]
        # Arrow's own threads take less memory with smaller blocks, but one of ours must not be cut again.
        block_size = limits.LONGEST_ROW if threads else BLOCK_BYTES
        return pyarrow.csv.read_csv(
            pa.py_buffer(rows),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size, use_threads=threads),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, TEXT),
                include_columns=[names[place] for place in places],
            ),
        )

    def one_by_one(self, places: Sequence[int]) -> Body:
        """The rows as Python's parser reads them, which is slower but can report those that don't fit."""
        chunks: list[list[pa.Array]] = [[] for _ in places]
        lines = [np.empty(0, np.int64)]
        ragged: list[Ragged] = []
        rows = self._whole_rows(ragged)
        while batch := list(islice(rows, _BATCH)):
            *columns, numbers = zip(*batch, strict=True)
            lines.append(np.array(numbers, np.int64))
            for column, place in zip(chunks, places, strict=True):
                column.append(pa.array(columns[place], TEXT))
        return Body([gathered(column) for column in chunks], np.concatenate(lines), ragged)

    def _whole_rows(self, ragged: list[Ragged]) -> Iterator[tuple[str | int, ...]]:
        """The cells of each row that fits the header, then its line. The others are added to `ragged`."""
        cells_above = self.width
        for line, row, source in self._parsed():
            if len(source) > 1 and self._swallows_rows(row, source):
                raise CardsyncError(
                    f"line {line} opens a quote that is not closed, or the file is cut short; "
                    "remove the stray quote, or export the file again"
                )
            unended = source[-1][-1] not in "\r\n"
            # A last row without a line end may be short by the file's habit, but not shorter than the one above.
            cut = unended and len(row) < cells_above
            if (unended or (row and row[-1].endswith(("\n", "\r")))) and self._broken(source):
                ragged.append(Ragged(line, row, f"the row ends inside a quote: {CUT_SHORT}", cut_short=True))
            elif self._fits(row) and not cut:
                cells_above = len(row)
                yield *row, *[""] * (self.width - len(row)), line
            elif "".join(row).strip():
                problem = f"the header has {self.width} cells, but the row has {len(row)}"
                ragged.append(Ragged(line, row, f"{problem}: {CUT_SHORT}" if cut else problem, cut))
                limits.check_ragged(len(ragged), ragged[0].line)

    def _parsed(self) -> Iterator[tuple[int, list[str], list[str]]]:
        """Each row with the number of its first line, and the lines that it was read from."""
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        file = io.TextIOWrapper(stream, "utf-8", newline="")
        line = self.first_line
        source: list[str] = []

        def lines() -> Iterator[str]:
            while content := file.readline(limits.LONGEST_ROW):
                if len(content) == limits.LONGEST_ROW:
                    raise csv.Error
                source.append(content)
                yield content

        try:
            for row in csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True):
                yield line, row, source
                line += len(source)
                source.clear()
        except csv.Error:
            raise CardsyncError(
                f"line {line} is longer than the limit of 1 MiB, or opens a quote that is not closed"
            ) from None

    def _swallows_rows(self, row: list[str], source: list[str]) -> bool:
        """Whether a row of several lines is really several rows, which a stray quote has joined."""
        delimiters = self.width - self.optional - 1
        all_full = all(line.count(self.delimiter) >= delimiters for line in (source[0], source[-1]))
        return not self._fits(row) or all_full or self._broken(source)

    def _fits(self, row: list[str]) -> bool:
        return self.width - self.optional <= len(row) <= self.width

    def _broken(self, source: list[str]) -> bool:
        with suppress(csv.Error):
            next(csv.reader(source, delimiter=self.delimiter, skipinitialspace=True, strict=True))
            return False
        # On one line, text after a closing quote is harmless. Only a quote left open is not.
        return len(source) > 1 or source[0].count('"') % 2 == 1
