"""Passes each sale and change of stock on to the inventory's marketplaces as it happens.

A run takes one worker slot for an hour, and the next starts when it ends. When a vendor fails it keeps trying, and the
cardsync page says what is wrong. If that lasts for five minutes, or the watcher falls silent, you get an alert. A run
is red if it never once read an account's orders, or the Shopify shop.

It sends nothing to an account before that account's first sync. Keep the nightly sync running: it weighs deep price
cuts, and audits the listings.

To stop it, pause this DAG and mark its run as failed. Pausing alone lets the run finish its hour. Stopping is always
safe, since the next run or sync goes on from there.
"""

from collections.abc import Iterator
from datetime import timedelta

from airflow.sdk import DAG, Param

from cardsync import dry_run
from cardsync.provider.dags.workflow import new_dag
from cardsync.provider.operators.watch import MINUTES, WatchStockOperator
from cardsync.settings.config import Config

PARAMS = {
    "minutes": Param(
        MINUTES, type="number", minimum=0, maximum=MINUTES, title="Minutes", description="How long this run watches."
    )
}


def dags(config: Config) -> Iterator[DAG]:
    # A dry run of the watcher is skipped, and would be followed by the next at once, all day.
    schedule = None if dry_run.is_forced() else "@continuous"
    for inventory in config.watched:
        name = inventory.name
        airflow = inventory.airflow
        with new_dag(f"{name}_watch_stock", __doc__, schedule, airflow=airflow, tags=[name], params=PARAMS) as dag:
            WatchStockOperator(task_id="watch", inventory=name, retry_delay=timedelta(seconds=10))
        yield dag
