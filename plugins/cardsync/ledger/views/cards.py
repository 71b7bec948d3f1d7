"""An inventory's cards and their listings, from the two tables that are kept for people."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cardsync.ledger.statements import one_of
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.tables import listings, stock
from cardsync.ledger.views.view import View

_CARD = ("game", "name", "set_name", "number", "condition", "finish", "language")


@dataclass(frozen=True)
class Listing:
    account: str
    sku: str
    quantity: int
    price_cents: int | None
    currency: str
    price_rule: str | None
    listed_as: str | None
    cause: str | None
    reason: str | None


@dataclass(frozen=True)
class StockedCard:
    sku: str
    card: Card
    listings: dict[str, Listing]
    """By account."""
    has_a_row: bool
    """It is in the inventory, be it at 0."""
    quantity: int | None
    """None if its count can't be read."""
    held: int
    price_cents: int | None
    currency: str | None
    first_stocked_at: datetime | None
    last_fell_at: datetime | None


_AMOUNTS = ("quantity", "held", "price_cents", "currency", "first_stocked_at", "last_fell_at")


@dataclass(frozen=True)
class CardView(View):
    inventory: str
    accounts: Sequence[str]
    """Those whose listings are shown."""

    def is_empty(self) -> bool:
        return not self._values(self._skus().limit(1))

    def skus_with(self, words: Sequence[str], most: int) -> list[str]:
        """The first cards by name that have every word. The words must be `searchable`."""
        has_them = [stock.c.words.contains(word, autoescape=True) for word in words]
        return self._values(self._skus().where(*has_them).order_by(stock.c.words, stock.c.sku).limit(most))

    def cards(self, skus: Collection[str]) -> list[StockedCard]:
        """Those of these that have a row, in the same order."""
        listed = sa.select(*listings.c[tuple(Listing.__dataclass_fields__)])
        listed = listed.where(listings.c.account.in_(self.accounts), one_of(listings.c.sku, skus))
        its_listings = self._all(Listing, listed)
        found = {}
        for row in self._rows(stock.select().filter_by(inventory=self.inventory).where(one_of(stock.c.sku, skus))):
            found[row.sku] = StockedCard(
                sku=row.sku,
                card=Card(*(getattr(row, name) or "" for name in _CARD)),
                listings={each.account: each for each in its_listings if each.sku == row.sku},
                has_a_row=row.digest is not None,
                **{name: getattr(row, name) for name in _AMOUNTS},
            )
        return [found[sku] for sku in skus if sku in found]

    def _skus(self) -> sa.Select[tuple[str]]:
        return sa.select(stock.c.sku).filter_by(inventory=self.inventory)
