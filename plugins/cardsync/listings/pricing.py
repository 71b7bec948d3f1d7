"""The store's price rules, in whole numbers so that every cent is exact."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from cardsync.listings.base_prices import KINDS, Base, BasePrices
from cardsync.listings.cards import Cards, SkuList
from cardsync.settings.pricing import PriceRule, Pricing, Rounding, When
from cardsync.tabular.text import Numbers

_LONGEST_LABEL = 80


@dataclass(frozen=True)
class Formula:
    """How a source's price becomes a listed one. Amounts are in cents."""

    factor: Fraction
    step: int
    rounding: Rounding
    ending: int | None
    floor: int

    def apply(self, cents: Numbers) -> Numbers:
        """Exchanged and marked up, rounded once, taken up to the ending, and raised to the floor. No price stays 0."""
        per_step = self.factor / self.step
        lift = {"down": 0, "nearest": per_step.denominator, "up": 2 * per_step.denominator - 1}[self.rounding]
        # Python's integers, because a rate with many decimals would overflow 64 bits.
        steps = (cents.astype(object) * 2 * per_step.numerator + lift) // (2 * per_step.denominator)
        final = np.maximum(steps.astype(np.int64), 1) * self.step
        if self.ending is not None:
            final += (self.ending - final) % 100
        return np.where(cents > 0, np.maximum(final, self.floor), 0)


_UNCHANGED = Formula(Fraction(1), 1, "nearest", None, 1)


@dataclass(frozen=True, eq=False)
class Overrides:
    """Final prices by SKU."""

    listed: SkuList
    cents: Numbers
    """For each of `listed.skus`."""

    def find(self, cards: Cards) -> tuple[Numbers, Numbers]:
        """The rows that an override may mean, and each one's price: 0 where the SKU is only nearly the same."""
        near = self.listed.may_mean(cards.skus)
        places = pc.index_in(cards.skus.filter(near), self.listed.skus).fill_null(-1).to_numpy()
        return np.flatnonzero(near), np.append(self.cents, 0)[places]


@dataclass(frozen=True, eq=False)
class PriceList:
    whens: tuple[When, ...]
    formulas: tuple[Formula, ...]
    """One for each `when`, and then the default."""
    bases: tuple[Base, ...]
    """One for each formula."""
    overrides: Overrides | None
    labels: pd.CategoricalDtype
    """One for each formula, and then the overrides'. With market prices, each formula has one for each of KINDS."""

    @classmethod
    def of(cls, pricing: Pricing, rate: Decimal, overrides: Overrides | None) -> "PriceList":
        whens = tuple(rule.when for rule in pricing.rules)
        formulas = tuple(_formula(pricing, rule, rate) for rule in (*pricing.rules, None))
        bases = tuple(_base(pricing, rule) for rule in (*pricing.rules, None))
        labels = [label(number, when) for number, when in enumerate(whens, 1)]
        labels.append("default")
        if _follows_the_market(bases):
            labels = [f"{name}; {kind} price" for name in labels for kind in KINDS]
        return cls(whens, formulas, bases, overrides, pd.CategoricalDtype([*labels, "override"]))

    @property
    def base(self) -> Base:
        """That of the cards which no rule matches."""
        return self.bases[-1]

    def prices(self, cards: Cards) -> tuple[Numbers, pd.Categorical]:
        """Each row's final price in cents, which is 0 if it has none that can be trusted, and what made it."""
        if _follows_the_market(self.bases):
            chosen = cards.first_match(self.whens, "pricing.rules")
            base = self._base_prices(cards, chosen)
            cents = self._by_formula(base.cents, chosen)
            chosen = chosen * len(KINDS) + base.kinds
        elif self.whens:
            chosen = cards.first_match(self.whens, "pricing.rules")
            cents = self._by_formula(cards.cents, chosen)
        else:
            chosen = np.zeros(len(cards), np.int8)
            cents = cards.cents
            if self.formulas[0] != _UNCHANGED:
                codes, distinct = cards.distinct_cents
                cents = self.formulas[0].apply(distinct)[codes]
        if self.overrides:
            rows, fixed = self.overrides.find(cards)
            cents = cents.copy()
            cents[rows] = fixed
            chosen[rows] = len(self.labels.categories) - 1
        return cents, pd.Categorical.from_codes(chosen, dtype=self.labels, validate=False)

    def _base_prices(self, cards: Cards, chosen: Numbers) -> BasePrices:
        """Each row's price by the base of the rule that it matches."""
        cents = np.zeros(len(cards), np.int64)
        kinds = np.zeros(len(cards), np.int64)
        for base in dict.fromkeys(self.bases):
            has_this_base = np.array([each == base for each in self.bases])[chosen]
            found = base.of(cards.stock)
            cents[has_this_base] = found.cents[has_this_base]
            kinds[has_this_base] = found.kinds[has_this_base]
        return BasePrices(cents, kinds)

    def _by_formula(self, base_cents: Numbers, chosen: Numbers) -> Numbers:
        """Works out each distinct pair of a price and a formula once."""
        codes, pairs = pd.factorize(base_cents * len(self.formulas) + chosen)
        cents, places = np.divmod(pairs, len(self.formulas))
        for place in np.unique(places).tolist():
            ours = places == place
            cents[ours] = self.formulas[place].apply(cents[ours])
        final: Numbers = cents[codes]
        return final


def label(number: int, when: When) -> str:
    """A rule's short name, as in `rule 2: game pokemon, from 5.00`."""
    parts = [f"{column} {' or '.join(names)}" for column, names in when.names.items()]
    bounds = {"from": when.min_price, "up to": when.max_price}
    parts += [f"{word} {price:.2f}" for word, price in bounds.items() if price is not None]
    whole = f"rule {number}: {', '.join(parts)}"
    return whole if len(whole) <= _LONGEST_LABEL else f"{whole[: _LONGEST_LABEL - 3]}..."


def _follows_the_market(bases: tuple[Base, ...]) -> bool:
    return not all(base.is_always_own for base in bases)


def _base(pricing: Pricing, rule: PriceRule | None) -> Base:
    if rule is None:
        return Base(pricing.base, pricing.at_least)
    at_least = rule.at_least if "at_least" in rule.model_fields_set else pricing.at_least
    return Base(rule.base or pricing.base, at_least)


def _formula(pricing: Pricing, rule: PriceRule | None, rate: Decimal) -> Formula:
    keys = pricing
    if rule:
        changes = {name: value for name, value in rule if name != "when" and value is not None}
        if rule.round_to or "ending" in rule.model_fields_set:
            changes["ending"] = rule.ending
        keys = pricing.model_copy(update=changes)
    factor = Fraction(rate) * (1 + Fraction(keys.markup_percent) / 100)
    floor = int(keys.floor * 100)
    if keys.ending is not None:
        # Rounding to a step first could pass an ending: 4.90 would become 5.00, and then 5.99.
        return Formula(factor, 1, "nearest", int(keys.ending * 100), floor)
    return Formula(factor, int(keys.round_to * 100), keys.rounding, None, floor)
