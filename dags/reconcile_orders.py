"""Gives Airflow the DAG `<account>_reconcile_orders` for each configured account that it suits."""

from cardsync.provider.dags import build_dags

globals().update(build_dags("reconcile_orders"))
