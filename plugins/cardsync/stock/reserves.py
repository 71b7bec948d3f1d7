"""How many of a line's units Shopify should have in `reserved`, and how many it has. commands/ sends the difference.

A stock count sets what is on hand, and so would make a sold card that is still in its binder available again.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec.structs import replace

from cardsync.accounts.journal import Journal, Reserve
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.stock import BookedBy, Hold


@dataclass(frozen=True)
class ReservedLine:
    reserve: Reserve
    hold: Hold | None
    """None if nothing of it is on the shelf any more."""

    @property
    def wanted(self) -> int:
        """The units to keep reserved: those that have come off `available`, and may still be in the binder.

        That includes a shipped order's cards that are in doubt, since they may have stayed behind.
        """
        hold = self.hold
        if hold is None:
            return 0
        written_back = -sum(each.change for each in hold.adjustments if each.booked_by == BookedBy.WRITE_BACK)
        on_the_shelf = hold.to_ship + hold.in_doubt
        return max(min(on_the_shelf, written_back), 0)


def reserved_lines(stores: Stores, now: datetime) -> list[ReservedLine]:
    """The lines that have a reserve, or should have one."""
    holds = {(hold.order_id, hold.sku): hold for hold in stores.stock.on_the_shelf()}
    states = [*stores.reserves.open_states(), *stores.reserves.states_of({order_id for order_id, _ in holds})]
    reserves = {(each.order_id, each.sku): each for each in msgspec.convert(states, list[Reserve])}
    new = holds.keys() - reserves.keys()
    store = stores.accounts.get().store_folder if new else ""
    for order_id, sku in new:
        # The line's id is derived, so that a ledger that was restored without its journal sends the same keys.
        line = hashlib.sha256(msgspec.json.encode([store, order_id, sku])).hexdigest()[:16]
        reserves[order_id, sku] = Reserve(line, order_id, sku, now)
    lines = [ReservedLine(reserve, holds.get(sale)) for sale, reserve in sorted(reserves.items())]
    return [line for line in lines if line.wanted or _is_open(line.reserve)]


def open_reserves(stores: Stores) -> list[Reserve]:
    return msgspec.convert(stores.reserves.open_states(), list[Reserve])


def command_id(reserve: Reserve) -> str:
    return f"{reserve.sku[:100]} reserve-{reserve.key}"


def save(stores: Stores, journal: Journal, reserve: Reserve, now: datetime) -> Reserve:
    """Store this as the line's next version, and return that."""
    saved = replace(reserve, version=reserve.version + 1, changed_at=now)
    with journal.recording(saved):
        _store(stores, saved)
    # The key has the version in it, so this deletes only the one before.
    journal.delete(Reserve, reserve.key)
    return saved


def take_up_reserves(stores: Stores, journal: Journal) -> None:
    """Store the versions that a restored ledger lacks."""
    for key in journal.keys(Reserve) - stores.reserves.journal_keys_of_any_account():
        entry = journal.read(Reserve, key)
        if entry is None:
            continue
        known = msgspec.convert(stores.reserves.states_of([entry.order_id]), list[Reserve])
        is_the_newest = all(each.version < entry.version for each in known if each.sku == entry.sku)
        if is_the_newest:
            _store(stores, entry)


def _store(stores: Stores, reserve: Reserve) -> None:
    state = msgspec.to_builtins(reserve)
    stores.reserves.save(reserve.order_id, reserve.sku, reserve.key, state, is_open=_is_open(reserve))


def _is_open(reserve: Reserve) -> bool:
    return bool(reserve.held or reserve.sending)
