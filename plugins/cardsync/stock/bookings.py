"""Records that the till has an adjustment, which ends its hold against later exports."""

from collections.abc import Callable, Collection
from datetime import datetime
from itertools import chain

from msgspec.structs import replace

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.stock import Adjustment, BookedBy, Hold
from cardsync.ledger.stores.till_files import TillFile
from cardsync.stock.holds import with_adjustments
from cardsync.tabular.spreadsheet import altered_by_safe_csv


def mark_imported(stores: Stores, file: TillFile, moment: datetime) -> None:
    """Book the file's rows, so that exports made after this moment are no longer reduced for them."""
    with stores.stock.transaction():
        order_ids = list({row.order_id for row in stores.till_files.rows(file.path)})
        holds = list(chain.from_iterable(stores.stock.of_orders(order_ids).values()))
        # The file spells the SKU `=A` as `'=A`, which the till doesn't know, so the import has missed that row.
        missed = altered_by_safe_csv({hold.sku for hold in holds})
        imported = [hold for hold in holds if hold.sku not in missed]
        stores.stock.save([booked(hold, BookedBy.IMPORT, moment, path=file.path) for hold in imported])
        stores.findings.open(to_book_by_hand(holds), moment)
        close_till_file(stores, file, moment)


def close_till_file(stores: Stores, file: TillFile, moment: datetime) -> None:
    """The file no longer waits for an import."""
    stores.till_files.mark_imported(file.path, moment)
    stores.findings.close([Finding(Kind.NOT_IMPORTED, file.name, "")], moment)


def to_book_by_hand(holds: Collection[Hold]) -> list[Finding]:
    """A finding for each of these holds that is unbooked because no till file can spell its SKU."""
    missed = altered_by_safe_csv({hold.sku for hold in holds})
    found = []
    for hold in holds:
        unbooked = [each for each in hold.adjustments if not each.booked_at]
        change = sum(each.change for each in unbooked)
        if hold.sku in missed and change and any(each.path for each in unbooked):
            detail = (
                "A spreadsheet would run this SKU as a formula, so the till's file has an apostrophe in it, and an "
                f"import misses the row. Book it by hand, by changing the till's count by {change:+}, and then "
                "release the sale. Until then it stays held."
            )
            found.append(Finding(Kind.NOT_BOOKED, hold.order_id, detail, hold.sku))
    return found


def with_left_out_rows_due(stores: Stores, accounts: Collection[str], holds: Collection[Hold]) -> list[Hold]:
    """The holds, with each row that a confirmed import has left out marked as one that the till has never seen.

    A TCGplayer file leaves out the units that the count lacks. No later fall in the count can be those.
    """
    unbooked_paths = {each.path for hold in holds for each in hold.adjustments if each.path and not each.booked_at}
    left_out = stores.till_files.imported_among(unbooked_paths) if unbooked_paths else set()
    # The next file has taken them up, and may have been imported.
    if left_out and (waiting := stores.import_files.waiting(accounts)):
        left_out -= set(waiting.paths)

    return [as_never_told(hold, lambda adjustment: adjustment.path in left_out) for hold in holds]


def as_never_told(hold: Hold, is_meant: Callable[[Adjustment], bool] = lambda _: True) -> Hold:
    """The hold with its unbooked adjustments as they were before they went into a till file."""
    adjustments = []
    for adjustment in hold.adjustments:
        if not adjustment.booked_at and is_meant(adjustment):
            adjustment = replace(adjustment, path=None, issued_at=None, due=True)
        adjustments.append(adjustment)
    return replace(hold, adjustments=tuple(adjustments))


def booked(hold: Hold, by: BookedBy, moment: datetime, *, path: str | None = None) -> Hold:
    """The hold with its unbooked adjustments booked: those in one file, or else all of them."""
    adjustments = []
    for adjustment in hold.adjustments:
        is_meant = path is None or adjustment.path == path
        if is_meant and not adjustment.booked_at:
            adjustment = replace(adjustment, booked_by=by, booked_at=moment, due=False)
        adjustments.append(adjustment)
    return with_adjustments(hold, adjustments)
