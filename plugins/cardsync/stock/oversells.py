"""Finds orders for cards that aren't on the shelf, across all accounts of an inventory."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.order import ENDED, SHIPPED
from cardsync.settings.account import Account, StockDrops
from cardsync.stock.counts import Counts
from cardsync.stock.history import StockHistory
from cardsync.stock.holds import FAR_FUTURE, held_units, sold_at, surely_counted
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client

# Syncs that are closer together than this may both have run before a late order showed.
_LOOK_BACK = timedelta(hours=1)
_ORDERS_NAMED = 5


def review_oversells(job: Job[Client], newest: Snapshot) -> None:
    """Open a finding for each order that can't be served. It closes only when that order ships or ends."""
    accounts, now = selling_accounts(job), job.clock.now()
    previous = job.stores.snapshots.latest(accounts, before=newest.taken_at - _LOOK_BACK, thinned=True) or newest
    since = min(previous.made.earliest, newest.made.earliest)
    by_sku, history = _possibly_short(job, newest, since)
    recent = job.stores.snapshots.accepted_since(job.inventory.accounts, previous.taken_at) if by_sku else []
    tills = {
        name: each.listings.stock_drops for name, each in job.inventory.accounts.items() if isinstance(each, Account)
    }
    changed = {
        finding.sku for name in accounts for finding in Stores(job.ledger, name).findings.current(Kind.SKU_CHANGED)
    }

    counts = Counts(job.stores, job.files, accounts, newest, [hold for its in by_sku.values() for hold in its])
    found: dict[str, list[Finding]] = defaultdict(list)
    for sku in by_sku.keys() - changed:
        holds = sorted(by_sku[sku], key=lambda hold: (sold_at(hold), hold.account, hold.order_id))
        missing, competing = max(
            _shortfalls(holds, history, recent, counts, tills), key=lambda pair: pair[0], default=(0, [])
        )
        # The cards that there are go to the earliest orders.
        for hold in filter(_is_unserved, reversed(competing)):
            if missing > 0:
                found[hold.account].append(_finding(hold, min(missing, hold.units), competing))
                missing -= hold.units

    for name in accounts:
        stores = Stores(job.ledger, name)
        with stores.stock.transaction():
            already = stores.findings.current(Kind.OVERSOLD)
            its_holds = stores.stock.of_orders([each.subject for each in (*already, *found[name])]).values()
            unserved = {(hold.order_id, hold.sku) for holds in its_holds for hold in holds if _is_unserved(hold)}
            stores.findings.close([each for each in already if (each.subject, each.sku) not in unserved], now)
            unserved -= {(each.subject, each.sku) for each in already}
            stores.findings.open([each for each in found[name] if (each.subject, each.sku) in unserved], now)


def report_shortfall(job: Job[Client], hold: Hold, missing: int) -> None:
    """Open a finding for a sale that Shopify has too few for. Once it is written back, no snapshot can show that."""
    accounts = selling_accounts(job)
    known = (each for name in accounts for each in Stores(job.ledger, name).findings.current(Kind.OVERSOLD))
    if not _is_unserved(hold) or any(finding.sku == hold.sku for finding in known):
        return
    holds = [each for each in job.stores.stock.open_since(accounts, None) if each.sku == hold.sku]
    # The cards of cancelled orders are on the shelf, even if Shopify hasn't been told yet.
    missing -= sum(max(-held_units(each, FAR_FUTURE), 0) for each in holds)
    if missing > 0:
        job.stores.findings.open([_finding(hold, missing, [])], job.clock.now())


def _possibly_short(job: Job[Client], newest: Snapshot, since: datetime) -> tuple[dict[str, list[Hold]], StockHistory]:
    """The holds of each SKU that has an unserved order, unless they are plain sales that the stock covers."""
    stock, accounts = job.stores.stock, selling_accounts(job)
    others = stock.open_since(accounts, since, waiting=False)
    unserved = stock.waiting_skus(accounts, but_statuses=(*SHIPPED, *ENDED))
    unserved.update(hold.sku for hold in others if _is_unserved(hold))
    history = StockHistory(job, unserved)
    skus = unserved.intersection(hold.sku for hold in others)
    sold = stock.waiting_units(accounts, unserved - skus)
    skus.update(sku for sku, units in sold.items() if units > (history.quantity(newest, sku) or 0))
    # A hold that another run changed between the two reads may be in both.
    holds = {(each.account, each.order_id, each.sku): each for each in (*others, *stock.waiting_holds(accounts, skus))}
    by_sku = defaultdict(list)
    for hold in holds.values():
        if hold.sku in skus:
            by_sku[hold.sku].append(hold)
    return by_sku, history


def _shortfalls(
    holds: Sequence[Hold],
    history: StockHistory,
    recent: Sequence[Snapshot],
    counts: Counts,
    tills: Mapping[str, StockDrops],
) -> Iterator[tuple[int, Sequence[Hold]]]:
    """For each snapshot that can tell, how many more units were sold than it had, and by which sales."""
    sku, newest = holds[0].sku, counts.snapshot

    def wanted(sales: Sequence[Hold], export_at: datetime) -> int:
        counted = sum(surely_counted(hold, export_at, tills.get(hold.account, "on_import")) for hold in sales)
        return counted - sum(hold.units for hold in sales if hold.order_status in ENDED and not hold.has_shipped)

    in_stock = history.quantity(newest, sku)
    if in_stock is None or (history.lacks(newest, sku) and not _was_stocked(history, holds, recent[0])):
        return
    yield wanted(holds, counts.made(sku).latest) - in_stock, holds
    # A till that books by itself shows a double sale as 0, so only the export before it can tell.
    for snapshot, following in pairwise(recent) if in_stock == 0 else ():
        sales = [hold for hold in holds if sold_at(hold) < following.taken_at]
        if not sales or sold_at(sales[-1]) < snapshot.taken_at or history.quantity(following, sku):
            continue
        before = (history.count_before(hold) for hold in sales if sold_at(hold) >= snapshot.taken_at)
        # An order that showed late may have no count, but the others that sold from this snapshot have.
        then = next((count for count in before if count is not None), None)
        if then is not None:
            yield wanted(sales, snapshot.made.latest) - then, sales


def _was_stocked(history: StockHistory, holds: Sequence[Hold], oldest: Snapshot) -> bool:
    """Whether the SKU was in an earlier snapshot, since many tills leave a sold-out row out of the export."""
    last_sale = holds[-1]
    is_recent = sold_at(last_sale) >= oldest.taken_at
    if is_recent and (last_sale.stock_before is not None or history.had_row(last_sale.sku, sold_at(last_sale))):
        return True
    return history.had_row(last_sale.sku, oldest.taken_at)


def _is_unserved(hold: Hold) -> bool:
    return hold.units > 0 and hold.order_status not in (*SHIPPED, *ENDED)


def _finding(hold: Hold, missing: int, competing: Sequence[Hold]) -> Finding:
    others = [f"{each.order_id} ({each.account})" for each in competing if each is not hold and each.units]
    rival = (
        f"It also sold on the order {', '.join(others[-_ORDERS_NAMED:])}" if others else "It may have sold in the shop"
    )
    detail = (
        f"The order {hold.order_id} ({hold.account}) needs {hold.units}, and the stock is {missing} short. {rival}. "
        "Look for the card on the shelf. If it isn't there, cancel or refund the order."
    )
    return Finding(Kind.OVERSOLD, hold.order_id, detail, hold.sku)
