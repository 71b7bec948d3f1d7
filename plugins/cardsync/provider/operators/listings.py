"""The steps of a listing sync. Each takes the one before it as `snapshot=` or `plan=`, by its `.output`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from cardsync import metrics
from cardsync.afterwards import followed_by
from cardsync.errors import CardsyncError
from cardsync.provider.operators.base import AccountOperator

if TYPE_CHECKING:
    from cardsync.accounts.job import Job

_LOGGED_DETAILS = 1000


class ExtractInventoryOperator(AccountOperator):
    """Reads the inventory into an unpriced Parquet snapshot."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, object]:
        from cardsync.listings.sync import extract

        snapshot = extract(job)
        counts = {"in_stock": snapshot.in_stock, "rejected": snapshot.rejected}
        return {"snapshot_id": snapshot.snapshot_id, "path": job.files.url(snapshot.path), **counts}


class DiffListingsOperator(AccountOperator):
    """Reads the orders and writes a plan. An option that isn't given comes from the run's parameter of that name."""

    template_fields: Sequence[str] = (*AccountOperator.template_fields, "snapshot")

    def __init__(
        self,
        *,
        snapshot: Any,
        dry_run: bool | None = None,
        full_resync: bool | None = None,
        allow_mass_change: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.snapshot = snapshot
        self.options = {"dry_run": dry_run, "full_resync": full_resync, "allow_mass_change": allow_mass_change}

    def work(self, job: "Job[Any]", context: Context) -> dict[str, object]:
        from cardsync.listings.drafts import Options
        from cardsync.listings.sync import plan_sync

        options: dict[str, Any] = {name: self.flag(name, given, context) for name, given in self.options.items()}
        plan = plan_sync(
            job, self.snapshot["snapshot_id"], Options(**options), backfill=context["dag_run"].run_type == "backfill"
        )
        counts = {"added": plan.added, "changed": plan.changed, "removed": plan.removed}
        return {"plan_id": plan.plan_id, "path": plan.path and job.files.url(plan.path), **counts}


class PlanOperator(AccountOperator):
    template_fields: Sequence[str] = (*AccountOperator.template_fields, "plan")

    def __init__(self, *, plan: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.plan = plan


class GuardPlanOperator(PlanOperator):
    """Fails if the plan is too drastic, after taking off what has sold. The push checks too, so this lifts nothing."""

    def work(self, job: "Job[Any]", context: Context) -> None:
        from cardsync.ledger.stores.listings import PlanState

        plan = job.stores.listings.plan(self.plan["plan_id"])
        # The guard has passed it, and the rest of the sync's code would take longer to load than this task to run.
        if plan.state == PlanState.READY:
            return
        from cardsync.listings.sync import enforce_guard

        with _then_following_up(job, wanted=plan.state == PlanState.BLOCKED):
            enforce_guard(job, plan)


class PushListingsOperator(PlanOperator):
    """Sends the plan, and then the write-backs that are due. A retry resumes where this stopped."""

    def work(self, job: "Job[Any]", context: Context) -> None:
        from cardsync.ledger.stores.listings import PlanState
        from cardsync.listings.sync import push

        plan = job.stores.listings.plan(self.plan["plan_id"])
        with _then_following_up(job, wanted=plan.state not in (PlanState.DRY_RUN, PlanState.SUPERSEDED)):
            push(job, plan.plan_id)


class RemoveSoldOperator(AccountOperator):
    """Takes sold cards off the listings when there is no snapshot to plan from.

    If it is stopped by what has already failed the run, it logs an error and is skipped.
    """

    def execute(self, context: Context) -> object:
        try:
            return super().execute(context)
        except (AirflowFailException, CardsyncError) as error:
            self.log.error("Sold cards could not all be taken off, so some may still be on sale. %s", error)
            if self._reporter(context).has_failed_with(error):
                raise AirflowSkipException("The run has already failed for that cause.") from None
            raise

    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.listings.sync import remove_sold

        self.skip_in_a_dry_run(context)
        with _then_following_up(job):
            return {"writes": remove_sold(job)}


class ReportSyncOperator(PlanOperator):
    """Logs what changed and names each item that was rejected. Only a real sync updates the task's outlets."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, object]:
        from cardsync.commands.write_back import preview_write_back
        from cardsync.ledger.stores.listings import PlanState
        from cardsync.listings.report import report

        plan = job.stores.listings.plan(self.plan["plan_id"])
        if plan.state == PlanState.DRY_RUN:
            for line in preview_write_back(job):
                self.log.info("%s", line)
        result = report(job, self.plan["plan_id"])
        for line in result.details[:_LOGGED_DETAILS]:
            self.log.warning("%s", line)
        if len(result.details) > _LOGGED_DETAILS:
            self.log.warning("The other %d are on the cardsync page.", len(result.details) - _LOGGED_DETAILS)
        if result.sent:
            true_at = job.stores.snapshots.get(plan.snapshot_id).taken_at
            metrics.timing("sync_lag", job.clock.now() - true_at, account=job.name)
            self._reporter(context).count_as_a_sync(job, result.headline)
        else:
            # Airflow updates the outlets of any task that succeeds.
            self.outlets = []
        for outlet in self.outlets:
            context["outlet_events"][outlet].extra = {**result.counts}
        self.finish(job, context, result.headline, idle=not result.sent)
        return {**result.counts, **result.paths}


@contextmanager
def _then_following_up(job: "Job[Any]", *, wanted: bool = True) -> Iterator[None]:
    """The tables come last, since a sale that isn't written back is still on sale in Shopify."""
    from cardsync.card_tables.keeper import then_updating_tables
    from cardsync.commands.write_back import write_back

    if not wanted:
        yield
        return
    with then_updating_tables(job), followed_by(lambda: write_back(job)):
        yield
