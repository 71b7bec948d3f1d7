"""Runs real `airflow` commands, each in a fork of one process that has already paid for the start-up.

Each line of input is JSON with `arguments`, `environment` and `log`. Each line of output is an exit code.
"""

import asyncio
import gc
import importlib
import json
import os
import sys

PRELOADED = [
    "airflow.cli.commands.dag_command",
    "airflow.sdk.execution_time.task_runner",
    "cardsync.commands.sender",
    "cardsync.provider.runtime",
    "cardsync.reconcile.run",
    "cardsync.watch.watcher",
]


def build_the_task_api():
    """Airflow builds its routes at the first request, which takes longer than all the rest of a `dags test`."""
    import httpx
    from airflow.sdk.execution_time.supervisor import in_process_api_server

    transport = httpx.ASGITransport(in_process_api_server().app)
    asyncio.run(transport.handle_async_request(httpx.Request("GET", "http://in-process/no-such-route")))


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
    build_the_task_api()
    gc.freeze()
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
