"""Order statuses that cardsync doesn't know. Such an order's cards are held, and nothing goes to the till."""

from cardsync.accounts.job import Job
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.order import SALE_STATUSES, SHIPPED, UNLISTED, Order
from cardsync.vendors.client import Client


def review_statuses(job: Job[Client]) -> None:
    """Keep a finding for each unknown status, and translate the stored orders once `api.statuses` explains it."""
    contract = job.client.contract
    vendor = job.account.descriptor
    known = SALE_STATUSES if vendor.is_marketplace else contract.statuses
    explained = {word.lower(): ours for word, ours in contract.explained_statuses.items()}
    found = []
    for status in sorted(job.stores.orders.statuses() - {*known, UNLISTED}):
        meant = explained.get(status) or contract.our_status(status)
        if meant in known:
            with job.write():
                orders = [_with_status(each, meant) for each in _orders_with(job, status)]
                job.stores.orders.save(orders, replacing=[order.order_id for order in orders])
            continue
        effect = " Their cards are held off the listings, and are in no till file." if vendor.is_marketplace else ""
        detail = (
            f"{vendor.title} has orders with this status, which cardsync doesn't know.{effect} Say in `api.statuses` "
            f"which of {', '.join(known)} it means, as in `{known[0]}: [{known[0]}, {status}]`."
        )
        found.append(Finding(Kind.UNKNOWN_STATUS, status, detail))
    job.stores.findings.replace([Kind.UNKNOWN_STATUS], found, job.clock.now())


def _orders_with(job: Job[Client], status: str) -> list[Order]:
    return job.stores.orders.with_lines([order.order_id for order in job.stores.orders.with_status(status)])


def _with_status(order: Order, status: str) -> Order:
    return order._replace(
        status=status, shipped_at=order.shipped_at or (order.updated_at if status in SHIPPED else None)
    )
