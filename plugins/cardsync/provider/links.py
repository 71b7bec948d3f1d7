"""Links from Airflow to the cardsync page."""

from typing import Any
from urllib.parse import SplitResult, urlencode, urlsplit

from airflow.sdk import BaseOperatorLink, conf


def base_url() -> SplitResult:
    return urlsplit(str(conf.get("api", "base_url", fallback="") or ""))


def page_address(rest: str) -> str:
    return f"{base_url().path.rstrip('/')}/cardsync/{rest}"


def page_url() -> str:
    """The page's whole address, for alerts. Without `[api] base_url`, Airflow takes itself to be on this machine."""
    base = base_url()
    host = base.netloc or f"localhost:{conf.get('api', 'port', fallback='8080')}"
    return f"{base.scheme or 'http'}://{host}{page_address('')}"


class RunLink(BaseOperatorLink):
    name = "cardsync"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return page_address(f"run?{urlencode({'dag_id': ti_key.dag_id, 'run_id': ti_key.run_id})}")
