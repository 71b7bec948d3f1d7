"""How many units each row has for sale: at the chosen locations, less what is reserved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, at_location
from cardsync.inventory.numbers import read_quantities
from cardsync.inventory.rows import Count, Fault
from cardsync.money import Notation
from cardsync.tabular.table import key
from cardsync.tabular.text import Distinct, Flags, Numbers, Text, only_in


@dataclass(frozen=True)
class Stock:
    units: Numbers
    counts: NDArray[np.int8]
    faults: list[Fault]
    stocked_at: dict[str, Flags] = field(default_factory=dict)
    """For each chosen location that has a column of its own, the rows that have stock there."""


def read_stock(cells: Cells, by_location: Mapping[str, Text], chosen: Sequence[str], notation: Notation) -> Stock:
    """Each row's stock at the `chosen` locations, or at all. `by_location` has the columns that count only one."""
    size = len(cells.used)
    if "quantity" not in cells and not by_location:
        return Stock(np.zeros(size, np.int64), np.full(size, Count.NOT_GIVEN, np.int8), [])

    def is_chosen(location: str) -> bool:
        return not chosen or key(location) in map(key, chosen)

    cells.withhold(cells.where("location", lambda location: not is_chosen(location)))
    # Each column's sign in the sum, its numbers, and the rows for which it says that it has no count.
    terms = []
    stocked_at = {}
    if "quantity" in cells:
        terms.append((1, read_quantities(cells.distinct("quantity"), notation), np.zeros(size, dtype=bool)))
    for location in filter(is_chosen, by_location):
        sold_there = ~cells.where(at_location("enabled", location), vocabulary.is_no)
        read = read_quantities(Distinct(only_in(sold_there, by_location[location])), notation)
        terms.append((1, read, read.cells.flags(lambda cell: cell.lower() in ("", "not stocked"))))
        stocked_at[location] = read.values > 0
    cells.withhold(np.logical_and.reduce([np.ones(size, dtype=bool), *(absent for _, _, absent in terms)]))
    if "reserved" in cells:
        read = read_quantities(cells.distinct("reserved"), notation, "reserved quantity")
        terms.append((-1, read, read.cells.blank))

    units = np.zeros(size, np.int64)
    nonzero = np.zeros(size, dtype=bool)
    unreadable = np.zeros(size, dtype=bool)
    faults = []
    counted = np.zeros(size, np.int64)
    for sign, read, absent in terms:
        if read.problems:
            # With nothing in stock, it doesn't matter how much is reserved.
            rows = read.unreadable & ~absent & cells.on_sale & ((units > 0) | (sign > 0))
            faults.append(Fault.of("quantity", rows, read.cells.column, read.reasons, rows))
            unreadable |= rows
        units += sign * read.values.clip(min=0)
        if sign > 0:
            counted += read.values
        nonzero |= read.values != 0
    counts = np.full(size, Count.OTHER, np.int8)
    counts[cells.on_sale & ~nonzero] = Count.EXACTLY_ZERO
    counts[cells.on_sale & (counted < 0)] = Count.BELOW_ZERO
    counts[unreadable] = Count.UNREADABLE
    return Stock(units.clip(min=0) * cells.on_sale, counts, faults, stocked_at)
