"""Asks for an account's new orders again and again, at almost no cost to the ledger while there are none."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.clock import has_passed
from cardsync.orders.ingest import OVERLAP, pages_since, read_new_orders, store_new_orders, watermark
from cardsync.orders.statuses import review_statuses
from cardsync.orders.summaries import Row
from cardsync.vendors.client import Client

_SHORTEST_POLL = timedelta(seconds=2)
_POLLS_TAKE_ONE_REQUEST_IN = 10
_FULL_READ_EVERY = timedelta(minutes=2)
_CHECK_THE_LEDGER_EVERY = timedelta(seconds=10)
_SHORT_OVERLAP = timedelta(minutes=2)


def poll_interval(client: Client) -> timedelta:
    """How often to ask for new orders: as often as a tenth of the pace allows, and at most every two seconds."""
    per_minute = client.transport.rules.requests_per_minute
    if per_minute is None:
        return _SHORTEST_POLL
    affordable = timedelta(minutes=_POLLS_TAKE_ONE_REQUEST_IN) / per_minute
    return max(affordable, _SHORTEST_POLL)


@dataclass
class _FullRead:
    """What the polls after a full read go by."""

    began_at: datetime
    list_from: datetime
    revision: int
    """That of the account's orders, when the poller last stored any."""
    revision_checked_at: datetime
    seen: dict[str, Row] = field(default_factory=dict)
    """The rows that are known to be in the ledger."""


class Poller:
    """Makes a full read every two minutes. Between those, only rows that it hasn't seen yet reach the ledger."""

    def __init__(self) -> None:
        self._last: _FullRead | None = None

    def poll(self, job: Job[Client], on_stored: Callable[[], None]) -> None:
        """Read the new orders. `on_stored` is called whenever some may have been stored."""
        last = self._last
        # If this poll fails, the next is a full read.
        self._last = None
        if last is None or self._is_outdated(job, last):
            last = self._read_fully(job, on_stored)
        else:
            self._read_unseen(job, last, on_stored)
        self._last = last

    def _is_outdated(self, job: Job[Client], last: _FullRead) -> bool:
        now = job.clock.now()
        if has_passed(_FULL_READ_EVERY, last.began_at, now):
            return True
        if not has_passed(_CHECK_THE_LEDGER_EVERY, last.revision_checked_at, now):
            return False
        last.revision_checked_at = now
        # The ledger may have been restored, and lack an order that has been seen.
        return job.stores.orders.revision() != last.revision

    def _read_fully(self, job: Job[Client], on_stored: Callable[[], None]) -> _FullRead:
        began_at = job.clock.now()
        verify_identity(job)
        counts = read_new_orders(job, on_stored)
        on_stored()
        # After a mass shipment the last hour takes several pages. An order that shows late then waits for a full read.
        overlap = OVERLAP if counts["pages"] == 1 else _SHORT_OVERLAP
        read_to = watermark(job) or began_at
        return _FullRead(began_at, read_to - overlap, job.stores.orders.revision(), began_at)

    def _read_unseen(self, job: Job[Client], last: _FullRead, on_stored: Callable[[], None]) -> None:
        with job.client.urgently():
            for page in pages_since(job, last.list_from):
                unseen = {row.order_id: row for row in page.rows if last.seen.get(row.order_id) != row}
                if not unseen:
                    continue
                if store_new_orders(job, replace(page, rows=list(unseen.values())), on_stored):
                    review_statuses(job)
                    last.revision = job.stores.orders.revision()
                last.seen.update(unseen)
