"""Removes old snapshots, plans and attempt logs. Keys, commands, orders and the baseline are never removed."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from cardsync.errors import CardsyncError
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files, new_id
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.settings.config import Config
from cardsync.stock.changes import changes_folder
from cardsync.stock.thinning import thin_snapshots

# The last baseline of each day is kept this long, for a ledger that is restored from a backup.
_OLD_BASELINES = timedelta(days=3)


def prune_accounts(ledger: Ledger, files: Files, config: Config, now: datetime) -> Counter[str]:
    """Prune every account, and count what was deleted. Afterwards, raise if the storage refused."""
    _forget_removed_accounts(ledger, config)
    keep = timedelta(days=config.storage.keep_days)
    # The edit that went wrong may have been meant to keep more.
    accounts = [name for name in config.accounts if name not in config.mistakes]

    removed = Counter[str]()
    errors = []
    for account in accounts:
        found = []
        try:
            removed += prune(ledger, files, account, keep, now)
        except (CardsyncError, OSError) as error:
            # A bucket that allows no deleting stops no sync until it is full. The finding puts it in the digest.
            found.append(Finding(Kind.NOT_PRUNED, "storage", str(error)))
            errors.append(error)
        Stores(ledger, account).findings.replace([Kind.NOT_PRUNED], found, now)
    if errors:
        raise errors[0]
    return removed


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


def _forget_removed_accounts(ledger: Ledger, config: Config) -> None:
    """Take them out of the tables of cards. A sync does that too, but the last account's removal leaves no sync."""
    if not (config.inventories or config.errors):
        Stores(ledger, "(maintenance)").card_tables.keep_only((), ())
