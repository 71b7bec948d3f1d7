"""From one source's cells to its rows, with whatever is wrong with each."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.errors import CardsyncError
from cardsync.inventory import numbers, vocabulary
from cardsync.inventory.amendments import amend
from cardsync.inventory.cards import Cards, describe
from cardsync.inventory.columns import CARD, DETAILS
from cardsync.inventory.formats.format import Cells, at_location
from cardsync.inventory.formats.shopify import SHOPIFY, variant_ids
from cardsync.inventory.ids import built_skus, product_skus, set_apart, told_apart
from cardsync.inventory.layout import Layout
from cardsync.inventory.market_prices import in_currency, read_market_prices
from cardsync.inventory.merge import disagreements
from cardsync.inventory.quantities import read_stock
from cardsync.inventory.ragged import ragged_rows
from cardsync.inventory.rows import Count, Fault, Rows, stacked
from cardsync.money import CURRENCIES, Notation
from cardsync.settings.inventory import StockSource
from cardsync.tabular.limits import LONGEST_CARD_TEXT
from cardsync.tabular.table import Table, key
from cardsync.tabular.text import (
    Distinct,
    Flags,
    Numbers,
    Text,
    all_blank,
    blank,
    blank_rows,
    cells_at,
    either,
    flags,
    garbled,
    holds,
    matches,
    numeric_ids,
    only_in,
    release_memory,
    tidy,
    without_point_zero,
)

_NOT_ON_SALE = {"draft", "archived", "inactive", "disabled", "notforsale", "unpublished", "hidden", "reserved"}
# ManaBox exports its lists, which are cards that someone wants, together with its binders and decks.
_NOT_OWNED = {"list", "wishlist", "wantlist", "wants", "buylist"}
_TOTALS = re.compile(r"(grand|sub|sous)?(totals?|totaux)")
_ROUNDED_ID = r"^\d([.,]\d+)?[eE]\+\d+(:|$)"
_ROUNDED = "a spreadsheet has rounded the SKU as a number; export it again, and open its column as text"
_PLAYSET = 4


@dataclass(frozen=True)
class Parsed:
    rows: Rows
    format: str
    currency: str | None
    has_prices: bool
    has_quantities: bool
    locations: list[str]
    """All that the source names, whether or not their stock counts."""
    cut_short: bool
    variants: Text | None
    """In a Shopify export that is one of several sources, each row's handle and options."""


def parse(table: Table, layout: Layout, source: StockSource, day: date, *, alone: bool = True) -> Parsed:
    """The table's rows and their faults. `day` is the export's, and `alone` is false beside other sources."""
    places = sorted({*layout.places.values(), *layout.locations.values()})
    body = table.read(places)
    release_memory()
    # Arrow's kernels release the interpreter's lock, so columns are worked on side by side.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = dict(zip(places, pool.map(tidy, _drain(body.columns)), strict=True))
        cells = Cells({role: columns[place] for role, place in layout.places.items()}, len(body.lines), day, pool)
        by_location = {name: columns[place] for name, place in layout.locations.items()}
        # A row that has only a bin is an empty place on the shelf.
        about_the_card = {place for role, place in layout.places.items() if role != "bin"}
        cells.skip(blank_rows([columns[place] for place in {*about_the_card, *layout.locations.values()}]))
        columns.clear()
        if layout.format is SHOPIFY and not alone and all_blank(cells["quantity"]):
            cells.pop("quantity", None)
        _refuse_blank_quantities(cells, by_location, table, layout)
        has_prices = "price" in cells
        has_quantities = "quantity" in cells or bool(by_location)
        too_long = _cut_long_texts(cells)
        layout.format.adapt(cells)
        described = pool.submit(describe, cells, layout.format, source.game)
        locations = [*by_location, *filter(None, cells["location"].unique().to_pylist() if "location" in cells else [])]
        _withhold_by_status(cells)

        if layout.in_cents:
            # Cents are whole, so 1,299 and 1.299 can each mean only one thing.
            cells["price"] = numeric_ids(cells["price"])
        amounts = Distinct(either(cells["sale_price"], cells["price"]))
        notation = numbers.find_notation(amounts, table.delimiter, source.decimal_mark)
        stock = read_stock(cells, by_location, source.locations, notation)
        if not all(all_blank(cells[at_location("price", location)]) for location in stock.stocked_at):
            amounts = Distinct(either(cells["sale_price"], _highest_prices(cells, stock.stocked_at, notation)))
        prices = numbers.read_prices(amounts, notation)
        if layout.in_cents:
            prices = numbers.as_cents(prices)
        cents = prices.values
        units = stock.units
        size: Numbers | int = 1
        if "playset" in cells:
            size = np.where(cells.where("playset", vocabulary.is_yes), _PLAYSET, 1)
            cents = (cents + size // 2) // size
            units = units * size
        market_prices = pool.submit(read_market_prices, cells, layout, table.header, notation, size)
        if layout.builds_ids:
            skus = _built_ids(cells, described.result(), layout, source)
        else:
            skus = _without_decimals(cells["sku"])
        skus, totals, id_faults = _check_ids(cells, skus, units, built=layout.builds_ids)
        cardlike = ~totals & ((units > 0) | ((stock.counts == Count.UNREADABLE) & ~amounts.blank))
        rows = Rows(body.lines, {"sku": skus}, cents, units, stock.counts, cells.used, cells.on_sale, cardlike, [])
        rows = rows.grouped()
        cards = described.result()

    in_stock = units > 0
    faults = [*id_faults, *stock.faults, *_price_faults(cells, prices, cents, in_stock, has_prices=has_prices)]
    faults += [
        Fault.of("price", at & cells.on_sale, values, why, in_stock) for at, values, why in cells.doubtful_prices
    ]
    card_faults = [*_length_faults(cells, too_long, in_stock), *_card_faults(cells, cards, in_stock)]
    faults += card_faults
    if layout.builds_ids and any(fault.rejects.any() for fault in card_faults):
        # An id that is built from a misread card is not the one that the card is listed under.
        readable = np.ones_like(in_stock)
        readable[np.concatenate([fault.rows[fault.rejects] for fault in card_faults])] = False
        rows = replace(rows, texts={"sku": only_in(readable, skus)}).grouped()
    amended = amend(cards, cells, layout.format)
    rows = replace(rows, texts={**rows.texts, **_details(cells), **amended.columns}, faults=faults)
    if layout.builds_ids:
        rows = told_apart(set_apart(rows, amended.changed))
    # Two products that read alike in every other column can't be told apart in a listing either.
    marks = {"product_id": cells["product_id"]} if layout.builds_ids and "product_id" in cells else {}
    rows = replace(rows, faults=faults + disagreements(rows, marks))
    currency = _currency(cells, prices, layout, in_stock if has_quantities else cells.on_sale) or source.currency
    rows = replace(rows, market_prices=in_currency(market_prices.result(), currency))
    if body.ragged:
        ragged = ragged_rows(body.ragged, layout.places.get("sku"), len(table.header), skus, has_quantities)
        rows = stacked([rows, ragged]).grouped()
    return Parsed(
        rows,
        layout.format.name,
        currency,
        has_prices,
        has_quantities,
        locations,
        cut_short=any(row.cut_short for row in body.ragged),
        variants=variant_ids(cells) if "handle" in cells and not alone else None,
    )


def _built_ids(cells: Cells, cards: Cards, layout: Layout, source: StockSource) -> Text:
    if layout.outside_ids:
        cards = describe(cells.without(layout.outside_ids), layout.format, source.game)
    if "product_id" in cells and source.columns.keys().isdisjoint(("name", "number")):
        return product_skus(cells["product_id"], cards)
    return built_skus(cards)


def _drain(columns: list[Text]) -> Iterable[Text]:
    """Yields each column and removes it from the list, so that it is freed once it has been tidied."""
    while columns:
        yield columns.pop(0)


def _refuse_blank_quantities(cells: Cells, by_location: dict[str, Text], table: Table, layout: Layout) -> None:
    columns = [cells["quantity"]] if "quantity" in cells else list(by_location.values())
    if columns and all(map(all_blank, columns)) and cells.used.any():
        name = table.header[layout.places.get("quantity", min(layout.locations.values(), default=0))]
        raise CardsyncError(
            f"{name!r} is blank in every row, so it doesn't say what is in stock. It may be a list of cards to add; "
            "export the whole inventory instead. If another column has the stock, map `quantity` to it under `columns`."
        )


def _cut_long_texts(cells: Cells) -> dict[str, Flags]:
    """Cut short each text that no card has, so that nothing works through it. Return its rows, by its role."""
    too_long = {}
    for role in ("sku", "title", *CARD):
        # Counting bytes takes no time, and rules out nearly every file.
        if role in cells and (pc.max(pc.binary_length(cells[role])).as_py() or 0) > LONGEST_CARD_TEXT:
            too_long[role] = flags(pc.greater(pc.utf8_length(cells[role]), LONGEST_CARD_TEXT))
            cells[role] = pc.utf8_slice_codeunits(cells[role], 0, LONGEST_CARD_TEXT)
    return too_long


def _length_faults(cells: Cells, too_long: dict[str, Flags], in_stock: Flags) -> Iterable[Fault]:
    for role, rows in too_long.items():
        reason = f"the {role} is longer than the limit of {LONGEST_CARD_TEXT:,} characters"
        beginnings = pc.utf8_slice_codeunits(cells[role], 0, 100)
        yield Fault.of(role if role in CARD else "row", rows & cells.on_sale, beginnings, reason, in_stock)


def _withhold_by_status(cells: Cells) -> None:
    cells.withhold(cells.where("status", lambda status: key(status) in _NOT_ON_SALE))
    cells.withhold(cells.where("published", vocabulary.is_no) | cells.where("archived", vocabulary.is_yes))
    cells.withhold(cells.where("list_type", lambda kind: key(kind) in _NOT_OWNED))
    cells.withhold(cells.where("proxy", lambda flag: vocabulary.is_yes(flag) or key(flag) == "proxy"))


def _highest_prices(cells: Cells, stocked_at: dict[str, Flags], notation: Notation) -> Text:
    """Each row's highest price among the locations that have it in stock, or one that can't be read."""
    prices = cells["price"]
    highest = np.full(len(cells.used), -1)
    for location, stocked in stocked_at.items():
        there = either(cells[at_location("price", location)], cells["price"])
        read = numbers.read_prices(Distinct(there), notation)
        cents = np.where(read.unreadable, numbers.HIGHEST_CENTS + 1, read.values)
        higher = stocked & (cents > highest)
        prices = pc.if_else(higher, there, prices)
        highest = np.where(higher, cents, highest)
    return prices


def _without_decimals(skus: Text) -> Text:
    """The SKUs without `.0` if they all end so, which shows that a program took the column for decimals."""
    rewritten = holds(skus[:1000], ".") and matches(skus, r"^(\d+\.0|\pL*)$").all()
    return without_point_zero(skus) if rewritten else skus


def _check_ids(cells: Cells, skus: Text, units: Numbers, *, built: bool) -> tuple[Text, Flags, list[Fault]]:
    """The SKUs, with a blank for each that can't be trusted; the rows of totals; and the faults."""
    names = cells["name"]
    missing = blank(skus) & cells.used
    labels = skus
    if built:
        labels = either(names, cells["product_id"])
    elif missing.any():
        labels = either(skus, names)
    last = np.flatnonzero(cells.used)[-3:]
    doubtful = np.union1d(last, np.flatnonzero(missing))
    totals = np.zeros(len(skus), dtype=bool)
    totals[doubtful] = Distinct(cells_at(labels, doubtful)).flags(lambda label: _TOTALS.fullmatch(key(label)))
    if len(last) > 2 and "name" in cells and not labels[last[-1]].as_py():
        totals[last[-1]] = 0 < 2 * units[last[-1]] == units.sum()
    rounded = cells.used & matches(skus, _ROUNDED_ID) if holds(skus, "+") else np.zeros_like(totals)
    faults = [
        Fault.of("row", totals, labels, "it is a row of totals", totals),
        Fault.of(
            "row", missing, names, f"the {'name' if built and 'product_id' not in cells else 'SKU'} is blank", missing
        ),
        Fault.of("row", rounded, skus, _ROUNDED, rounded),
    ]
    return only_in(~totals & ~rounded, skus), totals, faults


def _price_faults(
    cells: Cells, prices: numbers.Column, cents: Numbers, in_stock: Flags, *, has_prices: bool
) -> Sequence[Fault]:
    unpriced = cells.on_sale & (cents == 0)
    if not unpriced.any():
        return []
    values = prices.cells.column
    absent = prices.cells.blank
    unreadable = prices.unreadable
    blank_reason = "the price is blank" if has_prices else "no source has a price for it"
    return [
        Fault.of("no price", unpriced & absent, values, blank_reason, in_stock),
        Fault.of("price", unpriced & unreadable & ~absent, values, prices.reasons, in_stock),
        Fault.of("no price", unpriced & ~unreadable, values, "it is in stock, but its price is zero", in_stock),
    ]


def _card_faults(cells: Cells, cards: Cards, in_stock: Flags) -> Sequence[Fault]:
    found = [
        ("condition", cards.unknown_condition, "the condition is not a known grade"),
        ("language", cards.unknown_language, "the language is not a known one"),
        *(
            (role, garbled(cells[role]), f"a letter of the {role} is garbled; type it again")
            for role in ("name", "set")
        ),
    ]
    return [Fault.of(role, rows & cells.on_sale, cells[role], reason, in_stock) for role, rows, reason in found]


def _details(cells: Cells) -> dict[str, Text]:
    details = {name: cells[name] for name in DETAILS if name in cells}
    if "tcgplayer_sku" in details:
        # A seller's own listing with a photo has an id such as C-382399, which is not in the catalogue.
        ids = numeric_ids(details["tcgplayer_sku"])
        details["tcgplayer_sku"] = only_in(flags(pc.ascii_is_decimal(ids)), ids)
    return details


def _currency(cells: Cells, prices: numbers.Column, layout: Layout, priced: Flags) -> str | None:
    stated = {*prices.currencies, layout.currency or ""}
    if "currency" in cells:
        labels = (label.upper() for label in cells["currency"].filter(priced).unique().to_pylist())
        stated |= {CURRENCIES.get(label) or key(label).upper() or label for label in labels}
    stated -= {"", "$"}
    if len(stated) > 1:
        raise CardsyncError(
            f"its prices are in more than one currency: {', '.join(sorted(stated)[:10])}. Give them all in one."
        )
    return stated.pop() if stated else layout.format.currency
