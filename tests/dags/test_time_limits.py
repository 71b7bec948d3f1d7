"""Time limits in real DAG runs. The tests that wait for one to pass run with the slow `services` tests."""

import json
import sqlite3
import time
from contextlib import closing
from threading import Event

import pytest
import sqlalchemy as sa

from cardsync.cli.local.home import Connection
from cardsync_sandbox import Fault
from tests.support.airflow import postgres_connection
from tests.support.world import cards, write_export

ENDLESS = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
    "SELECT 'A' AS sku, 'Opt' AS name, count(*) AS quantity, 2 AS price FROM n"
)
ONE_CARD = "SELECT 'A' AS sku, 'Opt' AS name, 1 AS quantity, 2 AS price"

LIMITS = """
import json
from datetime import timedelta
from airflow.sdk import DAG
from cardsync.provider.dags import build_dags
from cardsync.provider.operators.commands import CommandOperator
from cardsync.provider.operators.maintenance import PruneOperator

with DAG("own") as own:
    CommandOperator(task_id="refund", account="shop", command={})
    PruneOperator(task_id="prune")
    PruneOperator(task_id="patient", execution_timeout=timedelta(hours=5))
tasks = [task for dag in [*build_dags().values(), own] for task in dag.tasks]
print(json.dumps({f"{task.dag_id}.{task.task_id}": str(task.execution_timeout) for task in tasks}))
"""

# The DAGs of this repository, with one task's limit cut to seconds.
HURRIED = """
from datetime import timedelta
from cardsync.provider.dags import build_dags  # An airflow DAG file.

for dag in build_dags({workflow!r}).values():
    task = dag.get_task({task!r})
    task.execution_timeout, task.retries, task.retry_delay = timedelta(seconds={seconds}), {retries}, timedelta(0)
    globals()[dag.dag_id] = dag
"""


def hurried(cli, workflow, task, seconds, retries=0):
    file = cli.home.folder / "dags" / f"{workflow}.py"
    original = file.read_text()
    file.write_text(HURRIED.format(workflow=workflow, task=task, seconds=seconds, retries=retries))
    try:
        return cli.test(f"shop_{workflow}")
    finally:
        file.write_text(original)


@pytest.fixture
def stall():
    """Holds a reply of the sandbox until the test ends."""
    ended = Event()
    yield lambda: ended.wait(60)
    ended.set()


def test_every_task_has_a_time_limit_also_in_a_dag_of_ones_own(cli):
    cli.accounts |= {vendor: {"vendor": vendor, "connection": vendor} for vendor in ("catchback", "ps")}
    cli.accounts["typo"] = {"vendor": "ps"}
    result = cli.python("-c", LIMITS)
    assert result.returncode == 0, result.stderr
    limits = json.loads(result.stdout.splitlines()[-1])
    assert limits.pop("own.patient") == "5:00:00"
    assert set(limits.values()) == {"1:00:00"}


@pytest.mark.services
def test_an_endless_sqlite_query_ends_at_the_tasks_limit_and_the_next_run_works(cli):
    sqlite3.connect(cli.folder / "till.db").close()
    cli.connections["till"] = Connection("sqlite", str(cli.folder / "till.db"))
    cli.accounts["shop"]["inventory"] = {"sql": ENDLESS, "connection": "till"}
    run = hurried(cli, "sync_listings", "extract", seconds=8)
    assert run.tries["extract"] == ("failed", 1)
    assert "stopped before it finished" in run.log
    cli.accounts["shop"]["inventory"]["sql"] = ONE_CARD
    assert cli.test("shop_sync_listings").ok


@pytest.mark.services
def test_a_postgres_query_that_waits_for_a_lock_ends_at_the_tasks_limit(cli, postgres_url):
    cli.connections["till"] = postgres_connection(postgres_url)
    cli.accounts["shop"]["inventory"] = {"sql": "SELECT * FROM stock", "connection": "till"}
    with sa.create_engine(postgres_url, poolclass=sa.NullPool).connect() as till:
        till.exec_driver_sql(f"CREATE TABLE stock AS {ONE_CARD}")
        till.commit()
        till.exec_driver_sql("LOCK TABLE stock")
        started = time.monotonic()
        run = hurried(cli, "sync_listings", "extract", seconds=8)
    assert run.tries["extract"] == ("failed", 1)
    assert time.monotonic() - started < 120
    assert cli.test("shop_sync_listings").ok


@pytest.mark.services
def test_a_push_that_meets_its_limit_is_resumed_by_the_retry(cli, stall):
    vendor = cli.box.snapcaster
    cli.accounts["shop"]["api"] = {"batch_size": 10}
    write_export(cli.export, cards(50))
    vendor.inject(Fault("pass", path="/bulk", skip=2, then=stall))
    run = hurried(cli, "sync_listings", "push", seconds=8, retries=2)
    assert run.tries["push"] == ("success", 2)
    assert len(vendor.listings) == 50
    # Only the batch that was never answered goes out twice.
    assert len(vendor.writes) == 5 + 1


@pytest.mark.services
def test_a_first_read_of_orders_that_meets_its_limit_goes_on_from_its_last_page(cli, stall):
    vendor = cli.box.snapcaster
    cli.accounts["shop"]["api"] = {"page_size": 2, "timeout_seconds": 10}
    for _ in range(10):
        vendor.sell({"A": 1}, force=True)
    vendor.inject(Fault("pass", path="/orders", skip=3, then=stall))
    run = hurried(cli, "reconcile_orders", "read_orders", seconds=8, retries=2)
    assert run.tries["read_orders"] == ("success", 2)
    with closing(sqlite3.connect(cli.home.ledger)) as db:
        assert db.execute("SELECT count(*) FROM cardsync_orders").fetchone() == (10,)
    assert run.xcom["read_orders"]["changed"] == 10 - 3 * 2
