"""Two jobs that look things up as they go, and whose time must grow no faster than their size."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from statistics import median

import pandas as pd

from benchmarks import steps
from benchmarks.bench import Bench, connect
from benchmarks.limits import SkippingClock
from benchmarks.measure import agree
from benchmarks.shop import Shop, dated
from benchmarks.table import Row
from cardsync.accounts.job import Job
from cardsync.ledger.stores.till_files import TillFile
from cardsync.reconcile.run import read_orders, review
from cardsync.stock.decisions import StockDecider
from cardsync.stock.replay import catch_up
from cardsync_sandbox import Sandbox

_TIMES_LARGER = 10
_MOST_TIMES_LONGER = 12.5
_SET_SIZE = 400


def push_by_traits(bench: Bench) -> Iterator[Row]:
    yield _growth(bench, "A first push to Mana Pool by traits, {:,} and {:,} listings", 5000, _push)


def confirm_till_files(bench: Bench) -> Iterator[Row]:
    yield _growth(bench, "Confirming {:,} and {:,} overdue till files", 200, _confirm)


def _growth(bench: Bench, work: str, size: int, seconds: Callable[[Bench, int], float]) -> Row:
    sizes = bench.size(size), bench.size(size) * _TIMES_LARGER
    rounds = [[seconds(bench, each) for each in sizes] for _ in range(bench.repeat)]
    small, large = map(median, zip(*rounds, strict=True))
    compared = f"{small:.2f} and {large:.2f} s of CPU, which is {large / small:.1f}x"
    target = f"linear (under {_MOST_TIMES_LONGER}x)"
    return Row(work.format(*sizes), "cardsync", None, compared, target, large / small < _MOST_TIMES_LONGER)


def _push(bench: Bench, size: int) -> float:
    """The CPU seconds of the thread that pushes, since the sandbox answers from other threads of this process."""
    clock = SkippingClock()
    with Sandbox(now=clock.now) as box, bench.scratch() as folder:
        printings = [(f"S{place // _SET_SIZE:03}", str(place % _SET_SIZE + 1)) for place in range(size)]
        for set_code, number in printings:
            box.manapool.add_product(set_code, number)
        cards = pd.DataFrame(printings, columns=["set", "number"]).rename_axis("sku")
        traits = {"game": "Magic", "language": "English", "finish": "nonfoil", "condition": "NM"}
        cards.assign(name="Card", **traits, price="2.00", quantity=1).to_csv(folder / "stock.csv")
        settings = {"vendor": "manapool", "pricing": {"currency": "USD"}, **dated(folder / "stock.csv", 1)}
        with steps.open_job(Shop(folder, box.manapool.url, settings), clock) as job:
            steps.night(job)()
            start = time.thread_time()
            steps.push(job)()
            seconds = time.thread_time() - start
    agree("The sandbox's listings", len(box.manapool.listings), size)
    return seconds


def _confirm(bench: Bench, count: int) -> float:
    """Each file has one sale, and has waited so long that it has a finding."""
    clock = SkippingClock()
    with Sandbox(now=clock.now) as box, bench.scratch() as folder:
        (folder / "stock.csv").write_text(f"sku,name,price,quantity\nA,Card,2.00,{count}\n")
        shop = Shop(folder, box.snapcaster.url, dated(folder / "stock.csv", 1))
        with steps.open_job(shop, clock) as job:
            steps.night(job)()
            steps.push(job)()
            clock.sleep(60)
            for _ in range(count):
                box.snapcaster.sell({"A": 1})
            read_orders(job)
            catch_up(job)
            names = _file_each_sale(job, shop)
            clock.sleep(timedelta(days=10).total_seconds())
            agree("The review", review(job).get("not_imported"), count)

            start = time.thread_time()
            StockDecider(job.stores, job.files, job.account, "bench", clock).confirm_imports(names)
            seconds = time.thread_time() - start
            agree("The held sales", job.stores.stock.unreleased_orders(), [])
            agree("The findings", job.stores.findings.count_waiting().get("not_imported"), None)
    return seconds


def _file_each_sale(job: Job, shop: Shop) -> list[str]:
    """Give each sale a till file of its own, as if a reconciliation had followed it. Real ones would take minutes."""
    now = job.clock.now()
    with connect(shop.ledger_url) as db:
        filed = "path = 'shop/adjustments/' || order_id || '.csv', due = false, issued_at = ?"
        db.exec_driver_sql(f"UPDATE cardsync_adjustments SET {filed}", (f"{now:%F %T.%f}",))
        paths = list(db.exec_driver_sql("SELECT path FROM cardsync_adjustments").scalars())
    with job.write():
        for path in paths:
            job.stores.till_files.add(TillFile(job.name, path, now, 1, written=True))
    return paths
