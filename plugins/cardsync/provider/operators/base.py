"""What every operator does around its work: open the job, and tell Airflow whether to retry, wait or fail."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk import BaseOperator, Context, conf
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSkipException,
    DagRunTriggerException,
)

from cardsync import dry_run, stopping
from cardsync.errors import CardsyncError, RetryLater, TemporaryError
from cardsync.memory import fewer_collections
from cardsync.provider.links import RunLink

if TYPE_CHECKING:
    from cardsync.accounts.job import Job
    from cardsync.provider.notify import TaskReporter

# Work that is stopped at the limit is resumed by the retry, or by the next run.
TIME_LIMIT = conf.gettimedelta("core", "default_task_execution_timeout") or timedelta(hours=1)


@contextmanager
def in_airflows_terms() -> Iterator[None]:
    """Turn cardsync's errors into the exceptions that make Airflow wait, retry or fail."""
    try:
        yield
    except RetryLater as retry:
        logging.getLogger(__name__).info("%s. The worker is free until then.", retry)
        raise AirflowRescheduleException(retry.until) from None
    except TemporaryError:
        raise
    except CardsyncError as error:
        # A final refusal must not be multiplied by Airflow's retries.
        raise AirflowFailException(str(error)) from None


def run_parameter(context: Context, name: str, default: object = None) -> Any:
    """A parameter of the run. Its conf comes first, since Airflow can be set never to copy that into `params`."""
    given = getattr(context.get("dag_run"), "conf", None) or {}
    return given[name] if name in given else context["params"].get(name, default)


def start_run(dag_id: str, run_id: str, run_after: datetime | None = None) -> NoReturn:
    """End the task by starting a run of a DAG, unless that run exists."""
    # The task runner acts on this. TriggerDagRunOperator raises the same, but is slow to import.
    raise DagRunTriggerException(
        trigger_dag_id=dag_id,
        dag_run_id=run_id,
        run_after=run_after,
        skip_when_already_exists=True,
        conf=None,
        reset_dag_run=False,
        wait_for_completion=False,
        allowed_states=[],
        failed_states=[],
        poke_interval=0,
        deferrable=False,
    )


class TimeLimitedOperator(BaseOperator):
    """Stops when it is told to, and has a time limit in any DAG. `execution_timeout` sets another."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.execution_timeout = self.execution_timeout or TIME_LIMIT

    def pre_execute(self, context: Any) -> None:
        """`airflow dags test` runs every try in one process, so one that met its time limit must not stop the next."""
        stopping.begin()
        super().pre_execute(context)

    def on_kill(self) -> None:
        """Airflow tries the task again after a worker's shutdown, but not once a person has marked it as failed."""
        stopping.stop()

    @staticmethod
    def flag(name: str, given: bool | None, context: Context) -> bool:
        """The operator's own argument, or else the run's parameter of that name."""
        if name == "dry_run" and dry_run.is_forced():
            return True
        value = run_parameter(context, name, False) if given is None else given
        if not isinstance(value, bool):
            raise CardsyncError(
                f"`{name}` must be true or false, not {value!r}. Nothing was sent. Correct it and run again."
            )
        return value

    def skip_in_a_dry_run(self, context: Context) -> None:
        if self.flag("dry_run", None, context):
            raise AirflowSkipException("A dry run sends nothing.")


class AccountOperator(TimeLimitedOperator):
    """:param account: The account's name in the configuration file."""

    template_fields: Sequence[str] = ("account",)
    operator_extra_links = (RunLink(),)
    ui_color = "#e3f2ec"

    def __init__(self, *, account: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.account = account
        self.on_failure_callback = [*self.on_failure_callback, _report_failure]

    def work(self, job: "Job[Any]", context: Context) -> object:
        """Return ids, paths and counts for XCom. All that a retry needs is in the ledger."""
        raise NotImplementedError

    # A task is a new process, and loading pandas would have the collector look through all of Airflow's objects.
    @fewer_collections()
    def execute(self, context: Context) -> object:
        from cardsync.provider.runtime import open_job

        with in_airflows_terms(), open_job(self.account, context["run_id"]) as job:
            try:
                result = self.work(job, context)
            except AirflowSkipException:
                self._reporter(context).succeed(job)
                raise
            self._reporter(context).succeed(job)
            return result

    @property
    def workflow(self) -> str:
        return self.dag_id.removeprefix(f"{self.account}_")

    def finish(self, job: "Job[Any]", context: Context, message: str, *, idle: bool = False) -> None:
        """Record the run as a good or an idle one, and send the alerts that are due."""
        self.log.info("%s", message)
        self._reporter(context).finish(job, message, idle=idle)

    def _reporter(self, context: Context) -> "TaskReporter":
        from cardsync.provider.notify import TaskReporter

        is_dry_run = self.workflow == "preview" or dry_run.is_forced() or run_parameter(context, "dry_run") is True
        return TaskReporter(self.account, self.workflow, self, context, is_dry_run)


def _report_failure(context: Context) -> None:
    task: Any = context["task"]
    task._reporter(context).report_failure()
