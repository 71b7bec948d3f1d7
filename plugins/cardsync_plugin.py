"""Registers the plugin where the folders are copied into Airflow. An installed cardsync registers itself."""

from importlib.metadata import entry_points

if not entry_points(group="airflow.plugins", name="cardsync"):
    from cardsync.provider.plugin import CardsyncPlugin  # noqa: F401
