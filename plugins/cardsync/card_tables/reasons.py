"""Puts into sentences what keeps each listing from being simply the stock at its rule's price."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardsync.inventory.keys import places_in
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listing import WriteStatus
from cardsync.listings.known import is_live
from cardsync.listings.limits import held_back
from cardsync.listings.planner import plan_changes
from cardsync.listings.planning import Planning
from cardsync.listings.selection import Why
from cardsync.listings.target import Target
from cardsync.money import format_cents
from cardsync.stock.skus import among
from cardsync.tabular.text import Flags, from_frame
from cardsync.vendors.marketplace import Match

_NAMED = 3
_AMOUNTS = ["quantity", "price_cents"]


class Reason(NamedTuple):
    cause: str
    text: str


class Reasons:
    """The reasons of some cards. A card may have several, and its cause is that of the first."""

    def __init__(self, skus: "pd.Series[str]", listings: "pd.Series[str]") -> None:
        self._skus = skus
        self._listings = listings
        self._causes = np.full(len(skus), None, dtype=object)
        self._texts = np.full(len(skus), None, dtype=object)
        self._has_one = np.zeros(len(skus), dtype=bool)
        self._is_complete = np.zeros(len(skus), dtype=bool)

    @property
    def causes(self) -> "pd.Series[str]":
        return pd.Series(self._causes, dtype=object)

    @property
    def texts(self) -> "pd.Series[str]":
        return pd.Series(self._texts, dtype=object)

    def add(self, why: Why, *, is_all: bool = False) -> None:
        """`is_all` says that no other reason matters for these cards."""
        places = np.flatnonzero(why.rows & ~self._is_complete)
        first, further = places[~self._has_one[places]], places[self._has_one[places]]
        self._causes[first] = str(why.cause)
        self._texts[first] = why.text
        self._texts[further] += f" {why.text}"
        self._has_one[places] = True
        self._is_complete[places] = is_all

    def add_by_sku(self, cause: str, rows: pd.DataFrame) -> None:
        """The rows have `sku` and `reason`."""
        if len(rows):
            by_sku = {sku: Reason(cause, text) for sku, text in rows[["sku", "reason"]].itertuples(index=False)}
            self._add_each(self._skus, by_sku, ~self._is_complete)

    def add_by_listing(self, reasons: Mapping[str, Reason], cards: Flags) -> None:
        self._add_each(self._listings, reasons, cards & ~self._is_complete)

    def add_sharing(self, is_offered: Flags) -> None:
        """Name the other SKUs of each listing that offers several."""
        names = self._listings[is_offered]
        shared = names[names.duplicated(keep=False)]
        members = defaultdict(list)
        for name, sku in zip(shared.tolist(), self._skus[shared.index].tolist(), strict=True):
            members[name].append(sku)
        reasons = {}
        for skus in members.values():
            for sku in skus:
                others = ", ".join([other for other in skus[: _NAMED + 1] if other != sku][:_NAMED])
                text = f"It is the same product as {others}, so they share one listing, at the highest of their prices."
                reasons[sku] = Reason("shared", text)
        self._add_each(self._skus, reasons, ~self._is_complete)

    def _add_each(self, keys: "pd.Series[str]", reasons: Mapping[str, Reason], cards: Flags) -> None:
        places = np.flatnonzero(among(keys, reasons) & cards)
        for place, key in zip(places.tolist(), keys.take(places).tolist(), strict=True):
            cause, text = reasons[key]
            if not self._has_one[place]:
                self._causes[place] = str(cause)
                self._texts[place] = text
            else:
                self._texts[place] += f" {text}"
        self._has_one[places] = True


def why_not_as_wanted(planning: Planning, target: Target, known: pd.DataFrame, match: Match) -> dict[str, Reason]:
    """For each listing that differs from what the account offers, the limit that holds it there, or that it waits."""
    differing = with_other_amounts(known.loc[is_live(known), ["sku", *_AMOUNTS]], match.listings, _AMOUNTS)
    if not differing:
        return {}
    offered = match.listings[among(match.listings["sku"], differing)]
    changes = plan_changes(known[among(known["sku"], differing)], offered, [])

    reasons: dict[str, Reason] = {}
    for limits in _by_cause(planning.every_limit(target, known, match, changes)):
        by_listing = {limit.listing: limit for limit in limits}
        for_all = next((limit for limit in limits if limit.is_for_all), None)
        for name in changes["sku"][held_back(changes, limits)].tolist():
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


def with_other_amounts(old: pd.DataFrame, new: pd.DataFrame, amounts: Sequence[str]) -> set[str]:
    """The listings that only one of the frames has, or that differ in one of these columns."""
    if old.empty or new.empty:
        return {*old["sku"].tolist(), *new["sku"].tolist()}
    places = places_in(from_frame(new["sku"]), from_frame(old["sku"]))
    differs = places < 0
    for name in amounts:
        differs |= new[name].to_numpy() != old[name].to_numpy()[places]
    is_gone = np.ones(len(old), dtype=bool)
    is_gone[places[places >= 0]] = False
    return {*new["sku"][differs].tolist(), *old["sku"][is_gone].tolist()}


def _by_cause(limits: list[Limit]) -> Iterator[list[Limit]]:
    """Those about one listing come first, since they will still stand when one on all listings has gone."""
    groups = defaultdict(list)
    for limit in limits:
        groups[limit.is_for_all, limit.cause].append(limit)
    for key in sorted(groups, key=lambda key: key[0]):
        yield groups[key]


def _failures(planning: Planning) -> dict[str, Reason]:
    """What the marketplace said of the writes that it didn't apply."""
    stores, record = planning.job.stores, planning.baseline.record
    assert record
    failures = {}
    for item in stores.listings.unapplied(record.plan_id):
        if item.status != WriteStatus.POSTPONED:
            failures[item.sku] = Reason("not_sent", f"Its last change was not applied. {item.reason}")
    for limit in stores.limits.with_cause(Cause.REJECTED):
        failures[limit.listing] = Reason(limit.cause, limit.reason)
    return failures
