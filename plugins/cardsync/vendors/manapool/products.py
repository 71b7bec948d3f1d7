"""Which product each of the store's SKUs is, and which name each product's listing goes by.

A listing takes the name of the first SKU that was that product, and keeps it for good. So the sync's record of a
listing always leads to the same product, whichever rows come, go or turn out to be another card.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain, count

import pandas as pd

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import CARD
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.stores.products import Member, Product, ProductStore
from cardsync.vendors.client import Client
from cardsync.vendors.manapool import wire
from cardsync.vendors.manapool.cards import is_tcgplayer_sku, keys_of, read_stand_in
from cardsync.vendors.manapool.variants import fitting_products

log = logging.getLogger(__name__)

# A write is tried again each night. The catalog is a large download, so it is read every third night.
_WRITE_AGAIN_AFTER, _LOOK_UP_AGAIN_AFTER = timedelta(hours=22), timedelta(hours=70)
_NOT_IN_CATALOG = (
    "No product with this set code, number, language, finish and condition was found at Mana Pool. "
    "A TCGplayer SKU would list it all the same."
)
_AMBIGUOUS = "Several of Mana Pool's products fit it, and only a TCGplayer SKU can say which it is."
_CATALOG_UNREAD = "Mana Pool's catalog could not be read for this card yet. The next sync tries again."
_UNKNOWN = "Mana Pool has no product with this TCGplayer SKU."


@dataclass
class Products:
    client: Client
    store: ProductStore
    _catalog_was_asked: bool = False

    def learn(self, stock: pd.DataFrame, *, accepted: bool = False) -> None:
        keys = {sku: keyed.key for sku, keyed in zip(stock["sku"].tolist(), keys_of(stock), strict=True) if keyed.key}
        with self.store.transaction():
            known, named = self.store.keys_of(list(keys)), self.store.known_keys(list(keys.values()))
            changed = [sku for sku, key in keys.items() if sku not in known or (accepted and known[sku] != key)]
            self.store.save_members([Member(sku, keys[sku]) for sku in changed])
            first_skus = {
                keys[sku]: sku for sku in sorted((sku for sku in keys if keys[sku] not in named), reverse=True)
            }
            if not first_skus:
                return
            cards = stock.set_index("sku").loc[list(first_skus.values()), CARD].astype(object)
            taken, new = self.store.names(), []
            for (key, sku), card in zip(first_skus.items(), cards.where(cards.notna(), None).to_numpy(), strict=True):
                name = next(each for each in chain([sku], (f"{sku} #{n}" for n in count(2))) if each not in taken)
                taken.add(name)
                new.append(Product(key, name, sku, card.tolist()))
            self.store.save(new)

    def skus_of(self, stand_ins: Collection[str]) -> Mapping[str, Sequence[str]]:
        found = {}
        for sku in stand_ins:
            if stand_in := read_stand_in(sku):
                names = list(filter(None, stand_in))
                products = self.store.with_keys(names) + self.store.with_ids(names)
                members = self.store.members_of([each.listed_as for each in products])
                members.sort(key=lambda each: (not each.offered, each.sku))
                found[sku] = [each.sku for each in members] or [each.first_sku for each in products[:1]]
        return found

    def listings_of(self, stand_ins: Collection[str]) -> Mapping[str, str]:
        read = {sku: stand_in for sku in stand_ins if (stand_in := read_stand_in(sku))}
        wanted = [name for stand_in in read.values() for name in stand_in]
        names = {each.key: each.listed_as for each in self.store.with_keys(wanted) if not why_unmatched(each)}
        names |= {str(each.product_id): each.listed_as for each in self.store.with_ids(wanted)}
        return {sku: name for sku, its in read.items() if (name := names.get(its.product) or names.get(its.card))}

    def describe(self, sku: str) -> str | None:
        if (stand_in := read_stand_in(sku)) is None:
            return None
        kind = "TCGplayer SKU" if is_tcgplayer_sku(stand_in.product) else "product"
        return f"{stand_in.card or 'a sealed product'} ({kind} {stand_in.product})"

    def skus_under(self, listings: Collection[str]) -> set[str]:
        return {member.sku for member in self.store.members_of(list(listings))}

    def look_up_cards(self) -> None:
        """Find the product of each card that has none yet. A failure only leaves those cards unlisted."""
        if self._catalog_was_asked:
            return
        if not (due := [each.key for each in self._due_for_a_look_up()]):
            return
        self._catalog_was_asked = True
        try:
            for fits in fitting_products(self.client, due):
                self._keep_matches(fits)
        except LedgerUnavailable:
            raise
        except CardsyncError as error:
            log.warning("Mana Pool's catalog could not be read, so some cards stay unmatched. %s", error)

    def awaiting_a_look_up(self) -> list[str]:
        return [each.listed_as for each in self._due_for_a_look_up()]

    def _due_for_a_look_up(self) -> list[Product]:
        wanted = [each for each in self.store.without_an_id() if not is_tcgplayer_sku(each.key)]
        # In key order, the conditions of one printing share a request. Cards that were never asked for go first.
        wanted.sort(key=lambda each: (each.refused_at is not None, each.key))
        return [each for each in wanted if not self.was_refused_lately(each)]

    def note(self, shown: Iterable[wire.Product]) -> dict[str, Product]:
        """Keep what a reply tells of these products, and return ours by product id.

        Only a reply has both ids of a product, and so can show that two keys are one listing.
        """
        skus = {each.id: str(int(each.tcgplayer_sku)) if each.tcgplayer_sku else "" for each in shown}
        ours, changed = {}, []
        with self.store.transaction():
            by_key, by_id = {each.key: each for each in self.store.with_keys(list(skus.values()))}, defaultdict(list)
            for each in self.store.with_ids(list(skus)):
                by_id[each.product_id].append(each)
            for product_id, sku in skus.items():
                same = [*filter(None, [by_key.get(sku)]), *by_id[product_id]]
                if not same:
                    continue
                ours[product_id] = first = replace(same[0], product_id=product_id, problem=None, refused_at=None)
                keys = {*filter(None, [sku]), *(each.key for each in same)}
                changed += [alike for key in keys if (alike := replace(first, key=key)) not in same]
            self.store.save(changed)
        return ours

    def note_unknown(self, products: Iterable[Product]) -> None:
        """Remember a refusal, which costs a whole batch each time. A product that was ever listed is always tried."""
        now = self.client.clock.now()
        self.store.save([replace(each, problem=_UNKNOWN, refused_at=now) for each in products if not each.product_id])

    def note_offered(self, skus: Collection[str], listings: Collection[str] | None) -> None:
        """Record which of the rows that share a product are for sale here, since an order takes from those."""
        shared = self.store.sharing_members(listings)
        self.store.save_members([replace(m, offered=m.sku in skus) for m in shared if m.offered != (m.sku in skus)])

    def was_refused_lately(self, product: Product) -> bool:
        pause = _WRITE_AGAIN_AFTER if is_tcgplayer_sku(product.key) else _LOOK_UP_AGAIN_AFTER
        return product.refused_at is not None and self.client.clock.now() < product.refused_at + pause

    def _keep_matches(self, fits: Mapping[str, set[str]]) -> None:
        now, changed = self.client.clock.now(), []
        with self.store.transaction():
            listed = {each.product_id: each for each in self.store.with_ids(list(chain(*fits.values())))}
            for card in self.store.with_keys(list(fits)):
                ids = fits[card.key]
                if card.product_id:
                    continue
                if len(ids) == 1:
                    [product_id] = ids
                    same = listed.get(product_id, card)
                    changed.append(replace(same, key=card.key, product_id=product_id, problem=None, refused_at=None))
                else:
                    changed.append(replace(card, problem=_AMBIGUOUS if ids else _NOT_IN_CATALOG, refused_at=now))
            self.store.save(changed)


def why_unmatched(product: Product) -> str:
    """Why no write can name this product, or nothing if one can."""
    return "" if product.product_id or is_tcgplayer_sku(product.key) else product.problem or _CATALOG_UNREAD
