"""Whether time and memory grow no faster than the input."""

from collections.abc import Iterator

from benchmarks.bench import CARDSYNC, Bench
from benchmarks.dag_runs import Airflow
from benchmarks.exports import nights
from benchmarks.listings import LISTINGS, compare
from benchmarks.measure import Run, agree
from benchmarks.orders import ORDERS, reconcile
from benchmarks.server import serving
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock
from benchmarks.table import figures, print_table


def growth(bench: Bench) -> None:
    found: dict[str, dict[int, Run]] = {}
    with serving() as url, bench.scratch() as home:
        for rows in bench.size(LISTINGS), bench.size(5 * LISTINGS):
            for work, done in _listings(bench, url, rows):
                found.setdefault(work, {})[rows] = done
        Airflow(home).migrate()
        for kind in "SQLite", "Postgres":
            idle = reconcile(bench, url, kind, home, 0)
            found[f"Old orders through the reconcile DAG into {kind}, less a run with none"] = {
                count: reconcile(bench, url, kind, home, count).less(idle)
                for count in (bench.size(ORDERS), bench.size(10 * ORDERS))
            }
    print_table(
        ["Work", "Rows", "Time", "CPU", "Peak memory", "Time per row", "Memory per row"],
        (
            [work, f"{rows:,}", *figures(done), f"{done.seconds / rows * 1e6:.2f} µs", f"{done.peak / rows:,.0f} B"]
            for work, runs in found.items()
            for rows, done in runs.items()
        ),
    )


def _listings(bench: Bench, url: str, rows: int) -> Iterator[tuple[str, Run]]:
    yield "`cardsync diff`, whole process", compare(bench, rows, CARDSYNC, "diff", "--json")
    old, new = nights(bench, rows)
    syncs = [
        ("The first", old, 24, {"added": rows, "changed": 0, "removed": 0}),
        ("A night's", new, 1, stock(rows).counts),
    ]
    with bench.scratch() as folder:
        for which, export, hours_ago, expected in syncs:
            shop = Shop(folder, url, dated(export, hours_ago))
            yield f"{which} extract, diff and plan", shop.step("night").work
            yield f"{which} push", shop.step("push").work
            applied = shop.step("report").result
            agree(f"{which} sync", {kind: applied[kind] for kind in expected}, expected)
