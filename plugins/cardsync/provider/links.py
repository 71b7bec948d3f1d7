"""The link from a task to its run on the cardsync page."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from airflow.sdk import BaseOperatorLink, conf


class RunLink(BaseOperatorLink):
    name = "cardsync"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        root = urlsplit(str(conf.get("api", "base_url", fallback="") or "")).path.rstrip("/")
        return f"{root}/cardsync/run?{urlencode({'dag_id': ti_key.dag_id, 'run_id': ti_key.run_id})}"
