"""Which of a card's prices an account starts from: the market's, the lowest on offer, or the shop's own."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import MARKET_PRICES
from cardsync.settings.pricing import PriceKind
from cardsync.tabular.text import Numbers

KINDS: tuple[PriceKind, ...] = get_args(PriceKind)


@dataclass(frozen=True, eq=False)
class BasePrices:
    cents: Numbers
    kinds: Numbers
    """For each row, the place in KINDS of the price that it got."""


@dataclass(frozen=True)
class Base:
    preferred: tuple[PriceKind, ...] = ("own",)
    at_least: PriceKind | None = None

    @property
    def is_always_own(self) -> bool:
        return self.preferred[0] == "own" and self.at_least in (None, "own")

    def of(self, stock: pd.DataFrame) -> BasePrices:
        """Each row's first preferred price that isn't 0, or else its own, raised to `at_least`."""
        cents = _prices(stock, "own")
        kinds = np.full(len(stock), KINDS.index("own"))
        for kind in reversed(self.preferred):
            offered = _prices(stock, kind)
            cents = np.where(offered > 0, offered, cents)
            kinds[offered > 0] = KINDS.index(kind)
        if self.at_least:
            least = _prices(stock, self.at_least)
            kinds[least > cents] = KINDS.index(self.at_least)
            cents = np.maximum(cents, least)
        return BasePrices(cents, kinds)


OWN_PRICE = Base()


def _prices(stock: pd.DataFrame, kind: PriceKind) -> Numbers:
    """Raises if the source lacks the column, since every card would silently fall back to another price."""
    column = "price_cents" if kind == "own" else MARKET_PRICES[f"{kind}_price"]
    if column not in stock:
        raise CardsyncError(
            f"`pricing` goes by the {kind} price, but the inventory has no column `{kind}_price` in the currency of "
            "its own prices. No price was sent. Export it with that column, map one under `columns`, or change "
            "`base` and `at_least`."
        )
    return stock[column].to_numpy()
