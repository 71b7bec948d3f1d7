"""A real Airflow for `services` tests: API server, scheduler and DAG processor, driven through the REST API.

    with Sandbox() as box:
        accounts = {"shop": account(box.snapcaster, inventory={"path": "shop.csv"})}
        with Airflow(folder, {"accounts": accounts}, {"snapcaster_sandbox": connection(box.snapcaster)}) as airflow:
            airflow.run("shop_sync_listings", dry_run=True)

The sandbox must be on the real clock. The logins are `airflow.passwords["admin"]` and `["viewer"]`, at `airflow.url`.
"""

from contextlib import ExitStack, closing
from urllib.parse import quote

import sqlalchemy as sa
import yaml

from cardsync.cli.local.home import Connection, Home
from cardsync.cli.local.processes import Processes, claim_port
from cardsync.cli.local.server import start_airflow
from cardsync.ledger.database import Ledger

# The scheduler forks each task, which would spend most of its time on these imports.
_PRELOAD = """
import sys

if "scheduler" in sys.argv:
    import cardsync.commands.sender
    import cardsync.reconcile.run
    import cardsync.watch.watcher
"""


def kind(vendor):
    return vendor.prefix.split("/")[1]


def connection_id(vendor):
    return f"{kind(vendor)}_{vendor.name}"


def account(vendor, **settings):
    """The settings of an account at this side of the sandbox. It has no schedule, so only a test starts its runs."""
    return {"vendor": kind(vendor), "connection": connection_id(vendor), "schedule": None, **settings}


def connection(vendor):
    return Connection(kind(vendor), vendor.url, vendor.api_key)


def listed(vendor):
    """A Snapcaster store's listings, in the form that `write_export` takes."""
    return {sku: (each["quantity"], f"{each['priceCents'] / 100:.2f}") for sku, each in vendor.listings.items()}


def postgres_connection(url):
    url = sa.make_url(url)
    return Connection("postgres", url.host, url.password, url.username, url.port, url.database)


class Airflow:
    """Until it is entered, its `home` can be given other files and settings."""

    def __init__(self, folder, config, connections, settings=None):
        self.config_path = folder / "cardsync.yaml"
        self.config_path.write_text(yaml.safe_dump(config))
        self.home = Home(folder / "airflow", self.config_path, settings or {}, roles=("admin", "viewer"))
        self.local_settings = self.home.folder / "config" / "airflow_local_settings.py"
        self.local_settings.parent.mkdir(exist_ok=True)
        self.local_settings.write_text(_PRELOAD)
        self.passwords = self.home.passwords
        self.ledger_url = f"sqlite:///{self.home.ledger}"
        self.processes = Processes(self.home.folder)
        self.wait_for = self.processes.wait_for
        self.connections = connections

    def __enter__(self):
        with ExitStack() as starting:
            starting.enter_context(self.processes)
            self.rest = self.start()
            self.url = self.rest.url
            starting.pop_all()
        return self

    def __exit__(self, *error):
        self.processes.__exit__(*error)

    def start(self):
        return start_airflow(self.home, self.processes, claim_port(), self.connections, triggerer=False)

    def unpause(self, dag_id):
        self.wait_for(f"{dag_id} to be parsed", lambda: dag_id in self.rest.dag_ids())
        self.rest.unpause(dag_id)

    def trigger(self, dag_id, **conf):
        self.unpause(dag_id)
        return self.rest.call("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": None, "conf": conf})["dag_run_id"]

    def finish(self, dag_id, run_id, expected="success", seconds=600):
        """Wait for the run to end. Any other state than the expected one fails the test, with the tasks' logs."""

        def ending():
            state = self.rest.get(_run_path(dag_id, run_id))["state"]
            return state if state in ("success", "failed") else None

        state = self.wait_for(f"{dag_id} to end", ending, seconds)
        assert state == expected, f"{dag_id} ended as {state}:\n{self.logs(dag_id, run_id)[-6000:]}"
        return run_id

    def run(self, dag_id, expected="success", **conf):
        return self.finish(dag_id, self.trigger(dag_id, **conf), expected)

    def query(self, sql):
        """Rows of the ledger."""
        with closing(Ledger(self.ledger_url)) as ledger, ledger.read() as db:
            return [tuple(row) for row in db.exec_driver_sql(sql)]

    def runs(self, dag_id):
        return self.rest.get(f"/dags/{dag_id}/dagRuns?limit=100")["dag_runs"]

    def task(self, dag_id, run_id, task_id):
        return self.rest.get(f"{_run_path(dag_id, run_id)}/taskInstances/{task_id}")

    def xcom(self, dag_id, run_id, task_id):
        return self.rest.get(f"{_run_path(dag_id, run_id)}/taskInstances/{task_id}/xcomEntries/return_value")["value"]

    def logs(self, dag_id, run_id):
        files = self.home.folder.parent.glob(f"*/logs/dag_id={dag_id}/run_id={run_id}/*/*.log")
        return "".join(path.read_text() for path in sorted(files, key=lambda path: path.stat().st_mtime))


def _run_path(dag_id, run_id):
    return f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"
