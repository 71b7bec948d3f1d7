"""The rows of `cardsync_listings`: what one marketplace has of each card, and why that isn't simply the stock.

It asks the code that plans, and changes nothing that a plan goes by.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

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
from cardsync.listings.offer import offered, why_not_offered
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

    @cached_property
    def baseline(self) -> Baseline | None:
        """None before the first sync. Such an account may never have reached its vendor, and so have no journal."""
        return Baseline(self.job) if self.job.stores.listings.baseline() else None

    @cached_property
    def known(self) -> pd.DataFrame:
        """The acknowledged listings, less the units that the marketplace has sold since, and taken off by itself."""
        if self.baseline is None:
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


class _Frames(NamedTuple):
    stock: pd.DataFrame
    unreadable: pd.DataFrame
    known: pd.DataFrame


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
    if sources.baseline is None:
        return AccountRows(_never_synced(job, stock), known)
    unreadable = _only(_unreadable_rows(sources), skus)
    unreadable = unreadable[~among(unreadable["sku"], stock["sku"])]

    facts, offers = _offers(sources, reader, stock)
    assert facts.rules
    target = Target(job, sources.snapshot, facts.rules, sources.available)
    match = job.marketplace.would_match(offers)
    frames = _Frames(stock, unreadable, known)
    cards = _with_amounts(job, _cards(job, frames), known, offers, match)
    reasons = _reasons(Planning(job, sources.baseline, facts, Options()), target, cards, frames, match)
    if facts.with_cause(Cause.NO_RULES):
        cards["price_rule"] = pd.Series(None, cards.index, dtype="str")

    is_on_sale = cards["quantity"].to_numpy() > 0
    is_wanted = is_on_sale | cards["is_in_stock"].to_numpy() | (cards["offered"].to_numpy() > 0)
    without_a_row = cards[is_on_sale & (cards.index >= len(stock))]
    described = known[CARD].take(without_a_row["place"].to_numpy()).assign(sku=without_a_row["sku"].array)
    return AccountRows(_rows(job, cards, reasons)[is_wanted], described)


def _reasons(planning: Planning, target: Target, cards: pd.DataFrame, frames: _Frames, match: Match) -> Reasons:
    """First what a person must put right, then what keeps the listing from being as offered, and then the offer."""
    stock, unreadable, known = frames
    reasons = Reasons(cards["sku"], cards["listed_as"])
    is_on_sale = cards["quantity"].to_numpy() > 0
    is_offered = cards["offered"].to_numpy() > 0
    for closure in planning.facts.with_cause(Cause.CLOSED):
        reasons.add(Why(closure.cause, closure.reason, ~is_on_sale), is_all=True)
    is_ours = _at(known["managed"], cards["place"].to_numpy()) > 0
    reasons.add(Why("left_alone", _LEFT_ALONE, is_on_sale & ~is_ours))
    reasons.add_by_sku(Cause.UNREADABLE_ROW, unreadable)

    reasons.add_by_listing(why_not_as_wanted(planning, target, known, match), is_offered | is_on_sale)

    reasons.add_by_sku("unmatched", match.unmatched)
    for why in why_not_offered(stock, target.rules, target.available.held):
        reasons.add(replace(why, rows=np.pad(why.rows, (0, len(cards) - len(stock)))))
    if planning.job.marketplace.catalog:
        reasons.add_sharing(is_offered)
    return reasons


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
    assert sources.baseline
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


def _cards(job: Job[Client], frames: _Frames) -> pd.DataFrame:
    """The stock's rows, then the unreadable ones, and then the live listings that stand for neither.

    Each has its `sku`, the name that it is `listed_as`, that listing's `place` among the known, and `is_in_stock`.
    """
    stock, unreadable, known = frames
    skus = pd.concat([stock["sku"], unreadable["sku"]], ignore_index=True)
    names = skus
    if job.marketplace.catalog:
        names = pd.Series(list(listing_names(job, skus.tolist()).values()), dtype="str")
    places = _places(names, known["sku"])
    may_be_in_stock = unreadable["quantity"].fillna(1).to_numpy() > 0
    is_in_stock = np.append(stock["quantity"].to_numpy() > 0, may_be_in_stock)
    with_a_row = pd.DataFrame({"sku": skus, "listed_as": names, "place": places, "is_in_stock": is_in_stock})

    lacks_a_row = known["quantity"].to_numpy() > 0
    lacks_a_row[places[places >= 0]] = False
    other_names = known["sku"][lacks_a_row]
    # A row has become another product, and the listing of its old one hasn't come off yet.
    other_skus = other_names.mask(among(other_names, skus), other_names + " (its earlier product)")
    others = {"sku": other_skus, "listed_as": other_names, "place": np.flatnonzero(lacks_a_row), "is_in_stock": False}
    return pd.concat([with_a_row, pd.DataFrame(others)], ignore_index=True)


def _with_amounts(
    job: Job[Client], cards: pd.DataFrame, known: pd.DataFrame, offers: pd.DataFrame, match: Match
) -> pd.DataFrame:
    """Add the units that each card has `offered`, and the `quantity`, `price_cents` and `price_rule` that it has."""
    places = cards["place"].to_numpy()
    quantity = _at(known["quantity"], places)
    price = _at(known["price_cents"], places)
    wanted_places = _places(cards["listed_as"], match.listings["sku"])
    if job.marketplace.catalog:
        matched = offers[~among(offers["sku"], match.unmatched["sku"])]
        offered_units = _at(matched["quantity"], _places(cards["sku"], matched["sku"]))
        quantity = _shares(cards["listed_as"], quantity, offered_units)
    else:
        offered_units = _at(match.listings["quantity"], wanted_places)

    has_its_rules_price = (quantity > 0) & (price == _at(match.listings["price_cents"], wanted_places))
    rules = match.listings["price_rule"].array.take(np.where(has_its_rules_price, wanted_places, -1), allow_fill=True)
    return cards.assign(offered=offered_units, quantity=quantity, price_cents=price, price_rule=rules)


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


def _never_synced(job: Job[Client], stock: pd.DataFrame) -> pd.DataFrame:
    skus = stock["sku"][stock["quantity"] > 0].reset_index(drop=True)
    reasons = Reasons(skus, skus)
    reasons.add(Why("never_synced", _NEVER_SYNCED, np.ones(len(skus), dtype=bool)))
    cards = pd.DataFrame({"sku": skus, "listed_as": skus, "quantity": 0, "price_cents": 0, "price_rule": None})
    return _rows(job, cards.astype({"price_rule": "str"}), reasons)


def _rows(job: Job[Client], cards: pd.DataFrame, reasons: Reasons) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "sku": cards["sku"],
            "inventory": job.inventory.name,
            "quantity": cards["quantity"],
            "price_cents": cards["price_cents"].astype("Int64").where(cards["quantity"] > 0),
            "currency": job.account.currency,
            "price_rule": cards["price_rule"],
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
