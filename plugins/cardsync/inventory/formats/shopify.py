"""Shopify's product and inventory exports, including the titles, variants and SKUs that BinderPOS writes."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.inventory.formats.storefront import add_cards, complete_cards, game_in, read_options
from cardsync.inventory.formats.titles import Titles, read_titles
from cardsync.inventory.groups import first_rows
from cardsync.inventory.keys import surely_distinct
from cardsync.tabular import limits
from cardsync.tabular.table import key
from cardsync.tabular.text import (
    Codes,
    Distinct,
    Flags,
    Numbers,
    Text,
    all_blank,
    blank,
    blank_rows,
    combinations,
    either,
    flags,
    holds,
    joined,
    matches,
    only_in,
    pieces,
    repeated,
    replaced,
    runs,
    without_apostrophe,
)

_OPTIONS = ("option1", "option2", "option3")
# A SKU such as MH2-176-EN-FO-1 is read as `MH2-176-` and `-EN-FO-1`, which share one character.
_BINDER_STEM = r"^[A-Z0-9]+-[0-9A-Za-z]+(//[0-9A-Za-z]+)?-(.+-)?[A-Z]?$"
_BINDER_ENDING = re.compile(r"-?(?P<language>[A-Z]{2,3})-(?P<finish>NF|FO)-[0-9]")
# A number in The List starts with another set's code, as in PLST-XLN-65-EN-NF-1.
_NUMBER_IN_THE_LIST = r"^PLST-([A-Z0-9]+(?:-\d[0-9A-Za-z]*)?).*"
_FOIL_IN_ANOTHER_SKU = r"^MTG-\w+-\w+-F-"
_NONFOIL_LABEL = r"(?i)\b(no[nt][-_ ]?foils?|normal|regular)\b"
_FOIL_TYPE = r"(?i)\bfoils?\b"
_FOIL_TAG = r"(?i)(^|[,:_]) *foils? *($|,)"
_ENDING_LENGTH = len("-EN-FO-1")
_OF_BOTH_EXPORTS = {
    "handle": ("Handle", "URL handle"),
    "name": ("Title",),
    **{option: (f"{option} Value",) for option in _OPTIONS},
    **{f"{option}_name": (f"{option} Name",) for option in _OPTIONS},
}


@dataclass(frozen=True)
class _InSkus:
    set_codes: Text
    numbers: Text
    languages: Distinct
    finishes: Distinct
    is_binders: Flags


def variant_ids(cells: Cells, rows: Flags | None = None) -> Text:
    """`handle:option`, which names a variant in both exports, for these rows or all."""
    columns = [cells[role] if rows is None else cells[role].filter(rows) for role in ("handle", *_OPTIONS)]
    return only_in(~blank(columns[0]), pc.utf8_rtrim(joined(columns, ":"), ":"))


def _adapt(cells: Cells) -> None:
    """Gives each variant the title and status that only one row of its product has, wherever that row is."""
    # A row that only adds an image has none of these.
    cells.skip(blank_rows(cells[role] for role in ("sku", "price", "quantity", *_OPTIONS)))
    skus = without_apostrophe(cells["sku"])
    in_skus = cells.pool.submit(_read_skus, skus)
    products = _products(cells)
    titles = cells.pool.submit(_read_titles, cells["name"], products)

    def of_the_product(role: str) -> Distinct:
        if all_blank(cells[role]):
            return Distinct(cells[role])
        values, places = _inherited(cells[role], products)
        return Distinct(values).at(places)

    names = [of_the_product(f"{option}_name") for option in _OPTIONS]
    options, codes = combinations(*names, *(cells[option] for option in _OPTIONS))
    variants = [read_options(zip(row[:3], row[3:], strict=True)) for row in options]

    kinds = of_the_product("product_type")
    labels, label_codes = combinations(kinds, of_the_product("vendor"))
    cells.fill("game", Distinct.of([game_in(*each) for each in labels], label_codes))
    if "product_type" in cells:
        cells.put("product_type", kinds)
    if "tags" in cells:
        cells.put("tags", of_the_product("tags"))

    cells.withhold(of_the_product("status").flags(lambda status: key(status) not in ("", "active")))
    cells.withhold(of_the_product("published").flags(vocabulary.is_no))
    cells.withhold(of_the_product("gift_card").flags(vocabulary.is_yes))
    cells.withhold(cells.where("tracker", lambda tracker: not tracker) | cells.where("shipped", vocabulary.is_no))
    for role in "status", "published":
        cells.pop(role, None)

    add_cards(cells, titles.result(), variants, codes)
    missing = blank(skus)
    cells["sku"] = replaced(skus, missing, variant_ids(cells, missing)) if missing.any() else skus
    said = in_skus.result()
    cells["number"] = either(cells["number"], said.numbers)
    if not all_blank(said.set_codes):
        cells["set_code_in_sku"] = said.set_codes
    cells.fill("language", said.languages)
    cells.finishes.append(said.finishes)
    _read_foil_labels(cells, ~said.is_binders)
    complete_cards(cells, titles.result(), variants, codes)


def _read_foil_labels(cells: Cells, rows: Flags) -> None:
    """Takes what a product's type and tags say of the finish. It counts only where the row itself names none."""
    of_a_foil_type = rows & _says_only_foil(cells.distinct("product_type"), _FOIL_TYPE)
    # A tag may as well mean that the card also comes in foil.
    tagged = rows & _says_only_foil(cells.distinct("tags"), _FOIL_TAG)
    if of_a_foil_type.any() or tagged.any():
        cells.put("foil_label", Distinct.of(["", "foil", "maybe"], np.select([of_a_foil_type, tagged], [1, 2])))


def _says_only_foil(labels: Distinct, pattern: str) -> Flags:
    says = matches(labels.dictionary, pattern)
    if not says.any():
        return np.zeros(len(labels.codes), dtype=bool)
    return (says & ~matches(labels.dictionary, _NONFOIL_LABEL)).take(labels.codes)


def _adapt_inventory(cells: Cells) -> None:
    _adapt(cells)
    cells.withhold(cells.where("quantity", lambda quantity: key(quantity) == "notstocked"))


def _products(cells: Cells) -> Codes:
    """A number for each row's product. A row without a handle is a product by itself."""
    handles = cells["handle"]
    unowned = blank(cells["handle"])
    starts = np.append(True, flags(pc.not_equal(handles[1:], handles[:-1])))[: len(handles)] | unowned
    in_order: Numbers = np.cumsum(starts) - 1
    # As Shopify writes them, a product's rows are together, and only the first has the title.
    if surely_distinct(handles) if starts.all() else np.array_equal(starts, ~blank(cells["name"])):
        return in_order
    return np.where(unowned, len(in_order) + in_order, Distinct(handles.filter(starts)).codes[in_order])


def _inherited(column: Text, products: Codes) -> tuple[Text, Codes]:
    """The column's filled cells, and each row's place among them. A blank row gets its product's first value."""
    given = ~blank(column)
    # Most often each product has one row with a value, and they are in order.
    if np.array_equal(products.compress(given), np.arange(products.max(initial=-1) + 1)):
        return column if given.all() else column.filter(given), products
    rows = np.arange(len(given))
    owners = np.where(given, rows, first_rows(products, given, rows))
    return column.filter(owners == rows), (np.cumsum(owners == rows) - 1)[owners]


def _read_titles(titles: Text, products: Codes) -> Titles:
    """Each row's title, which is read once for its product."""
    stated, places = _inherited(titles, products)
    # A read of a live shop repeats the title for each variant.
    once, repeats = runs(stated)
    read = read_titles(once)
    if len(once) == len(titles):
        return read
    return {role: column.take(repeats[places]) for role, column in read.items()}


def _read_skus(skus: Text) -> _InSkus:
    """What SKUs such as BinderPOS's say of their cards. A product's variants share a stem."""
    stems, places = runs(pc.binary_replace_slice(skus, 1 - _ENDING_LENGTH, limits.LONGEST_ROW, ""))
    endings = Distinct(
        only_in(matches(stems, _BINDER_STEM).take(places), pc.binary_replace_slice(skus, 0, -_ENDING_LENGTH, ""))
    )
    found = [_BINDER_ENDING.fullmatch(ending) for ending in endings.values]
    set_codes = numbers = repeated("", len(skus))
    if any(found):
        set_codes, numbers = pieces(stems, "-", [0, 1], splits=2)
        in_the_list = flags(pc.equal(set_codes, "PLST"))
        if in_the_list.any():
            whole = pc.replace_substring_regex(stems.filter(in_the_list), _NUMBER_IN_THE_LIST, r"\1")
            numbers = replaced(numbers, in_the_list, whole)
        set_codes = set_codes.take(places)
        numbers = _once_for_both_faces(numbers).take(places)
    is_binders = endings.flags(_BINDER_ENDING.fullmatch)
    finishes = Distinct.of(["foil" if each and each["finish"] == "FO" else "" for each in found], endings.codes)
    if pc.any(pc.starts_with(stems, "MTG-")).as_py():
        marked = Distinct.of(["", "foil"], matches(skus, _FOIL_IN_ANOTHER_SKU).astype(np.int8))
        finishes = Distinct(either(finishes.column, marked.column))
    return _InSkus(
        only_in(is_binders, set_codes),
        only_in(is_binders, numbers),
        Distinct.of([(each and vocabulary.language(each["language"])) or "" for each in found], endings.codes),
        finishes,
        is_binders,
    )


def _once_for_both_faces(numbers: Text) -> Text:
    """`20` for `20//20`. A token with two different numbers keeps both."""
    if not holds(numbers, "/"):
        return numbers
    return Distinct(numbers).text(lambda number: "//".join(dict.fromkeys(number.split("//"))))


def _locations(header: list[str]) -> dict[str, int]:
    """The columns after `COO`, which in an export of only the available quantities are named after locations."""
    keys = [key(name) for name in header]
    if "location" in keys or "coo" not in keys:
        return {}
    return {name.strip(): place for place, name in enumerate(header) if place > keys.index("coo") and name.strip()}


SHOPIFY = Format(
    name="shopify",
    signs=(
        ("Variant SKU", "Variant Price", "Variant Inventory Qty", "Inventory quantity", "URL handle"),
        ("Handle", "URL handle", "Option1 Value", "Variant Price", "Variant Inventory Qty"),
    ),
    headers={
        **_OF_BOTH_EXPORTS,
        "sku": ("Variant SKU", "SKU"),
        "price": ("Variant Price", "Price"),
        "quantity": ("Variant Inventory Qty", "Inventory quantity"),
        "status": ("Status",),
        "published": ("Published", "Published on online store"),
        "tracker": ("Variant Inventory Tracker", "Inventory tracker"),
        "shipped": ("Variant Requires Shipping", "Requires shipping"),
        "product_type": ("Type",),
        "tags": ("Tags",),
        "vendor": ("Vendor",),
        "gift_card": ("Gift Card",),
    },
    plain_finish="nonfoil",
    ids="handle",
    companion="Shopify's inventory export (Products > Inventory > Export)",
    adapt=_adapt,
)

SHOPIFY_INVENTORY = Format(
    name="shopify_inventory",
    signs=(("Handle",), ("Option1 Value",), ("Location", "COO")),
    headers={
        **_OF_BOTH_EXPORTS,
        "sku": ("SKU",),
        "price": ("Price",),
        "quantity": ("Available (not editable)", "Available"),
        "location": ("Location",),
    },
    plain_finish="nonfoil",
    ids="handle",
    locations=_locations,
    companion="Shopify's product export (Products > Export)",
    adapt=_adapt_inventory,
)
