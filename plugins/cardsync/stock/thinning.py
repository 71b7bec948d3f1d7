"""Deletes the snapshot files that no run needs any more, once their changes are recorded. One of each day stays."""

from datetime import datetime, timedelta

from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import FileState, beside
from cardsync.stock.changes import record_changes
from cardsync.stock.history import note_on_holds

# A file that was replaced stays this long, for a run that had just looked it up.
GRACE = timedelta(minutes=2)
_ENDINGS = ("parquet", "variants.parquet", "rejected.parquet", "rejected.csv")


def thin_snapshots(stores: Stores, files: Files, inventory: str, now: datetime, most: int | None = None) -> int:
    """Return how many snapshot files went. `most` limits how many new ones are recorded in this call."""
    store = stores.snapshot_files
    in_play = store.in_play(inventory)
    unrecorded = [file for file in in_play if file.state == FileState.NEW]
    for file in unrecorded[:most]:
        record_changes(stores, files, file)
    if store.unneeded(inventory, now):
        _mark_unneeded(stores, inventory, now)
    due = [file for file in in_play if file.state == FileState.THINNED and file.keep_until < now]
    for file in due:
        note_on_holds(stores, files, {file.account, *stores.accounts.of_inventory(inventory)}, file.path)
        for ending in _ENDINGS:
            files.delete(beside(file.path, ending))
        store.update(file.path, state=FileState.DELETED)
    return len(due)


def _mark_unneeded(stores: Stores, inventory: str, now: datetime) -> None:
    """The newest snapshots stay, since any run may look them up, and so does the one that the next is compared with."""
    store = stores.snapshot_files
    accounts = stores.accounts.of_inventory(inventory)
    with store.transaction():
        unneeded = store.unneeded(inventory, now)
        accounts = list({*accounts, *(file.account for file in unneeded)})
        newest = [stores.snapshots.latest(accounts, only_accepted=accepted) for accepted in (True, False)]
        staying = {each.path for each in (*newest, store.last_recorded(inventory)) if each}
        for file in unneeded:
            if file.path not in staying:
                store.mark_thinned(file.path, now, now + GRACE)
