"""What only a real scheduler shows, since there a task can't reach Airflow's database. One Airflow serves all."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from threading import Timer

import pytest

from cardsync_sandbox import Fault, Sandbox
from tests.support.airflow import Airflow, account, connection, connection_id, listed
from tests.support.clock import FakeClock
from tests.support.metrics import otlp_receiver
from tests.support.world import cards, write_export

pytestmark = pytest.mark.services

OWN_DAG = """
from airflow.sdk import DAG, Asset, task

from cardsync.provider.operators.orders import asset

with DAG("after_orders", schedule=[asset("shop", "orders")]):

    @task
    def count_orders():
        from cardsync.provider.runtime import open_ledger

        with open_ledger().read() as db:
            return db.exec_driver_sql("SELECT count(*) FROM cardsync_orders WHERE account = 'shop'").scalar()

    count_orders()

with DAG("till"):
    task(lambda: None, task_id="export", outlets=[Asset(name="till_export", uri="till://export")])()

with DAG("after_sync", schedule=[asset("eager", "listings")]):

    @task
    def added(triggering_asset_events=None):
        # Airflow gives the events in no particular order.
        events = triggering_asset_events[asset("eager", "listings")]
        return max(events, key=lambda event: event.timestamp).extra["added"]

    added()
"""


@pytest.fixture(scope="module")
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def vendor_clock():
    """CatchBack's day is 70 seconds from its end until the test moves it."""
    return FakeClock(datetime.now(UTC).replace(hour=23, minute=58, second=50, microsecond=0))


@pytest.fixture(scope="module")
def catchback(vendor_clock):
    with Sandbox(now=vendor_clock.now) as sandbox:
        yield sandbox.catchback


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scheduler")


@pytest.fixture(scope="module")
def collector():
    with otlp_receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def airflow(folder, box, catchback, collector):
    names = ("slow", "often", "eager", "measured", "busy")
    slow, often, eager, measured, busy = (box.add("snapcaster", name) for name in names)
    on_export = {"sync_listings": {"cron": "0 2 29 2 *", "assets": ["till_export", "s3://till/absent.csv"]}}
    accounts = {
        "shop": account(box.snapcaster, inventory={"path": "shop.csv"}),
        "slow": account(slow, inventory={"path": "slow.csv"}, api={"batch_size": 10}),
        "eager": account(eager, inventory={"path": "eager.csv"}, schedules=on_export, airflow={"pool": "eager"}),
        "measured": account(measured, inventory={"path": "measured.csv"}),
        "busy": account(busy, inventory={"path": "busy.csv"}),
        "packs": account(catchback),
        "often": account(often, schedule="* * * * *", commands={"path": "often.csv"}),
        "mats": account(box.ps, webhook={"id": "wh_1"}),
    }
    connections = {
        connection_id(vendor): connection(vendor)
        for vendor in (box.snapcaster, slow, often, eager, measured, busy, catchback, box.ps)
    }
    airflow = Airflow(folder, {"accounts": accounts}, connections, {"metrics.otel_on": "True"})
    airflow.home.environment |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector[0],
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    }
    (airflow.home.folder / "dags" / "own.py").write_text(OWN_DAG)
    with airflow:
        yield airflow


def test_a_sync_lists_the_export_and_keeps_the_api_key_out_of_its_logs(airflow, box, folder):
    stock = cards(1200)
    write_export(folder / "shop.csv", stock)
    box.snapcaster.inject(Fault("drop_after", path="/listings/bulk"))

    run_id = airflow.run("shop_sync_listings")

    assert listed(box.snapcaster) == stock
    assert airflow.xcom("shop_sync_listings", run_id, "report")["added"] == 1200
    logs = airflow.logs("shop_sync_listings", run_id)
    assert "X-Correlation-ID" in logs
    assert box.snapcaster.api_key not in logs


def test_buttons_that_are_pressed_while_tasks_run_do_not_lock_airflows_database(airflow, box, folder):
    vendor, dag_id = box.add("snapcaster", "busy"), "busy_sync_listings"
    write_export(folder / "busy.csv", cards(5))
    run_id = airflow.trigger(dag_id)

    # Each press is written to the audit log. One that meets a locked database raises.
    while airflow.runs(dag_id)[0]["state"] in ("queued", "running"):
        airflow.rest.unpause(dag_id)

    airflow.finish(dag_id, run_id)
    assert listed(vendor) == cards(5)


def test_a_syncs_metrics_reach_an_opentelemetry_collector_before_its_tasks_exit(airflow, box, folder, collector):
    vendor = box.add("snapcaster", "measured")
    write_export(folder / "measured.csv", cards(7))
    vendor.inject(Fault("status", path="/listings/bulk", status=429, seconds=1))

    airflow.run("measured_sync_listings")

    def last(name, **tags):
        def found():
            return [value for *what, value in collector[1] if what == [f"airflow.cardsync.{name}", tags]]

        return airflow.wait_for(f"the metric {name}", found, 30)[-1]

    assert last("writes", account="measured") == 7
    assert last("held_units", account="measured") == 0
    assert last("open_findings", account="measured") == 0
    assert last("sync_lag", account="measured") > 0
    assert last("retries", vendor="snapcaster") == 1
    assert last("waited", vendor="snapcaster", reason="retry") > 0


def test_a_long_rate_limit_wait_frees_the_slot_and_the_push_resumes(airflow, box, folder):
    slow, stock, dag_id = box.add("snapcaster", "slow"), cards(40), "slow_sync_listings"
    write_export(folder / "slow.csv", stock)
    slow.inject(Fault("status", path="/listings/bulk", skip=2, status=429, seconds=65))

    run_id = airflow.trigger(dag_id)
    airflow.wait_for("the push to wait", lambda: airflow.task(dag_id, run_id, "push")["state"] == "up_for_reschedule")
    assert airflow.rest.get("/pools/default_pool")["occupied_slots"] == 0
    assert len(slow.listings) == 20

    airflow.finish(dag_id, run_id)
    assert listed(slow) == stock
    assert [write.status for write in slow.writes] == [200, 200, 429, 200, 200]
    assert airflow.task(dag_id, run_id, "push")["try_number"] == 1


def test_a_purchase_over_the_daily_limit_is_made_by_a_run_queued_for_the_reset(airflow, catchback, vendor_clock):
    catchback.max_packs_per_day, catchback.min_seconds_between_purchases = 2, 0
    commands = [{"id": name, "action": "buy_packs", "pack_type": "bronze", "quantity": 2} for name in ("a", "b")]

    run_id = airflow.run("packs_send_commands", commands=commands)

    assert airflow.query("SELECT state FROM cardsync_commands ORDER BY command_id") == [("succeeded",), ("deferred",)]
    assert len(catchback.purchases) == 1
    vendor_clock.advance(seconds=75)
    [later] = [run for run in airflow.runs("packs_send_commands") if run["dag_run_id"] != run_id]
    assert later["state"] == "queued"

    airflow.finish("packs_send_commands", later["dag_run_id"])
    keys = airflow.query("SELECT key FROM cardsync_commands WHERE state = 'succeeded' ORDER BY command_id")
    assert [(purchase["key"],) for purchase in catchback.purchases] == keys
    assert len(keys) == len(airflow.runs("packs_send_commands")) == 2


def test_a_deferred_command_does_not_keep_scheduled_runs_from_sending_others(airflow, box, folder):
    vendor, file, dag_id = box.add("snapcaster", "often"), folder / "often.csv", "often_send_commands"
    first, second = (vendor.sell({"A": 1}, force=True) for _ in range(2))
    too_soon = {"status": 429, "code": "ADDRESS_VERIFICATION_RETRY_TOO_SOON", "seconds": 12 * 3600}
    vendor.inject(Fault("status", path="/fulfillment", **too_soon))
    file.write_text(f"id,action,order_id\nship,fulfil,{first}\n")
    airflow.unpause(dag_id)
    airflow.finish(dag_id, airflow.wait_for("a scheduled run", lambda: airflow.runs(dag_id))[0]["dag_run_id"])

    file.write_text(f"id,action,order_id\nship,fulfil,{first}\nstop,cancel,{second}\n")

    airflow.wait_for("the cancellation", lambda: vendor.orders[second]["status"] == "cancelled", 240)
    airflow.rest.call("PATCH", f"/dags/{dag_id}", {"is_paused": True})
    assert vendor.orders[first]["status"] == "paid"
    assert {run["run_type"] for run in airflow.runs(dag_id)} == {"scheduled"}


def test_a_dag_scheduled_on_the_orders_asset_runs_after_they_are_stored(airflow, box):
    box.snapcaster.sell({"C00001": 1}, force=True)
    airflow.unpause("after_orders")

    airflow.run("shop_reconcile_orders")

    [run] = airflow.wait_for("the Asset's run", lambda: airflow.runs("after_orders"))
    airflow.finish("after_orders", run["dag_run_id"])
    assert airflow.xcom("after_orders", run["dag_run_id"], "count_orders") == 1


def test_an_asset_starts_a_sync_in_its_pool_which_starts_another_dag(airflow, box, folder):
    dag_id = "eager_sync_listings"
    write_export(folder / "eager.csv", cards(3))
    airflow.rest.call("POST", "/pools", {"name": "eager", "slots": 1})
    airflow.unpause(dag_id)
    [missed] = airflow.wait_for("the last missed run", lambda: airflow.runs(dag_id))
    airflow.finish(dag_id, missed["dag_run_id"])
    airflow.unpause("after_sync")
    write_export(folder / "eager.csv", cards(5))

    airflow.run("till")

    [run] = airflow.wait_for(
        "the Asset's sync", lambda: [run for run in airflow.runs(dag_id) if run["run_type"] == "asset_triggered"]
    )
    airflow.finish(dag_id, run["dag_run_id"])
    assert listed(box.add("snapcaster", "eager")) == cards(5)
    assert airflow.task(dag_id, run["dag_run_id"], "push")["pool"] == "eager"
    [after] = airflow.wait_for("the run after the sync", lambda: airflow.runs("after_sync"))
    airflow.finish("after_sync", after["dag_run_id"])
    assert airflow.xcom("after_sync", after["dag_run_id"], "added") == 2


def test_a_rotation_stores_a_secret_that_the_receiver_then_accepts(airflow, box):
    webhook_id, old_secret = box.ps.subscribe(f"{airflow.url}/cardsync-webhooks/mats")
    airflow.rest.add_variable("cardsync_mats_webhook_secret", old_secret)

    run_id = airflow.run("mats_rotate_webhook_secret", grace_hours=0)

    new_secret = box.ps.webhooks[webhook_id].secret
    assert new_secret != old_secret
    assert new_secret not in airflow.logs("mats_rotate_webhook_secret", run_id)
    event_id = box.ps.publish("order.shipped", "ord_1")

    def delivered():
        return box.ps.deliver(box.ps.webhooks[webhook_id], box.ps.events[event_id])["status_code"]

    # The sandbox gives up on a reply after five seconds, which a first delivery can take on a busy machine.
    assert airflow.wait_for("an answer to the delivery", delivered) in range(200, 300)
    assert airflow.query("SELECT event_id FROM cardsync_webhook_events") == [(event_id,)]


def test_a_request_waits_while_another_component_writes_to_airflows_database(airflow):
    path = airflow.home.folder / "airflow.db"
    with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        # By default SQLite waits for five seconds.
        release = Timer(8, other.rollback)
        release.start()
        try:
            airflow.rest.unpause("shop_preview")
        finally:
            release.join()

    assert not airflow.rest.get("/dags/shop_preview")["is_paused"]
