"""Whether an export is recent enough to go by. An old one lists cards that the counter has sold since."""

from datetime import datetime, timedelta

from cardsync.errors import CardsyncError
from cardsync.inventory.reader import Inventory
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.settings.account import Account

CLOCK_SKEW = timedelta(minutes=5)


def require_fresh_sources(account: Account, inventory: Inventory, now: datetime) -> None:
    for source in inventory.with_their_own_age:
        require_fresh(source.max_age_hours, source.origin, source.taken_at, now)
    require_fresh(account.max_age_hours, inventory.origin, inventory.taken_at, now)


def require_fresh(max_age_hours: float, origin: str, taken_at: datetime, now: datetime) -> None:
    age = now - taken_at
    dated = f"{origin} is dated {taken_at:%Y-%m-%d %H:%M} UTC"
    clock = f"This worker's clock says {now:%Y-%m-%d %H:%M}"
    if age < -CLOCK_SKEW:
        raise CardsyncError(
            f"{dated}, which is in the future, so it was not used. {clock}. "
            "Check that clock, and the clock of the machine that wrote the file."
        )
    if age > timedelta(hours=max_age_hours):
        raise CardsyncError(
            f"{dated}, more than {max_age_hours:g} hours ago, so it may list cards that have since been sold, and was "
            "not used. Export the inventory again, or raise `listings.max_age_hours` or the source's own "
            f"`max_age_hours`. {clock}; if that is wrong, set it."
        )


def stale_export(account: Account, snapshot: Snapshot) -> list[Finding]:
    """A finding if only an export's time has changed for too long, as when a dead job's file is copied nightly."""
    last_changed_at = snapshot.made.latest
    if snapshot.taken_at - snapshot.first_seen_at > timedelta(hours=account.longest_max_age_hours):
        same_since = snapshot.first_seen_at
    elif snapshot.taken_at - last_changed_at > timedelta(hours=account.max_age_hours):
        # Beside a weekly file that is still good, the daily one has stopped changing.
        same_since = last_changed_at
    else:
        return []
    detail = (
        f"An export of the inventory is the same, byte for byte, as on {same_since:%Y-%m-%d %H:%M} UTC. "
        "It is still synced, but its cards that sold in the shop since then are still listed, and their held sales "
        "are not released. Check that the job that exports it still runs."
    )
    return [Finding(Kind.STALE_EXPORT, snapshot.inventory, detail)]
