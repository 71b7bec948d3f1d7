"""Tells which of the cards that an order has lost can't be the reason for a count below zero.

A damaged card is refunded at noon, and the count is right. When the counter sells another buyer's copy at one, the
count falls below zero, and it is that buyer who lacks a card.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import pairwise

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.inventory.columns import BELOW_ZERO
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.stock.available import units_below_zero
from cardsync.stock.holds import FAR_FUTURE
from cardsync.vendors.client import Client


def without_old_losses(job: Job[Client], holds: Sequence[Hold], skus: Collection[str], since: datetime) -> list[Hold]:
    """The holds, less the units that were `gone` before their count fell below zero. The result is not for storing.

    :param skus: Those that are below zero now.
    :param since: How far back to look for a count that wasn't.
    """
    if not any(hold.gone and hold.sku in skus for hold in holds):
        return list(holds)
    recent = job.stores.snapshots.accepted_since(job.inventory.accounts, since)
    below_zero = cache(partial(below_zero_in, job))

    def last_known_right(sku: str) -> datetime | None:
        for earlier, later in reversed(list(pairwise(recent))):
            negative = below_zero(earlier)
            if negative is None:
                return None
            if sku not in negative:
                return _unchanged_until(earlier, later)
        return None

    result = []
    for hold in holds:
        right_at = last_known_right(hold.sku) if hold.gone and hold.sku in skus else None
        if right_at and _lost_at(job, hold) < right_at:
            # What is known to be missing, or is being asked about, stays so.
            hold = replace(hold, gone=min(hold.gone, hold.short + hold.in_doubt))
        result.append(hold)
    return result


def below_zero_in(job: Job[Client], snapshot: Snapshot) -> dict[str, int] | None:
    """By SKU, how far the snapshot's count is below zero. None if its file is gone."""
    try:
        return units_below_zero(job.files.read_frame(snapshot.path, ["sku", BELOW_ZERO]))
    except FileLost:
        return None


def _unchanged_until(earlier: Snapshot, later: Snapshot) -> datetime:
    """The watcher stores nothing while nothing changes, but its next patch says how far it had checked."""
    is_a_patch = later.read_whole_at is not None and later.read_whole_at < later.taken_at
    if is_a_patch and later.checked_to:
        return max(earlier.made.earliest, later.checked_to)
    return earlier.made.earliest


def _lost_at(job: Job[Client], hold: Hold) -> datetime:
    """By when the card had been written off, and the till had booked its sale."""
    said = Stores(job.ledger, hold.account).stock.statements([hold.order_id])[hold.order_id]
    said_at = max((each.said_at for each in said), default=FAR_FUTURE)
    booked_at = [each.booked_at or FAR_FUTURE for each in hold.adjustments]
    return max([said_at, *booked_at])
