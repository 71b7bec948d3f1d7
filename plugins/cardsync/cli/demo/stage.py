"""Runs DAGs, and prints what the ledger and the sandbox saw of them."""

import json
from contextlib import closing
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

from cardsync.cli.local.home import Home
from cardsync.cli.local.processes import Processes
from cardsync.cli.local.server import migrate
from cardsync.cli.local.store import Store, connections
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync_sandbox import Fault, Sandbox
from cardsync_sandbox.vendor import Vendor
from cardsync_sandbox.wire import Request


def say(line: str) -> None:
    print(line, flush=True)


def say_under(label: str, line: str) -> None:
    say(f"  {label:<22} {line}")


class Stage:
    def __init__(self, box: Sandbox, store: Store, processes: Processes) -> None:
        self._processes = processes
        self._spoilt: list[tuple[Vendor, Fault, Request]] = []
        self._home = Home(processes.folder / "airflow", store.config)
        self._home.define(connections(box))
        migrate(self._home, processes)

    @property
    def till_files(self) -> list[Path]:
        return sorted((self._home.ledger.parent / "shop" / "adjustments").glob("*.csv"))

    def spoil(self, vendor: Vendor, fault: Fault) -> None:
        vendor.inject(replace(fault, then=lambda: self._spoilt.append((vendor, fault, vendor.requests[-1]))))

    def run(self, *jobs: tuple[str, str], **conf: object) -> None:
        """Run these DAGs, each given as an account and a workflow. The first is given the conf."""
        dag_ids = [f"{account}_{workflow}" for account, workflow in jobs]
        command = (
            str(self._home.python),
            "-m",
            "cardsync.provider.run_dags",
            f"{dag_ids[0]}={json.dumps(conf)}",
            *dag_ids[1:],
        )
        self._processes.run("dags", *command, environment=self._home.environment)

        with closing(Ledger(f"sqlite:///{self._home.ledger}")) as ledger:
            for dag_id, (account, workflow) in zip(dag_ids, jobs, strict=True):
                run = Stores(ledger, account).runs.latest(workflow, ledger.clock().now())
                say_under(dag_id, run.message if run else "")
        for vendor, fault, request in self._spoilt:
            mishap = f"{fault.status} {HTTPStatus(fault.status).phrase}" if fault.status else "applied, but no reply"
            # A GraphQL call is known by the field after the #.
            call = request.path.rpartition("#")[2]
            say_under("fault", f"{request.method} {call}: {mishap}. {_sequel(vendor, request)}.")
        self._spoilt.clear()


def _sequel(vendor: Vendor, request: Request) -> str:
    """What the vendor saw of the request afterwards."""
    later = vendor.requests[vendor.requests.index(request) + 1 :]
    if _contents(request) not in map(_contents, later):
        return "Not sent again"
    if request.key:
        return "Retried with the same key"
    return "Retried with the same body" if request.body else "Retried with the same query"


def _contents(request: Request) -> tuple[object, ...]:
    return request.method, request.path, request.query, request.key, request.body
