"""Operators for catalogs and webhooks."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from cardsync.provider.operators.base import AccountOperator, run_parameter

if TYPE_CHECKING:
    from cardsync.accounts.job import Job


class SyncCatalogOperator(AccountOperator):
    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.maintenance.catalog import sync_catalog

        stored = sync_catalog(job)
        if stored is None:
            raise AirflowSkipException("The catalog was read a few minutes ago, so the vendor was not asked again.")
        self.finish(job, context, f"Stored {stored:,} catalog items.")
        return {"items": stored}


class RecoverWebhooksOperator(AccountOperator):
    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.webhooks.recover import recover

        self.skip_in_a_dry_run(context)
        counts = recover(job)
        self.finish(job, context, f"Of {counts['logged']:,} logged events, {counts['missing']:,} were asked for again.")
        return counts


class RotateWebhookSecretOperator(AccountOperator):
    """Follows the run's `grace_hours` and `close_overlap`."""

    def work(self, job: "Job[Any]", context: Context) -> None:
        from cardsync.provider.runtime import VariableVault
        from cardsync.webhooks.rotate import close_overlap, rotate

        self.skip_in_a_dry_run(context)
        if self.flag("close_overlap", None, context):
            close_overlap(job, VariableVault(job.name))
            self.finish(job, context, "The old secret no longer works.")
        else:
            grace_hours = run_parameter(context, "grace_hours", 24)
            rotate(job, VariableVault(job.name), grace_hours)
            self.finish(job, context, f"Rotated. The old secret works for {grace_hours} more hours.")


class RegisterWebhookOperator(AccountOperator):
    """Follows the run's `url`."""

    def work(self, job: "Job[Any]", context: Context) -> None:
        from cardsync.provider.runtime import VariableVault
        from cardsync.webhooks.register import register

        self.skip_in_a_dry_run(context)
        url = str(run_parameter(context, "url", "")).strip()
        register(job, VariableVault(job.name), url)
        self.finish(job, context, f"{job.client.title} now announces new orders to {url}.")
