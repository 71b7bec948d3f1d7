"""Chooses the variants and locations that a change in stock applies to, and builds its request."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from cardsync.errors import CardsyncError
from cardsync.shopify import queries
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.shapes import Node
from cardsync.shopify.variants import Stock
from cardsync.transport.messages import Request, Response


class Move(msgspec.Struct, frozen=True):
    """A change to a count of one inventory item at one location."""

    item_id: str
    location_id: str
    location: str
    delta: int
    variant_id: str = ""
    """Format 0002 didn't keep it."""


@dataclass(frozen=True)
class Placement:
    moves: tuple[Move, ...]
    short: int = 0
    """How many of the units to take the shop doesn't have."""
    available: int = 0
    """The SKU's count at all locations, before the change."""

    @property
    def hole(self) -> int:
        """How far below zero that count is."""
        return max(-self.available, 0)

    @property
    def change(self) -> int:
        return sum(move.delta for move in self.moves)


class NoPlace(CardsyncError):
    """The shop has no count that the change clearly belongs to."""


class _Group(Node, frozen=True):
    id: str


class _Payload(Node, frozen=True):
    inventory_adjustment_group: _Group


class _Adjusted(Node, frozen=True):
    inventory_adjust_quantities: _Payload


class _Variant(Node, frozen=True):
    id: str
    sku: str | None


class _Variants(Node, frozen=True):
    nodes: list[_Variant]


class _Found(Node, frozen=True):
    product_variants: _Variants


def place(stock: Stock, change: int) -> Placement:
    """`stock` has the variants of one SKU. Units are taken where they are, from one place if it has them all."""
    variants = [each for each in stock.variants.to_pylist() if each["tracked"]]
    if not variants:
        raise NoPlace("no variant with this SKU has its quantity tracked there")
    variants = [each for each in variants if any(each[location.id] is not None for location in stock.locations)]
    if not variants:
        raise NoPlace(f"it isn't stocked at {' or '.join(location.name for location in stock.locations)}")
    on_sale = [each for each in variants if each["on_sale"]]
    variants = on_sale or variants
    if len(variants) > 1 and (not on_sale or len(stock.inventory.rejected)):
        raise NoPlace(f"{len(variants)} variants have this SKU, and they may be different cards")

    levels = [(each, at) for at in stock.locations for each in variants if each[at.id] is not None]
    counts = [variant[at.id] for variant, at in levels]
    deltas = [0] * len(levels)
    if change > 0:
        # A count below zero is made good first.
        deltas[counts.index(min(counts)) if min(counts) < 0 else 0] = change
    else:
        for index in sorted(range(len(levels)), key=lambda index: counts[index] < -change):
            deltas[index] = -min(max(counts[index], 0), sum(deltas) - change)
        deltas[0] += change - sum(deltas)
    moves = [
        Move(variant["item_id"], at.id, at.name, delta, variant["id"])
        for (variant, at), delta in zip(levels, deltas, strict=True)
        if delta
    ]
    return Placement(tuple(moves), short=max(-change - max(sum(counts), 0), 0))


def available(stock: Stock) -> int:
    counts = [each[location.id] or 0 for each in stock.variants.to_pylist() for location in stock.locations]
    return sum(counts)


def net(moves: Iterable[Move]) -> list[Move]:
    """One move for each item and location at which these don't cancel out, in the order of their first."""
    levels: dict[tuple[str, str], Move] = {}
    for move in moves:
        level = (move.item_id, move.location_id)
        before = levels[level].delta if level in levels else 0
        levels[level] = replace(move, delta=before + move.delta)
    return [move for move in levels.values() if move.delta]


def put_back(earlier: Sequence[Move], units: int) -> Placement | None:
    """Return units to where these moves took them from, or None if they took fewer."""
    moves = []
    for taken in reversed(net(earlier)):
        if delta := min(max(-taken.delta, 0), units):
            moves.append(replace(taken, delta=delta))
            units -= delta
    return None if units else Placement(tuple(moves))


def reference(account: str, order_id: str) -> str:
    """What the shop's adjustment history shows as the cause."""
    return f"gid://cardsync/Order/{quote(f'{account}-{order_id}', safe='')}"


def search_variants(client: ShopifyClient, sku: str) -> list[str]:
    """The ids of the variants that have exactly this SKU. Shopify's search may not show the newest yet."""
    quoted = sku.replace("\\", "\\\\").replace('"', '\\"')
    found = client.fetch(queries.VARIANTS_OF_A_SKU, {"filter": f'sku:"{quoted}"'}, _Found)
    return [each.id for each in found.product_variants.nodes if (each.sku or "").strip() == sku]


def adjust_request(
    client: ShopifyClient,
    moves: Sequence[Move],
    reference: str,
    key: str,
    name: Literal["available", "reserved"] = "available",
) -> Request:
    """The same arguments give the same bytes, which Shopify compares when a key comes again."""
    is_a_rise = moves[0].delta > 0
    if name == "available":
        reason = "restock" if is_a_rise else "correction"
        document = {}
    else:
        reason = "reservation_created" if is_a_rise else "reservation_deleted"
        document = {"ledgerDocumentUri": reference}
    changes = [
        # A delta is right whatever else has sold meanwhile, so the present count is not compared.
        {
            "inventoryItemId": each.item_id,
            "locationId": each.location_id,
            "delta": each.delta,
            "changeFromQuantity": None,
            **document,
        }
        for each in moves
    ]
    given = {"name": name, "reason": reason, "referenceDocumentUri": reference, "changes": changes}
    return client.request(queries.ADJUST, {"input": given, "key": key}, only_reads=False)


def adjustment_id(client: ShopifyClient, response: Response) -> str:
    """Raises unless the reply says that the change was made."""
    return client.read(response, _Adjusted).inventory_adjust_quantities.inventory_adjustment_group.id
