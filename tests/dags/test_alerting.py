"""Alerts as real DAG runs send them, through a notifier that appends each subject to a file."""

import sqlite3
from contextlib import closing

import pytest

from cardsync.cli.local.home import Connection
from tests.support.world import cards, write_export

# Each of these runs several DAGs, which is too slow for `make test`.
pytestmark = pytest.mark.services

NOTIFIER = """
from airflow.sdk import BaseNotifier

class Append(BaseNotifier):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def notify(self, context):
        with open(self.path, "a") as file:
            print(context["subject"].removeprefix("cardsync: "), file=file)
"""

OWN_DAGS = """
from airflow.sdk import DAG, get_current_context, task
from cardsync.errors import CardsyncError
from cardsync.provider.operators.base import AccountOperator, run_parameter

class Step(AccountOperator):
    def __init__(self, *, name, **kwargs):
        super().__init__(**kwargs)
        self.name = name

    def work(self, job, context):
        if run_parameter(context, "fail") == self.name:
            raise CardsyncError("It was told to fail.")
        if self.name == "last":
            self.finish(job, context, "Done.")

with DAG("shop_preview"):
    Step(task_id="step", account="shop", name="last")

with DAG("shop_nightly"):
    Step(task_id="step", account="shop", name="last")

with DAG("refunds"):
    @task
    def names():
        return run_parameter(get_current_context(), "names", ["a", "b"])

    Step.partial(task_id="step", account="shop").expand(name=names())
"""


@pytest.fixture
def heard(cli):
    """Returns the subjects of the alerts since it was last called."""
    plugins, file = cli.home.folder / "plugins", cli.folder / "alerts.txt"
    plugins.mkdir(exist_ok=True)
    (plugins / "append.py").write_text(NOTIFIER)
    (cli.home.folder / "dags" / "steps.py").write_text(OWN_DAGS)
    cli.accounts["shop"]["alerts"] = {"notifiers": [{"use": "append.Append", "arguments": {"path": str(file)}}]}
    file.touch()

    def take():
        subjects = file.read_text().splitlines()
        file.write_text("")
        # Whether a digest comes depends on the time of day.
        return [subject for subject in subjects if not subject.endswith("for you")]

    yield take
    (cli.home.folder / "dags" / "steps.py").unlink()


def own(cli, dag_id, **conf):
    return cli.test(dag_id, "--dagfile-path", str(cli.home.folder / "dags" / "steps.py"), **conf)


def test_a_failing_sync_alerts_once_though_another_notifier_is_broken_and_once_when_it_recovers(cli, heard):
    cli.accounts["shop"]["alerts"]["notifiers"].insert(0, {"use": "append.Misspelt"})
    cli.test("shop_sync_listings")
    cli.test("shop_sync_listings")
    assert heard() == ["shop_sync_listings failed"]
    write_export(cli.export, cards(3))
    cli.test("shop_sync_listings")
    assert heard() == ["shop_sync_listings works again"]


def test_a_failure_to_take_sold_cards_off_is_red_only_for_a_new_cause_and_ends_with_the_next_good_sync(cli, heard):
    vendor, key = cli.box.snapcaster, cli.box.snapcaster.api_key
    write_export(cli.export, cards(3))
    cli.test("shop_sync_listings")
    vendor.api_key = "another"

    run = cli.test("shop_sync_listings")
    assert run.tries["diff"] == ("failed", 1)
    assert run.tries["remove_sold"] == ("skipped", 1)
    assert "Sold cards could not all be taken off" in run.log
    assert heard() == ["shop_sync_listings failed"]

    cli.export.unlink()
    assert cli.test("shop_sync_listings").tries["remove_sold"] == ("failed", 1)
    assert heard() == ["shop_sync_listings failed"]

    vendor.api_key = key
    write_export(cli.export, cards(3))
    cli.test("shop_sync_listings")
    assert heard() == ["shop_sync_listings works again"]


def test_a_dry_run_or_a_preview_neither_alerts_nor_counts_as_recovery(cli, heard):
    assert not own(cli, "shop_preview", fail="last").ok
    assert not own(cli, "shop_nightly", fail="last", dry_run=True).ok
    assert heard() == []
    own(cli, "shop_nightly", fail="last")
    assert heard() == ["shop_nightly failed"]
    assert own(cli, "shop_nightly", dry_run=True).ok
    assert heard() == []


def test_a_ledger_outage_alerts_once_and_once_when_it_ends(cli, heard):
    ledger = cli.folder / "ledger.db"
    cli.connections["cardsync_ledger"] = Connection("sqlite", str(ledger))
    ledger.write_text("This is not a database, and is long enough to be told from an empty one.")
    own(cli, "shop_nightly")
    cli.test("shop_reconcile_orders")
    assert heard() == ["the ledger can't be used"]
    ledger.unlink()
    own(cli, "shop_nightly")
    assert heard() == ["the ledger works again"]


def test_a_dag_of_ones_own_recovers_only_when_its_failed_task_does(cli, heard):
    own(cli, "refunds", fail="a")
    own(cli, "refunds", fail="a")
    assert heard() == ["refunds (shop) failed"]
    own(cli, "refunds")
    assert heard() == ["refunds (shop) works again"]


def test_a_mapped_task_that_no_longer_exists_is_not_waited_for(cli, heard):
    own(cli, "refunds", fail="b")
    own(cli, "refunds", names=["a"])
    assert heard() == ["refunds (shop) failed", "refunds (shop) works again"]


def test_a_run_sends_the_alerts_of_the_accounts_that_share_its_inventory(cli, heard):
    own(cli, "shop_nightly")
    cli.accounts["twin"] = cli.accounts["shop"]
    with closing(sqlite3.connect(cli.home.ledger)) as db, db:
        db.executemany(
            "INSERT INTO cardsync_findings (account, kind, subject, sku, detail, opened_at) "
            "VALUES (?, 'oversold', 'o-1', 'A', 'One too many.', '2026-10-20 02:00:00.000000')",
            [("twin",)],
        )
    own(cli, "shop_nightly")
    assert heard() == ["twin sold more than was in stock"]


def test_when_the_yaml_does_not_parse_the_dags_stay_a_sold_card_comes_off_and_nothing_is_raised_or_paid(cli, heard):
    vendor = cli.box.snapcaster
    cli.accounts["shop"]["inventory"]["watch"] = True
    cli.config["alerts"] = cli.accounts["shop"].pop("alerts")
    write_export(cli.export, {"A": 1, "B": 1, "C": 1})
    assert cli.test("shop_sync_listings").ok

    cli.stray_text = "\tstorage: {\n"
    order = vendor.sell({"C": 1})
    write_export(cli.export, {"A": 0, "B": 5, "C": 1})
    assert cli.test("shop_watch_stock", minutes=0).tries["watch"][0] == "success"
    assert not cli.test("shop_sync_listings").ok
    assert {sku: listing["quantity"] for sku, listing in vendor.listings.items()} == {"B": 1}
    refund = {"id": "rma-1", "action": "refund", "order_id": order, "amount": "1.00"}
    assert not cli.test("shop_send_commands", commands=[refund]).ok
    assert vendor.refunds == []
    assert heard() == ["the configuration has a mistake"]

    cli.stray_text = ""
    assert cli.test("shop_sync_listings").ok
    assert vendor.listings["B"]["quantity"] == 5
    assert heard() == ["the configuration works again"]


def test_with_a_misspelt_connection_a_sold_card_comes_off_also_after_a_second_mistake(cli, heard):
    vendor = cli.box.snapcaster
    write_export(cli.export, {"A": 1, "B": 1, "C": 1})
    assert cli.test("shop_sync_listings").ok

    cli.accounts["shop"]["connection"] = "shpo"
    write_export(cli.export, {"A": 0, "B": 5, "C": 1})
    assert "no connection named 'shpo'" in cli.test("shop_sync_listings").log
    assert {sku: listing["quantity"] for sku, listing in vendor.listings.items()} == {"B": 1, "C": 1}
    assert heard() == ["the configuration has a mistake"]

    cli.stray_text = "\tstorage: {\n"
    write_export(cli.export, {"A": 0, "B": 5, "C": 0})
    assert not cli.test("shop_sync_listings").ok
    assert {sku: listing["quantity"] for sku, listing in vendor.listings.items()} == {"B": 1}


def test_a_machine_with_no_copy_of_the_settings_still_tells_the_recipients_in_the_ledgers(cli, heard):
    own(cli, "shop_nightly")
    (cli.home.folder / "cardsync" / "last-good-settings.yaml").unlink()
    cli.stray_text = "alert: {}\n"
    assert cli.test("cardsync_maintenance").ok
    assert heard() == ["the configuration has a mistake"]
