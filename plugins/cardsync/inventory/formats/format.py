"""What a format declares."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from cardsync.inventory import vocabulary
from cardsync.tabular.text import Distinct, Flags, Text, either, repeated


def at_location(role: str, location: str) -> str:
    """The role of a column that applies to one location only."""
    return f"{role} at {location}"


class Cells(dict[str, Text]):
    """A file's columns by role, and what is known of its rows so far. A column that the file lacks reads as blank."""

    def __init__(self, columns: Mapping[str, Text], rows: int, day: date, pool: Executor) -> None:
        super().__init__(columns)
        self.day = day
        """When the export was made."""
        self.pool = pool
        """For work on a column that need not wait for the others."""
        self.used: Flags = np.ones(rows, dtype=bool)
        self.on_sale: Flags = np.ones(rows, dtype=bool)
        self.finishes: list[Text | Distinct] = []
        """What a title, an option or a SKU says of the finish, the surest first."""
        self.doubtful_prices: list[tuple[Flags, Text, str]] = []
        """Rows whose price can't be told, with the cells at fault and the reason."""
        self._distinct: dict[str, Distinct] = {}

    def __missing__(self, role: str) -> Text:
        return repeated("", len(self.used))

    def without(self, roles: Collection[str]) -> "Cells":
        """These cells, as if the file lacked some columns."""
        rest = copy(self)
        rest._distinct = dict(self._distinct)
        for role in roles:
            rest.pop(role, None)
        return rest

    def distinct(self, role: str) -> Distinct:
        """The column's distinct values, which are kept until the column is replaced."""
        if role not in self._distinct or self._distinct[role].column is not self[role]:
            self._distinct[role] = Distinct(self[role])
        return self._distinct[role]

    def put(self, role: str, values: Distinct) -> None:
        """Replaces the column."""
        self[role] = values.column
        self._distinct[role] = values

    def fill(self, role: str, values: Distinct) -> None:
        """Puts each row's value into the column where that is blank."""
        self[role] = either(self[role], values.column)
        self._distinct[role] = values

    def where(self, role: str, test: Callable[[str], object]) -> Flags:
        """The rows whose cell passes the test. If the file lacks the column, there are none."""
        return self.distinct(role).flags(test) if role in self else np.zeros(len(self.used), dtype=bool)

    def withhold(self, rows: Flags) -> None:
        """Marks what the shop itself doesn't sell online, which then has no stock."""
        self.on_sale &= ~rows

    def skip(self, rows: Flags) -> None:
        """Marks rows that are not for an item at all, such as those that only add an image."""
        self.used &= ~rows
        self.withhold(rows)


@dataclass(frozen=True)
class Format:
    name: str
    signs: tuple[tuple[str, ...], ...]
    """A file has this format if it has a different header from each of these groups."""
    headers: Mapping[str, tuple[str, ...]]
    """The headers that may hold each role, the best first.

    The roles are those of the native format, `sale_price`, `location`, and any others that `adapt` reads. A role that
    describes the card is also looked for under its native headers.
    """
    currency: str | None = None
    grades: Mapping[str, str] = field(default_factory=lambda: vocabulary.GRADES)
    languages: Mapping[str, str] = field(default_factory=lambda: vocabulary.LANGUAGES)
    plain_finish: str = ""
    plain_language: str = ""
    """The finish and language of a graded card whose row names none."""
    ids: str | None = None
    """The role from which `adapt` makes a SKU for a row that has none."""
    builds_ids: bool = False
    """The format has no SKUs, so ids are built from each card even if no column is mapped."""
    locations: Callable[[list[str]], dict[str, int]] = lambda header: {}
    """Where each location has a quantity column of its own, its name and that column's place."""
    location_headers: Mapping[str, str] = field(default_factory=dict)
    """The other columns of such a location, by role. `{}` stands for the location's name."""
    companion: str = ""
    """The export that has the prices or quantities which this one lacks, in the words of a refusal."""
    adapt: Callable[[Cells], None] = lambda cells: None
    """Rewrites tidy cells into the roles that every format shares."""
