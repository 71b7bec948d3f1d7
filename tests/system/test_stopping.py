"""A real scheduler's SIGTERM, which comes when a person marks a run as failed, and what the page says then."""

import time
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
import requests

from cardsync_sandbox import Fault, Sandbox
from tests.support.airflow import Airflow, account, connection, connection_id
from tests.support.world import cards, write_export

pytestmark = pytest.mark.services

# Airflow would kill a task that ignores the signal. With this it waits for longer than the test does.
PATIENT = {"AIRFLOW__CORE__KILLED_TASK_CLEANUP_TIME": "600", "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1"}


def page(airflow):
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {airflow.rest.token}"}
        return session.get(f"{airflow.url}/cardsync/", headers=headers, timeout=120).text


def test_a_push_and_the_watcher_end_their_request_and_stop(tmp_path):
    with Sandbox() as box:
        store = box.snapcaster
        write_export(tmp_path / "shop.csv", cards(3000))
        shop = account(store, inventory={"path": "shop.csv", "watch": True}, api={"batch_size": 10})
        store.inject(Fault("pass", path="/bulk", times=None, then=lambda: time.sleep(0.5)))
        with Airflow(
            tmp_path, {"accounts": {"shop": shop}}, {connection_id(store): connection(store)}, PATIENT
        ) as airflow:

            def stop_once_it_writes(dag_id, find_run, the_page_says):
                before = len(store.listings)
                airflow.wait_for("a write", lambda: len(store.listings) > before)
                run_id = find_run()
                airflow.rest.call("PATCH", f"/dags/{dag_id}", {"is_paused": True})
                airflow.rest.call("PATCH", f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}", {"state": "failed"})
                assert the_page_says in page(airflow)
                airflow.wait_for("the task to stop", lambda: "was told to stop" in airflow.logs(dag_id, run_id), 60)

                assert len(store.listings) < 3000
                # A task that is killed leaves its lease behind, and its last write without an answer.
                assert airflow.query("SELECT name FROM cardsync_leases WHERE name = 'listings'") == []
                assert airflow.query("SELECT sum(acknowledged) FROM cardsync_plans") == [(len(store.listings),)]

            sync = airflow.trigger("shop_sync_listings")
            stop_once_it_writes("shop_sync_listings", lambda: sync, "Updating the listings failed")

            # The watcher takes up the rest of that plan.
            airflow.unpause("shop_watch_stock")
            stop_once_it_writes(
                "shop_watch_stock", lambda: airflow.runs("shop_watch_stock")[0]["dag_run_id"], "The watcher has stopped"
            )

            # A file that doesn't parse stops no DAG.
            dag_ids = airflow.rest.dag_ids()
            airflow.config_path.write_text("accounts: [shop")
            broken_at = datetime.now(UTC)

            def was_parsed_again():
                return (
                    datetime.fromisoformat(airflow.rest.get("/dags/shop_watch_stock")["last_parsed_time"]) > broken_at
                )

            airflow.wait_for("the DAG processor", was_parsed_again, 180)
            assert airflow.rest.dag_ids() == dag_ids
            assert "is not valid YAML" in page(airflow)
