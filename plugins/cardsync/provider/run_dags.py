"""`python -m cardsync.provider.run_dags DAG_ID...` is `airflow dags test` for several DAGs, with one start-up."""

import sys

from airflow.sdk import DagRunState

from cardsync.provider.dags import build_dags

if __name__ == "__main__":
    dags = build_dags()
    for dag_id in sys.argv[1:]:
        if dags[dag_id].test().state != DagRunState.SUCCESS:
            sys.exit(f"{dag_id} failed.")
