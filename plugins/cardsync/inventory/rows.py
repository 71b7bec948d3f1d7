"""The rows of one source or of several, before those of one SKU are merged and the faulty ones are rejected."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cardsync.inventory.keys import surely_distinct
from cardsync.tabular.text import TEXT, Codes, Distinct, Flags, Numbers, Text, repeated


class Count(IntEnum):
    """What a row says of its quantity."""

    NOT_GIVEN = 0
    UNREADABLE = 1
    EXACTLY_ZERO = 2
    OTHER = 3
    BELOW_ZERO = 4


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with some rows. The arrays have an entry for each of those rows."""

    about: str
    """`row`, `quantity`, `price`, `no price`, or what the rows say of the card, such as `condition`."""
    rows: Numbers
    values: Text
    reasons: Text
    rejects: Flags
    """False where it doesn't matter, because the row has no stock and its listing is removed either way."""

    @classmethod
    def of(cls, about: str, rows: Flags, values: Text, reason: str | Text, rejects: Flags) -> "Fault":
        """The fault of the flagged `rows`. The other arguments have an entry for every row of the source."""
        places = np.flatnonzero(rows)

        def chosen(column: Text) -> Text:
            return column.filter(rows) if len(places) else repeated("", 0)

        reasons = repeated(reason, len(places)) if isinstance(reason, str) else chosen(reason)
        return cls(about, places, chosen(values), reasons, rejects[places])

    def only(self, kept: Flags) -> "Fault":
        values = self.values.filter(kept)
        reasons = self.reasons.filter(kept)
        return Fault(self.about, self.rows[kept], values, reasons, self.rejects[kept])


@dataclass(frozen=True)
class Rows:
    lines: Numbers
    texts: dict[str, Text]
    """The SKU, which is blank where it can't be told, the CARD columns, and any of the DETAILS."""
    cents: Numbers
    units: Numbers
    """0 where the row is not on sale, or its quantity is negative or unreadable."""
    counts: NDArray[np.int8]
    """Each row's Count."""
    used: Flags
    """False for a row that is not for an item, such as an empty one."""
    on_sale: Flags
    cardlike: Flags
    """Whether the row could be a card that should stay listed, as a heading or a row of totals could not."""
    faults: list[Fault]
    groups: Codes | None = None
    """A number for each row's SKU. None if no SKU is repeated."""
    market_prices: dict[str, Numbers] = field(default_factory=dict)
    """Those of the MARKET_PRICES that a source has, in cents."""

    def grouped(self) -> "Rows":
        """These rows, with their `groups` worked out."""
        skus = self.texts["sku"]
        return replace(self, groups=None if surely_distinct(skus) else Distinct(skus).codes)


def stacked(parts: Sequence[Rows]) -> Rows:
    """The rows of all the parts, one part after another, with no groups yet."""
    texts = {}
    for name in dict.fromkeys(name for part in parts for name in part.texts):
        columns = (part.texts.get(name, repeated("", len(part.lines))) for part in parts)
        texts[name] = pa.chunked_array([chunk for column in columns for chunk in column.chunks], TEXT)
    starts = np.cumsum([0, *(len(part.lines) for part in parts)])
    faults = [replace(f, rows=f.rows + start) for part, start in zip(parts, starts, strict=False) for f in part.faults]
    arrays = ("lines", "cents", "units", "counts", "used", "on_sale", "cardlike")
    stacks = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
    market_prices = {}
    for name in dict.fromkeys(name for part in parts for name in part.market_prices):
        of_each = [part.market_prices.get(name, np.zeros_like(part.cents)) for part in parts]
        market_prices[name] = np.concatenate(of_each)
    return Rows(texts=texts, faults=faults, market_prices=market_prices, **stacks)
