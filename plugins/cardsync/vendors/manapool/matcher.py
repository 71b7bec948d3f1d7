"""Decides which product a card is, from what the catalog has under its five traits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, count

from cardsync.inventory.columns import CARD
from cardsync.ledger.stores.products import Member, Product
from cardsync.vendors.manapool.cards import why_another_card
from cardsync.vendors.manapool.variants import Fitting

_NAME = CARD.index("name")
_NOT_IN_CATALOG = (
    "No product with this set code, number, language, finish and condition was found at Mana Pool. "
    "A TCGplayer SKU would list it all the same."
)
_AMBIGUOUS = "Several of Mana Pool's products fit it, and only a TCGplayer SKU can say which it is."


@dataclass(frozen=True)
class Matcher:
    now: datetime
    listed: Mapping[str | None, Product]
    """The products that already have a listing, by id."""
    taken_names: Callable[[], set[str]]

    def match(self, card: Product, fitting: Fitting, members: Sequence[Member]) -> list[Product]:
        """The records to store for this card. `members` are the SKUs that have its key."""
        card = replace(card, looked_up_at=self.now)
        if card.product_id in fitting:
            return [replace(card, name=fitting[card.product_id])]
        if len(fitting) != 1:
            return [self._refused(card, _AMBIGUOUS if fitting else _NOT_IN_CATALOG, None)]
        [(product_id, name)] = fitting.items()
        # The first row stands for a SKU that has yet to move to this key, as it does once its export is accepted.
        first_row = Member(card.first_sku, card.key, name=card.card[_NAME] or "")
        rows = [each for each in (first_row, *members) if each.name is not None]
        agreeing = [each for each in rows if not why_another_card(card.key, each.name, name)]
        if not agreeing:
            # Its id is not kept, or a listing of that card by hand would pass for ours, and be removed.
            return [self._refused(card, why_another_card(card.key, rows[-1].name, name), name)]
        listing = self.listed.get(product_id) or self._listing_for(card, agreeing[0], is_first=agreeing[0] is first_row)
        found = replace(listing, key=card.key, product_id=product_id, name=name, looked_up_at=self.now)
        found = replace(found, problem=None, refused_at=None)
        if card.product_id is None:
            return [found]
        # The catalog has given these traits to another card. The old listing must still lead to its own product.
        return [found, replace(card, key=card.product_id)]

    def _refused(self, card: Product, problem: str, name: str | None) -> Product:
        # A match that was once made stays, since the list leaves out a card that nobody has in stock.
        return card if card.product_id else replace(card, problem=problem, name=name, refused_at=self.now)

    def _listing_for(self, card: Product, row: Member, *, is_first: bool) -> Product:
        if is_first and card.product_id is None:
            return card
        described = [row.name if place == _NAME else cell for place, cell in enumerate(card.card)]
        return Product(card.key, claim_a_name(row.sku, self.taken_names()), row.sku, described)


def claim_a_name(sku: str, taken: set[str]) -> str:
    """A name for a new listing: the SKU or, if another product has had that, `SKU #2`."""
    name = next(each for each in chain([sku], (f"{sku} #{n}" for n in count(2))) if each not in taken)
    taken.add(name)
    return name
