"""What the DAGs of all accounts have in common."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pendulum
from airflow.sdk import DAG, Asset, AssetAny, AssetOrTimeSchedule, CronDataIntervalTimetable, Param

from cardsync.errors import CardsyncError
from cardsync.provider.operators.base import TIME_LIMIT, AccountOperator
from cardsync.settings.account import Account
from cardsync.settings.airflow import AirflowSettings
from cardsync.settings.config import Config
from cardsync.settings.schedule import NIGHTLY, Schedule, ScheduledWorkflow
from cardsync.vendors.vendor import Vendor

if TYPE_CHECKING:
    from cardsync.accounts.job import Job

OUTAGE_RUNBOOK = Path(__file__).with_name("outage.md").read_text(encoding="utf-8")


def new_dag(
    dag_id: str,
    runbook: str | None,
    schedule: Any,
    zone: str = "UTC",
    *,
    airflow: AirflowSettings,
    tags: Sequence[str] = (),
    **options: Any,
) -> DAG:
    """A DAG with cardsync's defaults.

    `schedule` is a cron line, a `Schedule`, or anything else that `DAG` takes. `tags` add to the settings'.
    """
    if isinstance(schedule, str) and schedule != "@continuous":
        schedule = Schedule(cron=schedule)
    return DAG(
        dag_id,
        description=(runbook or "").partition("\n")[0],
        doc_md=runbook,
        schedule=_timetable(schedule, zone) if isinstance(schedule, Schedule) else schedule,
        start_date=datetime(2020, 1, 1, tzinfo=pendulum.timezone(zone)),
        catchup=False,
        max_active_runs=1,
        tags=["cardsync", *tags, *airflow.tags],
        # Each request is already tried five times. These retries are for lost workers and longer outages.
        default_args={
            **airflow.model_dump(include={"owner", "pool", "queue"}, exclude_none=True),
            "retries": 2,
            "retry_delay": timedelta(seconds=30),
            "execution_timeout": TIME_LIMIT,
        },
        **options,
    )


def _timetable(schedule: Schedule, zone: str) -> Any:
    # A plain cron line would give a backfill an interval of no width.
    times = CronDataIntervalTimetable(schedule.cron, zone) if schedule.cron else None
    if not schedule.assets:
        return times
    # A reference can't clash with the way that the Asset's own DAG defines it.
    assets = AssetAny(*(Asset.ref(uri=each) if "://" in each else Asset.ref(name=each) for each in schedule.assets))
    return AssetOrTimeSchedule(timetable=times, assets=assets) if times else assets


def switch(title: str, description: str) -> Param:
    return Param(False, type="boolean", title=title, description=description)


@dataclass(frozen=True)
class Workflow:
    name: str
    runbook: str | None
    wire: Callable[[str, Account], object]
    params: Mapping[str, Param] = field(default_factory=dict)
    is_scheduled: Callable[[Account], object] = lambda _: True
    vendor_params: Callable[[Vendor], Mapping[str, Param]] = lambda _: {}
    vendor_runbook: Callable[[Vendor], str] = lambda _: ""

    def dags(self, config: Config) -> Iterator[DAG]:
        for name, account in config.accounts.items():
            if self.name in account.descriptor.workflows:
                schedule = account.schedule_of(self.name) if self.is_scheduled(account) else None
                runbook = f"{self.runbook}{self.vendor_runbook(account.descriptor)}"
                with self._dag(name, runbook, schedule, account.timezone.key, account.airflow) as dag:
                    self.wire(name, account)
                yield self._with_params(dag, account.descriptor)
        # An account that has no last good settings on this machine keeps its DAGs too, whose one task fails.
        for name, error in config.errors.items():
            if self.name in error.descriptor.workflows:
                schedule = Schedule(cron=NIGHTLY if self.name in get_args(ScheduledWorkflow) else None)
                runbook = f"This account's settings are wrong.\n\n{error.message}"
                with self._dag(
                    re.sub(r"[^\w-]", "_", name)[:60], runbook, schedule, "UTC", config.airflow_of(name)
                ) as dag:
                    SettingsOperator(task_id="check_settings", account=name)
                yield self._with_params(dag, error.descriptor)

    def _dag(self, account: str, runbook: str, schedule: Schedule | None, zone: str, airflow: AirflowSettings) -> DAG:
        dag_id = f"{account}_{self.name}"
        return new_dag(dag_id, f"{runbook}\n{OUTAGE_RUNBOOK}", schedule, zone, airflow=airflow, tags=[account])

    def _with_params(self, dag: DAG, vendor: Vendor) -> DAG:
        """Given earlier, they would be checked for each account and copied for each task: half the time of a parse."""
        dag.params.update({**self.params, **self.vendor_params(vendor)})
        return dag


class SettingsOperator(AccountOperator):
    """Fails with the mistake. If that was fixed since the DAG was parsed, this says so."""

    def work(self, job: "Job[Any]", context: object) -> None:
        job.require_current_settings()
        raise CardsyncError(
            "The settings have been fixed, but Airflow hasn't read them yet, so nothing was sent. Run the DAG again "
            "in a minute."
        )
