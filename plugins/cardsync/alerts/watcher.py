"""How the watcher of an account stands, for the page and for alerts."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from cardsync.alerts.causes import lacks_a_scope
from cardsync.ledger.stores.runs import BETWEEN_PROBLEMS, Beat

_GRACE = timedelta(minutes=5)


@dataclass(frozen=True)
class WatcherTrouble:
    has_stopped: bool
    needs_an_alert: bool
    """It has lasted, or can't pass by itself."""
    message: str

    @property
    def state(self) -> str:
        """The words to end a title with."""
        return "has stopped" if self.has_stopped else "has a problem"

    @property
    def problems(self) -> list[str]:
        """Each of the watcher's loops may have its own."""
        return self.message.split(BETWEEN_PROBLEMS)


def watcher_trouble(inventory: str, beat: Beat | None, now: datetime) -> WatcherTrouble | None:
    """What keeps the watcher from doing its work. It is None if the watcher works, or has never been started."""
    # A watcher that died while the clock was hours ahead has left a beat in the future.
    if beat and abs(now - beat.beat_at) > _GRACE:
        message = (
            f"The watcher has not been heard from since {beat.beat_at:%Y-%m-%d %H:%M} UTC, so sold cards stay listed "
            f"until the next sync. Check that {inventory}_watch_stock is unpaused and has a free worker slot, and read "
            "the log of its last run. It catches up by itself once it runs."
        )
        return WatcherTrouble(has_stopped=True, needs_an_alert=True, message=message)
    if beat and beat.problem:
        has_lasted = abs(now - (beat.behind_since or beat.beat_at)) > _GRACE
        needs_an_alert = has_lasted or lacks_a_scope(beat.problem)
        return WatcherTrouble(has_stopped=False, needs_an_alert=needs_an_alert, message=beat.problem)
    return None
