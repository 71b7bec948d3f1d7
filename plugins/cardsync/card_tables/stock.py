"""The rows of `cardsync_stock`: the last accepted snapshot, what is held of it, and when each card came and sold."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.accounts.job import Job
from cardsync.card_tables.arrays import at, only, places_among
from cardsync.card_tables.shelf import Shelf
from cardsync.card_tables.writer import Writer, changes_to
from cardsync.inventory.columns import CARD
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.card_tables import TablePart
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.stock.changes import all_rows
from cardsync.tabular.search import searchable
from cardsync.tabular.text import TEXT, Text, from_frame, joined, text
from cardsync.vendors.client import Client

_TIME = pa.timestamp("us", "UTC")
_HISTORY = {"quantity": pa.int64(), "first_stocked_at": _TIME, "last_fell_at": _TIME}
_STORED = {**dict.fromkeys(CARD, TEXT), **_HISTORY}
_COLUMN_NAMES = {"set": "set_name"}
# The name comes first, since results are in this text's order.
_SEARCHED = ("name", "set", "number", "condition", "finish", "sku")
# Postgres can index only so long a text.
_MOST_SEARCHED_CHARACTERS = 400
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

_Columns = dict[str, pa.ChunkedArray]


def update_stock(job: Job[Client], writer: Writer, shelf: Shelf, skus: Collection[str] | None) -> set[str]:
    """Bring the rows of these SKUs, or else all, up to date. Return the SKUs whose rows changed."""
    if skus is not None and not skus:
        return set()
    part = job.stores.card_tables.stock(job.inventory.name)
    changes = changes_to(part, _wanted(shelf, skus), skus)
    if not changes.skus:
        return set()

    # A card that has left the export keeps its row, with no digest, so that it can still be found.
    gone = _without_stock(pa.table({"sku": text(changes.gone)}))
    changed = pa.concat_tables([changes.rows, gone], promote_options="default")
    rows: _Columns = dict(zip(changed.column_names, changed.columns, strict=True))
    is_readable = rows.pop("is_readable").is_valid()
    if part.is_empty():
        before = _history_before(job, shelf.snapshot, rows["sku"])
    else:
        before = _stored(part, rows["sku"])
        keeps_its_card = pc.and_not(before["name"].is_valid(), is_readable)
        rows |= {name: pc.if_else(keeps_its_card, before[name], rows[name]) for name in CARD}

    history = _after(before, rows["quantity"], shelf.snapshot.taken_at)
    rows |= {name: history[name] for name in ("first_stocked_at", "last_fell_at")}
    writer.replace(part, _for_the_table(pa.table(rows)))
    return changes.skus


def add_cards(job: Job[Client], writer: Writer, listings: pa.Table) -> None:
    """Give each of these listings' cards a row if it has none, so that a search finds whatever is on sale."""
    writer.add_missing(job.stores.card_tables.stock(job.inventory.name), _for_the_table(_without_stock(listings)))


def _wanted(shelf: Shelf, skus: Collection[str] | None) -> pa.Table:
    """The rows that the table should have for these SKUs, or for all. `is_readable` is true or null, never false."""
    stock = shelf.available.rows
    snapshot = shelf.snapshot
    cents = stock["price_cents"].to_numpy(np.int64)
    has_the_sources_price = (cents > 0) & (snapshot.unusable is None)
    columns = {name: from_frame(stock[name]) for name in ("sku", *CARD)}
    columns["price_cents"] = pa.array(cents, mask=~has_the_sources_price)
    columns["quantity"] = pa.array(stock["quantity"].to_numpy(np.int64))
    columns["is_readable"] = pa.repeat(True, len(stock))
    unreadable = shelf.unreadable.select(["sku", "name", "quantity"])
    rows = only(pa.concat_tables([pa.table(columns), unreadable], promote_options="default"), skus)

    held = shelf.available.held
    units_held = at(np.fromiter(held.values(), np.int64), places_among(rows["sku"], text(list(held))))
    rows = rows.append_column("held", pa.array(units_held))
    return rows.append_column("currency", pa.repeat(pa.scalar(snapshot.currency, TEXT), len(rows)))


def _without_stock(cards: pa.Table) -> pa.Table:
    zeros = pa.repeat(0, len(cards))
    return cards.append_column("quantity", zeros).append_column("held", zeros)


def _stored(part: TablePart, skus: Text) -> _Columns:
    """What the table has for each of these SKUs, or else nulls."""
    found = part.rows(skus.to_pylist(), ["sku", *(_COLUMN_NAMES.get(name, name) for name in _STORED)])
    places = pc.index_in(skus, text([row[0] for row in found]))
    columns = {}
    for place, (name, kind) in enumerate(_STORED.items(), start=1):
        cells = [row[place] for row in found]
        columns[name] = pa.array(cells, kind).take(places)
    return columns


def _history_before(job: Job[Client], snapshot: Snapshot, skus: Text) -> _Columns:
    """What the snapshots that are still kept tell of these SKUs. After an upgrade, not every card is new today."""
    history = {name: pa.nulls(len(skus), kind) for name, kind in _HISTORY.items()}
    for earlier in job.stores.snapshots.kept_since(job.inventory.accounts, _LONG_AGO):
        if earlier.snapshot_id == snapshot.snapshot_id:
            break
        with suppress(FileLost):
            rows = all_rows(job.stores, job.files, earlier.path, ["sku", "quantity"])
            counts = rows["quantity"].take(pc.index_in(skus, rows["sku"])).fill_null(0)
            history = _after(history, counts, earlier.taken_at)
    return history


def _after(history: _Columns, counts: pa.ChunkedArray, counted_at: datetime) -> _Columns:
    """The cards' history after one more count. A count that could not be read is null, and tells nothing."""
    moment = pa.scalar(counted_at, _TIME)
    is_stocked = pc.greater(counts, 0).fill_null(False)
    has_fallen = pc.less(counts, history["quantity"]).fill_null(False)
    return {
        "quantity": pc.coalesce(counts, history["quantity"]),
        "first_stocked_at": pc.coalesce(history["first_stocked_at"], pc.if_else(is_stocked, moment, None)),
        "last_fell_at": pc.if_else(has_fallen, moment, history["last_fell_at"]),
    }


def _for_the_table(rows: pa.Table) -> pa.Table:
    words = joined([rows[name].fill_null("") for name in _SEARCHED], " ")
    words = pc.utf8_slice_codeunits(searchable(words), 0, _MOST_SEARCHED_CHARACTERS)
    return rows.append_column("words", words).rename_columns(_COLUMN_NAMES)
