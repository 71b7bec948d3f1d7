"""Reads an inventory's source, and stores it as an unpriced snapshot that each of its accounts can plan from."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.inventory.reader import Inventory, read_inventory
from cardsync.ledger.files import FileLost, Files, as_table, new_id
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import FileState, Snapshot, SnapshotFile
from cardsync.settings.account import Listings
from cardsync.stock.orders import catch_up_with_records
from cardsync.stock.shopify_reads import read_shop
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

CLOCK_SKEW = timedelta(minutes=5)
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


def take_snapshot(job: Job[Client]) -> Snapshot:
    source = job.account.inventory
    if source is None:
        raise CardsyncError(f"The account {job.name} has no `inventory` to sync.")
    catch_up_with_records(job)
    if source.shopify:
        stock = read_shop(job, source)
        return store_snapshot(job, stock.inventory, stock.variants, keep=KEPT_FOR_A_RUN)
    zone = job.account.timezone
    inventory = read_inventory(source, connections=job.connections, clock=job.clock, zone=zone, digests=True)
    return store_snapshot(job, inventory, keep=KEPT_FOR_A_RUN)


def store_snapshot(
    job: Job[Client], inventory: Inventory, variants: pa.Table | None = None, *, keep: timedelta = timedelta(0)
) -> Snapshot:
    """Store the rows, or share the newest snapshot's files if those have the same.

    :param variants: Those of a live read of Shopify.
    :param keep: How long the files stay whole even if a newer snapshot is sent.
    """
    now = job.clock.now()
    require_fresh(job.account.listings, inventory.origin, inventory.taken_at, now)
    snapshot_id = new_id(now)
    stem = f"{job.inventory.name}/snapshots/{snapshot_id}"
    snapshot = Snapshot(
        snapshot_id=snapshot_id,
        inventory=job.inventory.name,
        account=job.name,
        path=f"{stem}.parquet",
        origin=inventory.origin,
        format=inventory.format,
        currency=inventory.currency,
        rejected_path=f"{stem}.rejected.parquet" if len(inventory.rejected) else None,
        taken_at=inventory.taken_at,
        first_seen_at=_first_seen_at(job, inventory),
        read_at=now,
        row_count=len(inventory.rows),
        in_stock=int((inventory.rows["quantity"] > 0).sum()),
        rejected=len(inventory.rejected),
        cut_short=inventory.cut_short,
    )
    usable_until = snapshot.taken_at + timedelta(hours=job.account.listings.max_age_hours)
    file = SnapshotFile(snapshot.path, job.name, snapshot.inventory, snapshot.taken_at, now, now + keep, usable_until)
    if (sharing := _sharing(job, snapshot, inventory, variants)) and _add_sharing(job, sharing, file):
        snapshot = sharing
    else:
        for path, table in _contents(snapshot, inventory, variants).items():
            job.files.write_table(path, table)
        if snapshot.rejected_csv:
            job.files.write(snapshot.rejected_csv, safe_csv(inventory.rejected[["line", "sku", "value", "reason"]]))
        with job.stores.snapshot_files.transaction():
            job.stores.snapshot_files.add(file)
            job.stores.snapshots.add(snapshot)
    log.info(
        "Read %s (%s), true at %s: %d SKUs in stock, %d rows rejected.",
        *(snapshot.origin, snapshot.format, snapshot.taken_at, snapshot.in_stock, snapshot.rejected),
    )
    return snapshot


def _contents(snapshot: Snapshot, inventory: Inventory, variants: pa.Table | None) -> dict[str, pa.Table]:
    """What each of the snapshot's Parquet files must hold."""
    contents = {snapshot.path: as_table(inventory.rows)}
    if snapshot.rejected_path:
        contents[snapshot.rejected_path] = as_table(inventory.rejected)
    if variants is not None:
        contents[snapshot.variants_path] = as_table(variants.select(["sku", "id"]).to_pandas())
    return contents


def _sharing(job: Job[Client], snapshot: Snapshot, inventory: Inventory, variants: pa.Table | None) -> Snapshot | None:
    """The snapshot with the newest one's files, if they hold the same. Reading them also shows that they are whole."""
    newest = job.stores.snapshots.latest(job.inventory.accounts, accepted=False)
    if newest is None or _counts(newest) != _counts(snapshot):
        return None
    sharing = replace(snapshot, path=newest.path, rejected_path=newest.rejected_path)
    contents = _contents(sharing, inventory, variants)
    # Most new exports differ in these two columns, which are quick to read.
    amounts = {sharing.path: contents[sharing.path].select(_AMOUNTS)}
    return sharing if _are_stored(job.files, amounts, _AMOUNTS) and _are_stored(job.files, contents) else None


def _counts(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.inventory, snapshot.row_count, snapshot.in_stock, snapshot.rejected


def _are_stored(files: Files, contents: Mapping[str, pa.Table], columns: list[str] | None = None) -> bool:
    try:
        return all(files.read_table(path, columns).equals(table) for path, table in contents.items())
    except FileLost:
        return False


def _add_sharing(job: Job[Client], snapshot: Snapshot, wanted: SnapshotFile) -> bool:
    """Add a snapshot whose files are stored already, unless they were thinned in the meantime."""
    store = job.stores.snapshot_files
    with store.transaction():
        file = store.find(snapshot.path)
        if file is None or file.state in (FileState.THINNED, FileState.DELETED):
            return False
        store.update(
            file.path,
            keep_until=max(file.keep_until, wanted.keep_until),
            usable_until=max(file.usable_until, wanted.usable_until),
        )
        job.stores.snapshots.add(snapshot)
    return True


def require_fresh(settings: Listings, origin: str, taken_at: datetime, now: datetime) -> None:
    age = now - taken_at
    dated = f"{origin} is dated {taken_at:%Y-%m-%d %H:%M} UTC"
    clock = f"This worker's clock says {now:%Y-%m-%d %H:%M}"
    if age < -CLOCK_SKEW:
        raise CardsyncError(
            f"{dated}, which is in the future, so it was not used. {clock}. "
            "Check that clock, and the clock of the machine that wrote the file."
        )
    if age > timedelta(hours=(limit := settings.max_age_hours)):
        raise CardsyncError(
            f"{dated}, more than {limit:g} hours ago, so it may list cards that have since been sold, and was not "
            f"used. Export the inventory again, or raise `listings.max_age_hours`. {clock}; if that is wrong, set it."
        )


def stale_export(settings: Listings, snapshot: Snapshot) -> list[Finding]:
    """A finding if only the export's time has changed for too long, as when a dead job's file is copied nightly."""
    if snapshot.taken_at - snapshot.first_seen_at <= timedelta(hours=settings.max_age_hours):
        return []
    detail = (
        f"An export of the inventory is the same, byte for byte, as on {snapshot.first_seen_at:%Y-%m-%d %H:%M} UTC. "
        "It is still synced, but cards sold in the shop since then are still listed, and no held sale is released. "
        "Check that the job that exports it still runs."
    )
    return [Finding(Kind.STALE_EXPORT, snapshot.inventory, detail)]


def rejected_rows(job: Job[Client], snapshot: Snapshot) -> pd.DataFrame:
    """The columns of `Inventory.rejected`."""
    if snapshot.rejected_path is None:
        return pd.DataFrame(columns=list(_REJECTED)).astype(_REJECTED)
    return job.files.read_frame(snapshot.rejected_path).astype(_REJECTED)


def _first_seen_at(job: Job[Client], inventory: Inventory) -> datetime:
    """The time when these bytes were first read, since copying an export again doesn't make it newer."""
    accounts, store = list(job.inventory.accounts), job.stores.snapshots
    return min(
        [inventory.taken_at, *(store.first_seen(accounts, each.digest, each.taken_at) for each in inventory.exports)]
    )
