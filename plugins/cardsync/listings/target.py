"""What an account would list if nothing limited it: the available stock, priced, selected and matched."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.inventory.columns import LISTING
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings import guard
from cardsync.listings.cards import Cards
from cardsync.listings.known import are_on_sale
from cardsync.listings.limits import limit_each
from cardsync.listings.names import listing_names, units_by_listing
from cardsync.listings.offer import OfferRules, offered
from cardsync.stock.available import Available
from cardsync.stock.skus import among
from cardsync.tabular.text import Flags
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import Match

_UNREADABLE = "Its row could not be read, so it keeps its price, and its quantity can only fall."


@dataclass(frozen=True, eq=False)
class Target:
    job: Job[Client]
    snapshot: Snapshot
    rules: OfferRules
    available: Available

    def rows_of(self, names: Collection[str] | None) -> pd.DataFrame:
        """The rows that stand for these listings, or else all."""
        rows = self.available.rows
        if names is None:
            return rows
        catalog = self.job.marketplace.catalog
        return rows[among(rows["sku"], catalog.skus_under(names) if catalog else names)]

    def listings_with_news(self, skus: Collection[str]) -> set[str]:
        """The listings of these SKUs, of those whose holds end with this snapshot, and of rows that share a hold."""
        skus = self.available.with_related({*skus, *self.available.with_other_holds()})
        names = self._listings_of(skus)
        # A row may be new, or have become another product. Then both its old listing and its new one change.
        if catalog := self.job.marketplace.catalog:
            rows = self.available.rows
            catalog.learn(rows[among(rows["sku"], skus)], accepted=True)
            names |= self._listings_of(skus)
        return names

    def explained_by_orders(self, changes: pd.DataFrame) -> guard.Explained:
        # An order can only excuse a fall that looks steep without it, and few do.
        fallen = changes["sku"][guard.has_halved(changes, changes["quantity"].to_numpy())]
        fall = units_by_listing(self.job, self.available.withheld(self.rows_of(fallen.tolist())))
        rise = units_by_listing(self.job, self.available.freed())
        return guard.Explained(fall, rise)

    def lacks_a_row(self, changes: pd.DataFrame) -> Flags:
        """Which changes remove a listing that has no row at all, as against one that says 0."""
        is_removal = changes["quantity"].to_numpy() == 0
        rows = self.rows_of(changes["sku"][is_removal].tolist())
        with_a_row = self._listings_of(rows["sku"].tolist())
        return np.asarray(is_removal & ~among(changes["sku"], with_a_row))

    def match(self, rows: pd.DataFrame, names: Collection[str] | None = None) -> Match:
        return self.job.marketplace.match(offered(rows, self.rules, self.available.held), names)

    def unreadable_rows(self, known: pd.DataFrame, listings: pd.DataFrame) -> list[Limit]:
        """A limit for each known listing with a row that could not be read. Such a row is not an absent row."""
        if not self.snapshot.rejected:
            return []
        rejected = self.available.rejected.dropna(subset="sku").drop_duplicates("sku")
        rejected = rejected.assign(listing=rejected["sku"].map(listing_names(self.job, rejected["sku"].tolist())))
        rejected = rejected.astype({"listing": "str"})
        of_the_known = rejected[among(rejected["listing"], known["sku"])]
        most = self._known_quantities(of_the_known, known, listings)

        names = {*rejected["listing"].tolist(), *self._possibly_without_a_sku(known)}
        return [Limit(Cause.UNREADABLE_ROW, _UNREADABLE, name, most=most.get(name)) for name in names]

    def missing_games(self, live: pd.DataFrame) -> dict[str, int]:
        """By game, the live listings of each large game of which the export has no row at all."""
        return guard.missing_games(self.job.account.guard, live, self.available.rows)

    def _listings_of(self, skus: Collection[str]) -> set[str]:
        return set(listing_names(self.job, skus).values())

    def _known_quantities(self, rejected: pd.DataFrame, known: pd.DataFrame, listings: pd.DataFrame) -> dict[str, int]:
        """The most that each of these listings could offer, where its rows tell that."""
        most = Counter[str]()

        # Only the price is bad, so the count still says how many there are.
        counted = rejected.dropna(subset="quantity")[["sku", "listing", "quantity"]].astype({"quantity": "int64"})
        described = known[LISTING[:-1]].rename(columns={"sku": "listing"}).merge(counted, on="listing")
        as_stock = pd.concat([self.available.rows[:0], described.assign(sold_out=False)], ignore_index=True)
        could_offer = self.rules.selector.quantities(Cards(as_stock), self.available.held).clip(min=0)
        for name, units in zip(described["listing"].tolist(), could_offer.tolist(), strict=True):
            most[name] += units

        # Other rows are the same product, and their copies are there whatever the unreadable one says.
        readable = self.rows_of(rejected["listing"].tolist())
        for name in self._listings_of(readable["sku"].tolist()):
            most[name] += 0
        offers = listings[among(listings["sku"], rejected["listing"])]
        most.update(dict(zip(offers["sku"].tolist(), offers["quantity"].tolist(), strict=True)))
        return most

    def _possibly_without_a_sku(self, known: pd.DataFrame) -> list[str]:
        """The listings that have left the stock, and that a row with an unreadable SKU may be, going by its name."""
        rejected = self.available.rejected
        rows = rejected[rejected["may_be_listed"]]
        if rows.empty:
            return []
        absent = known[are_on_sale(known) & ~among(known["sku"], self.available.rows["sku"])]
        card_names = set(rows["name"].dropna())
        # A row that is ragged has no name cell, but its text may have the name somewhere.
        ragged = rows["value"][rows["name"].isna()].fillna("").tolist()
        text = "\n".join(ragged)
        return [
            listing
            for listing, card_name in zip(absent["sku"].tolist(), absent["name"].fillna("").tolist(), strict=True)
            if card_name in card_names or (ragged and card_name in text)
        ]


def games_left_out(known: pd.DataFrame, games: Collection[str]) -> list[Limit]:
    reason = "The export has no row of its game, so its removal waits for a person."
    return limit_each(known["sku"][are_on_sale(known) & among(known["game"], games)], Cause.DOUBTED_ROW, reason)
