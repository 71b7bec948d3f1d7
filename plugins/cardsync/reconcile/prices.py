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
        store, now = job.stores.listings, job.clock.now()
        self._known_from = _plans_are_known_from(job, baseline)
        self._current: dict[str, int] = {}
        self._repricings: dict[str, list[_Repricing]] = defaultdict(list)
        self.is_complete = False
        # With a file lost nothing can be said about prices, which is better than saying something wrong.
        with suppress(FileLost):
            known = baseline.listings(skus)
            writes = store.indexed_writes(skus, since - _LEEWAY)
            for plan in store.unindexed_since(since - _LEEWAY):
                rows = job.files.read_frame(str(plan.path), PriceWrite._fields[:3], skus)
                sent = plan.baseline_version, plan.started_at or plan.made_at, plan.finished_at
                writes += [
                    PriceWrite._make((*row, *sent))
                    for row in zip(*(its.tolist() for _, its in rows.items()), strict=True)
                ]
            for sku, old, new, _, started_at, finished_at in sorted(writes, key=lambda each: each.baseline_version):
                self._repricings[sku].append(_Repricing(started_at - _LEEWAY, (finished_at or now) + _LEEWAY, old, new))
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
            if repricing.finished_at >= moment:
                prices.append(repricing.old)
                if repricing.started_at > moment:
                    break
                prices.append(repricing.new)
        else:
            prices.append(self._current[sku])
        return [price for price in prices if price]

    def set_between(self, sku: str, start: datetime, end: datetime) -> list[int]:
        """The new prices that the SKU was given in that time."""
        repricings = self._repricings.get(sku, ())
        return [each.new for each in repricings if each.finished_at >= start and each.started_at <= end]


def _plans_are_known_from(job: Job[Client], baseline: Baseline) -> datetime:
    """Earlier plans were pruned, or were lost when the ledger was restored, or there were none."""
    now = job.clock.now()
    if baseline.ledger_is_behind:
        return now
    oldest = (job.stores.listings.oldest_plan_at() or now) - _LEEWAY
    restored_at = baseline.record.restored_at if baseline.record else None
    return max(oldest, restored_at or oldest)
