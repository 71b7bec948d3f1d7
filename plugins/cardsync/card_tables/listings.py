"""The rows of `cardsync_listings`: what one marketplace has of each card, and why that isn't simply the stock.

It asks the code that plans, and changes nothing that a plan goes by. Nearly every card is listed under its own SKU just
as it is offered, and only the others are matched again and put to the limits.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cardsync.accounts.job import Job
from cardsync.card_tables.arrays import at, is_in, only, places_among
from cardsync.card_tables.reasons import Reason, Reasons, why_not_as_wanted
from cardsync.card_tables.shelf import Shelf
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import CARD
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.parquet import as_table
from cardsync.ledger.stores.limits import Cause
from cardsync.listings.baseline import Baseline
from cardsync.listings.cards import Cards
from cardsync.listings.drafts import Options
from cardsync.listings.facts import Facts, gather_facts
from cardsync.listings.known import as_known, left_there, with_live_quantities
from cardsync.listings.names import listing_names
from cardsync.listings.news import News
from cardsync.listings.offer import OfferRules, offered, terms_of, why_not_offered
from cardsync.listings.planning import Planning
from cardsync.listings.rule_reader import RuleReader
from cardsync.listings.selection import Why
from cardsync.listings.target import Target
from cardsync.tabular.text import TEXT, Flags, Numbers, Text, flags, from_frame, text
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import Match

_NEVER_SYNCED = "This account has not been synced yet."
_LEFT_ALONE = "It is tied to no row of the inventory, so cardsync leaves it alone, even if it sells elsewhere."


@dataclass(frozen=True, eq=False)
class Sources:
    """All that an account's rows are made from."""

    job: Job[Client]
    shelf: Shelf
    news: News

    @cached_property
    def baseline(self) -> Baseline | None:
        """None before the first sync. Such an account may never have reached its vendor, and so have no journal."""
        return Baseline(self.job) if self.job.stores.listings.baseline() else None

    @cached_property
    def acknowledged(self) -> pd.DataFrame:
        if self.baseline is None:
            return as_known(self.shelf.available.rows[:0], managed=True)
        self.baseline.apply_sales_up_to(self.news.stock_revision)
        return self.baseline.listings()

    @cached_property
    def amounts(self) -> pa.Table:
        """Each acknowledged listing's price and quantity, less the units that the marketplace has sold since."""
        known = self.acknowledged
        others = {name: known[name].to_numpy() for name in ("price_cents", "managed", "dirty")}
        return pa.table({"sku": from_frame(known["sku"]), "quantity": left_there(known), **others})

    def known(self, names: Collection[str]) -> pd.DataFrame:
        """These listings as a plan would know them, with the quantities of `amounts`."""
        is_wanted = is_in(self.amounts["sku"], names)
        known = self.acknowledged[is_wanted]
        return with_live_quantities(known, left_there(known)).assign(dirty=False)


@dataclass(frozen=True, eq=False)
class AccountRows:
    rows: pa.Table
    without_a_row: pa.Table | None = None
    """The SKU and card of any listings that are on sale, and have no readable row in the stock."""


@dataclass(frozen=True, eq=False)
class _Offers:
    """What is offered of each card."""

    units: Numbers
    cents: Numbers
    rules: Numbers
    """The place of the price's rule among the price list's labels."""

    @classmethod
    def of(cls, stock: pd.DataFrame, rules: OfferRules, held: Mapping[str, int]) -> "_Offers":
        terms = terms_of(Cards(stock, rules.price_list.base), rules, held)
        return cls(terms.units * terms.is_offered, terms.cents * terms.is_offered, terms.made_by.codes.astype(np.int64))

    def padded(self, length: int) -> "_Offers":
        return _Offers(*(_padded(each, length) for each in (self.units, self.cents, self.rules)))


@dataclass(frozen=True, eq=False)
class _Cards:
    """The stock's rows, then the unreadable ones, and then the live listings that stand for neither."""

    skus: Text
    listed_as: Text
    places: Numbers
    """Where its listing is among the known, or -1."""
    is_as_offered: Flags
    """Whether it has a listing to itself, with the quantity and price that it is offered at."""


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
    shelf = sources.shelf
    stock = shelf.rows_of(skus)
    if sources.baseline is None:
        return AccountRows(_never_synced(job, stock))
    unreadable = shelf.unreadable_rows_of(skus)
    known = only(sources.amounts, skus)
    facts, offers = _offers(sources, reader, stock)
    assert facts.rules

    with_a_row = pa.chunked_array([*from_frame(stock["sku"]).chunks, *unreadable["sku"].chunks], TEXT)
    cards = _cards(sources, facts, with_a_row, offers.padded(len(with_a_row)), known)
    wanted = offers.padded(len(cards.skus))
    quantity = at(known["quantity"].to_numpy(), cards.places)
    price = at(known["price_cents"].to_numpy(), cards.places)

    needs_explaining = ~cards.is_as_offered & ((wanted.units > 0) | (quantity > 0))
    match = None
    if needs_explaining.any():
        their_rows = stock[needs_explaining[: len(stock)]]
        match = job.marketplace.would_match(offered(their_rows, facts.rules, shelf.available.held))
    if match and job.marketplace.catalog:
        wanted = _as_matched(wanted, cards, match)
        quantity[needs_explaining] = _shares(cards, quantity, wanted.units, needs_explaining)
    is_on_sale = quantity > 0
    is_offered = wanted.units > 0

    # First what a person must put right, then what keeps the listing from being as offered, and then the offer.
    reasons = Reasons(cards.skus, cards.listed_as)
    for closure in facts.with_cause(Cause.CLOSED):
        reasons.add(Why(closure.cause, closure.reason, ~is_on_sale), is_all=True)
    is_ours = at(known["managed"].to_numpy(), cards.places) > 0
    reasons.add(Why("left_alone", _LEFT_ALONE, is_on_sale & ~is_ours))
    reasons.add_by_sku(_why_unreadable(unreadable))
    if match:
        names = cards.listed_as.filter(needs_explaining).to_pylist()
        reasons.add_by_listing(_why_not_as_matched(sources, facts, names, match), is_offered | is_on_sale)
        reasons.add_by_sku(_why_unmatched(match))
    for why in why_not_offered(stock, facts.rules, shelf.available.held):
        reasons.add(replace(why, rows=_padded(why.rows, len(cards.skus))))
    if match and job.marketplace.catalog:
        reasons.add_sharing(is_offered & needs_explaining)

    has_its_rules_price = is_on_sale & (price == wanted.cents) & (not facts.with_cause(Cause.NO_RULES))
    labels = pa.array(facts.rules.price_list.labels.categories.tolist(), TEXT)
    price_rules = labels.take(pa.array(wanted.rules, mask=~has_its_rules_price))
    rows = _rows(job, cards.skus, cards.listed_as, quantity, price, price_rules, reasons)

    may_be_in_stock = np.append(stock["quantity"].to_numpy(), unreadable["quantity"].fill_null(1).to_numpy()) > 0
    has_a_row_here = is_on_sale | is_offered | _padded(may_be_in_stock, len(rows))
    without_a_row = is_on_sale & (np.arange(len(rows)) >= len(stock))
    return AccountRows(rows.filter(has_a_row_here), _described(sources, cards, without_a_row))


def _offers(sources: Sources, reader: RuleReader, stock: pd.DataFrame) -> tuple[Facts, _Offers]:
    """The facts as a plan would have them, and what the account's rules offer of this stock."""
    job = sources.job
    snapshot = sources.shelf.snapshot
    held = sources.shelf.available.held
    assert sources.baseline
    facts = gather_facts(job, sources.baseline, snapshot, sources.news, reader)
    try:
        # A plan needs no rules once the export is too old, but the cards are still on sale by them.
        rules = facts.rules or reader.rules(job, snapshot)
        return replace(facts, rules=rules), _Offers.of(stock, rules, held)
    except LedgerUnavailable:
        raise
    except CardsyncError as error:
        facts = facts.without_rules(job.account, error)
    assert facts.rules
    return facts, _Offers.of(stock, facts.rules, held)


def _cards(sources: Sources, facts: Facts, skus: Text, offers: _Offers, known: pa.Table) -> _Cards:
    places = places_among(skus, known["sku"])
    listed = known["quantity"].to_numpy()
    is_as_offered = (offers.units > 0) & (at(known["managed"].to_numpy(), places) > 0)
    is_as_offered &= at(listed, places) == offers.units
    is_as_offered &= at(known["price_cents"].to_numpy(), places) == offers.cents

    names = skus
    if sources.job.marketplace.catalog:
        is_dirty = at(known["dirty"].to_numpy(), places) > 0
        is_as_offered &= _is_as_the_sync_matched_it(sources, facts, skus, is_dirty)
        its_listing = sources.job.marketplace.listed_under(skus.to_pylist())
        is_as_offered &= ~is_in(skus, {*its_listing, *its_listing.values()})
        shared = text(list(its_listing.values())).take(pc.index_in(skus, text(list(its_listing))))
        names = pc.coalesce(shared, skus)
        places[flags(shared.is_valid())] = places_among(shared.drop_null(), known["sku"])

    lacks_a_row = listed > 0
    lacks_a_row[places[places >= 0]] = False
    others = known["sku"].filter(lacks_a_row).to_pylist()
    # A row has become another product, and the listing of its old one hasn't come off yet.
    taken = set(skus.filter(is_in(skus, others)).to_pylist())
    other_skus = [f"{name} (its earlier product)" if name in taken else name for name in others]
    return _Cards(
        pa.chunked_array([*skus.chunks, *text(other_skus).chunks], TEXT),
        pa.chunked_array([*names.chunks, *text(others).chunks], TEXT),
        np.append(places, np.flatnonzero(lacks_a_row)),
        _padded(is_as_offered, len(skus) + len(others)),
    )


def _is_as_the_sync_matched_it(sources: Sources, facts: Facts, skus: Text, is_dirty: Flags) -> Flags:
    """Whether each row's listing can be trusted to be the right product, without matching the row again.

    It can if a sync has planned from these very rows, and no limit or unconfirmed write can have kept that sync from
    taking a wrong listing off.
    """
    assert sources.baseline
    assert sources.baseline.record
    planned_from = sources.baseline.record.snapshot_id
    has_these_rows = planned_from and sources.job.stores.snapshots.get(planned_from).path == sources.shelf.snapshot.path
    if not has_these_rows or facts.for_all:
        return np.zeros(len(skus), dtype=bool)
    return ~is_dirty & ~is_in(skus, {limit.listing for limit in facts.limits})


def _as_matched(offers: _Offers, cards: _Cards, match: Match) -> _Offers:
    """A card that has no product offers nothing, and one that shares a listing has that listing's price."""
    listings = match.listings
    places = places_among(cards.listed_as, from_frame(listings["sku"]))
    return _Offers(
        np.where(is_in(cards.skus, match.unmatched["sku"].tolist()), 0, offers.units),
        np.where(cards.is_as_offered, offers.cents, at(listings["price_cents"].to_numpy(), places)),
        np.where(cards.is_as_offered, offers.rules, at(listings["price_rule"].cat.codes.to_numpy(), places)),
    )


def _shares(cards: _Cards, listed: Numbers, offered_units: Numbers, some: Flags) -> Numbers:
    """Divide each listing's quantity among its SKUs, by what each offers. Any more goes to the first that offers."""
    names = cards.listed_as.filter(some)
    listed = listed[some]
    offered_units = offered_units[some]
    if len(names.unique()) == len(names):
        return listed
    order = np.argsort(offered_units == 0, kind="stable")
    rows = pd.DataFrame({"name": names.to_pandas(), "listed": listed, "offered": offered_units}).take(order)
    offers = rows.groupby("name")["offered"]
    taken_before = offers.cumsum() - rows["offered"]
    share = (rows["listed"] - taken_before).clip(lower=0, upper=rows["offered"])
    excess = (rows["listed"] - offers.transform("sum")).clip(lower=0)
    share += excess.where(~rows["name"].duplicated(), 0)
    return np.asarray(share.sort_index().to_numpy(np.int64))


def _why_unreadable(rows: pa.Table) -> dict[str, Reason]:
    return {
        sku: Reason(Cause.UNREADABLE_ROW, f"Its row could not be read: {why.rstrip('.')}.")
        for sku, why in zip(rows["sku"].to_pylist(), rows["reason"].to_pylist(), strict=True)
    }


def _why_unmatched(match: Match) -> dict[str, Reason]:
    rows = match.unmatched
    if rows.empty:
        return {}
    return {
        sku: Reason("unmatched", why) for sku, why in zip(rows["sku"].tolist(), rows["reason"].tolist(), strict=True)
    }


def _why_not_as_matched(sources: Sources, facts: Facts, names: Collection[str], match: Match) -> dict[str, Reason]:
    job = sources.job
    shelf = sources.shelf
    assert sources.baseline
    assert facts.rules
    target = Target(job, shelf.snapshot, facts.rules, shelf.available)
    return why_not_as_wanted(Planning(job, sources.baseline, facts, Options()), target, sources.known(names), match)


def _described(sources: Sources, cards: _Cards, some: Flags) -> pa.Table | None:
    """These cards in the words of their listings."""
    if not some.any():
        return None
    listings = sources.acknowledged[CARD].take(places_among(cards.listed_as.filter(some), sources.amounts["sku"]))
    return as_table(listings.astype("str")).add_column(0, "sku", cards.skus.filter(some))


def _never_synced(job: Job[Client], stock: pd.DataFrame) -> pa.Table:
    skus = from_frame(stock["sku"]).filter(stock["quantity"].to_numpy() > 0)
    reasons = Reasons(skus, skus)
    reasons.add(Why("never_synced", _NEVER_SYNCED, np.ones(len(skus), dtype=bool)))
    zeros = np.zeros(len(skus), np.int64)
    return _rows(job, skus, skus, zeros, zeros, pa.nulls(len(skus), TEXT), reasons)


def _rows(
    job: Job[Client], skus: Text, names: Text, quantity: Numbers, cents: Numbers, rules: pa.Array, reasons: Reasons
) -> pa.Table:
    return pa.table(
        {
            "sku": skus,
            "inventory": pa.repeat(pa.scalar(job.inventory.name, TEXT), len(skus)),
            "quantity": quantity,
            "price_cents": pa.array(cents, mask=quantity == 0),
            "currency": pa.repeat(pa.scalar(job.account.currency, TEXT), len(skus)),
            "price_rule": rules,
            "listed_as": pc.if_else(pc.equal(names, skus), None, names),
            "cause": reasons.causes,
            "reason": reasons.texts,
        }
    )


def _padded(values: NDArray[Any], length: int) -> NDArray[Any]:
    """The values, filled up to this length with 0 or false."""
    return np.append(values, np.zeros(length - len(values), values.dtype))
