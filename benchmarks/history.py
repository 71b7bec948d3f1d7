"""Whether a shop's history slows it down or fills its disk: many orders at once, and months of five-minute syncs.

Ninety days of real syncs would take hours, so the older history is seeded. A shop of 60,000 SKUs runs real syncs and
reconciliations on a clock that moves five minutes each time, until its first hour has been thinned. What that hour
left, in rows and in files, is then copied back over 91 days, which is the most that nightly pruning leaves. Each of
those days also gets a whole snapshot and a file of changes, and the last four a baseline. The shop then goes on, in
turns with a copy of itself that has no seeded history. Sizes are blocks on the disk, at their peak in those turns.
"""

import json
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.bench import Bench
from benchmarks.exports import FORMATS, nights
from benchmarks.listings import LISTINGS
from benchmarks.measure import agree
from benchmarks.orders import ORDERS
from benchmarks.server import serving, tell
from benchmarks.shop import Shop, dated
from benchmarks.steps import open_job
from benchmarks.stock import stock, write_orders
from benchmarks.table import Row
from cardsync.accounts.job import Job
from cardsync.alerts.due import send_due
from cardsync.alerts.runs import record_run
from cardsync.ledger.stores.runs import RunStatus
from cardsync.listings.drafts import Options
from cardsync.listings.report import report
from cardsync.listings.sync import plan_sync, push
from cardsync.reconcile.run import read_orders, review
from cardsync.settings.config import parse_config
from cardsync.stock.snapshots import take_snapshot
from cardsync.stock.till_files import write_till_files

SKUS, DAYS, CHANGES_A_DAY = 60_000, 91, 300
_STEP, _HOUR, _DAY = timedelta(minutes=5), timedelta(hours=1), timedelta(days=1)
_FIRST_SYNCS, _TURNS = 30, 15
_FASTER, _WITHIN, _MOST_BYTES = 3, 1.25, 500e6
# The seconds that release 0.1.0 published for the same steps, on two cores.
_IN_0_1_0 = {"first review": 7.58, "plan": 8.94, "second review": 11.33}
# The tables in which a sync leaves rows, and the time by which each is dated.
_DATED_BY = {
    "snapshots": "read_at",
    "snapshot_files": "stored_at",
    "exports": "last_seen_at",
    "plans": "made_at",
    "runs": "finished_at",
}
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\d{8}T\d{6}")


def after_orders(bench: Bench) -> Iterator[Row]:
    """All the orders come between two syncs, and the till has booked none. Each step runs once."""
    rows, count = bench.size(LISTINGS), bench.size(ORDERS)
    old, new = nights(bench, rows)
    with serving() as url, bench.scratch() as folder:
        shop = Shop(folder, url, dated(old, 41), hours_ago=40)
        shop.step("night")
        shop.step("push")
        shop = Shop(folder, url, dated(new, 1))
        shop.step("extract")
        write_orders(folder / "orders", stock(rows).old, count)
        tell(url, "orders", folder / "orders")
        agree("read_orders", shop.step("read_orders").result["changed"], count)
        runs = {"first review": shop.step("review").work}
        shop.step("write_adjustments")
        runs["plan"] = shop.step("plan").work
        runs["second review"] = shop.step("review").work
        with closing(sqlite3.connect(folder / "ledger.db")) as db:
            [held] = db.execute("SELECT held FROM cardsync_plans ORDER BY made_at DESC").fetchone()
            [due] = db.execute("SELECT -sum(change) FROM cardsync_adjustments WHERE booked_at IS NULL").fetchone()
        agree("The plan's held units", held, due)
    for step, done in runs.items():
        ratio = _IN_0_1_0[step] / done.seconds
        compared = f"{ratio:.2f}x the speed of the {_IN_0_1_0[step]} s that 0.1.0 published"
        work = f"After {count:,} orders of {rows:,} listings: {step}"
        yield Row(work, "cardsync", done, compared, f"{_FASTER}x faster", ratio >= _FASTER)


def after_syncs(bench: Bench) -> Iterator[Row]:
    with serving() as url, bench.scratch() as folder:
        till = _Till(bench.size(SKUS), folder, url)
        young, old = (Shop(folder / name, url, {"inventory": {"path": str(till.export)}}) for name in ("young", "old"))
        began = till.now()
        for _ in range(_FIRST_SYNCS):
            expected = till.change_prices()
            _timed(young, till, _sync, expected)
            _timed(young, till, _reconcile)
        shutil.copytree(young.folder, old.folder)
        syncs = _seed(old.folder, began + _STEP * 1.5, max(bench.size(DAYS), 1))

        times: dict[tuple[str, Path], list[float]] = {}
        peak = 0
        for turn in range(_TURNS):
            till.sell()
            expected = till.change_prices()
            for shop in (young, old)[:: 1 if turn % 2 else -1]:
                times.setdefault(("reconciliation", shop.folder), []).append(_timed(shop, till, _reconcile))
                times.setdefault(("sync", shop.folder), []).append(_timed(shop, till, _sync, expected))
            peak = max(peak, sum(file.stat().st_blocks * 512 for file in old.folder.rglob("*")))

    for work in ("sync", "reconciliation"):
        early, late = (median(times[work, shop.folder]) for shop in (young, old))
        compared = f"{late:.3f} s of CPU, {late / early:.2f}x the {early:.3f} s after {_FIRST_SYNCS} syncs"
        title = f"A {work} after {syncs:,} seeded syncs"
        yield Row(title, "cardsync", None, compared, f"within {_WITHIN}x", late / early <= _WITHIN)
    title = f"Ledger and files after those, for {len(till.cards):,} SKUs and {CHANGES_A_DAY} changes a day"
    yield Row(title, "cardsync", None, f"{peak / 1e6:,.0f} MB", f"under {_MOST_BYTES / 1e6:g} MB", peak < _MOST_BYTES)


class _Till:
    """The shop's stock, its orders and its clock. The changes are spread so that every sync has one."""

    def __init__(self, rows: int, folder: Path, url: str) -> None:
        self.cards, self.export = stock(rows).old.copy(), folder / FORMATS["Parquet"][0]
        self._url, self._pages, self._orders = url, folder / "orders", 0
        self._time, self._syncs = datetime.now(UTC).replace(hour=1, minute=0, second=0, microsecond=0), 0
        self._rows = iter(np.random.default_rng(9).permutation(rows))

    def now(self) -> datetime:
        return self._time

    def sleep(self, seconds: float) -> None:
        self._time += timedelta(seconds=seconds)

    def change_prices(self) -> int:
        """Export the stock five minutes later. Return how many writes it needs, apart from those for sales."""
        share = CHANGES_A_DAY * _STEP / _DAY
        count = int((self._syncs + 1) * share) - int(self._syncs * share)
        for _ in range(count):
            self.cards.loc[next(self._rows), "price"] += 1
        self._syncs += 1
        self._time += _STEP - timedelta(seconds=self._time.timestamp() % _STEP.seconds)
        FORMATS["Parquet"][1](self.cards, self.export)
        os.utime(self.export, (self._time.timestamp(), self._time.timestamp()))
        return count if self._syncs > 1 else len(self.cards)

    def sell(self) -> None:
        """Two orders: a new one, and one placed 29 days ago, for which a month of prices must be looked up."""
        orders = []
        for age in (timedelta(0), 29 * _DAY):
            card, self._orders = self.cards.loc[next(self._rows)], self._orders + 1
            times = {"createdAt": f"{self._time - age:%FT%TZ}", "updatedAt": f"{self._time:%FT%TZ}"}
            amounts = {"currency": "CAD", "totalCents": int(card["price"]), "refundedCents": 0}
            lines = [{"sku": card["sku"], "quantity": 1, "priceCents": int(card["price"])}]
            orders.append({"id": f"o-{self._orders}", "status": "paid", **times, **amounts, "lines": lines})
        self._pages.write_text(json.dumps(orders, separators=(",", ":")))
        tell(self._url, "orders", self._pages)


def _sync(job: Job, expected: int) -> str:
    plan = plan_sync(job, take_snapshot(job).snapshot_id, Options())
    push(job, plan.plan_id)
    done = report(job, plan.plan_id)
    sales = 2 if job.stores.orders.revision() else 0
    agree("A sync", sum(done.counts[kind] for kind in ("added", "changed", "removed")), expected + sales)
    return done.headline


def _reconcile(job: Job) -> str:
    counts = read_orders(job) | review(job)
    write_till_files(job)
    return str(counts)


_WORKFLOWS: dict[Callable[..., str], str] = {_sync: "sync_listings", _reconcile: "reconcile_orders"}


def _timed(shop: Shop, till: _Till, work: Callable[..., str], *arguments: int) -> float:
    """The CPU seconds of one run, with its record and its look for due alerts."""
    account = {"vendor": "snapcaster", "connection": "vendor", **shop.settings}
    config = parse_config({"accounts": {"shop": account}, "alerts": {"email": "a@example.com"}}, Path(shop.folder))
    start = time.process_time()
    with open_job(shop, till) as opened:
        job = replace(opened, run_id=f"scheduled__{till.now():%Y%m%dT%H%M%S}.000000+00:00")
        message = work(job, *arguments)
        record_run(job.ledger, job.name, _WORKFLOWS[work], job.run_id, RunStatus.GOOD, message, till.now())
        send_due(job.ledger, config, till, lambda recipients, alert: None)
    return time.process_time() - start


def _seed(folder: Path, start: datetime, days: int) -> int:
    """Copy the hour from `start` back over that many days, and return how many syncs that added."""
    files, span = folder / "shop", [f"{moment:%F %T}" for moment in (start, start + _HOUR)]
    with closing(sqlite3.connect(folder / "ledger.db")) as db, db:
        where = {table: f"{column} >= ? AND {column} < ?" for table, column in _DATED_BY.items()}
        where["plan_index"] = f"plan_id IN (SELECT plan_id FROM cardsync_plans WHERE {where['plans']})"
        hour = {
            table: db.execute(f"SELECT * FROM cardsync_{table} WHERE {where[table]}", span).fetchall()
            for table in where
        }
        ids = [f"{moment:%Y%m%dT%H%M%S}" for moment in (start, start + _HOUR)]
        left = {
            f"{file.parent.name}/{file.name}": file.read_bytes()
            for file in files.glob("*/*")
            if ids[0] <= file.name < ids[1]
        }
        # A digest is no time, so it is made to differ by one.
        hour["exports"] = [(account, f"{ids[0]}{digest[15:]}", *times) for account, digest, *times in hour["exports"]]
        template = json.dumps([hour, list(left)])
        for back in range(2, days * 24 + 2):
            copied, names = json.loads(_TIME.sub(_shifter(-back * _HOUR), template))
            for table, rows in copied.items():
                db.executemany(f"INSERT INTO cardsync_{table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            for name, content in zip(names, left.values(), strict=True):
                (files / name).write_bytes(content)
        first = f"{start - days * _DAY:%F %T.%f}"
        db.execute("UPDATE cardsync_baselines SET first_snapshot_at = ?, first_sync_at = ?", (first, first))

    [changes], snapshot, baseline = (
        files.glob("changes/*"),
        min(files.glob("snapshots/*")),
        max(files.glob("baselines/*")),
    )
    # Only its size matters, which is that of the real changes for as many syncs as a day has.
    a_days_changes = changes.read_bytes() * (_DAY // (_STEP * _FIRST_SYNCS) + 1)
    for back in range(1, days + 1):
        day = f"{start - back * _DAY:%Y%m%d}"
        (files / f"changes/{day}.parquet").write_bytes(a_days_changes)
        for file in (snapshot, baseline) if back <= 4 else (snapshot,):
            shutil.copy(file, file.with_name(f"{day}T000000-seeded.parquet"))
    return len(hour["plans"]) * days * 24


def _shifter(by: timedelta) -> Callable[[re.Match[str]], str]:
    @cache
    def shifted(text: str) -> str:
        return (datetime.fromisoformat(text) + by).strftime("%Y%m%dT%H%M%S" if "T" in text else "%F %T")

    return lambda match: shifted(match[0])
