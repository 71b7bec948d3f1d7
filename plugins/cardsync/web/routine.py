"""An inventory's morning: upload an export, download the file for TCGplayer, and confirm its import."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated

from fastapi import Depends, HTTPException

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.inventory.reader import NoUpload, find_exports
from cardsync.inventory.tcgplayer_rows import NotTcgplayer
from cardsync.ledger.stores.import_files import ImportFile
from cardsync.settings.inventory import InventorySource
from cardsync.stock.import_files import ImportFiles, is_too_old_for_a_file
from cardsync.stock.netting import Netted
from cardsync.web.inventory import InventoryView, NamedInventory
from cardsync.web.site import ScheduledRun

SYNC = "sync_listings"
RECONCILIATION = "reconcile_orders"

# With an older export, today's routine hasn't begun.
FRESH = timedelta(hours=12)


@dataclass(frozen=True)
class WholeInventory(InventoryView):
    """An inventory whose accounts the visitor may all read, since a file has the sales of them all."""

    @property
    def source(self) -> InventorySource:
        source = self.account.config.account(self.account.name).inventory
        assert source
        return source

    @property
    def may_upload(self) -> bool:
        return all(each.may_start(SYNC) for each in self.accounts)

    @property
    def may_decide(self) -> bool:
        return all(each.may_edit(RECONCILIATION) for each in self.accounts)

    @property
    def paused_syncs(self) -> list[str]:
        return [each.name for each in self.accounts if each.is_paused(SYNC)]

    @contextmanager
    def import_files(self) -> Iterator[ImportFiles]:
        with self.account.site.open_job(self.account.name, "page") as job:
            yield ImportFiles(job, self.account.visitor.name)

    @contextmanager
    def deciding(self) -> Iterator[ImportFiles]:
        if not self.may_decide:
            raise HTTPException(403, f"That takes the right to edit {' and '.join(self.dag_ids(RECONCILIATION))}.")
        with self.account.deciding(RECONCILIATION), self.import_files() as files:
            yield files


def _whole(inventory: NamedInventory) -> WholeInventory:
    if not inventory.is_whole:
        raise HTTPException(404, "The morning routine is only for those who may read all the inventory's accounts.")
    if not (inventory.account.settings and inventory.account.settings.inventory):
        raise HTTPException(404, "There is no morning routine until the settings have an `inventory` with no mistake.")
    return WholeInventory(inventory.accounts)


NamedWholeInventory = Annotated[WholeInventory, Depends(_whole)]


class Step(StrEnum):
    UPLOAD = "upload"
    DOWNLOAD = "download"
    CONFIRM = "confirm"
    DONE = "done"


@dataclass
class Routine:
    now: datetime
    waiting: ImportFile | None
    last_confirmed: ImportFile | None
    syncs: list[ScheduledRun]
    """The newest run of each account's sync."""
    just_discarded: ImportFile | None = None
    export: str | None = None
    export_at: datetime | None = None
    preview: Netted | None = None
    """What the next file would have, unless one is waiting."""
    is_tcgplayer: bool = True
    problem: str | None = None
    """Why the export can't be read."""

    @property
    def is_fresh(self) -> bool:
        if self.export_at is None or self.problem:
            return False
        if self.preview and self.preview.changes:
            return not is_too_old_for_a_file(self.export_at, self.now)
        return self.now - self.export_at < FRESH

    @property
    def next_step(self) -> Step:
        if self.waiting:
            return Step.CONFIRM
        if not self.is_fresh:
            return Step.UPLOAD
        if self.preview and self.preview.has_news:
            return Step.DOWNLOAD
        if self.preview and self.preview.needs_another_export:
            return Step.UPLOAD
        return Step.DONE


def routine_of(inventory: WholeInventory) -> Routine:
    account = inventory.account
    newest_runs: dict[str, ScheduledRun] = {}
    for run in account.site.scheduler.recent(inventory.dag_ids(SYNC)):
        newest_runs.setdefault(run.dag_id, run)

    with inventory.import_files() as files:
        job = files.job
        waiting = files.waiting()
        routine = Routine(account.now, waiting, job.stores.import_files.last_confirmed(inventory.name), [])
        routine.syncs = sorted(newest_runs.values(), key=lambda run: run.dag_id)
        routine.just_discarded = files.just_discarded()
        try:
            for newest in find_exports(inventory.source, job.connections, account.zone)[-1:]:
                routine.export = newest.origin
                routine.export_at = newest.made_after
            routine.preview = None if waiting else files.preview()
        except NoUpload:
            pass
        except NotTcgplayer:
            routine.is_tcgplayer = False
        except (CardsyncError, TemporaryError) as error:
            routine.problem = str(error)
    return routine
