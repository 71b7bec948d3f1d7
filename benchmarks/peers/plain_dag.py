"""A sync as three tasks in plain pandas. It has no orders, holds, guard or ledger, and never retries."""

import os
from pathlib import Path

from airflow.sdk import DAG, task

with DAG("plain_sync"):
    folder = Path(os.environ["PLAIN_SYNC_FOLDER"])

    @task
    def extract() -> None:
        import pandas as pd

        pd.read_csv(folder / "stock.csv", dtype=str, keep_default_na=False).to_parquet(folder / "new.parquet")

    @task
    def diff() -> None:
        import pandas as pd

        new = pd.read_parquet(folder / "new.parquet")
        old = pd.read_parquet(folder / "sent.parquet") if (folder / "sent.parquet").exists() else new[:0]
        both = new.merge(old, how="left", indicator=True)
        both[both.pop("_merge") == "left_only"].to_parquet(folder / "changes.parquet")

    @task
    def push() -> None:
        import pandas as pd
        import requests

        changes = pd.read_parquet(folder / "changes.parquet")
        for start in range(0, len(changes), 500):
            body = f'{{"items":{changes[start : start + 500].to_json(orient="records")}}}'
            requests.post(f"{os.environ['PLAIN_SYNC_URL']}/listings/bulk", data=body, timeout=60).raise_for_status()
        (folder / "new.parquet").replace(folder / "sent.parquet")

    extract() >> diff() >> push()
