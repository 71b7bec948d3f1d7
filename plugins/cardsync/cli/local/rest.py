"""Airflow's REST API, as one user."""

from dataclasses import asdict
from typing import Any

import requests

from cardsync.cli.local.home import Connection
from cardsync.errors import CardsyncError

_TIMEOUT_SECONDS = 120


class Rest:
    def __init__(self, url: str) -> None:
        self.url = url
        self.token = ""

    def log_in(self, username: str, password: str) -> None:
        self.token = self._send("POST", "/auth/token", {"username": username, "password": password})["access_token"]

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self._send(method, f"/api/v2{path}", body)

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def is_healthy(self, *parts: str) -> bool:
        try:
            health = self.get("/monitor/health")
        except requests.ConnectionError:
            return False
        return all(health[part]["status"] == "healthy" for part in parts)

    def dag_ids(self) -> list[str]:
        """The DAGs that are parsed so far. A DAG file that can't be imported is an error."""
        for error in self.get("/importErrors")["import_errors"]:
            raise CardsyncError(f"Airflow can't import {error['filename']}:\n{error['stack_trace']}")
        return [dag["dag_id"] for dag in self.get("/dags?limit=100")["dags"]]

    def add_connection(self, name: str, connection: Connection) -> None:
        self.call("POST", "/connections", {"connection_id": name, **asdict(connection)})

    def add_variable(self, name: str, value: str) -> None:
        self.call("POST", "/variables", {"key": name, "value": value})

    def unpause(self, dag_id: str) -> None:
        self.call("PATCH", f"/dags/{dag_id}", {"is_paused": False})

    def _send(self, method: str, path: str, body: object) -> Any:
        with requests.Session() as session:
            # Neither a proxy nor ~/.netrc has any business with a server that we started.
            session.trust_env = False
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            reply = session.request(method, self.url + path, json=body, headers=headers, timeout=_TIMEOUT_SECONDS)
        if not reply.ok:
            raise CardsyncError(f"Airflow answered {method} {path} with {reply.status_code}: {reply.text[:500]}")
        return reply.json() if reply.content else None
