"""The results as Markdown, with the machine and the versions that gave them."""

import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.bench import PEERS, connect
from benchmarks.measure import Run

HEADINGS = ("Work", "Contestant", "Median", "CPU", "Peak memory", "Compared", "Target", "Met")
_PACKAGES = ("cardsync", "apache-airflow", "pandas", "pyarrow", "sqlalchemy", "psycopg", "requests")


@dataclass(frozen=True)
class Row:
    work: str
    contestant: str
    run: Run | None = None
    compared: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def cells(self) -> list[str]:
        verdict = {True: "yes", False: "**no**", None: ""}[self.met]
        return [self.work, self.contestant, *figures(self.run), self.compared, self.target, verdict]


def figures(run: Run | None) -> list[str]:
    return [f"{run.seconds:.2f} s", f"{run.cpu:.2f} s", f"{run.peak / 1e6:,.0f} MB"] if run else ["", "", ""]


def rival(name: str, theirs: Run, ours: Run, faster: float | None = None, memory: float | None = None) -> Row:
    """A peer's row. `faster` is the least that its time may be over ours, and `memory` the most share of its peak."""
    if min(theirs.seconds, ours.seconds) <= 0:
        return Row("", name, theirs, "too short to compare")
    ratio, share = theirs.seconds / ours.seconds, ours.peak / theirs.peak
    speed = f"is {ratio:.2f}x faster" if ratio >= 1 else f"takes {1 / ratio:.2f}x as long"
    compared = f"cardsync {speed}, in {share:.0%} of the memory"
    if faster is None:
        return Row("", name, theirs, compared)
    target = f"{faster:g}x faster" if faster >= 1 else f"within {1 / faster:g}x"
    target += f", under {memory:.0%}" if memory else ""
    return Row("", name, theirs, compared, target, ratio >= faster and (memory is None or share < memory))


def print_table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    headings = list(headings)
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def machine() -> str:
    processor = platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _PACKAGES)]
    if server := os.environ.get("CARDSYNC_TEST_POSTGRES"):
        with connect(server) as db:
            number, fsync = (db.exec_driver_sql(f"SHOW {name}").scalar() for name in ("server_version", "fsync"))
        versions.append(f"Postgres {number.split()[0]} (fsync {fsync})")
    peers = "; ".join(", ".join(file.read_text().split()) for file in sorted(PEERS.glob("requirements-*.txt")))
    return (
        f"{cores} cores of {processor}, {memory:.0f} GiB, {platform.system()}. {', '.join(versions)}.\n"
        f"The peers' environments: {peers}."
    )
