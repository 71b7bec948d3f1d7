"""Gives Airflow the DAG `<account>_sync_catalog` for each configured account that it suits."""

from cardsync.provider.dags import build_dags

globals().update(build_dags("sync_catalog"))
