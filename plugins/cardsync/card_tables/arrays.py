"""Finding rows by SKU in Arrow's and numpy's arrays. The watcher mostly has one row, for which pandas is slow."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cardsync.tabular.text import TEXT, Flags, Numbers, Text, flags


def is_in(skus: Text, wanted: Collection[str]) -> Flags:
    if not wanted:
        return np.zeros(len(skus), dtype=bool)
    return flags(pc.is_in(skus, pa.array(list(wanted), TEXT)))


def only(rows: pa.Table, skus: Collection[str] | None) -> pa.Table:
    """The rows of these SKUs, or else all."""
    return rows if skus is None else rows.filter(is_in(rows["sku"], skus))


def places_among(skus: Text, others: Text) -> Numbers:
    """Where each SKU is among the others, or -1."""
    return np.array(pc.index_in(skus, others).fill_null(-1), np.int64)


def at(values: "NDArray[np.integer] | Flags", places: Numbers) -> Numbers:
    """The value at each place, or 0 for the place -1."""
    return np.asarray(np.append(values, 0)[places], np.int64)


def with_other_amounts(old: pa.Table, new: pa.Table) -> set[str]:
    """The SKUs that only one of the tables has, or that differ in another of its columns. Those have no nulls."""
    places = places_among(new["sku"], old["sku"])
    differs = places < 0
    for name in set(new.column_names) - {"sku"}:
        differs |= new[name].to_numpy() != at(old[name].to_numpy(), places)
    is_gone = np.ones(len(old), dtype=bool)
    is_gone[places[places >= 0]] = False
    return {*new["sku"].filter(differs).to_pylist(), *old["sku"].filter(is_gone).to_pylist()}
