"""Decides which writes bring the listings to what is offered, and in what order. It reads nothing but its arguments.

It works as well on a few SKUs as on all: give it only their rows of `known` and `offered`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cardsync.inventory.columns import LISTING
from cardsync.ledger.stores.listings import Scope
from cardsync.listings.diff import diff
from cardsync.listings.guard import Risk, Violation, steep_drop
from cardsync.stock.skus import among, looked_up
from cardsync.tabular.text import Flags

_NO_LIMIT = 2**62


@dataclass(frozen=True)
class DiffFilters:
    unreadable: Mapping[str, int | None] = field(default_factory=dict)
    """A row that could not be read is not an absent row. Its listing can only go down: to this, or by its sales."""
    frozen: Collection[str] = ()
    """These are on an order that could not be read. No quantity is known to be safe, so a lower one is a removal."""
    sold_elsewhere: Collection[str] = ()
    """These are on another account's order that could not be read. It hasn't lowered them here, so they are removed."""
    ceilings: Mapping[str, int] = field(default_factory=dict)
    """These may have been bought by an order that hasn't shown yet, so they are listed at no more than this."""
    only: Collection[str] | None = None


def plan_changes(known: pd.DataFrame, offered: pd.DataFrame, filters: DiffFilters) -> pd.DataFrame:
    """The columns of `diff`, for the managed listings. Also `unsold`, and `price_rule` if `offered` has it."""
    managed = known if known["managed"].all() else known[known["managed"]]
    # With a ceiling of 0 the listing is gone already, so its write is left out instead.
    if ceilings := {sku: most for sku, most in filters.ceilings.items() if most}:
        capped = np.minimum(offered["quantity"], looked_up(offered["sku"], ceilings, _NO_LIMIT))
        offered = offered.assign(quantity=capped)
    if filters.sold_elsewhere:
        offered = offered[~among(offered["sku"], filters.sold_elsewhere)]
    changes = diff(managed, offered, resend=managed["dirty"].to_numpy(), carry_old=["unsold"], carry_new=["price_rule"])
    if filters.unreadable:
        limits = {sku: limit for sku, limit in filters.unreadable.items() if limit is not None}
        limits |= dict.fromkeys(filters.sold_elsewhere, 0)
        lowered = reductions(managed[among(managed["sku"], filters.unreadable)], limits)
        changes = pd.concat([changes[~among(changes["sku"], filters.unreadable)], lowered], ignore_index=True)
    return _filtered(changes, filters)


def reductions(listings: pd.DataFrame, limits: Mapping[str, int] = {}) -> pd.DataFrame:
    """The changes that take sold units off these listings, and keep each within its limit, at the old prices."""
    quantity = np.minimum(listings["unsold"].to_numpy(), looked_up(listings["sku"], limits, _NO_LIMIT))
    lower = listings["managed"].to_numpy() & (quantity < listings["quantity"].to_numpy())
    target = listings.loc[lower & (quantity > 0), LISTING].assign(quantity=quantity[lower & (quantity > 0)])
    return diff(listings[lower], target, carry_old=["unsold"])


def restricted(known: pd.DataFrame, changes: pd.DataFrame, scope: str, filters: DiffFilters) -> pd.DataFrame:
    """What may still be sent of these changes in a narrower scope. Sold cards come off whatever the changes are."""
    removals = changes[changes["change"] == "removed"]
    lower = changes[changes["quantity"] < changes["old_quantity"]]
    limits = dict(zip(lower["sku"].tolist(), lower["quantity"].tolist(), strict=True))
    limits |= dict.fromkeys(filters.sold_elsewhere, 0)
    rest = _filtered(reductions(known[~among(known["sku"], removals["sku"])], limits), filters)
    allowed = rest if scope == Scope.REDUCTIONS else rest[rest["change"] == "removed"]
    return pd.concat([removals, allowed], ignore_index=True)


def undoubted(changes: pd.DataFrame, violations: Sequence[Violation]) -> pd.DataFrame:
    """The changes, without the kinds of reduction that the guard doubts."""
    doubts = {risk for violation in violations for risk in violation.doubts}
    removal = (changes["change"] == "removed").to_numpy()
    return changes[~np.where(removal, Risk.REMOVED in doubts, Risk.FEWER in doubts)]


def price_drops(changes: pd.DataFrame, approved: Mapping[str, int]) -> Flags:
    """Which changes cut a live listing's price steeply, to a price that no person has approved."""
    steep = steep_drop(changes["old_price_cents"], changes["price_cents"]) & (changes["change"] == "changed").to_numpy()
    if not steep.any():
        return steep
    accepted = pd.Series(looked_up(changes["sku"], approved, _NO_LIMIT), changes.index)
    return np.asarray(steep & steep_drop(accepted, changes["price_cents"]))


def at_old_prices(known: pd.DataFrame, changes: pd.DataFrame, kept: Flags) -> pd.DataFrame:
    """The changes, with the flagged ones at their old price, and without those that then change nothing."""
    changes = changes.assign(price_cents=changes["price_cents"].where(~kept, changes["old_price_cents"]))
    rows = changes[kept]
    differs = among(rows["sku"], known["sku"][known["dirty"]])
    for name in LISTING[1:]:
        differs |= (rows[name].fillna("") != rows[f"old_{name}"].fillna("")).to_numpy()
    return changes[~among(changes["sku"], rows["sku"][~differs])]


def more_listings(changes: pd.DataFrame) -> int:
    """How many more listings there are once these changes are applied."""
    return int((changes["quantity"] > 0).sum() - (changes["old_quantity"] > 0).sum())


def most_urgent_first(changes: pd.DataFrame) -> pd.DataFrame:
    """The changes in the order to send them: removals, then lower quantities, then the rest."""
    removal, lower = changes["change"] == "removed", changes["quantity"] < changes["old_quantity"]
    urgency = np.select([removal.to_numpy(), lower.to_numpy()], [0, 1], 2)
    in_order = (urgency[1:] >= urgency[:-1]).all()
    return (changes if in_order else changes.take(np.argsort(urgency, kind="stable"))).reset_index(drop=True)


def _filtered(changes: pd.DataFrame, filters: DiffFilters) -> pd.DataFrame:
    if filters.frozen:
        lower = among(changes["sku"], filters.frozen) & (changes["quantity"] < changes["old_quantity"]).to_numpy()
        removal = {"change": "removed", "quantity": 0, "price_cents": changes["old_price_cents"]}
        changes = changes.assign(**{name: changes[name].mask(lower, value) for name, value in removal.items()})
    skus, quantity = changes["sku"], changes["quantity"].to_numpy()
    allowed = (quantity == 0) | ~among(skus, filters.frozen)
    allowed &= quantity <= looked_up(skus, filters.ceilings, _NO_LIMIT)
    if filters.only is not None:
        allowed &= among(skus, filters.only)
    return changes if allowed.all() else changes[allowed]
