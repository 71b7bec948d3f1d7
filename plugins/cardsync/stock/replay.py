"""Brings a ledger that is behind its journals up to date, as after a restore from a backup.

Every step may be repeated, and skips what the ledger has already.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from cardsync.accounts.job import Job
from cardsync.accounts.journal import (
    Closure,
    ImportFileNoted,
    Journal,
    Refunded,
    TillFileImported,
    TillFileWritten,
    TrialEnded,
    WriteBackBooked,
    WriteBackPlaced,
    till_file_key,
    write_back_key,
)
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import SETTLED, State
from cardsync.ledger.stores.import_files import ImportFile
from cardsync.ledger.stores.stock import Adjustment, BookedBy
from cardsync.ledger.stores.till_files import TillFile
from cardsync.stock import write_backs
from cardsync.stock.bookings import mark_imported
from cardsync.stock.import_bookings import take_up_import_file
from cardsync.stock.reserves import take_up_reserves
from cardsync.stock.tracking import restore_adjustments, selling_accounts, update_holds
from cardsync.vendors.client import Client


def replay_journal(job: Job[Client]) -> None:
    """Take up what the ledger has missed, for each account of the inventory."""
    journals = _journals(job, job.inventory.accounts)
    if any(journal.ledger_is_behind() for journal in journals.values()):
        _replay(job)
    for stores, journal in journals.items():
        write_backs.book_succeeded(stores, journal)


def catch_up(job: Job[Client]) -> None:
    """Bring the inventory's holds up to date: first with what the ledger has missed, and then with its orders."""
    replay_journal(job)
    update_holds(job)


@contextmanager
def as_if_caught_up(job: Job[Client]) -> Iterator[None]:
    """For a dry run: update the holds for this block, and roll that back. Only a real run begins to track sales."""
    with job.stores.stock.transaction() as db:
        update_holds(job)
        yield
        db.rollback()


def _journals(job: Job[Client], accounts: Iterable[str]) -> dict[Stores, Journal]:
    every = [Stores(job.ledger, name) for name in accounts]
    # Until an account has reached its vendor, there is no telling which store's journal is its own.
    return {stores: Journal(stores, job.files) for stores in every if stores.accounts.find()}


def _replay(job: Job[Client]) -> None:
    with job.stores.stock.transaction():
        # Another run may have been adding an entry, and has committed it by now.
        journals = _journals(job, selling_accounts(job))
        behind = {stores: journal for stores, journal in journals.items() if journal.ledger_is_behind()}
        for stores, journal in behind.items():
            _take_up_refunds(stores, journal)
            _take_up_write_backs(stores, journal)
            _take_up_sends(stores, journal)
            _take_up_bookings(stores, journal)
            take_up_reserves(stores, journal)
            _take_up_till_files(stores, journal)
            _take_up_imports(stores, journal)
            _take_up_closure(stores, journal)
            _take_up_end_of_trial(stores, journal)
        # Each of these has the till files of several accounts, so it comes after all of those.
        _take_up_import_files(job.stores, behind)
        for journal in behind.values():
            journal.mark_replayed()


def _take_up_refunds(stores: Stores, journal: Journal) -> None:
    known = stores.commands.refund_keys_of_any_account()
    entries = [journal.read(Refunded, key) for key in journal.keys(Refunded) - known]
    forgotten = sorted((entry.command for entry in entries if entry), key=lambda command: command.updated_at)
    for command in forgotten:
        restored = replace(command, account=stores.commands.account)
        older = stores.commands.find(command.command_id)
        if older:
            stores.commands.save(older, restored)
        else:
            stores.commands.add([restored])


def _take_up_write_backs(stores: Stores, journal: Journal) -> None:
    known = {write_back_key(command_id) for command_id in stores.stock.command_ids_of_any_account()}
    forgotten = []
    for key in sorted(journal.keys(WriteBackPlaced) - known):
        if entry := journal.read(WriteBackPlaced, key):
            forgotten.append(entry)
    forgotten.sort(key=lambda entry: entry.place)
    restore_adjustments(stores, [(entry.order_id, entry.sku, entry.adjustment) for entry in forgotten])
    latest = {(entry.order_id, entry.sku): entry for entry in forgotten}
    for entry in latest.values():
        if entry.never_existed:
            stores.stock.set_shortage(entry.order_id, entry.sku, entry.never_existed)


def _take_up_sends(stores: Stores, journal: Journal) -> None:
    """The backup was made while these write-backs waited for their turn."""
    for write_back in write_backs.unbooked(stores):
        placed = journal.read(WriteBackPlaced, write_back_key(write_back.command_id))
        issued_at = placed.adjustment.issued_at if placed else None
        if issued_at and write_back.adjustment.issued_at is None:
            write_backs.issue(stores, write_back, issued_at)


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
        if not is_forgotten:
            continue
        entry = journal.read(TillFileImported, key)
        if entry:
            mark_imported(stores, file, entry.at)


def _take_up_import_files(stores: Stores, journals: Mapping[Stores, Journal]) -> None:
    files: dict[str, ImportFile] = {}
    for its_stores, journal in journals.items():
        settled = {till_file_key(name) for name in its_stores.import_files.settled_names()}
        for key in journal.keys(ImportFileNoted) - settled:
            entry = journal.read(ImportFileNoted, key)
            if entry is None:
                continue
            # A worker may have died when only some of the journals knew that the file was settled.
            known = files.get(key) or stores.import_files.find(entry.file.name)
            if known is None or entry.file.is_later_than(known):
                files[key] = entry.file
            else:
                files[key] = known
    # The one that waits comes last, since it may have claimed a till file again for rows that were left out.
    for file in sorted(files.values(), key=lambda file: (file.settled_at is None, file.made_at)):
        take_up_import_file(stores, file)


def _take_up_closure(stores: Stores, journal: Journal) -> None:
    if closure := journal.read(Closure):
        stores.limits.set_closed(closure.closed)


def _take_up_end_of_trial(stores: Stores, journal: Journal) -> None:
    if ended := journal.read(TrialEnded):
        stores.accounts.update(ended_trial=ended.size, trial_ended_at=ended.at)
