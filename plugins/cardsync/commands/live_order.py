"""Reads a command's order just before the first send, since the buyer may have changed it a moment ago."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import Command, OrderSeen
from cardsync.order import MalformedOrder, Order
from cardsync.orders.ingest import read_order
from cardsync.stock.following import still_standing
from cardsync.stock.lines import refundable_units
from cardsync.vendors.action import Action, Effect, NotAllowed
from cardsync.vendors.client import Client


def as_seen(order: Order) -> OrderSeen:
    return {"units": dict(order.units), "shipped": order.shipped_at is not None}


def unrefunded_units(stores: Stores, order: Order, *, may_return: bool = True) -> Counter[str]:
    """By SKU, the units that a refund may still name."""
    order_id = order.order_id
    holds = stores.stock.of_orders([order_id])[order_id]
    said = still_standing(stores.stock.statements([order_id])[order_id], order, holds)
    return Counter({sku: refundable_units(order, sku, said, holds, may_return=may_return) for sku in order.units})


def _read_live_order(job: Job[Client], order_id: str) -> Order:
    """Store the order as it is now, and return it with the store's own SKUs."""
    order = read_order(job, order_id)
    if order is None:
        raise NotAllowed(f"{job.client.title} has no order {order_id!r}.")
    if isinstance(order, MalformedOrder):
        raise NotAllowed(f"{job.client.title}'s copy of the order can't be read: {order.problem}.")
    [stored] = job.stores.orders.with_lines([order_id])
    return stored


def check_live_order(
    job: Job[Client], command: Command, action: Action[Any], ahead: Sequence[Action[Any]] = ()
) -> Order:
    """Return the order as it is now, or raise NotAllowed if the command doesn't fit that.

    :param ahead: In a preview, the order's earlier commands, which a real run would have sent by now.
    """
    order = _read_live_order(job, str(action.order))
    action.check_order(order, ahead)
    # The buyer may have edited the order after its parcel was packed.
    if action.EFFECT == Effect.SHIPPED and command.order_seen:
        _require_the_same_cards(command.order_seen["units"], order.units)
    # Two people may each have refunded the same missing card, under different ids.
    if action.EFFECT == Effect.REFUNDED:
        _require_unrefunded_cards(job, order, action, ahead)
    return order


def _require_the_same_cards(packed: Mapping[str, int], ordered: Counter[str]) -> None:
    changes = []
    for sku in sorted({*packed, *ordered}):
        in_the_parcel = packed.get(sku, 0)
        if ordered[sku] != in_the_parcel:
            changes.append(f"{ordered[sku]} of {sku!r} in place of {in_the_parcel}")
    if changes:
        raise NotAllowed(f"The order has changed, and now has {', and '.join(changes)}. Check the parcel.")


def _require_unrefunded_cards(
    job: Job[Client], order: Order, action: Action[Any], ahead: Sequence[Action[Any]]
) -> None:
    if not action.named_units:
        return
    unrefunded = unrefunded_units(job.stores, order)
    for each in ahead:
        unrefunded.subtract(each.named_units)
    _require_at_most(action.named_units, unrefunded, order)
    # A card that was missing from the parcel is refunded once, although it can still turn up and be returned.
    never_refunded = unrefunded_units(job.stores, order, may_return=False)
    _require_at_most(action.units_kept_out, never_refunded, order)
    _require_no_second_price(job, order, action, named_again=action.named_units - never_refunded)


def _require_no_second_price(job: Job[Client], order: Order, action: Action[Any], named_again: Counter[str]) -> None:
    """The buyer was refunded for a card, and now sends it back. That may earn postage, but not its price again."""
    prices = {sku: cents for sku, _, cents in order.lines}
    newly_named = action.named_units - named_again
    beyond_those = (action.amount_cents or 0) - sum(prices[sku] * units for sku, units in newly_named.items())
    said = job.stores.stock.statements([order.order_id])[order.order_id]
    for sku, units in named_again.items():
        paid_before = sum(each.cents for each in said if each.effective and sku in each.kept_out)
        if min(paid_before, beyond_those) >= prices[sku] * units:
            raise NotAllowed(
                f"{sku!r} has been refunded in full already. If the buyer has sent it back, add it to the till's count."
            )


def _require_at_most(named: Counter[str], left: Counter[str], order: Order) -> None:
    for sku, units in named.items():
        if units > left[sku]:
            raise NotAllowed(
                f"{sku!r} has been refunded already. Of the order's {order.units[sku]}, {max(left[sku], 0)} can still "
                "be. To pay more for it, name no card."
            )
