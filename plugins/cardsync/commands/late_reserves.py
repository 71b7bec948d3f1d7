"""Asks for a count where staff may have counted a card between its write-back and its reserve.

Such a count finds the sold card in its binder and makes it available again, and the reserve then adds it once more.
"""

from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, Reserve, WriteBackPlaced, write_back_key
from cardsync.clock import has_passed
from cardsync.commands.shop import Shop
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.stock import Adjustment, BookedBy, Hold
from cardsync.stock.shortages import holds_by_line
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client

# A reserve usually follows within a second, and then it isn't worth a request to check.
_LATE = timedelta(seconds=30)
_COUNT_AGAIN = (
    "This sold card was reserved late, and Shopify's count rose meanwhile. If that was a stock count, the count is "
    "too high. Set what is on hand, with every copy that hasn't shipped, and then dismiss this."
)


def review_reserve(job: Job[Client], shop: Shop, reserve: Reserve) -> None:
    """Call it once Shopify has acknowledged the units that the reserve is `sending`."""
    reserved = reserve.sending
    assert reserved
    # The order may have shipped or ended since, and a count has made its card available all the same.
    hold = holds_by_line(job.stores, [reserve.order_id]).get((reserve.order_id, reserve.sku))
    if hold is None:
        return
    placed = _last_sale(job, hold)
    if placed is None or placed.left is None or placed.adjustment.issued_at is None:
        return
    written_back_at = placed.adjustment.issued_at
    if not has_passed(_LATE, written_back_at, job.clock.now()):
        return
    # Cards in doubt, and a product that was made again, have findings of their own that ask for a count.
    is_the_same_product = any(move.item_id == reserved.item_id for move in placed.moves)
    if hold.in_doubt or not is_the_same_product:
        return
    expected = placed.left + _written_back_since(job, hold.sku, written_back_at)
    if shop.available(hold) > expected:
        finding = Finding(Kind.RESERVED_LATE, hold.order_id, _COUNT_AGAIN, hold.sku)
        job.stores.findings.open([finding], job.clock.now())


def _last_sale(job: Job[Client], hold: Hold) -> WriteBackPlaced | None:
    sales = [each.command_id for each in _written_back(hold) if each.change < 0 and each.command_id]
    if not sales:
        return None
    return Journal(job.stores, job.files).read(WriteBackPlaced, write_back_key(sales[-1]))


def _written_back_since(job: Job[Client], sku: str, moment: datetime) -> int:
    """How far cardsync itself has moved the SKU's count after that moment, for the orders of all accounts."""
    change = 0
    for hold in job.stores.stock.open_since(selling_accounts(job), moment):
        if hold.sku == sku:
            change += sum(each.change for each in _written_back(hold) if each.issued_at and each.issued_at > moment)
    return change


def _written_back(hold: Hold) -> list[Adjustment]:
    return [each for each in hold.adjustments if each.booked_by == BookedBy.WRITE_BACK]
