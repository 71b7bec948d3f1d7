"""The pricing export of TCGplayer's seller portal."""

import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.inventory.tables.table import key
from cardsync.inventory.text import TEXT, Distinct, blank, combine, either


def _language(title: str) -> str:
    """A listing with a photo may state its language only in its title: `GERMAN Dark Hole`."""
    first, *rest = title.split() or [""]
    for word in (first, *(word for word in rest if word.isupper() or word.startswith(("(", "[")))):
        if len(key(word)) > 3 and (code := vocabulary.language(word)):
            return code
    return ""


def _name(title: str, product: str) -> str:
    """Whatever a title says beyond the language, such as `MISPRINT`, must reach the buyer."""
    first, _, rest = title.partition(" ")
    if key(rest if _language(first) else title) in key(product):
        return product
    return title if key(product) in key(title) else f"{product} ({title})"


def _adapt(cells: Cells) -> None:
    titled = ~blank(cells["title"])
    if titled.any():
        names = combine(_name, cells["title"].filter(titled), cells["name"].filter(titled))
        everyone = cells["name"].combine_chunks()
        cells["name"] = pa.chunked_array([pc.replace_with_mask(everyone, titled, names.combine_chunks())])
        cells["language"] = either(cells["language"], Distinct(cells["title"]).text(_language))
    # An export can include the catalogue's cards that the seller never stocked, with both cells blank.
    never_stocked = blank(cells["quantity"]) & blank(cells["price"])
    if never_stocked.any():
        cells["quantity"] = pc.if_else(never_stocked, pa.scalar("0", TEXT), cells["quantity"])


TCGPLAYER = Format(
    name="tcgplayer",
    signs=("TCG Marketplace Price", "Add to Quantity"),
    headers={
        "sku": ("TCGplayer Id",),
        "game": ("Product Line",),
        "name": ("Product Name",),
        "title": ("Title",),
        "set": ("Set Name",),
        "number": ("Number",),
        "condition": ("Condition",),
        "price": ("TCG Marketplace Price",),
        "quantity": ("Total Quantity",),
    },
    currency="USD",
    plain_finish="nonfoil",
    plain_language="en",
    adapt=_adapt,
)
