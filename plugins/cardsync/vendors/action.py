"""What a command asks a vendor to do. Each subclass is one `action`, and its fields are the row's columns."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar

import msgspec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationInfo,
)

from cardsync.errors import CardsyncError
from cardsync.ledger.stores.commands import Restock
from cardsync.money import format_cents, read_amount
from cardsync.order import ENDED, Order
from cardsync.transport.messages import Request, Response, UnexpectedResponse
from cardsync.vendors.client import Client
from cardsync.vendors.contract import segment

C = TypeVar("C", bound=Client)


def _amount(value: object, info: ValidationInfo) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("it must be an amount, like 5.00")
    amount = read_amount(value if isinstance(value, str) else f"{value:.6f}")
    if amount.currency not in (None, info.context):
        raise ValueError(f"it is in {amount.currency}, and the vendor's amounts are in {info.context}")
    if round(amount.value, 6) != round(amount.value, 2):
        raise ValueError(f"{str(value)!r} has a fraction of a cent, and an amount is never rounded")
    if not 0 < (cents := amount.cents) <= 10**10:
        raise ValueError("it must be above zero, and at most 100 million")
    return format_cents(cents)


def _parsed(value: object) -> object:
    """The value, decoded if it is text, as JSON is in a file's cell."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError("it must be JSON, with double quotes around names and texts") from None


def _no_dots(text: str) -> str:
    if text in (".", ".."):
        raise ValueError("it must be an id")
    return text


Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
OrderId = Annotated[Name, AfterValidator(_no_dots)]
Amount = Annotated[str, BeforeValidator(_amount)]
"""As in `5.00`. The validation context is the vendor's currency."""
FromJson = BeforeValidator(_parsed)
Body = Annotated[dict[str, JsonValue], FromJson]


class Effect(StrEnum):
    """What the order must show once the command has succeeded."""

    PLACED = "placed"
    SHIPPED = "shipped"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"


class NotAllowed(CardsyncError):
    """The command is refused before it is sent."""


@dataclass(frozen=True)
class Receipt:
    """The vendor's ids for what a command did. The rest of a reply may name a buyer, and isn't kept."""

    order_ids: Sequence[str] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None


@dataclass(frozen=True)
class LookupResult:
    """What the vendor's order list says about a command."""

    verdict: Literal["done", "reversed", "running", "absent", "unproven", "invisible"]
    """`unproven`: the list should tell, but can't. `invisible`: this kind of command never shows in it."""
    detail: str = ""
    order_ids: Sequence[str] = ()


@dataclass(frozen=True)
class KeyUse:
    key: str
    generation: int
    first_sent_at: datetime | None


class OrderLookup(Protocol):
    """The account's orders, just brought up to date."""

    def status(self, order_id: str) -> str | None: ...

    def named(self, references: Sequence[str]) -> Sequence[Order]:
        """The orders that carry one of our references."""

    def inconclusive_reason(self, sent_at: datetime | None) -> str | None:
        """Why an order of ours could be there without being recognised, if it could."""


class Row(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )


class Action(Row, Generic[C]):
    KEYED: ClassVar[bool] = True
    EFFECT: ClassVar[Effect | None] = None

    id: Name
    action: str

    @classmethod
    def buying(cls, item_id: str) -> dict[str, object] | None:
        """The fields that buy one of the catalog's item, if this is the action that buys from it."""
        return None

    @property
    def order(self) -> str | None:
        return None

    @property
    def queue(self) -> str | None:
        """Commands in one queue are sent in their order."""
        return self.order and f"order {self.order}"

    @property
    def amount_cents(self) -> int | None:
        return None

    @property
    def stock_effect(self) -> Restock | None:
        """Whether the order's cards return to stock, if the row says."""
        return None

    @property
    def named_units(self) -> Counter[str]:
        """By SKU, the units that `stock_effect` names."""
        effect = self.stock_effect
        return Counter(effect["lines"]) + Counter(effect.get("opposite")) if effect else Counter()

    @property
    def units_kept_out(self) -> Counter[str]:
        """Those of the `named_units` that don't return to stock."""
        effect = self.stock_effect
        if effect is None:
            return Counter()
        return Counter(effect.get("opposite") if effect["restock"] else effect["lines"])

    @property
    def summary(self) -> str:
        """For logs, so it leaves out the bodies and reasons that may name a buyer."""
        amount = f" for {format_cents(self.amount_cents)}" if self.amount_cents else ""
        return f"{self.action} {self.id!r}{amount}{f' on the order {self.order!r}' if self.order else ''}"

    def request(self, client: C) -> Request:
        raise NotImplementedError

    def check(self, client: C, ahead: Sequence["Action[C]"]) -> float:
        """Return the seconds to wait before the first send, or raise NotAllowed or RetryLater. It only reads.

        A command that may have run is never checked. `ahead` is for a preview: the commands of the same queue that
        a real run would have sent by now, whose effects the vendor doesn't show.
        """
        return 0

    @property
    def needs_live_order(self) -> bool:
        """Whether its order is read, and given to `check_order`, before the first send."""
        return False

    def check_order(self, order: Order, ahead: Sequence["Action[C]"]) -> None:
        """Raise NotAllowed unless the order, as it is now, allows the command."""

    def receipt(self, client: C, response: Response) -> Receipt:
        created: Any = client.contract.read_if(response, client.CREATED)
        if created is None:
            _require_success(client, response)
            return Receipt()
        placed = self.EFFECT is Effect.PLACED
        return Receipt([str(created.id)]) if placed else Receipt(facts={"id": created.id})

    def earlier_receipt(self, client: C) -> Receipt | None:
        """Once a resend has been refused, the receipt of an earlier attempt, if the vendor shows that one worked."""
        return None

    def look_up(self, lookup: OrderLookup, use: KeyUse) -> LookupResult:
        return LookupResult("invisible", "The order list can't show whether this kind of command ran.")


class OrderAction(Action[C]):
    order_id: OrderId

    @property
    def order(self) -> str:
        return self.order_id


class Shipment(OrderAction[Client]):
    """Marks an order as shipped."""

    EFFECT = Effect.SHIPPED

    carrier: Name | None = None
    tracking_number: Name | None = None

    def check(self, client: Client, ahead: Sequence[Action[Client]]) -> float:
        if re.fullmatch(r"[0-9]([.,][0-9]+)?E\+[0-9]+", self.tracking_number or "", re.IGNORECASE):
            raise NotAllowed(
                f"A spreadsheet has cut the tracking number down to {self.tracking_number}. "
                "Format its column as text, and type the number again."
            )
        return 0

    @property
    def needs_live_order(self) -> bool:
        return True

    def check_order(self, order: Order, ahead: Sequence[Action[Client]]) -> None:
        # One that has only shipped may still be given its tracking number.
        if order.status in ("delivered", *ENDED):
            raise NotAllowed(f"The order is {order.status}.")


class OrderCall(OrderAction[C]):
    """Any other keyed operation on an order. `path` is what follows the order's own path."""

    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    path: Annotated[str, Field(pattern=r"^/?([A-Za-z0-9_-][A-Za-z0-9_.:-]*/?)*$")]
    body: Body = Field(default_factory=dict)

    def request(self, client: C) -> Request:
        order = client.contract.request("order", id=self.order_id).path
        parts = map(segment, re.findall("[^/]+", self.path))
        return Request(self.method, "/".join([order, *parts]), body=msgspec.json.encode(self.body))


def _require_success(client: Client, response: Response) -> None:
    """Raise unless a 2xx without an id comes from the vendor and says that the command ran."""
    if response.status == 204 or (not response.content and response.correlation_id):
        return
    try:
        body = msgspec.json.decode(response.content, type=dict)
    except (ValueError, RecursionError):
        raise UnexpectedResponse(response, "it isn't a JSON object") from None
    says_no = body.get("error") or body.get("errors") or body.get("success") is False or body.get("ok") is False
    if says_no or client.read_error(client.contract, response):
        raise UnexpectedResponse(response, "its status says success, but its body is an error")
