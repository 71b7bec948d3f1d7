"""Brings a snapshot of a Shopify shop up to the present, by reading only the variants that may have changed."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.accounts.job import Job
from cardsync.inventory.reader import Inventory
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.shopify.variants import MOST_CHANGES, SEARCH_LAG, Stock, StockReader
from cardsync.stock.holds import held_units
from cardsync.stock.shopify_reads import ids_of, read_variants
from cardsync.stock.skus import among
from cardsync.stock.snapshots import rejected_rows, store_snapshot, take_snapshot
from cardsync.stock.tracking import selling_accounts
from cardsync.tabular.text import TEXT
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class CaughtUp:
    snapshot: Snapshot
    skus: Collection[str] | None
    """The SKUs that were read again, or None if the whole shop was."""


def catch_up(
    job: Job[Client],
    reader: StockReader,
    base: Snapshot,
    changed: Collection[str] | None = None,
    *,
    always: bool = False,
) -> CaughtUp:
    """Store a snapshot of the present, if anything has changed or `always`. Call it under the listings' lease.

    `changed` are the variants whose levels have changed since then. By default, Shopify is asked for them.
    It can't see a price that changed by itself, or a variant that was deleted or unpublished. A full sync finds those.
    """
    try:
        known = job.files.read_table(base.variants_path)
    except FileLost:
        return CaughtUp(take_snapshot(job), None)
    if changed is None and (levels := reader.changed_levels(base.taken_at - SEARCH_LAG)) is not None:
        changed = {variant for level in levels for variant in level.variant_ids}
    if changed is None or len(changed) > MOST_CHANGES or base.origin != reader.origin:
        return CaughtUp(take_snapshot(job), None)

    # The new snapshot's time will release these holds, so their rows are read even if the search is behind.
    booked = booked_since(job, base)
    skus = {*booked, *known["sku"].filter(_is_in(known["id"], changed)).to_pylist()}
    ids = {*changed, *ids_of(known, list(skus))}
    if not (ids or always):
        return CaughtUp(base, ())
    read = read_variants(job, reader, ids, known)
    skus = set(filter(None, [*skus, *read.variants["sku"].to_pylist()]))
    # A sale that was booked after that look, and before the read began, is read in the next round.
    if booked_since(job, base, read) - skus:
        return catch_up(job, reader, base, changed, always=True)

    fresh = read.variants.select(known.column_names).cast(known.schema)
    others = known.filter(pc.invert(_is_in(known["id"], {*ids, *fresh["id"].to_pylist()})))
    inventory, keep = _patched(job, base, read.inventory, skus), timedelta(0)
    return CaughtUp(store_snapshot(job, inventory, pa.concat_tables([others, fresh]), keep=keep), skus)


def booked_since(job: Job[Client], base: Snapshot, read: Stock | None = None) -> set[str]:
    """The SKUs for which that read, or one that began now, has other units held than the snapshot has."""
    moment = read.inventory.taken_at if read else job.clock.now()
    holds = job.stores.stock.open_since(selling_accounts(job), base.first_seen_at, waiting=False)
    return {hold.sku for hold in holds if held_units(hold, base.first_seen_at) != held_units(hold, moment)}


def _patched(job: Job[Client], base: Snapshot, read: Inventory, skus: Collection[str]) -> Inventory:
    """The snapshot's rows, with those of these SKUs taken from the read."""
    rows, rejected = job.files.read_frame(base.path), rejected_rows(job, base)
    # A row that has no SKU can't be told from the one that the snapshot has already.
    newly_rejected = read.rejected[read.rejected["sku"].notna()]
    return replace(
        read,
        rows=pd.concat([rows[~among(rows["sku"], skus)], read.rows], ignore_index=True),
        rejected=pd.concat([rejected[~among(rejected["sku"], skus)], newly_rejected], ignore_index=True),
    )


def _is_in(texts: pa.ChunkedArray, wanted: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(texts.cast(TEXT), pa.array(list(wanted), TEXT))
