"""Which product each of the store's SKUs is, and which name each product's listing goes by.

A listing takes the name of the first SKU that was that product, and keeps it for good. So the sync's record of a
listing always leads to the same product, whichever rows come, go or turn out to be another card.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from itertools import chain

import pandas as pd

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import CARD
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.stores.products import Member, Product, ProductStore
from cardsync.vendors.client import Client
from cardsync.vendors.manapool import wire
from cardsync.vendors.manapool.cards import is_tcgplayer_sku, keys_of, names_of, read_stand_in, why_another_card
from cardsync.vendors.manapool.matcher import Matcher, claim_a_name
from cardsync.vendors.manapool.variants import Fitting, fitting_products

log = logging.getLogger(__name__)

# A write is tried again each night. The catalog is a large download, so it is read every third night.
_WRITE_AGAIN_AFTER, _LOOK_UP_AGAIN_AFTER = timedelta(hours=22), timedelta(hours=70)
_CATALOG_UNREAD = "Mana Pool's catalog could not be read for this card yet. The next sync tries again."
_NOT_LEARNT = "It is new, and the next sync looks for its product at Mana Pool."
_UNKNOWN = "Mana Pool has no product with this TCGplayer SKU."


@dataclass
class Products:
    client: Client
    store: ProductStore
    _catalog_was_asked: bool = False

    def learn(self, stock: pd.DataFrame, *, accepted: bool = False) -> None:
        rows = zip(stock["sku"].tolist(), keys_of(stock), names_of(stock), strict=True)
        members = [Member(sku, keyed.key, name=name) for sku, keyed, name in rows if keyed.key]
        keys = {each.sku: each.key for each in members}
        with self.store.transaction():
            self._keep_members(members, accepted)
            named = self.store.known_keys(list(keys.values()))
            first_skus = {
                keys[sku]: sku for sku in sorted((sku for sku in keys if keys[sku] not in named), reverse=True)
            }
            if not first_skus:
                return
            cards = stock.set_index("sku").loc[list(first_skus.values()), CARD].astype(object)
            taken, new = self.store.names(), []
            for (key, sku), card in zip(first_skus.items(), cards.where(cards.notna(), None).to_numpy(), strict=True):
                new.append(Product(key, claim_a_name(sku, taken), sku, card.tolist()))
            self.store.save(new)

    def skus_of(self, stand_ins: Collection[str]) -> Mapping[str, Sequence[str]]:
        found = {}
        for sku in stand_ins:
            if stand_in := read_stand_in(sku):
                names = list(filter(None, stand_in))
                products = self.store.with_keys(names) + self.store.with_ids(names)
                members = self.store.members_of([each.listed_as for each in products])
                members.sort(key=lambda each: (not each.offered, each.sku))
                found[sku] = _rows_that_sold(products, members)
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

    def misnamed(self, listings: Collection[str]) -> set[str]:
        """Those of these listings that have a row which is another card.

        The name behind a TCGplayer SKU is first seen in the reply to a write, so these need planning again after one.
        """
        products = {each.key: each for each in self.store.listed_as(list(listings))}
        return {
            products[member.key].listed_as
            for member in self.store.members_with_keys(list(products))
            if why_another_card(member.key, member.name, products[member.key].name)
        }

    def look_up_cards(self) -> None:
        """Find the product of each card that has none yet, or a doubtful one. A failure leaves them as they are."""
        if self._catalog_was_asked:
            return
        due = [*self._due_for_a_look_up(), *self._in_doubt()]
        if not due:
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
        return [each.listed_as for each in self.store.with_keys(self._due_for_a_look_up())]

    def _due_for_a_look_up(self) -> list[str]:
        wanted = [each for each in self.store.without_an_id() if not is_tcgplayer_sku(each.key)]
        # In key order, the conditions of one printing share a request. Cards that were never asked for go first.
        wanted.sort(key=lambda each: (each.refused_at is not None, each.key))
        return self._worth_asking_for(wanted)

    def note(self, shown: Iterable[wire.Product]) -> dict[str, Product]:
        """Keep what a reply tells of these products, and return ours by product id.

        Only a reply has both ids of a product, and so can show that two keys are one listing.
        """
        by_their_id = {each.id: each for each in shown}
        skus = {each.id: str(int(each.tcgplayer_sku)) if each.tcgplayer_sku else "" for each in by_their_id.values()}
        ours, changed = {}, []
        with self.store.transaction():
            by_key, by_id = {each.key: each for each in self.store.with_keys(list(skus.values()))}, defaultdict(list)
            for each in self.store.with_ids(list(skus)):
                by_id[each.product_id].append(each)
            for product_id, sku in skus.items():
                same = [*filter(None, [by_key.get(sku)]), *by_id[product_id]]
                if not same:
                    continue
                described = by_their_id[product_id].single or by_their_id[product_id].sealed
                name = described.name if described and described.name else same[0].name
                first = replace(same[0], product_id=product_id, name=name, problem=None, refused_at=None)
                ours[product_id] = first
                looked_up = dict.fromkeys(filter(None, [sku])) | {each.key: each.looked_up_at for each in same}
                alike = [replace(first, key=key, looked_up_at=at) for key, at in looked_up.items()]
                changed += [each for each in alike if each not in same]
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

    def _keep_members(self, members: Sequence[Member], accepted: bool) -> None:
        known = {each.sku: each for each in self.store.members([each.sku for each in members])}
        changed = []
        for member in members:
            before = known.get(member.sku)
            if before is None or (accepted and before.key != member.key):
                changed.append(member)
            elif before.key == member.key and before.name != member.name:
                changed.append(replace(before, name=member.name))
        self.store.save_members(changed)

    def _worth_asking_for(self, unmatched: Sequence[Product]) -> list[str]:
        """Their keys, but for those that the catalog has lately answered and would answer in the same way."""
        # The key led to a card that no row was. Since then the row may have been corrected, or that card come in.
        other_cards = {each.key: each.name for each in unmatched if each.name}
        members = [each for each in self.store.members_with_keys(list(other_cards)) if each.name is not None]
        now_stocked = {each.key for each in members if not why_another_card(each.key, each.name, other_cards[each.key])}
        return [each.key for each in unmatched if each.key in now_stocked or not self.was_refused_lately(each)]

    def _in_doubt(self) -> list[str]:
        """The keys that were matched without a name, or to a card that one of their rows is not."""
        members = self.store.named_otherwise(self.client.clock.now() - _LOOK_UP_AGAIN_AFTER)
        members = [each for each in members if not is_tcgplayer_sku(each.key)]
        names = {each.key: each.name for each in self.store.with_keys([m.key for m in members]) if each.product_id}
        misnamed = {each.key for each in members if why_another_card(each.key, each.name, names.get(each.key))}
        unnamed = {each.key for each in self.store.never_named() if not is_tcgplayer_sku(each.key)}
        return sorted(misnamed | unnamed)

    def _keep_matches(self, fits: Mapping[str, Fitting]) -> None:
        now = self.client.clock.now()
        with self.store.transaction():
            listed = {each.product_id: each for each in self.store.with_ids(list(chain(*fits.values())))}
            members = defaultdict(list)
            for member in sorted(self.store.members_with_keys(list(fits)), key=lambda each: each.sku):
                members[member.key].append(member)
            matcher = Matcher(now, listed, cache(self.store.names))
            cards = self.store.with_keys(list(fits))
            changed = [new for card in cards for new in matcher.match(card, fits[card.key], members[card.key])]
            self.store.save(changed)


def _rows_that_sold(products: Sequence[Product], members: Sequence[Member]) -> list[str]:
    """The SKUs that a sale of this product takes from. A row that is another card is none of them."""
    names = {each.key: each.name for each in products}
    skus = [each.sku for each in members if not why_another_card(each.key, each.name, names.get(each.key))]
    if skus:
        return skus
    was_never_listed = not any(each.product_id for each in products)
    if was_never_listed and any(names.values()):
        return []
    # The listing was ours, and only a person can tell which card will ship. Until then it is safer to hold the row.
    return [each.sku for each in members] or [each.first_sku for each in products[:1]]


def why_not_listed(product: Product | None, name: str) -> str:
    """Why a row of this name, whose key is this product's, can't be listed as it. A blank if it can."""
    if product is None:
        return _NOT_LEARNT
    return why_another_card(product.key, name, product.name) or why_unmatched(product)


def why_unmatched(product: Product) -> str:
    """Why no write can name this product, or nothing if one can."""
    return "" if product.product_id or is_tcgplayer_sku(product.key) else product.problem or _CATALOG_UNREAD
