"""The sales that are held against the inventory's stock, and what each waits for."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from itertools import groupby
from typing import NamedTuple

from cardsync.ledger.columns import Span
from cardsync.ledger.stores.commands import Command
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.stock import Adjustment, Hold
from cardsync.ledger.stores.till_files import TillFile
from cardsync.ledger.views.orders import DatedFinding
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.ledger.views.stock import UnbookedSale
from cardsync.order import ENDED, SALE_STATUSES
from cardsync.stock.counts import Counts
from cardsync.stock.holds import held_units, sold_at
from cardsync.web.account import AccountView
from cardsync.web.bulk import fingerprint
from cardsync.web.inventory import InventoryView


class Awaited(StrEnum):
    EXPORT = auto()
    FILE = auto()
    IMPORT = auto()
    WRITE_BACK = auto()
    ANSWER = auto()
    SHIPPING = auto()
    RECORD = auto()
    STATUS = auto()
    """The order's status is one that doesn't count as a sale yet."""
    RELEASE = auto()
    """Nothing will end the hold by itself."""
    RUN = auto()
    """It was held under another `stock_drops`, and no run has looked at it since."""
    SETTINGS = auto()


@dataclass(frozen=True)
class Wait:
    what: Awaited
    file: TillFile | None = None
    question: DatedFinding | None = None
    command_id: str | None = None
    command_state: str | None = None


class FoundSale(NamedTuple):
    account: str
    sale: UnbookedSale


@dataclass(frozen=True)
class HeldSale:
    account: AccountView
    hold: Hold
    units: int
    """Negative for cards that are back on the shelf and not yet in the till."""
    sold_at: datetime
    waits: list[Wait]


def held_by(account: AccountView, holds: Collection[Hold]) -> Callable[[Hold], int]:
    """Gives the units that a sync would hold for one of these. With no snapshot, against an export made now."""
    if snapshot := account.newest_snapshot:
        return Counts(account.stores, account.files, account.inventory_accounts, snapshot, holds).held_units
    return lambda hold: held_units(hold, Span.at(account.now))


def search(inventory: InventoryView, text: str) -> list[FoundSale]:
    """Account by account, the oldest first."""
    return [FoundSale(account.name, sale) for account in inventory.accounts for sale in _search(account, text)]


def _search(account: AccountView, text: str) -> list[UnbookedSale]:
    """The matching sales that hold units. Only those that may hold none are read in full."""
    made = account.newest_snapshot.made if account.newest_snapshot else Span.at(account.now)
    sales = account.views.stock.unbooked_sales(made.earliest, text)

    def may_hold_none(sale: UnbookedSale) -> bool:
        # Cards that were put back may cancel the sale, and a newer one of several exports may show its booking.
        return sale.puts_back or (sale.released and made.earliest < made.latest)

    holds = holds_of(account, [sale.order_id for sale in sales if may_hold_none(sale)])
    held = held_by(account, holds.values())
    return [sale for sale in sales if not may_hold_none(sale) or held(holds[sale.order_id, sale.sku])]


def page(inventory: InventoryView, sales: Sequence[FoundSale], number: int) -> ResultPage[HeldSale]:
    def rows_from(start: int) -> list[HeldSale]:
        rows = []
        for name, its in groupby(sales[start : start + PAGE_SIZE], key=lambda found: found.account):
            rows += _described(inventory.shelf.accounts[name], [found.sale for found in its])
        return rows

    return ResultPage.of(len(sales), number, rows_from)


def of_order(account: AccountView, order_id: str) -> list[HeldSale]:
    holds = holds_of(account, [order_id]).values()
    return [sale for sale in _with_waits(account, list(holds)) if sale.units]


def holds_of(account: AccountView, order_ids: Sequence[str]) -> dict[tuple[str, str], Hold]:
    """The holds of these orders, by order id and SKU."""
    by_order = account.stores.stock.of_orders(list(set(order_ids)))
    return {(hold.order_id, hold.sku): hold for holds in by_order.values() for hold in holds}


def written_back(account: AccountView, command: Command) -> tuple[str, Adjustment] | None:
    """The SKU and the change of a write-back. A settled command no longer has them, so they come from its hold."""
    holds = holds_of(account, [command.order_id or ""]).values() if command.goes_to_shopify else ()
    changes = ((hold.sku, each) for hold in holds for each in hold.adjustments if each.command_id == command.command_id)
    return next(changes, None)


def question_seen(holds: Collection[Hold]) -> str:
    """A fingerprint of what an order's question asks. A cancellation changes that even for the same units."""
    asked = [(hold.sku, hold.in_doubt, hold.order_status == "cancelled") for hold in holds if hold.in_doubt]
    return fingerprint(sorted(asked))


def in_doubt(inventory: InventoryView, sku: str) -> list[Hold]:
    """The holds with units of this SKU that await an answer."""
    return [hold for account in inventory.accounts for hold in account.stores.stock.in_doubt(sku)]


def orders_holding(account: AccountView, order_ids: Sequence[str], sku: str) -> set[str]:
    holds = holds_of(account, order_ids).values()
    held = held_by(account, holds)
    return {hold.order_id for hold in holds if hold.sku == sku and held(hold) > 0}


def _described(account: AccountView, sales: Sequence[UnbookedSale]) -> list[HeldSale]:
    stored = holds_of(account, [sale.order_id for sale in sales])
    return _with_waits(account, [stored[sale.order_id, sale.sku] for sale in sales])


def _with_waits(account: AccountView, holds: Sequence[Hold]) -> list[HeldSale]:
    order_ids = [hold.order_id for hold in holds]
    files = account.views.stock.till_files_at({each.path for hold in holds for each in hold.adjustments if each.path})
    questions = {(each.subject, each.kind): each for each in account.views.orders.questions(order_ids)}
    states = account.views.commands.states(
        {each.command_id for hold in holds for each in hold.adjustments if each.command_id}
    )

    def waits(hold: Hold) -> list[Wait]:
        if hold.released_at:
            return [Wait(Awaited.EXPORT)]
        unbooked = [each for each in hold.adjustments if not each.booked_at]
        return list(dict.fromkeys(_wait(account, hold, each, files, questions, states) for each in unbooked))

    held = held_by(account, holds)
    return [HeldSale(account, hold, held(hold), sold_at(hold), waits(hold)) for hold in holds]


def _wait(
    account: AccountView,
    hold: Hold,
    adjustment: Adjustment,
    files: Mapping[str, TillFile],
    questions: Mapping[tuple[str, str], DatedFinding],
    command_states: Mapping[str, str],
) -> Wait:
    """What must happen before the till is known to have booked this adjustment."""

    def answer(kind: Kind) -> Wait:
        question = questions.get((hold.order_id, kind))
        return Wait(Awaited.ANSWER, question=question) if question else Wait(Awaited.RELEASE)

    if account.settings is None:
        return Wait(Awaited.SETTINGS)
    state = command_states.get(adjustment.command_id or "")
    if state:
        return Wait(Awaited.WRITE_BACK, command_id=adjustment.command_id, command_state=state)
    stock_drops = account.settings.listings.stock_drops
    file = files.get(adjustment.path or "")
    if stock_drops == "on_import" and file and file.written:
        return Wait(Awaited.RELEASE) if file.imported_at else Wait(Awaited.IMPORT, file)
    if hold.order_status not in SALE_STATUSES:
        return Wait(Awaited.STATUS)
    if account.writes_back and (adjustment.due or adjustment.command_id):
        return Wait(Awaited.WRITE_BACK)
    if stock_drops == "on_import":
        return Wait(Awaited.FILE) if file or adjustment.due else answer(Kind.ALREADY_OPEN)
    if stock_drops == "on_record":
        return Wait(Awaited.RECORD)
    if stock_drops == "on_shipping" and not hold.has_shipped:
        return answer(Kind.RESTOCK_UNDECIDED) if hold.order_status in ENDED else Wait(Awaited.SHIPPING)
    return Wait(Awaited.RUN)
