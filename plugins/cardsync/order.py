"""An order, in the one form that every vendor's is turned into."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import msgspec

NAMELESS = "(no id)"
SHIPPED = ("shipped", "delivered")
ENDED = ("cancelled", "refunded")
SALE_STATUSES = ("paid", *SHIPPED, *ENDED)
UNLISTED = "unlisted"
"""Our status for a pending order that the vendor no longer lists."""


class Order(NamedTuple):
    """The columns of cardsync_orders, and its lines. Nothing about the buyer is read."""

    order_id: str
    status: str
    currency: str
    total_cents: int
    refunded_cents: int
    created_at: datetime
    updated_at: datetime
    shipped_at: datetime | None
    kind: str | None
    reference: str | None
    """Our own name for the order: '' if it has none, and None if the vendor doesn't say."""
    fee_cents: int | None
    net_cents: int | None
    """What the vendor keeps and what it pays out, where it says."""
    lines: list[tuple[str, int, int]]
    """The SKU, quantity and unit price in cents of each line."""
    refunded_unshipped_cents: int = 0
    """The refunds that were seen before it shipped, which may be for cards that were never packed."""
    label: str | None = None
    """What the marketplace calls it in front of its sellers, where that isn't its id."""

    @property
    def units(self) -> Counter[str]:
        """By SKU."""
        units: Counter[str] = Counter()
        for sku, quantity, _ in self.lines:
            units[sku] += quantity
        return units


class LineState(NamedTuple):
    """What has become of a line's units. The first four add up to what was ordered."""

    to_ship: int = 0
    shipped: int = 0
    returned: int = 0
    """Back in stock."""
    gone: int = 0
    """They will never ship, and are not in stock."""
    in_doubt: int = 0
    """Of those that count as shipped or gone, how many may be on the shelf after all. A person is asked."""

    @classmethod
    def by_status(cls, order: Order, units: int) -> "LineState":
        """The state of a line of which nothing is known but its order's status."""
        if order.shipped_at or order.status in SHIPPED:
            return cls(shipped=units)
        if order.status == "cancelled":
            return cls(returned=units)
        if order.status == "refunded":
            return cls(gone=units)
        return cls(to_ship=units)


class OrderSummary(NamedTuple):
    """All that some vendors' lists say of an order."""

    order_id: str
    status: str
    created_at: datetime


@dataclass(frozen=True)
class MalformedOrder:
    order_id: str
    skus: frozenset[str]
    problem: str

    @classmethod
    def salvage(cls, raw: bytes, id_field: str, sku_field: str | None, problem: str) -> "MalformedOrder":
        """Keep the id and the SKUs, wherever they can still be made out."""
        try:
            value = msgspec.json.decode(raw)
        except (ValueError, RecursionError):
            value = None
        order_id = _text(value.get(id_field)) if isinstance(value, dict) else None
        nameless = f"{NAMELESS} {hashlib.sha256(raw).hexdigest()[:12]}"
        return cls(order_id or nameless, frozenset(_values_of(sku_field, value)), problem)


def _text(value: object) -> str | None:
    return str(value)[:500] if isinstance(value, str | int) else None


def _values_of(name: str | None, value: object) -> list[str]:
    """The field's values at any depth. It doesn't recurse, since a reply may be nested deeper than Python's stack."""
    found = []
    unvisited = [value]
    while unvisited:
        inner = unvisited.pop()
        if isinstance(inner, list):
            unvisited += inner
        elif isinstance(inner, dict):
            unvisited += inner.values()
            if text := _text(inner.get(name)):
                found.append(text)
    return found
