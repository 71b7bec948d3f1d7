"""Operators that look after all accounts."""

from contextlib import closing

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.provider.operators.base import TimeLimitedOperator, in_airflows_terms, run_parameter, start_run


class PruneOperator(TimeLimitedOperator):
    """Removes what is older than `storage.keep_days`, and returns how much."""

    def execute(self, context: Context) -> dict[str, int]:
        from cardsync.maintenance.prune import prune_accounts
        from cardsync.provider.runtime import current_settings, open_files, open_ledger

        self.skip_in_a_dry_run(context)
        with in_airflows_terms(), closing(open_ledger()) as ledger:
            config = current_settings()
            return dict(prune_accounts(ledger, open_files(config), config, ledger.clock().now()))


class WatchOperator(TimeLimitedOperator):
    """Sends the alerts that no run is there to send, the digest, and any alert that couldn't be delivered before."""

    def execute(self, context: Context) -> None:
        from cardsync.provider.notify import ledger_or_an_alert, send_alerts
        from cardsync.provider.runtime import current_settings, keep_settings

        self.skip_in_a_dry_run(context)
        with in_airflows_terms(), ledger_or_an_alert(context) as ledger:
            config = current_settings()
            if not send_alerts(ledger, config, context):
                raise TemporaryError("An alert could not be delivered, and will be tried again. The log says why.")
            keep_settings(config, ledger)


class CloseOperator(TimeLimitedOperator):
    """Closes or reopens the account that the run's `close` or `reopen` names, and starts its sync."""

    def execute(self, context: Context) -> None:
        to_close = run_parameter(context, "close")
        to_reopen = run_parameter(context, "reopen")
        if not (to_close or to_reopen):
            raise AirflowSkipException("No account is to be closed or reopened.")
        from cardsync.listings.closing import set_closed
        from cardsync.provider.runtime import open_job

        self.skip_in_a_dry_run(context)
        with in_airflows_terms():
            if to_close and to_reopen:
                raise CardsyncError("Nothing was changed. Give `close` or `reopen`, not both.")
            person = getattr(context["dag_run"], "triggering_user_name", None) or f"the DAG {self.dag_id}"
            with open_job(str(to_close or to_reopen), context["run_id"]) as job:
                set_closed(job.stores, job.files, person, job.clock.now(), closed=bool(to_close))
        sync = f"{job.name}_sync_listings"
        state = "closed" if to_close else "open"
        self.log.info("%s is %s. Starting %s, which waits if it is paused.", job.name, state, sync)
        start_run(sync, f"{state}__{context['run_id']}")


class RebindOperator(TimeLimitedOperator):
    """Adopts or resets the state of the account that the run's `adopt` or `reset` names."""

    def execute(self, context: Context) -> None:
        adopted = run_parameter(context, "adopt")
        afresh = run_parameter(context, "reset")
        if not (adopted or afresh):
            raise AirflowSkipException("No account is to be adopted or reset.")
        from cardsync.accounts.identity import adopt, reset
        from cardsync.provider.runtime import current_settings, open_job

        self.skip_in_a_dry_run(context)
        with in_airflows_terms():
            if adopted and afresh:
                raise CardsyncError("Nothing was changed. Give `adopt` or `reset`, not both.")
            with open_job(str(adopted or afresh), context["run_id"]) as job:
                config = current_settings()
                self.log.info("%s", adopt(job, {*config.accounts, *config.errors}) if adopted else reset(job))
