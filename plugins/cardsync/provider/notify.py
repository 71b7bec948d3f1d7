"""Records how a task ended, and delivers alerts through Airflow's notifiers."""

import logging
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseNotifier, BaseOperator, Context, TriggerRule
from airflow.sdk.exceptions import AirflowFailException, AirflowTaskTimeout

from cardsync.accounts.job import Job
from cardsync.alerts.levels import report_levels
from cardsync.alerts.message import Alert
from cardsync.alerts.runs import end_failures, record_dry_run, record_run
from cardsync.errors import CardsyncError, GuardTripped, TemporaryError
from cardsync.ledger.database import Ledger, LedgerUnavailable
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.alerts import FailingTask
from cardsync.ledger.stores.runs import RunStatus
from cardsync.provider.connections import while_notifying
from cardsync.provider.links import page_url
from cardsync.provider.runtime import current_settings, open_files, open_ledger
from cardsync.settings.account import Alerts, Notifier
from cardsync.settings.config import Config, local_folder
from cardsync.stopping import Stopped

if TYPE_CHECKING:
    from cardsync.alerts.outage import LedgerOutage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TaskReporter:
    """Reports on one task of one run. A dry run is recorded as idle however it ends, and sends no alert."""

    account: str
    workflow: str
    task: BaseOperator
    context: Context
    is_dry_run: bool

    def finish(self, job: Job[Any], message: str, *, idle: bool = False) -> None:
        """Record the run as good or idle, and send the alerts that are due."""
        status = RunStatus.IDLE if idle or self.is_dry_run else RunStatus.GOOD
        self._record(job.ledger, status, message, job.clock.now())
        self._send_alerts(job.ledger)

    def succeed(self, job: Job[Any]) -> None:
        """Note that the task works, which may be what its DAG's recovery was waiting for."""
        if self.is_dry_run:
            return
        was_last = end_failures(job.ledger, self.account, self.workflow, self._is_over)
        # A user's own DAG may have no task that calls `finish`, so there the task's success is the recovery.
        if self.workflow not in job.account.descriptor.workflows:
            if was_last:
                self.finish(job, f"The task {self.task.task_id} no longer fails.")
            else:
                self._send_alerts(job.ledger)
        elif was_last:
            self._send_alerts(job.ledger)

    def count_as_a_sync(self, job: Job[Any], message: str) -> None:
        """Record a good sync in a user's own DAG as the account's too, for the page and the alert for no good run."""
        if self.workflow != "sync_listings" and not self.is_dry_run:
            message = f"In the DAG {self.task.dag_id}: {message}"
            run_id = self.context["run_id"]
            record_run(job.ledger, self.account, "sync_listings", run_id, RunStatus.GOOD, message, job.clock.now())

    def has_failed_with(self, error: BaseException) -> bool:
        """Whether an earlier task of this run failed in this way. If the ledger is down, one must have."""
        original = _unwrapped(error)
        run_id = self.context["run_id"]
        try:
            with closing(open_ledger()) as ledger:
                stores = Stores(ledger, self.account)
                run = stores.runs.find(self.workflow, run_id)
                failing = stores.alerts.failing(self.workflow)
        except CardsyncError:
            return True
        causes = {task.cause for task in failing if task.run_id == run_id and task.task_id != self.task.task_id}
        if run is None or not run.has_failed or run.task_id == self.task.task_id:
            return False
        return self._cause(original) in causes or run.message.endswith(str(original))

    def report_failure(self) -> None:
        error = _unwrapped(self.context.get("exception"))
        status = RunStatus.BLOCKED if isinstance(error, GuardTripped) else RunStatus.FAILED
        message = self._describe(error)
        if self.is_dry_run:
            message = f"The dry run failed. {message}"
        try:
            with closing(open_ledger()) as ledger:
                now = ledger.clock().now()
                self._record(ledger, status, message, now, self._cause(error))
                self._send_alerts(ledger)
        except Exception as outage:
            log.exception("The failure could not be recorded in the ledger.")
            if not self.is_dry_run:
                both = " ".join(dict.fromkeys([message, str(outage)]))
                _outage(current_settings(), self.context).report(f"{self.task.dag_id} failed. {both}")

    def _record(self, ledger: Ledger, status: RunStatus, message: str, now: datetime, cause: str = "") -> None:
        run = (ledger, self.account, self.workflow, self.context["run_id"], status, message, now)
        # A task that runs only after a failure never gets the chance to succeed in a good run.
        usual = {task.task_id for task in self.task.dag.tasks if task.trigger_rule != TriggerRule.ONE_FAILED}
        independent = usual - self.task.get_flat_relative_ids(upstream=True)
        task_id = self.task.task_id
        if self.is_dry_run:
            record_dry_run(*run, task_id=task_id, independent=independent)
        else:
            dag_id = self.task.dag_id
            index = self._map_index
            record_run(*run, dag_id=dag_id, task_id=task_id, map_index=index, cause=cause, independent=independent)

    def _is_over(self, failing: FailingTask) -> bool:
        """Whether a failing task is this one, or is no longer part of the DAG and so can never succeed."""
        if failing.task_id != self.task.task_id:
            return failing.task_id not in self.task.dag.task_ids
        if failing.map_index == self._map_index or min(failing.map_index, self._map_index) < 0:
            return True
        this_run = {"task_ids": [failing.task_id], "run_ids": [self.context["run_id"]]}
        instance: Any = self.context["ti"]
        return bool(failing.map_index >= instance.get_ti_count(self.task.dag_id, **this_run))

    @property
    def _map_index(self) -> int:
        index = self.context["ti"].map_index
        return -1 if index is None else index

    def _cause(self, error: object) -> str:
        """The kind of failure: the error's class or, for a plain CardsyncError, the task that raised it."""
        return f"in {self.task.task_id}" if type(error) is CardsyncError else type(error).__name__

    def _describe(self, error: object) -> str:
        if isinstance(error, CardsyncError | Stopped):
            return str(error)
        if isinstance(error, AirflowTaskTimeout):
            return f"The task {self.task.task_id} was stopped at its time limit. Its log shows how far it got."
        if isinstance(error, BaseException):
            return f"The task {self.task.task_id} met an unexpected error, which its log explains: {error}"
        return f"The task {self.task.task_id} was stopped, or its worker was lost. Its log shows how far it got."

    def _send_alerts(self, ledger: Ledger) -> None:
        """Send the due alerts of every account of the inventory, since a sync opens findings for all of them."""
        if self.is_dry_run:
            return
        config = current_settings()
        send_alerts(ledger, config, self.context, only=config.inventory_of(self.account).accounts)


def send_alerts(ledger: Ledger, config: Config, context: Context, only: Collection[str] | None = None) -> bool:
    """Send the gauges and the due alerts of these accounts, or of all, and return whether all alerts went out.

    One that didn't comes up again, and doesn't fail the work that it is about.
    """
    # This loads pandas, which a task that has nothing to tell shouldn't wait for.
    from cardsync.alerts.due import audiences, send_due

    for name in config.accounts if only is None else only:
        try:
            report_levels(ledger, partial(open_files, config), config, name)
        except Exception:
            log.exception("The metrics of %s could not be read.", name)
    try:
        send_due(ledger, config, ledger.clock(), partial(_deliver, context), page_url(), only)
    except Exception as error:
        log.exception("An alert could not be delivered. The next run tries again.")
        if isinstance(error, LedgerUnavailable):
            _outage(config, context).report(str(error))
        return False
    if audiences(config):
        _outage(config, context).end()
    return True


@contextmanager
def ledger_or_an_alert(context: Context) -> Iterator[Ledger]:
    """Open the ledger for a task that belongs to no account, and so has no callback to tell of its failure."""
    try:
        ledger = open_ledger()
    except CardsyncError as error:
        _outage(current_settings(), context).report(str(error))
        raise
    with closing(ledger):
        yield ledger


def _outage(config: Config, context: Context) -> "LedgerOutage":
    """Its note goes in the shared storage or, if that is down too, on this machine."""
    from cardsync.alerts.outage import LedgerOutage

    places = [Files(local_folder())]
    if config.storage.path:
        with suppress(Exception):
            places.insert(0, open_files(config))
    return LedgerOutage(places, config, partial(_deliver, context))


def _unwrapped(error: object) -> object:
    """cardsync's own error, if it was turned into Airflow's."""
    is_wrapped = isinstance(error, AirflowFailException) and isinstance(error.__context__, CardsyncError)
    return getattr(error, "__context__", None) if is_wrapped else error


def _deliver(context: Context, settings: Alerts, alert: Alert) -> None:
    """Send the alert by every channel. Raise only if all fail, since a retry would repeat it on the others."""
    channels = [*settings.notifiers, *([_email(settings)] if settings.email else [])]
    # The text goes in as values, so that nothing in it is ever taken for a template.
    values: Any = {**context, "subject": alert.subject, "body": alert.body}
    delivered = False
    for channel in channels:
        try:
            notifier = build_notifier(channel)
            notifier.render_template_fields(values)
            with while_notifying():
                notifier.notify(values)
            delivered = True
        except Exception:
            log.exception("%s could not deliver the alert %r.", channel.use, alert.subject)
    if not delivered:
        raise TemporaryError(f"The alert {alert.subject!r} reached nobody. Check the `alerts` settings.")


def build_notifier(channel: Notifier) -> BaseNotifier:
    notifier: BaseNotifier = resolve_name(channel.use)(**channel.arguments)
    return notifier


def _email(settings: Alerts) -> Notifier:
    arguments = {
        "to": list(settings.email),
        "smtp_conn_id": settings.smtp_connection,
        "subject": "{{ subject }}",
        "html_content": "<pre style='white-space: pre-wrap'>{{ body | e }}</pre>",
    }
    return Notifier(use="airflow.providers.smtp.notifications.smtp.SmtpNotifier", arguments=arguments)
