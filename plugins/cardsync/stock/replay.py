"""Brings a ledger that is behind its journals up to date, as after a restore from a backup.

Every step may be repeated, and skips what the ledger has already.
"""

from cardsync.accounts.job import Job
from cardsync.accounts.journal import (
    Closure,
    Journal,
    TillFileImported,
    TillFileWritten,
    WriteBackBooked,
    WriteBackPlaced,
    till_file_key,
    write_back_key,
)
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import SETTLED, State
from cardsync.ledger.stores.stock import Adjustment, BookedBy
from cardsync.ledger.stores.till_files import TillFile
from cardsync.stock import write_backs
from cardsync.stock.bookings import mark_imported
from cardsync.stock.tracking import restore_adjustments
from cardsync.vendors.client import Client


def replay_journal(job: Job[Client]) -> None:
    """Take up what the ledger has missed, for each account of the inventory. Call it before holds are used."""
    for name in job.inventory.accounts:
        stores = Stores(job.ledger, name)
        # Until an account has reached its vendor, there is no telling which store's journal is its own.
        if stores.accounts.find() is None:
            continue
        journal = Journal(stores, job.files)
        if journal.ledger_is_behind():
            _replay(stores, journal)
        write_backs.book_succeeded(stores, journal)


def _replay(stores: Stores, journal: Journal) -> None:
    with stores.stock.transaction():
        # Another run was adding an entry, and has committed it by now.
        if not journal.ledger_is_behind():
            return
        _take_up_write_backs(stores, journal)
        _take_up_bookings(stores, journal)
        _take_up_till_files(stores, journal)
        _take_up_imports(stores, journal)
        _take_up_closure(stores, journal)
        journal.mark_replayed()


def _take_up_write_backs(stores: Stores, journal: Journal) -> None:
    known = {write_back_key(command_id) for command_id in stores.stock.command_ids_of_any_account()}
    forgotten = []
    for key in sorted(journal.keys(WriteBackPlaced) - known):
        if entry := journal.read(WriteBackPlaced, key):
            forgotten.append(entry)
    forgotten.sort(key=lambda entry: entry.place)
    restore_adjustments(stores, [(entry.order_id, entry.sku, entry.adjustment) for entry in forgotten])


def _take_up_bookings(stores: Stores, journal: Journal) -> None:
    for write_back in write_backs.unbooked(stores):
        booking = journal.read(WriteBackBooked, write_back_key(write_back.command_id))
        if booking is None:
            continue
        command = stores.commands.find(write_back.command_id)
        if command and command.state not in SETTLED:
            state = State.SUCCEEDED if booking.by == BookedBy.WRITE_BACK else State.DISMISSED
            detail = "It was settled before the ledger was restored."
            stores.commands.save(command, command.entering(state, detail, booking.at))
        write_backs.mark_booked(stores, write_back, booking)


def _take_up_till_files(stores: Stores, journal: Journal) -> None:
    known = {till_file_key(path) for path in stores.till_files.paths_of_any_account()}
    for key in sorted(journal.keys(TillFileWritten) - known):
        if entry := journal.read(TillFileWritten, key):
            _take_up_till_file(stores, entry)


def _take_up_till_file(stores: Stores, file: TillFileWritten) -> None:
    issued_at = max(row.happened_at for row in file.rows)
    filed = []
    for row in file.rows:
        adjustment = Adjustment(row.reason, row.change, 0, row.happened_at, path=file.path, issued_at=issued_at)
        filed.append((row.order_id, row.sku, adjustment))
    restore_adjustments(stores, filed)
    stores.till_files.add(TillFile(stores.till_files.account, file.path, issued_at, len(file.rows), written=True))


def _take_up_imports(stores: Stores, journal: Journal) -> None:
    imported = journal.keys(TillFileImported)
    for file in stores.till_files.all():
        key = till_file_key(file.path)
        is_forgotten = file.imported_at is None and key in imported
        if is_forgotten and (entry := journal.read(TillFileImported, key)):
            mark_imported(stores, file, entry.at)


def _take_up_closure(stores: Stores, journal: Journal) -> None:
    if closure := journal.read(Closure):
        stores.limits.set_closed(closure.closed)
