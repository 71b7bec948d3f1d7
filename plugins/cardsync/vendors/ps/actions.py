"""PS's commands. Each order carries the command's id, which is how it is found once the key is forgotten."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from cardsync.transport.messages import Request, Response, UnexpectedResponse
from cardsync.vendors.action import (
    Action,
    Body,
    Effect,
    FromJson,
    KeyUse,
    LookupResult,
    OrderAction,
    OrderCall,
    OrderLookup,
    Receipt,
)
from cardsync.vendors.client import Client
from cardsync.vendors.ps import wire

_PLACED = ("paid", "shipped")


def _unlabelled(body: dict[str, Any]) -> dict[str, Any]:
    if "external_id" in body:
        raise ValueError("leave out `external_id`, which is always the command's id")
    return body


OrderBody = Annotated[Body, Field(min_length=1), AfterValidator(_unlabelled)]


def _labelled(client: Client, body: dict[str, Any], reference: str) -> dict[str, Any]:
    return {**body, client.contract.names(wire.Order)["external_id"]: reference}


def _find(references: Sequence[str], lookup: OrderLookup, use: KeyUse) -> LookupResult:
    orders = lookup.named(references)
    placed = {order.reference: order.order_id for order in orders if order.status in _PLACED}
    if len(placed) == len(references):
        return LookupResult("done", order_ids=[placed[reference] for reference in references])
    if placed:
        return LookupResult("unproven", f"Only {len(placed)} of its {len(references)} orders are in PS's order list.")
    unclear = next((order for order in orders if order.status != "failed"), None)
    if unclear:
        return LookupResult("unproven", _unclear(unclear.order_id, unclear.status))
    # After a reissue, a reversed order belongs to the earlier key.
    if orders and use.generation == 0:
        return LookupResult("reversed", f"PS charged and then refunded the order {orders[0].order_id}.")
    if reason := lookup.inconclusive_reason(use.first_sent_at):
        return LookupResult("unproven", reason)
    return LookupResult("absent")


def _unclear(order_id: str, status: str) -> str:
    return f"PS lists the order {order_id} as {status!r}, which doesn't show whether the command went through."


class PlaceOrder(Action[Client]):
    EFFECT = Effect.PLACED

    body: OrderBody

    @classmethod
    def buying(cls, item_id: str) -> dict[str, object]:
        return {"body": {"items": [{"sku": item_id, "quantity": 1}]}}

    def request(self, client: Client) -> Request:
        return client.contract.request("place_order", body=_labelled(client, self.body, self.id))

    def receipt(self, client: Client, response: Response) -> Receipt:
        """A reply without the order's id leaves the command to the order list, which has it."""
        return Receipt([str(client.contract.read(response, wire.Created).id)])

    def look_up(self, lookup: OrderLookup, use: KeyUse) -> LookupResult:
        return _find([self.id], lookup, use)


class PlaceOrders(Action[Client]):
    EFFECT = Effect.PLACED

    orders: Annotated[list[OrderBody], FromJson, Field(min_length=1, max_length=50)]

    @property
    def references(self) -> list[str]:
        return [f"{self.id}:{index}" for index in range(len(self.orders))]

    def request(self, client: Client) -> Request:
        orders = [_labelled(client, *pair) for pair in zip(self.orders, self.references, strict=True)]
        return client.contract.request("place_orders", body=wire.Bulk(orders))

    def receipt(self, client: Client, response: Response) -> Receipt:
        created = client.contract.read(response, wire.BulkCreated).data
        if len(created) != len(self.orders):
            raise UnexpectedResponse(response, f"it names {len(created)} orders for the {len(self.orders)} sent")
        return Receipt([str(order.id) for order in created])

    def look_up(self, lookup: OrderLookup, use: KeyUse) -> LookupResult:
        return _find(self.references, lookup, use)


class Cancel(OrderAction[Client]):
    EFFECT = Effect.CANCELLED

    reason: str | None = None

    def request(self, client: Client) -> Request:
        return client.contract.request("cancel", id=self.order_id, body=wire.Cancellation(self.reason))

    def look_up(self, lookup: OrderLookup, use: KeyUse) -> LookupResult:
        status = lookup.status(self.order_id)
        if status and status not in wire.CONTRACT.statuses and use.first_sent_at:
            return LookupResult("unproven", _unclear(self.order_id, status))
        return LookupResult("done" if status == "cancelled" else "absent")


ACTIONS: dict[str, type[Action[Any]]] = {
    "place_order": PlaceOrder,
    "place_orders": PlaceOrders,
    "cancel": Cancel,
    "order_call": OrderCall[Client],
}
