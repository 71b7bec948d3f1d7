"""Records that the till has an adjustment, which ends its hold against later exports."""

from datetime import datetime

from msgspec.structs import replace

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.stock import BookedBy, Hold
from cardsync.ledger.stores.till_files import TillFile
from cardsync.stock.holds import release_time


def mark_imported(stores: Stores, file: TillFile, moment: datetime) -> None:
    """Book the file's rows, so that exports made after this moment are no longer reduced for them."""
    with stores.stock.transaction():
        order_ids = list({row.order_id for row in stores.till_files.rows(file.path)})
        holds = [hold for its in stores.stock.of_orders(order_ids).values() for hold in its]
        stores.stock.save([booked(hold, BookedBy.IMPORT, moment, path=file.path) for hold in holds])
        stores.till_files.mark_imported(file.path, moment)
        overdue = stores.findings.current(Kind.NOT_IMPORTED)
        stores.findings.close([finding for finding in overdue if finding.subject == file.name], moment)


def booked(hold: Hold, by: BookedBy, moment: datetime, *, path: str | None = None) -> Hold:
    """The hold with its unbooked adjustments booked: those in one file, or else all of them."""
    adjustments = tuple(
        replace(each, booked_by=by, booked_at=moment, due=False)
        if not each.booked_at and path in (None, each.path)
        else each
        for each in hold.adjustments
    )
    hold = replace(hold, adjustments=adjustments)
    return replace(hold, released_at=release_time(hold))
