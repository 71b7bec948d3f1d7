"""Which adjustments go to Shopify as commands, and which of those it is known to have. commands/ sends them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, WriteBackBooked, WriteBackPlaced, write_back_key
from cardsync.errors import CardsyncError
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import SETTLED, State
from cardsync.ledger.stores.stock import Adjustment, BookedBy, Hold
from cardsync.shopify.adjust import Move
from cardsync.stock.holds import with_adjustments
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class WriteBack:
    """An adjustment that has been given to a command."""

    command_id: str
    hold: Hold
    adjustment: Adjustment


def unbooked(stores: Stores) -> list[WriteBack]:
    """The write-backs that Shopify isn't known to have, oldest first."""
    found = []
    for hold in stores.stock.being_written_back():
        for adjustment in hold.adjustments:
            if adjustment.command_id and not adjustment.booked_at:
                found.append(WriteBack(adjustment.command_id, hold, adjustment))
    return sorted(found, key=lambda each: each.adjustment.happened_at)


def acknowledged_moves(job: Job[Client], hold: Hold) -> list[Move]:
    """The changes to `available` that Shopify has acknowledged for the hold."""
    journal = Journal(Stores(job.ledger, hold.account), job.files)
    moves: list[Move] = []
    for adjustment in hold.adjustments:
        if adjustment.command_id is None or adjustment.booked_by != BookedBy.WRITE_BACK:
            continue
        placed = journal.read(WriteBackPlaced, write_back_key(adjustment.command_id))
        if placed:
            moves += placed.moves
    return moves


def ready(hold: Hold) -> Iterator[Adjustment]:
    """The hold's due adjustments in order, up to the first that is neither booked nor due.

    Each waits until the one before it is booked, so a card is never put back that Shopify didn't take.
    """
    for adjustment in hold.adjustments:
        if not adjustment.booked_at:
            if not adjustment.due:
                return
            yield adjustment


def give_ids_to_what_is_due(job: Job[Client]) -> None:
    """Give a command's id to each hold's next adjustment, which keeps it out of the till's files."""
    with job.stores.stock.transaction():
        correct_future_dates(job)
        store = job.stores.accounts.get().store_folder
        changed = []
        for hold in job.stores.stock.with_due_adjustments():
            due = next(ready(hold), None)
            if due is None:
                continue
            queued = replace(due, due=False, command_id=_new_id(job, store, hold))
            adjustments = [queued if each is due else each for each in hold.adjustments]
            changed.append(with_adjustments(hold, adjustments))
        if changed:
            job.stores.stock.save(changed)


def issue(stores: Stores, write_back: WriteBack, moment: datetime) -> Adjustment:
    """Record that reads of the shop may show the adjustment from this moment on, since its command is being sent.

    A cancelled card is offered on top of the count until then. If that ended any earlier, a count that was read
    while the command waited for its turn would take the card off sale again.
    """
    _change(stores, write_back, issued_at=moment)
    return replace(write_back.adjustment, issued_at=moment)


def book_succeeded(stores: Stores, journal: Journal) -> None:
    """Book the write-backs that a person settled as done, or whose worker was killed once Shopify had answered."""
    for write_back in unbooked(stores):
        command = stores.commands.find(write_back.command_id)
        if command and command.state == State.SUCCEEDED:
            book(stores, journal, write_back, command.updated_at)


def book(stores: Stores, journal: Journal, write_back: WriteBack, moment: datetime) -> None:
    """Record that every read of the shop that starts after this moment shows the adjustment."""
    booking = WriteBackBooked(write_back_key(write_back.command_id), BookedBy.WRITE_BACK, moment)
    with journal.recording(booking):
        mark_booked(stores, write_back, booking)


def mark_booked(stores: Stores, write_back: WriteBack, booking: WriteBackBooked) -> None:
    _change(stores, write_back, booked_by=booking.by, booked_at=booking.at)


def hand_to_the_till(job: Job[Client], write_back: WriteBack) -> None:
    """Make an adjustment due again, for a till file, unless its command may have run."""
    with job.stores.stock.transaction():
        detail = "`write_back` was turned off, so this goes into a till file instead."
        if _withdraw(job.stores, write_back.command_id, detail, job.clock.now(), settled=False):
            _change(job.stores, write_back, due=True, issued_at=None, command_id=None)
            Journal(job.stores, job.files).delete(WriteBackPlaced, write_back_key(write_back.command_id))


def withdraw_write_backs(stores: Stores, files: Files, holds: Sequence[Hold], person: str, now: datetime) -> None:
    """Stop the commands of holds that a person is releasing. Call it in the stock's transaction."""
    ids: list[str] = []
    for hold in holds:
        ids += [each.command_id for each in hold.adjustments if each.command_id and not each.booked_at]
    for command_id in ids:
        if not _withdraw(stores, command_id, f"{person} released the sale, so this is never sent.", now, settled=True):
            raise CardsyncError(
                f"Nothing was released, since the write-back {command_id!r} may have reached Shopify. Settle it under "
                "Commands first."
            )
    for command_id in ids:
        Journal(stores, files).record(WriteBackBooked(write_back_key(command_id), BookedBy.PERSON, now))


def _withdraw(stores: Stores, command_id: str, detail: str, now: datetime, *, settled: bool) -> bool:
    """Dismiss the command unless it may have run, and return whether the caller may go ahead.

    :param settled: What to return for a command that has succeeded or been dismissed already.
    """
    command = stores.commands.find(command_id)
    if command is None:
        return True
    if command.state in SETTLED:
        return settled
    may_have_run = command.state in (State.IN_FLIGHT, State.UNKNOWN)
    if may_have_run:
        return False
    return stores.commands.save(command, command.entering(State.DISMISSED, detail, now))


def _change(stores: Stores, write_back: WriteBack, **changes: object) -> None:
    """Change the write-back's adjustment in the hold as that is stored now, unless it has been booked meanwhile."""
    order_id = write_back.hold.order_id
    command_id = write_back.command_id
    with stores.stock.transaction():
        [hold] = [each for each in stores.stock.of_orders([order_id])[order_id] if each.sku == write_back.hold.sku]
        adjustments = []
        for adjustment in hold.adjustments:
            if adjustment.command_id == command_id and not adjustment.booked_at:
                adjustment = _in_order(replace(adjustment, **changes))
            adjustments.append(adjustment)
        stores.stock.save([with_adjustments(hold, adjustments)])


def _in_order(adjustment: Adjustment) -> Adjustment:
    """If the clock was set back while a write-back was under way, every count would seem too old to show it."""
    if adjustment.issued_at and adjustment.booked_at:
        return replace(adjustment, issued_at=min(adjustment.issued_at, adjustment.booked_at))
    return adjustment


def _new_id(job: Job[Client], store: str, hold: Hold) -> str:
    """An unused command id for the hold. It is derived, so that a restored ledger makes the same one.

    Two stores may use one order id, so the store is part of it.
    """
    used = {each.command_id for each in hold.adjustments}
    # The first number whose id neither this hold nor any stored command has.
    n = 0
    while True:
        digest = hashlib.sha256(msgspec.json.encode([store, hold.order_id, hold.sku, n])).hexdigest()
        command_id = f"{hold.sku[:100]} {digest[:16]}"
        if command_id not in used and job.stores.commands.find(command_id) is None:
            return command_id
        n += 1
