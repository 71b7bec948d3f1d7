"""Reads single orders that the read of the list may not bring up."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby

from cardsync.accounts.job import Job
from cardsync.ledger.stores.limits import Cause
from cardsync.order import NAMELESS
from cardsync.orders.ingest import read_order
from cardsync.transport.loop import PermanentApiError
from cardsync.transport.rules import ResponseClass
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)


def read_flagged_orders(job: Job[Client]) -> None:
    """Read the orders that a webhook named, and those that couldn't be read last time."""
    malformed = {limit.subject for limit in job.stores.limits.with_cause(Cause.UNREADABLE_ORDER)}
    named = job.stores.webhooks.unhandled()
    for order_id in sorted(malformed):
        if not order_id.startswith(NAMELESS):
            _read_and_mark(job, order_id, named.get(order_id, []))
    read_named_orders(job)


def read_named_orders(job: Job[Client], on_stored: Callable[[], None] = lambda: None) -> None:
    """Read the orders that a webhook named, and call `on_stored` after each."""
    for order_id, event_ids in job.stores.webhooks.unhandled().items():
        # Where the list has summaries, a webhook tells only of a new order, and the list shows its changes.
        if job.client.LISTS_SUMMARIES and job.stores.orders.find(order_id):
            job.stores.webhooks.mark_handled(event_ids, job.clock.now())
        else:
            _read_and_mark(job, order_id, event_ids)
        on_stored()


def read_order_events(job: Job[Client]) -> None:
    """Store the events of the recent orders that changed since last time. Each order costs a request."""
    if "order_events" not in job.client.contract.paths:
        return
    done = job.stores.accounts.get().events_revision
    changed = job.stores.orders.changed_after(done, updated_after=job.clock.now() - job.account.orders.review)
    for revision, order_ids in groupby(changed, key=changed.__getitem__):
        for order_id in order_ids:
            with _skipping_if_refused(order_id):
                job.stores.orders.save_events(order_id, [asdict(event) for event in job.client.order_events(order_id)])
        job.stores.accounts.update(events_revision=revision)


def _read_and_mark(job: Job[Client], order_id: str, event_ids: list[str]) -> None:
    with _skipping_if_refused(order_id):
        read_order(job, order_id)
        job.stores.webhooks.mark_handled(event_ids, job.clock.now())


@contextmanager
def _skipping_if_refused(order_id: str) -> Iterator[None]:
    """Log a refusal about one order and go on, or it would stop every later reconciliation."""
    try:
        yield
    except PermanentApiError as error:
        if error.attempt.response_class is ResponseClass.UNAUTHORIZED:
            raise
        log.warning("The vendor refused to show the order %r, so it was skipped. %s", order_id, error)
