"""An account's last month, by the day in its own time zone."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from cardsync.alerts.runs import main_workflow
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.runs import RunStatus
from cardsync.ledger.views.orders import Sale
from cardsync.order import SHIPPED
from cardsync.web.account import AccountView
from cardsync.web.chart import Chart
from cardsync.web.writes import Writes

_NIGHTS = 30


def days(account: AccountView) -> list[date]:
    today = account.now.astimezone(account.zone).date()
    return [today - timedelta(days=back) for back in reversed(range(_NIGHTS))]


def endings(account: AccountView) -> dict[date, str | None]:
    """How each day's last run of the main workflow ended."""
    workflow = main_workflow(account.settings) if account.settings else account.real_workflows[0]
    runs = account.views.runs.since(workflow, _start(account, days(account)[0]), but_not=RunStatus.IDLE)
    last = {run.finished_at.astimezone(account.zone).date(): run.state for run in runs}
    return {day: last.get(day) for day in days(account)}


def charts(account: AccountView) -> list[Chart]:
    return [*(_of_listings(account) if account.sells else ()), *_of_orders(account)]


def units_sold(account: AccountView, sales: Iterable[Sale]) -> Chart:
    units = Counter[date]()
    for sale in sales:
        if sale.status in ("paid", *SHIPPED):
            units[sale.created_at.astimezone(account.zone).date()] += sale.quantity
    return Chart("Units sold", days(account), {"sold": units})


def _of_listings(account: AccountView) -> list[Chart]:
    listings = {}
    changes = {change: Counter[date]() for change in ("added", "changed", "removed")}
    for push in account.views.runs.pushes_since(_start(account, days(account)[0])):
        day = push.started_at.astimezone(account.zone).date()
        with suppress(FileLost):
            plan = None if push.was_applied_in_full else account.views.runs.plan(push.plan_id)
            applied = Writes(account, plan).applied() if plan else push
            listings[day] = applied.listings
            for change, counts in changes.items():
                counts[day] += getattr(applied, change)
    return [Chart("Listings", days(account), {"listings": listings}), Chart("Changes", days(account), changes)]


def _of_orders(account: AccountView) -> list[Chart]:
    """One chart for each currency and kind of order, since one kind may be spending and another income."""
    month = days(account)
    title = "Sales" if account.sells else "Orders"
    takings: dict[tuple[str, str], dict[date, int]] = defaultdict(dict)
    for each in account.views.orders.takings([_start(account, day) for day in month]):
        named = f"{each.kind.replace('_', ' ').capitalize()} orders" if each.kind else title
        takings[named, each.currency][month[each.day]] = each.cents
    return [
        Chart(f"{named} less refunds, {currency}", month, {currency: cents}, in_cents=True)
        for (named, currency), cents in sorted(takings.items())
    ] or [Chart(title, month, {})]


def _start(account: AccountView, day: date) -> datetime:
    return datetime.combine(day, time.min, account.zone)
