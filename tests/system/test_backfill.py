"""A week's outage is made good by backfills that run beside the nightly run."""

import csv
from datetime import UTC, datetime, timedelta

import pytest

from cardsync_sandbox import Sandbox
from tests.support.airflow import Airflow, account, connection, connection_id, listed, postgres_connection
from tests.support.clock import FakeClock
from tests.support.world import World, cards

pytestmark = pytest.mark.services

MISSED = 7
DAY = timedelta(days=1)
ORDERS = "SELECT order_id, status, total_cents, refunded_cents FROM cardsync_orders ORDER BY order_id"


def live_through_the_week(shop, start, *, nightly):
    """One synced night, and then a day of trade before each of the missed nights and before tonight."""
    stock, commands, orders = cards(60, quantity=3), [], []
    shop.export(stock)
    shop.sync()
    shop.reconcile()
    for day in range(MISSED + 1):
        shop.clock.time = start + day * DAY + timedelta(hours=12)
        sku = f"C{day:05}"
        orders.append(shop.vendor.sell({sku: 2}))
        if day == 2:
            shop.vendor.cancel(orders[-1])
        elif day not in (4, MISSED):
            shop.vendor.ship(orders[-1])
            stock[sku] = (1, "2.00")
            commands.append({"id": f"rma-{day}", "action": "refund", "order_id": orders[-1], "amount": "1.00"})
        stock[f"C{20 + day:05}"], stock[f"NEW{day}"] = (3, "2.50"), (1, "9.00")
        del stock[f"C{40 + day:05}"]
        shop.clock.time = start + (day + 1) * DAY - timedelta(minutes=5)
        shop.export(stock)
        if nightly:
            shop.send(*commands)
            shop.sync()
            shop.reconcile()
    return commands


def test_a_seven_night_backfill_beside_the_nightly_run_ends_like_seven_ordinary_nights(tmp_path, postgres_url):
    # Half a day from now, so that no further night falls due during the test.
    tonight = (datetime.now(UTC) - DAY / 2).replace(minute=0, second=0, microsecond=0)
    start = tonight - (MISSED + 1) * DAY

    (tmp_path / "ordinary").mkdir()
    clock = FakeClock(start)
    with (
        Sandbox(now=clock.now) as ordinary,
        World(ordinary, clock, f"sqlite:///{tmp_path}/o.db", tmp_path / "ordinary") as world,
    ):
        live_through_the_week(world.account("shop", "snapcaster"), start, nightly=True)
        with world.ledger.read() as db:
            ordinary_orders = [tuple(row) for row in db.exec_driver_sql(ORDERS)]

    clock = FakeClock(start)
    with Sandbox(now=clock.now) as box:
        with World(box, clock, postgres_url, tmp_path) as world:
            commands = live_through_the_week(world.account("shop", "snapcaster"), start, nightly=False)
        with (tmp_path / "commands.csv").open("w", newline="") as file:
            csv.writer(file).writerows([commands[0], *(command.values() for command in commands)])
        box.now = lambda: datetime.now(UTC)

        sources = {"inventory": {"path": "shop.csv"}, "commands": {"path": "commands.csv"}}
        shop = account(box.snapcaster, schedule=f"0 {tonight.hour} * * *", **sources)
        connections = {
            connection_id(box.snapcaster): connection(box.snapcaster),
            "cardsync_ledger": postgres_connection(postgres_url),
        }
        settings = {"database.sql_alchemy_conn": postgres_url, "core.parallelism": "4"}
        with Airflow(
            tmp_path, {"accounts": {"shop": shop}, "storage": {"path": "files"}}, connections, settings
        ) as airflow:
            airflow.ledger_url = postgres_url
            backfill(airflow, start)
            assert airflow.query(ORDERS) == ordinary_orders

    assert len(ordinary_orders) == MISSED + 1
    assert listed(box.snapcaster) == listed(ordinary.snapcaster)
    assert box.snapcaster.refunds == ordinary.snapcaster.refunds


def backfill(airflow, start):
    newest_first = {"shop_sync_listings": True, "shop_reconcile_orders": True, "shop_send_commands": False}
    nights = {"from_date": start.isoformat(), "to_date": (start + (MISSED - 1) * DAY).isoformat()}
    for dag_id, backwards in newest_first.items():
        airflow.rest.call("POST", "/backfills", {"dag_id": dag_id, "run_backwards": backwards, **nights})
    for dag_id in newest_first:
        airflow.unpause(dag_id)
    for dag_id in newest_first:
        airflow.wait_for("the nightly run", lambda dag_id=dag_id: len(airflow.runs(dag_id)) > MISSED)
        runs = airflow.runs(dag_id)
        assert sorted(run["run_type"] for run in runs) == ["backfill"] * MISSED + ["scheduled"]
        for run in runs:
            airflow.finish(dag_id, run["dag_run_id"], seconds=800)
