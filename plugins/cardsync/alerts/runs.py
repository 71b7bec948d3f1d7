"""Records how each run ended and which tasks are failing, for the page and for alerts."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime

from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.alerts import FailingTask
from cardsync.ledger.stores.runs import Failure, Run, RunStatus
from cardsync.settings.account import Account

WATCH_STOCK = "watch_stock"
"""The watcher's workflow. Its DAG is named after the inventory, and its runs are recorded for each account."""

_LONGEST_MESSAGE = 4000
_MOST_EARLIER_FAILURES = 10


def record_run(
    ledger: Ledger,
    account: str,
    workflow: str,
    run_id: str,
    status: RunStatus,
    message: str,
    now: datetime,
    *,
    dag_id: str | None = None,
    task_id: str = "",
    map_index: int = -1,
    cause: str = "",
    independent: Collection[str] = (),
) -> None:
    """Record what one task says of its run. A run's first failure stands, whatever its other tasks say later.

    :param dag_id: By default, `<account>_<workflow>`. A team's own DAG may have any id.
    :param map_index: Which copy of a mapped task it is.
    :param cause: For a failure, its kind.
    :param independent: For a good run, the tasks that this one doesn't wait for, which may therefore still be failing.
    """
    stores = Stores(ledger, account)
    with ledger.write(account):
        failing = stores.alerts.failing(workflow)
        over = [task for task in failing if (task.task_id, task.map_index) == (task_id, map_index)]
        if status == RunStatus.GOOD:
            over += [task for task in failing if task.task_id not in (task_id, *independent)]
        elif status == RunStatus.IDLE:
            over = []
        stores.alerts.remove_failing(over)
        first = next((task for task in failing if task.run_id == run_id and task not in over), None)
        if status in (RunStatus.FAILED, RunStatus.BLOCKED):
            kind = first.cause if first else cause or status.value
            task = FailingTask(workflow, task_id, map_index, run_id, kind, dag_id or f"{account}_{workflow}")
            stores.alerts.add_failing(task, now)
        if first is None:
            _save(stores, Run(workflow, run_id, status, message[:_LONGEST_MESSAGE], now, task_id))


def record_dry_run(
    ledger: Ledger,
    account: str,
    workflow: str,
    run_id: str,
    status: RunStatus,
    message: str,
    now: datetime,
    *,
    task_id: str = "",
    independent: Collection[str] = (),
) -> None:
    """Record a dry run as idle, with `status` as its `dry_run_state`, so that it starts or ends no failure."""
    stores = Stores(ledger, account)
    with ledger.write(account):
        before = stores.runs.find(workflow, run_id)
        if not (before and before.has_failed and before.task_id != task_id and before.task_id in independent):
            _save(stores, Run(workflow, run_id, RunStatus.IDLE, message[:_LONGEST_MESSAGE], now, task_id, status))


def _save(stores: Stores, run: Run) -> None:
    """Store the run, and keep any failure that it replaces, whose correlation id a vendor's support may ask for."""
    before = stores.runs.find(run.workflow, run.run_id)
    failures = list(before.earlier_failures or ()) if before else []
    if before and before.has_failed and before.message != run.message:
        failures.append(Failure(at=before.finished_at.isoformat(), message=before.message))
    stores.runs.save(replace(run, earlier_failures=failures[-_MOST_EARLIER_FAILURES:] or None))


def end_failures(ledger: Ledger, account: str, workflow: str, is_over: Callable[[FailingTask], bool]) -> bool:
    """Stop counting these tasks as failing. Return whether they were the last of their workflow."""
    alerts = Stores(ledger, account).alerts
    over = [task for task in alerts.failing(workflow) if is_over(task)]
    alerts.remove_failing(over)
    return bool(over) and not alerts.failing(workflow)


def workflow_of(account: str, dag_id: str) -> str:
    """The name under which the ledger keeps a DAG's runs for this account."""
    return dag_id.removeprefix(f"{account}_")


def main_workflow(account: Account) -> str:
    """The workflow whose last good run says how up to date the account is."""
    return "sync_listings" if account.inventory else "reconcile_orders"


def last_good_run(ledger: Ledger, name: str, account: Account, now: datetime) -> datetime | None:
    """When the main workflow last ended well. A run that is dated in the future doesn't count."""
    run = Stores(ledger, name).runs.latest(main_workflow(account), now, RunStatus.GOOD)
    return run.finished_at if run else None
