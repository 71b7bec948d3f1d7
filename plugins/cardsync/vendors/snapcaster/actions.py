"""Snapcaster's commands."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cardsync.ledger.stores.commands import Restock
from cardsync.money import format_cents, to_cents
from cardsync.order import Order
from cardsync.transport.messages import Request
from cardsync.vendors.action import (
    Action,
    Amount,
    Body,
    Effect,
    FromJson,
    Name,
    NotAllowed,
    OrderAction,
    OrderCall,
    Row,
    Shipment,
)
from cardsync.vendors.client import Client
from cardsync.vendors.snapcaster import wire

# A spreadsheet saves a ticked box in its user's language.
_YES = ("yes", "y", "true", "1", "oui", "vrai", "ja", "wahr", "si", "sí", "verdadero")
_NO = ("no", "n", "false", "0", "non", "faux", "nein", "falsch", "falso")


class Line(Row):
    sku: Name
    quantity: int = Field(1, gt=0)


def _yes_or_no(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in (*_YES, *_NO):
        raise ValueError("it must be yes or no")
    return word in _YES


YesOrNo = Annotated[bool | None, BeforeValidator(_yes_or_no)]


class RefundedLine(Line):
    restock: YesOrNo = None
    """Given only where it differs from the row's."""


def _merged(lines: list[RefundedLine]) -> list[RefundedLine]:
    """One line to a SKU and an answer, sorted, so that the same cards are the same command however they were listed."""
    units: Counter[tuple[str, bool | None]] = Counter()
    for line in lines:
        units[line.sku, line.restock] += line.quantity
    in_order = sorted(units, key=lambda line: (line[0], str(line[1])))
    line_for = {(line.sku, line.restock): line for line in lines}
    return [line_for[each].model_copy(update={"quantity": units[each]}) for each in in_order]


class Fulfil(Shipment):
    def request(self, client: Client) -> Request:
        body = wire.Fulfilment(client.contract.their_status("shipped"), self.carrier, self.tracking_number)
        return client.contract.request("fulfil", id=self.order_id, body=body)


class Reversal(OrderAction[Client]):
    """A cancellation or a refund. Its `restock` and `lines` are for the shop's own stock, and are never sent."""

    reason: str | None = None
    restock: YesOrNo = None
    lines: Annotated[list[RefundedLine], FromJson, AfterValidator(_merged)] = Field([])

    @model_validator(mode="before")
    @classmethod
    def _line_from_columns(cls, row: dict[str, Any]) -> dict[str, Any]:
        line = {name: row[name] for name in Line.model_fields if name in row}
        if not line:
            return row
        if "lines" in row:
            raise ValueError("give either `lines` or `sku` and `quantity`, not both")
        if "sku" not in line:
            raise ValueError("a `quantity` needs the `sku` that it counts")
        return {name: value for name, value in row.items() if name not in line} | {"lines": [line]}

    @model_validator(mode="after")
    def _lines_need_restock(self) -> Self:
        if self.lines and self.restock is None:
            raise ValueError("it names cards but not whether they return to stock, so set `restock` to yes or no")
        return self

    @property
    def stock_effect(self) -> Restock | None:
        if self.restock is None:
            return None
        agreeing: Counter[str] = Counter()
        opposite: Counter[str] = Counter()
        for line in self.lines:
            units = agreeing if line.restock in (None, self.restock) else opposite
            units[line.sku] += line.quantity
        effect = Restock(restock=self.restock, lines=dict(agreeing) or None)
        if opposite:
            effect["opposite"] = dict(opposite)
        return effect

    def check_order(self, order: Order, ahead: Sequence[Action[Client]]) -> None:
        units = order.units
        for sku, quantity in self.named_units.items():
            if sku not in units:
                raise NotAllowed(f"{sku!r} isn't on the order, which has {', '.join(map(repr, units))}.")
            if quantity > units[sku]:
                raise NotAllowed(f"The order has {units[sku]} of {sku!r}, not {quantity}.")


class Cancel(Reversal):
    EFFECT = Effect.CANCELLED

    @property
    def needs_live_order(self) -> bool:
        return bool(self.lines)

    def request(self, client: Client) -> Request:
        return client.contract.request("cancel", id=self.order_id, body=wire.Cancellation(self.reason))


class Refund(Reversal):
    EFFECT = Effect.REFUNDED

    amount: Amount

    @property
    def amount_cents(self) -> int:
        return to_cents(self.amount)

    @property
    def needs_live_order(self) -> bool:
        return True

    def check_order(self, order: Order, ahead: Sequence[Action[Client]]) -> None:
        super().check_order(order, ahead)
        left = order.total_cents - order.refunded_cents - sum(each.amount_cents or 0 for each in ahead)
        if self.amount_cents > left:
            raise NotAllowed(f"{self.amount} is more than the {format_cents(left)} that is left on the order.")

    def request(self, client: Client) -> Request:
        return client.contract.request("refund", id=self.order_id, body=wire.Refund(self.amount_cents, self.reason))


class UpdateStore(Action[Client]):
    """Sets fields to stated values, so a resend is safe without a key."""

    KEYED = False

    body: Annotated[Body, Field(min_length=1)]

    @property
    def queue(self) -> str:
        return "store"

    def request(self, client: Client) -> Request:
        return client.contract.request("update_store", body=self.body)


class TestWebhook(Action[Client]):
    def request(self, client: Client) -> Request:
        return client.contract.request("test_webhook", body={})


class TestPurchase(Action[Client]):
    EFFECT = Effect.PLACED

    lines: Annotated[list[Line], FromJson, Field(min_length=1)]

    def request(self, client: Client) -> Request:
        lines = [wire.PurchaseLine(line.sku, line.quantity) for line in self.lines]
        return client.contract.request("test_purchase", body=wire.Purchase(lines))


ACTIONS: dict[str, type[Action[Any]]] = {
    "fulfil": Fulfil,
    "cancel": Cancel,
    "refund": Refund,
    "update_store": UpdateStore,
    "test_webhook": TestWebhook,
    "test_purchase": TestPurchase,
    "order_call": OrderCall[Client],
}
