"""Reads an inventory's source, and stores it as an unpriced snapshot that each of its accounts can plan from."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.inventory.columns import BELOW_ZERO
from cardsync.inventory.reader import Inventory, read_inventory
from cardsync.ledger.columns import Span
from cardsync.ledger.files import FileLost, Files, new_id
from cardsync.ledger.parquet import as_table
from cardsync.ledger.stores.snapshots import INSTANT, FileState, Snapshot, SnapshotFile
from cardsync.shopify.variants import Stock
from cardsync.stock.freshness import require_fresh_sources
from cardsync.stock.mass_changes import review_mass_change
from cardsync.stock.orders import catch_up_with_records
from cardsync.stock.remakes import take_off_again
from cardsync.stock.shopify_reads import read_shop
from cardsync.stock.shopify_shelf import Shelf, stored_variants
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# A task passes its snapshot's path on, and a DAG's own later tasks may read it.
KEPT_FOR_A_RUN = timedelta(hours=1)
_AMOUNTS = ["price_cents", "quantity"]
_REJECTED = {
    "line": "int64",
    "sku": "str",
    "value": "str",
    "reason": "str",
    "name": "str",
    "quantity": "Int64",
    "may_be_listed": "bool",
}


class Overtaken(TemporaryError):
    """Another run stored a snapshot of the shop first."""


def take_snapshot(job: Job[Client]) -> Snapshot:
    source = job.account.inventory
    if source is None:
        raise CardsyncError(f"The account {job.name} has no `inventory` to sync.")
    catch_up_with_records(job)
    if source.shopify:
        return store_bulk_read(job, read_shop(job, source), keep=KEPT_FOR_A_RUN)
    correct_future_dates(job)
    zone = job.account.timezone
    inventory = read_inventory(source, connections=job.connections, clock=job.clock, zone=zone, digests=True)
    return store_snapshot(job, inventory, keep=KEPT_FOR_A_RUN)


def store_bulk_read(job: Job[Client], stock: Stock, *, keep: timedelta = timedelta(0)) -> Snapshot:
    """Store a read of a whole Shopify shop, with whatever the newest snapshot has learnt since that read began."""
    shelf = Shelf.of(stock)
    accounts = job.inventory.accounts
    if job.inventory.writes_back:
        _repeat_sales_of_remade_products(job, shelf)
    # The watcher's patches wait for this lock. On a busy day, they would otherwise overtake every attempt.
    with job.stores.snapshot_files.transaction():
        correct_future_dates(job)
        newest = job.stores.snapshots.latest(accounts, only_accepted=False)
        if newest and newest.taken_at > stock.inventory.taken_at:
            try:
                shelf = shelf.updated_from(stored_shelf(job, newest))
            except FileLost:
                job.stores.snapshots.date_back(accounts, stock.inventory.taken_at)
                newest = job.stores.snapshots.latest(accounts, only_accepted=False)
        snapshot = store_shelf(job, shelf, newest, keep=keep)
    review_mass_change(job, snapshot)
    return snapshot


def _repeat_sales_of_remade_products(job: Job[Client], shelf: Shelf) -> None:
    latest = job.stores.snapshots.latest(job.inventory.accounts, only_accepted=False)
    if latest is None:
        return
    before = None
    with suppress(FileLost):
        before = stored_shelf(job, latest)
    if before:
        # The read may have passed a variant that has been replaced since.
        shelf = shelf.updated_from(before)
    take_off_again(job, shelf, before)


def store_shelf(job: Job[Client], shelf: Shelf, follows: Snapshot | None, *, keep: timedelta) -> Snapshot:
    """Make this the newest snapshot of a Shopify shop. Raise Overtaken unless the newest is still `follows`."""
    # The shop's own web store sells by these quantities, so no guard doubts them.
    snapshot = replace(
        _describe(job, shelf.inventory), accepted=True, read_whole_at=shelf.read_whole_at, checked_to=shelf.checked_to
    )

    def add(snapshot: Snapshot) -> Snapshot:
        newest = job.stores.snapshots.latest(job.inventory.accounts, only_accepted=False)
        if _id_of(newest) != _id_of(follows):
            raise Overtaken("Another run stored the stock first, so this read of it was not used.")
        # Of two snapshots with one time, the one that was read later counts as the newer.
        if newest and newest.taken_at == snapshot.taken_at:
            snapshot = replace(snapshot, read_at=max(snapshot.read_at, newest.read_at + INSTANT))
        job.stores.snapshots.add(snapshot)
        return snapshot

    return _store(job, snapshot, shelf.inventory, shelf.variants, keep, add)


def _id_of(snapshot: Snapshot | None) -> str | None:
    return snapshot.snapshot_id if snapshot else None


def stored_shelf(job: Job[Client], snapshot: Snapshot) -> Shelf:
    """Raises FileLost if a file is gone, or if the snapshot is of an export, which has no variants."""
    variants = stored_variants(job.files.read_table(snapshot.variants_path), snapshot.taken_at)
    rows = job.files.read_frame(snapshot.path)
    if BELOW_ZERO not in rows:
        # Format 0002 didn't keep it.
        rows[BELOW_ZERO] = 0
    inventory = Inventory(
        rows=rows,
        rejected=rejected_rows(job, snapshot),
        currency=snapshot.currency,
        taken_at=snapshot.taken_at,
        origin=snapshot.origin,
        format=snapshot.format,
    )
    return Shelf(inventory, variants, snapshot.read_whole_at, snapshot.checked_to)


def store_snapshot(job: Job[Client], inventory: Inventory, *, keep: timedelta = timedelta(0)) -> Snapshot:
    """Store an export or the result of a query.

    :param keep: How long the files stay whole even if a newer snapshot is sent.
    """

    def add(snapshot: Snapshot) -> Snapshot:
        job.stores.snapshots.add(snapshot)
        return snapshot

    return _store(job, _describe(job, inventory), inventory, None, keep, add)


def _describe(job: Job[Client], inventory: Inventory) -> Snapshot:
    now = job.clock.now()
    require_fresh_sources(job.account, inventory, now)
    snapshot_id = new_id(now)
    stem = f"{job.inventory.name}/snapshots/{snapshot_id}"
    source_times = _source_times(job, inventory)
    return Snapshot(
        snapshot_id=snapshot_id,
        inventory=job.inventory.name,
        account=job.name,
        path=f"{stem}.parquet",
        origin=inventory.origin,
        format=inventory.format,
        currency=inventory.currency,
        rejected_path=f"{stem}.rejected.parquet" if len(inventory.rejected) else None,
        taken_at=inventory.taken_at,
        first_seen_at=min([inventory.taken_at, *(span.latest for span in source_times)]),
        source_times=source_times,
        read_at=now,
        row_count=len(inventory.rows),
        in_stock=int((inventory.rows["quantity"] > 0).sum()),
        rejected=len(inventory.rejected),
        cut_short=inventory.cut_short,
    )


def _store(
    job: Job[Client],
    snapshot: Snapshot,
    inventory: Inventory,
    variants: pa.Table | None,
    keep: timedelta,
    add: Callable[[Snapshot], Snapshot],
) -> Snapshot:
    """Write the files, or share the newest snapshot's if those have the same rows. Then `add` it to the ledger."""
    now = snapshot.read_at
    store = job.stores.snapshot_files
    usable_until = snapshot.taken_at + timedelta(hours=job.account.max_age_hours)
    file = SnapshotFile(snapshot.path, job.name, snapshot.inventory, snapshot.taken_at, now, now + keep, usable_until)
    sharing = _sharing(job, snapshot, inventory, variants)
    if sharing:
        with store.transaction():
            if _keep_for_longer(job, sharing.path, file):
                return _logged(add(sharing))
    contents = _contents(snapshot, inventory, variants)
    for path, table in contents.items():
        job.files.write_frame(path, table)
    if snapshot.rejected_csv:
        job.files.write(snapshot.rejected_csv, safe_csv(inventory.rejected[["line", "sku", "value", "reason"]]))
    try:
        with store.transaction():
            store.add(file)
            return _logged(add(snapshot))
    except Overtaken:
        for path in filter(None, [*contents, snapshot.rejected_csv]):
            job.files.delete(path)
        raise


def _logged(snapshot: Snapshot) -> Snapshot:
    log.info(
        "Read %s (%s), true at %s: %d SKUs in stock, %d rows rejected.",
        snapshot.origin,
        snapshot.format,
        snapshot.taken_at,
        snapshot.in_stock,
        snapshot.rejected,
    )
    return snapshot


def _contents(snapshot: Snapshot, inventory: Inventory, variants: pa.Table | None) -> dict[str, pa.Table]:
    """What each of the snapshot's Parquet files must hold."""
    contents = {snapshot.path: as_table(inventory.rows)}
    if snapshot.rejected_path:
        contents[snapshot.rejected_path] = as_table(inventory.rejected)
    if variants is not None:
        contents[snapshot.variants_path] = variants
    return contents


def _sharing(job: Job[Client], snapshot: Snapshot, inventory: Inventory, variants: pa.Table | None) -> Snapshot | None:
    """The snapshot with the newest one's files, if they hold the same. Reading them also shows that they are whole."""
    newest = job.stores.snapshots.latest(job.inventory.accounts, only_accepted=False)
    if newest is None or _counts(newest) != _counts(snapshot):
        return None
    sharing = replace(snapshot, path=newest.path, rejected_path=newest.rejected_path)
    contents = _contents(sharing, inventory, variants)
    # Most new exports differ in these two columns, which are quick to read.
    amounts = {sharing.path: contents[sharing.path].select(_AMOUNTS)}
    if not _are_stored(job.files, amounts, _AMOUNTS):
        return None
    return sharing if _are_stored(job.files, contents) else None


def _counts(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.inventory, snapshot.row_count, snapshot.in_stock, snapshot.rejected


def _are_stored(files: Files, contents: Mapping[str, pa.Table], columns: list[str] | None = None) -> bool:
    try:
        return all(files.read_table(path, columns).equals(table) for path, table in contents.items())
    except FileLost:
        return False


def _keep_for_longer(job: Job[Client], path: str, wanted: SnapshotFile) -> bool:
    """Keep stored files for one more snapshot, unless they were thinned in the meantime."""
    store = job.stores.snapshot_files
    file = store.find(path)
    if file is None or file.state in (FileState.THINNED, FileState.DELETED):
        return False
    store.update(
        file.path,
        keep_until=max(file.keep_until, wanted.keep_until),
        usable_until=max(file.usable_until, wanted.usable_until),
    )
    return True


def rejected_rows(job: Job[Client], snapshot: Snapshot) -> pd.DataFrame:
    """The columns of `Inventory.rejected`."""
    if snapshot.rejected_path is None:
        return pd.DataFrame(columns=list(_REJECTED)).astype(_REJECTED)
    return job.files.read_frame(snapshot.rejected_path).astype(_REJECTED)


def _source_times(job: Job[Client], inventory: Inventory) -> tuple[Span, ...]:
    """When each export was made. Copying one again doesn't make it newer."""
    times = []
    for export in inventory.exports:
        made = Span(export.made_after, export.taken_at)
        if export.digest:
            made = job.stores.snapshots.first_seen(job.inventory.accounts, export.digest, made)
        times.append(made)
    return tuple(times)
