"""How well a push uses the batch size and the rate limit. The sandbox enforces both."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import ceil

from benchmarks import steps
from benchmarks.bench import Bench
from benchmarks.exports import nights
from benchmarks.measure import agree
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock
from benchmarks.table import Row
from cardsync_sandbox import Sandbox

_MINUTES = 10


class SkippingClock:
    """Work takes the time that it really takes, but a sleep is skipped, for the client and the sandbox alike."""

    skipped = timedelta(0)

    def now(self) -> datetime:
        return datetime.now(UTC) + self.skipped

    def sleep(self, seconds: float) -> None:
        self.skipped += timedelta(seconds=seconds)


def writes(bench: Bench) -> Iterator[Row]:
    rows = bench.size(200_000)
    with Sandbox() as box, bench.scratch() as folder:
        for export, hours_ago in zip(nights(bench, rows), (24, 1), strict=True):
            box.snapcaster.writes.clear()
            with steps.open_job(Shop(folder, box.snapcaster.url, dated(export, hours_ago))) as job:
                steps.night(job)()
                steps.push(job)()
        listed = {sku: (each["priceCents"], each["quantity"]) for sku, each in box.snapcaster.listings.items()}
    wanted = stock(rows).new[["sku", "price", "quantity"]].to_numpy().tolist()
    agree("The sandbox's listings", listed, {sku: (price, quantity) for sku, price, quantity in wanted})
    counts, size, sent = stock(rows).counts, box.snapcaster.batch_limit, len(box.snapcaster.writes)
    fewest = ceil((counts["added"] + counts["changed"]) / size) + ceil(counts["removed"] / size)
    compared = f"{sent} sent; the fewest possible is {fewest}"
    yield Row(f"Writes in a night, at {rows:,} listings", "cardsync", None, compared, "equal", sent == fewest)


def rate_limit(bench: Bench) -> Iterator[Row]:
    clock, limit = SkippingClock(), bench.size(20)
    with Sandbox(now=clock.now) as box, bench.scratch() as folder:
        box.snapcaster.writes_per_minute = limit
        # The one listing over can't be sent before the last of the minutes has ended.
        rows = _MINUTES * limit * box.snapcaster.batch_limit + 1
        with steps.open_job(Shop(folder, box.snapcaster.url, dated(nights(bench, rows)[0], 1)), clock) as job:
            steps.night(job)()
            start = clock.now()
            steps.push(job)()
            used = timedelta(minutes=_MINUTES) / (clock.now() - start)
    agree("The sandbox's listings", len(box.snapcaster.listings), rows)
    work = f"A push at {limit} writes a minute for {_MINUTES} minutes, sleeps simulated"
    yield Row(work, "cardsync", None, f"{used:.1%} of the limit used", "95%", used >= 0.95)
