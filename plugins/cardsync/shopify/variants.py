"""Turns Shopify's variants into the columns of its product export, so that one reader understands the cards of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import BELOW_ZERO
from cardsync.inventory.layout import lay_out
from cardsync.inventory.merge import merge
from cardsync.inventory.parse import parse
from cardsync.inventory.reader import Inventory
from cardsync.inventory.rows import Rows
from cardsync.settings.inventory import InventorySource
from cardsync.shopify import bulk, queries
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.shapes import Location, Node
from cardsync.tabular import limits
from cardsync.tabular.text import TEXT, Text, release_memory, spread
from cardsync.tabular.typed import table_of

_OPTIONS = 3
_BLOCK_BYTES = 8 * limits.MIB
# A query may cost 1,000 points, and half of the smallest bucket is 500. The list of locations may cost a hundred. A
# variant costs four, and two more for each location.
_POINTS_PER_QUERY = 400
_MOMENT = pa.timestamp("us", "UTC")
# Shopify's clock is known only from the Date of its replies, in whole seconds.
_CLOCK_ERROR = timedelta(seconds=5)
_NOT_STOCKED = "not stocked"


@dataclass(frozen=True, eq=False)
class Stock:
    inventory: Inventory
    locations: Sequence[Location]
    variants: pa.Table
    """A row for each variant: `sku` as the inventory has it, `id`, `product_id`, `item_id`, `tracked`, `on_sale`,
    `created_at`, and under each location's id what is available there, which is null where it isn't stocked."""
    checked_to: datetime | None = None
    """When a read of the whole shop began, on Shopify's clock."""


class _Locations(Node, frozen=True):
    nodes: list[Location]


class _Nodes(Node, frozen=True):
    nodes: list[dict[str, Any] | None]
    locations: _Locations


@dataclass(frozen=True)
class StockReader:
    client: ShopifyClient
    source: InventorySource
    locations: Sequence[Location]
    online_store: str | None
    """It is looked up when the reader is opened, so that no sale waits for that."""

    @classmethod
    def open(cls, client: ShopifyClient, source: InventorySource) -> "StockReader":
        """Raises unless the app has the scopes for reading, and the shop has the locations."""
        client.require_scopes()
        # The watcher keeps a client for an hour, and a location may be added in that time.
        client.forget_locations()
        return cls(client, source, client.chosen_locations(source.locations), client.online_store)

    def at_known_locations(self) -> "StockReader":
        """This reader, with the locations as its client last saw them."""
        return replace(self, locations=self.client.chosen_locations(self.source.locations))

    @property
    def origin(self) -> str:
        return f"{self.client.shop.myshopify_domain} ({', '.join(each.name for each in self.locations)})"

    def everything(self) -> Stock:
        """A full read that waits for as long as it takes, for the command line."""
        started_at = self.client.clock.now()
        operation = bulk.wait_for(self.client, bulk.start(self.client, self.locations), bulk.LONGEST_READ)
        if operation is None:
            raise bulk.ReadFailed("took too long")
        return self.result_of(operation, started_at)

    def result_of(self, operation: bulk.Operation, started_at: datetime) -> Stock:
        with bulk.download(self.client, operation) as path:
            stock = self.from_file(path, operation.variants, started_at)
        return replace(stock, checked_to=operation.created_at)

    def from_file(self, path: Path, count: int, started_at: datetime) -> Stock:
        """`count` is how many variants Shopify says that the file has."""
        limits.check_shape(count)
        with pa.OSFile(str(path)) as file:
            stock = self._stock(file, count, started_at)
        if count and all(stock.variants[each.id].null_count == count for each in self.locations):
            raise CardsyncError(
                f"None of the {count:,} variants of {self.origin} is stocked there, so the read was not used. Under "
                "`locations`, name those that have the cards."
            )
        return stock

    def some(self, variant_ids: Sequence[str]) -> Stock:
        """These variants as they are now, without those that have been deleted."""
        stock = self._some(variant_ids)
        reader = self.at_known_locations()
        if reader.locations != self.locations:
            # Staff have opened a location, and the copies that seem to be gone may have moved there.
            return reader._some(variant_ids)
        return stock

    def _some(self, variant_ids: Sequence[str]) -> Stock:
        started_at = self.client.clock.now()
        lines = []
        document = queries.some_variants([location.id for location in self.locations], self.online_store)
        size = max(_POINTS_PER_QUERY // (4 + 2 * len(self.locations)), 1)
        for start in range(0, len(variant_ids), size):
            reply = self.client.fetch(document, {"ids": variant_ids[start : start + size]}, _Nodes)
            self.client.notice_locations(reply.locations.nodes)
            lines += [msgspec.json.encode(node) for node in reply.nodes if node]
        return self._stock(pa.BufferReader(b"\n".join(lines)), len(lines), started_at)

    def _stock(self, lines: pa.NativeFile, count: int, taken_at: datetime) -> Stock:
        shops_time = self.client.shop_time
        columns, variants = _columns(_parsed(lines, count, len(self.locations)), self.locations, shops_time)
        table = table_of(list(columns), list(columns.values()))
        del columns
        source = self.source.model_copy(update={"format": "shopify", "locations": ()})
        places = {each.id: table.header.index(each.id) for each in self.locations}
        layout = replace(lay_out(table, source, alone=False), locations=places)
        rows = parse(table, layout, source, taken_at.date()).rows
        del table
        merged = merge(rows)
        _deduct_what_is_owed(merged.accepted, rows, [variants[each.id] for each in self.locations])
        currency = self.client.shop.currency_code
        inventory = Inventory(merged.accepted, merged.rejected, currency, taken_at, self.origin, "shopify")
        variants = variants.append_column("sku", rows.texts["sku"]).append_column("on_sale", [rows.on_sale])
        release_memory()
        return Stock(inventory, self.locations, variants)


def _parsed(lines: pa.NativeFile, count: int, locations: int) -> pa.Table:
    level = pa.struct({"quantities": pa.list_(pa.struct({"quantity": pa.int64()}))})
    product = {
        **dict.fromkeys(("id", "handle", "title", "status", "publishedAt", "productType", "vendor"), TEXT),
        "tags": pa.list_(TEXT),
        "isGiftCard": pa.bool_(),
    }
    item = {"id": TEXT, "tracked": pa.bool_(), "requiresShipping": pa.bool_()}
    schema = pa.schema(
        {
            **dict.fromkeys(("id", "sku", "barcode", "price", "createdAt"), TEXT),
            **dict.fromkeys(("requiresComponents", "publishedOnPublication"), pa.bool_()),
            "selectedOptions": pa.list_(pa.struct({"name": TEXT, "value": TEXT})),
            "product": pa.struct(product),
            "inventoryItem": pa.struct(item | {queries.level_alias(place): level for place in range(locations)}),
        }
    )
    how = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        table = (
            pyarrow.json.read_json(lines, pyarrow.json.ReadOptions(block_size=_BLOCK_BYTES), how)
            if lines.size()
            else schema.empty_table()
        )
    except pa.ArrowInvalid as error:
        raise bulk.ReadFailed(f"is damaged ({str(error)[:200]})") from None
    if len(table) != count:
        raise bulk.ReadFailed(f"has {len(table):,} of its {count:,} variants")
    return table.flatten()


def _columns(nodes: pa.Table, locations: Sequence[Location], now: datetime) -> tuple[dict[str, Text], pa.Table]:
    """The export's columns, with one more for each location, and what a write-back needs to know of each variant."""

    def required(name: str) -> pa.ChunkedArray:
        if nodes[name].null_count:
            raise bulk.ReadFailed(f"has a variant without `{name}`")
        return nodes[name]

    def worded(flags: pa.ChunkedArray, no: str, yes: str) -> Text:
        return spread([no, yes], flags.to_numpy().astype(np.int8))

    tags = pc.binary_join(required("product.tags"), pa.scalar(", ", TEXT))
    if tags.null_count:
        raise bulk.ReadFailed("has a tag that is null")
    # A bundle's count is worked out from its components, which are listed themselves.
    has_own_count = pc.and_not(required("inventoryItem.tracked"), nodes["requiresComponents"].fill_null(False))
    columns = {
        "Handle": required("product.handle"),
        "Title": required("product.title"),
        "Status": required("product.status"),
        "Vendor": required("product.vendor"),
        "Type": required("product.productType"),
        "Tags": tags,
        "Published": worded(_published(nodes, now), "false", "true"),
        "Gift Card": worded(required("product.isGiftCard"), "", "true"),
        "Variant SKU": nodes["sku"].fill_null(""),
        "Variant Barcode": nodes["barcode"].fill_null(""),
        "Variant Price": required("price"),
        "Variant Inventory Tracker": worded(has_own_count, "", "shopify"),
        "Variant Requires Shipping": worded(required("inventoryItem.requiresShipping"), "false", ""),
    }
    for place in range(_OPTIONS):
        option = _element(required("selectedOptions"), place)
        for part in "name", "value":
            columns[f"Option{place + 1} {part.title()}"] = pc.struct_field(option, part).fill_null("")

    variants = {
        "id": required("id"),
        "product_id": nodes["product.id"],
        "item_id": required("inventoryItem.id"),
        "tracked": nodes["inventoryItem.tracked"],
        "created_at": _moments(required("createdAt"), "createdAt"),
    }
    for place, location in enumerate(locations):
        level = nodes[f"inventoryItem.{queries.level_alias(place)}"]
        available = pc.struct_field(_element(pc.struct_field(level, "quantities"), 0), "quantity")
        if available.null_count != level.null_count:
            raise bulk.ReadFailed(f"has a variant at {location.name} without its available quantity")
        variants[location.id] = available
        columns[location.id] = available.cast(TEXT).fill_null(_NOT_STOCKED)
    return columns, pa.table(variants)


def _published(nodes: pa.Table, now: datetime) -> pa.ChunkedArray:
    """Whether the online store shows each variant. A product may be scheduled, and a variant hidden by itself."""
    since = _moments(nodes["product.publishedAt"], "publishedAt")
    has_begun = pc.less_equal(since, pa.scalar(now + _CLOCK_ERROR, _MOMENT)).fill_null(False)
    return pc.and_(has_begun, nodes["publishedOnPublication"].fill_null(True))


def _moments(texts: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    try:
        return texts.cast(_MOMENT)
    except pa.ArrowInvalid:
        raise bulk.ReadFailed(f"has a `{name}` that is not a time") from None


def _element(lists: pa.ChunkedArray, place: int) -> pa.ChunkedArray:
    """Each list's element at this place, or null where it has none. Arrow's own kernel fails on those."""
    chunks = []
    for chunk in lists.chunks:
        offsets = chunk.offsets.to_numpy()
        places = offsets[:-1] + place
        chunks.append(chunk.values.take(pa.array(places, mask=places >= offsets[1:])))
    return pa.chunked_array(chunks, lists.type.value_type)


def _deduct_what_is_owed(accepted: pd.DataFrame, rows: Rows, levels: Sequence[pa.ChunkedArray]) -> None:
    """A count below zero is a card that a buyer is waiting for, so it comes off the SKU's other locations and twins."""
    owed = sum(-level.fill_null(0).to_numpy().clip(max=0) for level in levels) * rows.on_sale
    accepted[BELOW_ZERO] = 0
    if owed.any():
        by_sku = pd.Series(owed[owed > 0]).groupby(rows.texts["sku"].filter(owed > 0).to_numpy()).sum()
        units = accepted["quantity"].to_numpy()
        left = units - by_sku.reindex(accepted["sku"], fill_value=0).to_numpy()
        accepted["sold_out"] |= (units > 0) & (left == 0)
        accepted["quantity"] = left.clip(min=0)
        accepted[BELOW_ZERO] = (-left).clip(min=0)
