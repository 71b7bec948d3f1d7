"""Keeps the newest snapshot of a Shopify shop equal to the shelf, once for all the accounts that sell from it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.clock import Clock
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.shopify.changes import CLOCK_JITTER, LEVELS_PER_POLL, Change, ChangeFinder, covers
from cardsync.shopify.variants import StockReader
from cardsync.stock.shopify_changes import booked_between, patch_snapshot, revive_snapshot
from cardsync.stock.shopify_reads import read_in_bulk
from cardsync.stock.snapshots import Overtaken, store_bulk_read, stored_shelf
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.vendors.client import Client
from cardsync.watch.loop import Loop, OpenJob

_ASK_THE_LEDGER_EVERY = timedelta(seconds=5)
_TIME_FOR_WALKS = timedelta(seconds=0.3)
_CHANGES_PER_PATCH = 40
_TRIES_AT_ONCE = 3
# Every run of the watcher uses this name, so that the next one goes on with a read that is under way.
_BULK_READ = "(watcher)"


class PatchLoop(Loop):
    """Polls for changes, and patches the newest snapshot with them."""

    interval = 0.5

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        super().__init__(open_job, clock)
        self.sweeps = 0
        self._finder: ChangeFinder | None = None
        self._newest: Snapshot | None = None
        self._lost: Snapshot | None = None
        self._asked_at: datetime | None = None
        self._stored_at: datetime | None = None
        self._has_failed_write_backs = False

    @property
    def skipped_to(self) -> datetime | None:
        """The time on Shopify's clock up to which it has left changes to a bulk read."""
        finder = self._finder
        return finder.skipped_to if finder else None

    @property
    def is_catching_up(self) -> bool:
        return self._finder is not None and self._finder.is_far_behind

    def read_write_backs_again(self) -> None:
        """Have the next look read the cards that await a write-back. One has failed, and its product may be gone."""
        self._has_failed_write_backs = True

    def look(self) -> object:
        needs_a_patch = self._ask_the_ledger()
        if self._newest is None:
            return None
        reader = self.shop.at_known_locations()
        if self._finder is None:
            self._finder = ChangeFinder(reader.client.shop_time, self._newest.checked_to)
        finder = self._finder
        sales = finder.poll(reader.client, reader.locations)
        if sales or needs_a_patch or self._has_failed_write_backs:
            self._has_failed_write_backs = False
            self._patch(finder, sales)
        self._use_spare_points(finder)
        return None

    def work(self) -> None:
        """Each look is a request to Shopify, and stores what it finds."""

    def _ask_the_ledger(self) -> bool:
        """Follow the newest snapshot, and return whether it needs a patch even if no change is found."""
        job = self.job
        now = self.clock.now()
        # The level that a write-back changes is often read a moment before the write-back is booked.
        if _was_just_now(self._asked_at, now) and not _was_just_now(self._stored_at, now):
            return False
        newest = _newest(job)
        if newest and newest.taken_at > self.clock.now():
            correct_future_dates(job)
            newest = _newest(job)
        known_id = self._newest.snapshot_id if self._newest else None
        if newest and self._finder and newest.snapshot_id != known_id:
            # A bulk read was stored, or the ledger was restored.
            self._finder.go_back_to(newest.checked_to)
        self._newest = newest
        self._asked_at = now
        if newest is None:
            return False
        return newest.was_dated_back or bool(booked_between(job, newest, now))

    def _use_spare_points(self, finder: ChangeFinder) -> None:
        """Do a little of the work that can wait. Half of the budget always stays for sales and write-backs."""
        client = self.shop.client
        started_at = self.clock.now()
        if finder.sweep_is_due:
            finder.begin_sweep(StockReader.open(client, self.shop.source).locations)
            self.sweeps += 1
        # A sale that has been found is read before any more are looked for.
        while client.has_points_to_spare and not finder.possible_sales:
            if not finder.walk(client, self._units_of):
                break
            if abs(self.clock.now() - started_at) > _TIME_FOR_WALKS:
                break
        changes = finder.most_urgent(_CHANGES_PER_PATCH)
        sales = finder.possible_sales
        if not changes:
            finder.mark_read([])
        elif 0 < len(sales) <= LEVELS_PER_POLL:
            # They cost no more than those of a poll.
            self._patch(finder, sales)
        elif client.has_points_to_spare:
            self._patch(finder, changes)

    def _units_of(self, subjects: Collection[str]) -> dict[str, int]:
        assert self._newest
        try:
            return stored_shelf(self.job, self._newest).units_of(subjects)
        except FileLost:
            return {}

    def _patch(self, finder: ChangeFinder, changes: Sequence[Change]) -> None:
        """At night each account's sync stores its own read. A sale that those overtake must not wait for a sweep."""
        for _ in range(_TRIES_AT_ONCE):
            try:
                self._patch_the_newest(finder, changes)
                return
            except Overtaken:
                self._asked_at = None
                self._ask_the_ledger()

    def _patch_the_newest(self, finder: ChangeFinder, changes: Sequence[Change]) -> None:
        reader = self.shop.at_known_locations()
        base = self._newest
        if base is None:
            return
        is_of_this_shop = base.origin.startswith(reader.client.shop.myshopify_domain)
        if base == self._lost or not is_of_this_shop:
            # Only a bulk read can replace it. Whatever changes during that read is found again afterwards.
            finder.mark_read(changes)
            return
        subjects = {change.subject for change in changes}
        try:
            self._newest = patch_snapshot(self.job, reader, base, subjects, finder.checked_to)
        except FileLost:
            self._replace_lost_snapshot(finder, reader, base)
        else:
            finder.mark_read(changes)
            if self._newest != base:
                self._stored_at = self.clock.now()
                self.tell_the_others()

    def _replace_lost_snapshot(self, finder: ChangeFinder, reader: StockReader, lost: Snapshot) -> None:
        self._asked_at = None
        # An older snapshot has cards that have sold since, so it is safe only while nothing is raised.
        revived = revive_snapshot(self.job, reader, lost) if self.is_catching_up else None
        if revived is None:
            self._lost = lost
            finder.skip_to_now()


class BulkReadLoop(Loop):
    """Reads the whole shop when patches can't make the newest snapshot right. Patching goes on meanwhile."""

    interval = 2.0

    def __init__(self, open_job: OpenJob, clock: Clock, patches: PatchLoop) -> None:
        super().__init__(open_job, clock)
        self._patches = patches
        self._reader: StockReader | None = None
        """The reader of the read that is under way."""
        self._looks_at_shopify = 0

    def look(self) -> object:
        return self._patches.skipped_to, self._patches.sweeps, self._looks_at_shopify

    def work(self) -> None:
        # An error closes the reader's connection, so it is kept only if this step ends well.
        reader = self._reader or self._reader_if_needed()
        self._reader = None
        if reader is None:
            return
        stock = read_in_bulk(self.job, reader, _BULK_READ, patience=timedelta(0))
        if stock is None:
            self._reader = reader
        else:
            store_bulk_read(self.job, stock)
            self.tell_the_others()
        self._looks_at_shopify += 1

    def _reader_if_needed(self) -> StockReader | None:
        newest = _newest(self.job)
        if newest is None:
            return None
        reader = StockReader.open(self.shop.client, self.shop.source)
        has_other_locations = newest.origin != reader.origin
        lacks_changes = not covers(newest.checked_to, self._patches.skipped_to)
        is_lost = not (self.job.files.exists(newest.path) and self.job.files.exists(newest.variants_path))
        is_misdated = newest.checked_to is not None and newest.checked_to > reader.client.shop_time + CLOCK_JITTER
        if has_other_locations or lacks_changes or is_lost or is_misdated:
            return reader
        return None


def _newest(job: Job[Client]) -> Snapshot | None:
    return job.stores.snapshots.latest(job.inventory.accounts, only_accepted=False)


def _was_just_now(moment: datetime | None, now: datetime) -> bool:
    """Whether it was in the last few seconds. One in the future, after the clock was set back, doesn't count."""
    return moment is not None and moment <= now < moment + _ASK_THE_LEDGER_EVERY
