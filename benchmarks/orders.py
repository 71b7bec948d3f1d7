"""A store's old orders into a database, through the whole reconcile DAG and beside dlt."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from benchmarks.bench import PEERS, Bench, connect, environment
from benchmarks.dag_runs import Airflow, forget_the_watermark
from benchmarks.exports import nights
from benchmarks.measure import Run, agree, race, run
from benchmarks.server import serving, tell
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock, write_orders
from benchmarks.table import Row, rival

ORDERS = 100_000
_LISTINGS = 60_000
_DAYS_AGO = 60
_FLAT = 1.25


def orders(bench: Bench, kind: str, faster: float, *, once: bool = False) -> Iterator[Row]:
    count, repeat = bench.size(ORDERS), 1 if once else bench.repeat
    with serving() as url, bench.scratch() as home:
        Airflow(home).migrate()
        loaders = {"cardsync": partial(reconcile, bench, url, kind, home), "dlt": partial(_dlt, bench, url, kind)}
        sizes = [("cardsync", count), ("dlt", count), ("cardsync", 0), ("dlt", 0), ("cardsync", count // 10)]
        runs = race(repeat, {f"{who} {size}": partial(loaders[who], size) for who, size in sizes})
    ours, theirs = (runs[f"{who} {count}"].less(runs[f"{who} 0"]) for who in ("cardsync", "dlt"))
    growth = ours.peak / runs[f"cardsync {count // 10}"].peak
    work = f"{count:,} old orders through the reconcile DAG into {kind}, less a run with none{', one run' * once}"
    compared = f"{growth:.2f}x the memory of a tenth of the orders"
    yield Row(work, "cardsync", ours, compared, f"flat (under {_FLAT}x)", growth < _FLAT)
    yield rival("dlt", theirs, ours, faster)


def reconcile(bench: Bench, url: str, kind: str, migrated_home: Path, count: int) -> Run:
    """One run of the DAG, for a store that has synced its listings and has yet to read this many orders."""
    with bench.scratch() as folder, bench.database(kind) as database:
        export, _ = nights(bench, bench.size(_LISTINGS))
        shop = Shop(folder, url, dated(export, 1), ledger=database if kind == "Postgres" else None)
        _serve(bench, url, folder, 0)
        shop.step("night")
        shop.step("push")
        forget_the_watermark(shop)
        expected = _serve(bench, url, folder, count)
        # Airflow's database remembers where the ledger is, so each shop gets its own.
        shutil.copy(migrated_home / "airflow.db", folder)
        done = Airflow(folder).test("reconcile_orders", shop)
        # A line counts only once it has its card.
        lines = "cardsync_order_lines WHERE name IS NOT NULL"
        agree("cardsync", _totals(shop.ledger_url, "cardsync_orders", lines), expected)
    return done


def _dlt(bench: Bench, url: str, kind: str, count: int) -> Run:
    with bench.scratch() as folder, bench.database(kind) as database:
        expected = _serve(bench, url, folder, count)
        done = run(environment("dlt"), PEERS / "orders_dlt.py", url, database, folder)
        if count:
            agree("dlt", _totals(database, "main.orders", "main.orders__lines"), expected)
    return done


def _serve(bench: Bench, url: str, folder: Path, count: int) -> list[int]:
    expected = write_orders(folder / "pages", stock(bench.size(_LISTINGS)).old, count, _DAYS_AGO)
    tell(url, "orders", folder / "pages")
    return expected


def _totals(database: str, orders: str, lines: str) -> list[int]:
    """The orders, their cents, their lines and their units."""
    queries = f"SELECT count(*), sum(total_cents) FROM {orders}", f"SELECT count(*), sum(quantity) FROM {lines}"
    with connect(database) as db:
        return [int(figure or 0) for query in queries for figure in db.execute(sa.text(query)).one()]
