"""What a snapshot of a Shopify shop holds, and how two reads become one: of each SKU, the later read counts."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.reader import Inventory
from cardsync.shopify.variants import Stock
from cardsync.stock.skus import among
from cardsync.tabular.text import TEXT

_TIME = pa.timestamp("us", "UTC")
_VARIANTS = pa.schema(
    {"sku": TEXT, "id": TEXT, "product_id": TEXT, "tracked": pa.bool_(), "created_at": _TIME, "patched_at": _TIME}
)
_VARIANT_ID = "gid://shopify/ProductVariant/"


@dataclass(frozen=True, eq=False)
class Shelf:
    inventory: Inventory
    variants: pa.Table
    """`sku`, `id`, `product_id`, `tracked`, `created_at`, and `patched_at`, when the SKU was last read by itself.

    A SKU that such a read found to have no variant left keeps a row without an `id`.
    """
    read_whole_at: datetime | None
    checked_to: datetime | None

    @classmethod
    def of(cls, stock: Stock) -> "Shelf":
        """The shelf that a bulk read saw."""
        return cls(stock.inventory, _with_every_column(stock.variants), stock.inventory.taken_at, stock.checked_to)

    def patched(self, read: Stock, ids: Collection[str]) -> "Shelf":
        """The shelf after a read of these variants, which has the time of that read."""
        read_at = read.inventory.taken_at
        ids = {*ids, *read.variants["id"].to_pylist()}
        skus = self._skus_read(read, ids)
        gone = skus.difference(read.variants["sku"].to_pylist())
        tombstones = pa.table({"sku": pa.array(sorted(gone), TEXT)})
        fresh = pa.concat_tables([_with_every_column(read.variants), _with_every_column(tombstones)])
        fresh = _with_patched_at(fresh, pa.repeat(pa.scalar(read_at, _TIME), len(fresh)))
        replaced = pc.or_(_is_in(self.variants["sku"], skus), _is_in(self.variants["id"], ids))
        variants = pa.concat_tables([self.variants.filter(pc.invert(replaced)), fresh])
        return replace(self, inventory=_with_rows_of(self.inventory, read.inventory, skus), variants=variants)

    def untracked(self) -> set[str]:
        """The SKUs of which Shopify counts no variant. Their 0 says nothing about the shelf."""
        is_tracked = self.variants["tracked"].fill_null(True)
        tracked = self.variants["sku"].filter(is_tracked)
        others = self.variants["sku"].filter(pc.invert(is_tracked))
        return set(others.filter(pc.invert(pc.is_in(others, tracked))).to_pylist())

    def agrees_with(self, read: Stock, ids: Collection[str]) -> bool:
        """Whether a read of these variants found nothing new."""
        skus = self._skus_read(read, ids)
        if among(self.inventory.rejected["sku"], skus).any() or len(read.inventory.rejected):
            return False
        if set(ids_of(self.variants, skus)) != set(ids_of(read.variants, skus)):
            return False
        return _rows_by_sku(self.inventory, skus) == _rows_by_sku(read.inventory, skus)

    def updated_from(self, newer: "Shelf") -> "Shelf":
        """This bulk read, with each SKU that was patched while it ran taken from `newer`. It gets `newer`'s time.

        The bulk read may have passed a card a minute before it sold, and must not bring it back.
        """
        began_at = self.inventory.taken_at
        if newer.read_whole_at and newer.read_whole_at > began_at:
            return newer
        patches = newer.variants.filter(pc.greater(newer.variants["patched_at"], pa.scalar(began_at, _TIME)))
        skus = _real_skus(patches["sku"].to_pylist())
        others = self.variants.filter(pc.invert(_is_in(self.variants["sku"], skus)))
        variants = pa.concat_tables([others, patches.filter(_is_in(patches["sku"], skus))])
        return replace(self, inventory=_with_rows_of(self.inventory, newer.inventory, skus), variants=variants)

    def variants_of(self, subjects: Collection[str]) -> set[str]:
        """The ids of the variants that these name. Each is the id of a variant or a product, or else a SKU."""
        named = pc.or_(_is_in(self.variants["product_id"], subjects), _is_in(self.variants["sku"], subjects))
        ids = set(self.variants["id"].filter(named).drop_null().to_pylist())
        return ids | {subject for subject in subjects if subject.startswith(_VARIANT_ID)}

    def skus_with_a_new_variant(self, read: Stock) -> set[str]:
        return _real_skus(new_variants(_with_every_column(read.variants), self.variants)["sku"].to_pylist())

    def units_of(self, subjects: Collection[str]) -> dict[str, int]:
        """The stock of each variant's SKU, which is 0 for a new variant. An unreadable row's is left out."""
        variants = self.variants.filter(_is_in(self.variants["id"], subjects))
        skus = {subject: subject for subject in subjects}
        skus.update(zip(variants["id"].to_pylist(), variants["sku"].to_pylist(), strict=True))
        rows = self.inventory.rows[among(self.inventory.rows["sku"], _real_skus(skus.values()))]
        units = dict(zip(rows["sku"], rows["quantity"], strict=True))
        unreadable = set(self.inventory.rejected["sku"])
        return {subject: int(units.get(sku, 0)) for subject, sku in skus.items() if sku not in unreadable}

    def count_of(self, sku: str) -> int | None:
        """None if the SKU's row doesn't tell: it is absent, not on sale, or below zero."""
        rows = self.inventory.rows
        its = rows[among(rows["sku"], [sku]) & is_for_sale(rows)]
        return int(its["quantity"].iloc[0]) if len(its) else None

    def _skus_read(self, read: Stock, ids: Collection[str]) -> set[str]:
        """The SKUs that these variants had, and those that they have now."""
        return _skus_of(self.variants, ids) | _real_skus(read.variants["sku"].to_pylist())


def is_for_sale(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Whether each row is in stock, or would be if it hadn't sold out."""
    return (rows["quantity"] > 0) | rows["sold_out"]


def stored_variants(table: pa.Table, taken_at: datetime) -> pa.Table:
    """A snapshot's file of variants as `Shelf` has them. Older files have only `sku` and `id`."""
    variants = _with_every_column(table)
    # A snapshot that a fast clock dated has been dated back since, and its file hasn't.
    latest = pa.scalar(taken_at, _TIME)
    is_too_late = pc.greater(variants["patched_at"], latest)
    return _with_patched_at(variants, pc.if_else(is_too_late, latest, variants["patched_at"]))


def ids_of(variants: pa.Table, skus: Collection[str]) -> list[str]:
    return list(variants["id"].filter(_is_in(variants["sku"], _real_skus(skus))).drop_null().to_pylist())


def new_variants(variants: pa.Table, known: pa.Table) -> pa.Table:
    """Those that are not among the `known`, or had another SKU there."""
    known = known.select(["sku", "id"]).filter(pc.is_in(known["id"], variants["id"].combine_chunks()))
    return variants.join(known, ["sku", "id"], join_type="left anti", use_threads=False)


def with_twins(variants: pa.Table, ids: Collection[str]) -> set[str]:
    """These ids, and those of the variants that share a SKU with one, since a SKU's stock is the sum of them all."""
    return {*ids, *ids_of(variants, _skus_of(variants, ids))}


def _skus_of(variants: pa.Table, ids: Collection[str]) -> set[str]:
    return _real_skus(variants["sku"].filter(_is_in(variants["id"], ids)).to_pylist())


def _real_skus(skus: Collection[str | None]) -> set[str]:
    return {sku for sku in skus if sku}


def _with_rows_of(base: Inventory, later: Inventory, skus: Collection[str]) -> Inventory:
    """The base at the later read's time, with that read's rows for these SKUs."""

    def combined(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([ours[~among(ours["sku"], skus)], theirs[among(theirs["sku"], skus)]], ignore_index=True)

    rows = combined(base.rows, later.rows)
    rejected = combined(base.rejected, later.rejected)
    return replace(base, rows=rows, rejected=rejected, taken_at=later.taken_at)


def _rows_by_sku(inventory: Inventory, skus: Collection[str]) -> object:
    return inventory.rows[among(inventory.rows["sku"], skus)].set_index("sku").to_dict("index")


def _with_every_column(table: pa.Table) -> pa.Table:
    columns = []
    for field in _VARIANTS:
        if field.name in table.column_names:
            columns.append(table[field.name].cast(field.type))
        else:
            columns.append(pa.nulls(len(table), field.type))
    return pa.table(columns, schema=_VARIANTS)


def _with_patched_at(variants: pa.Table, times: pa.Array | pa.ChunkedArray) -> pa.Table:
    return variants.drop_columns("patched_at").append_column("patched_at", times)


def _is_in(texts: pa.ChunkedArray, wanted: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(texts.cast(TEXT), pa.array(list(wanted), TEXT))
