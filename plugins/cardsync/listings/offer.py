"""What an account offers: the stock less what is held, at its own prices, and only what it selects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import pandas as pd

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import FOR_MATCHING, LISTING
from cardsync.listings import mistakes, rule_sources
from cardsync.listings.cards import Cards, SkuList
from cardsync.listings.pricing import PriceList
from cardsync.listings.selection import Selector, Why
from cardsync.settings.account import Account
from cardsync.settings.config import InventoryConfig
from cardsync.settings.pricing import Pricing, Selection
from cardsync.tabular.sources import Connections
from cardsync.tabular.text import Flags, Numbers

_DOUBTFUL_OVERRIDE = "`pricing.overrides` seems to mean it, but has no price for exactly this SKU that can be trusted."


@dataclass(frozen=True)
class OfferRules:
    """An account's pricing and selection, with everything that they take from outside already read."""

    price_list: PriceList
    selector: Selector
    exchange_rate: Decimal
    rate_dated_at: datetime | None = None


def load_rules(
    prices: Pricing,
    selects: Selection,
    *,
    origin: str,
    source_currency: str | None,
    marketplace_currency: str,
    connections: Connections | None,
) -> OfferRules:
    """Reads the exchange rate, the overrides and the never-lists, and raises unless all of each can be read."""
    mistakes.refuse_misspelt_games(prices, selects)
    rate = rule_sources.exchange_rate(prices, origin, source_currency, marketplace_currency, connections)
    overrides = (
        rule_sources.overrides(prices.overrides, marketplace_currency, connections) if prices.overrides else None
    )
    selector = Selector.of(selects, *rule_sources.never_lists(selects, connections))
    rate_dated_at = rule_sources.rate_dated_at(prices, connections)
    return OfferRules(PriceList.of(prices, rate, overrides), selector, rate, rate_dated_at)


def rules_of(
    name: str, inventory: InventoryConfig, origin: str, source_currency: str | None, connections: Connections | None
) -> OfferRules:
    """The rules of one of the inventory's accounts, for a source that may have stated its currency."""
    accounts = {name: each for name, each in inventory.accounts.items() if isinstance(each, Account)}
    account = accounts[name]
    if not (source_currency or account.pricing.currency):
        _refuse_to_guess_currency(name, accounts, origin)
    return load_rules(
        account.pricing,
        account.selection,
        origin=origin,
        source_currency=source_currency,
        marketplace_currency=account.currency,
        connections=connections,
    )


def bare_rules(selection: Selection) -> OfferRules:
    """Rules that need nothing from outside, and never offer fewer of a card than the account's own would."""
    buffers = [rule.buffer for rule in selection.rules if rule.buffer is not None]
    selector = Selector.of(Selection(buffer=min([selection.buffer, *buffers])), SkuList.of([], []), (), ())
    return OfferRules(PriceList.of(Pricing(), Decimal(1), None), selector, Decimal(1))


def _refuse_to_guess_currency(name: str, accounts: Mapping[str, Account], origin: str) -> None:
    """Raise unless prices of no stated currency can be taken to be in this account's."""
    vendor = accounts[name].descriptor
    currency = accounts[name].currency
    unstated = f"{origin} doesn't say which currency its prices are in"
    if not vendor.assumes_currency:
        raise CardsyncError(
            f"{unstated}, and {vendor.title} sells in {currency}, so no price was sent. Set `pricing.currency` on "
            f"{name}. If that isn't {currency}, set `pricing.exchange_rate` too."
        )
    for other, account in accounts.items():
        theirs = account.pricing.currency or account.currency
        if theirs != currency:
            raise CardsyncError(
                f"{unstated}. {name} would list them as {currency}, but {other} goes by {theirs}, so no price was "
                "sent. Set `pricing.currency` on both accounts, and `pricing.exchange_rate` on the one that sells in "
                "another currency."
            )


class Terms(NamedTuple):
    """Each row's price, the rule that made it, its units, and whether it is for sale at all."""

    cents: Numbers
    made_by: pd.Categorical
    units: Numbers
    is_offered: Flags


def terms_of(cards: Cards, rules: OfferRules, held: Mapping[str, int]) -> Terms:
    cents, made_by = rules.price_list.prices(cards)
    units = rules.selector.quantities(cards, held)
    is_offered = (units > 0) & (cents > 0)
    for why in rules.selector.left_out(cards, cents):
        is_offered &= ~why.rows
    return Terms(cents, made_by, units, is_offered)


def offered(stock: pd.DataFrame, rules: OfferRules, held: Mapping[str, int]) -> pd.DataFrame:
    """The LISTING columns and `price_rule` of each card that is for sale, then those FOR_MATCHING that it has.

    `stock` has the source's prices. A negative hold adds units to a row that is in stock or `sold_out`.
    It reads nothing but its arguments, and each row's result is the same whichever rows are beside it.
    It raises if a setting goes by a column that the stock lacks.
    """
    cards = Cards(stock, rules.price_list.base)
    cents, made_by, units, wanted = terms_of(cards, rules, held)
    listings = stock[LISTING]
    listings.index = pd.RangeIndex(len(stock))
    # Assigning a column copies it, which is most of the work when no setting changes anything.
    if cents is not cards.cents:
        listings["price_cents"] = cents
    if units is not cards.units:
        listings["quantity"] = units
    listings["price_rule"] = made_by
    for name in FOR_MATCHING:
        if name in stock:
            listings[name] = stock[name].array
    if wanted.all():
        return listings
    # Column by column, Arrow copies whole runs of rows, where the frame would pick them one at a time.
    return pd.DataFrame({name: column.array[wanted] for name, column in listings.items()}, copy=False)


def why_not_offered(stock: pd.DataFrame, rules: OfferRules, held: Mapping[str, int]) -> Iterator[Why]:
    """Why `offered` leaves rows out, or has another quantity for them than the stock."""
    cards = Cards(stock, rules.price_list.base)
    cents, made_by = rules.price_list.prices(cards)
    is_priced = cents > 0
    is_overridden = made_by == "override"
    yield Why("no_price", "It has no price in the inventory.", ~is_priced & ~is_overridden)
    yield Why("selection", _DOUBTFUL_OVERRIDE, ~is_priced & is_overridden)

    is_selected = is_priced.copy()
    for why in rules.selector.left_out(cards, cents):
        yield replace(why, rows=why.rows & is_priced)
        is_selected &= ~why.rows
    for why in rules.selector.why_fewer(cards, held):
        yield replace(why, rows=why.rows & is_selected)


def likely_mistakes(stock: pd.DataFrame, rules: OfferRules) -> list[str]:
    """A sentence for each setting that matches nothing in this stock. It raises where `offered` would."""
    return list(mistakes.unmatched(Cards(stock, rules.price_list.base), rules.price_list, rules.selector))
