"""Gives Airflow the DAG `<account>_rotate_webhook_secret` for each configured account that it suits."""

from cardsync.provider.dags import build_dags

globals().update(build_dags("rotate_webhook_secret"))
