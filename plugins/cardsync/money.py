"""Amounts as people type them, read exactly."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

CURRENCIES = {
    **{code: code for code in ("AUD", "CAD", "CHF", "EUR", "GBP", "JPY", "MXN", "NZD", "USD")},
    **dict.fromkeys(("C$", "CA$", "CAN$", "CDN$", "$CA", "$CAN", "CDN"), "CAD"),
    **dict.fromkeys(("US$", "$US"), "USD"),
    **dict.fromkeys(("A$", "AU$"), "AUD"),
    **dict.fromkeys(("€", "EURO", "EUROS"), "EUR"),
    "£": "GBP",
    "¥": "JPY",
}

_AMOUNT = re.compile(
    r"(?P<before>[^\d.,]*)(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?P<exponent>E[-+]?\d{1,2})?(?P<after>\D*)",
    re.ASCII,
)
_DIGITS = re.compile(
    r"(?P<whole>\d*|[1-9]\d{0,2}(?P<group>[.,' ])\d{3}(?:(?P=group)\d{3})*)"
    r"(?:(?P<mark>(?!(?P=group))[.,])(?P<fraction>\d+))?"
)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_TYPOGRAPHY = str.maketrans("\u2212\u2019", "-'")
_LONGEST = 64
_LARGEST = 10**15 - Decimal("0.005")


@dataclass(frozen=True)
class Notation:
    """What a lone mark before exactly three digits is. Every other number speaks for itself."""

    decimal: str | None
    thousands: str | None


POINT = Notation(decimal=".", thousands=",")
COMMA = Notation(decimal=",", thousands=".")
USUAL = Notation(decimal=".", thousands=None)
UNKNOWN = Notation(decimal=None, thousands=None)


@dataclass(frozen=True)
class Amount:
    value: Decimal
    currency: str | None
    decimal_mark: str | None
    """The mark that this number proves its writer to use, if it proves one."""

    @property
    def cents(self) -> int:
        return int(self.value.quantize(Decimal("0.01"), ROUND_HALF_UP) * 100)


def to_cents(text: str) -> int:
    """Reads `8.20`, `$1,250.00` or `1 250,00 $`, rounding half up. Raises ValueError with the cause."""
    return read_amount(text).cents


def format_cents(cents: int) -> str:
    whole, fraction = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole}.{fraction:02d}"


def read_amount(text: str, notation: Notation = USUAL) -> Amount:
    typed = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).strip().upper()
    try:
        # Normalising would turn the footnote in "5²" into a digit.
        if len(typed) > _LONGEST or any(sign.isnumeric() and not sign.isdecimal() for sign in text):
            raise ValueError("is not a number")
        return _amount(typed, notation)
    except ValueError as error:
        raise ValueError(f"{text[:_LONGEST]!r} {error}") from None


def _amount(typed: str, notation: Notation) -> Amount:
    bracketed = typed.startswith("(") and typed.endswith(")")
    parts = _AMOUNT.fullmatch(typed[1:-1] if bracketed else typed)
    if parts is None:
        raise ValueError("is not a number")
    minus = "-" in parts["before"]
    unit = (parts["before"].replace("-" if minus else "+", "", 1) + parts["after"]).replace(" ", "")
    currency = CURRENCIES.get(unit) or CURRENCIES.get(unit.replace("$", "", 1))
    if currency is None and unit not in ("", "$"):
        raise ValueError("is not a number")
    digits, mark = _plain(parts["digits"], notation)
    value = Decimal(digits + (parts["exponent"] or ""))
    if value >= _LARGEST:
        raise ValueError("is too large")
    return Amount(value.copy_negate() if minus or bracketed else value, currency, mark)


def _plain(digits: str, notation: Notation) -> tuple[str, str | None]:
    """The digits as Decimal reads them, and the decimal mark that they prove."""
    if lone := _EITHER_WAY.fullmatch(digits):
        as_fraction = digits.replace(lone[1], ".")
        as_thousands = digits.replace(lone[1], "")
        if lone[1] not in (notation.decimal, notation.thousands):
            raise ValueError(f"is ambiguous: write {as_thousands} or {as_fraction}0")
        return (as_fraction if lone[1] == notation.decimal else as_thousands), None
    parts = _DIGITS.fullmatch(digits)
    if parts is None:
        raise ValueError("is not a number")
    whole = parts["whole"].replace(parts["group"] or " ", "")
    return f"{whole}.{parts['fraction'] or 0}", parts["mark"] or {",": ".", ".": ","}.get(parts["group"])
