"""The rows of an inventory that could not be read."""

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response

from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.views.paging import ResultPage
from cardsync.web.account import AccountView
from cardsync.web.inventory import NamedInventory
from cardsync.web.parquet import ParquetReader, Places, Record, page_of
from cardsync.web.render import download, render

router = APIRouter(prefix="/inventories/{inventory}")

_TEXTS = ["sku", "value", "reason", "name"]


@router.get("/rejected")
def rejected_rows(
    request: Request, inventory: NamedInventory, snapshot: str = "", q: str = "", page: int = 1
) -> Response:
    read = _snapshot(inventory.account, snapshot)
    found = ResultPage[Record]([], 1, 0)
    if read and read.rejected_path:
        reader = ParquetReader(inventory.account.files, read.rejected_path)
        found = page_of(reader.at, _matching(reader, read, q), page)
    return render(request, "rejected", inventory=inventory, snapshot=read, page=found)


@router.get("/rejected.csv")
def rejected_download(inventory: NamedInventory, snapshot: str, q: str = "") -> Response:
    read = _snapshot(inventory.account, snapshot)
    if not (read and read.rejected_path):
        raise HTTPException(404, "That snapshot has no unreadable rows.")
    reader = ParquetReader(inventory.account.files, read.rejected_path)
    batches = (each.drop_columns("place") for each in reader.at(_matching(reader, read, q), ["line", *_TEXTS]))
    return download(f"{inventory.name}-rejected-{read.snapshot_id}.csv", batches)


def _snapshot(account: AccountView, snapshot_id: str) -> Snapshot | None:
    """The snapshot with this id, or else the last that was read. Its bad rows may be why the guard stopped it."""
    if not snapshot_id:
        return account.last_read
    if snapshot := account.views.runs.snapshot(snapshot_id, account.inventory_accounts):
        return snapshot
    raise HTTPException(404, "That snapshot is no longer in the ledger.")


def _matching(reader: ParquetReader, snapshot: Snapshot, text: str) -> Places:
    if not text.strip():
        return np.arange(snapshot.rejected)
    return np.flatnonzero(reader.containing(text.strip(), _TEXTS))
