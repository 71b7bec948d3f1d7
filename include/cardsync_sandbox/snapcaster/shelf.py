"""A store's listings, and the `asOf` rule that orders the writes to them."""

from datetime import datetime

import msgspec

from cardsync_sandbox.paging import Table
from cardsync_sandbox.wire import Json, Moment, Text

CONDITIONS = frozenset({None, "nm", "lp", "mp", "hp", "dmg", "sealed"})


class Removal(msgspec.Struct, rename="camel"):
    sku: Text
    as_of: Moment


class Listing(Removal):
    price_cents: int
    quantity: int
    game: str | None = None
    name: str | None = None
    set: str | None = None
    number: str | None = None
    condition: str | None = None
    finish: str | None = None
    language: str | None = None

    def flaw(self) -> tuple[str, str] | None:
        if self.price_cents < 1:
            return "INVALID_PRICE", "The price must be at least one cent."
        if self.quantity < 0:
            return "INVALID_QUANTITY", "The quantity can't be negative."
        if self.condition not in CONDITIONS:
            return "INVALID_CONDITION", f"{self.condition!r} is not a condition."
        return None


class Shelf:
    def __init__(self) -> None:
        self.live = Table()
        self._sold_out: dict[str, Json] = {}
        # Outlives the listing, so that a late write can't bring back what was removed or sold.
        self._as_of: dict[str, datetime] = {}

    def write(self, item: Removal) -> str:
        held = self._as_of.get(item.sku)
        if held is None or held < item.as_of:
            self.overwrite(item)
        return "stale" if held and held > item.as_of else "applied"

    def overwrite(self, item: Removal) -> None:
        self._as_of[item.sku] = max(item.as_of, self._as_of.get(item.sku, item.as_of))
        self._sold_out.pop(item.sku, None)
        if isinstance(item, Listing) and item.quantity:
            self.live[item.sku] = msgspec.to_builtins(item)
        else:
            self.live.pop(item.sku, None)

    def move(self, sku: str, units: int) -> None:
        """Change a quantity by a sale or a cancellation. A listing that the seller removed stays removed."""
        listing = self.live.pop(sku, None) or self._sold_out.pop(sku, None)
        if listing:
            quantity = max(0, listing["quantity"] + units)
            (self.live if quantity else self._sold_out)[sku] = {**listing, "quantity": quantity}
