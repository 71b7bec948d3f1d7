"""Turns Airflow's Connections into endpoints, database engines and paths."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import RLock
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa
from airflow.sdk import Connection, ObjectStoragePath, Variable
from airflow.sdk.exceptions import AirflowNotFoundException

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.provider.queries import DEFAULT_SECONDS, TIME_LIMIT_EXTRA, query_engine
from cardsync.transport.http import Endpoint

_DAY_SECONDS = 24 * 3600
_POSTGRES_OPTIONS = ("sslmode", "sslrootcert", "sslcert", "sslkey", "options", "application_name")

ASKING_AIRFLOW = RLock()
"""Hold this for any call to Airflow. Under `airflow dags test`, one that overlaps another is told "not found"."""


def find_connection(connection_id: str) -> Connection | None:
    try:
        with ASKING_AIRFLOW:
            connection: Connection = Connection.get(connection_id)
    except AirflowNotFoundException:
        return None
    return connection


def extras(connection: Connection) -> dict[str, Any]:
    # Reading them tells Airflow which to mask.
    with ASKING_AIRFLOW:
        return dict(connection.extra_dejson)


def find_variable(name: str) -> str | None:
    """A Variable's text, or None if there is no such Variable. In a task, a read that fails is an error."""
    with ASKING_AIRFLOW:
        value: str | None = Variable.get(name, default=None)
        if value is not None or _supervisor() is None:
            return value
        # Airflow says "not found" also when its API is down. Its list of Variables hides no failure.
        with suppress(Exception):
            if name not in Variable.keys(prefix=name):
                return None
    raise TemporaryError(
        f"Airflow didn't answer for the Variable {name}, so nothing was changed. Check its API server, and run again."
    )


def while_notifying() -> AbstractContextManager[object]:
    """A notifier reads its own connection. On a real worker that needs no lock, and a slow one must hold nothing up."""
    with ASKING_AIRFLOW:
        is_dags_test = type(_supervisor()).__name__.startswith("InProcess")
    return ASKING_AIRFLOW if is_dags_test else nullcontext()


def _supervisor() -> object:
    """Through this, a task and its callbacks reach Airflow. The API server and the command line have none."""
    return getattr(sys.modules.get("airflow.sdk.execution_time.task_runner"), "SUPERVISOR_COMMS", None)


def get_connection(connection_id: str) -> Connection:
    if connection := find_connection(connection_id):
        return connection
    raise CardsyncError(f"Airflow has no connection named {connection_id!r}. Add it under Admin > Connections.")


def endpoint(connection_id: str, vendor: str) -> Endpoint:
    connection = get_connection(connection_id)
    try:
        if connection.conn_type not in (vendor, "generic", "http", "https", None):
            raise CardsyncError(f"Its type is {connection.conn_type}, but it is used for {vendor}.")
        # A connection written as a URI has its port and path split off the host.
        url = urlsplit((connection.host or "").strip())
        usual = {"http": 80, "https": 443}.get(url.scheme)
        port = f":{connection.port}" if connection.port not in (None, 0, usual) and not url.port else ""
        path = url.path or (f"/{connection.schema}" if connection.schema not in (None, "", "http", "https") else "")
        base = url._replace(netloc=url.netloc + port, path=path).geturl().rstrip("/")
        allow_http = str(extras(connection).get("allow_http")).lower() == "true"
        return Endpoint(base, (connection.password or "").strip(), allow_http, (connection.login or "").strip() or None)
    except (CardsyncError, ValueError) as error:
        raise CardsyncError(f"The connection {connection_id!r} can't be used. {error}") from None


def database_url(connection: Connection) -> sa.URL | None:
    """The URL of a SQLite or Postgres connection, made without that database's Airflow provider."""
    if connection.conn_type == "sqlite":
        return sa.URL.create("sqlite", database=connection.host or connection.schema)
    if connection.conn_type not in ("postgres", "postgresql"):
        return None
    options = {name: str(value) for name, value in extras(connection).items() if name in _POSTGRES_OPTIONS}
    login = (connection.login, connection.password)
    return sa.URL.create("postgresql+psycopg", *login, connection.host, connection.port, connection.schema, options)


def _query_seconds(connection: Connection) -> float:
    written = extras(connection).get(TIME_LIMIT_EXTRA, DEFAULT_SECONDS)
    with suppress(TypeError, ValueError):
        if 0 < float(written) <= _DAY_SECONDS:
            return float(written)
    raise CardsyncError(
        f"The query was not run. In the extras of the connection {connection.conn_id!r}, set `{TIME_LIMIT_EXTRA}` to "
        f"a number above 0 and up to {_DAY_SECONDS}, not {written!r}."
    )


class AirflowConnections:
    def engine(self, connection_id: str) -> sa.Engine:
        connection = get_connection(connection_id)
        if url := database_url(connection):
            return query_engine(url, _query_seconds(connection))
        with ASKING_AIRFLOW:
            engine: sa.Engine = connection.get_hook().get_sqlalchemy_engine()
        return engine

    def path(self, url: str, connection_id: str | None) -> Any:
        path = ObjectStoragePath(url, conn_id=connection_id)
        if connection_id:
            get_connection(connection_id)
            # Its first use would read the connection without the lock. Any error comes again then, and is explained.
            with ASKING_AIRFLOW, suppress(Exception):
                _ = path.fs
        return path

    def endpoint(self, connection_id: str, kind: str) -> Endpoint:
        return endpoint(connection_id, kind)

    def variable(self, name: str) -> str | None:
        return find_variable(name)
