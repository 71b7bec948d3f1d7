"""Finds the listings that may have sold since they were planned, where a write has no asOf and so could undo that."""

from collections.abc import Collection
from datetime import datetime, timedelta

import pyarrow as pa

from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listing import Unapplied, WriteStatus

_ORDERS_SHOW_WITHIN = timedelta(minutes=10)
_MOVED = "Its quantity had changed on the marketplace."


def moved_limit(listing: str, live_quantity: int, now: datetime) -> Limit:
    reason = f"{_MOVED} In case an order is on its way, it is not raised for ten minutes."
    return Limit(Cause.MOVED, reason, listing, most=live_quantity, until=now + _ORDERS_SHOW_WITHIN)


def is_right_already(rows: pa.Table, live: pa.Table) -> bool:
    """Whether the read shows each of these listings as it is to be written."""
    columns = ["sku", "quantity", "price_cents"]
    shown = {each["sku"]: each for each in live.select(columns).to_pylist()}
    return all(shown.get(row["sku"]) == row for row in rows.select(columns).to_pylist())


class ReadBack:
    def __init__(self) -> None:
        self._before_the_write: dict[str, datetime | None] = {}
        """The time of change that each listing had before a write that has got no answer yet."""

    def moved(self, rows: pa.Table, live: pa.Table) -> dict[str, Unapplied]:
        """The rows whose write could bring back a sale that the plan doesn't know. `live` was read just now."""
        found = {each["sku"]: each for each in live.select(["sku", "quantity", "as_of"]).to_pylist()}
        moved = {}
        for row in rows.select(["sku", "quantity", "old_quantity", "sold_here"]).to_pylist():
            name = row["sku"]
            listing = found.get(name, {"quantity": 0, "as_of": None})

            # The card sold after the last write, and its order hasn't shown yet.
            expected = max(row["old_quantity"] - row["sold_here"], 0)
            has_another_quantity = listing["quantity"] != expected

            # An unanswered attempt added just as many as have sold since, so only the time shows it.
            changed_at = self._before_the_write.setdefault(name, listing["as_of"])
            was_touched = listing["as_of"] != changed_at

            would_raise = row["quantity"] > listing["quantity"]
            if would_raise and (has_another_quantity or was_touched):
                moved[name] = Unapplied(name, WriteStatus.POSTPONED, _MOVED, live_quantity=listing["quantity"])
        return moved

    def note_write(self, names: Collection[str]) -> None:
        """A listing that is written without a read is a new one, so it had no time of change before."""
        for name in names:
            self._before_the_write.setdefault(name, None)

    def forget(self, names: Collection[str]) -> None:
        """The marketplace has answered for these listings."""
        for name in names:
            self._before_the_write.pop(name, None)
