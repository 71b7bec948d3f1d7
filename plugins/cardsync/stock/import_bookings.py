"""Tells the ledger of a TCGplayer import file: when it is made, when it is settled, and again after a restore."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.import_files import Claim, ImportFile, ImportState
from cardsync.ledger.stores.stock import BookedBy, Hold
from cardsync.stock.bookings import close_till_file
from cardsync.stock.holds import with_adjustments


def take_up_import_file(stores: Stores, file: ImportFile) -> None:
    """Store the file and, if it is confirmed, book its claims. Call it in the stock's transaction.

    It may be repeated.
    """
    stores.import_files.save(file)
    if file.state != ImportState.CONFIRMED:
        return
    assert file.settled_at
    owners = stores.import_files.owners(file.paths)
    claims_of = defaultdict(list)
    for claim in file.claims:
        claims_of[owners.get(claim.paths[0])].append(claim)
    for account in set(owners.values()):
        its_stores = Stores(stores.stock.ledger, account)
        _book(its_stores, claims_of[account], file.made_at, file.settled_at)
        for till_file in its_stores.till_files.claimed_by(file.name):
            if till_file.imported_at is None:
                close_till_file(its_stores, till_file, file.settled_at)


def _book(stores: Stores, claims: Sequence[Claim], made_at: datetime, moment: datetime) -> None:
    by_order = stores.stock.of_orders(list({claim.order_id for claim in claims}))
    booked = []
    for claim in claims:
        for hold in by_order.get(claim.order_id, ()):
            is_booked_already = any(
                each.booked_at == moment and each.booked_by == BookedBy.IMPORT for each in hold.adjustments
            )
            if hold.sku == claim.sku and not is_booked_already:
                booked.append(_booked(hold, claim, made_at, moment))
    stores.stock.save(booked)


def _booked(hold: Hold, claim: Claim, made_at: datetime, moment: datetime) -> Hold:
    """The hold with the claim's change booked. Of a sale of 3 for which the file had -1, a sale of 2 stays unbooked."""
    claimed = [each for each in hold.adjustments if each.path in claim.paths and not each.booked_at]
    to_keep_back = max(claim.change - sum(each.change for each in claimed), 0)
    newest_first = []
    for adjustment in reversed(hold.adjustments):
        if adjustment not in claimed:
            newest_first.append(adjustment)
            continue
        kept_back = min(to_keep_back, max(-adjustment.change, 0))
        to_keep_back -= kept_back
        if kept_back:
            newest_first.append(replace(adjustment, change=-kept_back))
        if change := adjustment.change + kept_back:
            # It was this file that told TCGplayer, so no earlier export shows the change.
            told = replace(adjustment, change=change, issued_at=made_at)
            newest_first.append(replace(told, booked_by=BookedBy.IMPORT, booked_at=moment))
    return with_adjustments(hold, reversed(newest_first))
