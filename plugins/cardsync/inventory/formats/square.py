"""The export of Square's item library, which has a row for each variation and a column for each location."""

import re

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.inventory.formats.storefront import add_cards, complete_cards, game_in, read_options
from cardsync.inventory.formats.titles import reading_titles
from cardsync.tabular.table import key
from cardsync.tabular.text import either

_QUANTITY = re.compile(r"\s*current[ _]?quantity[ _]*(.*)", re.IGNORECASE)


def _adapt(cells: Cells) -> None:
    titles = reading_titles(cells["name"], cells.pool)
    cells["sku"] = either(cells["sku"], cells["token"])
    cells.withhold(cells.where("sellable", vocabulary.is_no))
    cells.withhold(cells.where("published", lambda visibility: key(visibility) in ("hidden", "unavailable")))
    cells.withhold(cells.where("kind", lambda kind: key(kind) in ("event", "digital", "service", "donation")))
    variations = cells.distinct("variation")
    # `Regular` is what Square calls the only variation of an item. Otherwise the name lists the options' values.
    values = ([] if key(name) == "regular" else name.split(", ") for name in variations.values)
    variants = [read_options(("", value) for value in options) for options in values]
    cells.fill("game", cells.distinct("product_type").map(game_in))
    read = titles()
    add_cards(cells, read, variants, variations.codes)
    complete_cards(cells, read, variants, variations.codes)


def _locations(header: list[str]) -> dict[str, int]:
    places = {}
    for place, name in enumerate(header):
        if found := _QUANTITY.fullmatch(name):
            places[found[1].strip()] = place
    return places


SQUARE = Format(
    name="square",
    signs=(("Token", "Reference Handle"), ("Variation Name",)),
    headers={
        "token": ("Token",),
        "sku": ("SKU",),
        "name": ("Item Name",),
        "variation": ("Variation Name",),
        "price": ("Price",),
        "sale_price": ("Online Sale Price",),
        "archived": ("Archived",),
        "sellable": ("Sellable",),
        "published": ("Square Online Item Visibility",),
        "kind": ("Item Type",),
        "product_type": ("Categories", "Category", "Reporting Category"),
    },
    ids="token",
    locations=_locations,
    location_headers={"price": "Price {}", "enabled": "Enabled {}"},
    adapt=_adapt,
)
