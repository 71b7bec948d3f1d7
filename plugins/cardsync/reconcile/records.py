"""Findings where the store's own record of its orders and the vendor's disagree."""

from collections.abc import Iterator

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.money import format_cents, read_amount
from cardsync.order import UNLISTED, Order
from cardsync.orders.ingest import watermark
from cardsync.tabular.records import Record, read_records
from cardsync.vendors.client import Client

KINDS = (
    Kind.MISSING_IN_STORE,
    Kind.MISSING_AT_VENDOR,
    Kind.AMOUNT_DIFFERS,
    Kind.STATUS_DIFFERS,
    Kind.UNREADABLE_RECORD,
)

_SAME_STATUS = {
    "canceled": "cancelled",
    "fulfilled": "shipped",
    "delivered": "shipped",
    "unfulfilled": "paid",
}
_NEVER_BOOKED = ("cancelled", "failed", "pending", UNLISTED)


def find(job: Job[Client]) -> Iterator[Finding]:
    source = job.account.orders.records
    # Until all history has been read, any order could look missing.
    if source is None or watermark(job) is None:
        return
    theirs = {order.order_id: order for order in job.stores.orders.all()}
    records = read_records(source, connections=job.connections)
    if records and not any("order_id" in record.fields for record in records):
        raise CardsyncError("The order records need an `order_id` column, and may have `status` and `total`.")
    for record in records:
        try:
            yield from _compare(record, theirs)
        except ValueError as error:
            yield Finding(
                Kind.UNREADABLE_RECORD,
                f"line {record.line}",
                f"The record can't be read: {error}. Correct that line of the store's records.",
            )

    # An export often covers recent months only, so orders from before its first are not missed.
    ours = {record.fields.get("order_id") for record in records}
    starts = [order.created_at for order_id, order in theirs.items() if order_id in ours]
    since = min([job.clock.now() - job.account.orders.review, *starts])
    for order in theirs.values():
        if order.order_id not in ours and order.created_at >= since and order.status not in _NEVER_BOOKED:
            detail = (
                f"An order of {format_cents(order.total_cents)} {order.currency} isn't in the store's records. "
                "Enter it there, or export the records again if it is new."
            )
            yield Finding(Kind.MISSING_IN_STORE, order.order_id, detail)


def _compare(record: Record, theirs: dict[str, Order]) -> Iterator[Finding]:
    if record.problem or "order_id" not in record.fields:
        raise ValueError(record.problem or "it has no order_id")
    order_id = record.fields["order_id"]
    order = theirs.get(order_id)
    if order is None:
        detail = (
            "The store's records have an order that the vendor hasn't. Check its id there. If it is from another "
            "sales channel, leave it out of `orders.records`."
        )
        yield Finding(Kind.MISSING_AT_VENDOR, order_id, detail)
        return
    status = record.fields.get("status")
    if status and _plain(status) != _plain(order.status):
        detail = (
            f"The store says {status}, and the vendor {order.status}. If the store is right, ship, cancel or refund "
            "the order at the vendor. If not, correct the store's record."
        )
        yield Finding(Kind.STATUS_DIFFERS, order_id, detail)
    total = record.fields.get("total") or record.fields.get("amount")
    if total:
        amount = read_amount(total)
        currency = record.fields.get("currency", amount.currency or order.currency).upper()
        if amount.cents != order.total_cents or currency != order.currency.upper():
            detail = (
                f"The store says {format_cents(amount.cents)} {currency}, "
                f"and the vendor {format_cents(order.total_cents)} {order.currency}. "
                "Compare the order's lines, tax and shipping at the vendor, and correct the store's record."
            )
            yield Finding(Kind.AMOUNT_DIFFERS, order_id, detail)


def _plain(status: str) -> str:
    return _SAME_STATUS.get(status.lower(), status.lower())
