"""Gives Airflow the DAG `<account>_recover_webhooks` for each configured account that it suits."""

from cardsync.provider.dags import build_dags

globals().update(build_dags("recover_webhooks"))
