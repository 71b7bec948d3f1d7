"""Times each view for an account with a million listings, 100,000 orders and 90 nights of plans.

python -m tests.web.scale
python -m tests.support.postgres python -m tests.web.scale postgres
"""

import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from cardsync.accounts.identity import verify_identity
from cardsync.card_tables.keeper import Keeper
from cardsync.ledger import tables
from cardsync.ledger.stores.listings import Plan
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.diff import diff
from cardsync.reconcile.cards import describe_order_lines
from cardsync_sandbox import Sandbox
from tests.support.clock import FakeClock
from tests.support.world import World
from tests.web.visit import ROOT, Visit

LISTINGS, ORDERS, NIGHTS, CHANGED_A_NIGHT, OF_EACH = 1_000_000, 100_000, 90, 20_000, 10_000
MOST_SECONDS = 0.5
LAST_SKU = f"SKU-{LISTINGS - 1:07}"
RUN = "/accounts/shop/run?workflow=sync_listings&run_id=night-0"
VIEWS = {
    "Overview": "/",
    "Today's work": "/inventories/shop",
    "Summary with charts": "/accounts/shop",
    "Runs": "/accounts/shop/runs",
    "Plan of a million rows": RUN,
    "Its last page": f"{RUN}&page=20000",
    "Its search": f"{RUN}&q=card+number+4999",
    "Its steep price cuts": f"{RUN}&show=cheaper",
    "What of it was not sent": f"{RUN}&show=unsent",
    "Unreadable rows, searched": "/inventories/shop/rejected?q=price&page=200",
    "Orders to ship": "/inventories/shop/orders",
    "Their last page": "/inventories/shop/orders?page=2000",
    "Orders, searched": "/inventories/shop/orders?q=number+4999",
    "Orders, searched by an accented name": "/inventories/shop/orders?q=500+of+the+realm",
    "Orders, all matching": "/inventories/shop/orders?q=realm",
    "One order": "/accounts/shop/order?id=o-9999",
    "Pick list": "/inventories/shop/pick-list",
    "Slips": "/inventories/shop/slips",
    "Pack and ship": "/inventories/shop/packing",
    "Orders, searched by a tracking number": "/inventories/shop/orders?q=LX000004999CA",
    "Cards, searched": "/accounts/shop/cards?q=realm+4999",
    "Cards, all matching": "/accounts/shop/cards?q=card",
    "Cards, none matching": "/inventories/shop/cards?q=card+nowhere",
    "SKU history": f"/accounts/shop/sku?sku={LAST_SKU}",
    "SKU history in the million-row plan": f"/accounts/shop/sku?sku={LAST_SKU}&skip={NIGHTS - 1}",
    "Findings": "/inventories/shop/findings?page=200",
    "Held sales": "/inventories/shop/holds?page=200",
    "Till files": "/inventories/shop/till-files",
    "Decisions": "/accounts/shop/decisions",
    "Commands, searched": "/accounts/shop/commands?q=rma&page=200",
    "One command": "/accounts/shop/command?id=rma-9999",
}


def listings(dice):
    def among(*words):
        return pd.Series(words).take(dice.integers(len(words), size=LISTINGS)).reset_index(drop=True)

    return pd.DataFrame(
        {
            "sku": [f"SKU-{number:07}" for number in range(LISTINGS)],
            "game": among("mtg", "pokemon"),
            "name": among(*(f"Card number {n} of the {'realm' if n % 5 else 'réalm'}" for n in range(50_000))),
            "set": among(*(f"Expansion {number}" for number in range(500))),
            "number": among(*map(str, range(400))),
            "condition": among("nm", "lp", "mp"),
            "finish": among("foil", "nonfoil"),
            "language": among("en", "fr", "ja"),
            "bin": among(*(f"Box {number}" for number in range(900))),
            "price_cents": dice.integers(25, 9000, LISTINGS),
            "quantity": dice.integers(1, 12, LISTINGS),
        }
    )


def insert(world, table, rows):
    with world.ledger.write("shop") as db:
        db.execute(getattr(tables, table).insert(), [{"account": "shop", **row} for row in rows])


def add_listings(world, now):
    dice = np.random.default_rng(1)
    stock = listings(dice)
    world.files.write_frame(
        "stock.parquet", stock.assign(managed=True, dirty=False, sold=0, sold_here=0, changed_here=False)
    )
    rejected = {"line": range(OF_EACH), "sku": stock["sku"][:OF_EACH], "value": "soon", "reason": "not a price"}
    rejected |= {"name": stock["name"][:OF_EACH], "quantity": 1, "may_be_listed": False}
    world.files.write_frame("rejected.parquet", pd.DataFrame(rejected))
    source = ("stock.parquet", "till", "native", "CAD", "rejected.parquet")
    snapshot = Snapshot(
        "s", "shop", "shop", *source, now, now, now, LISTINGS, LISTINGS, OF_EACH, cut_short=False, accepted=True
    )
    insert(world, "snapshots", [asdict(snapshot)])
    for night in range(NIGHTS):
        at, name = now - timedelta(days=NIGHTS - 1 - night), f"night-{night}"
        some = stock.take([*dice.choice(LISTINGS - 1, CHANGED_A_NIGHT - 1, replace=False), LISTINGS - 1])
        writes = diff(some.assign(price_cents=9999), some) if night else diff(stock[:0], stock)
        world.files.write_frame(f"{name}.parquet", writes)
        counts = {"changed" if night else "added": len(writes), "acknowledged": len(writes), "listings": LISTINGS}
        plan = Plan(name, "shop", name, name, "s", "done", at, at, f"{name}.parquet", started_at=at, **counts)
        insert(world, "plans", [asdict(plan)])
        run = {"workflow": "sync_listings", "run_id": name, "state": "good", "message": "", "finished_at": at}
        insert(world, "runs", [run])
    times = {column.name: now for column in tables.baselines.c if column.name.endswith(("_at", "_of"))}
    baseline = {
        "path": "stock.parquet",
        "plan_id": name,
        "unsaved_plans": [],
        "limits": [],
        "version": 1,
        "stock_revision": 1,
    }
    insert(world, "baselines", [baseline | times])


def add_orders(world, now):
    """All are of the last 30 days, so the chart of sales leaves none out."""
    order = {"status": "paid", "currency": "CAD", "total_cents": 600, "refunded_cents": 0, "revision": 1}
    times = [now - timedelta(seconds=24 * n) for n in range(ORDERS)]
    names = [{"order_id": f"o-{n}", "label": f"1000-{n}"} for n in range(ORDERS)]
    insert(world, "orders", [dict(order, **names[n], created_at=t, updated_at=t) for n, t in enumerate(times)])
    sales = [{"order_id": f"o-{n // 3}", "sku": f"SKU-{LISTINGS - 1 - n:07}"} for n in range(3 * ORDERS)]
    line = {"quantity": 1, "to_ship": 1, "price_cents": 200}
    insert(world, "order_lines", [dict(sale, **line, line=n % 3) for n, sale in enumerate(sales)])
    add_holds(world, now, sales)
    finding = {"kind": "price_mismatch", "sku": LAST_SKU, "detail": "Late.", "opened_at": now}
    insert(world, "findings", [dict(finding, subject=f"o-{n}") for n in range(OF_EACH)])
    sent = [{"command_id": f"rma-{n}", "key": f"key-{n}", "run_id": "night"} for n in range(OF_EACH)]
    command = {"action": "refund", "fingerprint": "", "state": "succeeded", "detail": "", "generation": 0}
    command |= {
        "key_free": False,
        "under_review": False,
        "confirmed_not_run": False,
        "created_at": now,
        "updated_at": now,
    }
    insert(world, "commands", [command | each for each in sent])
    shipment = command | {"action": "fulfil", "effect": "shipped", "run_id": "morning"}
    shipments = [
        dict(shipment, command_id=f"s-{n}", key=f"s-{n}", order_id=f"o-{n}", body={"tracking_number": f"LX{n:09}CA"})
        for n in range(ORDERS)
    ]
    insert(world, "commands", shipments)
    insert(world, "attempts", [dict(each, sent_at=now, status=201) for each in sent])


def add_holds(world, now, sales):
    """Every sale is in a night's till file. The last file has not been imported."""
    files = [f"shop/adjustments/night-{night}.csv" for night in range(NIGHTS)]
    holds, adjustments, earlier = [], [], now - timedelta(days=1)
    for n, sale in enumerate(sales):
        booked_at, path = (None, files[-1]) if n < OF_EACH else (earlier, files[n % (NIGHTS - 1)])
        holds.append(dict(sale, released_at=booked_at, order_status="paid", has_shipped=False, stock_revision=1))
        sold = {"number": 1, "reason": "sale", "change": -1, "stock_revision": 1, "happened_at": earlier, "due": False}
        adjustments.append(dict(sale, **sold, path=path, issued_at=earlier, booked_at=booked_at))
    insert(world, "holds", holds)
    insert(world, "adjustments", adjustments)
    counts = Counter(each["path"] for each in adjustments)
    file = {"created_at": earlier, "written": True, "tracked": True}
    imported_at = dict.fromkeys(files[:-1], earlier)
    rows = [dict(file, path=path, row_count=counts[path], imported_at=imported_at.get(path)) for path in files]
    insert(world, "till_files", rows)


def seconds(visit, address):
    started = time.perf_counter(), time.process_time()
    visit.client.get(ROOT + address).raise_for_status()
    return since(started)


def since(started):
    """The time that passed, and the CPU time of all this process's threads. Postgres's own is not in that."""
    return time.perf_counter() - started[0], time.process_time() - started[1]


def show(name, passed, cpu):
    print(f"{name:40} {passed:.2f} s, {cpu:.2f} s of CPU", flush=True)


def database(kind, folder):
    return Bench(Path(folder), repeat=1, scale=1).database({"sqlite": "SQLite", "postgres": "Postgres"}[kind])


def main(kind="sqlite"):
    clock = FakeClock()
    with (
        tempfile.TemporaryDirectory() as folder,
        database(kind, folder) as url,
        Sandbox() as box,
        World(box, clock, url, Path(folder)) as world,
    ):
        add_listings(world, clock.now())
        add_orders(world, clock.now())
        shop = world.account("shop", "snapcaster")
        with shop.job() as job:
            verify_identity(job)
            describe_order_lines(job)
            started = time.perf_counter(), time.process_time()
            Keeper(timedelta(0)).update(job)
            show("Filling the tables of cards", *since(started))
        if not world.ledger.is_sqlite:
            # Postgres does this by itself within a minute, and plans its queries differently afterwards.
            with world.ledger.write("shop") as db:
                db.exec_driver_sql("ANALYZE")
        visit = Visit(world).of(shop)
        slow = []
        for name, address in VIEWS.items():
            passed, cpu = map(statistics.median, zip(*(seconds(visit, address) for _ in range(5)), strict=True))
            show(name, passed, cpu)
            if passed >= MOST_SECONDS:
                slow.append(name)
        show("Download of that plan", *seconds(visit, "/accounts/shop/plan.csv?plan=night-0"))
    if slow:
        sys.exit(f"These took {MOST_SECONDS} s or more: {'; '.join(slow)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
