"""A reconciliation: read the orders, then review them."""

from datetime import datetime

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.memory import fewer_collections
from cardsync.orders.ingest import read_interval, read_to_present
from cardsync.orders.statuses import review_statuses
from cardsync.reconcile import follow_ups, payments, records, sales
from cardsync.reconcile.cards import describe_order_lines
from cardsync.stock.orders import note_recorded_orders
from cardsync.stock.replay import catch_up
from cardsync.stock.review import review_stock
from cardsync.vendors.client import Client


@fewer_collections()
def read_orders(job: Job[Client], since: datetime | None = None, until: datetime | None = None) -> dict[str, int]:
    """Read the orders up to the present or, given either end, only those of that interval."""
    verify_identity(job)
    if since or until:
        counts = read_interval(job, since, until)
    else:
        counts = read_to_present(job)
        follow_ups.read_flagged_orders(job)
        follow_ups.read_order_events(job)
    return {"read": counts["read"], "changed": counts["changed"]}


@fewer_collections()
def review(job: Job[Client]) -> dict[str, int]:
    """Open and close findings, and count the open ones by kind."""
    with job.lease("findings"):
        review_statuses(job)
        catch_up(job)
        note_recorded_orders(job)
        review_stock(job, before_filing=True)
        sales.review_sales(job)
        for check in (payments, records):
            job.stores.findings.replace(check.KINDS, check.find(job), job.clock.now())
        describe_order_lines(job)
    return job.stores.findings.count_waiting()
