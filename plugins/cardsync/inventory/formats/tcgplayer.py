"""The pricing export of TCGplayer's seller portal."""

import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.tabular.table import key
from cardsync.tabular.text import TEXT, blank, combine, either, numeric_ids, replaced


def _language(title: str, product: str) -> str:
    """The language in a title such as `GERMAN Dark Hole`, which may be all that states it."""
    # The card's own name doesn't count, or `Phyrexian Arena` would be in Phyrexian.
    words = (word for word in title.split() if len(key(word)) > 3 and key(word) not in key(product))
    return next(filter(None, map(vocabulary.language, words)), "")


def _name(title: str, product: str) -> str:
    """The product's name, with whatever the title adds besides the language, such as `MISPRINT`."""
    if key("".join(word for word in title.split() if not _language(word, product))) in key(product):
        return product
    return title if key(product) in key(title) else f"{product} ({title})"


def _adapt(cells: Cells) -> None:
    cells["sku"] = numeric_ids(cells["sku"])
    titled = ~blank(cells["title"])
    if titled.any():
        stated = cells["title"].filter(titled), cells["name"].filter(titled)
        languages = either(cells["language"].filter(titled), combine(_language, *stated))
        cells["language"] = replaced(cells["language"], titled, languages)
        cells["name"] = replaced(cells["name"], titled, combine(_name, *stated))
    # An export can include the catalogue's cards that the seller never stocked, with both cells blank.
    never_stocked = blank(cells["quantity"]) & blank(cells["price"]) & ~blank(cells["sku"])
    if "quantity" in cells and never_stocked.any():
        cells["quantity"] = pc.if_else(never_stocked, pa.scalar("0", TEXT), cells["quantity"])


TCGPLAYER = Format(
    name="tcgplayer",
    signs=(("TCG Marketplace Price", "Add to Quantity"), ("TCGplayer Id", "Total Quantity")),
    headers={
        "sku": ("TCGplayer Id",),
        "tcgplayer_sku": ("TCGplayer Id",),
        "game": ("Product Line",),
        "name": ("Product Name",),
        "title": ("Title",),
        "set": ("Set Name",),
        "number": ("Number",),
        "condition": ("Condition",),
        "price": ("TCG Marketplace Price",),
        "market_price": ("TCG Market Price",),
        "low_price": ("TCG Low Price",),
        "quantity": ("Total Quantity",),
        "reserved": ("My Store Reserve Quantity", "My Store Reserve Qty"),
    },
    currency="USD",
    plain_finish="nonfoil",
    plain_language="en",
    adapt=_adapt,
)
