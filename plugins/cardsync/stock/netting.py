"""Adds up an inventory's unbooked sales into one change for each SKU. It reads nothing but its arguments."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from cardsync.inventory.tcgplayer_rows import ExportRow
from cardsync.ledger.stores.import_files import Claim, LeftOut

_LOWEST_PRICE = Decimal("0.01")

_NO_ROW = "The export has no row for it. It goes in the next file that can have it, or book it by hand and release it."
_TWO_ROWS = "The export has several rows for it, or a count that can't be read. Export again, and don't edit the file."
_NO_PRICE = "It has no price, and TCGplayer takes no row without one. Give it a price there, and export again."
_BAD_PRICE = "Its price can't be read as US dollars. Export again, and don't edit the file."
_OVERSOLD = (
    "It is oversold, and TCGplayer's count stops at zero. It waits until the card is in stock or its order is over."
)
_MAYBE_OVERSOLD = (
    "The export was made before the last file was confirmed, so it can't tell whether TCGplayer has this many. "
    "Export again."
)
_NEVER_SUBTRACTED = (
    "It was oversold when its sale was imported, and TCGplayer's count stops at zero, so it is not put back. If the "
    "card is on the shelf, add it in TCGplayer."
)


@dataclass(frozen=True)
class Unbooked:
    """What the till has yet to book of one hold."""

    order_id: str
    sku: str
    change: int
    paths: tuple[str, ...]
    sold_at: datetime
    is_final: bool
    """The order has shipped, or has ended with nothing left to ask, so no cancellation will undo the sale."""
    was_lost_at_zero: bool = False
    """Its sale was imported although it was oversold."""
    gone: int = 0
    """Of its unbooked units, those that are known not to ship."""
    never_existed: int = 0
    """Of those, the ones that had been found oversold."""


@dataclass(frozen=True)
class ImportedSince:
    """By SKU, the changes that TCGplayer got after an export."""

    surely: Mapping[str, int]
    perhaps: Mapping[str, int]
    """Those of a file that was still unconfirmed when the export was made, and of which the export shows no sign."""


@dataclass
class Netted:
    changes: dict[str, int] = field(default_factory=dict)
    """By SKU. A SKU whose changes add up to 0 is left out."""
    claims: list[Claim] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)
    """The till files that the import file takes over: all that wait, and any others that have a claimed row."""

    @property
    def has_news(self) -> bool:
        return bool(self.claims or self.paths)

    @property
    def needs_another_export(self) -> bool:
        return any(each.reason in (_TWO_ROWS, _NO_PRICE, _BAD_PRICE, _MAYBE_OVERSOLD) for each in self.left_out)


def net(unbooked: Sequence[Unbooked], rows: Mapping[str, Sequence[ExportRow]], imported: ImportedSince) -> Netted:
    by_sku = defaultdict(list)
    for sale in sorted(unbooked, key=lambda sale: (sale.sold_at, sale.order_id)):
        by_sku[sale.sku].append(sale)
    netted = Netted()
    for sku, sales in by_sku.items():
        _add(netted, sku, sales, rows.get(sku, ()), imported)
    netted.paths.update(path for claim in netted.claims for path in claim.paths)
    return netted


def _add(
    netted: Netted, sku: str, sales: Sequence[Unbooked], rows: Sequence[ExportRow], imported: ImportedSince
) -> None:
    never_subtracted = sum(sale.change for sale in sales if sale.was_lost_at_zero and sale.change > 0)
    # An oversold card that was refunded as missing took no copy, so it must not come off a later restock.
    never_existed = sum(sale.never_existed for sale in sales)
    change = sum(sale.change for sale in sales) - never_subtracted + never_existed

    # A sale and its cancellation need no row.
    problem = _problem(rows) if change else None
    if problem:
        netted.left_out.append(LeftOut(sku, change, problem))
        return
    if never_subtracted:
        netted.left_out.append(LeftOut(sku, never_subtracted, _NEVER_SUBTRACTED))

    imported_since = imported.surely.get(sku, 0) + imported.perhaps.get(sku, 0)
    count = 0
    if rows:
        exported = rows[0].count or 0
        count = max(exported + imported_since, 0)
    short = max(-change - count, 0)
    # Staff may have refunded a missing card before any export showed that it was.
    found_missing = min(short, sum(sale.gone for sale in sales) - never_existed)
    short -= found_missing
    change += found_missing

    # TCGplayer would drop what goes below zero, and a later cancellation would then make a card out of nothing. So
    # those units stay unbooked. The cards that there are go to the earliest orders.
    kept_back = 0
    for sale in reversed(sales):
        sold = max(-sale.change - sale.gone, 0)
        units = 0 if sale.is_final else min(short - kept_back, sold)
        kept_back += units
        # Its missing cards take nothing off, and wait with the rest. If they were booked now, the next file would
        # take a waiting card for the missing one, and that card's return would add a copy.
        stay_unbooked = units + sale.gone if units else 0
        has_something_to_book = units == 0 or sale.change + stay_unbooked < 0
        if has_something_to_book:
            netted.claims.append(Claim(sale.order_id, sku, sale.change + stay_unbooked, sale.paths))
    if kept_back:
        reason = _MAYBE_OVERSOLD if sku in imported.perhaps else _OVERSOLD
        netted.left_out.append(LeftOut(sku, -kept_back, reason))
    if change + kept_back:
        netted.changes[sku] = change + kept_back


def _problem(rows: Sequence[ExportRow]) -> str | None:
    if not rows:
        return _NO_ROW
    if len(rows) > 1 or rows[0].count is None:
        return _TWO_ROWS
    if rows[0].price is None:
        return _BAD_PRICE
    if rows[0].price < _LOWEST_PRICE:
        return _NO_PRICE
    return None
