"""Notices a new export, and syncs it."""

import logging
from datetime import datetime, timedelta

from cardsync.clock import Clock
from cardsync.ledger.stores.limits import Cause
from cardsync.listings.drafts import Options
from cardsync.listings.report import report
from cardsync.listings.sync import plan_sync, push
from cardsync.stock.snapshots import take_snapshot
from cardsync.tabular.sources import File, find_files
from cardsync.watch.loop import Loop, OpenJob
from cardsync.watch.pulse import Pulse

log = logging.getLogger(__name__)

# A program that writes a file in place has finished, once the file has stood still for this long.
_SETTLES_IN = timedelta(seconds=2)
_OBJECT_STORE_SECONDS = 10.0


class ExportLoop(Loop):
    """A new export concerns every SKU, so it gets an ordinary sync of one account."""

    interval = 0.5

    def __init__(self, name: str, open_job: OpenJob, clock: Clock, pulse: Pulse) -> None:
        super().__init__(open_job, clock)
        self._name = name
        self._pulse = pulse
        self._found: list[File] = []
        self._found_at = clock.now()
        self._settled: list[File] = []
        self._synced: list[File] | None = None

    def look(self) -> object:
        job = self.job
        now = self.clock.now()
        if self._is_closed():
            return None
        source = job.account.inventory
        assert source
        parts = source.parts
        if any("://" in (part.path or "") for part in parts):
            self.interval = _OBJECT_STORE_SECONDS
        found: list[File] = []
        for part in parts:
            oldest_first = find_files(part, job.connections, job.account.timezone)
            found += oldest_first[-1:]
        if found != self._found:
            # A file that was there before the watcher began may have stood still for long enough already.
            changed_at = now if self._found else max(file.version.modified for file in found)
            self._found = found
            self._found_at = min(changed_at, now)
        if now - self._found_at >= _SETTLES_IN:
            self._settled = found
        # After a failure, a person's own sync of the export ends the problem.
        last_read = self._last_accepted_read() if self.problem else None
        return self._settled, last_read

    def work(self) -> None:
        job = self.job
        files = self._settled
        last_read = self._last_accepted_read()
        # The first sync is a person's decision.
        if last_read is None:
            return
        if not files or files == self._synced or self._is_closed():
            return
        # A file that is moved in keeps its old time, so its time counts only where nothing else is known.
        came_at = self.behind_since if self._synced else max(file.version.modified for file in files)
        # A read that a fast clock has dated in the future may have been long before the export came.
        is_synced_already = came_at is not None and came_at < last_read <= self.clock.now()
        if not is_synced_already:
            plan = plan_sync(job, take_snapshot(job).snapshot_id, Options())
            push(job, plan.plan_id)
            log.info("%s: synced a new export. %s", job.name, report(job, plan.plan_id).headline)
        self._synced = files

    def _is_closed(self) -> bool:
        """A closed account needs no export, so one that is missing or broken is no problem."""
        return any(limit.cause == Cause.CLOSED for limit in self._pulse.read().limits.get(self._name, ()))

    def _last_accepted_read(self) -> datetime | None:
        snapshot = self.job.stores.snapshots.latest([self.job.name])
        return snapshot.read_at if snapshot else None
