"""Passes cardsync's measurements to the metrics backend that Airflow is configured with."""

import logging

from airflow.sdk import conf
from airflow.sdk.observability import stats

from cardsync import metrics

log = logging.getLogger(__name__)


def start_metrics() -> None:
    """Send this process's measurements to Airflow, if it has a backend for them."""
    metrics.send_to(_send if _is_on("statsd_on", "statsd_datadog_enabled", "otel_on") else None)


def _send(kind: metrics.Kind, name: str, value: float, tags: dict[str, str]) -> None:
    """Pass a measurement on. Plain StatsD has no tags, so there they join the name: `cardsync.writes.shop`."""
    if _is_on("statsd_on") and not _is_on("statsd_datadog_enabled", "statsd_influxdb_enabled"):
        name = ".".join([name, *tags.values()])
        tags = {}
    try:
        if kind == "count":
            stats.incr(f"cardsync.{name}", int(value), tags=tags)
        elif kind == "gauge":
            stats.gauge(f"cardsync.{name}", value, tags=tags)
        else:
            stats.timing(f"cardsync.{name}", value, tags=tags)
    except Exception as error:
        log.warning("The metric %s could not be sent, which doesn't affect the work: %s", name, error)


def _is_on(*settings: str) -> bool:
    return any(conf.getboolean("metrics", setting) for setting in settings)
