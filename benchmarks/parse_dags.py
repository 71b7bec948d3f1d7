"""Runs the files in dags/ once Airflow is loaded, and reports any use of pandas, a database or the network."""

import runpy
import sys
from pathlib import Path

import airflow.dag_processing.processor  # noqa: F401 (what Airflow has loaded when it parses a file)
import sqlalchemy as sa
from airflow.sdk import DAG, BaseOperator

from benchmarks import stopwatch

forbidden: set[str] = set()


def watch(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "sqlite3.connect"):
        forbidden.add(event)


def parse() -> dict[str, object]:
    files = sorted((Path(__file__).parents[1] / "dags").glob("*.py"))
    dags = [value for file in files for value in runpy.run_path(str(file)).values() if isinstance(value, DAG)]
    forbidden.update({"pandas", "pyarrow"} & sys.modules.keys())
    sound = [dag for dag in dags if dag.tasks and "check_settings" not in dag.task_ids]
    return {"dags": len(sound), "forbidden": sorted(forbidden)}


# Airflow imports some of itself on first use, which any DAG would pay for.
with DAG("first"):
    BaseOperator(task_id="first")
sys.addaudithook(watch)
# psycopg opens its sockets in C, where no audit event is raised.
sa.event.listen(sa.Engine, "do_connect", lambda *_: forbidden.add("database"))
stopwatch.report("parse_dags", parse)
