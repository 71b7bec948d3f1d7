"""Comparing a million SKUs by sorting their hashes, which is several times quicker than a table of strings.

Equal hashes are always confirmed by comparing the SKUs themselves.
"""

from collections.abc import Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from hashlib import shake_128
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cardsync.tabular.text import TEXT, Flags, Numbers, Text, flags, raw

_SLICE = 65_536
_SAMPLE = 8192
_WORD = 8
_LONGEST_HASHED = 128
_ODD_MULTIPLIERS = np.frombuffer(shake_128().digest(_LONGEST_HASHED), np.uint64) | np.uint64(1)


def surely_distinct(skus: Text) -> bool:
    """True only if no SKU is repeated. It is also false when two different SKUs happen to have one hash."""
    ordered = np.sort(_hashes(skus))
    return not (ordered[1:] == ordered[:-1]).any()


def places_in(skus: Text, others: Text) -> Numbers:
    """Where each SKU is among `others`, or -1. Neither repeats a SKU."""
    if not len(others):
        return np.full(len(skus), -1)
    places = _likely_places(skus, others)
    wrong = unequal(skus, others, places)
    unclaimed = np.ones(len(others), dtype=bool)
    unclaimed[places[~wrong]] = False
    exact = pc.index_in(skus.filter(wrong), others.filter(unclaimed)).fill_null(-1).to_numpy()
    places[wrong] = np.append(np.flatnonzero(unclaimed), -1)[exact]
    return places


def unequal(cells: Text, others: Text, places: Numbers) -> Flags:
    """Whether each cell differs from the one at its place in `others`. Null equals null."""
    # A column of few values, such as a grade or a set, is quicker to compare as codes.
    if len(cells[:_SAMPLE].unique()) < _SAMPLE // 2:
        both = pa.chunked_array([*cells.chunks, *others.chunks], cells.type)
        codes = both.dictionary_encode("encode").combine_chunks().indices.to_numpy()
        return np.asarray(codes[: len(cells)] != codes[len(cells) :][places])
    whole = others.combine_chunks()

    def in_slice(rows: slice) -> Flags:
        ours = cells[rows]
        theirs = whole.take(places[rows])
        return flags(pc.coalesce(pc.not_equal(ours, theirs), pc.xor(ours.is_null(), theirs.is_null())))

    # In slices, so that the reordered copy of `others` never exists all at once.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return np.concatenate([np.empty(0, bool), *pool.map(in_slice, _slices(cells))])


def whole_hashes(cells: Text) -> NDArray[np.uint64]:
    """A hash of each text that goes by all of it, however long, and is the same in every process."""
    hashes = _hashes(cells)
    is_long = flags(pc.greater(pc.binary_length(cells), _LONGEST_HASHED))
    long_cells = cells.filter(is_long).to_pylist()
    hashes[is_long] = np.frombuffer(b"".join(shake_128(cell.encode()).digest(_WORD) for cell in long_cells), np.uint64)
    return hashes


def _slices(cells: Sized) -> Iterator[slice]:
    return (slice(start, start + _SLICE) for start in range(0, len(cells), _SLICE))


def _likely_places(skus: Text, others: Text) -> Numbers:
    # Each row's number rides in the low bits of its hash, since `sort` is far quicker than `argsort`.
    row_bits = (1 << max(len(skus), len(others)).bit_length()) - 1

    def ordered(column: Text) -> Numbers:
        packed = _hashes(column).view(np.int64)
        packed &= ~row_bits
        packed |= np.arange(len(column))
        packed.sort()
        return packed

    def match(rows: slice) -> None:
        some = ours[rows]
        # Both are sorted, so only a short stretch of theirs has to be searched.
        first, last = np.searchsorted(theirs, [some[0] & ~row_bits, some[-1]])
        nearest = first + np.searchsorted(theirs[first:last], some & ~row_bits)
        places[some & row_bits] = theirs.take(nearest, mode="clip") & row_bits

    places = np.empty(len(skus), np.int64)
    with ThreadPoolExecutor(2) as pool:
        ours, theirs = pool.map(ordered, (skus, others))
        list(pool.map(match, _slices(ours)))
    return places


def _hashes(skus: Text) -> NDArray[np.uint64]:
    slices = (chunk[rows] for chunk in skus.chunks for rows in _slices(chunk))
    return np.concatenate([np.empty(0, np.uint64), *map(_hash_chunk, slices)])


def _hash_chunk(chunk: pa.Array) -> NDArray[np.uint64]:
    """Each SKU's hash. The zeros that pad the SKUs to one width add nothing to it."""
    longest = int(np.diff(raw(chunk)[0]).max())
    if longest > _LONGEST_HASHED:
        return _hash_chunk(pc.binary_slice(chunk.view(pa.large_binary()), 0, _LONGEST_HASHED).view(TEXT))
    width = ceil(longest / _WORD) or 1
    words = raw(pc.ascii_rpad(chunk, width * _WORD, "\0"))[1].view(np.uint64).reshape(-1, width)
    return np.asarray((words ^ words >> np.uint64(32)) @ _ODD_MULTIPLIERS[:width])
