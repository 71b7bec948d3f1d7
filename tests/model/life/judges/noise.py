"""Which red runs, stops and alerts have no true cause?"""

import re
from math import inf

from tests.model.life.judges.judge import Judge
from tests.model.life.timeline import DAY, HOUR, MINUTE
from tests.model.life.troubles import Kind

_OF_A_STOP = (Kind.BROKEN_EXPORT, Kind.DOUBT)
_OF_A_FAILURE = (
    *(Kind.OUTAGE, Kind.DEAD_WORKER, Kind.WRONG_CLOCK, Kind.RESTORE),
    *(Kind.BROKEN_RULES, Kind.BROKEN_EXPORT, Kind.STALE_EXPORT),
)
# A problem is reported after five minutes, by a check that runs every ten.
_LINGER = 15 * MINUTE


class Noise(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._short_until = {}

    def see(self, sighting):
        card = sighting.card
        if card.orders and (card.free < 0 or self.life.till.may_seem_short(card)):
            self._short_until[card] = inf
        elif card in self._short_until:
            self._short_until[card] = min(self._short_until[card], self.now)

    def note_crash(self, where, error):
        self.fault("an unexpected error", f"In {where}: {error!r}\n{''.join(error.__notes__)}")

    def after_run(self, run):
        if run.colour == "green":
            return
        causes = _OF_A_STOP if run.colour == "stopped" else _OF_A_FAILURE
        if not self.troubles.since(run.started_at - MINUTE, *causes):
            self.fault(f"a {run.colour} run", f"{run.workflow}: {run.message[:400]}", run.account)

    def hear(self, alert):
        if alert.topic == "oversold":
            self._check_oversold(alert)
        elif not self._has_a_cause(alert):
            self.fault(f"an alert: {alert.topic}", f"{alert.subject}. {alert.body[:400]}", alert.account)

    def _has_a_cause(self, alert):
        recently = self.now - _LINGER
        match alert.topic:
            case "recovery":
                return True
            case "stop":
                return self.troubles.since(recently, *_OF_A_STOP)
            case "failure":
                return self.troubles.since(recently, *_OF_A_FAILURE)
            case "watcher":
                return self.troubles.since(recently, *_OF_A_FAILURE, *_OF_A_STOP)
            case "stale":
                return self.troubles.since(recently, Kind.STALE_EXPORT)
            case "unbooked":
                return self._till_is_behind()
        return self.troubles.since(recently, Kind.MASS_CHANGE, *_OF_A_FAILURE, *_OF_A_STOP)

    def _till_is_behind(self):
        till = self.life.till
        if till.is_live:
            return False
        # A file is first seen a moment after it is written.
        has_an_old_file = any(self.now - seen_at > DAY - HOUR for seen_at in till.unimported.values())
        return has_an_old_file or self.troubles.since(self.now - DAY, Kind.RESTORE)

    def _check_oversold(self, alert):
        books = self.life.books
        named = re.findall(r"^Order \S+, '([^']+)'", alert.body, re.MULTILINE)
        if not named:
            self.fault("an alert: oversold, of no card", alert.body[:400], alert.account)
        for card in (books.by_sku[sku] for sku in named):
            was_short = self._short_until.get(card, -inf) > self.now - DAY
            # One of two rows can sell twice while the other has a copy, and the till must then be put right.
            if was_short or len(card.skus) > 1:
                continue
            self.fault("an alert: oversold", f"{card.free} are free. {alert.body[:200]}", alert.account, card)
