"""How long an account may go without a good run before someone is told."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil

from croniter import croniter

from cardsync.alerts.runs import last_good_run, main_workflow
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.settings.account import Account

_HOUR = timedelta(hours=1)
_SHORTEST_GRACE = timedelta(minutes=30)
_LONGEST_GRACE = timedelta(hours=6)
_EARLIEST = timedelta(minutes=15)


@dataclass(frozen=True)
class Overdue:
    since: datetime
    """The last good run or, without one, the account's first use."""
    hours: float
    """How long it was allowed."""

    @property
    def limit(self) -> str:
        return "an hour" if self.hours == 1 else f"{self.hours:g} hours"


def overdue(ledger: Ledger, name: str, account: Account, now: datetime) -> Overdue | None:
    """How the main workflow is late with a good run, or None if it isn't."""
    stores = Stores(ledger, name)
    record = stores.accounts.find()
    since = last_good_run(ledger, name, account, now) or (record.bound_at if record else None)
    if since is None:
        return None
    hours = allowed_hours(account, since)
    # A team's own DAG or a person syncs it. Either can stop, and its listings go on selling by ever older stock.
    if hours is None and stores.listings.baseline() and not stores.limits.is_closed():
        hours = account.max_age_hours
    return Overdue(since, hours) if hours is not None and now - since > hours * _HOUR else None


def counted_on(account: Account) -> list[str]:
    """The workflows that the settings expect to run by themselves. Any other may stay paused for good."""
    needed = {"sync_listings": account.inventory, "reconcile_orders": True, "send_commands": account.commands}
    schedules = {workflow: account.schedule_of(workflow) for workflow, is_needed in needed.items() if is_needed}
    return [workflow for workflow, schedule in schedules.items() if schedule.cron or schedule.assets]


def has_missed_a_run(stores: Stores, account: Account, workflow: str, now: datetime) -> bool:
    """Whether the workflow's cron line has called for a run since its last, however that ended."""
    record = stores.accounts.find()
    cron = account.schedule_of(workflow).cron
    if record is None or cron is None:
        return False
    last = stores.runs.latest(workflow, now)
    since = last.finished_at if last else record.bound_at
    return now - since > _hours_to_the_next_run(cron, since, account) * _HOUR


def allowed_hours(account: Account, since: datetime) -> float | None:
    """The hours after `since` within which the main workflow should run again, or None if it has no schedule."""
    schedule = account.schedule_of(main_workflow(account))
    alerts = account.alerts
    if "stale_hours" in alerts.model_fields_set or (schedule.assets and not schedule.cron):
        return alerts.stale_hours
    return _hours_to_the_next_run(schedule.cron, since, account) if schedule.cron else None


def _hours_to_the_next_run(cron: str, since: datetime, account: Account) -> int:
    """With a grace of a quarter of the interval after that run."""
    times = croniter(cron, since.astimezone(account.timezone))
    due, following, third = (datetime.fromtimestamp(times.get_next(float), UTC) for _ in range(3))
    # By a worker's slow clock, the run of two o'clock ends at eight minutes to.
    is_that_run = due - since <= min((following - due) / 4, _EARLIEST)
    if is_that_run:
        due = following
        following = third
    grace = min(max((following - due) / 4, _SHORTEST_GRACE), _LONGEST_GRACE)
    return ceil((due + grace - since) / _HOUR)
