"""A store's folder: its settings, and beside them a private Airflow home with the ledger and the stored files.

Nothing in it names its own place, so it can be moved, and a copy of it is a whole backup.
"""

import fcntl
import json
import os
import shlex
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO

from cardsync import dry_run
from cardsync.cli.local.home import Connection, Home, database_url
from cardsync.cli.local.processes import Processes
from cardsync.errors import CardsyncError

_DATA = "cardsync-data"


class StoreFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        # Airflow would take each of these for a part of a URL or for a variable, and keep its database elsewhere.
        if set(str(self.path)) & set("?%$"):
            raise CardsyncError(f"{self.path} has a ?, % or $, which Airflow can't use. Choose a path without them.")
        self.config = self.path / "cardsync.yaml"
        self.data = self.path / _DATA
        self.logs = self.data / "logs"
        self._lock = self.data / "lock"
        self._argument = shlex.quote(str(path))

    @classmethod
    def here(cls) -> "StoreFolder | None":
        """The store whose folder the command was typed in."""
        return cls(Path()) if Path(_DATA).is_dir() else None

    def require_unused(self) -> None:
        if os.path.lexists(self.config):
            raise CardsyncError(
                f"{self.path} is a store already, so nothing was changed. Run it with `cardsync up {self._argument}`. "
                f"Its settings are in {self.config.name}, and its secrets under Admin > Connections."
            )
        # Better now than after all the questions.
        nearest = next(folder for folder in (self.path, *self.path.parents) if os.path.lexists(folder))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise CardsyncError(f"{nearest} is not a folder that you may write to. Choose another.")

    def require_a_store(self) -> None:
        """One whose settings were deleted still is, since it runs on the last good ones."""
        if not (os.path.lexists(self.config) or os.path.lexists(self.data / "cardsync" / "ledger.db")):
            raise CardsyncError(
                f"{self.path} has no {self.config.name} that you may read. To make a store there, run "
                f"`cardsync init {self._argument}`."
            )

    def enter(self) -> None:
        """Make this process one of the store's, for a command that reads its settings, connections or ledger."""
        self.require_a_store()
        with self._explaining():
            environment = self._home().environment
        os.environ.clear()
        os.environ.update(environment)

    @contextmanager
    def opened(self) -> Iterator[tuple[Home, Processes]]:
        """Its Airflow home, for this command alone. The processes end with the block."""
        with ExitStack() as stack:
            with self._explaining():
                self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.logs.mkdir(exist_ok=True)
                lock = stack.enter_context(self._lock.open("a+", encoding="utf-8"))
                self._take(lock)
                home = self._home()
            # After a `kill -9` of this command its Airflow runs on, and must go on keeping a second one out.
            yield home, stack.enter_context(Processes(self.logs, inherited=(lock.fileno(),)))

    def note_running(self, url: str, processes: Processes) -> None:
        pids = " ".join(map(str, [os.getpid(), *processes.pids]))
        self._lock.write_text(f"It is at {url}. If no terminal or service has it, stop it with `kill {pids}`.")

    def migrate(self, home: Home, processes: Processes) -> None:
        """Create or upgrade Airflow's database. That is done on a copy, since SQLite would keep half a migration."""
        draft = home.database.with_name("migrating.db")
        for leftover in self.data.glob(f"{draft.name}*"):
            leftover.unlink()
        try:
            with closing(sqlite3.connect(home.database)) as database, closing(sqlite3.connect(draft)) as copy:
                database.backup(copy)
        except sqlite3.Error as error:
            raise CardsyncError(f"{home.database} can't be copied: {error}. Free some space, or restore it.") from None

        environment = home.environment | {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database_url(draft)}
        processes.log("migration").unlink(missing_ok=True)
        try:
            processes.run("migration", *home.command("db", "migrate"), environment=environment)
        except CardsyncError as error:
            if "Can't locate revision" not in str(error):
                raise
            raise CardsyncError(
                f"A newer Airflow than this one has run {self.path}, so nothing was changed. Install that version "
                "again, or restore the backup from before the upgrade."
            ) from None
        with closing(sqlite3.connect(draft)) as copy, closing(sqlite3.connect(home.database)) as database:
            copy.backup(database)
        draft.unlink()

    def add_connections(self, home: Home, processes: Processes, connections: Mapping[str, Connection]) -> None:
        fields = json.dumps({name: asdict(connection) for name, connection in connections.items()})
        command = (sys.executable, "-m", "cardsync.provider.add_connections")
        processes.run("connections", *command, environment=home.environment, given=fields.encode())

    def write_settings(self, text: str) -> None:
        draft = self.data / self.config.name
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.config)

    def _home(self) -> Home:
        home = Home(self.data, self.config)
        # Someone who tries a copy of the live store must be able to keep it from sending.
        if dry_run.VARIABLE in os.environ:
            home.environment[dry_run.VARIABLE] = os.environ[dry_run.VARIABLE]
        return home

    def _take(self, lock: IO[str]) -> None:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CardsyncError(f"{self.path} is running already. {self._lock.read_text()}".strip()) from None
        lock.truncate(0)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CardsyncError(
                f"{error.filename or self.data} can't be used: {error.strerror}. A store's folder must belong to the "
                "user who runs it."
            ) from None
