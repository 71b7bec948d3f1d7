"""Runs a step once Airflow has started, so that its time includes the imports that Airflow hasn't already made."""

import json
import sys

import airflow.sdk.execution_time.task_runner  # noqa: F401

from benchmarks import stopwatch


def step() -> object:
    from benchmarks import steps

    with steps.open_job(steps.Shop(**json.loads(sys.argv[2]))) as job:
        return steps.STEPS[sys.argv[1]](job)()


stopwatch.report(sys.argv[1], step)
