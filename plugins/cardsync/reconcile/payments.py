"""Findings where the orders and our commands disagree."""

from collections.abc import Iterator
from datetime import datetime

from cardsync.accounts.job import Job
from cardsync.ledger.stores.commands import State
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.money import format_cents
from cardsync.order import Order
from cardsync.orders.ingest import watermark
from cardsync.stock.following import last_reopened_at
from cardsync.vendors.action import Effect
from cardsync.vendors.client import Client

KINDS = (Kind.FOREIGN_REFUND, Kind.COMMAND_NOT_SHOWN)


def find(job: Job[Client]) -> Iterator[Finding]:
    recent = job.clock.now() - job.account.orders.review
    yield from _foreign_refunds(job, recent)
    yield from _commands_not_shown(job, recent)


def _foreign_refunds(job: Job[Client], recent: datetime) -> Iterator[Finding]:
    """The orders that have had more refunded than cardsync can have sent."""
    maybe_ours = job.stores.commands.cents_by_order(Effect.REFUNDED, State.SUCCEEDED, State.IN_FLIGHT, State.UNKNOWN)
    vendor = job.account.descriptor
    # At a marketplace that has no call to refund, every refund is made by hand.
    if vendor.is_marketplace and all(each.EFFECT is not Effect.REFUNDED for each in vendor.actions.values()):
        return
    for order in job.stores.orders.refunded_since(recent):
        # Cancelling an order may refund it, with no refund command.
        if order.status == "cancelled":
            continue
        ours = maybe_ours.get(order.order_id, 0)
        if order.refunded_cents > ours:
            refunded = format_cents(order.refunded_cents)
            detail = (
                f"{refunded} has been refunded, of which cardsync sent {format_cents(ours)}. Look up who refunded the "
                "rest at the vendor, and don't send that refund again. If it was intended, dismiss this."
            )
            yield Finding(Kind.FOREIGN_REFUND, order.order_id, detail)


def _commands_not_shown(job: Job[Client], recent: datetime) -> Iterator[Finding]:
    """The commands that succeeded, but whose orders don't show their effect."""
    # An order can only be expected to show what was done before it was last read.
    read_to = watermark(job)
    if not read_to:
        return
    surely_ours = job.stores.commands.cents_by_order(Effect.REFUNDED, State.SUCCEEDED, until=read_to)
    done = job.stores.commands.effects_between(recent, read_to)
    order_ids = list({command.order_id for command in done})
    orders = {order.order_id: order for order in job.stores.orders.with_ids(order_ids)}
    for command in done:
        order_id = command.order_id
        instead = _shows_instead(orders.get(order_id), command.effect, surely_ours.get(order_id, 0))
        if instead and not (command.effect == Effect.CANCELLED and _was_paid_again(job, order_id)):
            detail = (
                f"The {command.action} succeeded, but the order {order_id} {instead}. Look the order up at the "
                "vendor, and ask its support if it stays so. Don't send the command again under a new id until "
                "they confirm that it had no effect."
            )
            yield Finding(Kind.COMMAND_NOT_SHOWN, command.command_id, detail)


def _was_paid_again(job: Job[Client], order_id: str) -> bool:
    holds = job.stores.stock.of_orders([order_id])[order_id]
    return last_reopened_at(holds) is not None


def _shows_instead(order: Order | None, effect: str, refunds_sent: int) -> str | None:
    if order is None:
        return "isn't in the order list"
    if effect == Effect.REFUNDED and order.refunded_cents < refunds_sent:
        return f"shows {format_cents(order.refunded_cents)} refunded, not {format_cents(refunds_sent)}"
    if effect == Effect.SHIPPED and order.shipped_at is None:
        return f"is {order.status}"
    if effect == Effect.CANCELLED and order.status not in ("cancelled", "refunded"):
        return f"is {order.status}"
    return None
