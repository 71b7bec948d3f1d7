"""Columns of prices and quantities, each distinct value read once."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync import money
from cardsync.tabular.text import Distinct, Flags, Numbers, Text, flags, spread, tidy_cell

HIGHEST_CENTS = 10_000_000_00
MOST_UNITS = 10_000_000

# Whole cents, which Arrow can convert in bulk: nine digits are exact in a float.
_PLAIN_PRICE = r"^\d{1,7}(\.\d\d?|\.\d\d00)?$"
_UNITS = re.compile(r"^x ?| ?(x|pcs?\.?|ea\.?|each|units?|cards?|copies|copy)$", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    cells: Distinct
    values: Numbers
    """For each row. 0 where it has a problem."""
    problems: dict[int, str]
    """By the code of the distinct value."""
    currencies: frozenset[str] = frozenset()

    @property
    def unreadable(self) -> Flags:
        bad = np.zeros(len(self.cells.dictionary), dtype=bool)
        bad[list(self.problems)] = True
        return bad[self.cells.codes]

    @property
    def reasons(self) -> Text:
        """Each row's problem, or a blank."""
        return spread([self.problems.get(code, "") for code in range(len(self.cells.dictionary))], self.cells.codes)


def find_notation(prices: Distinct, delimiter: str | None, decimal_mark: str | None) -> money.Notation:
    """How to read `1,250` and `1.250`, going by the file's other prices."""
    if decimal_mark:
        return money.POINT if decimal_mark == "." or delimiter is None else money.COMMA
    plain = pc.match_substring_regex(prices.dictionary, _PLAIN_PRICE)
    marks: set[str | None] = set()
    if pc.any(pc.match_substring(prices.dictionary.filter(plain), ".")).as_py():
        marks.add(".")
    for price in prices.dictionary.filter(pc.invert(plain)).to_pylist():
        with suppress(ValueError):
            marks.add(money.read_amount(price).decimal_mark)
    if "," in marks:
        return money.UNKNOWN if "." in marks or delimiter is None else money.COMMA
    if "." in marks:
        return money.POINT
    # Spreadsheets write semicolons where the comma is the decimal mark.
    return money.UNKNOWN if delimiter == ";" else money.USUAL


def read_prices(cells: Distinct, notation: money.Notation) -> Column:
    currencies: set[str] = set()

    def cents(text: str) -> int:
        amount = money.read_amount(text, notation)
        if not 0 <= amount.cents <= HIGHEST_CENTS:
            raise ValueError(f"{text!r} is {'negative' if amount.cents < 0 else 'too high to be meant'}")
        currencies.update(filter(None, [amount.currency]))
        return amount.cents

    plain = flags(pc.match_substring_regex(cells.dictionary, _PLAIN_PRICE))
    values = np.zeros(len(plain), np.int64)
    values[plain] = np.rint(cells.dictionary.filter(plain).cast(pa.float64()).to_numpy() * 100)
    problems = _read_each(cells, np.flatnonzero(~plain), cents, "price", values)
    return Column(cells, values[cells.codes], problems, frozenset(currencies))


def as_cents(prices: Column) -> Column:
    """The prices of a column that counts cents, in which 350 is 3.50."""
    cents, fractions = np.divmod(prices.values, 100)
    problems = dict(prices.problems)
    for code in np.unique(prices.cells.codes[fractions > 0]).tolist():
        problems[code] = "the price is not a whole number, though its header says that it is in cents"
    return replace(prices, values=np.where(fractions > 0, 0, cents), problems=problems)


def read_quantities(cells: Distinct, notation: money.Notation, what: str = "quantity") -> Column:
    """Each row's whole number of units, with -1 for any negative one."""

    def units(text: str) -> int:
        # Some tills print a negative count as `3-`.
        signed = re.sub(r"^([\d.,]+)-$", r"-\1", text)
        amount = money.read_amount(_UNITS.sub("", signed) or signed, notation)
        if amount.currency or "$" in text or amount.value % 1:
            raise ValueError(f"{text!r} is not a whole number of units")
        if amount.value > MOST_UNITS:
            raise ValueError(f"{text!r} is too high to be meant")
        return max(int(amount.value), -1)

    values = np.zeros(len(cells.dictionary), np.int64)
    problems = _read_each(cells, np.arange(len(values)), units, what, values)
    return Column(cells, values[cells.codes], problems)


def _read_each(
    cells: Distinct, codes: Numbers, read: Callable[[str], int], what: str, values: Numbers
) -> dict[int, str]:
    problems = {}
    for code, cell in zip(codes.tolist(), cells.dictionary.take(codes).to_pylist(), strict=True):
        text = tidy_cell(cell).removeprefix("'")
        try:
            values[code] = read(text)
        except ValueError as error:
            problems[code] = f"the {what} {error if text else 'is blank'}"
    return problems
