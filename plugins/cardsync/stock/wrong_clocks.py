"""Corrects the times that a live source's reads and write-backs were given before the clock was set back."""

from datetime import datetime

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import INSTANT, BulkReadStore
from cardsync.ledger.stores.stock import BookedBy, Hold
from cardsync.stock.holds import sold_at, with_adjustments
from cardsync.vendors.client import Client


def correct_future_dates(job: Job[Client]) -> None:
    """Whatever the ledger has is in the past, whichever time it was given."""
    source = job.account.inventory
    if source is None or source.has_files:
        return
    now = job.clock.now()
    accounts = job.inventory.accounts
    # Such a read would outrank fresh ones, and end holds early.
    job.stores.snapshots.date_back(accounts, now)
    # The sales that are patched in from now on would seem older than such a bulk read, which would put them back.
    BulkReadStore(job.ledger, job.name).give_up_those_after(accounts, now)
    # No count would be taken to show such a write-back, so a returned card would be on sale twice for hours.
    if job.inventory.writes_back and job.stores.stock.released_after(accounts, now):
        _date_back_write_backs(job, now)


def _date_back_write_backs(job: Job[Client], now: datetime) -> None:
    with job.stores.stock.transaction():
        revision = job.stores.stock.revision() + 1
        for hold in job.stores.stock.released_after(job.inventory.accounts, now):
            corrected = _dated_back(hold, now)
            if corrected.adjustments != hold.adjustments:
                Stores(job.ledger, hold.account).stock.save([replace(corrected, stock_revision=revision)])


def _dated_back(hold: Hold, now: datetime) -> Hold:
    """All that is known of such a write-back is that it came after the sale, and before now."""
    booked_at = now - INSTANT
    issued_at = min(sold_at(hold), booked_at)
    adjustments = []
    for adjustment in hold.adjustments:
        is_misdated = adjustment.booked_at is not None and adjustment.booked_at > now
        if is_misdated and adjustment.booked_by == BookedBy.WRITE_BACK:
            adjustment = replace(adjustment, issued_at=issued_at, booked_at=booked_at)
        adjustments.append(adjustment)
    return with_adjustments(hold, adjustments)
