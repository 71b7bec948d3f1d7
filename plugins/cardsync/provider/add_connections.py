"""`python -m cardsync.provider.add_connections` stores the connections that standard input has, as JSON by id.

Airflow's own commands take a secret only as an argument or in a file, where others could read it.
"""

import json
import sys

import sqlalchemy as sa
from airflow.models import Connection
from airflow.utils.session import create_session

if __name__ == "__main__":
    with create_session() as session:
        for conn_id, fields in json.load(sys.stdin).items():
            stored = session.scalar(sa.select(Connection).filter_by(conn_id=conn_id))
            # Someone who left the secret blank doesn't mean to lose the one that is there.
            if stored and stored.password and not fields["password"]:
                continue
            session.execute(sa.delete(Connection).filter_by(conn_id=conn_id))
            session.add(Connection(conn_id, **fields))
