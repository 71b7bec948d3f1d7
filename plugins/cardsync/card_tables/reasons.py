"""Puts into sentences what keeps each listing from being simply the stock at its rule's price."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cardsync.card_tables.arrays import is_in, with_other_amounts
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listing import WriteStatus
from cardsync.listings.known import are_on_sale
from cardsync.listings.limits import limited_changes
from cardsync.listings.planner import plan_changes
from cardsync.listings.planning import Planning
from cardsync.listings.selection import Why
from cardsync.listings.target import Target
from cardsync.money import format_cents
from cardsync.stock.skus import among
from cardsync.tabular.text import TEXT, Flags, Text, from_frame
from cardsync.vendors.marketplace import Match

_NAMED = 3


class Reason(NamedTuple):
    cause: str
    text: str


class Reasons:
    """The reasons of some cards. A card may have several, and its cause is that of the first."""

    def __init__(self, skus: Text, listings: Text) -> None:
        self._skus = skus
        self._listings = listings
        self._causes = np.full(len(skus), None, dtype=object)
        self._texts = np.full(len(skus), None, dtype=object)
        self._has_one = np.zeros(len(skus), dtype=bool)
        self._is_complete = np.zeros(len(skus), dtype=bool)

    @property
    def causes(self) -> pa.Array:
        return pa.array(self._causes, TEXT)

    @property
    def texts(self) -> pa.Array:
        return pa.array(self._texts, TEXT)

    def add(self, why: Why, *, is_all: bool = False) -> None:
        """`is_all` says that no other reason matters for these cards."""
        places = np.flatnonzero(why.rows & ~self._is_complete)
        first = places[~self._has_one[places]]
        further = places[self._has_one[places]]
        self._causes[first] = str(why.cause)
        self._texts[first] = why.text
        self._texts[further] += f" {why.text}"
        self._has_one[places] = True
        self._is_complete[places] = is_all

    def add_by_sku(self, reasons: Mapping[str, Reason]) -> None:
        self._add_each(self._skus, reasons, ~self._is_complete)

    def add_by_listing(self, reasons: Mapping[str, Reason], cards: Flags) -> None:
        self._add_each(self._listings, reasons, cards & ~self._is_complete)

    def add_sharing(self, is_offered: Flags) -> None:
        """Name the other SKUs of each listing that offers several."""
        names = self._listings.filter(is_offered)
        skus = self._skus.filter(is_offered)
        members = defaultdict(list)
        for name, sku in zip(names.to_pylist(), skus.to_pylist(), strict=True):
            members[name].append(sku)
        reasons = {}
        for sharers in members.values():
            if len(sharers) == 1:
                continue
            for sku in sharers:
                first_others = [other for other in sharers[: _NAMED + 1] if other != sku]
                others = ", ".join(first_others[:_NAMED])
                text = f"It is the same product as {others}, so they share one listing, at the highest of their prices."
                reasons[sku] = Reason("shared", text)
        self.add_by_sku(reasons)

    def _add_each(self, keys: Text, reasons: Mapping[str, Reason], cards: Flags) -> None:
        places = np.flatnonzero(is_in(keys, reasons) & cards)
        for place, key in zip(places.tolist(), keys.take(places).to_pylist(), strict=True):
            cause, text = reasons[key]
            if not self._has_one[place]:
                self._causes[place] = str(cause)
                self._texts[place] = text
            else:
                self._texts[place] += f" {text}"
        self._has_one[places] = True


def why_not_as_wanted(planning: Planning, target: Target, known: pd.DataFrame, match: Match) -> dict[str, Reason]:
    """Why each listing differs from what the account offers: a limit holds it, or its write failed or is to come."""
    differing = with_other_amounts(_amounts(known).filter(are_on_sale(known)), _amounts(match.listings))
    if not differing:
        return {}
    offered = match.listings[among(match.listings["sku"], differing)]
    changes = plan_changes(known[among(known["sku"], differing)], offered, [])

    reasons: dict[str, Reason] = {}
    for limits in _by_cause(planning.every_limit(target, known, match, changes)):
        by_listing = {limit.listing: limit for limit in limits}
        for_all = next((limit for limit in limits if limit.is_for_all), None)
        for name in changes["sku"][limited_changes(changes, limits)].tolist():
            # A limit on other listings holds nothing back, but a write may be needless for its own reasons.
            if limit := by_listing.get(name, for_all):
                reasons.setdefault(name, Reason(limit.cause, limit.reason))

    waiting = changes.loc[~among(changes["sku"], reasons), ["sku", "quantity", "price_cents"]]
    failures = _failures(planning) if len(waiting) else {}
    for name, quantity, cents in waiting.itertuples(index=False):
        wanted = f"be {quantity:,} at {format_cents(cents)}" if quantity else "be off sale"
        text = f"It should {wanted}, which the marketplace has not acknowledged yet."
        reasons[name] = failures.get(name) or Reason("not_sent", f"{text} The next sync sends that.")
    return reasons


def _amounts(listings: pd.DataFrame) -> pa.Table:
    numbers = {name: listings[name].to_numpy(np.int64) for name in ("quantity", "price_cents")}
    return pa.table({"sku": from_frame(listings["sku"]), **numbers})


def _by_cause(limits: list[Limit]) -> Iterator[list[Limit]]:
    """The limits, grouped by cause. Those on one listing come first, since they outlast one on all listings."""
    groups = defaultdict(list)
    for limit in limits:
        groups[limit.is_for_all, limit.cause].append(limit)
    for key in sorted(groups, key=lambda key: key[0]):
        yield groups[key]


def _failures(planning: Planning) -> dict[str, Reason]:
    """What the marketplace said of the writes that it didn't apply."""
    stores = planning.job.stores
    record = planning.baseline.record
    assert record
    failures = {}
    for item in stores.listings.unapplied(record.plan_id):
        if item.status != WriteStatus.POSTPONED:
            failures[item.sku] = Reason("not_sent", f"Its last change was not applied. {item.reason}")
    for limit in stores.limits.with_cause(Cause.REJECTED):
        failures[limit.listing] = Reason(limit.cause, limit.reason)
    return failures
