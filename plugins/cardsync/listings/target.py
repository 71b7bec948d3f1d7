"""What an account should list: a snapshot, less every account's held sales, priced, selected and matched."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.inventory.columns import LISTING
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.listings.offer import OfferRules, load_rules, offered, rules_of
from cardsync.listings.state import as_listed
from cardsync.settings.pricing import Pricing
from cardsync.stock.history import changed_skus
from cardsync.stock.holds import held_by_sku, held_units
from cardsync.stock.skus import among, looked_up
from cardsync.stock.snapshots import rejected_rows
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import Match

_SKU_CHANGED = (
    "This SKU has left the inventory while the order holds it, and the same card has come as {new!r}. The sale is "
    "held under the new SKU, but the till's file has the old one. Book it under the new SKU, and release it."
)


@dataclass(frozen=True, eq=False)
class Target:
    job: Job[Client]
    snapshot: Snapshot
    holds: Sequence[Hold]
    """Every hold that counted against this snapshot or the one before it, but those in `waiting`."""
    waiting: Mapping[str, int]
    """By SKU, the units of the plain sales that the till hasn't booked. There are too many to load one by one."""

    @cached_property
    def stock(self) -> pd.DataFrame:
        return self.job.files.read_frame(self.snapshot.path)

    @cached_property
    def rules(self) -> OfferRules:
        job, snapshot = self.job, self.snapshot
        if not snapshot.unusable:
            return rules_of(job.name, job.inventory, snapshot.origin, snapshot.currency, job.connections)
        return load_rules(
            Pricing(),
            job.account.selection,
            origin=snapshot.origin,
            source_currency=snapshot.currency,
            marketplace_currency=job.account.currency,
            connections=job.connections,
        )

    @cached_property
    def new_skus(self) -> dict[str, str]:
        """The SKU that each held card has now, where that has changed."""
        return changed_skus(self.job, self.stock, self._still_held)

    @cached_property
    def held(self) -> dict[str, int]:
        held = Counter(self.waiting)
        held.update(held_by_sku(self.holds, self.snapshot.first_seen_at))
        for sku, new_sku in self.new_skus.items():
            held[new_sku] += held.pop(sku, 0)
        return held

    def rows(self, skus: Collection[str] | None) -> pd.DataFrame:
        return self.stock if skus is None else self.stock[among(self.stock["sku"], skus)]

    def match(self, listings: Collection[str] | None = None) -> Match:
        """What to list: everything, or only what belongs to these listings."""
        catalog = self.job.marketplace.catalog
        skus = catalog.skus_under(listings) if catalog and listings is not None else listings
        match = self.job.marketplace.match(offered(self.rows(skus), self.rules, self.held), listings)
        has_shared_rows = catalog or self._same_cards
        return replace(match, listings=self._less_overdrawn(match.listings)) if has_shared_rows else match

    @property
    def explained(self) -> set[str]:
        """The SKUs whose quantity may have moved because of an order."""
        return as_listed(self.job, {*self._ordered, *self._same_cards})

    def unreadable(self, known: pd.DataFrame) -> dict[str, int | None]:
        """The listings whose rows could not be read, each with what it could offer, if the row's quantity is known."""
        if not self.snapshot.rejected:
            return {}
        rejected = rejected_rows(self.job, self.snapshot)
        limits: dict[str, int | None] = dict.fromkeys(as_listed(self.job, rejected["sku"].dropna().tolist()))
        counted = rejected.dropna(subset=["sku", "quantity"]).drop_duplicates("sku")[["sku", "quantity"]]
        if len(listed := known.loc[among(known["sku"], counted["sku"]), LISTING[:-1]]):
            rows = listed.merge(counted.astype({"quantity": "int64"}), on="sku")
            as_stock = pd.concat([self.stock[:0], rows.assign(sold_out=False)], ignore_index=True)
            could_offer = offered(as_stock, self.rules, self.held)
            limits |= dict.fromkeys(rows["sku"].tolist(), 0)
            limits |= dict(zip(could_offer["sku"].tolist(), could_offer["quantity"].tolist(), strict=True))
        return dict.fromkeys(self._without_a_sku(known, rejected[rejected["may_be_listed"]])) | limits

    def findings(self) -> list[Finding]:
        """One for each of this account's held cards that has a new SKU."""
        return [
            Finding(Kind.SKU_CHANGED, hold.order_id, _SKU_CHANGED.format(new=self.new_skus[hold.sku]), hold.sku)
            for hold in self._still_held
            if hold.account == self.job.name and hold.sku in self.new_skus
        ]

    @cached_property
    def _still_held(self) -> list[Hold]:
        """The holds that count against the snapshot. Of the waiting ones, only those whose SKU has left the stock."""
        skus = pd.Series(list(self.waiting), dtype="str")
        gone = skus[~among(skus, self.stock["sku"])].tolist()
        waiting = self.job.stores.stock.waiting_holds(selling_accounts(self.job), gone) if gone else []
        return [*waiting, *(hold for hold in self.holds if held_units(hold, self.snapshot.first_seen_at) > 0)]

    @cached_property
    def _ordered(self) -> set[str]:
        return {*self.waiting, *(hold.sku for hold in self.holds), *self.new_skus.values()}

    @cached_property
    def _same_cards(self) -> dict[str, list[str]]:
        """The SKUs that another account sells as one product, by each of them, where any has been ordered."""
        job, same = self.job, dict[str, list[str]]()
        for account in job.inventory.accounts if self._ordered else ():
            groups = Stores(job.ledger, account).products.sharing_with(self._ordered) if account != job.name else []
            same |= {sku: skus for skus in groups for sku in skus}
        return same

    def _less_overdrawn(self, listings: pd.DataFrame) -> pd.DataFrame:
        """The listings, less what a row has sold beyond its own stock, since another row's copy serves that order."""
        held = self.stock[among(self.stock["sku"], self.held)]
        in_stock = dict(zip(held["sku"].tolist(), held["quantity"].tolist(), strict=True))
        short = {sku: units - in_stock.get(sku, 0) for sku, units in self.held.items() if units > in_stock.get(sku, 0)}
        names = self.job.marketplace.listed_under({*short, *self._same_cards})
        sharers = {sku: [names.get(each, each) for each in self._same_cards.get(sku, [sku])] for sku in short}
        rows = listings[among(listings["sku"], {name for its in sharers.values() for name in its})]
        left = dict(zip(rows["sku"].tolist(), rows["quantity"].tolist(), strict=True))
        taken = Counter[str]()
        for sku, units in short.items():
            for name in sharers[sku]:
                from_here = min(units, left.get(name, 0) - taken[name])
                taken[name] += from_here
                units -= from_here
        listings = listings.assign(quantity=listings["quantity"].to_numpy() - looked_up(listings["sku"], taken, 0))
        return listings[listings["quantity"] > 0]

    def _without_a_sku(self, known: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
        """The listings that have left the stock, and that a row with an unreadable SKU may be, going by its name."""
        if rows.empty:
            return []
        absent = known[(known["quantity"].to_numpy() > 0) & ~among(known["sku"], self.stock["sku"])]
        names, nameless = set(rows["name"].dropna()), rows["value"][rows["name"].isna()].fillna("").tolist()
        text = "\n".join(nameless)
        return [
            sku
            for sku, name in zip(absent["sku"].tolist(), absent["name"].fillna("").tolist(), strict=True)
            if name in names or (nameless and name in text)
        ]
