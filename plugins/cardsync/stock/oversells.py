"""Opens and closes the findings for cards that have sold more often than they were in stock."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Adjustment, BookedBy, Hold
from cardsync.shopify.adjust import Placement
from cardsync.stock.holds import sold_at, unbooked_units
from cardsync.stock.holes import explain_hole
from cardsync.stock.shortages import Cover, Shortage, blame, holds_by_line
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client


def review_oversells(job: Job[Client], newest: Snapshot) -> None:
    """Open a finding for each sale that can't be served, and close those whose cause is gone."""
    accounts = selling_accounts(job)
    sellers = [Stores(job.ledger, name) for name in accounts]
    to_close = [each for stores in sellers for each in stores.findings.current(Kind.OVERSOLD)]
    cover = Cover(job, newest, also={finding.sku for finding in to_close})
    shortages = [each for sku in cover.holds for each in cover.shortages(sku)]
    without_a_count = cover.without_a_count(shortages)
    shortages = [each for each in shortages if each.hold.sku not in without_a_count]

    for stores in sellers:
        its = [each for each in shortages if each.hold.account == stores.stock.account]
        certain = [each for each in its if each.is_certain]
        with stores.stock.transaction():
            _close_what_is_over(job, stores, cover, still_found={each.finding.key for each in certain})
            _report(stores, certain, job.clock.now())
            doubtful = [each.finding for each in its if not each.is_certain]
            stores.findings.replace([Kind.MAYBE_OVERSOLD], doubtful, job.clock.now())

    holes = cover.holes() if job.inventory.writes_back else {}
    for sku, hole in holes.items():
        with job.stores.stock.transaction():
            explain_hole(job, cover.holds[sku], hole)


def report_shortfall(job: Job[Client], hold: Hold, sale: Adjustment, placement: Placement) -> None:
    """Open a finding for a sale that Shopify has too few for. The next snapshot may be hours away."""
    if not (hold.to_ship or hold.shipped):
        return
    accounts = selling_accounts(job)
    holds = [each for each in job.stores.stock.open_since(accounts, None) if each.sku == hold.sku]
    missing = placement.short
    # The cards of cancelled orders are on the shelf, even if Shopify hasn't been told yet.
    missing -= sum(max(-unbooked_units(each), 0) for each in holds)
    # A later order that is still to be written back has taken the blame.
    missing -= sum(each.short for each in holds)
    # Or it was written back first, and took this one's copy. Then the count doesn't show what it lacks.
    on_the_shelf = [each for name in accounts for each in Stores(job.ledger, name).stock.on_the_shelf([hold.sku])]
    blamed = {each for each in on_the_shelf if each.short_since and each.short_since >= sale.happened_at}
    unserved = sum(max(each.to_ship - (each.servable or 0), 0) for each in blamed - set(holds))
    missing -= max(unserved - placement.hole, 0)
    if missing <= 0:
        return
    # A marketplace that is polled less often may have sold the card first, and be written back second.
    written_back = {each for each in on_the_shelf if each.to_ship and not each.short} - set(holds)
    shortages = list(blame([*written_back, hold], missing)) if hold.to_ship else [Shortage(hold, missing)]
    with job.stores.stock.transaction():
        for shortage in shortages:
            _report(Stores(job.ledger, shortage.hold.account), [shortage], job.clock.now())


def _report(stores: Stores, shortages: Sequence[Shortage], now: datetime) -> None:
    """Note each new shortage on its hold, and open its finding. Call it in the stock's transaction."""
    if not shortages:
        return
    already = {finding.key for finding in stores.findings.current(Kind.OVERSOLD)}
    unreported = []
    for shortage in shortages:
        hold = shortage.hold
        has_grown = hold.short > 0 and shortage.servable < (hold.servable or 0)
        if has_grown or shortage.finding.key not in already:
            unreported.append(shortage)
    # An order may have changed since its shortage was worked out.
    current = holds_by_line(stores, [each.hold.order_id for each in unreported])
    news = [each for each in unreported if current[each.hold.order_id, each.hold.sku].to_ship == each.hold.to_ship]
    unserved = [
        replace(each.hold, short=each.short, servable=each.servable, short_since=now)
        for each in news
        if each.hold.to_ship
    ]
    stores.stock.save_evidence(unserved, "short", "servable", "short_since")
    stores.findings.open([each.finding for each in news], now)


def _close_what_is_over(
    job: Job[Client], stores: Stores, cover: Cover, still_found: Collection[tuple[str, str, str]]
) -> None:
    def is_over(finding: Finding, hold: Hold) -> bool:
        if hold.is_served:
            return True
        if finding.key in still_found:
            return False
        if hold.servable is not None:
            return cover.has_come_in(hold)
        # It was sold twice, and the import that followed has only covered that up.
        is_explained = any(each.booked_by in (BookedBy.PERSON, BookedBy.TILL) for each in hold.adjustments)
        is_old = sold_at(hold) < job.clock.now() - job.account.orders.review
        return is_explained or is_old or not hold.shipped or bool(cover.in_stock(hold.sku))

    findings = stores.findings.current(Kind.OVERSOLD)
    holds = holds_by_line(stores, [finding.subject for finding in findings])
    over = []
    for finding in findings:
        hold = holds.get((finding.subject, finding.sku))
        if hold is None or is_over(finding, hold):
            over.append(finding)
    stores.findings.close(over, job.clock.now())
