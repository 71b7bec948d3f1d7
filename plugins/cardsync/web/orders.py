"""Orders with their cards, and the list that a picker takes to the shelves."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from cardsync.inventory.columns import CARD
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.views.orders import ListedOrder, OrderKey, OrderLine, OrderSearch
from cardsync.web import cards
from cardsync.web.account import Shelf

_UNKNOWN = Card("", "", "", "", "", "", "")


@dataclass(frozen=True)
class Pick:
    sku: str
    card: Card | None
    units: Counter[OrderKey]


def search_for(shelf: Shelf, text: str) -> OrderSearch | None:
    """A search for what a person typed, in which a card's name matches whatever its accents and apostrophes."""
    if not (text := text.strip()):
        return None
    names = shelf.sales.names_to_fold()
    wanted, *folded = cards.folded_texts([text, *names])
    wanted = wanted.strip() or text
    return OrderSearch(text, wanted, [name for name, plain in zip(names, folded, strict=True) if wanted in plain])


def lines_of(shelf: Shelf, keys: Sequence[OrderKey]) -> dict[OrderKey, list[OrderLine]]:
    """Each order's lines. A line with no card yet gets it from the inventory."""
    lines = shelf.sales.lines(keys)
    found: dict[str, Card] = {}
    for name, account in shelf.accounts.items():
        bare = {line.sku for line in lines if line.order.account == name and line.card is None}
        found |= cards.by_sku(account, bare - found.keys())
    by_order: dict[OrderKey, list[OrderLine]] = {key: [] for key in keys}
    for line in lines:
        by_order[line.order].append(line._replace(card=line.card or found.get(line.sku)))
    return by_order


def picks(shelf: Shelf, orders: Sequence[ListedOrder]) -> list[Pick]:
    """One pick for each SKU, by game, set and name. Those with no known card come last."""
    by_sku: dict[str, Pick] = {}
    for lines in lines_of(shelf, [order.key for order in orders]).values():
        for line in lines:
            if line.state.to_ship:
                pick = by_sku.setdefault(line.sku, Pick(line.sku, line.card, Counter()))
                pick.units[line.order] += line.state.to_ship
    return sorted(by_sku.values(), key=_place_on_the_shelf)


def cautions(shelf: Shelf, orders: Sequence[ListedOrder]) -> dict[OrderKey, list[str]]:
    """Why an order that is still to ship may not need all its cards."""
    notes = defaultdict(list)
    for order in orders:
        if 0 < order.refunded_cents < order.total_cents:
            notes[order.key].append("partly refunded")
    for key, action in shelf.sales.open_actions([order.key for order in orders]).items():
        notes[key].append(f"{action.replace('_', ' ')} waiting")
    return dict(notes)


def as_frame(to_pick: Iterable[Pick], notes: dict[OrderKey, list[str]]) -> pd.DataFrame:
    """One row for each card of each order."""
    rows = [
        (*(pick.card or _UNKNOWN), pick.sku, units, *order, ", ".join(notes.get(order, ())))
        for pick in to_pick
        for order, units in pick.units.items()
    ]
    return pd.DataFrame(rows, columns=[*CARD, "sku", "quantity", "account", "order_id", "note"])


def _place_on_the_shelf(pick: Pick) -> tuple[bool, list[str]]:
    card = pick.card or _UNKNOWN
    texts = cards.folded_texts([card.game, card.set_name, card.name, card.number, card.condition, pick.sku])
    # Padding puts number 9 before number 10.
    return pick.card is None, [re.sub(r"\d+", lambda digits: digits[0].zfill(12), text) for text in texts]
