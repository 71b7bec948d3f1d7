"""No task starts an empty ledger or storage in place of the one that earlier tasks used."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from cardsync.cli.local.home import Connection
from tests.support.airflow import postgres_connection
from tests.support.world import cards, write_export

pytestmark = pytest.mark.services

ONE_TASK = """
from airflow.sdk import DAG
from cardsync.provider.operators.listings import ExtractInventoryOperator

with DAG("one_task"):
    ExtractInventoryOperator(task_id="extract", account="shop")
"""
VARIABLES_FAIL = """
from airflow.sdk.api.client import VariableOperations

def fail(*_, **__):
    raise ConnectionError("The API server is restarting.")

VariableOperations.get = fail
"""


@pytest.fixture
def run(cli):
    write_export(cli.export, cards(3))
    file = cli.home.folder / "dags" / "one_task.py"
    file.write_text(ONE_TASK)
    yield lambda: cli.test("one_task", "--dagfile-path", str(file))
    file.unlink()


def stored_places(cli):
    with closing(sqlite3.connect(cli.home.folder / "airflow.db")) as db:
        return db.execute("SELECT val FROM variable WHERE key = 'cardsync_places'").fetchall()


def start_a_fresh_container(cli):
    shutil.rmtree(cli.home.ledger.parent, ignore_errors=True)


def test_a_ledger_connection_that_goes_missing_is_not_replaced_even_in_a_fresh_container(cli, run, postgres_url):
    cli.connections["cardsync_ledger"] = postgres_connection(postgres_url)
    assert run().ok
    del cli.connections["cardsync_ledger"]
    start_a_fresh_container(cli)
    refused = run()
    assert not refused.ok
    assert "If the connection cardsync_ledger has gone missing, restore it" in refused.log
    assert not cli.home.ledger.exists()


def test_a_machine_that_lacks_the_default_ledger_starts_one_only_once_the_variable_is_deleted(cli, run):
    assert run().ok
    start_a_fresh_container(cli)
    assert "delete the Airflow Variable cardsync_places" in run().log
    assert not cli.home.ledger.exists()
    assert cli.airflow("variables", "delete", "cardsync_places")[0]
    assert run().ok


def test_a_machine_that_lacks_the_default_storage_is_told_to_share_one(cli, run):
    cli.connections["cardsync_ledger"] = Connection("sqlite", str(cli.folder / "ledger.db"))
    assert run().ok
    start_a_fresh_container(cli)
    refused = run()
    assert not refused.ok
    assert "set `storage.path` to a place that all share" in refused.log


def test_a_variable_that_airflows_api_fails_to_read_is_not_taken_for_none(cli, run):
    assert run().ok
    before = stored_places(cli)
    start_a_fresh_container(cli)
    (cli.home.folder / "dags" / "one_task.py").write_text(ONE_TASK + VARIABLES_FAIL)
    refused = run()
    assert not refused.ok
    assert "Airflow didn't answer for the Variable cardsync_places" in refused.log
    assert not cli.home.ledger.exists()
    assert stored_places(cli) == before
