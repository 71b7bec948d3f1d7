"""Finds a source's file or runs its query, and says when its contents were true."""

import glob
import hashlib
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from cardsync.clock import Clock
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.settings.inventory import Source
from cardsync.tabular import limits
from cardsync.tabular.dates import made_after, taken_at

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from cardsync.tabular.table import Table
    from cardsync.transport.http import Endpoint

_WILDCARD = re.compile(r"[*?\[]")
_UNFINISHED = re.compile(r"^[.~]|\.(tmp|part|partial|filepart|crdownload)$", re.IGNORECASE)
# A browser saves tomorrow's stock.csv beside today's, as `stock (1).csv` or `stock(1).csv`.
_ANY_DOWNLOAD = " ([0-9]*)"
_NUMBER_AND_EXTENSION = re.compile(r"(?: ?\(\d{1,3}\))?((?:\.\w+(?:\.gz)?)?)$")


class NoFile(CardsyncError):
    pass


class Connections(Protocol):
    def engine(self, connection_id: str) -> "Engine": ...

    def path(self, url: str, connection_id: str | None) -> Any:
        """A UPath, such as Airflow's ObjectStoragePath."""

    def endpoint(self, connection_id: str, kind: str) -> "Endpoint":
        """The address and credentials in a connection of this type."""

    def variable(self, name: str) -> str | None:
        """An Airflow Variable, or None if it isn't set."""


@dataclass(frozen=True)
class Extract:
    table: "Table"
    origin: str
    taken_at: datetime
    digest: "Future[str] | None" = None
    """The SHA-256 of a file's bytes, if it was asked for."""


@dataclass(frozen=True)
class _Version:
    size: int
    modified: datetime
    identity: object


@dataclass(frozen=True)
class File:
    path: Any
    """A Path or a UPath."""
    origin: str
    """What messages call it."""
    version: _Version
    taken_at: datetime
    made_after: datetime


def for_any_download(name: str) -> str:
    """A pattern for the same file however often it is downloaded, as in `stock ([0-9]*).csv`."""
    return _NUMBER_AND_EXTENSION.sub(rf"{_ANY_DOWNLOAD}\1", glob.escape(name), count=1)


def find_files(source: Source, connections: Connections | None, zone: tzinfo) -> list[File]:
    """Every file that the source's path matches, the oldest first. A query has none."""
    if source.path is None:
        return []
    with _reachable(source.path):
        versions = {path: _version(path) for path in _matches(source.path, source.connection, connections)}
    if not versions:
        raise NoFile(f"There is no file at {source.path}")

    def age(path: Any) -> tuple[datetime, datetime, str]:
        # By calendar days, or yesterday's export, copied at dawn, would come after one that is named for today.
        modified = versions[path].modified
        return taken_at(path.name, modified, zone, timedelta(days=1)), modified, path.name

    def file(path: Any) -> File:
        name = path.name
        modified = versions[path].modified
        return File(path, name, versions[path], taken_at(name, modified, zone), made_after(name, modified, zone))

    return [file(path) for path in sorted(versions, key=age)]


@contextmanager
def extract(
    source: Source,
    file: File | None,
    known: Collection[str],
    connections: Connections | None,
    clock: Clock,
    *,
    exact: bool = False,
    digest: bool = False,
) -> Iterator[Extract]:
    """One of the source's files, or else its query, as a table whose header is the row with the most `known` keys.

    An error raised inside the block is given the source's name.
    """
    if file is None:
        from cardsync.tabular.query import query_table

        engine = _needed(connections, "A query").engine(source.connection or "")
        before = clock.now()
        with _named("The query"):
            yield Extract(query_table(engine, source.sql or ""), "query", before)
        return
    with _reachable(str(file.path)), _named(file.origin), _unchanged(file.path, file.version):
        from cardsync.tabular.files import file_table

        limits.check_size(file.version.size)
        with _on_disk(file.path) as path, ThreadPoolExecutor(1) as pool:
            hashed = pool.submit(_sha256, path) if digest else None
            with file_table(path, source.sheet, known, exact=exact) as table:
                yield Extract(table, file.origin, file.taken_at, hashed)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _needed(connections: Connections | None, what: str) -> Connections:
    if connections is None:
        raise CardsyncError(f"{what} needs an Airflow connection, so only a DAG can read it")
    return connections


def _matches(location: str, connection: str | None, connections: Connections | None) -> list[Any]:
    if "://" in location:
        wildcard = _WILDCARD.search(location)
        cut = location.rfind("/", 0, wildcard.start()) + 1 if wildcard else len(location)
        folder = _needed(connections, "A URL").path(location[:cut], connection)
        pattern = location[cut:]
        folder.fs.invalidate_cache()
    else:
        # What exists is taken literally, so that brackets in a folder's name are not a pattern.
        path = Path(location).expanduser()
        folder = next(part for part in (path, *path.parents) if part.exists())
        pattern = "" if folder == path else str(path.relative_to(folder))
    if not pattern:
        return [folder] if folder.is_file() else []
    numberings = (_ANY_DOWNLOAD, _ANY_DOWNLOAD.lstrip(), "")
    patterns = dict.fromkeys(pattern.replace(_ANY_DOWNLOAD, numbering) for numbering in numberings)
    files = [file for each in patterns if each for file in folder.glob(each)]
    return [file for file in files if file.is_file() and not _UNFINISHED.search(file.name)]


def _version(file: Any) -> _Version:
    if not hasattr(file, "fs"):
        stat = file.stat()
        return _Version(stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC), stat.st_ino)
    # Object stores disagree on what `stat` calls the time, and some leave it at zero.
    modified = file.fs.modified(file.path)
    info = file.fs.info(file.path)
    aware = modified if modified.tzinfo else modified.replace(tzinfo=UTC)
    return _Version(info["size"], aware.astimezone(UTC), info.get("ETag") or info.get("etag"))


@contextmanager
def _on_disk(file: Any) -> Iterator[Path]:
    if not hasattr(file, "fs"):
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="cardsync-") as folder:
        copy = Path(folder, "export" + "".join(file.suffixes[-2:]))
        with file.open("rb") as remote, copy.open("wb") as local:
            shutil.copyfileobj(remote, local, limits.MIB)
        yield copy


@contextmanager
def _unchanged(file: Any, before: _Version) -> Iterator[None]:
    # Also after an error: a file that is half written looks damaged, and will be whole on the next try.
    try:
        yield
    finally:
        if hasattr(file, "fs"):
            file.fs.invalidate_cache()
        if not file.exists() or _version(file) != before:
            raise TemporaryError("it changed while it was being read")


@contextmanager
def _reachable(location: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise CardsyncError(f"There is no permission to read {location}: {error}") from None
    except OSError as error:
        raise TemporaryError(f"{location} can't be read just now: {error}") from None


@contextmanager
def _named(origin: str) -> Iterator[None]:
    try:
        yield
    except (CardsyncError, TemporaryError) as error:
        raise type(error)(f"{origin} can't be used: {error}") from None
