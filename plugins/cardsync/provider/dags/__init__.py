"""The DAGs. Each module wires one workflow, and its docstring is the runbook that the Airflow UI shows."""

from importlib import import_module

from airflow.sdk import DAG

from cardsync.errors import CardsyncError
from cardsync.memory import fewer_collections
from cardsync.settings.last_good import settings_in_force

WORKFLOWS = (
    "sync_listings",
    "reconcile_orders",
    "send_commands",
    "sync_catalog",
    "recover_webhooks",
    "rotate_webhook_secret",
    "register_webhook",
    "preview",
    "watch_stock",
    "maintenance",
)


@fewer_collections()
def build_dags(*workflows: str) -> dict[str, DAG]:
    """These workflows' DAGs for every configured account, by id. By default, all workflows."""
    try:
        config = settings_in_force()
    except CardsyncError:
        if workflows != ("maintenance",):
            raise
        # No copy of the settings is on this machine. This DAG's tasks have the ledger's, and tell its recipients.
        dag = import_module(f"{__name__}.maintenance").without_settings()
        return {dag.dag_id: dag}
    modules = [import_module(f"{__name__}.{workflow}") for workflow in workflows or WORKFLOWS]
    return {dag.dag_id: dag for module in modules for dag in module.dags(config)}
