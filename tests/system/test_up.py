import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest
import requests

from cardsync.cli.local.processes import Processes, claim_port
from cardsync.cli.local.rest import Rest
from cardsync_sandbox import Sandbox

pytestmark = pytest.mark.services


CARDSYNC = Path(sys.executable).with_name("cardsync")


@contextmanager
def up(processes, name, port, *store):
    """Yields what it printed, by label. Ctrl-C must then leave no process behind."""
    processes.start(name, CARDSYNC, "up", *store, "--port", str(port))
    processes.wait_for("the login", lambda: "Ctrl-C" in processes.log(name).read_text())
    yield dict(re.findall(r"^  (\w+) +(.+)$", processes.log(name).read_text(), re.MULTILINE))

    family = processes.family(name)
    assert {socket.laddr.ip for member in family for socket in listening(member)} == {"127.0.0.1"}
    family[0].send_signal(signal.SIGINT)
    assert family[0].wait(120) == 0
    processes.stop(name)
    _, alive = psutil.wait_procs(family, timeout=10)
    assert [member for member in alive if member.status() != psutil.STATUS_ZOMBIE] == []


def logged_in(url, password):
    rest = Rest(url)
    rest.log_in("admin", password)
    return rest


def listening(process):
    try:
        return [socket for socket in process.net_connections() if socket.status == psutil.CONN_LISTEN]
    except psutil.NoSuchProcess:
        return []


def first_runs(processes, rest, *dag_ids):
    def states():
        runs = rest.get("/dags/~/dagRuns")["dag_runs"]
        ended = {run["dag_id"]: run["state"] for run in runs if run["state"] in ("success", "failed")}
        return ended if ended.keys() >= set(dag_ids) else None

    return set(processes.wait_for("the first runs", states, 600).values())


def test_up_runs_every_sample_account_and_leaves_nothing_behind(tmp_path):
    port = claim_port()
    with Processes(tmp_path) as processes:
        with up(processes, "sample", port) as printed:
            rest = logged_in(printed["Airflow"], printed["Password"])
            folder = Path(printed["Files"])
            by_hand = ("_preview", "_rotate_webhook_secret", "_register_webhook")
            scheduled = [dag_id for dag_id in rest.dag_ids() if not dag_id.endswith(by_hand)]
            # Three for each of three marketplace accounts and for CatchBack, four for PS, and the maintenance.
            assert len(scheduled) == 17
            assert first_runs(processes, rest, *scheduled) == {"success"}

            connections = rest.get("/connections")["connections"]
            kinds = {stored["conn_type"] for stored in connections}
            assert kinds == {"snapcaster", "manapool", "catchback", "ps", "shopify"}
            for stored in connections:
                # As the UI sends it: a blank port as 0, and the stored password masked.
                form = {**stored, "port": stored["port"] or 0}
                verdicts = [
                    rest.call("POST", "/connections/test", {**form, "password": key})["status"]
                    for key in (stored["password"], "wrong")
                ]
                assert verdicts == [True, False], stored

            with closing(sqlite3.connect(folder / "airflow" / "cardsync" / "ledger.db", timeout=60)) as ledger:
                events = "SELECT order_id FROM cardsync_webhook_events WHERE account = 'mats'"
                processes.wait_for("the webhook about the PS order", lambda: ledger.execute(events).fetchall())
        assert not folder.exists()


def going_live(rest, method="GET", step=""):
    address = f"{rest.url}/cardsync/accounts/manapool/going-live{step}"
    headers = {"Authorization": f"Bearer {rest.token}", "Sec-Fetch-Site": "same-origin"}
    reply = requests.request(method, address, headers=headers, timeout=120)
    assert reply.status_code == 200, reply.text
    return reply.text


def settled(processes, rest):
    """Wait until no run is under way, and see that none has failed."""

    def states():
        found = {run["state"] for run in rest.get("/dags/~/dagRuns")["dag_runs"]}
        return None if found & {"queued", "running"} else found

    assert processes.wait_for("the runs", states, 600) == {"success"}


def test_a_store_goes_live_from_its_export_and_loses_nothing_when_it_is_moved(tmp_path):
    store, port = tmp_path / "my store", claim_port()
    url = f"http://127.0.0.1:{port}"
    store.mkdir()
    header = "TCGplayer Id,Product Line,Set Name,Product Name,Condition,Total Quantity,TCG Marketplace Price\n"
    export = store / "stock.csv"
    export.write_text(header + "".join(f"{101 + n},Magic,Ixalan,Card {n},Near Mint,2,1.50\n" for n in range(8)))

    with Sandbox() as box, Processes(tmp_path) as processes:
        sandbox = ("--sandbox", "--sandbox-port", str(box.port))
        processes.run("init", CARDSYNC, "init", store, "--export", export, *sandbox, "--yes")
        password = json.loads((store / "cardsync-data" / "passwords.json").read_text())["admin"]

        with up(processes, "first", port, store):
            rest = logged_in(url, password)
            assert {dag["is_paused"] for dag in rest.get("/dags")["dags"]} == {True}
            second = subprocess.run([CARDSYNC, "up", store, "--port", "0"], capture_output=True, text=True)
            assert f"is running already. It is at {url}." in second.stderr

            assert "Nothing needs fixing" in going_live(rest, "POST")
            for step, units in {"/preview": 0, "/trial": 10, "/everything": 16}.items():
                going_live(rest, "POST", step)
                settled(processes, rest)
                assert box.manapool.summary()["units"] == units

        kept = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file() and file.name != "passwords.json"]
        assert not any(b"sandbox-key" in content or password.encode() in content for content in kept)
        box.manapool.sell({"101": 1})
        moved = store.rename(tmp_path / "moved")
        with (moved / "stock.csv").open("a") as more:
            more.write("200,Magic,Ixalan,Another,Near Mint,4,1.50\n")

        with up(processes, "second", port, moved):
            rest = logged_in(url, password)
            assert "manapool is live" in going_live(rest)
            rest.call("POST", "/dags/manapool_sync_listings/dagRuns", {"logical_date": None})
            settled(processes, rest)
            assert box.manapool.summary()["units"] == 16 - 1 + 4
        assert not store.exists()
