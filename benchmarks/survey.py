"""Every source, command-line call and DAG step, once when small and once when large."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd
import sqlalchemy as sa

from benchmarks.bench import CARDSYNC, Bench, connect
from benchmarks.commands import COMMANDS, command_file
from benchmarks.dag_runs import Airflow, forget_the_watermark
from benchmarks.exports import FORMATS, export, load_table, nights
from benchmarks.listings import LISTINGS, compare
from benchmarks.measure import Run, agree, run
from benchmarks.orders import ORDERS
from benchmarks.server import serving, tell
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock, totals, write_orders
from benchmarks.table import figures, print_table
from cardsync_sandbox import Sandbox

Timings = Iterator[tuple[str, Run]]


def sources(bench: Bench, rows: int, _orders: int) -> Timings:
    def extract(settings: dict[str, object], source: str | None = None) -> Run:
        with bench.scratch() as folder:
            done = Shop(folder, "http://127.0.0.1", settings, source=source).step("extract")
            snapshot = pd.read_parquet(done.result).rename(columns={"price_cents": "price"})
        agree(str(settings), totals(snapshot), totals(stock(rows).old))
        return done.work

    for name in FORMATS:
        foreign = (
            {"pricing": {"exchange_rate": 1}} if name in ("TCGplayer", "Cardmarket", "TCG PowerTools", "eBay") else {}
        )
        yield f"extract: {name}", extract(dated(export(bench, rows, name), 1) | foreign)
    for kind in ("SQLite", "Postgres"):
        with bench.database(kind) as url:
            load_table(url, stock(rows).old)
            yield f"extract: {kind}", extract({"inventory": {"sql": "SELECT * FROM stock", "connection": "till"}}, url)


def command_line(bench: Bench, rows: int, _orders: int) -> Timings:
    old, new = nights(bench, rows)
    yield "`cardsync --help`", run(CARDSYNC, "--help")
    read = run(CARDSYNC, "read", old)
    agree("cardsync read", read.output.count("\n"), rows + 1)
    yield "`cardsync read`", read
    yield "`cardsync diff`", run(CARDSYNC, "diff", old, new)
    yield "`cardsync diff --json`", compare(bench, rows, CARDSYNC, "diff", "--json")


def dag_steps(bench: Bench, rows: int, orders: int) -> Timings:
    """A shop's first two days. All its orders come between the two syncs, which is the most work they can be."""
    old, new = nights(bench, rows)
    with serving() as url, bench.scratch() as folder:

        def step(label: str, name: str, expected: object = None) -> tuple[str, Run]:
            done = shop.step(name)
            if expected is not None:
                agree(name, done.result, expected)
            return f"{label}: {name}", done.work

        shop = Shop(folder, url, dated(old, 41), hours_ago=40)
        tell(url, "record", folder / "listings")
        yield step("first sync", "extract")
        yield step("first sync", "plan", {"added": rows, "changed": 0, "removed": 0})
        yield from (step("first sync", name) for name in ("guard", "push", "report"))
        tell(url, "listings", folder / "listings")
        yield step("live listings", "audit", {"added": 0, "changed": 0, "removed": 0})

        shop = Shop(folder, url, dated(new, 39), hours_ago=38)
        shop.step("extract")
        yield step("a night with no orders", "plan", stock(rows).counts)

        shop = Shop(folder, url, dated(new, 1))
        shop.step("extract")
        write_orders(folder / "orders", stock(rows).old, orders)
        tell(url, "orders", folder / "orders")
        yield step("reconcile", "read_orders", {"read": orders, "changed": orders})
        yield from (step("reconcile", name) for name in ("review", "write_adjustments"))
        yield from (step("a night after the orders", name) for name in ("plan", "push", "report"))
        yield step("reconcile again", "read_orders", {"read": 0, "changed": 0})
        yield from (step("reconcile again", name) for name in ("review", "write_adjustments"))
        yield step("maintenance", "prune")


def command_steps(bench: Bench, _rows: int, orders: int) -> Timings:
    count = min(orders, bench.size(COMMANDS))
    with serving() as url, bench.scratch() as folder:
        for kind in ("SQLite", "Postgres"):
            with bench.database(kind) as ledger:
                shop = Shop(folder, url, command_file(folder / "commands.csv", count), ledger)
                runs = {name: shop.step(name).work for name in ("record", "send", "outcome")}
                agree("The commands", runs["outcome"].result, {"succeeded": count})
                yield from ((f"commands on {kind}: {name}", done) for name, done in runs.items())


def vendor_steps(bench: Bench, _rows: int, _orders: int) -> Timings:
    """At the sandbox's own small size, since nothing in these grows with a shop's stock."""
    with Sandbox() as box:
        webhook = {"id": box.ps.subscribe(f"{box.url}/hook")[0]}
        for vendor, name in ("catchback", "sync_catalog"), ("ps", "sync_catalog"), ("ps", "recover"), ("ps", "rotate"):
            with bench.scratch() as folder:
                settings = {"vendor": vendor} | ({"webhook": webhook} if vendor == "ps" else {})
                yield f"{vendor}: {name}", Shop(folder, getattr(box, vendor).url, settings).step(name).work


def airflow(bench: Bench, rows: int, orders: int) -> Timings:
    count = min(orders, bench.size(COMMANDS))
    old, new = nights(bench, rows)
    with serving() as url, bench.scratch() as home:

        def test(workflow: str, settings: dict[str, object], check: str, expected: int) -> Run:
            shop = Shop(home, url, settings)
            done = Airflow(home / "airflow").test(workflow, shop)
            with connect(shop.ledger_url) as db:
                agree(workflow, db.scalar(sa.text(check)), expected)
            return done

        Airflow(home / "airflow").migrate()
        sent, changes = "SELECT sum(acknowledged) FROM cardsync_plans", sum(stock(rows).counts.values())
        yield "`airflow dags test`: first sync", test("sync_listings", dated(old, 24), sent, rows)
        yield "`airflow dags test`: a night", test("sync_listings", dated(new, 1), sent, rows + changes)
        write_orders(home / "orders", stock(rows).old, orders)
        tell(url, "orders", home / "orders")
        forget_the_watermark(Shop(home, url))
        stored = "SELECT count(*) FROM cardsync_orders"
        yield "`airflow dags test`: reconcile", test("reconcile_orders", {}, stored, orders)
        settings = command_file(home / "commands.csv", count)
        succeeded = "SELECT count(*) FROM cardsync_commands WHERE state = 'succeeded'"
        yield "`airflow dags test`: commands", test("send_commands", settings, succeeded, count)


PARTS: dict[str, Callable[[Bench, int, int], Timings]] = {
    part.__name__.replace("_", "-"): part
    for part in (sources, command_line, dag_steps, command_steps, vendor_steps, airflow)
}


def survey(bench: Bench, parts: list[str]) -> None:
    small, large = (1000, 1000), (bench.size(LISTINGS), bench.size(ORDERS))
    print(
        f"Small is 1,000 listings, orders or commands. Large is {large[0]:,} listings, {large[1]:,} orders or "
        f"{bench.size(COMMANDS):,} commands. A step's time leaves out its imports; a command's is the whole process.\n"
    )

    def rows() -> Iterator[list[str]]:
        for part in map(PARTS.get, parts or PARTS):
            before = dict(part(replace(bench, scale=1), *small))
            for name, done in part(bench, *large):
                yield [name, *figures(before[name]), *figures(done)]

    print_table(["Work", "Small", "CPU", "Peak memory", "Large", "CPU", "Peak memory"], rows())
