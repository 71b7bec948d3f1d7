"""What keeping `cardsync_stock` and `cardsync_listings` adds to a sync that changes 2% of the listings."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import pandas as pd

from benchmarks.bench import Bench, connect
from benchmarks.measure import Run, agree
from benchmarks.server import serving
from benchmarks.shop import Shop, dated
from benchmarks.stock import stock, totals
from benchmarks.table import Row
from cardsync_sandbox import Sandbox

LISTINGS = 60_000
_MOST = 0.1
_MANA_POOL = {"vendor": "manapool", "pricing": {"currency": "USD"}, "api": {"requests_per_minute": 600}}


def card_tables(bench: Bench) -> Iterator[Row]:
    with serving() as url, bench.scratch() as folder:
        yield from _compare(bench, "Snapcaster", Shop(folder, url))
    with Sandbox() as box, bench.scratch() as folder:
        yield from _compare(bench, "Mana Pool", Shop(folder, box.manapool.url, _MANA_POOL))


def nights(rows: int, count: int) -> Iterator[pd.DataFrame]:
    """Each night's stock. From one to the next, 1% of the cards are repriced, 0.4% recounted, and 0.3% go and come."""
    swapped, repriced, recounted = rows * 3 // 1000, rows // 100, rows * 4 // 1000
    cards = stock(rows + swapped * count).old.assign(game="Magic: The Gathering", language="English")
    cards["tcgplayer_sku"] = cards.index + 1
    for night in range(count):
        tonight = cards.iloc[night * swapped :].head(rows)
        yield tonight.copy()
        changing = tonight.iloc[swapped:].sample(repriced + recounted, random_state=night).index
        cards.loc[changing[:repriced], "price"] += 7
        cards.loc[changing[repriced:], "quantity"] += 1


def _compare(bench: Bench, vendor: str, shop: Shop) -> Iterator[Row]:
    rows = bench.size(LISTINGS)
    syncs = []
    for night, cards in enumerate(nights(rows, bench.repeat + 1)):
        export = shop.folder / "export.csv"
        cards.assign(price=cards["price"] / 100).to_csv(export, index=False, float_format="%.2f")
        syncs.append(_sync(replace(shop, settings=shop.settings | dated(export, 0))))
        for table in ("cardsync_stock", "cardsync_listings"):
            agree(f"{table} on night {night}", _totals(shop, table), totals(cards))

    # The first night lists everything, and fills the tables.
    processes, work, tables = map(_median, zip(*syncs[1:], strict=True))
    yield Row(f"Keeping the tables of cards, when 2% of {rows:,} listings on {vendor} change", "the tables", tables)
    is_met = tables.seconds <= _MOST * processes.seconds
    yield Row("", "the sync's five processes", processes, _share(tables, processes), f"at most {_MOST:.0%}", is_met)
    yield Row("", "the same, less their imports", work, _share(tables, work))


def _sync(shop: Shop) -> tuple[Run, Run, Run]:
    """The whole processes without the tables, only their work, and the tables."""
    steps = [shop.step(name) for name in ("extract", "plan", "guard", "push_and_keep_tables", "report")]
    push = steps[3]
    tables = Run(**push.result, peak=push.peak)
    return _sum(steps).less(tables), _sum([step.work for step in steps]).less(tables), tables


def _totals(shop: Shop, table: str) -> list[int]:
    with connect(shop.ledger_url) as db:
        query = f"SELECT count(*), sum(quantity), sum(price_cents) FROM {table} WHERE quantity > 0"
        return list(db.exec_driver_sql(query).one())


def _share(tables: Run, rest: Run) -> str:
    return f"the tables add {tables.seconds / rest.seconds:.1%}, or {tables.cpu / rest.cpu:.1%} of the CPU"


def _sum(runs: list[Run]) -> Run:
    return Run(sum(run.seconds for run in runs), sum(run.cpu for run in runs), max(run.peak for run in runs))


def _median(runs: tuple[Run, ...]) -> Run:
    return Run(*(median(getattr(run, part) for run in runs) for part in ("seconds", "cpu", "peak")))
