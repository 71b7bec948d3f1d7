"""Which product each of the store's SKUs is, and which name each product's listing goes by.

A listing takes the name of the first SKU that was that product, and keeps it for good. So the sync's record of a
listing always leads to the same product, whichever rows come, go or turn out to be another card.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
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
_WRITE_AGAIN_AFTER = timedelta(hours=22)
_LOOK_UP_AGAIN_AFTER = timedelta(hours=70)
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
            new_skus = [sku for sku, key in keys.items() if key not in named]
            # Of several SKUs with one key, the lowest comes last here, and so names the listing.
            first_skus = {keys[sku]: sku for sku in sorted(new_skus, reverse=True)}
            if not first_skus:
                return
            cards = stock.set_index("sku").loc[list(first_skus.values()), CARD].astype(object)
            cells = cards.where(cards.notna(), None).to_numpy()
            taken = self.store.names()
            new = []
            for (key, sku), card in zip(first_skus.items(), cells, strict=True):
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
        read = {}
        wanted = []
        for sku in stand_ins:
            if stand_in := read_stand_in(sku):
                read[sku] = stand_in
        for stand_in in read.values():
            wanted += [stand_in.card, stand_in.product]
        names = {each.key: each.listed_as for each in self.store.with_keys(wanted) if not why_unmatched(each)}
        names |= {str(each.product_id): each.listed_as for each in self.store.with_ids(wanted)}
        listings = {}
        for sku, stand_in in read.items():
            name = names.get(stand_in.product) or names.get(stand_in.card)
            if name:
                listings[sku] = name
        return listings

    def describe(self, sku: str) -> str | None:
        stand_in = read_stand_in(sku)
        if stand_in is None:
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

    def skus_looked_up_since(self, moment: datetime) -> set[str]:
        return self.skus_under([each.listed_as for each in self.store.looked_up_since(moment)])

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
        ours = {}
        changed = []
        with self.store.transaction():
            by_key = {each.key: each for each in self.store.with_keys(list(skus.values()))}
            by_id = defaultdict(list)
            for each in self.store.with_ids(list(skus)):
                by_id[each.product_id].append(each)
            for product_id, sku in skus.items():
                # Our records of this product. The one under its TCGplayer SKU goes first, and names the listing.
                same = by_id[product_id]
                if sku in by_key:
                    same = [by_key[sku], *same]
                if not same:
                    continue
                described = by_their_id[product_id].single or by_their_id[product_id].sealed
                name = described.name if described and described.name else same[0].name
                first = replace(same[0], product_id=product_id, name=name, problem=None, refused_at=None)
                ours[product_id] = first
                changed += [each for each in _under_every_key(first, sku, same) if each not in same]
            self.store.save(changed)
        return ours

    def note_unknown(self, products: Iterable[Product]) -> None:
        """Remember a refusal, which costs a whole batch each time. A product that was ever listed is always tried."""
        now = self.client.clock.now()
        self.store.save([replace(each, problem=_UNKNOWN, refused_at=now) for each in products if not each.product_id])

    def note_offered(self, skus: Collection[str], listings: Collection[str] | None) -> None:
        """Record which of the rows that share a product are for sale here, since an order takes from those."""
        changed = []
        for members in self.store.sharing_members(listings):
            # An order that comes now was placed for the rows that were offered last, and not for a former SKU.
            if not any(member.sku in skus for member in members):
                continue
            for member in members:
                is_offered = member.sku in skus
                if member.offered != is_offered:
                    changed.append(replace(member, offered=is_offered))
        self.store.save_members(changed)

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
        """The keys to look up. One that was refused lately is left out, unless a row is now the card that it led to."""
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
            changed: list[Product] = []
            for card in cards:
                changed += matcher.match(card, fits[card.key], members[card.key])
            self.store.save(changed)


def _under_every_key(product: Product, tcgplayer_sku: str, records: Sequence[Product]) -> list[Product]:
    """A copy of the product for its TCGplayer SKU and for each record's key. Each key keeps its own `looked_up_at`."""
    looked_up_at: dict[str, datetime | None] = {}
    if tcgplayer_sku:
        looked_up_at[tcgplayer_sku] = None
    for record in records:
        looked_up_at[record.key] = record.looked_up_at
    return [replace(product, key=key, looked_up_at=moment) for key, moment in looked_up_at.items()]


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
    if members:
        return [each.sku for each in members]
    return [products[0].first_sku] if products else []


def why_not_listed(product: Product | None, name: str) -> str:
    """Why a row of this name, whose key is this product's, can't be listed as it. A blank if it can."""
    if product is None:
        return _NOT_LEARNT
    return why_another_card(product.key, name, product.name) or why_unmatched(product)


def why_unmatched(product: Product) -> str:
    """Why no write can name this product, or nothing if one can."""
    if product.product_id or is_tcgplayer_sku(product.key):
        return ""
    return product.problem or _CATALOG_UNREAD
