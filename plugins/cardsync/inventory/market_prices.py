"""The market's prices that a source gives beside the shop's own. No row is ever rejected for one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cardsync.inventory import numbers
from cardsync.inventory.columns import MARKET_PRICES
from cardsync.inventory.formats.format import Cells
from cardsync.inventory.layout import Layout, unit_of
from cardsync.money import Notation
from cardsync.tabular.text import Distinct, Numbers, numeric_ids


@dataclass(frozen=True)
class MarketPrices:
    cents: Numbers
    """For each row. 0 where the cell is blank or unreadable."""
    currencies: frozenset[str]
    """Those that the header and the cells state."""


def read_market_prices(
    cells: Cells, layout: Layout, header: list[str], notation: Notation, cards_per_row: Numbers | int
) -> dict[str, MarketPrices]:
    """Those that the source has, by their column in a snapshot."""
    found = {}
    for role, column in MARKET_PRICES.items():
        if role not in layout.places:
            continue
        unit = unit_of(header[layout.places[role]])
        if unit.in_cents:
            prices = numbers.as_cents(numbers.read_prices(Distinct(numeric_ids(cells[role])), notation))
        else:
            prices = numbers.read_prices(Distinct(cells[role]), notation)
        cents = np.asarray((prices.values + cards_per_row // 2) // cards_per_row)
        currencies = {*prices.currencies, unit.currency or ""} - {"", "$"}
        found[column] = MarketPrices(cents, frozenset(currencies))
    return found


def in_currency(found: Mapping[str, MarketPrices], currency: str | None) -> dict[str, Numbers]:
    """Those that name no currency but the shop's own. A Canadian shop's sheet may have US market prices."""
    return {column: prices.cents for column, prices in found.items() if prices.currencies <= {currency}}
