"""The report of all active listings in eBay's Seller Hub."""

import re

import numpy as np

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.inventory.formats.product_kinds import mark_preorders
from cardsync.inventory.formats.storefront import add_cards, read_options
from cardsync.inventory.groups import first_rows
from cardsync.tabular.table import key
from cardsync.tabular.text import (
    all_blank,
    blank,
    combine,
    either,
    joined,
    lengths,
    numeric_ids,
    only_in,
)

_OF_THE_LISTING = ("name", "sale_format", "currency", "state", "condition", "grader", "grade")
_DESCRIPTOR_ID = re.compile(r" *- *\(ID: \d+\)$")


def _adapt(cells: Cells) -> None:
    cells["item"] = numeric_ids(cells["item"])
    if not all_blank(cells["variation"]):
        _complete_variations(cells)
    cells["sku"] = either(cells["sku"], cells["item"])
    if "price" in cells:
        cells["price"] = either(cells["price"], cells["start_price"])
    # An auction's price is only a bid, and its card is promised to the winner.
    cells.withhold(cells.where("sale_format", lambda sale: "auction" in sale.lower()))

    variations = cells.distinct("variation")
    options = ([pair.rpartition("=")[::2] for pair in details.split("|")] for details in variations.values)
    listed = combine(_condition, cells.pop("condition", cells["condition"]), cells["state"])
    # Titles on eBay follow no pattern, so each is listed whole.
    add_cards(cells, {"name": cells["name"]}, [read_options(pairs) for pairs in options], variations.codes)
    cells["condition"] = either(cells["condition"], listed)
    cells["name"] = joined([cells["name"], combine(_slab, cells["grader"], cells["grade"])], "")
    mark_preorders(cells)


def _complete_variations(cells: Cells) -> None:
    """Gives each variation its listing's details, and skips the listing's own row, which totals their stock."""
    varied = ~blank(cells["variation"])
    items = cells.distinct("item").codes
    sizes = lengths(cells["variation"])
    longest = np.zeros(len(items), np.int64)
    np.maximum.at(longest, items, sizes)
    own = np.arange(len(items))
    listings = np.where(varied, first_rows(items, sizes == longest[items]), own)
    cells.skip(varied & (listings == own) & (np.bincount(listings, minlength=len(own)) > 1))
    cells.update({role: either(cells[role], cells[role].take(listings)) for role in _OF_THE_LISTING if role in cells})
    cells["item"] = either(only_in(varied, joined([cells["item"], cells["variation"]], ":")), cells["item"])


def _condition(descriptor: str, state: str) -> str:
    """The card's grade, or else `sealed`. Other states, such as `Ungraded` and `Used`, give a blank."""
    return _DESCRIPTOR_ID.sub("", descriptor) or ("sealed" if "sealed" in key(state) else "")


def _slab(grader: str, grade: str) -> str:
    """` (PSA 9)` for a card that was graded by a company, which no column of a listing can say."""
    grader, grade = (_DESCRIPTOR_ID.sub("", cell) for cell in (grader, grade))
    initials = re.search(r"\((\w+)\)", grader)
    # A spreadsheet may write the grades 9.5 and 9 as 9,5 and 9.0.
    grade = grade.replace(",", ".").removesuffix(".0")
    words = f"{initials[1] if initials else grader} {grade}".strip()
    return f" ({words})" if words else ""


EBAY = Format(
    name="ebay",
    signs=(("Item number",), ("Custom label (SKU)", "Variation details", "Current price"), ("Available quantity",)),
    headers={
        "item": ("Item number",),
        "sku": ("Custom label (SKU)",),
        "name": ("Title",),
        "variation": ("Variation details",),
        "price": ("Current price",),
        "start_price": ("Start price",),
        "quantity": ("Available quantity",),
        "currency": ("Currency",),
        "sale_format": ("Format",),
        "state": ("Condition",),
        "condition": ("CD:Card Condition - (ID: 40001)",),
        "grader": ("CD:Professional Grader - (ID: 27501)",),
        "grade": ("CD:Grade - (ID: 27502)",),
    },
    grades={**vocabulary.GRADES, **vocabulary.spellings(nm="near mint or better", hp="heavily played (poor)")},
    ids="item",
    adapt=_adapt,
)
