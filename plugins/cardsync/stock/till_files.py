"""The CSVs from which the till books marketplace sales. Each adjustment is in one of them, or is written back."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import PurePosixPath

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, TillFileWritten
from cardsync.errors import CardsyncError
from cardsync.ledger.files import Files, new_id
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.till_files import TillFile, TillRow
from cardsync.memory import fewer_collections
from cardsync.stock.replay import catch_up
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.vendors.client import Client
from cardsync.vendors.contract import timestamp


@fewer_collections()
def write_till_files(job: Job[Client]) -> list[str]:
    """Return the new files. Rows are given to a file in the ledger first, so a crash can't put one in two."""
    if not job.account.descriptor.is_marketplace:
        return []
    store = job.stores.till_files
    with job.lease("adjustments") as lease:
        catch_up(job)
        lease.confirm()
        with job.stores.stock.transaction():
            now = job.clock.now()
            tracked = job.account.listings.stock_drops == "on_import"
            if not job.inventory.writes_back:
                correct_future_dates(job)
                store.add_what_is_due(_new_path(job.name, now), now, tracked=tracked)
        unwritten = store.unwritten()
        for file in unwritten:
            _write(job.stores, job.files, file)
            with lease.write():
                store.mark_written(file.path)
    return [job.files.url(file.path) for file in unwritten]


def file_what_is_due(stores: Stores, files: Files, now: datetime) -> None:
    """Give an account's newest sales a till file without waiting for its run. Call it in the stock's transaction."""
    store = stores.till_files
    store.add_what_is_due(_new_path(store.account, now), now, tracked=True)
    for file in store.unwritten():
        _write(stores, files, file)
        store.mark_written(file.path)


def _new_path(account: str, now: datetime) -> str:
    return f"{account}/adjustments/{new_id(now)}.csv"


def _write(stores: Stores, files: Files, file: TillFile) -> None:
    rows = stores.till_files.rows(file.path)
    Journal(stores, files).record(TillFileWritten(file.path, tuple(rows)))
    files.write(file.path, as_csv(rows))


def as_csv(rows: Iterable[TillRow]) -> bytes:
    lines = [(*row[:-1], timestamp(row.happened_at)) for row in rows]
    return safe_csv(pd.DataFrame(lines, columns=list(TillRow._fields)))


def find_till_files(stores: Stores, names: Iterable[str]) -> list[TillFile]:
    """The files with these names, each given with or without `.csv`, or as a whole path."""
    files = {PurePosixPath(file.path).stem: file for file in stores.till_files.all() if file.written}
    stems = {name: PurePosixPath(name.strip().replace("\\", "/")).name.removesuffix(".csv") for name in names}
    unknown = [name for name, stem in stems.items() if stem not in files]
    if unknown:
        waiting = ", ".join(file.name for file in stores.till_files.waiting()[:10]) or "none"
        raise CardsyncError(
            f"{stores.till_files.account} has no till file named {unknown[0]!r}, so nothing was marked as imported. "
            f"The files that are waiting to be imported are: {waiting}."
        )
    return [files[stem] for stem in dict.fromkeys(stems.values())]
