"""What has gone wrong without anyone being told?"""

import re

from tests.model.life.judges.exposure import SALES
from tests.model.life.judges.judge import Judge
from tests.model.life.timeline import HOUR, MINUTE
from tests.model.life.troubles import Kind

# Fifteen minutes, and the seconds that the task which sends the alert takes.
_PATIENCE = 15 * MINUTE + 10
_ABOUT_THE_SYNC = ("watcher", "failure", "stop", "other")
_WHAT_BREAKS = re.compile(r"the watcher|\w+_(?:sync_listings|reconcile_orders|send_commands)")
# An alert about one of these tells of the write-backs that it holds up, too.
_DELAYS_WRITE_BACKS = (Kind.OUTAGE, Kind.DEAD_WORKER)


class Silence(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._oversold_since = {}
        self._judged = set()

    @property
    def is_waiting(self):
        has_oversells = any((card, since) not in self._judged for card, since in self._oversold_since.items())
        return has_oversells or any(order not in self._judged for order in self._not_written_back())

    def see(self, sighting):
        card = sighting.card
        if card.orders and self.life.till.known_free(card) < 0:
            self._oversold_since.setdefault(card, self.now)
        else:
            self._oversold_since.pop(card, None)

    def review(self):
        before = self.now - _PATIENCE
        self._check_oversells(before)
        self._check_sold_cards(before, lambda account: True)
        self._check_write_backs(before)
        self.check_the_settings()

    def check_the_settings(self):
        patience = _PATIENCE if self.life.shop.is_watched else HOUR
        for mistake in self.troubles.current(Kind.BROKEN_SETTINGS):
            told = [alert for alert in self.life.scheduler.alerts if alert.at >= mistake.start]
            is_untold = not any(alert.topic == "settings" for alert in told)
            if is_untold and self.now - mistake.start > patience and self._is_new(mistake):
                self.fault("a mistake in the settings", f"For {self.now - mistake.start:.0f} s.", mistake.vendor)

    def after_run(self, run):
        if self.life.shop.is_watched or run.workflow != "sync_listings":
            return
        if not self.troubles.since(run.started_at, Kind.LATE_ORDERS):
            self._check_oversells(run.started_at)
            self._check_sold_cards(run.started_at, lambda account: account == run.account)

    def _check_oversells(self, before):
        for card, since in self._oversold_since.items():
            waiting = [order for order in card.orders if order.state == "open" and order.units[card]]
            if since >= before or not waiting or not self._is_new((card, since)):
                continue
            alerts = [alert for alert in self.life.scheduler.alerts if alert.topic == "oversold"]
            was_named = any(_names(alert, order) for alert in alerts for order in waiting)
            if not (was_named or self._was_told_of_trouble(since) or self._is_asked_about(card)):
                self.fault("an oversell", f"It has been short for {self.now - since:.0f} s.", waiting[-1].account, card)

    def _is_asked_about(self, card):
        """While a file with the card waits to be imported, a low count may be that import, so nobody is woken."""
        life = self.life
        if not any(order.sent_to_till[card] > order.imported[card] for order in card.orders) or life.till.is_live:
            return False
        findings = [finding for account in life.markets for finding in life.cardsync.findings(account)]
        return any(finding.kind == "maybe_oversold" and finding.sku in card.skus for finding in findings)

    def _check_sold_cards(self, before, is_due):
        for (account, card), excesses in self.life.judges.exposure.open.items():
            for excess in excesses:
                is_overdue = excess.cause in SALES and excess.since < before and is_due(account)
                if is_overdue and self._is_new(excess) and not self._was_told_of_trouble(excess.since):
                    self.fault("a sold card is on sale", f"For {self.now - excess.since:.0f} s.", account, card)

    def _not_written_back(self):
        orders = self.life.books.with_state("open") if self.life.till.is_live else ()
        return [order for order in orders if order.units - order.sent_to_till]

    def _check_write_backs(self, before):
        if self.life.till.is_live:
            self.life.till.note_bookings()
        for order in self._not_written_back():
            card = next(iter(order.units - order.sent_to_till))
            due_since = max(order.changed_at, card.remade_at)
            if due_since >= before or not self._is_new(order):
                continue
            texts = [each.subject + each.body for each in self.life.scheduler.alerts if each.at >= due_since]
            # An alert names only the first twenty.
            was_named = any("written back to" in text and (card.skus[0] in text or " more." in text) for text in texts)
            is_held_up = self.troubles.since(due_since, *_DELAYS_WRITE_BACKS)
            if not (was_named or (is_held_up and self._was_told_of_trouble(due_since))):
                self.fault("a sale wasn't written back", f"Order {order.id}.", order.account, card)

    def _is_new(self, matter):
        if matter in self._judged:
            return False
        self._judged.add(matter)
        return True

    def _was_told_of_trouble(self, since):
        """Whether an alert about the sync has come since then, or still stood then."""
        standing = set()
        for alert in self.life.scheduler.alerts:
            if alert.at >= since and alert.topic in _ABOUT_THE_SYNC:
                return True
            if alert.topic in ("watcher", "failure", "stop"):
                standing |= set(_WHAT_BREAKS.findall(alert.subject))
                standing |= set(re.findall(r"^(\w+), run ", alert.body, re.MULTILINE))
            if alert.topic == "recovery" and alert.at < since:
                mended = [alert.subject, *re.findall("^So does .*", alert.body, re.MULTILINE)]
                standing -= set(_WHAT_BREAKS.findall(" ".join(mended)))
        return bool(standing)


def _names(alert, order):
    return alert.account == order.account and f"{order.label}," in alert.body
