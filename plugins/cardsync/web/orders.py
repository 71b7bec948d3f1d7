"""Orders with their cards, and the list that a picker takes to the shelves."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cardsync.inventory.columns import CARD
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.views.orders import ListedOrder, OrderKey, OrderLine, OrderSearch
from cardsync.web import cards, locations
from cardsync.web.account import Shelf

_UNKNOWN = Card("", "", "", "", "", "", "")
_WAITING = {"fulfil": "shipment waiting"}


@dataclass(frozen=True)
class Pick:
    sku: str
    card: Card | None
    location: str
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
    """One pick for each SKU and location: by location, game, set and name. Those with no known card come last."""
    if not orders:
        return []
    keys = [order.key for order in orders]
    lines = [line for its in lines_of(shelf, keys).values() for line in its if line.state.to_ship]
    first_sold_at = min(order.created_at for order in orders)
    bins = locations.bins(shelf.accounts[keys[0].account], {line.sku for line in lines}, first_sold_at)
    reserved_at = locations.shopify_locations(shelf, keys)

    found: dict[tuple[str, str], Pick] = {}
    for line in lines:
        location = ", ".join(reserved_at.get((line.order, line.sku), ())) or bins.get(line.sku, "")
        pick = found.setdefault((line.sku, location), Pick(line.sku, line.card, location, Counter()))
        pick.units[line.order] += line.state.to_ship
    return sorted(found.values(), key=_place_on_the_shelf)


def cautions(shelf: Shelf, orders: Sequence[ListedOrder]) -> dict[OrderKey, list[str]]:
    """Why an order that is still to ship may not need all its cards."""
    notes = defaultdict(list)
    for order in orders:
        if 0 < order.refunded_cents < order.total_cents:
            notes[order.key].append("partly refunded")
    for key, action in shelf.sales.open_actions([order.key for order in orders]).items():
        notes[key].append(_WAITING.get(action, f"{action.replace('_', ' ')} waiting"))
    return dict(notes)


def as_frame(shelf: Shelf, orders: Sequence[ListedOrder]) -> pd.DataFrame:
    """The pick list, with one row for each card of each order."""
    names = {order.key: order.name for order in orders}
    notes = cautions(shelf, orders)
    oversold = shelf.sales.oversold(names)
    rows = []
    for pick in picks(shelf, orders):
        for order, units in pick.units.items():
            marks = ["oversold"] if (order, pick.sku) in oversold else []
            note = ", ".join([*marks, *notes.get(order, ())])
            rows.append((*(pick.card or _UNKNOWN), pick.sku, units, *order, note, names[order], pick.location))
    return pd.DataFrame(rows, columns=[*CARD, "sku", "quantity", "account", "order_id", "note", "label", "location"])


def _place_on_the_shelf(pick: Pick) -> tuple[bool, bool, list[str]]:
    card = pick.card or _UNKNOWN
    place = [pick.location, card.game, card.set_name, card.name, card.number, card.condition, pick.sku]
    texts = cards.folded_texts(place)
    # Padding puts number 9 before number 10.
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), text) for text in texts]
    return not pick.location, pick.card is None, padded
