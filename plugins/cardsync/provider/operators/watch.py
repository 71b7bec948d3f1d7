"""The task that watches an inventory."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from airflow.sdk import Context

from cardsync.errors import CardsyncError
from cardsync.provider.operators.base import TIME_LIMIT, TimeLimitedOperator, run_parameter

MINUTES = 60


class WatchStockOperator(TimeLimitedOperator):
    """Watches for the run's `minutes`, or until the settings change.

    :param inventory: The inventory's name in the configuration file.
    """

    template_fields: Sequence[str] = ("inventory",)
    ui_color = "#e3f2ec"

    def __init__(self, *, inventory: str, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "execution_timeout": timedelta(minutes=MINUTES) + TIME_LIMIT})
        self.inventory = inventory

    def execute(self, context: Context) -> None:
        from cardsync.provider.notify import ledger_or_an_alert, send_alerts
        from cardsync.provider.runtime import current_settings, open_job
        from cardsync.watch.watcher import Watcher

        self.skip_in_a_dry_run(context)
        config = current_settings()
        run_id = context["run_id"]
        inventory = next((each for each in config.watched if each.name == self.inventory), None)
        # Any error here gets Airflow's retries and their delay, since a failed run is followed by the next at once.
        if inventory is None:
            raise CardsyncError(f"The inventory {self.inventory} isn't watched, or none of its accounts can be used.")

        def check_in() -> bool:
            in_force = current_settings()
            send_alerts(ledger, in_force, context, only=inventory.accounts)
            return inventory in in_force.watched

        with ledger_or_an_alert(context) as ledger:
            clock = ledger.clock()
            until = clock.now() + timedelta(minutes=min(run_parameter(context, "minutes", MINUTES), MINUTES))
            watcher = Watcher(inventory, partial(open_job, run_id=run_id), ledger, clock, run_id)
            watcher.run(until, check_in)
        watcher.require_that_it_worked()
