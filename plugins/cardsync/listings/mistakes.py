"""Settings that are valid but can't be what was meant, each with the likely fix."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

import numpy as np
import pyarrow.compute as pc

from cardsync.errors import CardsyncError
from cardsync.inventory import vocabulary
from cardsync.listings.cards import Cards, SkuList, Trait, in_band, spelling
from cardsync.listings.pricing import Overrides, PriceList, label
from cardsync.listings.selection import Selector
from cardsync.money import format_cents
from cardsync.settings.pricing import Pricing, Selection, When
from cardsync.tabular.table import key
from cardsync.tabular.text import Text

_SHOWN = 5
_MOST_COMPARED = 2000
# Abbreviations are too short to tell a slip from another game's.
_GAME_NAMES = [name for name in vocabulary.GAMES if len(name) >= 5]


def refuse_misspelt_games(pricing: Pricing, selection: Selection) -> None:
    """Raises for a name that is a slip away from a well-known game. Any other may be a game that the shop sells."""
    named = {
        "selection.games": selection.games,
        "selection.exclude_games": selection.exclude_games,
        "selection.rules": tuple(game for rule in selection.rules for game in rule.when.game),
        "pricing.rules": tuple(game for rule in pricing.rules for game in rule.when.game),
    }
    for setting, games in named.items():
        for game in games:
            meant = _misspelt(game)
            if meant:
                raise CardsyncError(
                    f"`{setting}` names the game {game!r}, which looks like a slip for {meant!r}. "
                    "No price was sent. Correct the name."
                )


def _misspelt(game: str) -> str | None:
    typed = key(game)
    # A longer name, such as `Pokemon JP`, is a shop's own word and no slip.
    alike = [name for name in _GAME_NAMES if -2 <= len(typed) - len(name) <= 1]
    close = [] if vocabulary.known_game(game) else get_close_matches(typed, alike, n=1, cutoff=0.8)
    return vocabulary.GAMES[close[0]] if close else None


def unmatched(cards: Cards, prices: PriceList, selector: Selector) -> Iterator[str]:
    """A sentence for each name, rule, SKU list or price bound that matches nothing in the stock.

    There is also one for each kind of product that is in stock but not offered.
    """
    yield from _kinds(cards, selector)
    yield from _rules(cards, prices.whens, "pricing.rules")
    if prices.overrides:
        yield from _overrides(cards, prices.overrides)
    yield from _rules(cards, [rule.when for rule in selector.settings.rules], "selection.rules")
    for each in selector.filters:
        yield from _names(cards.trait(each.column, each.setting), each.names, f"`{each.setting}`")
    if selector.never:
        yield from _skus(cards, selector.never, "selection.exclude_skus")
    lowest = selector.settings.min_price
    highest = selector.settings.max_price
    if lowest is not None or highest is not None:
        cents = prices.prices(cards)[0]
        cents = cents[cents > 0]
        if len(cents) and not in_band(cents, lowest, highest).any():
            yield (
                "`selection.min_price` and `selection.max_price` leave nothing to list. "
                f"The final prices run from {format_cents(cents.min())} to {format_cents(cents.max())}."
            )


def _kinds(cards: Cards, selector: Selector) -> Iterator[str]:
    for reason, rows in selector.kinds_left_out(cards).items():
        skus = cards.skus.filter(rows & (cards.units > 0))
        if len(skus):
            shown = ", ".join(map(repr, skus[:_SHOWN].to_pylist()))
            yield f"Not listed: {shown}{_more(len(skus))}. {reason}"


def _names(trait: Trait, names: Sequence[str], subject: str) -> Iterator[str]:
    missing = [name for name in names if spelling(trait.column, name) not in trait.written]
    # Conditions can't be misspelt, so a list of them is in doubt only when none of it is stocked.
    if trait.column == "condition" and len(missing) < len(names):
        return
    noun = "tag" if trait.column == "tags" else trait.column.replace("_", " ")
    for name in missing[:_SHOWN]:
        nearest = _nearest(spelling(trait.column, name), trait.written)
        advice = f"The nearest is {trait.written[nearest]!r}." if nearest else f"The inventory gives no card a {noun}."
        yield f"{subject} names the {noun} {name!r}, which no card in the inventory has. {advice}"
    if len(missing) > _SHOWN:
        yield f"{subject} has {len(missing) - _SHOWN:,} more that no card has."


def _rules(cards: Cards, whens: Sequence[When], setting: str) -> Iterator[str]:
    if not whens:
        return
    chosen = cards.first_match(whens, setting)
    counts = np.bincount(chosen, minlength=len(whens))
    for place, when in enumerate(whens):
        subject = f"In `{setting}`, rule {place + 1}"
        wrong: list[str] = []
        for column, names in when.names.items():
            wrong += _names(cards.trait(column, setting), names, subject)
        yield from wrong
        if wrong or counts[place]:
            continue
        taken_by = chosen[cards.first_match([when], setting) == 0]
        subject = f'In `{setting}`, "{label(place + 1, when)}"'
        if len(taken_by):
            first = taken_by.min() + 1
            yield f"{subject} never applies, since earlier rules take its cards. Move it above rule {first}."
        else:
            yield f"{subject} matches no card in the inventory."


def inexact_overrides(cards: Cards, overrides: Overrides) -> str:
    """A sentence that names the cards in stock whose override has only nearly their SKU, or else a blank."""
    rows, cents = overrides.find(cards)
    is_in_stock = cards.units[rows] > 0
    unsure = rows[(cents == 0) & is_in_stock]
    if not len(unsure):
        return ""
    shown = ", ".join(map(repr, cards.skus.take(unsure[:_SHOWN]).to_pylist()))
    return (
        f"`pricing.overrides` seems to mean {shown}{_more(len(unsure))}, but in another case, without leading "
        "zeros or above the header. Such a card is not listed until a row below the header has its exact SKU."
    )


def _overrides(cards: Cards, overrides: Overrides) -> Iterator[str]:
    if inexact := inexact_overrides(cards, overrides):
        yield inexact
    yield from _skus(cards, overrides.listed, "pricing.overrides")


def _skus(cards: Cards, listed: SkuList, setting: str) -> Iterator[str]:
    missing = listed.missing_from(cards.skus)
    if len(missing):
        shown = ", ".join(_with_its_nearest(sku, cards.skus) for sku in missing[:_SHOWN].to_pylist())
        yield f"`{setting}` names SKUs that the inventory doesn't have: {shown}{_more(len(missing))}."


def _with_its_nearest(sku: str, skus: Text) -> str:
    nearest = _nearest_sku(sku, skus)
    return f"{sku!r} (the nearest is {nearest!r})" if nearest else repr(sku)


def _nearest_sku(sku: str, skus: Text) -> str | None:
    """Compares it only with the SKUs that start most like it, since comparing a million would take a minute."""
    for length in range(1, len(sku) + 1):
        if len(skus) <= _MOST_COMPARED:
            break
        alike = skus.filter(pc.starts_with(skus, sku[:length]))
        if not len(alike):
            break
        skus = alike
    return _nearest(sku, skus[:_MOST_COMPARED].to_pylist())


def _nearest(name: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(name, known, n=1, cutoff=0)), None)


def _more(count: int) -> str:
    return f" and {count - _SHOWN:,} more" if count > _SHOWN else ""
