"""How many sold units an export still counts. That is known from bookings, and never guessed from quantities."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import accumulate

from msgspec.structs import replace

from cardsync.ledger.columns import Span
from cardsync.ledger.stores.stock import REMAKE, Adjustment, BookedBy, Hold
from cardsync.settings.account import StockDrops

FAR_FUTURE = datetime.max.replace(tzinfo=UTC)
_TOLD_BY_US = (BookedBy.IMPORT, BookedBy.WRITE_BACK)


def sold_at(hold: Hold) -> datetime:
    return hold.adjustments[0].happened_at


def is_shown(adjustment: Adjustment, made: Span) -> bool:
    """Whether an export of that time surely shows it."""
    return adjustment.booked_at is not None and adjustment.booked_at < made.earliest


def held_units(hold: Hold, made: Span) -> int:
    """The most units that an export of that time may count although they are sold.

    A card sells at 9:00, and the till books that at 12:00. This is 1 for an export of 11:00, and 0 for one of 13:00.
    It is negative for a cancelled sale that the till has booked and can't have put back yet.
    """
    # What the export may or may not show.
    unsure = []
    only_from_us = True
    for adjustment in hold.adjustments:
        if not is_shown(adjustment, made):
            unsure.append(adjustment)
        elif adjustment.booked_by not in _TOLD_BY_US:
            only_from_us = False

    # A till that learns of sales only from us can't show what we hadn't told it yet.
    maybe_shown = unsure
    if only_from_us:
        maybe_shown = [each for each in unsure if each.issued_at and each.issued_at < made.latest]
    # A sale and its cancellation are both unconfirmed, so the till may have neither, the first or both. They reach it
    # in order, so assume that it stopped where its count was highest.
    most_put_back = max(accumulate((each.change for each in maybe_shown), initial=0))
    return most_put_back - sum(each.change for each in unsure)


def unbooked_units(hold: Hold) -> int:
    """What even an export of the far future would have held, unless the till books more."""
    return held_units(hold, Span.at(FAR_FUTURE))


def _release_time(hold: Hold) -> datetime | None:
    """The time after which no export is reduced for this hold, or None if it still waits for a booking."""
    if hold.waiting_units or unbooked_units(hold):
        return None
    return max(each.booked_at or each.issued_at or each.happened_at for each in hold.adjustments)


def with_adjustments(hold: Hold, adjustments: Iterable[Adjustment]) -> Hold:
    """The hold with these adjustments, and the time of release that follows from them."""
    hold = replace(hold, adjustments=tuple(adjustments))
    return replace(hold, released_at=_release_time(hold))


def surely_counted(hold: Hold, made: Span, stock_drops: StockDrops) -> int:
    """The fewest units that an export of that time counts although they are sold."""

    def is_missing(adjustment: Adjustment) -> bool:
        """Whether the export can't show it."""
        # A count from before the product was made again is without the card, although the repeat came later.
        if adjustment.reason == REMAKE:
            return False
        if min(adjustment.happened_at, adjustment.issued_at or FAR_FUTURE) >= made.latest:
            return True
        if stock_drops == "on_shipping" and adjustment.booked_by in (None, BookedBy.TILL):
            return adjustment.booked_at is None or adjustment.booked_at >= made.latest
        if stock_drops == "on_import" and adjustment.booked_by in (None, *_TOLD_BY_US):
            # Such a till knows only what we have told it. A sale that is on its way to no file or command is from
            # before cardsync began, and may have been booked by hand.
            if adjustment.issued_at:
                return adjustment.issued_at >= made.latest
            return adjustment.due or adjustment.command_id is not None
        return False

    missing = 0
    # By the time of its file or write-back, what the till was told of and isn't known to have booked by then.
    unsure = Counter[datetime]()
    for each in hold.adjustments:
        if is_missing(each):
            missing += each.change
        elif each.issued_at and (each.booked_at or FAR_FUTURE) >= made.earliest:
            unsure[each.issued_at] += each.change
    # A cancelled card is on the shelf again, although the till may not have imported its file yet.
    latest_first = [unsure[issued_at] for issued_at in sorted(unsure, reverse=True)]
    most_not_put_back = max(accumulate(latest_first, initial=0))
    return -missing - most_not_put_back
