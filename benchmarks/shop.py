"""One account with its ledger and files, whose steps each run in a new process, as Airflow's tasks do."""

import json
import os
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.measure import Run, run


@dataclass(frozen=True)
class Shop:
    folder: Path
    url: str
    settings: dict[str, Any] = field(default_factory=dict)
    ledger: str | None = None
    """By default, a SQLite file in the folder."""
    source: str | None = None
    """The URL of the database that an inventory's query runs on."""
    hours_ago: float = 0
    """Sets the account's clock back."""

    @property
    def ledger_url(self) -> str:
        return self.ledger or f"sqlite:///{self.folder}/ledger.db"

    def step(self, name: str, module: str = "benchmarks.steps") -> Run:
        shop = json.dumps(asdict(self), default=str)
        return run(sys.executable, "-m", module, name, shop, env={"AIRFLOW_HOME": str(self.folder / "airflow")})


def dated(export: Path, hours_ago: float) -> dict[str, Any]:
    """The settings that read this export, which is given that age."""
    moment = time.time() - hours_ago * 3600
    os.utime(export, (moment, moment))
    return {"inventory": {"path": str(export)}}
