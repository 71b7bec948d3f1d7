"""The one file that gives TCGplayer the waiting sales of all accounts of an inventory.

TCGplayer applies a file as often as it is imported. So only one waits at a time, it never changes, and it is confirmed
or discarded as a whole.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.accounts.journal import ImportFileNoted, Journal
from cardsync.errors import CardsyncError
from cardsync.inventory.tcgplayer_rows import NotTcgplayer, TcgplayerExport, read_tcgplayer_export
from cardsync.ledger.files import new_id
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.import_files import ImportFile, ImportState
from cardsync.ledger.stores.stock import BookedBy, Hold
from cardsync.stock.holds import sold_at
from cardsync.stock.import_bookings import take_up_import_file
from cardsync.stock.lines import void_units
from cardsync.stock.netting import ImportedSince, Netted, Unbooked, net
from cardsync.stock.replay import catch_up, replay_journal
from cardsync.stock.till_files import file_what_is_due
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client

_MOST_HOURS_OLD = 2
_DECISIONS = {
    ImportState.WAITING: "made a TCGplayer file",
    ImportState.CONFIRMED: "confirmed an import",
    ImportState.DISCARDED: "discarded a TCGplayer file",
}


def is_too_old_for_a_file(export_at: datetime, now: datetime) -> bool:
    """Its rows would undo any repricing since. And if a count has fallen to 0 since, that card's sale would be lost."""
    return now - export_at > timedelta(hours=_MOST_HOURS_OLD)


@dataclass(frozen=True)
class ImportFiles:
    job: Job[Client]
    """That of any account of the inventory. Its vendor is never called."""
    person: str

    def waiting(self) -> ImportFile | None:
        # A restored ledger may not know that a file was made, or that it was confirmed.
        replay_journal(self.job)
        return self.job.stores.import_files.waiting(selling_accounts(self.job))

    def just_discarded(self) -> ImportFile | None:
        """The newest file, if it was discarded. No other has taken its sales, so it can be confirmed after all."""
        replay_journal(self.job)
        newest = self.job.stores.import_files.newest(self.job.inventory.name)
        return newest if newest and newest.state == ImportState.DISCARDED else None

    @cached_property
    def export(self) -> TcgplayerExport:
        job = self.job
        if job.account.inventory is None:
            raise NotTcgplayer(f"The account {job.name} has no `inventory`.")
        return read_tcgplayer_export(job.account.inventory, job.connections, job.clock, job.account.timezone)

    def preview(self) -> Netted:
        """What a file would have if it were made now."""
        importing = list(self._importing_accounts())
        unbooked = [sale for stores in importing for sale in _unbooked(stores)]
        rows = self.export.rows_of({sale.sku for sale in unbooked})
        netted = net(unbooked, rows, self._imported_since())
        for stores in importing:
            netted.paths.update(file.path for file in stores.till_files.waiting())
        return netted

    def make(self) -> ImportFile | None:
        """The waiting file, or else a new one. None if there is nothing to book.

        One with no rows, as when every sale was cancelled again, is confirmed at once.
        """
        job = self.job
        if waiting := self.waiting():
            return waiting
        export = self.export
        catch_up(job)
        with job.stores.stock.transaction():
            # Someone else has pressed the button too.
            if waiting := self.waiting():
                return waiting
            now = job.clock.now()
            # A till file outlives a rollback, so none is written before this.
            self._refuse_an_old_export(now)
            for stores in self._importing_accounts():
                file_what_is_due(stores, job.files, now)
            netted = self.preview()
            if not netted.has_news:
                return None
            file = ImportFile(
                name=f"tcgplayer-import-{new_id(now)}.csv",
                inventory=job.inventory.name,
                made_at=now,
                export=export.origin,
                export_at=export.taken_at,
                content=export.import_file(netted.changes),
                row_count=len(netted.changes),
                paths=tuple(sorted(netted.paths)),
                claims=tuple(netted.claims),
                left_out=tuple(netted.left_out),
            )
            if not file.row_count:
                file = replace(file, state=ImportState.CONFIRMED, settled_at=now)
            self._record(file)
        return file

    def confirm(self, name: str) -> None:
        """Say that the file was moved live, which books exactly the sales in it."""
        self._settle(name, ImportState.CONFIRMED)

    def discard(self, name: str) -> None:
        """Say that the file was not moved live and never will be, so that its sales go in the next."""
        self._settle(name, ImportState.DISCARDED)

    def _refuse_an_old_export(self, now: datetime) -> None:
        export = self.export
        if is_too_old_for_a_file(export.taken_at, now) and self.preview().changes:
            made_at = export.taken_at.astimezone(self.job.account.timezone)
            raise CardsyncError(
                f"{export.origin} was made over {_MOST_HOURS_OLD} hours ago, at {made_at:%Y-%m-%d %H:%M %Z}, so a "
                "file would set old prices and could miss a sale. Export again. If that time is wrong, correct "
                "the account's `timezone`."
            )

    def _settle(self, name: str, state: ImportState) -> None:
        job = self.job
        with job.stores.stock.transaction():
            latest = self.waiting() or self.just_discarded()
            if latest and latest.name == name and latest.state != state:
                self._record(replace(latest, state=state, settled_at=job.clock.now()))
                return
            file = job.stores.import_files.find(name)
        if file is None or file.inventory != job.inventory.name:
            raise CardsyncError(f"No file named {name!r} is waiting.")
        # A second click finds its own work done.
        if file.state == state:
            return
        refusal = f"{name} has been {file.state} already."
        if file.state == ImportState.DISCARDED:
            refusal += (
                " A later file has its sales. If it was moved live all the same, they come off twice: once the later "
                "file is live, set TCGplayer's counts of those cards to what is on the shelf."
            )
        raise CardsyncError(refusal)

    def _record(self, file: ImportFile) -> None:
        job = self.job
        # Each entry has the whole file, so one is enough if the worker dies before it has written the others.
        for stores in self._accounts():
            Journal(stores, job.files).record(ImportFileNoted(file))
        with job.stores.decisions.recording(_DECISIONS[file.state], file.name, self.person, job.clock.now()):
            take_up_import_file(job.stores, file)

    def _accounts(self) -> Iterator[Stores]:
        """Those that have reached their vendor, and so may have sales."""
        for name in selling_accounts(self.job):
            stores = Stores(self.job.ledger, name)
            if stores.accounts.find():
                yield stores

    def _importing_accounts(self) -> Iterator[Stores]:
        """The till books any other account's sales by itself, so a file would subtract them twice."""
        return (stores for stores in self._accounts() if stores.accounts.get().stock_drops == "on_import")

    def _imported_since(self) -> ImportedSince:
        job = self.job
        export_at = self.export.taken_at
        # People confirm late, so an export that was made while a file waited may show that file already.
        waited = job.stores.import_files.unconfirmed_at(job.inventory.name, export_at)
        surely = Counter[str]()
        for hold in job.stores.stock.open_since(selling_accounts(job), export_at, waiting=False):
            for each in hold.adjustments:
                was_confirmed_since = (
                    each.booked_by == BookedBy.IMPORT and each.booked_at and each.booked_at >= export_at
                )
                was_in_that_file = waited and each.booked_at == waited.settled_at
                if was_confirmed_since and not was_in_that_file:
                    surely[hold.sku] += each.change
        return ImportedSince(surely, perhaps=self.export.shows_no_sign_of(waited.content) if waited else {})


def _unbooked(stores: Stores) -> Iterator[Unbooked]:
    """One account's sales that wait for an import: those in its till files, and those that are due for one."""
    tracked = {file.path for file in stores.till_files.all() if file.tracked}
    holds = stores.stock.awaiting_the_till()
    for hold in holds:
        rows = [each for each in hold.adjustments if not each.booked_at and (each.due or each.path in tracked)]
        if not rows:
            continue
        taken = [each for each in rows if each.change < 0]
        yield Unbooked(
            hold.order_id,
            hold.sku,
            change=sum(each.change for each in rows),
            paths=tuple(sorted({each.path for each in rows if each.path})),
            sold_at=sold_at(hold),
            is_final=hold.has_shipped or not (hold.to_ship or hold.in_doubt),
            was_lost_at_zero=_was_lost_at_zero(stores, hold, hold.short_since if hold.short else None),
            gone=min(max(hold.gone - hold.in_doubt, 0), -sum(each.change for each in taken)),
            never_existed=void_units(hold, rows),
        )


def _was_lost_at_zero(stores: Stores, hold: Hold, oversold_since: datetime | None) -> bool:
    # A card that was shipped was there after all, so its return is a real card.
    if oversold_since is None or hold.has_shipped:
        return False
    # If a card was added to the order, that is the one that the stock lacked.
    last_sale = [each for each in hold.adjustments if each.change < 0][-1]
    if not (last_sale.booked_at and last_sale.booked_by == BookedBy.IMPORT):
        return False
    # A file that was made after the shortage showed took only what TCGplayer had.
    file = stores.import_files.confirmed_at(last_sale.booked_at)
    return file is None or file.made_at < oversold_since
