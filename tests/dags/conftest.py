"""`airflow dags test` on the files in dags/, with the default ledger and storage."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest
import yaml

from cardsync.cli.local.home import Connection, Home
from cardsync_sandbox import Sandbox

ROOT = Path(__file__).parents[2]


@dataclass
class Run:
    ok: bool
    log: str
    tries: dict
    """Each task's state and how often it was tried."""
    xcom: dict
    asset_events: dict
    """The `extra` of each Asset that the run updated, by its URI."""


class Cli:
    def __init__(self, home, process, box, folder):
        self.home, self.process, self.box, self.folder = home, process, box, folder
        self.accounts = {"shop": {"vendor": "snapcaster", "connection": "shop", "inventory": {"path": "shop.csv"}}}
        self.connections = {"shop": Connection("snapcaster", box.snapcaster.url, box.snapcaster.api_key)}
        self.export, self.settings = folder / "shop.csv", {}
        self.config = {}
        self.stray_text = ""

    @property
    def environment(self):
        text = yaml.safe_dump({"accounts": self.accounts, **self.config})
        (self.folder / "cardsync.yaml").write_text(text + self.stray_text)
        connections = {
            f"AIRFLOW_CONN_{name.upper()}": json.dumps(asdict(each)) for name, each in self.connections.items()
        }
        return {"CARDSYNC_CONFIG": str(self.folder / "cardsync.yaml"), **connections, **self.settings}

    def airflow(self, *arguments):
        log = self.folder / "airflow.log"
        print(
            json.dumps({"arguments": arguments, "environment": self.environment, "log": str(log)}),
            file=self.process.stdin,
            flush=True,
        )
        return int(self.process.stdout.readline()) == 0, log.read_text()

    def python(self, *arguments):
        environment = self.home.environment | self.environment
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    def test(self, dag_id, *options, **conf):
        ok, log = self.airflow("dags", "test", dag_id, *options, "--conf", json.dumps(conf))
        newest = "run_id = (SELECT run_id FROM dag_run ORDER BY id DESC LIMIT 1)"
        with closing(sqlite3.connect(self.home.folder / "airflow.db")) as db:
            tasks = db.execute(f"SELECT task_id, state, try_number FROM task_instance WHERE {newest}").fetchall()
            xcom = db.execute(f"SELECT task_id, value FROM xcom WHERE key = 'return_value' AND {newest}").fetchall()
            events = f"SELECT uri, e.extra FROM asset_event e JOIN asset a ON a.id = asset_id WHERE source_{newest}"
            extras = {uri: json.loads(extra) for uri, extra in db.execute(events)}
        tries = {task: tuple(rest) for task, *rest in tasks}
        return Run(ok, log, tries, {task: json.loads(str(value)) for task, value in xcom}, extras)


@pytest.fixture(scope="session")
def airflow_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dags")
    home = Home(folder / "airflow", folder / "unused.yaml")
    shutil.rmtree(home.folder / "dags")
    shutil.copytree(ROOT / "dags", home.folder / "dags")
    subprocess.run(home.command("db", "migrate"), env=home.environment, check=True, capture_output=True)
    command = [sys.executable, str(Path(__file__).with_name("forking_cli.py"))]
    with subprocess.Popen(
        command, env=home.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield home, process


@pytest.fixture
def cli(airflow_home, tmp_path):
    shutil.rmtree(airflow_home[0].folder / "cardsync", ignore_errors=True)
    with closing(sqlite3.connect(airflow_home[0].folder / "airflow.db")) as db, db:
        db.execute("DELETE FROM variable")
    with Sandbox() as box:
        yield Cli(*airflow_home, box, tmp_path)
