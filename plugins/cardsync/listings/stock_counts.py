"""Tells a stock count in a live shop from a sale, so that the count leaves room in the marketplace's pace.

A count reaches the loop a few dozen rows at a time. If each part were sent like a sale, they would use up a minute's
pace in seconds, and the next sold card would wait for the rest of that minute.
"""

from collections.abc import Collection
from datetime import datetime, timedelta

from cardsync.listings.baseline import Begun
from cardsync.listings.planner import Urgency, urgencies_of

# Someone buys most of a deck at the counter. The watcher reads a count 40 levels at a time.
_MOST_ROWS_OF_A_SALE = 30
# A sale may hide among the rows of a count, and a still larger basket looks like one.
_GIVES_WAY_FOR = timedelta(seconds=30)


def gives_way_until(changed_skus: Collection[str], pending: Collection[Begun], now: datetime) -> datetime | None:
    """Until when the correction for these changed rows leaves room for sales. None if it goes as a sale does."""
    if len(changed_skus) <= _MOST_ROWS_OF_A_SALE:
        return None
    until = now + _GIVES_WAY_FOR
    # The unsent rows of earlier corrections join this one, and must not wait longer for that.
    for begun in pending:
        if begun.plan.whole or not _has_reductions_left(begun):
            continue
        if begun.gives_way_until is None:
            return None
        until = min(until, begun.gives_way_until)
    return until


def _has_reductions_left(begun: Begun) -> bool:
    return Urgency.REDUCTION in urgencies_of(begun.rows[begun.acknowledged :])
