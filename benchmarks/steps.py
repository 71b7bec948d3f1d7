"""cardsync's side: the calls that its operators make, on a real job.

A step is `python -m benchmarks.steps NAME SHOP`. It imports what its task would, and returns the work to be timed.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import sqlalchemy as sa

from benchmarks import stopwatch
from benchmarks.shop import Shop
from cardsync.accounts.job import Job
from cardsync.clock import Clock, SystemClock
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.ledger.rate_limits import SharedRateLimiter
from cardsync.settings.account import Account
from cardsync.settings.config import InventoryConfig
from cardsync.transport.http import Endpoint
from cardsync.vendors.registry import VENDORS

Work = Callable[[], Any]
_SELLER = "seller@example.com"


@dataclass(frozen=True)
class Source:
    url: str

    def engine(self, connection_id: str) -> sa.Engine:
        return sa.create_engine(self.url.replace("postgresql://", "postgresql+psycopg://"), poolclass=sa.NullPool)


@contextmanager
def open_job(shop: Shop, clock: Clock | None = None) -> Iterator[Job]:
    clock = clock or SystemClock(-timedelta(hours=shop.hours_ago))
    account = Account.model_validate({"vendor": "snapcaster", "connection": "vendor", **shop.settings})
    with closing(Ledger.open(shop.ledger_url)) as ledger:
        endpoint, budgets = Endpoint(shop.url, "sandbox-key", login=_SELLER), SharedRateLimiter(ledger, "shop", clock)
        with closing(VENDORS[account.vendor].client(endpoint, account.api, clock, budgets)) as client:
            files, source = Files(Path(shop.folder)), shop.source and Source(shop.source)
            yield Job(
                "shop",
                account,
                client,
                ledger,
                files,
                clock,
                "bench",
                InventoryConfig("shop", {"shop": account}),
                lambda _: open_job(shop, clock),
                source,
            )


def extract(job: Job) -> Work:
    from cardsync.stock.snapshots import take_snapshot

    def work() -> str:
        snapshot = take_snapshot(job)
        job.files.write("snapshot-id", snapshot.snapshot_id.encode())
        return job.files.url(snapshot.path)

    return work


def plan(job: Job, **options: bool) -> Work:
    from cardsync.listings.drafts import Options
    from cardsync.listings.sync import plan_sync

    def work() -> dict[str, int]:
        made = plan_sync(job, job.files.read("snapshot-id").decode(), Options(**options))
        job.files.write("plan-id", made.plan_id.encode())
        return {"added": made.added, "changed": made.changed, "removed": made.removed}

    return work


def night(job: Job) -> Work:
    first, second = extract(job), plan(job)
    return lambda: first() and second()


def guard(job: Job) -> Work:
    from cardsync.listings.sync import enforce_guard

    return lambda: enforce_guard(job, job.stores.listings.plan(job.files.read("plan-id").decode()))


def push(job: Job) -> Work:
    from cardsync.listings.sync import push

    return partial(push, job, job.files.read("plan-id").decode())


def push_and_keep_tables(job: Job) -> Work:
    """Its result is the time that the tables took, with the imports that only they need."""
    send = push(job)

    def work() -> dict[str, float]:
        send()
        start, cpu = time.perf_counter(), time.process_time()
        from cardsync.card_tables.keeper import then_updating_tables

        with then_updating_tables(job):
            pass
        return {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}

    return work


def report(job: Job) -> Work:
    from cardsync.listings.report import report

    return lambda: report(job, job.files.read("plan-id").decode()).counts


def reconcile(job: Job, name: str) -> Work:
    from cardsync.reconcile import run

    return partial(getattr(run, name), job)


def write_adjustments(job: Job) -> Work:
    from cardsync.stock.till_files import write_till_files

    return partial(write_till_files, job)


def record(job: Job) -> Work:
    from cardsync.commands.record import record
    from cardsync.commands.rows import read_rows

    return lambda: len(record(job, read_rows(job.account, None)).keys)


def send(job: Job) -> Work:
    from cardsync.commands.sender import send_commands

    return partial(send_commands, job)


def commands(job: Job) -> Work:
    first, second = record(job), send(job)
    return lambda: (first(), second())


def outcome(job: Job) -> Work:
    from cardsync.commands.outcome import outcome

    return lambda: outcome(job).counts


def sync_catalog(job: Job) -> Work:
    from cardsync.maintenance.catalog import sync_catalog

    return partial(sync_catalog, job)


def recover(job: Job) -> Work:
    from cardsync.webhooks.recover import recover

    return partial(recover, job)


def rotate(job: Job) -> Work:
    from cardsync.webhooks.keyring import Keyring
    from cardsync.webhooks.rotate import rotate

    saved = [Keyring.parse(None)]
    return partial(rotate, job, SimpleNamespace(load=lambda: saved[-1], save=saved.append), 24)


def prune(job: Job) -> Work:
    from cardsync.maintenance.prune import prune

    return partial(prune, job.ledger, job.files, job.name, timedelta(0), job.clock.now())


STEPS: dict[str, Callable[[Job], Work]] = {
    **{step.__name__: step for step in (extract, plan, night, guard, push, report, write_adjustments)},
    **{step.__name__: step for step in (record, send, commands, outcome, sync_catalog, recover, rotate, prune)},
    **{name: partial(reconcile, name=name) for name in ("read_orders", "review")},
    "push_and_keep_tables": push_and_keep_tables,
    "audit": partial(plan, full_resync=True),
}

if __name__ == "__main__":
    with open_job(Shop(**json.loads(sys.argv[2]))) as opened:
        stopwatch.report(sys.argv[1], STEPS[sys.argv[1]](opened))
