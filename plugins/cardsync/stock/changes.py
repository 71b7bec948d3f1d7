"""An inventory's history as changes: one Parquet file for each day, with the rows that each snapshot changed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.columns import CARD
from cardsync.inventory.keys import places_in, unequal
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.parquet import as_table
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import FileState, SnapshotFile, beside
from cardsync.tabular.text import Flags, Numbers, flags, repeated, text

_AMOUNTS = ("price_cents", "quantity")
_CHANGES = ("added", "changed", "removed")


def record_changes(stores: Stores, files: Files, file: SnapshotFile) -> None:
    """Record how a new file differs from the last recorded one. If another run gets there first, this does nothing."""
    store = stores.snapshot_files
    last = store.last_recorded(file.inventory)
    changes = None
    if last:
        with suppress(FileLost):
            changes = _changes(all_rows(stores, files, last.path), all_rows(stores, files, file.path), file)
    with store.transaction():
        stored = store.find(file.path)
        is_recorded = stored is None or stored.number is not None
        if is_recorded:
            return
        # Another run has recorded a file meanwhile, so these changes are against the wrong one.
        if _number(store.last_recorded(file.inventory)) != _number(last):
            return
        if changes is not None:
            _append(files, file, changes)
        # With the file before it lost, only this one says what the inventory had.
        stays_whole = changes is None or _is_first_of_its_day(stores, file)
        state = FileState.KEPT if stays_whole else FileState.RECORDED
        store.update(file.path, number=_number(last) + 1, state=state)


def changes_folder(inventory: str) -> str:
    return f"{inventory}/changes"


def all_rows(stores: Stores, files: Files, path: str, columns: Sequence[str] | None = None) -> pa.Table:
    """A file's rows, and then a row of nulls for each SKU that was unreadable.

    If `columns` asks for the quantity, a row of which only the price was unreadable has its count.
    """
    rows = files.read_table(path, columns)
    if not stores.snapshot_files.has_rejected_rows(path):
        return rows
    known = ["sku", "quantity"] if columns and "quantity" in columns else ["sku"]
    unreadable = files.read_frame(beside(path, "rejected.parquet"), known).dropna(subset="sku").drop_duplicates("sku")
    return _stacked(rows, as_table(unreadable).cast(rows.select(known).schema))


def _number(file: SnapshotFile | None) -> int:
    if file is None:
        return 0
    return file.number or 0


def _day(snapshot_path: str) -> str:
    return PurePosixPath(snapshot_path).name.partition("T")[0]


def _is_first_of_its_day(stores: Stores, file: SnapshotFile) -> bool:
    """Whether the file is its day's first, or the day's first to pass the guard."""
    store = stores.snapshot_files
    kept = store.last_kept(file.inventory)
    if kept is None or _day(kept.path) != _day(file.path):
        return True
    return not store.accepted_times(kept.path) and bool(store.accepted_times(file.path))


def _append(files: Files, file: SnapshotFile, changes: pa.Table) -> None:
    if not len(changes):
        return
    day_path = f"{changes_folder(file.inventory)}/{_day(file.path)}.parquet"
    try:
        earlier = files.read_table(day_path)
    except FileLost:
        earlier = changes[:0]
    # A run that was killed before its commit has left the same changes.
    of_other_snapshots = earlier.filter(pc.not_equal(earlier["snapshot_id"], file.snapshot_id))
    files.write_frame(day_path, _stacked(of_other_snapshots, changes))


def _changes(old: pa.Table, new: pa.Table, file: SnapshotFile) -> pa.Table:
    """The new row of each SKU that was added or changed, and the last row of each that was removed."""
    in_order = old["sku"].equals(new["sku"])
    places = np.arange(len(new)) if in_order else places_in(new["sku"], old["sku"])
    # A new SKU's place is -1, which lands in the spare entry at the end.
    stayed = np.zeros(len(old) + 1, dtype=bool)
    stayed[places] = True
    added = np.flatnonzero(places < 0)
    removed = np.flatnonzero(~stayed[:-1])
    changed = np.empty(0, dtype=np.intp)
    if len(old):
        changed = np.flatnonzero((places >= 0) & _differs(old, new, places, in_order=in_order))

    gone = old.take(removed).drop_columns(_AMOUNTS)
    rows = _stacked(new.take(np.concatenate([added, changed])), gone)
    before = _stacked(new.take(added).select(["sku"]), old.take(np.concatenate([places[changed], removed])))
    kinds = np.repeat(np.arange(len(_CHANGES)), [len(added), len(changed), len(removed)])
    return pa.table(
        {
            "snapshot_id": repeated(file.snapshot_id, len(rows)),
            "taken_at": pa.repeat(pa.scalar(file.taken_at, pa.timestamp("us", "UTC")), len(rows)),
            "change": text(_CHANGES).take(kinds),
            **{name: rows[name] for name in rows.column_names},
            **{f"old_{name}": before[name] for name in _AMOUNTS},
        }
    )


def _differs(old: pa.Table, new: pa.Table, places: Numbers, *, in_order: bool) -> Flags:
    differs = np.zeros(len(new), dtype=bool)
    partners = np.maximum(places, 0)
    for name in (*CARD, *_AMOUNTS):
        if name in _AMOUNTS:
            differs |= flags(pc.not_equal(new[name].fill_null(-1), old[name].fill_null(-1).take(partners)))
        elif not (in_order and old[name].equals(new[name])):
            differs |= unequal(new[name], old[name], partners)
    return differs


def _stacked(top: pa.Table, bottom: pa.Table) -> pa.Table:
    return pa.concat_tables([top, bottom], promote_options="permissive")
