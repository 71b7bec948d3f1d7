"""A new Airflow home with its own settings and secrets. Nothing of the user's Airflow is read or changed."""

import json
import os
import secrets
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from cryptography.fernet import Fernet

from cardsync.cli.local.processes import LOOPBACK

DAG_FILE = '''"""Gives Airflow every cardsync DAG."""

from cardsync.provider.dags import build_dags

globals().update(build_dags())
'''

_SETTINGS = {
    "core.load_examples": "False",
    "core.parallelism": "3",
    "core.test_connection": "Enabled",
    "api.host": LOOPBACK,
    "api.workers": "1",
    "dag_processor.parsing_processes": "1",
    "dag_processor.dag_file_processor_timeout": "300",
    "core.dagbag_import_timeout": "240",
    "logging.colored_console_log": "False",
}


@dataclass(frozen=True)
class Connection:
    conn_type: str
    host: str | None = None
    password: str | None = None
    login: str | None = None
    port: int | None = None
    schema: str | None = None
    extra: str | None = None
    """As JSON."""


class Home:
    """`settings` are Airflow's, as in `{"core.parallelism": "2"}`. Each user is named after its role."""

    def __init__(
        self, folder: Path, config: Path, settings: Mapping[str, str] = {}, roles: tuple[str, ...] = ("admin",)
    ) -> None:
        self.folder = folder
        self.ledger = folder / "cardsync" / "ledger.db"
        self.python = Path(sys.executable)
        self.passwords = {role: secrets.token_urlsafe(12) for role in roles}
        folder.mkdir(mode=0o700, parents=True)
        (folder / "dags").mkdir()
        (folder / "dags" / "cardsync_dags.py").write_text(DAG_FILE)
        passwords = folder / "passwords.json"
        passwords.write_text(json.dumps(self.passwords))

        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "CARDSYNC"))}
        own = {"AIRFLOW_HOME": str(folder), "CARDSYNC_CONFIG": str(config), "no_proxy": f"{LOOPBACK},localhost"}
        self.environment = inherited | own
        self.configure(
            {
                **_SETTINGS,
                # On a busy machine, one component can hold SQLite's lock for longer than the default five seconds.
                "database.sql_alchemy_conn": f"sqlite:///{folder / 'airflow.db'}?timeout=60",
                "core.simple_auth_manager_users": ",".join(f"{role}:{role}" for role in roles),
                "core.simple_auth_manager_passwords_file": str(passwords),
                "core.fernet_key": Fernet.generate_key().decode(),
                "api.secret_key": secrets.token_hex(32),
                "api_auth.jwt_secret": secrets.token_hex(64),
                **settings,
            }
        )

    def configure(self, settings: Mapping[str, str]) -> None:
        for name, value in settings.items():
            self.environment[f"AIRFLOW__{name.replace('.', '__').upper()}"] = value

    def define(self, connections: Mapping[str, Connection]) -> None:
        """Connections for a home that has no API server. The UI would not list them."""
        for name, connection in connections.items():
            self.environment[f"AIRFLOW_CONN_{name.upper()}"] = json.dumps(asdict(connection))

    def command(self, *arguments: str) -> tuple[str, ...]:
        return (str(self.python), "-m", "airflow", *arguments)
