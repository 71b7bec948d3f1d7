"""The diff and a night's plan, each beside its peers."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks.bench import CARDSYNC, PEERS, Bench, environment
from benchmarks.exports import nights
from benchmarks.measure import Run, agree, race, run
from benchmarks.server import serving
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock
from benchmarks.table import Row, rival

LISTINGS = 1_000_000
_ROWS = {"": "rows", "scattered": "rows with scattered SKUs", "short": "short rows"}


def compare(bench: Bench, rows: int, *command: object, variant: str = "") -> Run:
    """Run a whole process that compares the two nights' exports and prints the counts."""
    done, expected = run(*command, *nights(bench, rows, variant)), stock(rows).counts
    agree(" ".join(map(str, command)), {kind: done.said[kind] for kind in expected}, expected)
    return done


def diff(bench: Bench, variant: str = "") -> Iterator[Row]:
    rows = bench.size(LISTINGS)
    commands = {"cardsync": (CARDSYNC, "diff", "--json"), "pandas": (sys.executable, PEERS / "diff_pandas.py")}
    if not variant:
        python = environment("compare")
        commands |= {"datacompy": (python, PEERS / "diff_datacompy.py"), "DuckDB": (python, PEERS / "diff_duckdb.py")}
    contestant = partial(compare, bench, rows, variant=variant)
    runs = race(bench.repeat, {name: partial(contestant, *command) for name, command in commands.items()})
    ours = runs["cardsync"]
    yield Row(f"`cardsync diff` of {rows:,} {_ROWS[variant]}, whole process", "cardsync", ours)
    yield rival("pandas", runs["pandas"], ours, faster=4, memory=None if variant else 0.6)
    if not variant:
        yield rival("datacompy", runs["datacompy"], ours, faster=4)
        yield rival("DuckDB", runs["DuckDB"], ours)


def night(bench: Bench) -> Iterator[Row]:
    rows = bench.size(LISTINGS)
    old, new = nights(bench, rows)
    with serving() as url, bench.scratch() as folder:
        shop = Shop(folder, url, dated(old, 24))
        shop.step("night")
        shop.step("push")
        shop = replace(shop, settings=dated(new, 1))

        def ours() -> Run:
            done = shop.step("night", "benchmarks.in_a_task").work
            agree("cardsync", done.result, stock(rows).counts)
            return done

        pandas = partial(compare, bench, rows, sys.executable, PEERS / "diff_pandas.py")
        runs = race(bench.repeat, {"cardsync": ours, "pandas": pandas})
    work = f"A night's extract, diff and plan of {rows:,} listings, less Airflow's start-up"
    yield Row(work, "cardsync", runs["cardsync"])
    yield rival("pandas", runs["pandas"], runs["cardsync"], faster=3)
