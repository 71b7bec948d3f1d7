"""`cardsync up DIR`: a store's own Airflow, until Ctrl-C."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from cardsync.cli.local.folder import StoreFolder
from cardsync.cli.local.home import Home
from cardsync.cli.local.logs import trim_logs
from cardsync.cli.local.processes import Processes, claim_port
from cardsync.cli.local.server import await_airflow, start_components
from cardsync.cli.local.workspace import stop_on_signals
from cardsync.settings.last_good import settings_in_force

_TICK_SECONDS = 1
_TRIM_SECONDS = 3600
_SECONDS_FOR_TASKS = 30


def run_store(path: Path, port: int) -> None:
    store = StoreFolder(path)
    store.require_a_store()
    stop_on_signals()
    with suppress(KeyboardInterrupt), store.opened() as (home, processes):
        port = claim_port(port)
        store.enter()
        _name_mistakes()
        print("Starting Airflow, which takes about half a minute.", flush=True)
        store.migrate(home, processes)
        url = start_components(home, processes, port, triggerer=False)
        try:
            store.note_running(url, processes)
            await_airflow(processes, url, home.passwords["admin"], {})
            _print_login(store, home, url)
            _keep_running(store, processes)
        finally:
            _stop_tasks(processes)


def _name_mistakes() -> None:
    """A typo at closing time must not keep the store down after a restart. It stops only a store that never ran."""
    config = settings_in_force()
    mistakes = (config.mistake_of(name) for name in [*config.accounts, *config.errors])
    for mistake in dict.fromkeys(filter(None, mistakes)):
        print(f"The settings have a mistake, so the last good ones are used, if there are any. {mistake}", flush=True)


def _print_login(store: StoreFolder, home: Home, url: str) -> None:
    # Anything but a terminal is somebody's log.
    password = home.passwords["admin"] if sys.stdout.isatty() else f"in {home.passwords_file}"
    print(
        f"\n  Open       {url}/plugin/cardsync"
        f"\n  Login      admin"
        f"\n  Password   {password}"
        f"\n  Settings   {store.config}"
        f"\n  Logs       {store.logs}"
        "\n\nA new account sends nothing until you take it through Going live, on that page."
        "\nCtrl-C stops the store and keeps everything. While it is stopped, sold cards stay on sale.",
        flush=True,
    )


def _keep_running(store: StoreFolder, processes: Processes) -> None:
    """A component that dies ends the command with an error, so that a service manager starts it all again."""
    while True:
        trim_logs(store.logs, time.time())
        for _ in range(_TRIM_SECONDS // _TICK_SECONDS):
            processes.check()
            time.sleep(_TICK_SECONDS)


def _stop_tasks(processes: Processes) -> None:
    """While the API server is still there, a task can record its last answer and give its lease back."""
    # The terminal may be gone, and the tasks must be stopped all the same.
    with suppress(OSError):
        print(f"\nStopping. Running tasks get up to {_SECONDS_FOR_TASKS} seconds.", flush=True)
    for worker in processes.family("scheduler")[1:]:
        with suppress(psutil.NoSuchProcess):
            worker.terminate()
    processes.stop("scheduler", grace_seconds=_SECONDS_FOR_TASKS)
