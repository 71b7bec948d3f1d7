"""What a benchmark is given: its sizes, its inputs, scratch folders and databases."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from benchmarks.measure import ROOT, Failed

CARDSYNC = Path(sys.executable).with_name("cardsync")
PEERS = ROOT / "benchmarks/peers"


@dataclass(frozen=True)
class Bench:
    folder: Path
    repeat: int
    scale: float

    def size(self, full: int) -> int:
        return max(round(full * self.scale), 1)

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        """A generated input, which is kept until the code that generates it changes."""
        code = b"".join((ROOT / "benchmarks" / module).read_bytes() for module in ("stock.py", "exports.py"))
        path = self.folder / f"inputs-{hashlib.sha256(code).hexdigest()[:8]}" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.scratch() as folder:
                write(folder / name)
                (folder / name).rename(path)
        return path

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Not in the system's temporary folder, which may be in memory, where a commit costs nothing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    @contextmanager
    def database(self, kind: str) -> Iterator[str]:
        """The URL of a new, empty database."""
        if kind == "SQLite":
            with self.scratch() as folder:
                yield f"sqlite:///{folder}/bench.db"
            return
        name, server = f"bench_{uuid.uuid4().hex[:12]}", postgres_server()
        with connect(server) as db:
            db.exec_driver_sql(f"CREATE DATABASE {name}")
            try:
                yield sa.make_url(server).set(drivername="postgresql", database=name).render_as_string(False)
            finally:
                db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def postgres_server() -> str:
    if server := os.environ.get("CARDSYNC_TEST_POSTGRES"):
        return server
    raise Failed("This benchmark needs Postgres. Set CARDSYNC_TEST_POSTGRES to a server's URL.")


def connect(url: str) -> sa.Connection:
    url = url.replace("postgresql://", "postgresql+psycopg://")
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect()


def environment(name: str) -> Path:
    """The Python of a peer's own environment, which is built on first use and when its requirements change."""
    wanted, folder = PEERS / f"requirements-{name}.txt", ROOT / f".venv-{name}"
    built, python = folder / "requirements.txt", folder / "bin/python"
    if not built.exists() or built.read_text() != wanted.read_text():
        print(f"Building {folder.name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True, stdout=sys.stderr)
        shutil.copy(wanted, built)
    return python
