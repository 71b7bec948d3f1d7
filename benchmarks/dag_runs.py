"""Runs one account's real DAGs, each as a whole process of `airflow dags test`."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import connect
from benchmarks.measure import ROOT, Run, run
from benchmarks.shop import Shop

_PROGRAM = Path(sys.executable).with_name("airflow")


@dataclass(frozen=True)
class Airflow:
    home: Path

    def migrate(self) -> None:
        run(_PROGRAM, "db", "migrate", env=self._environment())

    def test(self, workflow: str, shop: Shop) -> Run:
        """The DAG works on the same ledger and files as the shop's single steps."""
        account = {"vendor": "snapcaster", "connection": "vendor", **shop.settings}
        config = shop.folder / "cardsync.yaml"
        config.write_text(json.dumps({"accounts": {"shop": account}, "storage": {"path": str(shop.folder)}}))
        in_the_folder = json.dumps({"conn_type": "sqlite", "host": str(shop.folder / "ledger.db")})
        environment = self._environment() | {
            "AIRFLOW_CONN_VENDOR": json.dumps({"conn_type": "generic", "host": shop.url, "password": "sandbox-key"}),
            "AIRFLOW_CONN_CARDSYNC_LEDGER": shop.ledger or in_the_folder,
            "CARDSYNC_CONFIG": str(config),
        }
        return run(_PROGRAM, "dags", "test", f"shop_{workflow}", env=environment)

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": f"{_PROGRAM.parent}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        }


def forget_the_watermark(shop: Shop) -> None:
    """A sync has moved it to the present, and the next read is to start from the oldest order."""
    with connect(shop.ledger_url) as db:
        db.exec_driver_sql("UPDATE cardsync_accounts SET orders_read_to = NULL")
