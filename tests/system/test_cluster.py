"""Two Celery workers that share only Postgres, Redis and an S3-compatible store."""

import json
from contextlib import closing
from threading import Event

import pandas as pd
import pytest
from upath import UPath

from cardsync.cli.local.home import Connection
from cardsync.errors import CardsyncError
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync_sandbox import Fault, Sandbox
from tests.support.airflow import account, connection, connection_id, listed, postgres_connection
from tests.support.compose import Cluster
from tests.support.world import cards, write_export

pytestmark = pytest.mark.services

BATCH, BATCHES = 50, 6
STOCK = {name: cards(BATCH * BATCHES, quantity) for quantity, name in enumerate(["north", "south", "west"], 2)}
SOURCES = {
    "north": {"path": "s3://till/north.csv", "connection": "store"},
    "south": {"path": "s3://till/south*.csv", "connection": "store"},
    "west": {"sql": "SELECT * FROM west_stock", "connection": "till"},
}


@pytest.fixture
def stores():
    with Sandbox() as box:
        yield {name: box.add("snapcaster", name) for name in STOCK}


@pytest.fixture
def cluster(tmp_path, postgres_url, s3, stores):
    for name in STOCK:
        write_export(tmp_path / f"{name}.csv", STOCK[name])
    for name in ("north", "south"):
        s3.put_object(Bucket="till", Key=f"{name}.csv", Body=(tmp_path / f"{name}.csv").read_bytes())
    with closing(Ledger(postgres_url)) as database:
        pd.read_csv(tmp_path / "west.csv").to_sql("west_stock", database.engine, index=False)

    api = {"batch_size": BATCH, "timeout_seconds": 600}
    config = {
        "storage": {"path": "s3://state/cardsync", "connection": "store"},
        "accounts": {name: account(store, inventory=SOURCES[name], api=api) for name, store in stores.items()},
    }
    place = {"endpoint_url": s3.meta.endpoint_url, "region_name": "us-east-1"}
    connections = {
        "store": Connection("aws", login="test", password="test", extra=json.dumps(place)),
        "till": postgres_connection(postgres_url),
        **{connection_id(store): connection(store) for store in stores.values()},
    }
    # Should the connection ever be ignored, the AWS client still stays on loopback.
    loopback_only = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": s3.meta.endpoint_url}
    with Cluster(tmp_path, config, connections, postgres_url, loopback_only) as running:
        yield running


def run_for_all(cluster, workflow, meanwhile=lambda: None):
    runs = {f"{name}_{workflow}": cluster.trigger(f"{name}_{workflow}") for name in STOCK}
    meanwhile()
    for dag_id, run_id in runs.items():
        cluster.finish(dag_id, run_id)
    return runs


def test_a_misspelt_bucket_is_an_error_and_is_not_created(s3, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    login = {"key": "test", "secret": "test", "endpoint_url": s3.meta.endpoint_url}
    with pytest.raises(CardsyncError, match=r"no bucket named 'stat'.*`storage\.path`"):
        Files(UPath("s3://stat/cardsync", **login)).write("shop/plans/a.json", b"{}")
    assert {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]} == {"till", "state"}
    Files(UPath("s3://state/cardsync", **login)).write("shop/plans/a.json", b"{}")
    assert [each["Key"] for each in s3.list_objects_v2(Bucket="state")["Contents"]] == ["cardsync/shop/plans/a.json"]


def test_three_accounts_sync_and_reconcile_though_a_worker_is_killed_mid_push(cluster, stores, s3):
    for service in ("api-server", "scheduler", "dag-processor", "triggerer", "worker"):
        cluster.wait_for(f"{service}'s health check", lambda service=service: cluster.is_healthy(service))
    assert cluster.rest.get("/connections/ps_mats")["host"] == "http://sandbox:8787/ps"

    # A worker has two slots, so once all three pushes wait for a reply, each worker holds at least one.
    killed = Event()
    for store in stores.values():
        store.inject(Fault("pass", path="/listings/bulk", skip=2, then=lambda: killed.wait(600)))

    def all_are_mid_push():
        for name in STOCK:
            [run] = cluster.runs(f"{name}_sync_listings")
            assert run["state"] != "failed", cluster.logs(run["dag_id"], run["dag_run_id"])[-6000:]
        return all(len(store.writes) == 3 for store in stores.values())

    def kill_a_worker():
        try:
            cluster.wait_for("three pushes", all_are_mid_push, 500)
            cluster.processes.stop("worker-2", grace_seconds=0)
        finally:
            killed.set()

    runs = run_for_all(cluster, "sync_listings", kill_a_worker)

    tries = [cluster.task(dag_id, run_id, "push")["try_number"] for dag_id, run_id in runs.items()]
    assert set(tries) == {1, 2}
    assert {name: listed(store) for name, store in stores.items()} == STOCK
    # A retried push sends again only the batch whose reply it never got.
    assert [len(store.writes) for store in stores.values()] == [BATCHES + number - 1 for number in tries]

    sales = [(name, store.sell({"C00007": 2}), "paid", 400) for name, store in stores.items()]
    run_for_all(cluster, "reconcile_orders")

    assert cluster.query("SELECT account, order_id, status, total_cents FROM cardsync_orders ORDER BY 1") == sales
    assert cluster.query("SELECT kind, subject FROM cardsync_findings") == []
    stored = [each["Key"].split("/") for each in s3.list_objects_v2(Bucket="state")["Contents"]]
    assert {parts[1] for parts in stored if parts[-1].endswith(".csv")} == set(STOCK)
