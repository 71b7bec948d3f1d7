"""Findings about what was sold: against the inventory's SKUs, the listed price and the calendar."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import chain

from cardsync.accounts.job import Job
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.orders import SoldLines
from cardsync.listing import folded
from cardsync.listings.baseline import Baseline
from cardsync.money import format_cents
from cardsync.order import ENDED, Order
from cardsync.reconcile.prices import PriceHistory
from cardsync.stock.history import StockHistory
from cardsync.vendors.client import Client

_ABOUT_LINES = (Kind.UNKNOWN_SKU, Kind.UNMATCHED_SALE, Kind.PRICE_MISMATCH)


def review_sales(job: Job[Client]) -> None:
    """Open and close the findings about late shipping, unknown SKUs and prices.

    An order's lines are compared with the listings when it changes, and again for as long as it has a finding.
    """
    if not job.account.descriptor.is_marketplace:
        return
    stores = job.stores
    baseline = Baseline(job)
    stores.findings.replace([Kind.UNSHIPPED], _unshipped(job), job.clock.now())
    if baseline.record is None:
        return
    # An order that changes from here on is looked at again next time.
    revision = stores.orders.revision()
    reviewed = stores.accounts.get().reviewed_revision or 0
    since = max(baseline.record.first_snapshot_at, job.clock.now() - job.account.orders.review)
    with_a_finding = {each.subject for each in stores.findings.current(*_ABOUT_LINES)}
    lines, first_placed_at = stores.orders.standing_sales(reviewed, with_a_finding, since)
    found: list[Finding] = []
    is_complete = True
    if first_placed_at:
        shared = job.marketplace.listed_under(set(lines.skus))
        listings = [shared.get(sku, sku) for sku in lines.skus] if shared else lines.skus
        prices = PriceHistory(job, baseline, set(listings), first_placed_at)
        doubtful = _with_a_doubtful_line(job, lines, prices.steady(listings))
        found = _about_lines(job, doubtful, shared, prices)
        is_complete = prices.is_complete
    # With a file lost, no price was compared. A finding that closed now would never be looked at again.
    kinds = [kind for kind in _ABOUT_LINES if is_complete or kind != Kind.PRICE_MISMATCH]
    with job.write():
        stores.findings.replace(kinds, found, job.clock.now())
        if revision > reviewed and is_complete:
            stores.accounts.update(reviewed_revision=revision)


def _with_a_doubtful_line(job: Job[Client], lines: SoldLines, steady: Sequence[int | None]) -> list[Order]:
    """The standing orders with a line that wasn't sold at its listing's only price. No other needs a closer look."""
    currency = job.account.currency
    compared = zip(lines.order_ids, lines.cents, steady, lines.currencies, strict=True)
    doubtful = {order_id for order_id, paid, price, code in compared if paid != price or code.upper() != currency}
    orders = job.stores.orders.with_lines(list(doubtful))
    return [order for order in orders if order.status not in ENDED]


def _about_lines(
    job: Job[Client], orders: Sequence[Order], shared: Mapping[str, str], prices: PriceHistory
) -> list[Finding]:
    names = {}
    for order in orders:
        for sku, _, _ in order.lines:
            names[sku] = shared.get(sku, sku)
    unmatched = list(_unmatched_sales(job, orders))
    unlisted = {sku for sku, name in names.items() if not prices.knows(name)}
    unlisted = unlisted - {finding.sku for finding in unmatched}
    return [*unmatched, *_unknown_skus(job, orders, unlisted), *_other_prices(job, orders, names, prices)]


def _unshipped(job: Job[Client]) -> Iterator[Finding]:
    days = job.account.orders.ship_within_days
    for order in job.stores.orders.paid_before(job.clock.now() - timedelta(days=days)):
        detail = f"Paid on {order.created_at:%Y-%m-%d}, and not shipped within {days:g} days. Ship it or cancel it."
        yield Finding(Kind.UNSHIPPED, order.order_id, detail)


def _unmatched_sales(job: Job[Client], orders: Sequence[Order]) -> Iterator[Finding]:
    catalog = job.marketplace.catalog
    if not catalog:
        return
    for order in orders:
        for sku, _, _ in order.lines:
            if product := catalog.describe(sku):
                detail = (
                    f"No row of the inventory is matched to {product}, so this sale wasn't taken off your stock, and "
                    "the card may still be on sale elsewhere. Before the order ships, give the card's row that "
                    "`tcgplayer_sku` and sync, which books the sale. Otherwise lower its count by hand, and "
                    "dismiss this."
                )
                yield Finding(Kind.UNMATCHED_SALE, order.order_id, detail, sku)


def _unknown_skus(job: Job[Client], orders: Sequence[Order], unlisted: Collection[str]) -> Iterator[Finding]:
    if not unlisted:
        return
    strange: list[tuple[Order, str]] = []
    for order in orders:
        strange += [(order, sku) for sku, _, _ in order.lines if sku in unlisted]
    if not strange:
        return
    newest = job.stores.snapshots.latest(job.inventory.accounts)
    if newest is None:
        return
    stock = StockHistory(job, unlisted)
    order_ids = list({order.order_id for order, _ in strange})
    holds = chain.from_iterable(job.stores.stock.of_orders(order_ids).values())
    by_line = {(hold.order_id, folded(hold.sku)): hold for hold in holds}
    for order, sku in strange:
        hold = by_line.get((order.order_id, folded(sku)))
        # The vendor changed the SKU's spelling, and the hold has the inventory's own.
        if hold and hold.sku != sku:
            continue
        # The hold has noted the SKU's quantity before the sale.
        if hold and hold.stock_before is not None:
            continue
        if stock.lacks(newest, sku) and not stock.had_row(sku, order.created_at):
            detail = "This SKU is not in the inventory. Check that the card was there to sell, and add it to the till."
            yield Finding(Kind.UNKNOWN_SKU, order.order_id, detail, sku)


def _other_prices(
    job: Job[Client], orders: Sequence[Order], names: Mapping[str, str], prices: PriceHistory
) -> Iterator[Finding]:
    currency = job.account.currency
    for order in orders:
        for sku, _, cents in order.lines:
            listed = prices.at(names[sku], order.created_at)
            # The buyer may have added this card to the order later, at that day's price.
            later = prices.set_between(names[sku], order.created_at, order.updated_at)
            if listed and (cents not in [*listed, *later] or order.currency.upper() != currency):
                detail = (
                    f"Sold at {format_cents(cents)} {order.currency}, but listed at {format_cents(listed[0])} "
                    f"{currency}. Check the order at the vendor."
                )
                yield Finding(Kind.PRICE_MISMATCH, order.order_id, detail, sku)
