"""What holds for every DAG."""

import json
from itertools import pairwise

import pytest

from cardsync.cli.local.home import Connection
from tests.dags.conftest import ROOT
from tests.support.world import write_export

DESCRIBE = """
import json, pathlib, runpy, socket, sqlite3, sys
import pendulum
from airflow.sdk import DAG
socket.socket.connect = sqlite3.connect = None
modules = [runpy.run_path(str(file)) for file in pathlib.Path(sys.argv[1]).glob("*.py")]
dags = [value for module in modules for value in module.values() if isinstance(value, DAG)]
heavy = sorted({"pandas", "pyarrow", "cardsync.ledger", "cardsync.transport"} & sys.modules.keys())

from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction
timetable = coerce_to_core_timetable(next(dag for dag in dags if dag.dag_id == "shop_reconcile_orders").timetable)
year, interval, intervals = TimeRestriction(pendulum.datetime(2026, 1, 1), None, True), None, []
for _ in range(365):
    interval = timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=year).data_interval
    intervals.append([interval.start.timestamp(), interval.end.timestamp()])

described = {
    dag.dag_id: {
        "params": sorted(dag.params),
        "described": all(dag.params.get_param(name).description for name in dag.params),
        "doc": dag.doc_md,
        "catchup": dag.catchup,
        "scheduled": dag.timetable.can_be_scheduled,
        "schedule": coerce_to_core_timetable(dag.timetable).summary,
        "tasks": dag.task_ids,
        "placed": sorted({(task.owner, task.pool, task.queue) for task in dag.tasks}),
        "tags": sorted(dag.tags),
    }
    for dag in dags
}
print(json.dumps({"dags": described, "heavy": heavy, "intervals": intervals}))
"""


def test_every_account_gets_its_dags_with_no_heavy_import_database_or_network(cli):
    cli.accounts["shop"]["timezone"] = "America/Toronto"
    cli.accounts |= {
        name: {"vendor": vendor, "connection": name} for name, vendor in [("packs", "catchback"), ("mats", "ps")]
    }
    cli.accounts["typo"] = {"vendor": "catchback", "conection": "x", "airflow": {"queue": "own"}}
    cli.accounts["pool"] = {"vendor": "manapool", "connection": "pool", "inventory": {"path": "shop.csv"}}
    cli.accounts["pool"]["schedules"] = {"sync_listings": {"assets": ["a", "s3://till/b"], "cron": None}}
    cli.accounts["shop"]["schedules"] = {"send_commands": "*/15 * * * *", "sync_listings": {"assets": "export"}}
    cli.accounts["shop"]["airflow"] = {"pool": "marketplaces", "tags": "cards"}
    cli.accounts["packs"]["schedules"] = {"sync_catalog": None}
    cli.config["airflow"] = {"owner": "data", "pool": "all", "queue": "small", "tags": ["commerce"]}
    cli.config["maintenance"] = {"schedule": "5 * * * *"}
    result = cli.python("-c", DESCRIBE, str(ROOT / "dags"))
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout.splitlines()[-1])
    dags = found["dags"]

    assert found["heavy"] == []
    assert {dag_id: dag["params"] for dag_id, dag in dags.items()} == {
        **{f"{name}_sync_listings": ["allow_mass_change", "full_resync"] for name in ("shop", "pool")},
        **{f"{name}_reconcile_orders": ["imported", "since", "until"] for name in cli.accounts},
        **{f"{name}_send_commands": ["commands"] for name in cli.accounts},
        **{f"{name}_preview": ["commands"] for name in cli.accounts},
        **{f"{name}_preview": ["allow_mass_change", "commands", "full_resync"] for name in ("shop", "pool")},
        "pool_register_webhook": ["url"],
        **{f"{name}_sync_catalog": [] for name in ("packs", "mats", "typo")},
        "mats_recover_webhooks": [],
        "mats_rotate_webhook_secret": ["close_overlap", "grace_hours"],
        "cardsync_maintenance": ["adopt", "close", "reopen", "reset"],
    }
    assert all(dag["described"] and dag["doc"] and not dag["catchup"] for dag in dags.values())
    assert dags["shop_send_commands"]["scheduled"]
    assert [name for name in ("shop", "packs", "mats") if dags[f"{name}_preview"]["scheduled"]] == []
    assert "After an outage" in dags["shop_sync_listings"]["doc"]
    assert "`accounts.typo.conection` is not a known key" in dags["typo_send_commands"]["doc"]

    # A year of nights, through both clock changes, has no gap and no night twice.
    assert all(earlier[1] == later[0] for earlier, later in pairwise(found["intervals"]))
    assert {(end - start) / 3600 for start, end in found["intervals"]} <= {23, 24, 25}

    # Each DAG has its own schedule, or else the account's.
    assert dags["shop_send_commands"]["schedule"] == "*/15 * * * *"
    assert dags["shop_sync_listings"]["schedule"] == "Asset or 0 2 * * *"
    assert dags["pool_sync_listings"]["schedule"] == "Asset"
    assert dags["cardsync_maintenance"]["schedule"] == "5 * * * *"
    assert not dags["packs_sync_catalog"]["scheduled"]

    assert dags["shop_sync_listings"]["tasks"] == ["extract", "diff", "guard", "push", "report", "remove_sold"]
    assert dags["shop_sync_listings"]["placed"] == [["data", "marketplaces", "small"]]
    assert dags["shop_sync_listings"]["tags"] == ["cards", "cardsync", "commerce", "shop"]
    assert dags["cardsync_maintenance"]["placed"] == [["data", "default_pool", "small"]]
    assert dags["typo_send_commands"]["placed"] == [["data", "all", "own"]]


@pytest.mark.services
def test_check_names_each_problem_and_changes_nothing(cli):
    write_export(cli.export, {"A": 2, "B": "two"})
    cli.box.snapcaster.sell({"A": 1}, force=True)
    cli.box.snapcaster.speak(fields={"totalCents": "total_cents"})
    cli.accounts["mats"] = {"vendor": "ps", "connection": "mats", "alerts": {"notifiers": [{"use": "no.Notifier"}]}}
    cli.accounts["packs"] = {"vendor": "catchback", "connection": "absent", "alerts": {"email": "a@example.com"}}
    cli.connections["smtp_default"] = Connection("smtp", "127.0.0.1")
    assert cli.airflow(
        "connections",
        "add",
        "mats",
        "--conn-type",
        "ps",
        "--conn-host",
        cli.box.ps.url,
        "--conn-password",
        "sandbox-key",
    )[0]

    result = cli.python("-c", "from cardsync.cli.main import app; app()", "check")
    failures = [line for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert (result.returncode, len(failures)) == (1, 4), result.stdout + result.stderr
    assert "mats alerts: The notifier no.Notifier can't be loaded" in failures[0]
    assert "until the connection 'smtp_default' has a `from_email`" in failures[1]
    assert "no connection named 'absent'" in failures[2]
    assert "`api.fields: {order.totalCents: total_cents}`" in failures[3]
    assert "warn  shop alerts: Nobody is told" in result.stdout
    assert "1 SKUs and 2 units in stock, 1 rows rejected" in result.stdout
    assert "ok    mats GET /v1/products: as assumed" in result.stdout
    assert {request.method for request in cli.box.snapcaster.requests + cli.box.ps.requests} == {"GET"}
    assert not (cli.home.folder / "cardsync").exists()


@pytest.mark.services
def test_check_says_that_all_is_well_only_if_an_alert_would_reach_someone(cli):
    def check():
        return cli.python("-c", "from cardsync.cli.main import app; app()", "check").stdout

    write_export(cli.export, {"A": 2})
    cli.accounts["shop"]["inventory"]["watch"] = True
    assert cli.airflow("dags", "reserialize")[0]
    assert cli.airflow("dags", "pause", "cardsync_maintenance")[0]
    assert cli.airflow("dags", "pause", "shop_watch_stock")[0]
    silent = check()
    assert "warn  alerts: cardsync_maintenance is paused" in silent
    assert "an alert may reach nobody (alerts, shop alerts)" in silent
    assert "sold cards stay on sale until the next sync (shop watcher)" in silent

    notifier = {"use": "airflow.providers.smtp.notifications.smtp.SmtpNotifier", "arguments": {"too": "a@example.com"}}
    cli.config["alerts"] = {"notifiers": [notifier]}
    assert f"FAIL  shop alerts: The notifier {notifier['use']} can't be loaded" in check()

    notifier["arguments"] = {"to": "a@example.com"}
    assert "FAIL  shop alerts: Airflow has no connection named 'smtp_default'" in check()

    cli.connections["smtp_default"] = Connection("smtp", "127.0.0.1")
    assert cli.airflow("dags", "unpause", "cardsync_maintenance")[0]
    assert cli.airflow("dags", "unpause", "shop_watch_stock")[0]
    assert "All is well" in check()


@pytest.mark.services
def test_check_names_a_pool_and_an_asset_that_airflow_would_wait_for_in_vain(cli):
    write_export(cli.export, {"A": 2})
    assets = ["cardsync_shop_listings", "cardsync://shop/orders", "till_exprot"]
    cli.accounts["shop"]["schedules"] = {"send_commands": {"assets": assets}}
    cli.accounts["shop"]["airflow"] = {"pool": "marketplaces"}
    cli.accounts["shop"]["inventory"] |= {"watch": True, "airflow": {"pool": "default_pool"}}
    assert cli.airflow("dags", "reserialize")[0]

    result = cli.python("-c", "from cardsync.cli.main import app; app()", "check")
    assert result.returncode == 1
    assert "FAIL  shop schedule: Airflow has no pool named 'marketplaces'" in result.stdout
    assert "Airflow knows no Asset 'till_exprot'" in result.stdout
    assert result.stdout.count("has no pool") == 1
    assert result.stdout.count("knows no Asset") == 1
