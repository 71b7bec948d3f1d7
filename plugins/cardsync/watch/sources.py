"""Notices that the stock has changed: a level in Shopify, or a new export."""

import logging
from datetime import datetime, timedelta

from cardsync.clock import Clock
from cardsync.listings.planning import Options
from cardsync.listings.report import report
from cardsync.listings.sync import plan_sync, push
from cardsync.stock.snapshots import take_snapshot
from cardsync.tabular.sources import File, find_files
from cardsync.watch.loop import Loop, OpenJob

log = logging.getLogger(__name__)

# A program that writes a file in place has finished, once the file has stood still for this long.
_SETTLES_IN = timedelta(seconds=2)
_OBJECT_STORE_SECONDS = 10.0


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
