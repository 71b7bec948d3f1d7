"""The diff, a night's plan and a first push, each beside its peers."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.bench import CARDSYNC, PEERS, Bench, environment
from benchmarks.exports import nights
from benchmarks.measure import Run, agree, race, run
from benchmarks.server import serving, tell
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock, totals
from benchmarks.table import Row, rival

LISTINGS = 1_000_000


def compare(bench: Bench, rows: int, *command: object) -> Run:
    """Run a whole process that compares the two nights' exports and prints the counts."""
    done, expected = run(*command, *nights(bench, rows)), stock(rows).counts
    agree(" ".join(map(str, command)), {kind: done.said[kind] for kind in expected}, expected)
    return done


def diff(bench: Bench) -> Iterator[Row]:
    rows, python = bench.size(LISTINGS), environment("compare")
    commands = {
        "cardsync": (CARDSYNC, "diff", "--json"),
        "pandas": (sys.executable, PEERS / "diff_pandas.py"),
        "datacompy": (python, PEERS / "diff_datacompy.py"),
        "DuckDB": (python, PEERS / "diff_duckdb.py"),
    }
    runs = race(bench.repeat, {name: partial(compare, bench, rows, *command) for name, command in commands.items()})
    ours = runs["cardsync"]
    yield Row(f"`cardsync diff` of {rows:,} rows, whole process", "cardsync", ours)
    yield rival("pandas", runs["pandas"], ours, faster=3, memory=0.6)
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


def push(bench: Bench) -> Iterator[Row]:
    rows = bench.size(LISTINGS)
    with serving() as url, bench.scratch() as folder:
        planned, batches = Shop(folder / "planned", url, dated(nights(bench, rows)[0], 1)), folder / "batches"
        planned.step("night")

        def ours() -> Run:
            with bench.scratch() as copy:
                shutil.copytree(planned.folder, copy, dirs_exist_ok=True)
                return replace(planned, folder=copy).step("push").work

        tell(url, "record", batches)
        ours()
        tally = tell(url, "tally")
        agree("cardsync", _totals_of(batches), totals(stock(rows).old))

        def checked(name: str) -> Run:
            done = ours() if name == "cardsync" else run(sys.executable, "-m", name, url, batches).work
            agree(name, tell(url, "tally"), tally)
            return done

        plain = partial(checked, "benchmarks.peers.post_listings")
        runs = race(bench.repeat, {"cardsync": partial(checked, "cardsync"), "plain": plain})
    yield Row(f"A first push of {rows:,} listings, less imports", "cardsync", runs["cardsync"])
    yield rival("requests, with the bodies prepared", runs["plain"], runs["cardsync"], faster=0.5)


def _totals_of(batches: Path) -> list[int]:
    with batches.open("rb") as file:
        items = {
            item["sku"]: (item["quantity"], item["priceCents"]) for line in file for item in msgspec.json.decode(line)
        }
    return [len(items), *map(sum, zip(*items.values(), strict=True))]
