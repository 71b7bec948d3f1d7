"""Tells a broken export from a day's trade. It reads nothing but its arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.money import format_cents
from cardsync.settings.account import Guard
from cardsync.stock.skus import looked_up
from cardsync.tabular.text import Flags, Numbers

# A common that goes from 0.03 to 0.05 has risen by two thirds, and nobody cares.
_SMALLEST_MOVE_CENTS = 25
# One or two dear cards may really jump on one day.
_FEWEST_MOVES = 3


class Risk(StrEnum):
    """What the guard counts among the live listings."""

    REMOVED = "removed"
    """The export has no row for it."""
    SOLD_OUT = "sold_out"
    FEWER = "fewer"
    MORE = "more"
    CHEAPER = "cheaper"
    DEARER = "dearer"


EVERYTHING = frozenset(Risk)
# An export may go a little more wrong each hour. But counts that fall a little each hour are a busy counter.
_ADD_UP = (Risk.REMOVED, Risk.MORE)

_WORDS = {
    Risk.REMOVED: "would be removed",
    Risk.SOLD_OUT: "would be removed because of what their rows say",
    Risk.FEWER: "would lose half their quantity or more",
    Risk.MORE: "would at least double in quantity",
    Risk.CHEAPER: "would fall in price by 40% or more",
    Risk.DEARER: "would rise in price by two thirds or more",
}


@dataclass(frozen=True)
class Violation:
    message: str
    doubts: frozenset[Risk]


@dataclass(frozen=True)
class Explained:
    """By listing, the units by which orders may have moved its quantity, beyond the sales that the baseline has."""

    fall: Mapping[str, int]
    """Held units. If the till has booked them and nobody has confirmed that yet, they come off twice."""
    rise: Mapping[str, int]
    """Units that were released from a hold, or came back from an order."""


@dataclass(frozen=True)
class Evidence:
    """What the guard knows beside the plan's own rows."""

    snapshot: Snapshot
    live: int
    unreadable: int
    """How many live listings have a row that could not be read."""
    earlier_risks: Mapping[str, int]
    """What it has counted in the plans that were sent in the last day."""
    repeats_an_old_export: bool


def kinds_of_reduction(changes: pd.DataFrame, lacks_a_row: Flags) -> dict[Risk, Flags]:
    """The risk that each change would count towards, if it were a steep fall."""
    is_removal = changes["quantity"].to_numpy() == 0
    return {Risk.REMOVED: lacks_a_row, Risk.SOLD_OUT: is_removal & ~lacks_a_row, Risk.FEWER: ~is_removal}


def quantity_risks(changes: pd.DataFrame, explained: Explained, lacks_a_row: Flags) -> dict[Risk, Flags]:
    """Which changes count towards each risk. An order explains a change up to its own units, in its own direction."""
    listed = changes["old_quantity"].to_numpy()
    quantity = changes["quantity"].to_numpy()
    at_most = quantity + looked_up(changes["sku"], explained.fall, 0)
    at_least = quantity - looked_up(changes["sku"], explained.rise, 0)
    is_halved = has_halved(changes, at_most)
    has_doubled = (listed > 0) & (at_least >= listed * 2)
    risks = {risk: flags & is_halved for risk, flags in kinds_of_reduction(changes, lacks_a_row).items()}
    return risks | {Risk.MORE: has_doubled}


def has_halved(changes: pd.DataFrame, quantities: Numbers) -> Flags:
    """Which of these quantities are at most half of what their listings have left after the known sales."""
    unsold = changes["old_quantity"].to_numpy() - changes["sold"].to_numpy()
    return np.asarray((unsold > 0) & (quantities * 2 <= unsold))


def is_deep_cut(changes: pd.DataFrame) -> Flags:
    """Which changes lower a price by 40% or more."""
    old_price = changes["old_price_cents"].to_numpy()
    price = changes["price_cents"].to_numpy()
    return np.asarray((price * 5 <= old_price * 3) & (old_price - price >= _SMALLEST_MOVE_CENTS))


def _is_sharp_rise(changes: pd.DataFrame) -> Flags:
    old_price = changes["old_price_cents"].to_numpy()
    price = changes["price_cents"].to_numpy()
    return np.asarray((price * 3 >= old_price * 5) & (price - old_price >= _SMALLEST_MOVE_CENTS))


def weigh_prices(guard: Guard, changes: pd.DataFrame, listed_value: int) -> Iterator[Violation]:
    """Prices count by money, since a few dear cards carry most of a shop's value. `listed_value` is in cents."""
    stays_on_sale = (changes["old_quantity"].to_numpy() > 0) & (changes["quantity"].to_numpy() > 0)
    values = changes["old_quantity"].to_numpy() * changes["old_price_cents"].to_numpy()
    for risk, moves in ((Risk.CHEAPER, is_deep_cut(changes)), (Risk.DEARER, _is_sharp_rise(changes))):
        count = int((moves & stays_on_sale).sum())
        value = int(values[moves & stays_on_sale].sum())
        if count >= _FEWEST_MOVES and value > listed_value * guard.percent / 100:
            worth = f"{format_cents(value)} of the {format_cents(listed_value)} on sale"
            message = f"{count:,} listings worth {worth} ({value / listed_value:.0%}) {_WORDS[risk]}."
            yield Violation(message, frozenset([risk]))


def weigh_export(
    guard: Guard, changes: pd.DataFrame, risks: Mapping[Risk, Flags], evidence: Evidence
) -> Iterator[Violation]:
    """What speaks against the quantities of a file or a query."""
    snapshot = evidence.snapshot
    live = evidence.live

    for risk, flags in risks.items():
        count = int(flags.sum())
        earlier = evidence.earlier_risks.get(risk, 0) if risk in _ADD_UP else 0
        live_at_dawn = live + earlier if risk == Risk.REMOVED else live
        if count and count + earlier > _most(guard, live_at_dawn):
            before = f", after {earlier:,} others in the last day" if earlier else ""
            yield Violation(f"{_share(count, live)} {_WORDS[risk]}{before}.", frozenset([risk]))

    if evidence.unreadable > _most(guard, live):
        yield Violation(f"{_share(evidence.unreadable, live)} have rows that could not be read.", EVERYTHING)

    # However few rows are missing, none of them is known to be gone.
    if snapshot.cut_short and risks[Risk.REMOVED].any():
        message = f"{snapshot.origin} ends in the middle of a row, so its last rows may be missing."
        yield Violation(message, frozenset([Risk.REMOVED]))

    # Someone has copied last week's file back.
    if evidence.repeats_an_old_export and len(changes) > guard.listings:
        message = (
            f"{snapshot.origin} is the same, byte for byte, as the export of {snapshot.first_seen_at:%Y-%m-%d %H:%M} "
            f"UTC, and would undo {len(changes):,} changes that were made since."
        )
        yield Violation(message, EVERYTHING)


def weigh_reopening(guard: Guard, before: pd.DataFrame, stock: pd.DataFrame) -> Iterator[Violation]:
    """A shop that was closed has no listings to compare with, so its counts are weighed against its last export's."""
    counts = stock[["sku", "quantity"]].merge(before[["sku", "quantity"]], on="sku", suffixes=("", "_before"))
    counts = counts[counts["quantity_before"] > 0]
    doubled = int((counts["quantity"] >= counts["quantity_before"] * 2).sum())
    if doubled > _most(guard, len(counts)):
        message = f"{doubled:,} of the {len(counts):,} cards of the last export that was sent {_WORDS[Risk.MORE]}."
        yield Violation(message, frozenset([Risk.MORE]))


def weigh_emptiness(snapshot: Snapshot) -> Iterator[Violation]:
    if snapshot.row_count == 0:
        but = f", but for {snapshot.rejected:,} rejected rows" if snapshot.rejected else ""
        yield Violation(f"The snapshot of {snapshot.origin} is empty{but}.", EVERYTHING)


def missing_games(guard: Guard, live: pd.DataFrame, stock: pd.DataFrame) -> dict[str, int]:
    """The listings of each game that has many, and not one row. Someone has exported one game, and not the shop.

    An export with none of the listed games is of something else. It gets no such allowance, so it is stopped whole.
    """
    counts = live["game"].value_counts()
    large = counts[counts > guard.listings]
    if large.empty:
        return {}
    in_stock = set(stock["game"].dropna().unique())
    shares_a_game = not in_stock.isdisjoint(counts.index[counts > 0])
    shares_cards_of_no_game = live["game"].isna().any() and stock["game"].isna().any()
    if not (shares_a_game or shares_cards_of_no_game):
        return {}
    return {str(game): int(count) for game, count in large.items() if game not in in_stock}


def _most(guard: Guard, live: int) -> float:
    return max(guard.listings, live * guard.percent / 100)


def _share(count: int, live: int) -> str:
    return f"{count:,} of {live:,} live listings ({count / live:.0%})"
