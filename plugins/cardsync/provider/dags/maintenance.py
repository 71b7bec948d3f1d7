"""Looks after every account: alerts when one has gone quiet, and prunes old files. Keep it unpaused.

- `watch` sends the daily digest, the alerts for a stopped watcher, a mistake in the settings and no good run, and any
  alert that could not be delivered before.
- `prune` removes snapshots, plans and attempt logs older than `storage.keep_days`. It never removes a key, a
  command, an order or the current baseline.
- `close` closes or reopens the account in **Close** or **Reopen**, and starts its sync, which must be unpaused.
- `rebind` is for when a run says that an account was renamed or its connection leads elsewhere. **Adopt** keeps
  the state, for the same store. **Reset** starts afresh, for another store, which is then sent every command in the
  account's file. The old state stays in the ledger under another name. A reset is refused if the store is the same.
"""

from collections.abc import Iterator

from airflow.sdk import DAG, Param

from cardsync.provider.dags.workflow import new_dag
from cardsync.provider.operators.maintenance import CloseOperator, PruneOperator, RebindOperator, WatchOperator
from cardsync.settings.airflow import AirflowSettings
from cardsync.settings.config import Config

# A watcher that has fallen silent must be noticed soon.
_OFTEN = "*/10 * * * *"

PARAMS = {
    name: Param(None, type=["null", "string"], title=name.capitalize(), description=description)
    for name, description in {
        "close": "An account whose listings should all come off, as for a holiday. Its orders are still read.",
        "reopen": "A closed account whose cards should be listed again.",
        "adopt": "An account that was renamed, or whose store has a new address. Its state is kept.",
        "reset": "An account whose connection now leads to another store. It starts afresh.",
    }.items()
}


def dags(config: Config) -> Iterator[DAG]:
    is_default = "schedule" not in config.maintenance.model_fields_set
    # An account that can't be read may be one that is watched.
    is_urgent = config.watched or config.errors
    yield _dag(_OFTEN if is_default and is_urgent else config.maintenance.schedule, config.airflow)


def without_settings() -> DAG:
    return _dag(_OFTEN, AirflowSettings())


def _dag(schedule: str, airflow: AirflowSettings) -> DAG:
    # When a pool is missing or full, no sync starts, and this DAG has to say so.
    outside_the_pool = airflow.model_copy(update={"pool": None})
    with new_dag("cardsync_maintenance", __doc__, schedule, params=PARAMS, airflow=outside_the_pool) as dag:
        CloseOperator(task_id="close")
        RebindOperator(task_id="rebind")
        WatchOperator(task_id="watch")
        PruneOperator(task_id="prune")
    return dag
