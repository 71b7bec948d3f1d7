"""What each limit does to the changes of a plan. It reads nothing but its arguments.

No limit keeps a sold card on sale: under each of them, a listing still falls to what is left of the stock.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from cardsync.inventory.columns import CARD
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.stock.skus import among, looked_up
from cardsync.tabular.text import Flags, Numbers

_NO_CAP = np.iinfo(np.int64).max


class Quantity(Enum):
    FOLLOWS_STOCK = auto()
    NEVER_RISES = auto()
    """The stock is believed, but the listing is given no more than it has."""
    NO_NEW_COPIES = auto()
    """Copies that the stock has gained are not believed, so they don't even take the place of those that sold."""
    FOLLOWS_SALES = auto()
    """The stock is not believed, so the listing keeps its quantity, less what has been ordered since."""
    STAYS_OR_GOES = auto()
    """The listing may have sold more than we know, so any quantity that we sent could raise it. Only 0 is safe."""


class Price(Enum):
    FOLLOWS_RULES = auto()
    NEVER_FALLS = auto()
    STAYS = auto()
    """The words that describe the card stay too."""


@dataclass(frozen=True)
class Effect:
    """A limit with a `most` also caps the quantity at that."""

    quantity: Quantity = Quantity.FOLLOWS_STOCK
    price: Price = Price.FOLLOWS_RULES


EFFECTS: dict[str, Effect] = {
    Cause.CLOSED: Effect(),
    Cause.MOVED: Effect(),
    Cause.UNREADABLE_ORDER: Effect(),
    Cause.ORDERS_UNREAD: Effect(Quantity.NEVER_RISES),
    Cause.STOCK_UNREAD: Effect(Quantity.NO_NEW_COPIES, Price.NEVER_FALLS),
    Cause.OWN_ORDERS_UNREAD: Effect(Quantity.STAYS_OR_GOES, Price.STAYS),
    Cause.NO_RULES: Effect(Quantity.NEVER_RISES, Price.STAYS),
    Cause.OLD_SETTINGS: Effect(Quantity.NEVER_RISES, Price.STAYS),
    Cause.STOPPED: Effect(Quantity.NO_NEW_COPIES, Price.STAYS),
    Cause.CUTS_STOPPED: Effect(Quantity.NEVER_RISES, Price.NEVER_FALLS),
    Cause.NO_STOCK: Effect(Quantity.FOLLOWS_SALES, Price.STAYS),
    Cause.UNREADABLE_ROW: Effect(Quantity.FOLLOWS_SALES, Price.STAYS),
    Cause.DOUBTED_ROW: Effect(Quantity.FOLLOWS_SALES, Price.STAYS),
    Cause.TRIAL: Effect(Quantity.FOLLOWS_SALES, Price.STAYS),
    Cause.REJECTED: Effect(Quantity.FOLLOWS_SALES, Price.STAYS),
    Cause.STEEP_CUT: Effect(price=Price.NEVER_FALLS),
    Cause.UNWEIGHED_CUT: Effect(price=Price.NEVER_FALLS),
}


def limit_each(listings: "pd.Series[str]", cause: Cause, reason: str) -> list[Limit]:
    return [Limit(cause, reason, listing) for listing in listings.tolist()]


def caps(listings: "pd.Series[str]", limits: Collection[Limit]) -> Numbers:
    """The most that each listing may offer."""
    for_all = _NO_CAP
    by_listing: dict[str, int] = {}
    for limit in limits:
        if limit.most is None:
            continue
        if limit.is_for_all:
            for_all = min(for_all, limit.most)
        else:
            by_listing[limit.listing] = min(limit.most, by_listing.get(limit.listing, _NO_CAP))
    return np.minimum(looked_up(listings, by_listing, _NO_CAP), for_all)


def clamp(changes: pd.DataFrame, limits: Sequence[Limit]) -> pd.DataFrame:
    """The changes that the limits allow. The frame has the columns that `planner.plan_changes` gives."""
    if not limits or changes.empty:
        return changes
    under = _listings_under(changes["sku"], limits)
    old_quantity = changes["old_quantity"].to_numpy()
    old_price = changes["old_price_cents"].to_numpy()
    offered = changes["quantity"].to_numpy()
    offered_price = changes["price_cents"].to_numpy()

    unsold = (old_quantity - changes["sold"].to_numpy()).clip(min=0)
    left_there = (old_quantity - changes["sold_here"].to_numpy()).clip(min=0)
    quantity = np.where(under[Quantity.FOLLOWS_SALES], unsold, offered)
    quantity = np.where(under[Quantity.NO_NEW_COPIES], np.minimum(quantity, unsold), quantity)
    may_not_rise = under[Quantity.NEVER_RISES] | under[Quantity.STAYS_OR_GOES]
    quantity = np.where(may_not_rise, np.minimum(quantity, left_there), quantity)
    quantity = np.minimum(quantity, caps(changes["sku"], limits))

    must_go = under[Quantity.STAYS_OR_GOES] & (quantity < left_there)
    quantity = np.where(must_go, 0, quantity)
    must_stay = under[Quantity.STAYS_OR_GOES] & (quantity > 0)

    # A removal keeps its price, in case the marketplace puts a cancelled order's card back on sale.
    keeps_price = (under[Price.STAYS] | (quantity == 0)) & (old_price > 0)
    price = np.where(under[Price.NEVER_FALLS], np.maximum(offered_price, old_price), offered_price)
    price = np.where(keeps_price, old_price, price)

    clamped = changes.assign(quantity=quantity, price_cents=price)
    clamped = _with_old_cards(clamped, keeps_price & (old_quantity > 0))

    # A dirty listing is sent again even as it is, but not if it is only a limit that keeps it as it is.
    is_limited = (quantity != offered) | (price != offered_price) | under[Quantity.FOLLOWS_SALES]
    # A cancellation puts its cards back on sale there, also one that is missing or that the counter has sold since.
    may_offer_too_many = (changes["sold"].to_numpy() > 0) | changes["changed_here"].to_numpy()
    is_resent = changes["dirty"].to_numpy() & (may_offer_too_many | ~is_limited)
    is_sent = (is_resent | _changes_something(clamped)) & ~must_stay
    return _named_anew(clamped[is_sent])


def limited_changes(changes: pd.DataFrame, limits: Sequence[Limit]) -> Flags:
    """Which of the changes the limits don't let through as they are."""
    amounts = ["quantity", "price_cents"]
    allowed = clamp(changes, limits)[amounts].reindex(changes.index)
    is_on_sale = changes["quantity"] > 0
    has_another_price = is_on_sale & (allowed["price_cents"] != changes["price_cents"])
    return np.asarray((allowed["quantity"] != changes["quantity"]) | has_another_price)


def _listings_under(listings: "pd.Series[str]", limits: Sequence[Limit]) -> dict[Quantity | Price, Flags]:
    """For each rule about quantities or prices, which of the listings some limit puts under it."""
    named: dict[Quantity | Price, list[str]] = defaultdict(list)
    for_all: set[Quantity | Price] = set()
    for limit in limits:
        effect = EFFECTS[limit.cause]
        for rule in (effect.quantity, effect.price):
            if limit.is_for_all:
                for_all.add(rule)
            else:
                named[rule].append(limit.listing)
    rules: list[Quantity | Price] = [*Quantity, *Price]
    return {rule: among(listings, named[rule]) | (rule in for_all) for rule in rules}


def _with_old_cards(changes: pd.DataFrame, kept: Flags) -> pd.DataFrame:
    if not kept.any():
        return changes
    return changes.assign(**{name: changes[name].where(~kept, changes[f"old_{name}"]) for name in CARD})


def _changes_something(changes: pd.DataFrame) -> Flags:
    quantity = changes["quantity"].to_numpy()
    differs = quantity != changes["old_quantity"].to_numpy()
    is_on_sale = quantity > 0
    differs |= is_on_sale & (changes["price_cents"].to_numpy() != changes["old_price_cents"].to_numpy())
    if (is_on_sale & ~differs).any():
        for name in CARD:
            differs |= is_on_sale & (changes[name].fillna("") != changes[f"old_{name}"].fillna("")).to_numpy()
    return np.asarray(differs)


def _named_anew(changes: pd.DataFrame) -> pd.DataFrame:
    is_removal = changes["quantity"].to_numpy() == 0
    is_addition = changes["old_quantity"].to_numpy() == 0
    names = np.select([is_removal, is_addition], ["removed", "added"], "changed")
    return changes.assign(change=pd.array(names, dtype="str"))
