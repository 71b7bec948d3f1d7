"""The columns of a frame of listings."""

CARD = ["game", "name", "set", "number", "condition", "finish", "language"]
LISTING = ["sku", *CARD, "price_cents", "quantity"]
DETAILS = ["rarity", "tcgplayer_sku", "product_type", "tags", "set_code", "product_kind", "bin"]
"""Columns that an inventory has only where a source does. Rules or the pick list read them, and they are not listed."""
MARKET_PRICES = {"market_price": "market_price_cents", "low_price": "low_price_cents"}
"""More of those, by their role in a source. They are 0 for a card that has no such price."""
FOR_MATCHING = ["tcgplayer_sku", "set_code", "product_kind"]
"""The DETAILS that help a marketplace with a catalog to tell which product a row is."""

BELOW_ZERO = "below_zero"
"""In a snapshot, how far below zero the count is that a quantity of 0 stands for. An export's says only whether."""
COUNTED_BY = "counted_by"
"""Where several sources supply quantities, a bit for each that has the SKU."""


def source_bit(place: int) -> int:
    """The bit of the source at this place among those that supply quantities. Past 63 of them, some share one."""
    return 1 << (place % 63)
