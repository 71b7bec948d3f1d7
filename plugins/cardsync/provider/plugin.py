"""The Airflow plugin."""

from airflow.plugins_manager import AirflowPlugin


class CardsyncPlugin(AirflowPlugin):
    name = "cardsync"
