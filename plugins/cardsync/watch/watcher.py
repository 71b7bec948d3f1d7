"""Runs the loops of one inventory side by side, and records how each account stands."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from threading import Event, Thread

from cardsync import metrics
from cardsync.accounts.job import Job
from cardsync.clock import Clock
from cardsync.ledger.database import Ledger, LedgerUnavailable
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.runs import Beat
from cardsync.settings.account import Account
from cardsync.settings.config import InventoryConfig
from cardsync.vendors.client import Client
from cardsync.watch.follow_ups import ReviewLoop, WriteBackLoop
from cardsync.watch.listings import ListingLoop
from cardsync.watch.loop import Loop
from cardsync.watch.orders import OrderLoop
from cardsync.watch.shopify import shopify_loops
from cardsync.watch.sources import ExportLoop

log = logging.getLogger(__name__)

BEAT_EVERY = timedelta(seconds=5)
CHECK_IN_EVERY = timedelta(seconds=30)
LONGEST_OVERTIME = timedelta(minutes=10)
_SECONDS_TO_STOP = 10


class Watcher:
    def __init__(
        self,
        inventory: InventoryConfig,
        open_job: Callable[[str], AbstractContextManager[Job[Client]]],
        ledger: Ledger,
        clock: Clock,
        run_id: str,
    ) -> None:
        self._inventory, self._open_job = inventory, open_job
        self._ledger, self._clock, self._run_id = ledger, clock, run_id
        accounts = {name: each for name, each in inventory.accounts.items() if isinstance(each, Account)}
        sources = {name: each.inventory for name, each in accounts.items() if each.inventory}
        first = next(iter(sources))
        shelf = shopify_loops(partial(open_job, first), clock) if sources[first].shopify else []
        self._orders = {name: OrderLoop(partial(open_job, name), clock) for name in sources}
        self._listings = {name: ListingLoop(partial(self._watching, name), clock) for name in sources}
        self._accounts_of: dict[Loop, list[str]] = {loop: list(sources) for loop in shelf}
        self._accounts_of |= {loop: [name] for name, loop in self._orders.items()}
        for name, source in sources.items():
            if any(part.path for part in source.sources or [source]):
                self._accounts_of[ExportLoop(partial(open_job, name), clock)] = [name]
            self._accounts_of[self._listings[name]] = [name]
            self._accounts_of[ReviewLoop(partial(open_job, name), clock)] = [name]
        if inventory.writes_back:
            self._accounts_of[WriteBackLoop(partial(open_job, first), clock)] = list(sources)
        self.loops = list(self._accounts_of)

    def run(self, until: datetime, check_in: Callable[[], bool]) -> None:
        """Watch until that time, or until `check_in` returns False, and then stop when no loop is at work."""
        stop = Event()
        threads = [Thread(target=self._repeat, args=(loop, stop), daemon=True) for loop in self.loops]
        for thread in threads:
            thread.start()
        try:
            beat_at = check_in_at = self._clock.now()
            while (now := self._clock.now()) < until + LONGEST_OVERTIME:
                if now >= until and all(loop.has_tried and not loop.is_working for loop in self.loops):
                    break
                if now >= beat_at:
                    beat_at = now + BEAT_EVERY
                    self.beat()
                if now >= check_in_at:
                    check_in_at = now + CHECK_IN_EVERY
                    until = until if check_in() else min(until, now)
                self._clock.sleep(0.2)
        finally:
            stop.set()
            for thread in threads:
                thread.join(_SECONDS_TO_STOP / len(threads))
        self.beat()

    def step(self, loop: Loop) -> None:
        """Step a loop. One for listings waits until every account's orders have been asked for."""
        if not isinstance(loop, ListingLoop) or all(each.has_tried for each in self._orders.values()):
            loop.step()

    def beat(self) -> None:
        try:
            for name in self._listings:
                self._beat(name)
        except LedgerUnavailable as error:
            log.warning("%s", error)

    def _beat(self, name: str) -> None:
        runs, now = Stores(self._ledger, name).runs, self._clock.now()
        last = runs.last_beat() or Beat(self._run_id, now)
        loops, lag = [loop for loop in self.loops if name in self._accounts_of[loop]], self._listings[name].lag
        problem = " ".join(dict.fromkeys(loop.problem for loop in loops if loop.problem))
        behind = [loop.behind_since for loop in loops if loop.problem or isinstance(loop, ListingLoop | ExportLoop)]
        # A problem outlives the run that met it, until this one has tried for itself.
        if last.problem and (problem or not all(loop.has_tried for loop in loops)):
            problem, behind = problem or last.problem, [*behind, last.behind_since]
        behind_since = min(filter(None, behind), default=None)
        lag_ms = last.lag_ms if lag is None else round(lag / timedelta(milliseconds=1))
        runs.save_beat(Beat(self._run_id, now, behind_since, lag_ms, problem or None))
        metrics.gauge("watch.behind_seconds", (now - (behind_since or now)).total_seconds(), account=name)

    def _repeat(self, loop: Loop, stop: Event) -> None:
        while not stop.is_set():
            self.step(loop)
            stop.wait(loop.interval)
        loop.close()

    @contextmanager
    def _watching(self, name: str) -> Iterator[Job[Client]]:
        with self._open_job(name) as job:
            yield replace(job, order_problems=self._order_problems)

    def _order_problems(self) -> dict[str, str]:
        broken = {
            name: each.message for name, each in self._inventory.accounts.items() if not isinstance(each, Account)
        }
        return broken | {name: loop.problem for name, loop in self._orders.items() if loop.problem}
