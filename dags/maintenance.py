"""Gives Airflow the DAG `cardsync_maintenance`."""

from cardsync.provider.dags import build_dags

globals().update(build_dags("maintenance"))
