"""Builds the ledger, the file store and an account's job from Airflow's configuration."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from airflow.sdk import Variable
from airflow.sdk.log import mask_secret

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.ledger import schema
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.ledger.rate_limits import SharedRateLimiter
from cardsync.ledger.stores.settings import SettingsStore
from cardsync.provider.connections import AirflowConnections, database_url, endpoint, find_connection, find_variable
from cardsync.provider.places import Place
from cardsync.provider.stats import start_metrics
from cardsync.settings.config import Config, local_folder
from cardsync.settings.last_good import Copy, keep_locally, may_replace, settings_in_force
from cardsync.webhooks.keyring import Keyring

LEDGER_CONNECTION = "cardsync_ledger"


def ledger_url() -> sa.URL:
    connection = find_connection(LEDGER_CONNECTION)
    url = (
        database_url(connection) if connection else sa.URL.create("sqlite", database=str(local_folder() / "ledger.db"))
    )
    if url is None or (url.drivername == "sqlite" and not url.database):
        raise CardsyncError(f"The connection {LEDGER_CONNECTION} must be of type postgres, or name a SQLite file.")
    # Airflow reports a secrets backend that is down as a connection that doesn't exist.
    _ledger_place(url).require_the_same()
    return url


def open_ledger() -> Ledger:
    start_metrics()
    url = ledger_url()
    _ledger_place(url).record()
    return Ledger.open(url)


@contextmanager
def ledger_as_it_is() -> Iterator[Ledger | None]:
    """The ledger, for a command that only reads. It is None until a run has created or upgraded its tables."""
    with closing(Ledger(ledger_url())) as ledger:
        # Connecting to SQLite would create its file.
        is_usable = not ledger.is_sqlite or Path(str(ledger.url.database)).exists()
        if is_usable:
            with ledger.read() as db:
                is_usable = schema.is_current(db)
        yield ledger if is_usable else None


def current_settings() -> Config:
    """The file's settings, or the last good ones of this machine or of the ledger."""
    return settings_in_force(shared_copy=ledgers_copy, has_connection=_has_connection)


def keep_settings(config: Config, ledger: Ledger) -> None:
    keep_locally(config)
    store = SettingsStore(ledger)
    if may_replace(store.last_good(), config, _has_connection):
        store.keep(config.usable_yaml, ledger.clock().now())


def _has_connection(connection_id: str) -> bool:
    return find_connection(connection_id) is not None


def ledgers_copy() -> Copy | None:
    try:
        with ledger_as_it_is() as ledger:
            return SettingsStore(ledger).last_good() if ledger else None
    except CardsyncError:
        return None


def open_files(config: Config) -> Files:
    remedy = "With several machines, or containers that keep no disk, set `storage.path` to a place that all share."
    place = Place("storage", None if config.storage.path else local_folder(), remedy)
    place.require_the_same()
    place.record()
    return Files(AirflowConnections().path(config.storage.path or str(local_folder()), config.storage.connection))


@contextmanager
def open_job(name: str, run_id: str, shared: Ledger | None = None) -> Iterator[Job[Any]]:
    """Jobs that this one opens share its ledger. With a second, a nested transaction would wait for its own lock."""
    config = current_settings()
    account = config.account(name)
    vendor = endpoint(account.connection, account.vendor)
    with nullcontext(shared) if shared else closing(open_ledger()) as ledger:
        files = open_files(config)
        clock = ledger.clock()
        convert_files(ledger, files)
        keep_settings(config, ledger)
        with closing(
            account.descriptor.client(vendor, account.api, clock, SharedRateLimiter(ledger, name, clock))
        ) as client:
            yield Job(
                name,
                account,
                client,
                ledger,
                files,
                clock,
                run_id,
                config.inventory_of(name),
                partial(open_job, run_id=run_id, shared=ledger),
                AirflowConnections(),
            )


class VariableVault:
    """Airflow encrypts Variables, and hides in its UI those with `secret` in the name."""

    def __init__(self, account: str) -> None:
        self.name = f"cardsync_{account}_webhook_secret"

    def load(self) -> Keyring:
        return Keyring.parse(find_variable(self.name))

    def save(self, keyring: Keyring) -> None:
        mask_secret(keyring.secret)
        Variable.set(self.name, keyring.dump())


def _ledger_place(url: sa.URL) -> Place:
    remedy = (
        f"If the connection {LEDGER_CONNECTION} has gone missing, restore it. With several machines, or containers "
        "that keep no disk, it must be a Postgres connection."
    )
    return Place("ledger", Path(str(url.database)).parent if url.drivername == "sqlite" else None, remedy)
