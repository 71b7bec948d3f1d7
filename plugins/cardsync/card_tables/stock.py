"""The rows of `cardsync_stock`: the last accepted snapshot, what is held of it, and when each card came and sold."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

import pandas as pd
import pyarrow.compute as pc

from cardsync.accounts.job import Job
from cardsync.card_tables.writer import Writer, changes_to
from cardsync.inventory.columns import CARD, LISTING
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.card_tables import TablePart
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.stock.available import Available
from cardsync.stock.changes import all_rows
from cardsync.stock.skus import among, looked_up
from cardsync.stock.snapshots import rejected_rows
from cardsync.tabular.search import searchable
from cardsync.tabular.text import from_frame, joined
from cardsync.vendors.client import Client

_TIME = "datetime64[us, UTC]"
_HISTORY = {"quantity": "float64", "first_stocked_at": _TIME, "last_fell_at": _TIME}
_STORED = {"sku": "str", **dict.fromkeys(CARD, "str"), **_HISTORY}
_COLUMN_NAMES = {"set": "set_name"}
# The name comes first, since results are in this text's order.
_SEARCHED = ("name", "set", "number", "condition", "finish", "sku")
# Postgres can index only so long a text.
_MOST_SEARCHED_CHARACTERS = 400
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def update_stock(
    job: Job[Client], writer: Writer, snapshot: Snapshot, available: Available, skus: Collection[str] | None
) -> set[str]:
    """Bring the rows of these SKUs, or else all, up to date. Return the SKUs whose rows changed."""
    part = job.stores.card_tables.stock(job.inventory.name)
    changes = changes_to(part, _wanted(job, snapshot, available, skus), skus)
    if not changes.skus:
        return set()

    # A card that has left the export keeps its row, with no digest, so that it can still be found.
    gone = pd.DataFrame({"sku": pd.array(changes.gone, dtype="str"), "quantity": 0, "held": 0, "is_readable": False})
    rows = pd.concat([changes.rows.astype({"digest": "Int64"}), gone]).set_index("sku")
    if part.is_empty():
        history = _history_before(job, snapshot, rows.index)
    else:
        history = _stored(part, rows.index)
        without_a_card = ~rows["is_readable"] & history["name"].notna()
        rows.loc[without_a_card, CARD] = history.loc[without_a_card, CARD]

    history = _after(history, rows["quantity"].astype("float64"), snapshot.taken_at)
    rows = rows.assign(first_stocked_at=history["first_stocked_at"], last_fell_at=history["last_fell_at"])
    writer.replace(part, _for_the_table(rows.drop(columns="is_readable").reset_index()))
    return changes.skus


def add_cards(job: Job[Client], writer: Writer, listings: pd.DataFrame) -> None:
    """Give each of these listings' cards a row if it has none, so that a search finds whatever is on sale."""
    if len(listings):
        rows = listings[["sku", *CARD]].assign(quantity=0, held=0)
        writer.add_missing(job.stores.card_tables.stock(job.inventory.name), _for_the_table(rows))


def _wanted(job: Job[Client], snapshot: Snapshot, available: Available, skus: Collection[str] | None) -> pd.DataFrame:
    rows = available.rows[LISTING].assign(is_readable=True)
    if skus is not None:
        rows = rows[among(rows["sku"], skus)]
    has_the_sources_price = (rows["price_cents"] > 0) & (snapshot.unusable is None)
    rows = rows.astype({"quantity": "Int64", "price_cents": "Int64"})
    rows["price_cents"] = rows["price_cents"].where(has_the_sources_price)

    if snapshot.rejected:
        unreadable = rejected_rows(job, snapshot).dropna(subset="sku").drop_duplicates("sku")
        if skus is not None:
            unreadable = unreadable[among(unreadable["sku"], skus)]
        unreadable = unreadable.loc[~among(unreadable["sku"], rows["sku"]), ["sku", "name", "quantity"]]
        rows = pd.concat([rows, unreadable.assign(is_readable=False)], ignore_index=True)
    currency = pd.Series(snapshot.currency, rows.index, dtype="str")
    return rows.assign(held=looked_up(rows["sku"], available.held, 0), currency=currency)


def _stored(part: TablePart, skus: "pd.Index[str]") -> pd.DataFrame:
    found = part.rows(skus.tolist(), [_COLUMN_NAMES.get(name, name) for name in _STORED])
    return pd.DataFrame(found, columns=list(_STORED)).astype(_STORED).set_index("sku").reindex(skus)


def _history_before(job: Job[Client], snapshot: Snapshot, skus: "pd.Index[str]") -> pd.DataFrame:
    """What the snapshots that are still kept tell of these SKUs. After an upgrade, not every card is new today."""
    history = pd.DataFrame({name: pd.Series(index=skus, dtype=kind) for name, kind in _HISTORY.items()})
    for earlier in job.stores.snapshots.kept_since(job.inventory.accounts, _LONG_AGO):
        if earlier.snapshot_id == snapshot.snapshot_id:
            break
        with suppress(FileLost):
            rows = all_rows(job.stores, job.files, earlier.path, ["sku", "quantity"]).to_pandas()
            counts = rows.drop_duplicates("sku").set_index("sku")["quantity"].astype("float64")
            history = _after(history, counts.reindex(skus, fill_value=0), earlier.taken_at)
    return history


def _after(history: pd.DataFrame, counts: "pd.Series[float]", counted_at: datetime) -> pd.DataFrame:
    """The cards' history after one more count. A count that could not be read is NaN, and tells nothing."""
    is_first_stocked = history["first_stocked_at"].isna() & (counts > 0)
    has_fallen = counts < history["quantity"]
    return history.assign(
        quantity=counts.fillna(history["quantity"]),
        first_stocked_at=history["first_stocked_at"].mask(is_first_stocked, counted_at),
        last_fell_at=history["last_fell_at"].mask(has_fallen, counted_at),
    )


def _for_the_table(rows: pd.DataFrame) -> pd.DataFrame:
    words = joined([from_frame(rows[name].astype("str")).fill_null("") for name in _SEARCHED], " ")
    words = pc.utf8_slice_codeunits(searchable(words), 0, _MOST_SEARCHED_CHARACTERS)
    return rows.assign(words=pd.array(words, dtype="str")).rename(columns=_COLUMN_NAMES)
