"""The export of WooCommerce's own product exporter, with its headers in English."""

import html
import operator
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.inventory.formats.storefront import add_cards, complete_cards, game_in, read_options
from cardsync.inventory.formats.titles import reading_titles
from cardsync.tabular.table import key
from cardsync.tabular.text import (
    Codes,
    Distinct,
    Numbers,
    Text,
    all_blank,
    blank,
    combinations,
    either,
    flags,
    has_any,
    holds,
    joined,
    numeric_ids,
    only_in,
    repeated,
    replaced,
    tidy_cell,
    without_apostrophe,
)

_SPREADSHEETS_DAY_ZERO = date(1899, 12, 30)
_ATTRIBUTES = range(1, 9)
_TELLS_PRINTINGS_APART = re.compile(r"cond|grade|finish|foil|holo|printing|edition|lang|signed|altered", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_LIST = re.compile(r"(?<!\\),")


class _Attribute(NamedTuple):
    name: str
    value: str


def _adapt(cells: Cells) -> None:
    cells["sku"] = without_apostrophe(cells["sku"])
    if blank(cells["sku"]).any():
        cells["sku"] = either(cells["sku"], _references(cells["id"]))
    if "name" in cells:
        cells["name"] = _plain_names(cells["name"])
    for role in cells.keys() & {"product_type", "tags"}:
        cells.put(role, cells.distinct(role).map(_plain_cell))
    kinds = cells.distinct("kind")
    parents = _parents(cells)
    if not all_blank(cells["parent"]):
        cells.update({role: cells[role].take(parents) for role in ("name", "product_type", "tags") if role in cells})
    titles = reading_titles(without_apostrophe(cells["name"]), cells.pool)
    # These only gather other products, each of which has a row of its own.
    cells.skip(kinds.flags(lambda kind: re.search("variable|grouped", kind)))
    cells.withhold(kinds.flags(lambda kind: re.search("virtual|downloadable|external", kind)))
    # 1 is published, 0 private, -1 a draft and 2 waiting for review.
    hidden = cells.where("published", lambda flag: not re.fullmatch(r"1([.,]0+)?|true|yes", flag.lower()))
    hidden |= cells.where("visibility", lambda visibility: visibility.lower() == "hidden")
    cells.withhold(hidden | hidden[parents])
    if "quantity" in cells:
        # A blank is not counted at all, and `parent` is one count that all the product's variations share.
        stock = cells.distinct("quantity")
        cells.withhold(stock.flags(lambda count: count.lower() in ("", "parent")))
        cells.withhold(cells.where("in_stock", vocabulary.is_no) & stock.flags(lambda count: count.strip("0.")))
    cells.pop("published", None)

    present = [n for n in _ATTRIBUTES if f"value{n}" in cells] or [1]
    names = [cells.distinct(f"attribute{n}") for n in present]
    values = [_distinguishing(name, cells[f"value{n}"], kinds) for n, name in zip(present, names, strict=True)]
    own, codes = combinations(*names, *values)
    options = [_attributes(row) for row in own]
    if not all_blank(cells["parent"]):
        options, codes = _with_the_products(options, codes, parents)
    variants = [read_options((name, _plain_cell(value)) for name, value in each) for each in options]
    cells.fill("game", cells.distinct("product_type").map(game_in))
    _keep_current_sales(cells)
    read = titles()
    add_cards(cells, read, variants, codes)
    complete_cards(cells, read, variants, codes)


def _plain_names(names: Text) -> Text:
    if not holds(names, "&"):
        return names
    escaped = has_any(names, "&")
    return replaced(names, escaped, Distinct(names.filter(escaped)).text(_plain_cell))


def _plain_cell(cell: str) -> str:
    """The text as a buyer sees it. WooCommerce stores `&` as `&amp;`, and exports a comma in a list as `\\,`."""
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)
    return tidy_cell(unescaped.replace("\\,", ","))


def _attributes(row: Sequence[str]) -> list[_Attribute]:
    """From the names of a row's attributes and then their values, those that have a value."""
    names = row[: len(row) // 2]
    values = row[len(row) // 2 :]
    return [_Attribute(name, value) for name, value in zip(names, values, strict=True) if value]


def _with_the_products(
    options: list[list[_Attribute]], codes: Codes, parents: Numbers
) -> tuple[list[list[_Attribute]], Codes]:
    """Adds to each variation the attributes that all its siblings share, which only the product's row has."""
    pairs, pair_codes = np.unique(codes.astype(np.int64) * len(options) + codes[parents], return_inverse=True)
    completed = []
    for own, products in zip(*np.divmod(pairs, len(options)), strict=True):
        varied = {key(each.name) for each in options[own]}
        # Of a list such as `English, Japanese`, nothing says which one this variation is.
        shared = [each for each in options[products] if key(each.name) not in varied and not _LIST.search(each.value)]
        completed.append([*options[own], *shared])
    return completed, pair_codes


def _references(ids: Text) -> Text:
    """`id:123`, as WooCommerce itself refers to a product that has no SKU. A label such as `Total` stays as it is."""
    ids = numeric_ids(ids)
    return joined([only_in(flags(pc.ascii_is_decimal(ids)), repeated("id:", len(ids))), ids], "")


def _parents(cells: Cells) -> Numbers:
    """The row of each variation's product, and any other row's own."""
    own = np.arange(len(cells.used))
    if all_blank(cells["parent"]):
        return own
    named = Distinct(without_apostrophe(cells["parent"]))
    rows = pc.index_in(cells["sku"], named.dictionary).fill_null(-1).to_numpy()
    parents = np.full(len(named.dictionary), -1)
    parents[rows[rows >= 0]] = own[rows >= 0]
    return np.where((parents[named.codes] < 0) | named.blank, own, parents[named.codes])


def _distinguishing(names: Distinct, values: Text, kinds: Distinct) -> Text:
    """The values that tell cards apart: all of a variation's, but not a simple product's artist or colour."""
    if all_blank(values):
        return values
    wanted = kinds.flags(lambda kind: "variation" in kind) | names.flags(_TELLS_PRINTINGS_APART.search)
    return only_in(wanted, values)


def _keep_current_sales(cells: Cells) -> None:
    """Blanks the price of each sale that has not begun or is over, on the day of the export."""
    if all_blank(cells["sale_price"]):
        return
    for role, is_outside in ("sale_starts", operator.gt), ("sale_ends", operator.lt):
        dates = Distinct(only_in(~blank(cells["sale_price"]), cells[role]))
        # 03/04 may be either of two days, which matters only if the export's day lies between them.
        verdicts = []
        for cell in dates.values:
            of_each_meaning = {is_outside(day, cells.day) for day in _days(cell)} if cell else {False}
            verdicts.append(of_each_meaning)
        outside = np.array([each == {True} for each in verdicts], bool)[dates.codes]
        inside = np.array([each == {False} for each in verdicts], bool)[dates.codes]
        reason = "it is not clear which day the sale's date means; write it as in 2026-10-20"
        cells.doubtful_prices.append((~outside & ~inside, cells[role], reason))
        cells["sale_price"] = only_in(~outside, cells["sale_price"])


def _days(cell: str) -> set[date]:
    """Every day that the cell could mean, once a spreadsheet may have turned it into 3/4/2026 or a count of days."""
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        return {_SPREADSHEETS_DAY_ZERO + timedelta(days=int(cell[:5]))}
    orders = [False] if re.match(r"\d{4}", cell) else [False, True]
    readings = (pd.to_datetime(cell, format="mixed", dayfirst=order, errors="coerce") for order in orders)
    return {reading.date() for reading in readings if not pd.isna(reading) and reading.year >= date.min.year}


WOOCOMMERCE = Format(
    name="woocommerce",
    signs=(("Regular price",), ("In stock?", "Visibility in catalog", "Parent", "Is featured?")),
    headers={
        "id": ("ID",),
        "sku": ("SKU",),
        "kind": ("Type",),
        "parent": ("Parent",),
        "price": ("Regular price",),
        "sale_price": ("Sale price",),
        "sale_starts": ("Date sale price starts",),
        "sale_ends": ("Date sale price ends",),
        "quantity": ("Stock",),
        "in_stock": ("In stock?",),
        "published": ("Published",),
        "visibility": ("Visibility in catalog",),
        "product_type": ("Categories",),
        "tags": ("Tags",),
        **{f"attribute{n}": (f"Attribute {n} name",) for n in _ATTRIBUTES},
        **{f"value{n}": (f"Attribute {n} value(s)",) for n in _ATTRIBUTES},
    },
    ids="id",
    adapt=_adapt,
)
