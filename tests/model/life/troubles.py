"""What has really gone wrong, and when. The judges excuse cardsync for these times, and for no others."""

from dataclasses import dataclass
from enum import StrEnum
from math import inf


class Kind(StrEnum):
    OUTAGE = "outage"
    LATE_ORDERS = "late orders"
    RUSH = "more orders than the pace can read"
    DEAD_WORKER = "dead worker"
    NEW_WATCHER = "between two runs of the watcher"
    WRONG_CLOCK = "wrong clock"
    RESTORE = "restored ledger"
    BROKEN_RULES = "broken rule file"
    BROKEN_SETTINGS = "mistake in the settings"
    BROKEN_EXPORT = "broken export"
    STALE_EXPORT = "stale export"
    DOUBT = "a change that the guard may doubt"
    MASS_CHANGE = "mass change"


@dataclass(eq=False)
class Trouble:
    kind: Kind
    vendor: str | None
    """None if it concerns the whole shop."""
    start: float
    end: float = inf
    detail: str = ""


class Troubles:
    def __init__(self, timeline):
        self._timeline = timeline
        self.all = []

    def begin(self, kind, vendor=None, seconds=inf, detail=""):
        now = self._timeline.seconds
        trouble = Trouble(kind, vendor, now, now + seconds, detail)
        self.all.append(trouble)
        return trouble

    def end(self, *kinds):
        for trouble in self.current(*kinds):
            trouble.end = self._timeline.seconds

    def current(self, *kinds):
        return self.since(self._timeline.seconds, *kinds)

    def since(self, moment, *kinds):
        """The troubles of these kinds that lasted beyond that moment."""
        return [trouble for trouble in self.all if trouble.end > moment and trouble.kind in kinds]

    def forget_before(self, moment):
        self.all = [trouble for trouble in self.all if trouble.end > moment]


def seconds_outside(spans, start, end):
    """How much of the time from `start` to `end` is in none of the spans."""
    free = 0
    for begins, ends in sorted(spans):
        free += max(0, min(begins, end) - start)
        start = max(start, ends)
    return free + max(0, end - start)
