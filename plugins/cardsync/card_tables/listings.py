"""The rows of `cardsync_listings`: what one marketplace has of each card, and why that isn't simply the stock.

It asks the code that plans, and changes nothing that a plan goes by.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from cardsync.accounts.job import Job
from cardsync.card_tables.reasons import Reasons, why_not_as_wanted
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import CARD
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.stores.limits import Cause
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.baseline import Baseline
from cardsync.listings.drafts import Options
from cardsync.listings.facts import Facts, gather_facts
from cardsync.listings.known import as_known, with_live_quantities
from cardsync.listings.names import listing_names
from cardsync.listings.news import News
from cardsync.listings.offer import OfferRules, offered, why_not_offered
from cardsync.listings.planning import Planning
from cardsync.listings.rule_reader import RuleReader
from cardsync.listings.selection import Why
from cardsync.listings.target import Target
from cardsync.stock.available import Available
from cardsync.stock.skus import among
from cardsync.stock.snapshots import rejected_rows
from cardsync.tabular.text import Numbers, from_frame
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import Match

_NEVER_SYNCED = "This account has not been synced yet."
_LEFT_ALONE = "It is tied to no row of the inventory, so cardsync leaves it alone, even if it sells elsewhere."


@dataclass(frozen=True, eq=False)
class Sources:
    """All that an account's rows are made from."""

    job: Job[Client]
    snapshot: Snapshot
    available: Available
    news: News
    baseline: Baseline

    @cached_property
    def known(self) -> pd.DataFrame:
        """The acknowledged listings, less the units that the marketplace has sold since, and taken off by itself."""
        if not self.baseline.exists:
            return as_known(self.available.rows[:0], managed=True)
        self.baseline.follow_sales(self.news.stock_revision)
        known = self.baseline.listings()
        left_there = (known["quantity"].to_numpy() - known["sold_here"].to_numpy()).clip(min=0)
        return with_live_quantities(known, left_there).assign(dirty=False)


@dataclass(frozen=True, eq=False)
class AccountRows:
    rows: pd.DataFrame
    without_a_row: pd.DataFrame
    """The listings that are on sale, and have no readable row in the stock."""


def with_their_listings(job: Job[Client], skus: Collection[str]) -> set[str]:
    """These SKUs and listings, with all that share a listing with one of them."""
    found = set(skus)
    new = found
    while new and (catalog := job.marketplace.catalog):
        names = {*new, *listing_names(job, new).values()}
        new = (names | catalog.skus_under(names)) - found
        found |= new
    return found


def account_rows(sources: Sources, reader: RuleReader, skus: Collection[str] | None) -> AccountRows:
    """The rows of these SKUs, or else all. The SKUs must come from `with_their_listings`."""
    job = sources.job
    stock = _only(sources.available.rows, skus)
    known = _only(sources.known, skus)
    unreadable = _only(_unreadable_rows(sources), skus)
    unreadable = unreadable[~among(unreadable["sku"], stock["sku"])]
    if not sources.baseline.exists:
        return AccountRows(_never_synced(job, stock), known)

    facts, offers = _offers(sources, reader, stock)
    assert facts.rules
    match = job.marketplace.would_match(offers)
    cards = _cards(job, stock, unreadable, known)
    matched = offers[~among(offers["sku"], match.unmatched["sku"])] if len(match.unmatched) else offers
    offer_places = _places(cards["sku"], matched["sku"])
    listing_places = _places(cards["listed_as"], known["sku"])
    offered_units = _at(matched["quantity"], offer_places)
    quantity = _shares(cards["listed_as"], _at(known["quantity"], listing_places), offered_units)
    price = _at(known["price_cents"], listing_places)

    reasons = Reasons(cards["sku"], cards["listed_as"])
    is_left_alone = (quantity > 0) & (_at(known["managed"], listing_places) == 0)
    reasons.add(Why("left_alone", _LEFT_ALONE, is_left_alone))
    reasons.add_by_sku(Cause.UNREADABLE_ROW, unreadable["sku"], unreadable["reason"])
    if facts.with_cause(Cause.CLOSED):
        reasons.add(Why(Cause.CLOSED, facts.with_cause(Cause.CLOSED)[0].reason, quantity == 0), is_all=True)
    target = Target(job, sources.snapshot, facts.rules, sources.available)
    planning = Planning(job, sources.baseline, facts, Options())
    reasons.add_by_listing(why_not_as_wanted(planning, target, known, match), (offered_units > 0) | (quantity > 0))
    reasons.add_by_sku("unmatched", match.unmatched["sku"], match.unmatched.get("reason"))
    for why in _why_less_than_the_stock(stock, facts.rules, sources.available, len(cards)):
        reasons.add(why)
    reasons.add_sharing(offered_units > 0)

    rule = _price_rules(match, cards["listed_as"], price)
    is_ruled = (quantity > 0) & (not facts.with_cause(Cause.NO_RULES))
    rows = _rows(job, cards, quantity, price, rule.where(is_ruled), reasons)
    is_in_stock = np.zeros(len(cards), dtype=bool)
    is_in_stock[: len(stock)] = stock["quantity"].to_numpy() > 0
    is_in_stock[len(stock) : len(stock) + len(unreadable)] = unreadable["quantity"].fillna(1).to_numpy() > 0
    rows = rows[is_in_stock | (offered_units > 0) | (quantity > 0)]

    lacks_a_row = (np.arange(len(cards)) >= len(stock)) & (quantity > 0)
    described = known[CARD].take(listing_places[lacks_a_row]).assign(sku=cards["sku"].array[lacks_a_row])
    return AccountRows(rows, described)


def _only(rows: pd.DataFrame, skus: Collection[str] | None) -> pd.DataFrame:
    return rows if skus is None else rows[among(rows["sku"], skus)]


def _unreadable_rows(sources: Sources) -> pd.DataFrame:
    if not sources.snapshot.rejected:
        return pd.DataFrame({"sku": pd.array([], dtype="str"), "quantity": 0, "reason": ""})
    rows = rejected_rows(sources.job, sources.snapshot).dropna(subset="sku").drop_duplicates("sku")
    return rows.assign(reason="Its row could not be read: " + rows["reason"].str.rstrip(".") + ".")


def _offers(sources: Sources, reader: RuleReader, stock: pd.DataFrame) -> tuple[Facts, pd.DataFrame]:
    """The facts as a plan would have them, and what the account's rules offer of this stock."""
    job, held = sources.job, sources.available.held
    facts = gather_facts(job, sources.baseline, sources.snapshot, sources.news, reader)
    try:
        # A plan needs no rules once the export is too old, but the cards are still on sale by them.
        rules = facts.rules or reader.rules(job, sources.snapshot)
        return replace(facts, rules=rules), offered(stock, rules, held)
    except LedgerUnavailable:
        raise
    except CardsyncError as error:
        facts = facts.without_rules(job.account, error)
    assert facts.rules
    return facts, offered(stock, facts.rules, held)


def _cards(job: Job[Client], stock: pd.DataFrame, unreadable: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """`sku` and `listed_as` of the stock's rows, then of the unreadable ones, then of live listings with neither."""
    skus = pd.concat([stock["sku"], unreadable["sku"]], ignore_index=True)
    names = skus
    if job.marketplace.catalog:
        names = pd.Series(list(listing_names(job, skus.tolist()).values()), dtype="str")
    live = known["sku"][known["quantity"].to_numpy() > 0]
    others = live[~among(live, names)]
    # A row has become another product, and the listing of its old one hasn't come off yet.
    other_skus = others.mask(among(others, skus), others + " (its earlier product)")
    return pd.DataFrame(
        {
            "sku": pd.concat([skus, other_skus], ignore_index=True),
            "listed_as": pd.concat([names, others], ignore_index=True),
        }
    )


def _why_less_than_the_stock(stock: pd.DataFrame, rules: OfferRules, available: Available, rows: int) -> Iterator[Why]:
    for why in why_not_offered(stock, rules, available.held):
        yield replace(why, rows=np.append(why.rows, np.zeros(rows - len(stock), dtype=bool)))


def _shares(names: "pd.Series[str]", listed: Numbers, offered_units: Numbers) -> Numbers:
    """Divide each listing's quantity among its SKUs, by what each offers. Any more goes to the first that offers."""
    if names.is_unique:
        return listed
    order = np.argsort(offered_units == 0, kind="stable")
    rows = pd.DataFrame({"name": names, "listed": listed, "offered": offered_units}).take(order)
    offers = rows.groupby("name")["offered"]
    taken_before = offers.cumsum() - rows["offered"]
    share = (rows["listed"] - taken_before).clip(lower=0, upper=rows["offered"])
    excess = (rows["listed"] - offers.transform("sum")).clip(lower=0)
    share += excess.where(~rows["name"].duplicated(), 0)
    return np.asarray(share.sort_index().to_numpy(np.int64))


def _price_rules(match: Match, names: "pd.Series[str]", prices: Numbers) -> "pd.Series[str]":
    """The rule that made each listing's price. It is null where the listing has another price than its rule's."""
    places = _places(names, match.listings["sku"])
    places[_at(match.listings["price_cents"], places) != prices] = -1
    return pd.Series(match.listings["price_rule"].array.take(places, allow_fill=True)).astype("str")


def _never_synced(job: Job[Client], stock: pd.DataFrame) -> pd.DataFrame:
    skus = stock["sku"][stock["quantity"] > 0].reset_index(drop=True)
    reasons = Reasons(skus, skus)
    reasons.add(Why("never_synced", _NEVER_SYNCED, np.ones(len(skus), dtype=bool)))
    nothing = np.zeros(len(skus), np.int64)
    cards = pd.DataFrame({"sku": skus, "listed_as": skus})
    return _rows(job, cards, nothing, nothing, pd.Series(None, skus.index, dtype="str"), reasons)


def _rows(
    job: Job[Client], cards: pd.DataFrame, quantity: Numbers, price: Numbers, rule: "pd.Series[str]", reasons: Reasons
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "sku": cards["sku"],
            "inventory": job.inventory.name,
            "quantity": quantity,
            "price_cents": pd.Series(price, dtype="Int64").where(quantity > 0),
            "currency": job.account.currency,
            "price_rule": rule,
            "listed_as": cards["listed_as"].where(cards["listed_as"] != cards["sku"]),
            "cause": reasons.causes,
            "reason": reasons.texts,
        }
    )


def _places(skus: "pd.Series[str]", others: "pd.Series[str]") -> Numbers:
    """Where each SKU is among the others, or -1."""
    return np.array(pc.index_in(from_frame(skus), from_frame(others)).fill_null(-1), np.int64)


def _at(column: "pd.Series[int]", places: Numbers) -> Numbers:
    # The place -1 finds the 0 at the end.
    return np.asarray(np.append(column.to_numpy(np.int64), 0)[places])
