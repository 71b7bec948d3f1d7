"""The products of a marketplace that has a catalog, and which of them each of the store's SKUs is."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cardsync.ledger.statements import one_of, refresh_statistics, upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import matches, products

_MATCHED = matches.join(products, (products.c.account == matches.c.account) & (products.c.key == matches.c.key))
_MANY = 1000
_MOST_NAMED = 20_000


@dataclass(frozen=True)
class Product:
    key: str
    """What a row of the stock says that it is. Two keys can be one product, and then share all the rest."""
    listed_as: str
    """The name of its listing in plans and baselines."""
    first_sku: str
    card: list[str | None]
    """The CARD columns of that SKU's row."""
    product_id: str | None = None
    """The marketplace's own id, once it has given one."""
    problem: str | None = None
    refused_at: datetime | None = None
    """When the marketplace last had no such product, or several."""
    name: str | None = None
    """The marketplace's name for the card, once it has given one."""
    looked_up_at: datetime | None = None
    """When the catalog was last searched for this key."""


@dataclass(frozen=True)
class Member:
    sku: str
    key: str
    offered: bool = True
    """Whether it was part of its listing when that was last on sale. Only SKUs that share a product keep this up."""
    name: str | None = None
    """The card's name in the SKU's row."""


class ProductStore(Store):
    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return self._write()

    def with_keys(self, keys: Sequence[str]) -> list[Product]:
        return self._among(products.c.key, keys)

    def with_ids(self, product_ids: Sequence[str]) -> list[Product]:
        return self._among(products.c.product_id, product_ids)

    def listed_as(self, names: Sequence[str]) -> list[Product]:
        return self._among(products.c.listed_as, names)

    def without_an_id(self) -> list[Product]:
        return self._where(products.c.product_id.is_(None))

    def looked_up_since(self, moment: datetime) -> list[Product]:
        return self._where(products.c.looked_up_at >= moment)

    def count_ids(self) -> int:
        ids = sa.func.count(products.c.product_id.distinct())
        return int(self._values(sa.select(ids).where(products.c.account == self.account))[0])

    def names(self) -> set[str]:
        return set(self._values(self._select(products, "listed_as")))

    def known_keys(self, keys: Sequence[str]) -> set[str]:
        query = self._select(products, "key")
        return set(self._values(query.where(one_of(products.c.key, keys))))

    def members(self, skus: Sequence[str]) -> list[Member]:
        return self._members(one_of(matches.c.sku, skus))

    def members_with_keys(self, keys: Sequence[str]) -> list[Member]:
        return self._members(one_of(matches.c.key, keys))

    def never_named(self) -> list[Product]:
        """Those that have an id, but have had no name from the marketplace and no search for one."""
        return self._where(
            products.c.product_id.is_not(None) & products.c.name.is_(None) & products.c.looked_up_at.is_(None)
        )

    def named_otherwise(self, looked_up_before: datetime) -> list[Member]:
        """The SKUs whose name isn't their product's to the letter, unless the product was searched for lately."""
        query = self._select(matches, *Member.__dataclass_fields__).select_from(_MATCHED)
        is_due = products.c.looked_up_at.is_(None) | (products.c.looked_up_at <= looked_up_before)
        return self._all(Member, query.where(matches.c.name != products.c.name, is_due))

    def names_of(self, skus: Sequence[str]) -> dict[str, str]:
        """The name of each SKU's listing, where that isn't the SKU itself."""
        query = self._select(matches, "sku").add_columns(products.c.listed_as).select_from(_MATCHED)
        query = query.where(products.c.listed_as != matches.c.sku)
        if len(skus) < _MOST_NAMED:
            return dict(self._rows(query.where(one_of(matches.c.sku, skus))))
        # Few SKUs share a listing, so reading them all is quicker than naming a whole shop's.
        names = dict(self._rows(query))
        return {sku: names[sku] for sku in names.keys() & skus}

    def members_of(self, names: Sequence[str]) -> list[Member]:
        """The SKUs of these listings."""
        return self.members_with_keys([each.key for each in self.listed_as(names)])

    def sharing_members(self, names: Collection[str] | None) -> list[list[Member]]:
        """The SKUs of each listing that has several: of these listings, or else of any."""
        sharers = sa.func.count().over(partition_by=products.c.listed_as).label("sharers")
        rows = self._select(matches, *Member.__dataclass_fields__).add_columns(products.c.listed_as, sharers)
        if names is not None:
            rows = rows.where(one_of(products.c.listed_as, names))
        counted = rows.select_from(_MATCHED).subquery()
        by_listing = defaultdict(list)
        for *fields, listed_as, _ in self._rows(sa.select(counted).where(counted.c.sharers > 1)):
            by_listing[listed_as].append(Member(*fields))
        return list(by_listing.values())

    def sharing_with(self, skus: Collection[str]) -> list[list[str]]:
        """For each listing that one of these SKUs shares with another, all of its SKUs."""
        rows = self._select(matches, "sku").add_columns(products.c.listed_as).select_from(_MATCHED)
        names = rows.with_only_columns(products.c.listed_as).where(one_of(matches.c.sku, skus)).correlate(None)
        by_listing = defaultdict(list)
        for sku, name in sorted(self._rows(rows.where(products.c.listed_as.in_(names)))):
            by_listing[name].append(sku)
        return [its for its in by_listing.values() if len(its) > 1]

    def save(self, changed: Sequence[Product]) -> None:
        self._save(products, changed)

    def save_members(self, changed: Sequence[Member]) -> None:
        self._save(matches, changed)

    def _save(self, table: sa.Table, records: Sequence[Product | Member]) -> None:
        if records:
            with self._write() as db:
                upsert(db, table, *({"account": self.account, **vars(each)} for each in records))
                if len(records) >= _MANY:
                    refresh_statistics(db, table)

    def _members(self, condition: sa.ColumnElement[bool]) -> list[Member]:
        query = self._select(matches, *Member.__dataclass_fields__).where(condition)
        return [Member(*row) for row in self._rows(query)]

    def _among(self, column: sa.Column[str], values: Sequence[str]) -> list[Product]:
        return self._where(one_of(column, values)) if values else []

    def _where(self, condition: sa.ColumnElement[bool]) -> list[Product]:
        query = self._select(products, *Product.__dataclass_fields__).where(condition)
        return [Product(*row) for row in self._rows(query)]
