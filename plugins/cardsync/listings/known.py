"""What is known of the listings, and how a sale or the marketplace's answer changes that. It has only pure functions.

A frame of known listings has the LISTING columns, as the marketplace last acknowledged them, and these:

- `sku` is the listing's name. At Mana Pool, several of the store's SKUs may share one.
- `managed`: its SKU has been in the inventory. A managed listing that was removed stays, with quantity 0.
- `dirty`: the marketplace may have something else, so the listing is sent again whatever the diff says.
- `sold`: the units that have been ordered on any account since.
- `sold_here`: the units that have been ordered on this one, which the marketplace has taken off by itself.
  It is negative while a read has shown more units gone than the known orders explain.
- `changed_here`: one of its own orders has changed since, so the marketplace may have moved the quantity either way.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardsync.inventory.columns import LISTING
from cardsync.listing import Unapplied, WriteStatus
from cardsync.stock.skus import among, looked_up
from cardsync.tabular.text import Flags, Numbers


@dataclass(frozen=True)
class Sales:
    """By listing, what was ordered between two revisions of the holds. Each whose orders changed is there."""

    anywhere: Mapping[str, int]
    """Less what was cancelled."""
    here: Mapping[str, int]
    """Cancelled units count too, since the marketplace need not put them back on sale."""
    skus: Collection[str]
    """The rows that the orders name."""


NO_SALES = Sales({}, {}, ())


def as_known(listings: pd.DataFrame, *, managed: bool | Flags) -> pd.DataFrame:
    """Listings that the marketplace has just acknowledged or shown."""
    return listings[LISTING].assign(managed=managed, dirty=False, sold=0, sold_here=0, changed_here=False)


def are_on_sale(known: pd.DataFrame) -> Flags:
    return np.asarray(known["managed"].to_numpy() & (known["quantity"].to_numpy() > 0))


def left_there(known: pd.DataFrame) -> Numbers:
    """What each listing still offers, now that the marketplace has taken its own sales off."""
    taken_off = known["sold_here"].to_numpy().clip(min=0)
    return np.asarray((known["quantity"].to_numpy() - taken_off).clip(min=0))


def with_sales(known: pd.DataFrame, sales: Sales) -> pd.DataFrame:
    """A listing that an order has touched becomes dirty, since our last write may have landed after the sale."""
    is_touched = among(known["sku"], sales.anywhere)
    if not is_touched.any():
        return known
    touched = known["sku"][is_touched]
    ordered_here = looked_up(touched, sales.here, 0)
    sold_here = known["sold_here"].to_numpy(copy=True)
    # A read of the listing showed this sale before its order came, so the quantity is without it already.
    seen_already = np.minimum(ordered_here, (-sold_here[is_touched]).clip(min=0))
    sold_here[is_touched] += ordered_here
    sold = known["sold"].to_numpy(copy=True)
    sold[is_touched] += looked_up(touched, sales.anywhere, 0) - seen_already
    is_ordered_here = among(known["sku"], sales.here)
    # Another marketplace's order can't put a card back on a listing that is off sale here.
    may_offer_too_many = is_ordered_here | (known["quantity"].to_numpy() > 0)
    return known.assign(
        dirty=known["dirty"].to_numpy() | (is_touched & may_offer_too_many),
        sold=sold.clip(min=0),
        sold_here=sold_here,
        changed_here=known["changed_here"].to_numpy() | is_ordered_here,
    )


def with_live_quantities(known: pd.DataFrame, live: Numbers) -> pd.DataFrame:
    """The listings with the quantities that were just read. Sales that those already show no longer count."""
    sold = known["sold"].to_numpy()
    sold_here = known["sold_here"].to_numpy()
    unsold = known["quantity"].to_numpy() - sold
    still_to_take_off = np.minimum(sold, live - unsold).clip(min=0)
    newly_gone = (np.minimum(unsold, left_there(known)) - live).clip(min=0)
    awaiting_an_order = (-sold_here).clip(min=0) + newly_gone
    return known.assign(quantity=live, sold=still_to_take_off, sold_here=-awaiting_an_order)


def with_answers(
    known: pd.DataFrame, sent: pd.DataFrame, answered: Flags, failed: Collection[Unapplied]
) -> pd.DataFrame:
    """Apply a plan's rows. One with no answer may have been sent too, since a power cut can undo acknowledgements."""
    is_applied = answered & ~among(sent["sku"], [item.sku for item in failed])
    applied = as_known(sent if is_applied.all() else sent[is_applied], managed=True)
    rest = known[~among(known["sku"], applied["sku"])]
    if not is_applied.all():
        rest = _with_failures(rest, sent[~is_applied], failed)
    return pd.concat([rest, applied], ignore_index=True)


def _with_failures(known: pd.DataFrame, unapplied: pd.DataFrame, failed: Collection[Unapplied]) -> pd.DataFrame:
    never_listed = unapplied[~among(unapplied["sku"], known["sku"])]
    known = pd.concat([known, as_known(never_listed, managed=True).assign(quantity=0)], ignore_index=True)
    is_in_plan = among(known["sku"], unapplied["sku"])
    # A rejection leaves the listing exactly as it was.
    is_rejected = among(known["sku"], [item.sku for item in failed if item.status == WriteStatus.REJECTED])
    known = known.assign(
        managed=known["managed"].to_numpy() | is_in_plan,
        dirty=known["dirty"].to_numpy() | (is_in_plan & ~is_rejected),
    )

    read = {item.sku: item.live_quantity for item in failed if item.live_quantity is not None}
    was_read = among(known["sku"], read)
    if not was_read.any():
        return known
    moved = known[was_read]
    moved = with_live_quantities(moved, looked_up(moved["sku"], read, 0))
    return pd.concat([known[~was_read], moved], ignore_index=True)
