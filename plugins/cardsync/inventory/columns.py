"""The columns of a frame of listings."""

CARD = ["game", "name", "set", "number", "condition", "finish", "language"]
LISTING = ["sku", *CARD, "price_cents", "quantity"]
