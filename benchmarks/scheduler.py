"""A night's sync under a real scheduler with the LocalExecutor, beside a plain pandas DAG in the same Airflow."""

import json
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks.bench import PEERS, Bench
from benchmarks.exports import nights
from benchmarks.history import SKUS
from benchmarks.measure import agree
from benchmarks.server import serving, tell
from benchmarks.table import Row
from cardsync.cli.local.home import Connection, Home
from cardsync.cli.local.processes import Processes, claim_port
from cardsync.cli.local.rest import Rest
from cardsync.cli.local.server import start_airflow

_DAGS = {"cardsync": "shop_sync_listings", "three tasks in plain pandas": "plain_sync"}
_NIGHTS = 5
# Release 0.1.0 took five to six seconds.
_MOST_SECONDS = 6


def scheduler(bench: Bench) -> Iterator[Row]:
    size = bench.size(SKUS)
    cards, changed = pd.read_csv(nights(bench, size)[0], dtype=str, keep_default_na=False), size // 50
    seconds: dict[str, list[float]] = {name: [] for name in _DAGS}
    with serving() as url, bench.scratch() as folder, Processes(folder) as processes:
        rest = _start(folder, processes, url)
        # The first night lists everything, and isn't counted.
        for night in range(_NIGHTS + 1):
            repriced = cards.sample(changed, random_state=night).index
            cards.loc[repriced, "price"] = [f"{float(price) + 0.01:.2f}" for price in cards.loc[repriced, "price"]]
            cards.to_csv(folder / "stock.csv", index=False)
            for name, dag_id in _DAGS.items():
                tell(url, "record", folder / "sent")
                seconds[name].append(_run(rest, processes, dag_id))
                tell(url, "stop")
                agree(name, (folder / "sent").read_bytes().count(b'"sku"'), changed if night else size)
    ours, theirs = (median(each[1:]) for each in seconds.values())
    work = f"A night of {size:,} listings under a real scheduler, with {changed:,} changed, median of {_NIGHTS}"
    yield Row(work, "cardsync", None, f"{ours:.2f} s", f"within {_MOST_SECONDS} s", ours <= _MOST_SECONDS)
    yield Row("", list(_DAGS)[1], None, f"{theirs:.2f} s; cardsync takes {ours / theirs:.2f}x as long")


def _start(folder: Path, processes: Processes, url: str) -> Rest:
    account = {"vendor": "snapcaster", "connection": "shop", "schedule": None, "inventory": {"path": "stock.csv"}}
    (folder / "cardsync.yaml").write_text(json.dumps({"accounts": {"shop": account}}))
    home = Home(folder / "airflow", folder / "cardsync.yaml")
    home.environment |= {"PLAIN_SYNC_FOLDER": str(folder), "PLAIN_SYNC_URL": url}
    shutil.copy(PEERS / "plain_dag.py", home.folder / "dags")
    connections = {"shop": Connection("snapcaster", url, "sandbox-key")}
    rest = start_airflow(home, processes, claim_port(), connections, triggerer=False)
    processes.wait_for("both DAGs to be parsed", lambda: set(_DAGS.values()) <= set(rest.dag_ids()))
    for dag_id in _DAGS.values():
        rest.unpause(dag_id)
    return rest


def _run(rest: Rest, processes: Processes, dag_id: str) -> float:
    """Trigger a run, and return the seconds from its start to its end, by Airflow's own record."""
    runs = f"/dags/{dag_id}/dagRuns"
    path = f"{runs}/{rest.call('POST', runs, {'logical_date': None})['dag_run_id']}"
    processes.wait_for(f"{dag_id} to end", lambda: rest.get(path)["end_date"])
    run = rest.get(path)
    agree(dag_id, run["state"], "success")
    return (datetime.fromisoformat(run["end_date"]) - datetime.fromisoformat(run["start_date"])).total_seconds()
