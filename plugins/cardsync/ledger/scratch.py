"""A ledger to throw away, on which a command can call a run's own code and still change nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from cardsync.ledger import tables
from cardsync.ledger.database import Ledger


@contextmanager
def scratch_ledger() -> Iterator[Ledger]:
    with TemporaryDirectory(prefix="cardsync-") as folder, closing(Ledger(f"sqlite:///{folder}/ledger.db")) as ledger:
        with ledger.write("(schema)", durable=False) as db:
            tables.metadata.create_all(db)
        yield ledger


def copy_matches(account: str, source: Ledger, target: Ledger) -> None:
    """Copy what the account's runs have learnt of its marketplace's products."""
    for table in (tables.products, tables.matches):
        with source.read() as db:
            rows = [dict(row) for row in db.execute(table.select().filter_by(account=account)).mappings()]
        if rows:
            with target.write(account, durable=False) as db:
                db.execute(table.insert(), rows)
