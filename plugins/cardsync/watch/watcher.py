"""Runs the loops of one inventory side by side, and records how each account stands.

The loops that read orders and stock only store what they find. Those for listings go by the ledger alone.
"""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import datetime, timedelta
from functools import partial
from threading import Thread

from cardsync import metrics
from cardsync.accounts.job import Job
from cardsync.alerts.runs import WATCH_STOCK
from cardsync.clock import Clock, has_passed
from cardsync.errors import TemporaryError
from cardsync.ledger.database import Ledger, LedgerUnavailable
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.runs import BETWEEN_PROBLEMS, Beat, Run, RunStatus
from cardsync.settings.account import Account
from cardsync.settings.config import InventoryConfig
from cardsync.stopping import Stopped
from cardsync.vendors.client import Client
from cardsync.watch.exports import ExportLoop
from cardsync.watch.follow_ups import ReviewLoop, TablesLoop, WriteBackLoop
from cardsync.watch.listings import CatalogLoop, ListingLoop
from cardsync.watch.loop import Loop, OpenJob
from cardsync.watch.orders import NewOrderLoop, OldOrderLoop
from cardsync.watch.pulse import Pulse
from cardsync.watch.shopify import BulkReadLoop, PatchLoop

log = logging.getLogger(__name__)

BEAT_EVERY = timedelta(seconds=5)
CHECK_IN_EVERY = timedelta(seconds=30)
LONGEST_OVERTIME = timedelta(minutes=10)
# A vendor that hangs as the run begins may keep a sold card waiting for this long, and no longer.
_WAIT_FOR_FIRST_ORDERS = timedelta(seconds=3)
_WAIT_FOR_THREADS = timedelta(seconds=10)
_LONGEST_NAP_SECONDS = 1.0
_LONGEST_READ_OF_ORDERS = timedelta(minutes=10)
_LONGEST_WAIT_FOR_THE_PACE = timedelta(minutes=2)
_SLOW_ORDERS = (
    "Reading the new orders has taken over ten minutes, so cards that have sold may still be on sale. It goes on by "
    "itself."
)
_SendingLoop = ListingLoop | ExportLoop


class Watcher:
    def __init__(
        self,
        inventory: InventoryConfig,
        open_job: Callable[[str], AbstractContextManager[Job[Client]]],
        ledger: Ledger,
        clock: Clock,
        run_id: str,
    ) -> None:
        self._inventory = inventory
        self._ledger = ledger
        self._clock = clock
        self._run_id = run_id
        self._started_at = clock.now()
        self._is_stopping = False
        self._pulse = Pulse(inventory, ledger, clock)
        self._new_orders: dict[str, NewOrderLoop] = {}
        self._listings: dict[str, ListingLoop] = {}
        self._accounts_of: dict[Loop, list[str]] = {}
        """Each loop, with the accounts that its trouble concerns."""

        accounts = {name: each for name, each in inventory.accounts.items() if isinstance(each, Account)}
        open_any = partial(open_job, next(iter(accounts)))
        self._live_stock = PatchLoop(open_any, clock) if inventory.is_live else None
        if self._live_stock:
            self._add([self._live_stock, BulkReadLoop(open_any, clock, self._live_stock)], list(accounts))
        for name, account in accounts.items():
            open_its_job = partial(open_job, name)
            self._new_orders[name] = NewOrderLoop(open_its_job, clock, has_webhook=account.descriptor.sends_webhooks)
            self._add([self._new_orders[name]], [name])
            if account.descriptor.client.LISTS_SUMMARIES:
                self._add([OldOrderLoop(open_its_job, clock)], [name])
        for name, account in accounts.items():
            self._add(self._sending_loops(name, account, partial(open_job, name)), [name])
        if inventory.writes_back:
            assert self._live_stock
            self._add([WriteBackLoop(open_any, clock, self._pulse, self._live_stock)], list(accounts))
        self._add([TablesLoop(open_any, clock, self._pulse, list(self._accounts_of))], list(accounts))
        self.loops = list(self._accounts_of)

    def run(self, until: datetime, check_in: Callable[[], bool]) -> None:
        """Watch until that time, or until `check_in` returns False, and then stop when no loop is at work."""
        self.beat()
        self._record_run("Began to watch.")
        threads = [Thread(target=self._repeat, args=(loop,), daemon=True) for loop in self.loops]
        for thread in threads:
            thread.start()
        try:
            self._supervise(until, check_in)
        finally:
            self._is_stopping = True
            stopped_at = self._clock.now()
            while any(thread.is_alive() for thread in threads):
                if has_passed(_WAIT_FOR_THREADS, stopped_at, self._clock.now()):
                    break
                # Even when told to stop, a thread gets to record the answer to its request.
                with suppress(Stopped):
                    self._clock.sleep(0.05)
        self.beat()
        self._record_run(f"Watched for {(self._clock.now() - self._started_at) / timedelta(minutes=1):.0f} min.")

    def require_that_it_worked(self) -> None:
        """Raise if the sales of an account, or of the counter, went unseen from the first moment to the last."""
        readers: list[Loop] = [*self._new_orders.values(), *filter(None, [self._live_stock])]
        problems = [loop.problem or "A vendor has not answered." for loop in readers if not loop.has_worked]
        if problems:
            causes = " ".join(dict.fromkeys(problems))
            raise TemporaryError(f"The watcher could not look for all sales at any time during this run. {causes}")

    def step(self, loop: Loop) -> None:
        """Step a loop. At the start, those that send wait briefly for the orders, as a sync does.

        Without the orders, a listing that has to fall can only be taken off altogether.
        """
        has_orders = all(each.has_tried for each in self._new_orders.values())
        has_waited = has_passed(_WAIT_FOR_FIRST_ORDERS, self._started_at, self._clock.now())
        if has_orders or has_waited or not isinstance(loop, _SendingLoop):
            loop.step()

    def beat(self) -> None:
        try:
            with self._ledger.write(f"(watcher of {self._inventory.name})", durable=False):
                for name in self._listings:
                    self._beat(name)
        except LedgerUnavailable as error:
            log.warning("%s", error)

    def _record_run(self, message: str) -> None:
        """Record the run, so that the page can tell its plans from a sync's. Problems go in the heartbeat instead."""
        run = Run(WATCH_STOCK, self._run_id, RunStatus.IDLE, message, self._clock.now())
        with suppress(LedgerUnavailable):
            for name in self._listings:
                Stores(self._ledger, name).runs.save(run)

    def _sending_loops(self, name: str, account: Account, open_job: OpenJob) -> list[Loop]:
        source = account.inventory
        assert source
        listings = ListingLoop(name, open_job, self._clock, self._pulse, self._live_stock)
        self._listings[name] = listings
        loops: list[Loop] = [listings, ReviewLoop(open_job, self._clock, self._pulse, self._live_stock)]
        if source.has_files:
            loops.insert(0, ExportLoop(name, open_job, self._clock, self._pulse))
        if self._inventory.is_live:
            loops.append(CatalogLoop(open_job, self._clock, listings))
        return loops

    def _add(self, loops: list[Loop], accounts: list[str]) -> None:
        for loop in loops:
            loop.tell_the_others = self._pulse.expire
            self._accounts_of[loop] = accounts

    def _supervise(self, until: datetime, check_in: Callable[[], bool]) -> None:
        beat_at = self._clock.now()
        checked_in_at = None
        while (now := self._clock.now()) < until + LONGEST_OVERTIME:
            if now >= until and self._is_at_rest():
                break
            if has_passed(BEAT_EVERY, beat_at, now):
                beat_at = now
                self.beat()
            if checked_in_at is None or has_passed(CHECK_IN_EVERY, checked_in_at, now):
                checked_in_at = now
                should_go_on = check_in()
                if not should_go_on:
                    until = min(until, now)
            self._clock.sleep(0.2)

    def _is_at_rest(self) -> bool:
        return all(loop.has_tried and not loop.is_working for loop in self.loops)

    def _beat(self, name: str) -> None:
        runs = Stores(self._ledger, name).runs
        now = self._clock.now()
        last = runs.last_beat() or Beat(self._run_id, now)
        loops = [loop for loop in self.loops if name in self._accounts_of[loop]]

        problems = [loop.problem for loop in loops if loop.problem]
        behind = [loop.behind_since for loop in loops if loop.problem or isinstance(loop, _SendingLoop)]
        reader = self._new_orders[name]
        if slow := self._why_orders_are_slow(name, reader):
            problems.append(slow)
            behind.append(reader.behind_since)
        for other, settings in self._inventory.accounts.items():
            if not isinstance(settings, Account):
                problems.append(
                    f"The orders of {other} could not be read. {settings.message} Nothing is raised meanwhile."
                )
                behind.append(self._started_at)
        problem = BETWEEN_PROBLEMS.join(dict.fromkeys(problems))

        # A problem outlives the run that met it, until this one has tried for itself.
        all_have_tried = all(loop.has_tried for loop in loops)
        if last.problem and (problem or not all_have_tried):
            problem = problem or last.problem
            behind.append(last.behind_since)
        behind_since = min(filter(None, behind), default=None)

        lag = self._listings[name].lag
        lag_ms = last.lag_ms if lag is None else round(lag / timedelta(milliseconds=1))
        runs.save_beat(Beat(self._run_id, now, behind_since, lag_ms, problem or None))
        behind_by = now - behind_since if behind_since else timedelta(0)
        metrics.gauge("watch.behind_seconds", behind_by.total_seconds(), account=name)

    def _why_orders_are_slow(self, name: str, reader: NewOrderLoop) -> str | None:
        """After a rush of orders, a card can stay on sale for as long as the vendor's pace takes to read them."""
        began_at = reader.behind_since
        if began_at is None or not reader.is_working or reader.problem:
            return None
        if self._clock.now() - began_at <= _LONGEST_READ_OF_ORDERS:
            return None
        if reader.stored_at and self._clock.now() - reader.stored_at < _LONGEST_WAIT_FOR_THE_PACE:
            return _SLOW_ORDERS
        # The request that hangs is about to fail. In these words, that counts as the same outage.
        account = self._inventory.accounts[name]
        assert isinstance(account, Account)
        return f"{account.descriptor.title} did not answer for minutes, so sold cards may still be on sale."

    def _repeat(self, loop: Loop) -> None:
        with suppress(Stopped):
            while not self._is_stopping:
                self.step(loop)
                self._pause(loop.interval)
        loop.close()

    def _pause(self, seconds: float) -> None:
        """Sleep in naps, so that a loop with a long interval still stops soon."""
        while seconds > 0 and not self._is_stopping:
            self._clock.sleep(min(seconds, _LONGEST_NAP_SECONDS))
            seconds -= _LONGEST_NAP_SECONDS
