"""Rows whose cells don't fit the header. Only their SKU is looked for, so that its listing is left alone."""

import re
from collections.abc import Sequence

import numpy as np

from cardsync.inventory.rows import Count, Fault, Rows
from cardsync.tabular.table import Ragged
from cardsync.tabular.text import Text, text, tidy_cell

_LONGEST_VALUE = 200


def ragged_rows(rows: Sequence[Ragged], sku_place: int | None, width: int, others: Text, counted: bool) -> Rows:
    """These rows, all rejected. `others` are the file's other SKUs, and `counted` is whether it has quantities."""
    shapes = {_shape(sku) for sku in others[:1000].to_pylist()}
    skus = ["" if sku_place is None else _sku(row, sku_place, width, shapes) for row in rows]
    values = [tidy_cell(", ".join(row.cells)[:_LONGEST_VALUE]) for row in rows]
    every = np.ones(len(rows), dtype=bool)
    nothing = np.zeros(len(rows), np.int64)
    return Rows(
        lines=np.array([row.line for row in rows]),
        texts={"sku": text(skus)},
        cents=nothing,
        units=nothing,
        counts=np.full(len(rows), Count.UNREADABLE if counted else Count.NOT_GIVEN, np.int8),
        used=every,
        on_sale=every,
        # A line of one cell is a heading or a footer.
        cardlike=np.array([counted and (row.cut_short or len(row.cells) > 1) for row in rows]),
        faults=[Fault("row", np.arange(len(rows)), text(values), text([row.problem for row in rows]), every)],
    )


def _shape(sku: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", sku))


def _sku(row: Ragged, place: int, width: int, shapes: set[str]) -> str:
    """The cell that looks like the file's other SKUs, which a stray or missing delimiter may have moved."""
    shift = len(row.cells) - width
    # The last cell of a short row may itself be cut, and would then name some other listing.
    cells = row.cells if shift > 0 else row.cells[:-1]
    moved = [] if place == 0 else [place + shift]
    candidates = [tidy_cell(cells[p]).removeprefix("'") for p in (place, *moved) if 0 <= p < len(cells)]
    alike = [cell for cell in candidates if place == 0 or _shape(cell) in shapes]
    return alike[0] if alike else ""
