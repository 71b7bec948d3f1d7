"""The price that a SKU was listed at, at an earlier time: the baseline's, with later plans undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.listings import PriceWrite
from cardsync.listings.baseline import Baseline
from cardsync.orders.ingest import LARGEST_SKEW
from cardsync.vendors.client import Client

# The vendor stamps orders by its own clock, and a buyer's basket can be a little older than the order.
_LEEWAY = timedelta(minutes=1)


class _Repricing(NamedTuple):
    started_at: datetime
    finished_at: datetime
    old: int
    new: int


class PriceHistory:
    """Small plans are looked up by SKU in the ledger. Only the files of large ones are read."""

    def __init__(self, job: Job[Client], baseline: Baseline, skus: Collection[str], since: datetime) -> None:
        now = job.clock.now()
        self._known_from = _plans_are_known_from(job, baseline)
        self._current: dict[str, int] = {}
        self._repricings: dict[str, list[_Repricing]] = defaultdict(list)
        self.is_complete = False
        # With a file lost nothing can be said about prices, which is better than saying something wrong.
        with suppress(FileLost):
            known = baseline.listings(skus)
            # A push is dated by its worker's clock, which may be this far off before anything fails.
            for write in _writes_since(job, skus, since - LARGEST_SKEW):
                started_at = write.started_at - LARGEST_SKEW
                finished_at = (write.finished_at or now) + LARGEST_SKEW
                repricing = _Repricing(started_at, finished_at, write.old_price_cents, write.price_cents)
                self._repricings[write.sku].append(repricing)
            ours = known.loc[known["managed"], ["sku", "price_cents"]]
            self._current = dict(zip(ours["sku"].tolist(), ours["price_cents"].tolist(), strict=True))
            self.is_complete = True

    def knows(self, sku: str) -> bool:
        return sku in self._current

    def steady(self, skus: Iterable[str]) -> list[int | None]:
        """The one price that each SKU has had all along, or None if it was repriced or isn't known."""
        return [None if sku in self._repricings else self._current.get(sku) for sku in skus]

    def at(self, sku: str, moment: datetime) -> list[int]:
        """The prices that the SKU may have had then: two around a push, and none if its price isn't known."""
        if moment < self._known_from or sku not in self._current:
            return []
        prices = []
        for repricing in self._repricings.get(sku, ()):
            if repricing.finished_at < moment:
                continue
            prices.append(repricing.old)
            if repricing.started_at > moment:
                # This is the first push after that moment, so the price that it replaced is the last candidate.
                break
            # The push was under way, so the buyer may have seen either price.
            prices.append(repricing.new)
        else:
            # No push has begun since, so today's price applied.
            prices.append(self._current[sku])
        return [price for price in prices if price]

    def set_between(self, sku: str, start: datetime, end: datetime) -> list[int]:
        """The new prices that the SKU was given in that time."""
        repricings = self._repricings.get(sku, ())
        return [each.new for each in repricings if each.finished_at >= start and each.started_at <= end]


def _writes_since(job: Job[Client], skus: Collection[str], since: datetime) -> list[PriceWrite]:
    """The writes for these SKUs in the plans that were still being sent then, or began later. Oldest first."""
    writes = job.stores.listings.indexed_writes(skus, since)
    for plan in job.stores.listings.unindexed_since(since):
        rows = job.files.read_frame(str(plan.path), ("sku", "old_price_cents", "price_cents"), skus)
        columns = [column.tolist() for _, column in rows.items()]
        started_at = plan.started_at or plan.made_at
        for sku, old, new in zip(*columns, strict=True):
            writes.append(PriceWrite(sku, old, new, plan.baseline_version, started_at, plan.finished_at))
    return sorted(writes, key=lambda write: write.baseline_version)


def _plans_are_known_from(job: Job[Client], baseline: Baseline) -> datetime:
    """The time from which the ledger has every plan. Any earlier ones were pruned, or lost in a restore."""
    now = job.clock.now()
    if baseline.ledger_is_behind:
        return now
    oldest = (job.stores.listings.oldest_plan_at() or now) - _LEEWAY
    restored_at = baseline.record.restored_at if baseline.record else None
    return max(oldest, restored_at or oldest)
