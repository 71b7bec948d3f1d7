"""An Airflow home with its own settings and secrets. Nothing of the user's Airflow is read or changed."""

import json
import os
import secrets
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

import msgspec
from cryptography.fernet import Fernet

from cardsync.cli.local.processes import LOOPBACK
from cardsync.errors import CardsyncError

DAG_FILE = '''"""Gives Airflow every cardsync DAG."""

from cardsync.provider.dags import build_dags

globals().update(build_dags())
'''

# Airflow would write every default here, with this folder's path, and they would outlive a move or an upgrade.
_KEYS_FILE = """# Keep this file private, and with your backups: its fernet_key decrypts the stored secrets.
[core]
fernet_key = {fernet_key}

[api]
secret_key = {secret_key}

[api_auth]
jwt_secret = {jwt_secret}
"""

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

_Password = Annotated[str, msgspec.Meta(min_length=1)]


@dataclass(frozen=True)
class Connection:
    conn_type: str
    host: str | None = None
    password: str | None = field(default=None, repr=False)
    login: str | None = None
    port: int | None = None
    schema: str | None = None
    extra: str | None = None
    """As JSON."""


class Home:
    """It is made, or taken up as it was left.

    `settings` are Airflow's, as in `{"core.parallelism": "2"}`. Each user is named after its role.
    """

    def __init__(
        self, folder: Path, config: Path, settings: Mapping[str, str] = {}, roles: tuple[str, ...] = ("admin",)
    ) -> None:
        self.folder = folder
        self.ledger = folder / "cardsync" / "ledger.db"
        self.python = Path(sys.executable)
        self.database = folder / "airflow.db"
        self.passwords_file = folder / "passwords.json"
        (folder / "dags").mkdir(parents=True, exist_ok=True)
        # A copy that came back from a zip file or a USB stick is open to everyone.
        folder.chmod(0o700)
        _keep_private(folder / "dags" / "cardsync_dags.py", DAG_FILE)
        self._keep_keys()
        self.passwords = self._keep_passwords(roles)

        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "CARDSYNC"))}
        own = {"AIRFLOW_HOME": str(folder), "CARDSYNC_CONFIG": str(config), "no_proxy": f"{LOOPBACK},localhost"}
        self.environment = inherited | own
        self.configure(
            {
                **_SETTINGS,
                "database.sql_alchemy_conn": database_url(self.database),
                "core.simple_auth_manager_users": ",".join(f"{role}:{role}" for role in roles),
                "core.simple_auth_manager_passwords_file": str(self.passwords_file),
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

    def _keep_keys(self) -> None:
        file = self.folder / "airflow.cfg"
        if file.exists():
            file.chmod(0o600)
            return
        if self.database.exists():
            raise CardsyncError(
                f"{file} is missing, and only its key decrypts the stored secrets. Put it back from a backup. Or "
                f"delete {self.database.name} beside it, and enter the connections again: the ledger stays."
            )
        keys = {
            "fernet_key": Fernet.generate_key().decode(),
            "secret_key": secrets.token_hex(32),
            "jwt_secret": secrets.token_hex(64),
        }
        _keep_private(file, _KEYS_FILE.format(**keys))

    def _keep_passwords(self, roles: tuple[str, ...]) -> dict[str, str]:
        passwords = {role: secrets.token_urlsafe(12) for role in roles}
        if self.passwords_file.exists():
            try:
                passwords |= msgspec.json.decode(self.passwords_file.read_bytes(), type=dict[str, _Password])
            except msgspec.DecodeError:
                raise CardsyncError(
                    f'{self.passwords_file} must look like {{"admin": "a password"}}. Delete it to get a new one.'
                ) from None
        _keep_private(self.passwords_file, json.dumps(passwords))
        return passwords


def database_url(file: Path) -> str:
    # On a busy machine, one component can hold SQLite's lock for longer than the default five seconds.
    return f"sqlite:///{file}?timeout=60"


def _keep_private(file: Path, text: str) -> None:
    """Give the file this text, whole or not at all, and for its owner alone."""
    if not (file.exists() and file.read_text(encoding="utf-8") == text):
        with NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)
    file.chmod(0o600)
