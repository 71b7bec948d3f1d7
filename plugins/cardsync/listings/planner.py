"""Decides which writes bring the listings to what is offered, and in what order. It reads nothing but its arguments.

It works as well on a few listings as on all: give it only their rows of `known` and `offered`.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pandas as pd

from cardsync.inventory.keys import places_in
from cardsync.ledger.stores.limits import Limit
from cardsync.listings.diff import diff
from cardsync.listings.limits import caps, clamp
from cardsync.tabular.text import Numbers, from_frame

# With more removals than a request takes, a card that has sold must not wait behind them.
_ONE_REQUEST = 500


class Urgency(IntEnum):
    REDUCTION = 0
    PRICE_RISE = 1
    OTHER = 2


def plan_changes(known: pd.DataFrame, offered: pd.DataFrame, limits: Sequence[Limit]) -> pd.DataFrame:
    """The columns of `diff` for the managed listings, with `price_rule` and the baseline's own columns.

    A listing that comes back on sale has the price that it went off with as its `old_price_cents`.
    """
    managed = known if known["managed"].all() else known[known["managed"]]
    needs_a_look = managed["dirty"].to_numpy()
    if limits:
        needs_a_look = needs_a_look | (managed["quantity"].to_numpy() > caps(managed["sku"], limits))
    changes = diff(managed, offered, resend=needs_a_look, carry_new=["price_rule"])
    return clamp(_with_history(changes, managed), limits)


def urgencies(quantity: Numbers, old_quantity: Numbers, price: Numbers, old_price: Numbers) -> Numbers:
    is_reduction = (quantity == 0) | (quantity < old_quantity)
    is_price_rise = (old_quantity > 0) & (price > old_price)
    return np.select([is_reduction, is_price_rise], [Urgency.REDUCTION, Urgency.PRICE_RISE], Urgency.OTHER)


def urgencies_of(changes: pd.DataFrame) -> Numbers:
    columns = ("quantity", "old_quantity", "price_cents", "old_price_cents")
    return urgencies(*(changes[name].to_numpy() for name in columns))


def most_urgent_first(changes: pd.DataFrame) -> pd.DataFrame:
    """The changes in the order to send them: reductions, price rises, and then the rest.

    Removals lead the reductions, unless they fill more than one request. Then sold cards lead.
    """
    urgency = urgencies_of(changes)
    is_removal = changes["quantity"].to_numpy() == 0
    is_sold = (changes["sold"].to_numpy() > 0) & (urgency == Urgency.REDUCTION)
    # `lexsort` sorts by its last key first.
    if is_removal.sum() > _ONE_REQUEST:
        order = np.lexsort([~is_removal, ~is_sold, urgency])
    else:
        order = np.lexsort([~is_sold, ~is_removal, urgency])
    is_in_order = (order[1:] > order[:-1]).all()
    return (changes if is_in_order else changes.take(order)).reset_index(drop=True)


def more_listings(changes: pd.DataFrame) -> int:
    """How many more listings there are once these changes are applied."""
    return int((changes["quantity"] > 0).sum() - (changes["old_quantity"] > 0).sum())


def _with_history(changes: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Add what the baseline knows of each listing that is off sale or in doubt."""
    notable = known[known["dirty"].to_numpy() | (known["quantity"].to_numpy() == 0)]
    places = np.full(len(changes), -1)
    if len(notable) and len(changes):
        places = places_in(from_frame(changes["sku"]), from_frame(notable["sku"]))

    def of_each(column: str) -> Numbers:
        # The place -1 finds the 0 at the end.
        return np.asarray(np.append(notable[column].to_numpy(np.int64), 0)[places])

    return changes.assign(
        old_price_cents=np.maximum(changes["old_price_cents"].to_numpy(), of_each("price_cents")),
        dirty=of_each("dirty").astype(bool),
        changed_here=of_each("changed_here").astype(bool),
        sold=of_each("sold"),
        sold_here=of_each("sold_here").clip(min=0),
    )
