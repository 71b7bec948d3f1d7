"""Where the lines and rows of a CSV file end, found without parsing it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cardsync.tabular import limits
from cardsync.tabular.text import TEXT, Numbers, raw

BLOCK_BYTES = 2 * limits.MIB
_LF, _CR, _SPACE, _QUOTE = b'\n\r "'


def count_line_ends(data: bytes, start: int = 0) -> int:
    """The number of line ends from `start` on. LF, CRLF and a lone CR each count as one."""
    codes = np.frombuffer(data, np.uint8)
    ends = 0
    for first in range(start, len(data), limits.MIB):
        block = codes[first : first + limits.MIB]
        following = codes[first + 1 : first + 1 + limits.MIB]
        ends += int(np.count_nonzero(block == ord("\n")))
        if data.find(b"\r", first, first + limits.MIB) >= 0:
            returns = block == ord("\r")
            returns[: len(following)] &= following != ord("\n")
            ends += int(np.count_nonzero(returns))
    return ends


@dataclass(frozen=True)
class Block:
    """Whole rows from a CSV file."""

    data: memoryview
    heights: Numbers
    """The number of lines in each row."""


class StrayQuote(Exception):
    """A quote is out of place or never closed, or several rows may have been joined by two stray ones."""


def blocks(body: memoryview, delimiter: str, width: int) -> Iterator[Block]:
    """Cuts a file whose quoted cells may hold line breaks into blocks of whole rows, or raises StrayQuote."""
    while body:
        block = _first_block(body, ord(delimiter), width)
        yield block
        body = body[len(block.data) :]


def _quotes_and_controls(codes: NDArray[np.uint8]) -> Numbers:
    """The places of the quotes and control characters. Flipping one bit swaps the quote with the space."""
    flipped = codes ^ (_QUOTE ^ _SPACE)
    return np.flatnonzero(np.less_equal(flipped, _SPACE, out=flipped.view(bool)))


def _first_block(body: memoryview, delimiter: int, width: int) -> Block:
    codes = np.frombuffer(body, np.uint8)
    window = codes[:BLOCK_BYTES]
    marks = _quotes_and_controls(window)
    found = window.take(marks)
    is_quote = found == _QUOTE
    is_end = found == _LF
    if (is_return := found == _CR).any():
        is_end |= is_return & (codes.take(marks + 1, mode="clip") != _LF)

    # At either end of the body, clipping finds the quote itself.
    quotes = marks.compress(is_quote)
    outside = codes.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip")
    if outside.tobytes().translate(None, bytes([_LF, _CR, _QUOTE, delimiter])):
        raise StrayQuote

    ends = marks.compress(is_end) + 1
    quoted = np.logical_xor.accumulate(is_quote).compress(is_end)
    if len(window) == len(codes) and codes[-1] not in (_LF, _CR):
        ends = np.append(ends, len(codes))
        quoted = np.append(quoted, len(quotes) % 2 == 1)
    last_lines = np.flatnonzero(~quoted)
    if not len(last_lines):
        raise StrayQuote
    heights = np.diff(last_lines, prepend=-1)

    # Where stray quotes have joined rows, the first and the last line each have the delimiters of a whole row.
    lines = pa.Array.from_buffers(TEXT, len(ends), [None, pa.py_buffer(np.append(0, ends)), pa.py_buffer(body)])
    suspects = np.flatnonzero(heights > 1)
    for edges in last_lines - heights + 1, last_lines:
        offsets, data = raw(lines.take(edges[suspects]))
        suspects = suspects[np.diff(np.searchsorted(np.flatnonzero(data == delimiter), offsets)) >= width - 1]
    if len(suspects):
        raise StrayQuote
    return Block(body[: ends[last_lines[-1]]], heights)
