"""Price cuts that wait.

A *steep* cut, to a fifth or less, waits for a person's approval. A *deep* one, of 40% or more, waits for the guard to
weigh it in a full sync.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listings.guard import is_deep_cut
from cardsync.listings.limits import limit_each
from cardsync.money import format_cents
from cardsync.stock.skus import looked_up
from cardsync.tabular.text import Flags, Numbers

# A price that falls to a fifth and loses this much is more often a slip than the market.
_STEEP_FACTOR = 5
_STEEP_CENTS = 1000
_NO_PRICE = 2**62


def is_steep_cut(changes: pd.DataFrame) -> Flags:
    return _is_steep(changes["old_price_cents"].to_numpy(), changes["price_cents"].to_numpy())


def is_covered_by(changes: pd.DataFrame, limits: Collection[Limit]) -> Flags:
    """Which changes are no steep cut from the price in their limit. An approval of 45.00 covers 40.00, and not 4.50."""
    prices = {limit.listing: limit.price_cents or 0 for limit in limits}
    return ~_is_steep(looked_up(changes["sku"], prices, _NO_PRICE), changes["price_cents"].to_numpy())


def steep_cuts(changes: pd.DataFrame, approvals: Collection[Limit]) -> list[Limit]:
    """A limit for each steep cut that nobody has approved, also of a card that is coming back on sale."""
    steep = changes[is_steep_cut(changes)]
    if steep.empty:
        return []
    waiting = steep.loc[~is_covered_by(steep, approvals), ["sku", "old_price_cents", "price_cents"]]
    limits = []
    for listing, old_cents, cents in waiting.itertuples(index=False):
        reason = (
            f"Its price would fall from {format_cents(old_cents)} to {format_cents(cents)}, so it keeps the old one. "
            "Correct the price in the inventory or, if it is right, approve it on the cardsync page."
        )
        limits.append(Limit(Cause.STEEP_CUT, reason, listing, price_cents=cents))
    return limits


def unweighed_cuts(changes: pd.DataFrame, approvals: Collection[Limit], weighed: Mapping[str, int]) -> list[Limit]:
    """A limit for each deep cut that no full sync has weighed. `weighed` has the prices that one has passed.

    An app that cuts every price does so one card at a time, and only a full sync sees them all together.
    """
    deep = changes[is_deep_cut(changes)]
    if deep.empty:
        return []
    has_passed = deep["price_cents"].to_numpy() >= looked_up(deep["sku"], weighed, _NO_PRICE)
    waits = ~(has_passed | is_covered_by(deep, approvals))
    reason = "Its price would fall by 40% or more, which waits for the next full sync."
    return limit_each(deep["sku"][waits], Cause.UNWEIGHED_CUT, reason)


def finding_of(cut: Limit) -> Finding:
    """Dismissing it approves the price, which is its subject."""
    return Finding(Kind.PRICE_DROP, format_cents(cut.price_cents or 0), cut.reason, cut.listing)


def _is_steep(old_cents: Numbers, cents: Numbers) -> Flags:
    return np.asarray((cents * _STEEP_FACTOR <= old_cents) & (old_cents - cents >= _STEEP_CENTS))
