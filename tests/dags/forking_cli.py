"""Runs real `airflow` commands, each in a fork of one process that has already paid for the imports.

Each line of input is JSON with `arguments`, `environment` and `log`. Each line of output is an exit code.
"""

import importlib
import json
import os
import sys

PRELOADED = [
    "airflow.cli.commands.dag_command",
    "airflow.api_fastapi.execution_api.app",
    "airflow.api_fastapi.execution_api.routes",
    "airflow.api_fastapi.execution_api.versions",
    "airflow.sdk.execution_time.supervisor",
    "airflow.sdk.execution_time.task_runner",
    "cardsync.provider.runtime",
]


def run(arguments, environment, log):
    from airflow.__main__ import main

    os.environ.update(environment)
    sys.argv = ["airflow", *arguments]
    with open(log, "w") as file:  # noqa: PTH123
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    main()


def serve(answers):
    for module in PRELOADED:
        importlib.import_module(module)
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers, flush=True)
        else:
            return run(**json.loads(line))
    return None


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    serve(answers)
