"""Works out which sales the stock can't serve, across all accounts of an inventory. It stores nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from cardsync.accounts.job import Job
from cardsync.ledger.columns import Span
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import REMAKE, BookedBy, Hold
from cardsync.settings.account import Account, StockDrops
from cardsync.stock.bookings import as_never_told, with_left_out_rows_due
from cardsync.stock.counts import Counts
from cardsync.stock.history import StockHistory, changed_skus
from cardsync.stock.holds import FAR_FUTURE, sold_at, surely_counted
from cardsync.stock.old_losses import below_zero_in, without_old_losses
from cardsync.stock.snapshots import stored_shelf
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client

# Syncs that are closer together than this may both have run before a late order showed.
_LOOK_BACK = timedelta(hours=1)
_ORDERS_NAMED = 5


@dataclass(frozen=True)
class Shortage:
    """The stock lacks some of a hold's units."""

    hold: Hold
    missing: int
    rivals: Sequence[Hold] = ()
    is_certain: bool = True
    """False if an import that nobody has confirmed would explain it."""

    @property
    def servable(self) -> int:
        return max(self.hold.to_ship - self.missing, 0)

    @property
    def short(self) -> int:
        """All that the hold has lacked, with the units that have been refunded as missing since."""
        return self.missing + min(self.hold.short, self.hold.gone)

    @property
    def finding(self) -> Finding:
        hold = self.hold
        if not self.is_certain:
            return Finding(Kind.MAYBE_OVERSOLD, hold.order_id, self._unless_imported(), hold.sku)
        detail = self._of_an_open_order() if hold.to_ship else self._of_a_shipped_order()
        return Finding(Kind.OVERSOLD, hold.order_id, detail, hold.sku)

    def _of_an_open_order(self) -> str:
        hold = self.hold
        others = [f"{each.order_id} ({each.account})" for each in self.rivals if each is not hold and each.units]
        rival = "It may have sold in the shop"
        if others:
            rival = f"It also sold on the order {', '.join(others[-_ORDERS_NAMED:])}"
        # It says what there is and not what is missing, so it stays true when staff refund one copy of two.
        there_is = f"only {self.servable}" if self.servable else "none"
        return (
            f"The stock has {there_is} for the order {hold.order_id} ({hold.account}). {rival}. Look for the card on "
            "the shelf. Refund as missing each copy that isn't there, or cancel the order."
        )

    def _of_a_shipped_order(self) -> str:
        hold = self.hold
        return (
            f"The order {hold.order_id} ({hold.account}) has shipped {hold.shipped}, and the till's count is "
            f"{self.missing} short of that. It was sold twice, or the count was lowered by hand. Look for an order of "
            "it in the till's own shop, which can't be served. Correct the count, and dismiss this."
        )

    def _unless_imported(self) -> str:
        hold = self.hold
        return (
            f"The order {hold.order_id} ({hold.account}) took {hold.to_ship + hold.shipped}, and the till's count fell "
            "before anyone confirmed the import of a sale of it. If that file was imported, confirm that. If not, the "
            "card was sold twice, or the count was lowered by hand. Look for an open order of it, on a marketplace or "
            "in the till's own shop, which can't be served."
        )


class Cover:
    """How far the newest snapshot covers the recent sales."""

    def __init__(self, job: Job[Client], newest: Snapshot, also: Collection[str]) -> None:
        """:param also: More SKUs whose stock will be asked for."""
        self._job = job
        self._newest = newest
        stock = job.stores.stock
        accounts = selling_accounts(job)
        previous = job.stores.snapshots.latest(accounts, before=newest.taken_at - _LOOK_BACK, thinned=True) or newest
        others = stock.open_since(accounts, min(previous.made.earliest, newest.made.earliest), waiting=False)
        waiting = stock.waiting_units(accounts)
        # However long ago the till booked a sale, a count below zero lacks its card until it ships.
        self._below_zero = below_zero_in(job, newest) or {}
        lately = min(previous.taken_at, newest.taken_at - _LOOK_BACK)
        for name in accounts if self._below_zero else ():
            stores = Stores(job.ledger, name)
            others += stores.stock.on_the_shelf(self._below_zero.keys())
            others += _lately_off_the_shelf(stores, self._below_zero.keys(), lately)
        skus = {hold.sku for hold in others}
        self._history = StockHistory(job, {*skus, *waiting, *also})

        # Most holds are plain sales that the stock covers, and those aren't loaded.
        skus.update(self._history.short_of(newest, waiting))
        # A hold that another run changed between the two reads may be in both.
        loaded = [*others, *stock.waiting_holds(accounts, skus)]
        distinct = {(each.account, each.order_id, each.sku): each for each in loaded}
        holds = with_left_out_rows_due(job.stores, accounts, distinct.values())
        holds = without_old_losses(job, holds, self._below_zero.keys(), lately)
        self.holds: dict[str, list[Hold]] = defaultdict(list)
        for hold in sorted(holds, key=lambda hold: (sold_at(hold), hold.account, hold.order_id)):
            self.holds[hold.sku].append(hold)

        self._recent = job.stores.snapshots.accepted_since(job.inventory.accounts, previous.taken_at) if holds else []
        self._counts = Counts(job.stores, job.files, accounts, newest, holds)

    def in_stock(self, sku: str) -> int | None:
        return self._history.quantity(self._newest, sku)

    def has_come_in(self, hold: Hold) -> bool:
        """Whether a count from after the hold's shortage was found has the cards that it is to ship."""
        sku = hold.sku
        is_later = hold.short_since is not None and self._counts.made(sku).earliest > hold.short_since
        count = self.in_stock(sku)
        if not is_later or count is None or self._history.lacks(self._newest, sku):
            return False
        if not self._job.inventory.writes_back:
            # A till that stops at zero forgets the shortage once it has booked the sale, so 0 proves nothing.
            return count >= hold.to_ship
        # Every sale comes off Shopify's count, which goes below zero for a card that isn't there.
        held = sum(max(self._counts.held_units(each), 0) for each in self.holds.get(sku, ()))
        return sku not in self._below_zero and count >= held

    def without_a_count(self, shortages: Sequence[Shortage]) -> set[str]:
        """SKUs whose 0 is no count: the cards are in stock under a new one, or Shopify has stopped tracking it."""
        job = self._job
        without_a_row = [each for each in shortages if self._history.lacks(self._newest, each.hold.sku)]
        skus = self._covered_by_a_new_sku(without_a_row) if without_a_row else set()
        if shortages and job.inventory.is_live:
            with suppress(FileLost):
                skus.update(stored_shelf(job, self._newest).untracked())
        return skus

    def _covered_by_a_new_sku(self, shortages: Sequence[Shortage]) -> set[str]:
        """Staff have renamed a sold card's row. If that row has too few as well, the card is still oversold."""
        job = self._job
        new_skus = changed_skus(job, job.snapshot_rows(self._newest.path), [each.hold for each in shortages])
        renamed = StockHistory(job, set(new_skus.values()))
        covered = set()
        for sku, new_sku in new_skus.items():
            missing = sum(each.missing for each in shortages if each.hold.sku == sku)
            count = renamed.quantity(self._newest, new_sku)
            if count is None or count >= missing:
                covered.add(sku)
        return covered

    def holes(self) -> dict[str, int]:
        """By SKU, how far a count is below zero, where no card that is being put back would explain that."""
        sold = [sku for sku in self._below_zero if self.holds.get(sku)]
        return {sku: self._below_zero[sku] for sku in sold if not self._may_lack_a_return(self.holds[sku])}

    def shortages(self, sku: str) -> Iterator[Shortage]:
        holds = self.holds[sku]
        count = self.in_stock(sku)
        if count is None or (self._history.lacks(self._newest, sku) and not self._has_sold_out(holds)):
            return
        if count == 0 and sku in self._below_zero:
            count = -self._units_below_zero(holds)
        certain: list[Shortage] = []
        left = count
        if any(hold.to_ship for hold in holds):
            certain += self._of_open_orders(holds, count)
            left = max(count, 0)
        certain += self._of_shipped_orders([hold for hold in holds if not hold.to_ship], left)
        yield from certain or self._unless_imported(holds, count)

    def _units_below_zero(self, holds: Sequence[Hold]) -> int:
        """How far these holds' count is below zero, less what cardsync's own write-backs may explain."""
        below_zero = self._below_zero[holds[0].sku]
        if not self._job.inventory.writes_back:
            return below_zero
        if self._may_lack_a_return(holds):
            return 0
        return max(below_zero - sum(map(_may_have_come_off_twice, holds)), 0)

    def _may_lack_a_return(self, holds: Sequence[Hold]) -> bool:
        """Whether a card is being put back, and the newest count may be from before that."""
        counted_at = self._counts.made(holds[0].sku).earliest
        returns = (each for hold in holds for each in hold.adjustments if each.change > 0)
        return any((each.booked_at or FAR_FUTURE) >= counted_at for each in returns)

    def _of_open_orders(self, holds: Sequence[Hold], count: int) -> Iterator[Shortage]:
        missing, rivals = max(self._shortfalls(holds, count), key=lambda pair: pair[0])
        return blame(rivals, missing)

    def _of_shipped_orders(self, holds: Sequence[Hold], count: int) -> Iterator[Shortage]:
        """The parcel has gone, so if the till no longer counts its card, it is the till's own sale that is short."""
        shipped = [hold for hold in holds if hold.shipped and not _was_never_counted(hold)]
        if not shipped:
            return
        missing = self._missing(holds, count)
        if missing > 0:
            yield Shortage(shipped[-1], min(missing, shipped[-1].shipped))

    def _unless_imported(self, holds: Sequence[Hold], count: int) -> Iterator[Shortage]:
        """The count covers every sale only if a file was imported, and nobody has confirmed that it was."""
        export_at = self._counts.made(holds[0].sku).latest
        standing = [hold for hold in holds if hold.to_ship or hold.shipped]
        # An order that has been called oversold has its own finding.
        told = [hold for hold in standing if hold.servable is not None]
        unconfirmed = [hold for hold in holds if hold not in told and self._may_have_been_imported(hold, export_at)]
        if_never_imported = [as_never_told(hold) if hold in unconfirmed else hold for hold in holds]
        missing = self._missing(if_never_imported, count)
        # If the unconfirmed sale has been cancelled since, it is a later order that may lack its card.
        in_question = [hold for hold in standing if hold in unconfirmed]
        if unconfirmed and not (in_question or told):
            in_question = [hold for hold in standing if hold.to_ship]
        if in_question and missing > 0:
            yield Shortage(in_question[-1], missing, is_certain=False)

    def _missing(self, holds: Sequence[Hold], count: int) -> int:
        made = self._counts.made(holds[0].sku)
        shipped_all_the_same = sum(hold.shipped for hold in holds if _was_never_counted(hold))
        return self._lacking(holds, made, count) - shipped_all_the_same

    def _shortfalls(self, holds: Sequence[Hold], count: int) -> Iterator[tuple[int, Sequence[Hold]]]:
        """For each snapshot that can tell, how many more units were sold than it had, and by which sales."""
        sku = holds[0].sku
        yield self._lacking(holds, self._counts.made(sku), count), holds
        # With write-back, Shopify's count goes below zero. An older one may lack a card that came in between two sales.
        if count > 0 or self._job.inventory.writes_back:
            return
        # A till that stops at zero shows a double sale as 0, so only the export before it can tell.
        for snapshot, following in pairwise(self._recent):
            sales = [hold for hold in holds if sold_at(hold) < following.taken_at]
            if not sales or sold_at(sales[-1]) < snapshot.taken_at or self._history.quantity(following, sku):
                continue
            before = (self._history.count_before(hold) for hold in sales if sold_at(hold) >= snapshot.taken_at)
            # An order that showed late may have no count, but the others that sold from this snapshot have.
            then = next((each for each in before if each is not None), None)
            if then is not None:
                yield self._lacking(sales, snapshot.made, then), sales

    def _lacking(self, sales: Sequence[Hold], made: Span, count: int) -> int:
        """How many more units an export of that time must count, if these sales are to be served."""
        wanted = 0
        deducted_in_vain = 0
        for hold in sales:
            counted = min(surely_counted(hold, made, self._stock_drops(hold)), hold.units)
            # No buyer is waiting for a unit that won't ship, although it stays deducted.
            unwanted = min(hold.gone, max(hold.units - hold.to_ship - hold.shipped, 0))
            still_counted = min(unwanted, max(counted, 0))
            wanted += counted - still_counted
            deducted_in_vain += unwanted - still_counted
        # Once the till has booked such a unit, it explains a count below zero. It frees no copy for another buyer.
        explained = min(deducted_in_vain, max(-count, 0))
        return wanted - count - explained

    def _may_have_been_imported(self, hold: Hold, export_at: datetime) -> bool:
        sale = hold.adjustments[0]
        was_in_a_file = sale.path is not None and sale.issued_at is not None and sale.issued_at < export_at
        return was_in_a_file and not sale.booked_at and self._stock_drops(hold) == "on_import"

    def _stock_drops(self, hold: Hold) -> StockDrops:
        account = self._job.inventory.accounts.get(hold.account)
        return account.listings.stock_drops if isinstance(account, Account) else "on_import"

    def _has_sold_out(self, holds: Sequence[Hold]) -> bool:
        """Whether a SKU that has no row counts as 0. Many tills leave a sold-out row out of the export."""
        last_sale = holds[-1]
        oldest_at = self._recent[0].taken_at
        is_recent = sold_at(last_sale) >= oldest_at
        moments = [sold_at(last_sale), oldest_at] if is_recent else [oldest_at]
        # Someone has exported only Magic, which says nothing about a Pokemon card.
        if any(self._history.went_with_its_game(last_sale.sku, moment, self._newest) for moment in moments):
            return False
        if is_recent and last_sale.stock_before is not None:
            return True
        return any(self._history.had_row(last_sale.sku, moment) for moment in moments)


def blame(holds: Sequence[Hold], missing: int) -> Iterator[Shortage]:
    """Which of these sales of one SKU go without, if that many cards are missing."""
    # The cards that there are go to the earliest orders, but one that has been called short keeps the blame.
    in_turn = sorted(holds, key=lambda hold: (hold.short > hold.gone, sold_at(hold)))
    for hold in reversed(in_turn):
        if missing > 0 and hold.to_ship:
            yield Shortage(hold, min(missing, hold.to_ship), holds)
            missing -= hold.to_ship


def _was_never_counted(hold: Hold) -> bool:
    """Whether its parcel may have had a card that the till didn't count.

    It was called oversold and shipped all the same. Or its product was made again, and a finding asks for a count.
    """
    return hold.servable is not None or _units_repeated(hold) > 0


def _may_have_come_off_twice(hold: Hold) -> int:
    """The units of a parcel that Shopify deducts from a count which didn't find them. A finding asks about each."""
    return min(max(hold.in_doubt, _units_repeated(hold)), hold.shipped)


def _units_repeated(hold: Hold) -> int:
    return -sum(each.change for each in hold.adjustments if each.reason == REMAKE and each.booked_by != BookedBy.TILL)


def _lately_off_the_shelf(stores: Stores, skus: Collection[str], since: datetime) -> list[Hold]:
    """The holds of these SKUs with units that have shipped or are gone, and whose orders have changed since then."""
    changed = stores.orders.changed_after(0, updated_after=since)
    order_ids = list({*changed, *stores.stock.orders_named_by_commands(since)})
    holds = holds_by_line(stores, order_ids).values()
    return [hold for hold in holds if hold.sku in skus and (hold.gone or hold.shipped)]


def holds_by_line(stores: Stores, order_ids: Sequence[str]) -> dict[tuple[str, str], Hold]:
    return {(hold.order_id, hold.sku): hold for its in stores.stock.of_orders(order_ids).values() for hold in its}
