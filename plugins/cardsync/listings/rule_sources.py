"""Reads what an account's rules take from outside: the exchange rate, the overrides and the never-lists.

Each is read whole or not at all. A row that was passed over would put a card on sale, or at the wrong price.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np

from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError
from cardsync.inventory import numbers
from cardsync.listings.cards import SkuList
from cardsync.listings.pricing import Overrides
from cardsync.money import CURRENCIES, format_cents, read_amount
from cardsync.settings.inventory import Source
from cardsync.settings.pricing import HIGHEST_RATE, Pricing, Selection, Variable
from cardsync.tabular.sources import Connections, extract, find_files
from cardsync.tabular.table import Table, key
from cardsync.tabular.text import Distinct, text, tidy, tidy_cell

_PRICES = ("price", "prix", "final price", "override price", "override", "variant price")
_HEADERS = {
    "sku": ("sku", "skus", "variant sku", "tcgplayer id", "idarticle"),
    "price": (*_PRICES, *(f"{name} {code}" for name in _PRICES for code in CURRENCIES)),
    "product_type": ("product type", "product types", "type"),
    "tag": ("tag", "tags"),
    "rate": ("rate", "exchange rate", "taux"),
    "currency": ("currency",),
}
_KEYS = {column: {key(name) for name in names} for column, names in _HEADERS.items()}
_NOTES = {"", "note", "notes", "comment", "comments", "reason", "name"}
_ONE_NUMBER = re.compile(r"\D{0,4}\d+,\d[\d.]*\W*")
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_REWRITTEN_SKU = re.compile(
    rf"\d([.,]\d+)?[eE]\+\d+|\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|20\d\d-\d\d-\d\d( 00:00:00)?|\d\d?/\d\d?/20\d\d"
)
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")


@dataclass(frozen=True)
class _Rows:
    """A small table's tidy cells, without its empty rows."""

    header: list[str]
    delimiter: str | None
    rows: dict[int, list[str]]
    """By line."""
    ragged: dict[int, str]
    """What is wrong with each of `rows` that doesn't fit the header."""
    first_line: int | None
    """The line after the header, if there is one."""

    @classmethod
    def of(cls, table: Table) -> "_Rows":
        body = table.read(range(len(table.header)))
        cells = zip(*(tidy(column).to_pylist() for column in body.columns), strict=True)
        rows = dict(zip(body.lines.tolist(), map(list, cells), strict=True))
        rows |= {row.line: [tidy_cell(cell) for cell in row.cells] for row in body.ragged}
        filled = {line: rows[line] for line in sorted(rows) if any(rows[line])}
        ragged = {row.line: row.problem for row in body.ragged}
        return cls(list(map(tidy_cell, table.header)), table.delimiter, filled, ragged, min(rows, default=None))

    def places(self, column: str) -> list[int]:
        return [place for place, name in enumerate(self.header) if key(name) in _KEYS[column]]

    def place(self, column: str) -> int:
        places = self.places(column)
        if len(places) > 1:
            names = " and ".join(repr(self.header[place]) for place in places)
            raise CardsyncError(f"{names} could each be the `{column}` column. Rename or delete all but one")
        if not places:
            found = ", ".join(repr(name[:60]) for name in self.header[:10])
            raise CardsyncError(f"it has no column headed `{column}`, only {found}. Put that header on the column")
        return places[0]

    def cells(self, column: str) -> dict[int, str]:
        """A column's cells by line. Raises unless every row has one that can be read."""
        place = self.place(column)
        _refuse(self.ragged)
        cells = {line: row[place] for line, row in self.rows.items()}
        problems = {line: _unreadable(column, cell) for line, cell in cells.items()}
        _refuse({line: problem for line, problem in problems.items() if problem})
        return cells

    def amounts(self, column: str) -> dict[int, str]:
        """`cells` for a column of numbers. It also raises where `5,50` was typed for 5.50 and ran into a note."""
        cells = self.cells(column)
        place = self.place(column)
        a_note_follows = place + 1 < len(self.header) and key(self.header[place + 1]) in _NOTES
        if self.delimiter == "," and a_note_follows:
            pairs = {line: ",".join(row[place : place + 2]) for line, row in self.rows.items()}
            split = {line: pair for line, pair in pairs.items() if _ONE_NUMBER.fullmatch(pair)}
            _refuse({line: f"the comma in {pair!r} splits the {column} in two" for line, pair in split.items()})
        return cells


def exchange_rate(
    pricing: Pricing, origin: str, stated: str | None, marketplace: str, connections: Connections | None
) -> Decimal:
    """What one unit of the source's currency, which it may have `stated`, is in the marketplace's."""
    if stated and pricing.currency and stated != pricing.currency:
        raise CardsyncError(
            f"The prices in {origin} are in {stated}, but `pricing.currency` is "
            f"{pricing.currency}. Remove it; to list the same figures, set the exchange rate to 1."
        )
    currency = stated or pricing.currency or marketplace
    if currency != marketplace and pricing.exchange_rate is None:
        raise CardsyncError(
            f"The prices in {origin} are in {currency}, but the marketplace's are in {marketplace}. "
            f"Set `pricing.exchange_rate` to what 1 {currency} costs in {marketplace}."
        )
    if currency == marketplace and pricing.exchange_rate not in (None, 1):
        raise CardsyncError(
            f"`pricing.exchange_rate` is set, but the prices in {origin} are taken to be in "
            f"{marketplace} already. Name their currency in `pricing.currency`, or remove the rate."
        )
    with _for_setting("pricing.exchange_rate"):
        match pricing.exchange_rate:
            case Variable(variable=name):
                return _rate_in_variable(name, marketplace, connections)
            case Source() as source:
                with _reading(source, ["rate"], connections, exact=True) as table:
                    return _rate(_only_rate(table, from_query=bool(source.sql)), marketplace)
            case number:
                return number or Decimal(1)


def rate_dated_at(pricing: Pricing, connections: Connections | None) -> datetime | None:
    """The time of the exchange rate's file. A number, a Variable and a query have none."""
    if not isinstance(pricing.exchange_rate, Source):
        return None
    with _for_setting("pricing.exchange_rate"):
        files = find_files(pricing.exchange_rate, connections, UTC)
    return files[-1].taken_at if files else None


def _rate_in_variable(name: str, marketplace: str, connections: Connections | None) -> Decimal:
    value = connections.variable(name) if connections else None
    if value is None:
        raise CardsyncError(f"Airflow has no Variable named {name!r}. Add it under Admin > Variables")
    try:
        return _rate(value, marketplace)
    except CardsyncError as error:
        raise CardsyncError(f"The Variable {name!r} can't be used: {error}") from None


def _only_rate(table: _Rows, *, from_query: bool) -> str:
    """The one cell under `rate` or under the only header, or all that a file without a header holds."""
    headed = from_query or any(letter.isalpha() for letter in "".join(table.header))
    rows = [*table.rows.values()] if headed else [table.header, *table.rows.values()]
    if len(rows) != 1:
        raise CardsyncError(f"it has {'several rows' if rows else 'no row'}. It must hold today's rate and no other")
    if headed and len(table.header) > 1:
        return next(iter(table.amounts("rate").values()))
    # In a lone number, a comma that was taken for a delimiter is a decimal comma.
    return (table.delimiter or ",").join(rows[0])


def _rate(written: str, marketplace: str) -> Decimal:
    try:
        amount = read_amount(tidy_cell(written))
    except ValueError as error:
        raise CardsyncError(f"the rate {error}. Write a number such as 1.37") from None
    if not 0 < amount.value <= HIGHEST_RATE:
        raise CardsyncError(f"the rate {written!r} must be above 0 and at most {HIGHEST_RATE:,}")
    if amount.currency not in (None, marketplace):
        raise CardsyncError(f"the rate {written!r} must be in the marketplace's currency, {marketplace}")
    return amount.value


def overrides(source: Source, marketplace: str, connections: Connections | None) -> Overrides:
    with _for_setting("pricing.overrides"):
        # Exact, because `5,50,` under `price,note` must not pass for 5 with an empty cell to spare.
        with _reading(source, ["sku", "price"], connections, exact=True) as table:
            skus = table.cells("sku")
            prices = _prices(table, marketplace)
            first: dict[str, int] = {}
            for line, sku in skus.items():
                earlier = first.setdefault(sku, line)
                if prices[earlier] != prices[line]:
                    _refuse({line: f"{sku!r} already costs {format_cents(prices[earlier])} on line {earlier}"})
        listed = SkuList.of(list(first), _above_the_header(source, table, connections))
    return Overrides(listed, np.array([prices[line] for line in first.values()], np.int64))


def _prices(table: _Rows, marketplace: str) -> dict[int, int]:
    """Each row's price in cents, by line."""
    cells = table.amounts("price")
    place = table.place("price")
    written = Distinct(text(list(cells.values())))
    column = numbers.read_prices(written, numbers.find_notation(written, table.delimiter, None))
    prices = dict(zip(cells, column.values.tolist(), strict=True))
    codes = zip(cells, written.codes.tolist(), strict=True)
    _refuse({line: column.problems.get(code, "the price is zero") for line, code in codes if not prices[line]})

    labels = {row[other].upper() for other in table.places("currency") for row in table.rows.values()}
    labels |= CURRENCIES.keys() & re.split(r"[ _()\[\]]+", table.header[place].upper())
    stated = {*column.currencies, *(CURRENCIES.get(label, label) for label in labels)}
    foreign = sorted(stated - {marketplace, "", "$"})
    if foreign:
        raise CardsyncError(f"it has prices in {foreign[0]}. Overrides are final, so write them in {marketplace}")
    return prices


def never_lists(
    selection: Selection, connections: Connections | None
) -> tuple[SkuList, tuple[str, ...], tuple[str, ...]]:
    """The SKUs, the product types and the tags that are never listed."""

    def read(setting: str, column: str, given: tuple[str, ...] | Source) -> tuple[list[str], list[str]]:
        if not isinstance(given, Source):
            return [tidy_cell(name) for name in given], []
        with _for_setting(f"selection.{setting}"):
            with _reading(given, [column], connections, exact=False) as table:
                names = list(dict.fromkeys(table.cells(column).values()))
            return names, _above_the_header(given, table, connections)

    skus = SkuList.of(*read("exclude_skus", "sku", selection.exclude_skus))
    types, types_above = read("exclude_product_types", "product_type", selection.exclude_product_types)
    tags, tags_above = read("exclude_tags", "tag", selection.exclude_tags)
    each_tag = (tag.strip() for cell in (*tags, *tags_above) for tag in cell.split(","))
    return skus, (*types, *types_above), tuple(filter(None, each_tag))


def _above_the_header(source: Source, table: _Rows, connections: Connections | None) -> list[str]:
    """The cells above the header: usually a title, but sorting a sheet can move the header down among its rows."""
    if source.sql or table.first_line in (1, 2):
        return []
    with _reading(source, [], connections, exact=True) as whole:
        above = [row for line, row in whole.rows.items() if table.first_line is None or line < table.first_line]
    return [cell for row in (whole.header, *above) for cell in row if cell and cell not in table.header]


def _unreadable(column: str, cell: str) -> str | None:
    if not cell:
        return f"its `{column}` is blank"
    if _FORMULA_ERROR.fullmatch(cell):
        return f"its `{column}` is the spreadsheet error {cell}"
    if column == "sku" and _REWRITTEN_SKU.fullmatch(cell):
        return f"a spreadsheet has turned the SKU into {cell!r}; format its column as text"
    return None


def _refuse(problems: Mapping[int, str]) -> None:
    if problems:
        line = min(problems)
        others = len(problems) - 1
        more = f", and check {others:,} more like it" if others else ""
        raise CardsyncError(f"on line {line}, {problems[line]}. Correct or delete that row{more}")


@contextmanager
def _reading(
    source: Source, columns: Sequence[str], connections: Connections | None, *, exact: bool
) -> Iterator[_Rows]:
    """An error raised inside the block is given the source's name."""
    known = {name for column in columns for name in _KEYS[column]}
    with extract(
        source,
        next(reversed(find_files(source, connections, UTC)), None),
        known,
        connections,
        SystemClock(),
        exact=exact,
    ) as found:
        yield _Rows.of(found.table)


@contextmanager
def _for_setting(setting: str) -> Iterator[None]:
    try:
        yield
    except CardsyncError as error:
        raise type(error)(f"`{setting}`: {str(error).rstrip('.')}. No price was sent.") from None
