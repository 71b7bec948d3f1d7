"""The steps of a reconciliation, and the Assets that they update."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowSkipException

from cardsync.provider.operators.base import AccountOperator, run_parameter

if TYPE_CHECKING:
    from cardsync.accounts.job import Job


def asset(account: str, what: Literal["listings", "orders", "findings", "stock_adjustments", "catalog"]) -> Asset:
    """One of an account's Assets. Schedule your own DAG on it to run after cardsync has updated it."""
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
    """Writes the till's CSV of new sales, edits and cancellations. With none it is skipped, and updates no Asset.

    With `write_back`, it sends them to Shopify instead.
    """

    def work(self, job: "Job[Any]", context: Context) -> list[str]:
        from cardsync.commands.write_back import write_back
        from cardsync.stock.till_files import write_till_files

        self.skip_in_a_dry_run(context)
        if written := write_back(job):
            self.log.info("Wrote %d changes back to Shopify.", written)
        paths = write_till_files(job)
        if not paths:
            raise AirflowSkipException("There is no new sale or cancellation for a till file.")
        for outlet in self.outlets:
            context["outlet_events"][outlet].extra = {"paths": [*paths]}
        return paths


class ConfirmImportOperator(AccountOperator):
    """Records that the till has imported these files, so that later exports are no longer reduced for their sales.

    Put it after the task that imports them.

    :param files: Their names or paths, such as the Asset event's `paths`. By default, the run's `imported`.
    """

    template_fields: Sequence[str] = (*AccountOperator.template_fields, "files")

    def __init__(self, *, files: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.files = files

    def execute(self, context: Context) -> object:
        if not self._names(context):
            raise AirflowSkipException("No file was named as imported.")
        return super().execute(context)

    def work(self, job: "Job[Any]", context: Context) -> list[str]:
        from cardsync.stock.decisions import StockDecider
        from cardsync.stock.replay import replay_journal

        self.skip_in_a_dry_run(context)
        replay_journal(job)
        person = getattr(context["dag_run"], "triggering_user_name", None) or f"the DAG {self.dag_id}"
        news = StockDecider(job.stores, job.files, job.account, person, job.clock).confirm_imports(self._names(context))
        self.log.info("Marked as imported: %s.", ", ".join(news) or "none that wasn't already")
        return news

    def _names(self, context: Context) -> list[str]:
        given = (run_parameter(context, "imported") if self.files is None else self.files) or []
        # A template gives a list as its text, and a person may type several names on one line.
        names = re.split(r"[,\n]", given) if isinstance(given, str) else given
        bare = [str(name).strip(" []'\"") for name in names]
        return [name for name in bare if name]


class CorrectListingsOperator(AccountOperator):
    """Takes off the listings each card whose order showed only after a sync had offered it again."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.card_tables.keeper import then_updating_tables
        from cardsync.listings.sync import correct_late_orders
        from cardsync.stock.orders import is_watched

        self.skip_in_a_dry_run(context)
        with then_updating_tables(job, wanted=job.account.inventory is not None and not is_watched(job)):
            return {"writes": correct_late_orders(job)}


def _interval(job: "Job[Any]", context: Context) -> tuple[datetime | None, datetime | None]:
    def parameter(name: str) -> datetime | None:
        text = run_parameter(context, name)
        moment = datetime.fromisoformat(text) if text else None
        return moment and moment.replace(tzinfo=moment.tzinfo or job.account.timezone)

    since = parameter("since")
    until = parameter("until")
    if not (since or until) and context["dag_run"].run_type == "backfill":
        start = context.get("data_interval_start")
        end = context.get("data_interval_end")
        return (start, end) if start != end else (None, None)
    return since, until
