"""What the source said about a SKU at an earlier time."""

from bisect import bisect_right
from collections.abc import Collection
from datetime import datetime

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.listings.snapshot import Snapshot, rejected_rows
from cardsync.vendors.client import Client


class StockHistory:
    """Looks a few SKUs up in stored snapshots, and reads each snapshot at most once."""

    def __init__(self, job: Job[Client], snapshots: list[Snapshot], skus: Collection[str]) -> None:
        self._job, self._snapshots, self._skus = job, snapshots, skus
        self._read: dict[str, dict[str, int | None] | None] = {}

    def before(self, moment: datetime) -> Snapshot | None:
        place = bisect_right(self._snapshots, moment, key=lambda snapshot: snapshot.taken_at)
        return self._snapshots[place - 1] if place else None

    def quantity(self, snapshot: Snapshot, sku: str) -> int | None:
        """None where the row or the whole snapshot could not be read. An absent row is no stock."""
        quantities = self._quantities(snapshot)
        return None if quantities is None else quantities.get(sku, 0)

    def lacks(self, snapshot: Snapshot, sku: str) -> bool:
        quantities = self._quantities(snapshot)
        return quantities is not None and sku not in quantities

    def _quantities(self, snapshot: Snapshot) -> dict[str, int | None] | None:
        if snapshot.path not in self._read:
            try:
                rows = self._job.files.read_frame(snapshot.path, ["sku", "quantity"], self._skus)
                quantities = dict(zip(rows["sku"].tolist(), rows["quantity"].tolist(), strict=True))
                self._read[snapshot.path] = quantities | dict.fromkeys(
                    rejected_rows(self._job, snapshot)["sku"].tolist()
                )
            except FileLost:
                self._read[snapshot.path] = None
        return self._read[snapshot.path]
