"""Recognises a file's format, and finds the column that holds each role, such as `price` or `name`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product

from cardsync.errors import CardsyncError
from cardsync.inventory import advice
from cardsync.inventory.formats.cardmarket import CARDMARKET
from cardsync.inventory.formats.ebay import EBAY
from cardsync.inventory.formats.format import Format, at_location
from cardsync.inventory.formats.native import (
    AMENDING_HEADERS,
    BIN_HEADERS,
    CARD_HEADERS,
    HEADERS_OUTSIDE_IDS,
    MARKET_HEADERS,
    NATIVE,
)
from cardsync.inventory.formats.powertools import POWERTOOLS
from cardsync.inventory.formats.shopify import SHOPIFY, SHOPIFY_INVENTORY
from cardsync.inventory.formats.square import SQUARE
from cardsync.inventory.formats.tcgplayer import TCGPLAYER
from cardsync.inventory.formats.woocommerce import WOOCOMMERCE
from cardsync.money import CURRENCIES
from cardsync.settings.inventory import StockSource
from cardsync.tabular.table import Table, key, snake_case

FORMATS = {
    known.name: known
    for known in (TCGPLAYER, CARDMARKET, POWERTOOLS, SHOPIFY, SHOPIFY_INVENTORY, WOOCOMMERCE, SQUARE, EBAY, NATIVE)
}

_ESSENTIAL = ("sku", "price", "quantity")
_OF_THE_SET = ("set", "edition", "set_code")
_CENTS = re.compile(r"cents|(?<![a-z])cent(?![a-z])|centimes|pence|pennies|¢", re.IGNORECASE)
# Headers that leave no doubt of their meaning when a shop's own sheet borrows them from an export.
_BORROWED = {
    "sku": ("Variant SKU", "idArticle"),
    "price": ("TCG Marketplace Price", "Variant Price"),
    "quantity": ("Variant Inventory Qty",),
}


@dataclass(frozen=True)
class Layout:
    format: Format
    places: dict[str, int]
    """Each role's place in the header."""
    locations: dict[str, int]
    """The place of each location's quantity, where each has a column of its own."""
    currency: str | None
    """The currency in the price's header, as in `Price (USD)`."""
    in_cents: bool
    """The price's header says that it counts cents, as `Price in EUR Cents` does."""
    outside_ids: frozenset[str]
    """The roles that describe the card, but are no part of a built id."""

    @property
    def builds_ids(self) -> bool:
        """Whether the file has no SKUs, so that ids are built from each printing."""
        return "sku" not in self.places and self.format.ids not in self.places

    @property
    def has_quantities(self) -> bool:
        return "quantity" in self.places or bool(self.locations)


@dataclass(frozen=True)
class Unit:
    currency: str | None
    in_cents: bool


def unit_of(title: str) -> Unit:
    """What the header of a column of prices says that they are in."""
    if _CENTS.search(title):
        return Unit(_currency_in(title), in_cents=True)
    return Unit(_without_currency(title)[1], in_cents=False)


def known_keys(source: StockSource) -> set[str]:
    declared = (CARD_HEADERS, HEADERS_OUTSIDE_IDS, *(known.headers for known in FORMATS.values()))
    usual = (name for headers in declared for names in headers.values() for name in names)
    return {key(name) for name in (*usual, *filter(None, source.columns.values()))}


def lay_out(table: Table, source: StockSource, *, alone: bool = True) -> Layout:
    """The table's layout. It is refused if it lacks a price or a quantity, unless other sources may supply them."""
    header = table.header
    keys = [key(_without_currency(name)[0]) for name in header]
    filled = {name for place, name in enumerate(keys) if place not in table.unfilled}
    chosen = FORMATS[source.format] if source.format else _recognise(set(keys), filled)

    places: dict[str, int] = {role: _mapped(role, name, header) for role, name in source.columns.items() if name}
    # A column that serves as the SKU may still be the name, the handle or TCGplayer's id.
    taken = {place for role, place in places.items() if role != "sku"}
    usual = [chosen.headers, CARD_HEADERS]
    if chosen is NATIVE:
        usual.append({role: tuple(name for name in names if key(name) in filled) for role, names in _BORROWED.items()})

    def claim(headers: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
        wanted = {role: names for role, names in headers.items() if role not in {*places, *source.columns}}
        found = _find(wanted, header, ["" if place in taken else name for place, name in enumerate(keys)])
        places.update(found)
        taken.update(found.values())
        return found

    for headers in usual:
        claim(headers)
    found = claim(HEADERS_OUTSIDE_IDS)
    # Where those last headers are all that names the printing, an id has to be built from them.
    outside_ids = frozenset(found if _names_a_printing(places.keys() - found.keys()) else ())
    claim(AMENDING_HEADERS)
    claim(MARKET_HEADERS)
    claim(BIN_HEADERS)
    if "set" in source.columns:
        places.pop("second_set", None)

    currency = None
    in_cents = False
    if "price" in places:
        price = keys[places["price"]]
        title = header[places["price"]]
        unit = unit_of(title)
        in_cents = unit.in_cents
        currency = unit.currency
        is_assumed = chosen is NATIVE and "price" not in source.columns and price == "price"
        if is_assumed and (doubt := advice.doubt_about_price(header)):
            raise advice.refusal(f"{title!r} {doubt}", ["price"], header)
        if price + "currency" in keys:
            places["currency"] = keys.index(price + "currency")
        if price not in map(key, chosen.headers["price"]):
            places = {role: place for role, place in places.items() if role not in ("sale_price", "start_price")}
        if chosen is NATIVE and price == key(TCGPLAYER.headers["price"][0]):
            # The sheet was cut from a TCGplayer export, whose currency and plain cards go without saying.
            chosen = replace(TCGPLAYER, name=NATIVE.name, adapt=NATIVE.adapt)
    counted = "quantity" in places or "quantity" in source.columns
    locations = {} if counted else chosen.locations(header)
    for location, (role, name) in product(locations, chosen.location_headers.items()):
        if role not in source.columns and (own := places_of(name.format(location), header)):
            places[at_location(role, location)] = own[0]
    layout = Layout(chosen, places, locations, currency, in_cents, outside_ids)
    _check_complete(layout, header, source, alone=alone)
    return layout


def _recognise(keys: set[str], filled: set[str]) -> Format:
    def shows(known: Format) -> bool:
        groups = [keys.intersection(map(key, group)) for group in known.signs]
        # A sheet of the shop's own may end in an export's columns, left blank until the day that it is uploaded.
        in_use = any(group & filled for group in groups)
        return in_use and any(len(set(signs)) == len(groups) for signs in product(*groups))

    return NATIVE if set(_ESSENTIAL) <= keys else next(filter(shows, FORMATS.values()), NATIVE)


def _find(wanted: Mapping[str, tuple[str, ...]], header: list[str], keys: list[str]) -> dict[str, int]:
    places = {}
    for role, names in wanted.items():
        found = [place for name in names for place, other in enumerate(keys) if other == key(name)]
        if not found:
            continue
        rivals = [place for place in found if keys[place] == key(names[0])] or found
        if role in _ESSENTIAL and len(rivals) > 1:
            problem = " and ".join(repr(header[place]) for place in rivals) + f" could each be the {role}"
            if len({header[place].strip() for place in rivals}) == 1:
                raise CardsyncError(f"{problem}. Rename or delete the one that is not.")
            raise advice.refusal(problem, [role], header)
        places[role] = found[0]
    return places


def _without_currency(name: str) -> tuple[str, str | None]:
    parts = re.fullmatch(r"(.+?)[ _(\[]+([^ _()\[\]]+)[)\] ]*", name[:100].strip())
    currency = CURRENCIES.get(parts[2].upper()) if parts else None
    return (parts[1], currency) if parts and currency else (name, None)


def _currency_in(name: str) -> str | None:
    """The currency that any word of the header names."""
    words = snake_case(name).upper().split("_")
    return next(filter(None, map(CURRENCIES.get, words)), None)


def _names_a_printing(roles: Collection[str]) -> bool:
    return "name" in roles and any(role in roles for role in (*_OF_THE_SET, "number"))


def places_of(name: str, header: list[str]) -> list[int]:
    """The columns that a mapping to this name could mean."""
    exact = [place for place, other in enumerate(header) if other.strip() == name.strip()]
    return exact or [place for place, other in enumerate(header) if key(other) == key(name)]


def _mapped(role: str, name: str, header: list[str]) -> int:
    found = places_of(name, header)
    if len(found) != 1:
        raise CardsyncError(
            f"`columns` maps {role} to {name!r}, but it has {len(found) or 'no'} such columns. "
            f"Its columns are {advice.listed(header)}."
        )
    return found[0]


def _check_complete(layout: Layout, header: list[str], source: StockSource, *, alone: bool) -> None:
    places = layout.places
    native = layout.format.name == NATIVE.name
    missing = [role for role, found in (("price", "price" in places), ("quantity", layout.has_quantities)) if not found]
    if not alone:
        # Beside other sources a column may be missing, but not one that seems to be there under an unknown header.
        doubtful = [role for role in missing if native and role not in source.columns and advice.likely(role, header)]
        missing = [role for role in doubtful if role == "quantity" or not layout.has_quantities]
    printing = _names_a_printing(places)
    names_it_fully = "number" in places and any(role in places for role in _OF_THE_SET)
    is_a_sheet_without_ids = native and names_it_fully and not advice.own_ids(header)
    # Any other file must be mapped first, or an export that lost its SKUs would replace every listing.
    may_build = layout.format.builds_ids or is_a_sheet_without_ids or any(source.columns.values()) or missing
    if layout.builds_ids and not (printing and may_build):
        missing.insert(0, "sku")
    if missing:
        name = header[places["name"]] if printing else None
        raise advice.missing_columns(missing, header, layout.format.companion, name, alone=alone)
