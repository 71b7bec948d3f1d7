"""Tells which ids a spreadsheet could have made from one another, by taking them for numbers or dates."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import date, timedelta
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal

_NUMBER = re.compile(r"[-+]?\$?(?P<digits>[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?P<exponent>e[-+]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[0-9]{1,3}([, ][0-9]{3})+")
# From twelve digits on, a number is saved as 2.0261E+11, with up to six digits. No more than fifteen are ever kept.
_SCIENTIFIC_FROM = 10**11
_ROUNDINGS = [Context(digits, ROUND_HALF_UP) for digits in (1, 2, 3, 4, 5, 6, 15)] + [Context(15, ROUND_DOWN)]

_MIDNIGHT = re.compile(r"[ t](0?0:00(:00)?|12:00(:00)? am)$")
# How each month's name starts in English, French, German and Spanish.
_MONTHS = (
    *("jan|ene", "feb|fev", "mar|mrz", "apr|avr|abr", "ma[iy]", "jun|juin"),
    *("jul|juil", "aug|aou|ago", "sep", "o[ck]t", "nov", "de[cz]|dic"),
)
# A cell that held a date and is then formatted as a number shows its count of days. These are 2000 to 2099.
_DAY_COUNTS = range(36526, 73051)
_DAY_ZERO = date(1899, 12, 30)


class IdIndex:
    """Finds the ids that a spreadsheet may confuse with a given one: `007` with `7`, or `10-20` with `20-Oct`."""

    def __init__(self) -> None:
        self._by_value: dict[Hashable, list[str]] = defaultdict(list)
        self._by_rounding: dict[Hashable, list[str]] = defaultdict(list)
        self._by_day: dict[tuple[int, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def add(self, command_id: str) -> None:
        text = _tidy(command_id)
        for value in _values(text):
            self._by_value[value].append(command_id)
        for value in _roundings(text):
            self._by_rounding[value].append(command_id)
        for day in _days(text):
            self._by_day[day][_layout(text)].append(command_id)

    def like(self, command_id: str) -> Iterator[str]:
        text = _tidy(command_id)
        for value in _values(text):
            yield from self._by_value.get(value, ())
            yield from self._by_rounding.get(value, ())
        for value in _roundings(text):
            yield from self._by_value.get(value, ())
        # Ids in one layout, such as 10-11 and 11-10, were both typed that way.
        for day in _days(text):
            for layout, others in self._by_day.get(day, {}).items():
                if layout != _layout(text):
                    yield from others


def _tidy(command_id: str) -> str:
    return unicodedata.normalize("NFKC", command_id).casefold().lstrip("'")


def _values(text: str) -> Iterator[Hashable]:
    """What stays of an id when it loses its leading zeros, or the letters that a file's encoding can't hold."""
    without_leading_zeros = re.sub(r"(?<![0-9])0+(?=[0-9])", "", text)
    # Each run of question marks and of characters outside printable ASCII becomes one question mark.
    yield re.sub(r"[^ ->@-~]+", "?", without_leading_zeros)
    number = _NUMBER.fullmatch(text)
    if number:
        yield _decimal(number)
    if _THOUSANDS.fullmatch(text):
        yield Decimal(re.sub("[, ]", "", text))


def _roundings(text: str) -> set[Decimal]:
    number = _NUMBER.fullmatch(text)
    if number and (number["exponent"] or _decimal(number) >= _SCIENTIFIC_FROM):
        return {rounding.plus(_decimal(number)) for rounding in _ROUNDINGS}
    return set()


def _decimal(number: re.Match[str]) -> Decimal:
    return Decimal(number["digits"].replace(",", ".") + (number["exponent"] or ""))


def _days(text: str) -> set[tuple[int, ...]]:
    """Each month and day that the id could mean, the smaller first. With no day, the year takes its place."""
    plain = unicodedata.normalize("NFKD", _MIDNIGHT.sub("", text)).encode("ascii", "ignore").decode()
    words = re.findall("[0-9]+|[a-z]+", plain)
    if len(words) == 1 and plain.isdigit() and int(plain) in _DAY_COUNTS:
        day = _DAY_ZERO + timedelta(days=int(plain))
        return {tuple(sorted((day.month, day.day)))}
    if len(words) not in (2, 3):
        return set()
    parts = [int(word) if word.isdigit() else _month(word) for word in words]
    if not all(parts):
        return set()
    pairs = [parts]
    if len(parts) == 3:
        # The first or the last is the year.
        pairs = [pair for pair in (parts[:2], parts[1:]) if max(pair) <= 31]
    days = set()
    for first, second in pairs:
        has_a_month = min(first, second) <= 12
        if has_a_month:
            days.add(tuple(sorted([first % 100, second % 100])))
    return days


def _month(word: str) -> int:
    """The month's number, or 0 if the word names none."""
    for number, starts in enumerate(_MONTHS, 1):
        if re.match(starts, word):
            return number
    return 0


def _layout(text: str) -> str:
    """`10-20` and `1-2` are `9-9`, `20-Oct` is `9-a`, and `2026-10-20` is `99-9-9`."""
    return re.sub(r"[0-9]{1,3}", "9", re.sub(r"[^\W0-9]+", "a", text))
