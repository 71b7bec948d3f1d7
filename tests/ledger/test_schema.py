import shutil
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cardsync.errors import CardsyncError
from cardsync.ledger import schema
from cardsync.ledger.database import Ledger, LedgerUnavailable
from cardsync.ledger.tables import metadata

pytestmark = pytest.mark.both_databases

OPEN_ON_CUE = """
import pathlib, sys
import alembic.command
from cardsync.ledger import database, schema
schema.MIGRATIONS = pathlib.Path(sys.argv[2])
print(flush=True), input()
database.Ledger.open(sys.argv[1])
"""

LATER_MIGRATION = """
import time, sqlalchemy, alembic
revision, down_revision = "9999", {last!r}
def upgrade():
    alembic.op.add_column("cardsync_orders", sqlalchemy.Column("later", sqlalchemy.Text))
    time.sleep(0.3)
"""


def open_at_once(url, migrations):
    command = [sys.executable, "-c", OPEN_ON_CUE, url, str(migrations)]
    tasks = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) for _ in range(2)]
    for task in tasks:
        task.stdout.readline()
    for task in tasks:
        task.stdin.write(b"\n")
    return [task.communicate() and task.returncode for task in tasks]


def test_the_migrations_make_exactly_the_tables_that_the_code_declares(world):
    with world.ledger.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        inspector = sa.inspect(db)
        for name, table in metadata.tables.items():
            assert [column["name"] for column in inspector.get_columns(name)] == table.columns.keys()
            assert inspector.get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
        assert all(name.startswith("cardsync_") for name in inspector.get_table_names())


def test_two_tasks_that_start_at_once_on_an_empty_and_then_an_older_ledger_both_succeed(ledger_url, tmp_path):
    assert open_at_once(ledger_url, schema.MIGRATIONS) == [0, 0]

    later = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    last = max(path.name[:4] for path in (later / "versions").glob("0*.py"))
    (later / "versions" / "9999_later.py").write_text(LATER_MIGRATION.format(last=last))
    assert open_at_once(ledger_url, later) == [0, 0]

    with closing(Ledger(ledger_url)) as ledger, ledger.read() as db:
        assert db.exec_driver_sql("SELECT count(later) FROM cardsync_orders").scalar() == 0
        with pytest.raises(CardsyncError, match="newer cardsync"):
            schema.is_current(db)


def test_a_file_that_is_no_ledger_is_named(tmp_path):
    (tmp_path / "ledger.db").write_text("not a database" * 100)
    with pytest.raises(LedgerUnavailable, match=r"ledger\.db can't be used"):
        Ledger.open(f"sqlite:///{tmp_path}/ledger.db")
