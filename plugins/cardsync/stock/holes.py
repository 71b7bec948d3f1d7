"""Explains a Shopify count below zero by the sold cards that were refunded as missing.

Staff often refund a card before cardsync has seen the count fall. Once the hold has the card as `short`, the next
write-back fills the hole, which would otherwise hide the next copy that comes in.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.stock import Hold
from cardsync.stock.lines import never_existed
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client


def explain_hole(job: Job[Client], holds: Sequence[Hold], hole: int) -> None:
    """Note the missing cards of these holds, which are of one SKU, as `short`. Call it in the stock's transaction."""
    # Another buyer's order was called oversold. That part of the hole is theirs, and a cancellation would fill it.
    hole -= sum(hold.short for hold in holds if hold.to_ship and not hold.gone)
    # A card that a person is being asked about may come back and fill the hole, so it takes the blame first.
    for hold in sorted(holds, key=lambda hold: not hold.in_doubt):
        still_deducted = min(hold.gone, hold.units - hold.shipped)
        noted = min(hold.short, hold.gone) - never_existed(hold)
        units = min(max(hole, 0), still_deducted)
        hole -= units
        if units > noted:
            stores = Stores(job.ledger, hold.account)
            stores.stock.save_evidence([replace(hold, short=never_existed(hold) + units)], "short")
            stores.orders.mark_changed([hold.order_id])


def explain_hole_before_a_return(job: Job[Client], returning: Hold, hole: int) -> None:
    """The order's other cards are about to go back, and no later count would show the hole that they cover."""
    if not (hole and returning.gone):
        return
    with job.stores.stock.transaction():
        found: list[Hold] = []
        for name in selling_accounts(job):
            stock = Stores(job.ledger, name).stock
            found += [*stock.on_the_shelf([returning.sku]), *stock.with_due_adjustments(), *stock.being_written_back()]
        holds = {(hold.account, hold.order_id): hold for hold in found if hold.sku == returning.sku}
        for hold in holds.values():
            is_this_order = (hold.account, hold.order_id) == (returning.account, returning.order_id)
            # Another order's cards fill their own part of the hole, and so do those of this one that are noted already.
            hole -= units_filling_a_hole(hold) if is_this_order else _units_coming_back(hold)
        explain_hole(job, list(holds.values()), hole)


def ask_for_a_count(job: Job[Client], hold: Hold) -> None:
    """The hole was gone before the missing card could fill it. Staff may have set the count, or a copy has come in."""
    detail = (
        "This card was oversold and refunded as missing, but by then Shopify's count was no longer below zero. If a "
        "copy had come in meanwhile, the count is too low. Set it to what is on the shelf, and then dismiss this."
    )
    job.stores.findings.open([Finding(Kind.NEVER_IN_STOCK, hold.order_id, detail, hold.sku)], job.clock.now())


def units_filling_a_hole(hold: Hold) -> int:
    """The cards that never existed, and whose write-back has yet to raise the count."""
    return min(_units_coming_back(hold), never_existed(hold))


def _units_coming_back(hold: Hold) -> int:
    return sum(each.change for each in hold.adjustments if each.change > 0 and not each.booked_at)
