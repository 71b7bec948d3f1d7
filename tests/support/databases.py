import os
import uuid
from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def new_database():
    """The URL of a new, empty database on the server that CARDSYNC_TEST_POSTGRES names."""
    server = os.environ.get("CARDSYNC_TEST_POSTGRES")
    assert server, "CARDSYNC_TEST_POSTGRES names no server. `make test-services` and `make soak` start one."
    url = sa.make_url(server).set(drivername="postgresql+psycopg")
    name = f"test_{uuid.uuid4().hex[:12]}"
    admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with admin.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with admin.connect() as db:
            db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
