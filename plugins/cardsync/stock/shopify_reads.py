"""Reads of a Shopify shop, in full or of a few variants. They take a while, and may overlap write-backs."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.accounts.job import Job
from cardsync.clock import has_passed
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.columns import Span
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import State
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import BulkRead, BulkReadStore, Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.settings.inventory import InventorySource
from cardsync.shopify import bulk
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.source import open_shop, require_own_stock
from cardsync.shopify.variants import Stock, StockReader
from cardsync.stock.holds import held_units, unbooked_units
from cardsync.stock.shopify_shelf import ids_of, is_for_sale, with_twins
from cardsync.stock.skus import among, looked_up, own_spellings
from cardsync.stock.tracking import selling_accounts
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.vendors.client import Client

_PATIENCE = timedelta(seconds=30)
_NEXT_LOOK = timedelta(minutes=1)
_A_REPLY_TAKES = timedelta(seconds=1.5)
_NO_PUBLICATIONS = "The app lacks `read_publications`, so a variant that is unpublished by itself is still listed."


def read_shop(job: Job[Client], source: InventorySource) -> Stock:
    """The stock as of the read's start. While Shopify is still at work, raise RetryLater; the run then goes on."""
    with open_shop(source, job.connections, job.clock, job.ledger) as client:
        stock = read_in_bulk(job, StockReader.open(client, source), job.run_id, _PATIENCE)
        _review_the_app(job, client, source)
    if stock is None:
        raise RetryLater(job.clock.now() + _NEXT_LOOK, "Shopify is still reading the stock")
    return stock


def _review_the_app(job: Job[Client], client: ShopifyClient, source: InventorySource) -> None:
    """Open or close the findings about the Shopify app. The inventory's first account has them."""
    found = []
    if client.version_warning:
        found.append(Finding(Kind.RETIRED_API, "Shopify", client.version_warning))
    lists_the_unpublished = "published" in source.columns and source.columns["published"] is None
    if not (lists_the_unpublished or client.has_scope("read_publications")):
        found.append(Finding(Kind.MISSING_SCOPE, "Shopify", _NO_PUBLICATIONS))
    findings = Stores(job.ledger, next(iter(job.inventory.accounts))).findings
    findings.replace([Kind.RETIRED_API, Kind.MISSING_SCOPE], found, job.clock.now())


def read_in_bulk(job: Job[Client], reader: StockReader, name: str, patience: timedelta) -> Stock | None:
    """Begin the read of this name, or go on with it. Return None if Shopify is still at work after that long."""
    store = BulkReadStore(job.ledger, job.name)
    started_at, operation_id = _begin_or_resume(job, store, name, reader)
    stock = None
    operation = None
    try:
        operation = bulk.wait_for(reader.client, operation_id, patience)
        if operation:
            stock = reader.result_of(operation, started_at)
            _rewind_write_backs(job, reader, stock)
        if job.clock.now() - started_at > bulk.LONGEST_READ:
            raise bulk.ReadFailed(f"took over {bulk.LONGEST_READ.seconds // 3600} hours")
    except CardsyncError as error:
        # An operation that only couldn't be polled is still running, and the task's retry goes on with it.
        if operation or isinstance(error, bulk.ReadFailed):
            store.end(name, job.clock.now() - bulk.LONGEST_READ)
        raise
    correct_future_dates(job)
    if store.find(name) is None:
        # The clock was set back during this read, if only for a while. The next call begins another.
        stock = None
    if stock:
        store.end(name, job.clock.now() - bulk.LONGEST_READ)
    return stock


def read_variants(
    job: Job[Client], reader: StockReader, ids: Collection[str], known: pa.Table, started_at: datetime
) -> Stock:
    """Read these variants, and the `known` ones that share their old or new SKUs."""
    wanted = with_twins(known, ids)
    while True:
        stock = reader.some(sorted(wanted))
        twins = with_twins(known, ids_of(known, stock.variants["sku"].to_pylist()))
        if twins <= wanted:
            break
        wanted |= twins
    stock = replace(stock, inventory=replace(stock.inventory, taken_at=started_at))
    _rewind_write_backs(job, reader, stock)
    return stock


def bulk_read_is_under_way(job: Job[Client]) -> bool:
    since = job.clock.now() - bulk.LONGEST_READ
    return BulkReadStore(job.ledger, job.name).any_begun_since(job.inventory.accounts, since)


class VariantIndex:
    """Finds a SKU's variants in what was stored beside the snapshots. Shopify's search lags, and isn't exact."""

    def __init__(self, job: Job[Client]) -> None:
        self._job = job
        self._newest = job.stores.snapshots.latest(job.inventory.accounts, only_accepted=False)
        self._tables: dict[str, pa.Table | None] = {}

    @property
    def exists(self) -> bool:
        """Whether the shop has been read at least once."""
        return self._table(self._newest) is not None

    def ids(self, sku: str, sold_at: datetime) -> list[str]:
        """The ids of the SKU's variants. If the SKU has been changed since the sale, an earlier snapshot has them."""
        ids = self._ids(self._newest, sku)
        if ids:
            return ids
        at_the_sale = self._job.stores.snapshots.latest(self._job.inventory.accounts, before=sold_at)
        return self._ids(at_the_sale, sku)

    def sku_of(self, variant_id: str) -> str | None:
        """The SKU under which the newest snapshot has this variant."""
        return self._skus.get(variant_id)

    def has(self, sku: str) -> bool:
        return bool(self._ids(self._newest, sku))

    def was_made_after(self, sku: str, moment: datetime) -> bool:
        """Whether the newest snapshot has a variant of the SKU that is newer than that."""
        table = self._table(self._newest)
        if table is None or "created_at" not in table.column_names:
            return False
        created = table["created_at"].filter(pc.equal(table["sku"], sku)).drop_null()
        return any(each > moment for each in created.to_pylist())

    def is_newer_than(self, moment: datetime) -> bool:
        return self._newest is not None and self._newest.taken_at > moment

    @cached_property
    def _skus(self) -> dict[str, str]:
        table = self._table(self._newest)
        if table is None:
            return {}
        return dict(zip(table["id"].to_pylist(), table["sku"].to_pylist(), strict=True))

    def _ids(self, snapshot: Snapshot | None, sku: str) -> list[str]:
        table = self._table(snapshot)
        if table is None:
            return []
        ids = ids_of(table, [sku])
        if ids:
            return ids
        in_another_case = own_spellings([sku], table["sku"].to_pandas())
        return ids_of(table, list(in_another_case.values()))

    def _table(self, snapshot: Snapshot | None) -> pa.Table | None:
        if snapshot is None:
            return None
        if snapshot.path not in self._tables:
            self._tables[snapshot.path] = None
            with suppress(FileLost):
                self._tables[snapshot.path] = self._job.files.read_table(snapshot.variants_path)
        return self._tables[snapshot.path]


def _begin_or_resume(job: Job[Client], store: BulkReadStore, name: str, reader: StockReader) -> tuple[datetime, str]:
    correct_future_dates(job)
    read = store.find(name)
    if read and read.operation_id and read.origin == reader.origin:
        return read.started_at, read.operation_id
    require_own_stock(reader, job.inventory, job.connections)
    # It is stored first, so that the watcher keeps every patch that this read may have missed.
    read = BulkRead(job.name, name, reader.origin, job.clock.now())
    store.save(read)
    operation_id = bulk.start(reader.client, reader.locations)
    store.save(replace(read, operation_id=operation_id))
    return read.started_at, operation_id


def _rewind_write_backs(job: Job[Client], reader: StockReader, stock: Stock) -> None:
    """Read again the SKUs that were written back during the read, and give back the units that are held for those.

    The read may or may not show such a sale. If it does, the hold would take the same card off a second time. So each
    of those rows of `stock` is changed in place, to its count without the sale.
    """
    started_at = stock.inventory.taken_at
    rows = stock.inventory.rows
    _await_write_backs(job, rows["sku"])
    holds = written_back_since(job, started_at)
    if not holds:
        return
    live = reader.some(ids_of(stock.variants, [hold.sku for hold in holds])).inventory.rows
    # Where a write-back overlaps this second look too, there is no telling what it saw, and the file's count stays.
    before = {(hold.sku, hold.adjustments) for hold in holds}
    after = {(hold.sku, hold.adjustments) for hold in written_back_since(job, started_at)}
    changed = {sku for sku, _ in before ^ after}
    live = live[is_for_sale(live) & ~among(live["sku"], changed)]
    held: Counter[str] = Counter()
    made = Span(started_at, job.clock.now())
    for hold in holds:
        held[hold.sku] += held_units(hold, made) - unbooked_units(hold)
    rewound = {sku: max(units + held[sku], 0) for sku, units in zip(live["sku"], live["quantity"], strict=True)}
    units = looked_up(rows["sku"], rewound, -1)
    chosen = (units >= 0) & is_for_sale(rows)
    rows["quantity"] = np.where(chosen, units, rows["quantity"])
    rows["sold_out"] = np.where(chosen, units == 0, rows["sold_out"])


def _await_write_backs(job: Job[Client], skus: "pd.Series[str]") -> None:
    """Shopify has taken a card off, and its reply is still on the way. Until that is booked, the sale counts twice."""
    awaited = _write_backs_under_way(job, skus)
    while awaited:
        job.clock.sleep(0.1)
        awaited &= _write_backs_under_way(job, skus)


def _write_backs_under_way(job: Job[Client], skus: "pd.Series[str]") -> set[str]:
    """The ids of those that have just been sent. One that takes longer must not keep other sold cards waiting."""
    under_way = set()
    for name in selling_accounts(job):
        stores = Stores(job.ledger, name)
        holds = [hold for hold in stores.stock.being_written_back() if among(skus, [hold.sku]).any()]
        unbooked = [each.command_id for hold in holds for each in hold.adjustments if not each.booked_at]
        for command in stores.commands.with_ids([each for each in unbooked if each]):
            was_sent = command.state in (State.IN_FLIGHT, State.SUCCEEDED)
            if was_sent and not has_passed(_A_REPLY_TAKES, command.updated_at, job.clock.now()):
                under_way.add(command.command_id)
    return under_way


def written_back_since(job: Job[Client], moment: datetime) -> set[Hold]:
    holds = set()
    for hold in job.stores.stock.open_since(selling_accounts(job), moment, waiting=False):
        if any(each.command_id and each.booked_at and each.booked_at >= moment for each in hold.adjustments):
            holds.add(hold)
    return holds
