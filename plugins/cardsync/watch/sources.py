"""Notices that the stock has changed: a level in Shopify, or a new export."""

import logging
from datetime import datetime, timedelta

from cardsync.clock import Clock
from cardsync.listings.drafts import Options
from cardsync.listings.report import report
from cardsync.listings.sync import plan_sync, push
from cardsync.shopify.client import ChangedLevel
from cardsync.shopify.variants import SEARCH_LAG
from cardsync.stock.snapshots import take_snapshot
from cardsync.tabular.sources import File, find_files
from cardsync.watch.loop import Loop, OpenJob

log = logging.getLogger(__name__)

# A program that writes a file in place has finished, once the file has stood still for this long.
_SETTLES_IN = timedelta(seconds=2)
_USUAL_LAG, _LOOK_BACK_EVERY = timedelta(seconds=3), timedelta(seconds=30)
_OBJECT_STORE_SECONDS = 10.0


class LevelLoop(Loop):
    """Polls Shopify for the whole inventory, and tells each account which variants to read again."""

    interval = 0.5

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        super().__init__(open_job, clock)
        self.changes = 0
        """Rises whenever a level has changed."""
        self._polled_at = self._looked_back_at = clock.now()
        self._not_before = clock.now() - SEARCH_LAG
        self._levels: dict[tuple[str, str], ChangedLevel] = {}
        self._changed_in: dict[str, int] = {}
        self._unknown_until = 1

    def changed_after(self, changes: int) -> set[str] | None:
        """The variants that have changed since `changes` had that value, or None if that isn't known."""
        if changes < self._unknown_until:
            return None
        return {variant for variant, number in self._changed_in.copy().items() if number > changes}

    def look(self) -> object:
        # Each level in a reply costs points, so only an occasional poll goes back as far as the search may lag.
        now, number = self.clock.now(), self.changes + 1
        looks_back = not self.changes or now - self._looked_back_at >= _LOOK_BACK_EVERY
        since = self._looked_back_at - SEARCH_LAG if looks_back else self._polled_at - _USUAL_LAG
        levels = self.shop.changed_levels(max(since, self._not_before))
        self._polled_at, self._looked_back_at = now, now if looks_back else self._looked_back_at
        if levels is None:
            # A mass change gets a full read, so there is no need to page through it again.
            self._not_before, self._unknown_until = now, number
        found = {(level.item_id, level.location.id): level for level in levels or ()}
        new = [level for key, level in found.items() if self._levels.get(key) != level]
        self._levels = found if looks_back else self._levels | found
        self._changed_in.update((variant, number) for level in new for variant in level.variant_ids)
        if new or number == self._unknown_until:
            self.changes = number
        return None

    def work(self) -> None:
        """Looking is all that there is to do."""


class ExportLoop(Loop):
    """A new export concerns every SKU, so it gets an ordinary sync of one account."""

    interval = 0.5

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        super().__init__(open_job, clock)
        self._found: list[File] = []
        self._found_at = clock.now()
        self._settled: list[File] = []
        self._synced: list[File] | None = None

    def look(self) -> object:
        job, now = self.job, self.clock.now()
        source = job.account.inventory
        assert source
        parts = source.sources or (source,)
        if any("://" in (part.path or "") for part in parts):
            self.interval = _OBJECT_STORE_SECONDS
        found = [file for part in parts for file in find_files(part, job.connections, job.account.timezone)[-1:]]
        if found != self._found:
            changed_at = now if self._found else max(file.version.modified for file in found)
            self._found, self._found_at = found, min(changed_at, now)
        if now - self._found_at >= _SETTLES_IN:
            self._settled = found
        # After a failure, a person's own sync of the export ends the problem.
        return self._settled, self.problem and self._last_accepted_read()

    def work(self) -> None:
        job, files, last_read = self.job, self._settled, self._last_accepted_read()
        if not files or last_read is None or files == self._synced:
            return
        # A file that is moved in keeps its old time, so its time counts only where nothing else is known.
        came_at = self.behind_since if self._synced else max(file.version.modified for file in files)
        if came_at is None or last_read <= came_at:
            plan = plan_sync(job, take_snapshot(job).snapshot_id, Options())
            push(job, plan.plan_id)
            log.info("%s: synced a new export. %s", job.name, report(job, plan.plan_id).headline)
        self._synced = files

    def _last_accepted_read(self) -> datetime | None:
        snapshot = self.job.stores.snapshots.latest([self.job.name])
        return snapshot.read_at if snapshot else None
