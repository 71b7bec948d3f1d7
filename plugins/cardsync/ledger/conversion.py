"""Converts the files of formats 0001 and 0002, which Alembic can't reach, once for each account.

The ledger says which accounts are done, so after an older backup of it is restored the steps run again. They also do
after a crash. Each step therefore leaves alone a file that is converted already.

Like a migration, this spells out the formats that it reads and writes, and takes neither from the live code.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import msgspec
import sqlalchemy as sa

from cardsync.ledger.database import Ledger
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores.accounts import AccountRecord, AccountStore
from cardsync.ledger.tables import accounts, baselines, plans, snapshots

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "0003"

_UNCONVERTED = sa.select(accounts.c.account).where(accounts.c.files_format.is_distinct_from(FORMAT))


def convert_files(ledger: Ledger, files: Files) -> None:
    """Call it before any of an account's files is used. Once they are converted, it costs one query."""
    with ledger.read() as db:
        if db.execute(_UNCONVERTED).first() is None:
            return
    # A misspelt bucket would look like one with nothing to convert.
    files.require_bucket()
    with ledger.write("(files)") as db:
        for name in db.scalars(_UNCONVERTED).all():
            store = AccountStore(ledger, name)
            _Conversion(db, files, store.get()).run()
            # Without a mark, the next run replays the entries that were added.
            store.update(files_format=FORMAT, journal_mark=None)


class _Conversion:
    def __init__(self, db: sa.Connection, files: Files, record: AccountRecord) -> None:
        self._db = db
        self._files = files
        self._account = record.account
        self._store_folder = record.store_folder

    def run(self) -> None:
        self._journal_the_last_push()
        self._journal_sent_commands()
        self._journal_till_files()
        self._journal_write_backs()
        self._convert_baselines()
        self._convert_rejected_rows()

    def _journal_the_last_push(self) -> None:
        name = f"{self._store_folder}/head.json"
        if name in self._files.names(self._store_folder):
            self._move(name, "last_push", "latest", self._with_a_plan_id)

    def _with_a_plan_id(self, marker: dict[str, Any]) -> dict[str, Any]:
        """Format 0001 noted only times. The plan was the baseline's, unless the ledger is from before it."""
        if marker.get("plan_id"):
            return marker
        sent_as_of = datetime.fromisoformat(marker["as_of"])
        known = self._values(baselines.c.plan_id, baselines.c.as_of >= sent_as_of)
        return {**marker, "plan_id": known[0] if known else "unknown"}

    def _journal_sent_commands(self) -> None:
        for name in self._names(f"{self._store_folder}/sent", ".json"):
            self._journal_sent_command(name)

    def _journal_sent_command(self, name: str) -> None:
        first_key = PurePosixPath(name).stem

        def fields(sent: dict[str, Any]) -> dict[str, Any]:
            sent_key = sent.pop("key")
            return {**sent, "first_key": first_key, "sent_key": sent_key}

        self._move(name, "command_sent", first_key, fields)

    def _journal_till_files(self) -> None:
        for name in self._names(f"{self._account}/booked", ".json", ".imported"):
            self._journal_till_file(name)

    def _journal_till_file(self, name: str) -> None:
        key = PurePosixPath(name).stem
        path = f"{self._account}/adjustments/{key}.csv"
        if name.endswith(".json"):
            self._move(name, "till_file_written", key, lambda rows: {"path": path, "rows": rows})
        else:
            self._move(name, "till_file_imported", key, lambda moment: {"path": path, "at": moment})

    def _journal_write_backs(self) -> None:
        folder = f"{self._account}/written_back"
        for name in self._names(folder, ".json", ".booked"):
            self._journal_write_back(name)
        for name in self._names(folder, "/last"):
            self._files.delete(name)

    def _journal_write_back(self, name: str) -> None:
        key = PurePosixPath(name).stem
        if name.endswith(".json"):
            self._move(name, "write_back_placed", key, dict)
        else:
            self._move(name, "write_back_booked", key, lambda pair: {"write_back": key, "by": pair[0], "at": pair[1]})

    def _convert_baselines(self) -> None:
        # A renamed account has files in another's folder, and a restored ledger doesn't know the newest in its own.
        paths = {
            *self._names(f"{self._account}/baselines", ".parquet"),
            *self._values(baselines.c.path),
            *self._values(plans.c.base_path),
        }
        self._rewrite(paths, _convert_baseline_of_0001, _convert_baseline_of_0002)

    def _convert_rejected_rows(self) -> None:
        self._rewrite(self._values(snapshots.c.rejected_path, snapshots.c.priced), _add_columns_to_rejected_rows)

    def _move(self, name: str, kind: str, key: str, fields: Callable[[Any], dict[str, Any]]) -> None:
        """Make an entry of the journal from an old file, and then delete that."""
        entry_name = f"{self._store_folder}/journal/{kind}.{key}.json"
        content = self._files.read(name)
        try:
            entry = msgspec.json.encode({"kind": kind, **fields(msgspec.json.decode(content))})
        except (msgspec.DecodeError, AttributeError, LookupError, TypeError, ValueError):
            # A damaged note stays damaged, so that whatever needs it stops and says so.
            entry = content
        try:
            # An entry that is there already is at least as new.
            self._files.read(entry_name)
        except FileLost:
            self._files.write(entry_name, entry)
        self._files.delete(name)

    def _rewrite(self, paths: Iterable[str], *steps: "Callable[[pd.DataFrame], pd.DataFrame]") -> None:
        """Pass each Parquet file through the steps. A step with nothing to do returns the frame that it was given."""
        for path in sorted(paths):
            try:
                stored = self._files.read_frame(path)
            except FileLost:
                continue
            converted = stored
            for step in steps:
                converted = step(converted)
            if converted is not stored:
                self._files.write_frame(path, converted)

    def _names(self, folder: str, *endings: str) -> list[str]:
        return [name for name in self._files.names(folder) if name.endswith(endings)]

    def _values(self, column: sa.Column[Any], *conditions: sa.ColumnElement[bool]) -> list[str]:
        """The column's values in this account's rows, without nulls."""
        mine = column.table.c.account == self._account
        return list(self._db.scalars(sa.select(column).where(mine, column.is_not(None), *conditions).distinct()))


def _convert_baseline_of_0001(baseline: "pd.DataFrame") -> "pd.DataFrame":
    if "ours" not in baseline:
        return baseline
    renamed = baseline.rename(columns={"ours": "managed", "doubtful": "dirty"})
    return renamed.assign(unsold=baseline["quantity"])


def _convert_baseline_of_0002(baseline: "pd.DataFrame") -> "pd.DataFrame":
    if "unsold" not in baseline:
        return baseline
    sold = (baseline["quantity"] - baseline["unsold"]).clip(lower=0)
    return baseline.drop(columns="unsold").assign(sold=sold, sold_here=0, changed_here=False)


def _add_columns_to_rejected_rows(rejected: "pd.DataFrame") -> "pd.DataFrame":
    if "name" in rejected:
        return rejected
    with_columns = rejected.assign(name=None, quantity=None, may_be_listed=False)
    return with_columns.astype({"name": "str", "quantity": "Int64"})
