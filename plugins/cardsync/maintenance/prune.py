"""Removes old snapshots, plans and attempt logs. Keys, commands, orders and the baseline are never removed."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from cardsync.ledger.conversion import convert_files
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files, new_id
from cardsync.ledger.stores import Stores
from cardsync.settings.config import Config
from cardsync.stock.changes import changes_folder
from cardsync.stock.thinning import thin_snapshots

# The last baseline of each day is kept this long, for a ledger that is restored from a backup.
_OLD_BASELINES = timedelta(days=3)


def prune(ledger: Ledger, files: Files, account: str, keep: timedelta, now: datetime) -> Counter[str]:
    """Delete what is older than `keep`, and count it. Rows go before files, so no row names a missing file."""
    convert_files(ledger, files)
    stores = Stores(ledger, account)
    record = stores.accounts.find()
    inventory = (record and record.inventory) or account
    thinned = thin_snapshots(stores, files, inventory, now)
    removed = stores.pruning.delete_before(now - keep)
    removed["files"] += thinned
    removed["stock"] = stores.card_tables.delete_cards_gone_before(inventory, now - keep)

    in_use = {path.partition(".")[0] for path in stores.pruning.paths_in_use()}
    ages = {f"{folder}/snapshots": keep for folder in (account, inventory)}
    # A file of changes is named after its day's beginning, and has the changes until its end.
    ages |= {changes_folder(inventory): keep + timedelta(days=1), f"{account}/plans": keep}
    for folder, age in (ages | {f"{account}/baselines": _OLD_BASELINES}).items():
        oldest = new_id(now - age)
        for name in files.names(folder):
            if name.partition(".")[0] not in in_use and PurePosixPath(name).name < oldest:
                files.delete(name)
                removed["files"] += 1
    return removed


def forget_removed_accounts(ledger: Ledger, config: Config) -> None:
    """Take them out of the tables of cards. A sync does that too, but the last account's removal leaves no sync."""
    if not (config.inventories or config.errors):
        Stores(ledger, "(maintenance)").card_tables.keep_only((), ())
