"""Frames as CSV."""

import io
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.tabular.text import TEXT, Text, from_frame, joined, repeated, text

_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"
# A spreadsheet set to semicolons splits a line there, whatever the quotes, and starts a new cell.
_FORMULA_AFTER_A_SPLIT = r'([;\t\r\n][ "]*)([=+\-@])'
_BATCH = 100_000


def safe_csv(frame: pd.DataFrame) -> bytes:
    """CSV for people: an apostrophe keeps text from running as a formula, and Excel is told it's UTF-8."""
    return "\ufeff".encode() + _csv(frame, defuse=True)


def altered_by_safe_csv(values: Collection[str]) -> set[str]:
    """The values that `safe_csv` gives an apostrophe, so that a program reads them as something else."""
    cells = text(list(values))
    return set(cells.filter(pc.match_substring_regex(cells, f"{_FORMULA}|{_FORMULA_AFTER_A_SPLIT}")).to_pylist())


def exact_csv(frame: pd.DataFrame) -> bytes:
    """CSV for programs, with every value as it is."""
    return _csv(frame, defuse=False)


def _csv(frame: pd.DataFrame, *, defuse: bool) -> bytes:
    output = io.BytesIO()
    _write(output, [_escaped(text([str(name)]), defuse) for name in frame.columns])
    for start in range(0, len(frame), _BATCH):
        _write(output, [_cells(column, defuse) for _, column in frame.iloc[start : start + _BATCH].items()])
    return output.getvalue()


def _cells(column: pd.Series, defuse: bool) -> Text:
    if pd.api.types.is_numeric_dtype(column):
        return from_frame(column).fill_null("")
    return _escaped(from_frame(column.astype("str")).fill_null(""), defuse)


def _escaped(cells: Text, defuse: bool) -> Text:
    if not pc.any(pc.match_substring_regex(cells, rf'[",;\t\r\n]|{_FORMULA}')).as_py():
        return cells
    if defuse:
        cells = pc.replace_substring_regex(cells, _FORMULA_AFTER_A_SPLIT, r"\1'\2")
        cells = pc.if_else(
            pc.match_substring_regex(cells, _FORMULA), joined([repeated("'", len(cells)), cells], ""), cells
        )
    quote = repeated('"', len(cells))
    quoted = joined([quote, pc.replace_substring(cells, '"', '""'), quote], "")
    return pc.if_else(pc.match_substring_regex(cells, r'[",\r\n]'), quoted, cells)


def _write(output: io.BytesIO, columns: list[Text]) -> None:
    lines = joined(columns, ",").combine_chunks()
    whole = pa.LargeListArray.from_arrays(np.array([0, len(lines)]), lines)
    output.write(pc.binary_join(whole, pa.scalar("\n", TEXT))[0].as_buffer())
    output.write(b"\n")
