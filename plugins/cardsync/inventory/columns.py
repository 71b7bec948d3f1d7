"""The columns of a frame of listings."""

CARD = ["game", "name", "set", "number", "condition", "finish", "language"]
LISTING = ["sku", *CARD, "price_cents", "quantity"]
DETAILS = ["rarity", "tcgplayer_sku", "product_type", "tags", "set_code", "product_kind"]
"""Columns that an inventory has only where a source does. Rules read them, and they are not listed."""
FOR_MATCHING = ["tcgplayer_sku", "set_code", "product_kind"]
"""The DETAILS that help a marketplace with a catalog to tell which product a row is."""
