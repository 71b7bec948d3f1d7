"""Gives Airflow the DAG `<account>_send_commands` for each configured account that it suits."""

from cardsync.provider.dags import build_dags

globals().update(build_dags("send_commands"))
