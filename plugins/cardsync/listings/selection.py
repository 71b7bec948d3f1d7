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


@dataclass(frozen=True, eq=False)
class Why:
    """One reason why some rows are not offered, or not in full."""

    cause: str
    text: str
    """Whole sentences, for a person."""
    rows: Flags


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
        units = _less_held(cards, held)
        settings = self.settings
        if settings.rules:
            chosen = self._chosen_rules(cards)
            buffers, caps = np.array([self._limits(rule) for rule in (*settings.rules, None)]).T
            return np.asarray(np.minimum(units - buffers[chosen], caps[chosen]))
        if settings.buffer:
            units = units - settings.buffer
        return units if settings.cap is None else np.minimum(units, settings.cap)

    def why_fewer(self, cards: Cards, held: Mapping[str, int]) -> Iterator[Why]:
        """What makes `quantities` differ from the stock."""
        free = _less_held(cards, held)
        taken = cards.units - free
        for units in np.unique(taken[taken != 0]).tolist():
            yield Why("held", _about_held(units), taken == units)

        offered = self.quantities(cards, held)
        is_lowered = (free > 0) & (offered < free)
        if not is_lowered.any():
            return
        chosen = self._chosen_rules(cards)
        for place, rule in enumerate((*self.settings.rules, None)):
            buffer, cap = self._limits(rule)
            setting = f"Rule {place + 1} of `selection.rules`" if rule else None
            its = is_lowered & (chosen == place)
            is_capped = free - buffer > cap
            yield Why("selection", f"{setting or '`selection.cap`'} offers at most {cap:,}.", its & is_capped)
            yield Why("selection", f"{setting or '`selection.buffer`'} keeps {buffer:,} back.", its & ~is_capped)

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

    def left_out(self, cards: Cards, cents: Numbers) -> Iterator[Why]:
        """For each filter, the rows that fail it. `cents` are the final prices."""
        for text, rows in self.kinds_left_out(cards).items():
            yield Why("selection", text, rows)
        for each in self.filters:
            named = cards.trait(each.column, each.setting).among(each.names)
            trait = each.column.replace("_", " ").removesuffix("s")
            if each.excludes:
                yield Why("selection", f"Its {trait} is in `{each.setting}`.", named)
            else:
                yield Why("selection", f"Its {trait} is not in `{each.setting}`.", ~named)
        if self.never:
            yield Why("selection", "Its SKU is in `selection.exclude_skus`.", self.never.may_mean(cards.skus))
        lowest = self.settings.min_price
        if lowest is not None:
            text = f"Its price here would be below `selection.min_price`, {lowest:.2f}."
            yield Why("selection", text, ~in_band(cents, lowest, None))
        highest = self.settings.max_price
        if highest is not None:
            text = f"Its price here would be above `selection.max_price`, {highest:.2f}."
            yield Why("selection", text, ~in_band(cents, None, highest))

    def _chosen_rules(self, cards: Cards) -> Numbers:
        """For each row, the place of its rule. Those that match none get the place after the last."""
        whens = [rule.when for rule in self.settings.rules]
        return cards.first_match(whens, "selection.rules") if whens else np.zeros(len(cards), np.int64)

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


def _about_held(units: int) -> str:
    if units < 0:
        return f"{-units:,} came back from an order, which the inventory doesn't count yet."
    return f"{units:,} sold online, and {'is' if units == 1 else 'are'} held until the inventory shows that."
