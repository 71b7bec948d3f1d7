import os
import uuid
from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def new_database(template_url=None):
    """The URL of a new database on the server that CARDSYNC_TEST_POSTGRES names. It is empty, or a copy."""
    server = os.environ.get("CARDSYNC_TEST_POSTGRES")
    assert server, "CARDSYNC_TEST_POSTGRES names no server. `make test-services` and `make soak` start one."
    url = sa.make_url(server).set(drivername="postgresql+psycopg")
    name = f"test_{uuid.uuid4().hex[:12]}"
    template = sa.make_url(template_url).database if template_url else "DEFAULT"
    admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with admin.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with admin.connect() as db:
            db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
