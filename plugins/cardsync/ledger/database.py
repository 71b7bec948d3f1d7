"""Opens the ledger and hands out transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import local

import sqlalchemy as sa
from tenacity import retry, retry_if_exception_message, stop_after_delay, wait_random

from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger import schema
from cardsync.ledger.permissions import close_to_others, make_folder

POSTGRES_ARGUMENTS: dict[str, object] = {
    "connect_timeout": 10,
    # Behind PgBouncer each transaction may get another server connection, which lacks the prepared statements.
    "prepare_threshold": None,
    # A server that has vanished is noticed in about a minute, and not in the system's two hours.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}

_LOCK_SECONDS = 60
# There is one lock for the whole ledger, as in SQLite. A sale changes holds, findings and commands of several accounts
# in one transaction, and a lock for each would be taken in any order, and deadlock.
# The lock and the settings end with the transaction, so none passes on to another client of PgBouncer.
_LOCK = (
    f"SELECT set_config('lock_timeout', '{_LOCK_SECONDS}s', true), "
    "set_config('application_name', 'cardsync ' || %s, true), "
    "pg_advisory_xact_lock(hashtext('cardsync'))"
)
_LOCK_AND_SKIP_THE_DISK = f"{_LOCK}, set_config('synchronous_commit', 'off', true)"


class LedgerUnavailable(TemporaryError):
    pass


class Ledger:
    def __init__(self, url: str | sa.URL) -> None:
        """Connect lazily. `Ledger.open` also brings the tables up to date."""
        self.url = sa.make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            arguments: dict[str, object] = {"isolation_level": None, "timeout": _LOCK_SECONDS}
        elif self.url.get_backend_name() == "postgresql":
            self.url = self.url.set(drivername="postgresql+psycopg")
            arguments = POSTGRES_ARGUMENTS
        else:
            raise CardsyncError(f"The ledger must be SQLite or Postgres, not {self.url.get_backend_name()}.")
        self._thread = local()
        self.engine = sa.create_engine(self.url, connect_args=arguments, hide_parameters=True)
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)

    @classmethod
    def open(cls, url: str | sa.URL) -> "Ledger":
        ledger = cls(url)
        if ledger.is_sqlite:
            try:
                _create_private(Path(ledger.url.database or ""))
            except OSError as error:
                raise ledger._unavailable(error) from None
        with ledger.read() as db:
            current = schema.is_current(db)
        if not current:
            with ledger.write("(schema)") as db:
                schema.upgrade(db)
        return ledger

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection. Inside a `write`, it is that transaction's."""
        shared = getattr(self._thread, "transaction", None) or getattr(self._thread, "reading", None)
        if shared:
            yield shared
            return
        try:
            with self.engine.connect() as db:
                yield db
        except sa.exc.DatabaseError as error:
            # Any other subclass, such as a broken constraint, is a fault in the statement and not an outage.
            if type(error) not in (sa.exc.OperationalError, sa.exc.DatabaseError):
                raise
            raise self._unavailable(error.orig) from None

    @contextmanager
    def read_together(self) -> Iterator[None]:
        """The block's reads share one transaction. It must not write."""
        with self.read() as db:
            self._thread.reading = db
            try:
                yield
            finally:
                self._thread.reading = None

    @contextmanager
    def write(self, label: str, *, durable: bool = True) -> Iterator[sa.Connection]:
        """A transaction that no other writer overlaps, so what it reads stays true.

        Postgres shows the `label`, such as the account, in `pg_stat_activity`, to tell who has the lock.
        One that isn't `durable` doesn't wait for the disk. A killed worker keeps it, but a power cut may undo it.
        One that is opened inside another is part of it.
        """
        if transaction := getattr(self._thread, "transaction", None):
            yield transaction
            return
        with self.read() as db:
            if self.is_sqlite:
                if db.info.get("durable") != durable:
                    db.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                    db.info["durable"] = durable
                db.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                db.exec_driver_sql(_LOCK if durable else _LOCK_AND_SKIP_THE_DISK, (label,))
            self._thread.transaction = db
            try:
                yield db
            finally:
                self._thread.transaction = None
            db.commit()

    def clock(self) -> SystemClock:
        """The database's time, so that workers whose clocks differ still agree on leases and rate limits."""
        if self.is_sqlite:
            return SystemClock()
        with self.read() as db:
            theirs: datetime = db.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
        return SystemClock(offset=theirs - datetime.now(UTC))

    def close(self) -> None:
        self.engine.dispose()

    def _unavailable(self, error: BaseException | None) -> LedgerUnavailable:
        reason = " ".join(str(error).split()).rstrip(".")
        return LedgerUnavailable(
            f"The ledger at {self.url} can't be used: {reason}. Nothing more is sent without it. Once the database "
            "works, the next run goes on from where this one stopped."
        )


def _create_private(file: Path) -> None:
    """Create the database's file for its owner alone. SQLite gives its -wal and -shm files the same mode."""
    make_folder(file.parent)
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        close_to_others(Path(f"{file}{suffix}"))


# Switching a new file to WAL ignores the busy timeout, so two first tasks can collide here.
@retry(
    retry=retry_if_exception_message(match=".*locked"),
    wait=wait_random(0, 0.1),
    stop=stop_after_delay(30),
    reraise=True,
)
def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    # A settled command's body, which may hold an address, is overwritten and not just unlinked.
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA cache_size = -32000")
