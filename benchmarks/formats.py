"""What each CSV format costs to read, beside cardsync's own. `python -m benchmarks.formats FILE` is one contestant."""

import sys
from collections.abc import Iterator
from functools import partial

import cardsync.tabular.files  # noqa: F401 - the reader would import it while it is being timed
from benchmarks.bench import Bench
from benchmarks.exports import FORMATS, export
from benchmarks.listings import LISTINGS
from benchmarks.measure import Run, agree, race, run
from benchmarks.stock import stock, totals
from benchmarks.stopwatch import report
from benchmarks.table import Row
from cardsync.inventory.reader import read_inventory
from cardsync.settings.inventory import InventorySource

NATIVE = "native CSV"
MOST_TIMES_NATIVE = 2


def formats(bench: Bench) -> Iterator[Row]:
    rows = bench.size(LISTINGS)

    def read(name: str) -> Run:
        done = run(sys.executable, "-m", "benchmarks.formats", export(bench, rows, name)).work
        agree(name, done.result, totals(stock(rows).old))
        return done

    names = [name for name, (file, _) in FORMATS.items() if file.endswith(".csv")]
    runs = race(bench.repeat, {name: partial(read, name) for name in names})
    native = runs.pop(NATIVE)
    yield Row(f"Reading {rows:,} rows, without imports", NATIVE, native)
    for name, done in runs.items():
        ratio = done.seconds / native.seconds
        compared = f"takes {ratio:.2f}x as long as native, and {done.cpu / native.cpu:.2f}x the CPU"
        yield Row("", name, done, compared, f"within {MOST_TIMES_NATIVE}x", ratio <= MOST_TIMES_NATIVE)


def _read(path: str) -> list[int]:
    return totals(read_inventory(InventorySource(path=path)).rows.rename(columns={"price_cents": "price"}))


if __name__ == "__main__":
    report("read", partial(_read, sys.argv[1]))
