"""Deletes the baselines and snapshots that pushes have replaced."""

import logging
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath

from cardsync.accounts.job import Job
from cardsync.errors import TemporaryError
from cardsync.ledger.files import new_id
from cardsync.stock.thinning import GRACE, thin_snapshots
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# A backlog of snapshots, as after a day on which the guard stopped every run, is spread over several pushes.
_RECORDED_AT_ONCE = 4


def thin_files(job: Job[Client], most_snapshots: int | None = _RECORDED_AT_ONCE) -> None:
    """A failure is only logged, and the next call tries again."""
    record = job.stores.listings.baseline()
    if record is None:
        return
    now = job.clock.now()
    try:
        for name in _replaced_baselines(job.files.names(f"{job.name}/baselines"), record.path, now):
            job.files.delete(name)
        thin_snapshots(job.stores, job.files, job.inventory.name, now, most_snapshots)
    except TemporaryError as error:
        log.warning("The listings were sent, but older files could not be thinned. %s", error)


def _replaced_baselines(names: Sequence[str], current: str, now: datetime) -> list[str]:
    """The files that a later one of the same day replaced a while ago."""
    # Ids tell the time to the second, so of two files of one second neither is known to be the later.
    times = [PurePosixPath(name).stem.partition("-")[0] for name in names]
    long_enough_ago = new_id(now - GRACE)
    last_of_day = {time.partition("T")[0]: time for time in sorted(times) if time < long_enough_ago}
    return [
        name
        for name, time in zip(names, times, strict=True)
        if name != current and time < last_of_day.get(time.partition("T")[0], "")
    ]
