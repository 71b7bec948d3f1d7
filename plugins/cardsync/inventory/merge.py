"""One row for each SKU. Rows that share a SKU are added up where they agree, and all rejected where they don't."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.columns import CARD, DETAILS
from cardsync.inventory.groups import any_in_group, first_rows
from cardsync.inventory.rows import Count, Fault, Rows
from cardsync.tabular.text import TEXT, Codes, Distinct, Flags, Numbers, Text, blank, flags, joined, to_frame


@dataclass(frozen=True)
class Merged:
    accepted: pd.DataFrame
    rejected: pd.DataFrame
    below_zero: Flags
    """For each accepted row, whether it has no stock and the till's count is negative."""


def disagreements(rows: Rows, marks: Mapping[str, Text]) -> list[Fault]:
    """Faults for rows that share a SKU but differ in card, in price or in a filled cell of the `marks` columns."""
    if rows.groups is None:
        return []
    # A row that is not on sale, such as a draft, can't conflict with one that is.
    compared = rows.on_sale & ~blank(rows.texts["sku"])
    stocked = any_in_group(rows.groups, rows.units > 0)
    claims = [(name, rows.texts[name], compared) for name in CARD]
    claims += [(name, pc.utf8_lower(column), compared & ~blank(column)) for name, column in marks.items()]
    claims.append(("price", pa.chunked_array([rows.cents]), compared & (rows.cents > 0)))
    faults = []
    leaders = first_rows(rows.groups, compared)
    for name, column, stated in claims:
        first = leaders if stated is compared else first_rows(rows.groups, stated)
        followers = np.flatnonzero(stated & (first != np.arange(len(first))))
        if len(followers):
            differs = np.zeros(len(first), dtype=bool)
            differs[followers] = flags(pc.not_equal(column.take(followers), column.take(first[followers])))
            faults.append(repeat_fault(rows, name, any_in_group(rows.groups, differs) & rows.used, stocked))
    return faults


def repeat_fault(rows: Rows, about: str, conflicting: Flags, rejects: Flags) -> Fault:
    reason = f"the SKU is repeated with another {about.replace('_', ' ')}"
    return Fault.of(about, conflicting, rows.texts.get(about, rows.texts["sku"]), reason, rejects)


def merge(rows: Rows, origins: Text | None = None) -> Merged:
    """The accepted and the rejected rows. `origins` names the source of each row, where there are several."""
    usable = rows.used.copy()
    flawed = np.zeros_like(rows.used)
    found = []
    for fault in rows.faults:
        flawed[fault.rows] = True
        # A row keeps the first reason that it is given.
        found.append(fault.only(fault.rejects & usable[fault.rows]))
        usable[found[-1].rows] = False
    totals = rows.units
    unknown = rows.counts == Count.UNREADABLE
    sold_out = rows.counts == Count.EXACTLY_ZERO
    below_zero = rows.counts == Count.BELOW_ZERO
    doubtful = rows.on_sale & (flawed | below_zero | (rows.counts == Count.OTHER))
    if (groups := rows.groups) is not None:
        # The other rows of a rejected SKU would list only part of its stock.
        incomplete = usable & any_in_group(groups, rows.used & ~usable)
        found.append(
            Fault.of("row", incomplete, rows.texts["sku"], "another row with this SKU was rejected", incomplete)
        )
        usable &= ~incomplete
        totals = np.bincount(groups, rows.units).astype(np.int64)[groups]
        unknown, sold_out, doubtful = (any_in_group(groups, each) for each in (unknown, sold_out, doubtful))
        below_zero = any_in_group(groups, below_zero)
        leaders = first_rows(groups, usable)
        for better in rows.on_sale, rows.units > 0:
            leaders = first_rows(groups, usable & better, leaders)
        usable &= leaders == np.arange(len(leaders))

    columns = {
        **{name: rows.texts[name] for name in ("sku", *CARD)},
        "price_cents": rows.cents,
        "quantity": totals,
        "sold_out": sold_out & ~doubtful,
        **{name: rows.texts[name] for name in DETAILS if name in rows.texts},
        **rows.market_prices,
    }
    if "bin" in columns and groups is not None:
        columns["bin"] = _all_bins(rows.texts["bin"], groups, rows.units > 0)
    if not usable.all():
        columns = {name: c[usable] if isinstance(c, np.ndarray) else c.filter(usable) for name, c in columns.items()}
    report = _report(rows, found, totals, unknown, origins)
    return Merged(to_frame(columns), report, (below_zero & (totals == 0))[usable])


def _all_bins(bins: Text, groups: Codes, in_stock: Flags) -> Text:
    """For each row, every bin in which its SKU has stock, as in `Box 1, Case`. A sold-out SKU keeps its own."""
    stocked = in_stock & ~blank(bins)
    pairs = pa.table({"group": groups[stocked], "bin": bins.filter(stocked)})
    # Threads would put a SKU's bins in another order each time, which would look like a changed row.
    pairs = pairs.group_by(["group", "bin"], use_threads=False).aggregate([])
    lists = pairs.group_by("group", use_threads=False).aggregate([("bin", "list")])
    names = pc.binary_join(lists["bin_list"].cast(pa.list_(pa.string())), ", ").cast(TEXT)
    return pc.coalesce(names.take(pc.index_in(groups, lists["group"])), bins)


def _report(rows: Rows, faults: list[Fault], totals: Numbers, unknown: Flags, origins: Text | None) -> pd.DataFrame:
    places = np.concatenate([fault.rows for fault in faults])
    order = np.argsort(places)
    rejected = np.zeros(len(rows.lines), dtype=bool)
    rejected[places] = True
    values = pa.chunked_array([chunk for fault in faults for chunk in fault.values.chunks], TEXT).take(order)
    reasons = pa.chunked_array([chunk for fault in faults for chunk in fault.reasons.chunks], TEXT).take(order)
    skus = rows.texts["sku"].filter(rejected)
    names = rows.texts["name"].filter(rejected)
    sources: Codes = np.zeros(len(places), np.int32)
    if origins is not None:
        reasons = joined([origins.filter(rejected), reasons], ": ")
        sources = Distinct(origins.filter(rejected)).codes
    nameless = blank(skus)
    report = to_frame({"line": rows.lines[rejected], "sku": skus, "value": values, "reason": reasons, "name": names})
    report["quantity"] = pd.arrays.IntegerArray(totals[rejected], unknown[rejected] | nameless)
    report["may_be_listed"] = nameless & rows.cardlike[rejected]
    return report.iloc[np.lexsort((rows.lines[rejected], sources))].reset_index(drop=True)
