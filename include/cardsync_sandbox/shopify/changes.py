"""Searches for the variants and products that have changed, and for the events that tell of deleted ones."""

import re
from datetime import UTC, datetime

from cardsync_sandbox.shopify.stock import Product, Stock, gid
from cardsync_sandbox.wire import Json, stamp


def searched_since(query: str, field: str) -> datetime:
    """The earliest time that a search asks for. A filter that Shopify doesn't understand is ignored."""
    found = re.search(rf"\b{field}:>='([^']+)'", query)
    return datetime.fromisoformat(found[1]) if found else datetime.min.replace(tzinfo=UTC)


def searched_before(query: str, field: str) -> datetime:
    found = re.search(rf"\b{field}:<'([^']+)'", query)
    return datetime.fromisoformat(found[1]) if found else datetime.max.replace(tzinfo=UTC)


class CatalogChanges:
    def __init__(self, stock: Stock) -> None:
        self._stock = stock
        self._deleted_at: dict[int, datetime] = {}

    def variants(self, query: str) -> list[Json]:
        if quoted := re.fullmatch(r'sku:"((?:[^"\\]|\\.)*)"', query):
            return self._like(re.sub(r"\\(.)", r"\1", quoted[1]))
        since = searched_since(query, "updated_at")
        return [
            {"id": gid("ProductVariant", variant.number), "updatedAt": _whole_seconds(variant.updated_at)}
            for variant in self._stock.variants.values()
            if variant.updated_at >= since
        ]

    def _like(self, sku: str) -> list[Json]:
        """The search isn't exact, so it also finds longer SKUs."""
        return [
            {"id": gid("ProductVariant", variant.number), "sku": variant.sku}
            for variant in self._stock.variants.values()
            if sku.lower() in (variant.sku or "").lower()
        ]

    def products(self, query: str) -> list[Json]:
        """A change of stock counts as a change of the product, as the schema says."""
        since = searched_since(query, "updated_at")
        changed: dict[str, datetime] = {}
        for variant in self._stock.variants.values():
            product = variant.product
            edited_at = product.updated_at if isinstance(product, Product) else variant.updated_at
            updated_at = max([edited_at, *(level.updated_at for level in variant.levels.values())])
            if updated_at >= changed.get(variant.product_id, since):
                changed[variant.product_id] = updated_at
        return [{"id": product_id, "updatedAt": _whole_seconds(at)} for product_id, at in changed.items()]

    def events(self, query: str) -> list[Json]:
        """A variant is deleted by taking it out of `variants`. That is dated by the first search after it."""
        stock, since = self._stock, searched_since(query, "created_at")
        for number in sorted(stock.ever_added.keys() - stock.variants.keys()):
            self._deleted_at.setdefault(number, stock.now())
        recent = {number: at for number, at in self._deleted_at.items() if at >= since}
        remaining = {variant.product_id for variant in stock.variants.values()} if recent else set()
        events = []
        for number, deleted_at in recent.items():
            product_id = stock.ever_added[number].product_id
            subject = gid("ProductVariant", number) if product_id in remaining else product_id
            event = {"id": gid("BasicEvent", number), "createdAt": _whole_seconds(deleted_at), "subjectId": subject}
            events.append(event)
        return events


def _whole_seconds(moment: datetime) -> str:
    return stamp(moment.replace(microsecond=0))
