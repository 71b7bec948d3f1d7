"""Which of the stock is offered, and how much of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from cardsync.listings.cards import Cards, SkuList, in_band
from cardsync.settings.pricing import QuantityRule, Selection
from cardsync.stock.skus import looked_up
from cardsync.tabular.text import Flags, Numbers

_NO_CAP = np.iinfo(np.int64).max
_WHY_NOT_OFFERED = {
    "preorder": "It is a pre-order, which can't ship yet.",
    "graded": "It is a graded card, and a listing has no field for its grade.",
    "accessory": "Its type or category says that it is not a card.",
    "unidentified": "It has neither a game nor a condition, so it may not be a card.",
}


@dataclass(frozen=True)
class NameFilter:
    """A setting that lists only, or never, the cards that have one of some names in a column."""

    setting: str
    column: str
    names: tuple[str, ...]
    excludes: bool


@dataclass(frozen=True)
class Selector:
    settings: Selection
    filters: tuple[NameFilter, ...]
    never: SkuList

    @classmethod
    def of(cls, settings: Selection, skus: SkuList, types: tuple[str, ...], tags: tuple[str, ...]) -> "Selector":
        """`skus`, `types` and `tags` are the never-lists, already read."""
        filters = (
            NameFilter("selection.games", "game", settings.games, excludes=False),
            NameFilter("selection.exclude_games", "game", settings.exclude_games, excludes=True),
            NameFilter("selection.sets", "set", settings.sets, excludes=False),
            NameFilter("selection.exclude_sets", "set", settings.exclude_sets, excludes=True),
            NameFilter("selection.conditions", "condition", settings.conditions, excludes=False),
            NameFilter("selection.exclude_product_types", "product_type", types, excludes=True),
            NameFilter("selection.exclude_tags", "tags", tags, excludes=True),
        )
        return cls(settings, tuple(each for each in filters if each.names), skus)

    def quantities(self, cards: Cards, held: Mapping[str, int]) -> Numbers:
        """The stock, less held units, less the buffer, up to the cap. It is 0 or less where nothing is left."""
        units, settings = _less_held(cards, held), self.settings
        if settings.rules:
            chosen = cards.first_match([rule.when for rule in settings.rules], "selection.rules")
            buffers, caps = np.array([self._limits(rule) for rule in (*settings.rules, None)]).T
            return np.asarray(np.minimum(units - buffers[chosen], caps[chosen]))
        if settings.buffer:
            units = units - settings.buffer
        return units if settings.cap is None else np.minimum(units, settings.cap)

    def kinds_left_out(self, cards: Cards) -> dict[str, Flags]:
        """The rows that are not offered for the kind of product that they are, by the reason in plain words."""
        if "product_kind" not in cards.stock or not cards.stock["product_kind"].count():
            return {}
        kinds = cards.trait("product_kind", "selection.include")
        return {
            f"{why} To list such products, add `{kind}` to `selection.include`.": kinds.among([kind])
            for kind, why in _WHY_NOT_OFFERED.items()
            if kind in kinds.written and kind not in self.settings.include
        }

    def tests(self, cards: Cards, cents: Numbers) -> Iterator[Flags]:
        """For each filter, the rows that pass it. `cents` are the final prices."""
        for left_out in self.kinds_left_out(cards).values():
            yield ~left_out
        for each in self.filters:
            named = cards.trait(each.column, each.setting).among(each.names)
            yield ~named if each.excludes else named
        if self.never:
            yield ~self.never.may_mean(cards.skus)
        if self.settings.min_price is not None or self.settings.max_price is not None:
            yield in_band(cents, self.settings.min_price, self.settings.max_price)

    def _limits(self, rule: QuantityRule | None) -> tuple[int, int]:
        buffer = rule.buffer if rule and rule.buffer is not None else self.settings.buffer
        cap = rule.cap if rule and "cap" in rule.model_fields_set else self.settings.cap
        return buffer, cap or _NO_CAP


def _less_held(cards: Cards, held: Mapping[str, int]) -> Numbers:
    units = cards.units
    if not held:
        return units
    taken = looked_up(cards.stock["sku"], held, default=0)
    if (taken < 0).any():
        # A row may have no stock because it is a draft or archived, and a cancelled sale must not put that on sale.
        on_sale = units > 0
        if "sold_out" in cards.stock:
            on_sale |= cards.stock["sold_out"].to_numpy(bool, na_value=False)
        taken *= on_sale
    return units - taken
