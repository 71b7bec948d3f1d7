"""The steps of a reconciliation, and the Assets that they update."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowSkipException

from cardsync.provider.operators.base import AccountOperator

if TYPE_CHECKING:
    from cardsync.accounts.job import Job


def asset(account: str, what: Literal["orders", "findings", "stock_adjustments", "catalog"]) -> Asset:
    """Schedule your own DAG on this to run after cardsync has updated it."""
    return Asset(name=f"cardsync_{account}_{what}", uri=f"cardsync://{account}/{what}")


class ReadOrdersOperator(AccountOperator):
    """Reads from the watermark to now. A backfill reads its own interval, as does a run with `since` or `until`."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.reconcile.run import read_orders

        counts = read_orders(job, *_interval(job, context))
        self.log.info("Read %d orders, of which %d were new or changed.", counts["read"], counts["changed"])
        return counts


class ReviewOrdersOperator(AccountOperator):
    """Opens and closes findings, and returns the count of each kind."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.reconcile.run import review

        counts = review(job)
        tally = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items())
        self.finish(job, context, f"Open findings: {tally or 'none'}.", idle=any(_interval(job, context)))
        return counts


class WriteAdjustmentsOperator(AccountOperator):
    """Writes the till's CSV of new sales and cancellations. With none it is skipped, and updates no Asset."""

    def work(self, job: "Job[Any]", context: Context) -> list[str]:
        from cardsync.reconcile.adjustments import write_adjustments

        paths = write_adjustments(job)
        if not paths:
            raise AirflowSkipException("There is no new sale or cancellation.")
        for outlet in self.outlets:
            context["outlet_events"][outlet].extra = {"paths": [*paths]}
        return paths


def _interval(job: "Job[Any]", context: Context) -> tuple[datetime | None, datetime | None]:
    def parameter(name: str) -> datetime | None:
        text = context["params"].get(name)
        moment = datetime.fromisoformat(text) if text else None
        return moment and moment.replace(tzinfo=moment.tzinfo or job.account.timezone)

    since, until = parameter("since"), parameter("until")
    if not (since or until) and context["dag_run"].run_type == "backfill":
        start, end = context.get("data_interval_start"), context.get("data_interval_end")
        return (start, end) if start != end else (None, None)
    return since, until
