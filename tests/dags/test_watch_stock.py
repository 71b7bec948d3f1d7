"""The watcher's real DAG, threads and clock, under `airflow dags test`."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from cardsync.cli.local.home import Connection
from cardsync_sandbox import Fault
from cardsync_sandbox.shopify.api import CLIENT_ID

pytestmark = pytest.mark.services


@pytest.fixture
def stores(cli):
    shopify, stores = cli.box.shopify, {"shop": cli.box.snapcaster, "other": cli.box.add("snapcaster", "other")}
    for sku in "ABC":
        shopify.add_variant(sku, 3)
    cli.connections["shopify"] = Connection("shopify", shopify.url, shopify.api_key, CLIENT_ID)
    for name, store in stores.items():
        cli.connections[name] = Connection("snapcaster", store.url, store.api_key)
        inventory = {"shopify": "shopify", "write_back": True, "watch": True}
        cli.accounts[name] = {"vendor": "snapcaster", "connection": name, "inventory": inventory}
    for name in stores:
        assert cli.test(f"{name}_sync_listings").ok
    return stores.values()


@contextmanager
def watching(cli, minutes=10):
    command = cli.home.command("dags", "test", "other_watch_stock", "--conf", json.dumps({"minutes": minutes}))
    with (cli.folder / "watch.log").open("a") as log:
        process = subprocess.Popen(command, env=cli.home.environment | cli.environment, stdout=log, stderr=log)
    with process:
        try:
            yield process
        finally:
            process.kill()


def wait_until_listed(cli, stores, **expected):
    deadline = time.monotonic() + 240
    while True:
        listed = [{sku: listing["quantity"] for sku, listing in list(store.listings.items())} for store in stores]
        if [*listed, cli.box.shopify.available] == [expected] * 3:
            return
        assert time.monotonic() < deadline, (listed, (cli.folder / "watch.log").read_text()[-5000:])
        time.sleep(0.1)


def test_sales_are_passed_on_and_a_sigkill_in_the_middle_of_a_write_loses_none(cli, stores):
    shop, other = stores
    with watching(cli) as process:
        cli.box.shopify.move("A", -1)
        wait_until_listed(cli, stores, A=2, B=3, C=3)
        shop.sell({"B": 1})
        wait_until_listed(cli, stores, A=2, B=2, C=3)

        other.inject(Fault("drop_before", path="/listings/bulk", then=process.kill))
        shop.sell({"C": 2})
        assert process.wait(240) == -signal.SIGKILL

    cli.box.shopify.move("A", -1)
    with watching(cli):
        wait_until_listed(cli, stores, A=1, B=2, C=1)
    assert len(cli.box.shopify.adjustments) == 2
    assert [token for token in cli.box.shopify.tokens if token in (cli.folder / "watch.log").read_text()] == []


def test_a_run_ends_green_after_its_minutes_and_when_the_settings_change(cli, stores):
    cli.box.shopify.move("A", -1)
    assert cli.test("other_watch_stock", minutes=0).ok
    assert [store.listings["A"]["quantity"] for store in stores] == [2, 2]

    with watching(cli) as process:
        cli.box.shopify.move("A", -1)
        wait_until_listed(cli, stores, A=1, B=3, C=3)
        cli.accounts["shop"]["pricing"] = {"markup_percent": 5}
        assert cli.environment
        assert process.wait(240) == 0


def test_the_connections_may_be_in_airflows_database(cli, stores):
    connections, cli.connections = cli.connections, {}
    for name, each in connections.items():
        stated = {"conn_type": each.conn_type, "host": each.host, "login": each.login, "password": each.password}
        assert cli.airflow("connections", "add", name, "--conn-json", json.dumps(stated | {"extra": {"a": "b"}}))[0]
    cli.box.shopify.move("A", -1)
    run = cli.test("other_watch_stock", minutes=0)
    for name in connections:
        cli.airflow("connections", "delete", name)
    assert "no connection named" not in run.log
    assert run.tries == {"watch": ("success", 1)}
    assert [store.listings["A"]["quantity"] for store in stores] == [2, 2]


def test_a_watcher_that_never_read_an_accounts_orders_is_red(cli, stores):
    del cli.connections["shop"]
    run = cli.test("other_watch_stock", minutes=0)
    assert not run.ok
    assert "at any time during this run. Airflow has no connection named 'shop'" in run.log


def test_in_staging_no_dag_sends_anything_whatever_its_run_says(cli, stores):
    shop, _ = stores
    order = shop.sell({"A": 1})
    cli.box.shopify.move("B", -1)
    cli.settings["CARDSYNC_DRY_RUN"] = "true"
    for store in stores:
        store.requests.clear()

    refund = {"id": "rma-1", "action": "refund", "order_id": order, "amount": "1.00"}
    assert cli.test("other_watch_stock", minutes=0).tries == {"watch": ("skipped", 1)}
    assert "Dry run, nothing sent" in cli.test("shop_sync_listings", dry_run=False).log
    assert cli.test("shop_reconcile_orders").ok
    assert "Dry run, nothing sent: 1 to send" in cli.test("shop_send_commands", commands=[refund]).log
    assert {state for state, _ in cli.test("cardsync_maintenance", close="shop").tries.values()} == {"skipped"}
    assert {request.method for store in stores for request in store.requests} == {"GET"}
    assert cli.box.shopify.available == {"A": 3, "B": 2, "C": 3}
