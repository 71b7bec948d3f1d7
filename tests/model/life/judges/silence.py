"""What has gone wrong without anyone being told?"""

from tests.model.life.judges.exposure import SALES
from tests.model.life.judges.judge import Judge
from tests.model.life.timeline import MINUTE
from tests.model.life.troubles import Kind

# Fifteen minutes, and the seconds that the task which sends the alert takes.
_PATIENCE = 15 * MINUTE + 10
_ABOUT_THE_SYNC = ("watcher", "failure", "stop", "other")


class Silence(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._oversold_since = {}
        self._judged = set()

    @property
    def is_waiting(self):
        return any((card, since) not in self._judged for card, since in self._oversold_since.items())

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
        if self.life.till.is_live:
            self._check_write_backs(before)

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
            if not (was_named or self._was_told_of_trouble(since)):
                self.fault("an oversell", f"It has been short for {self.now - since:.0f} s.", waiting[-1].account, card)

    def _check_sold_cards(self, before, is_due):
        for (account, card), excesses in self.life.judges.exposure.open.items():
            for excess in excesses:
                is_overdue = excess.cause in SALES and excess.since < before and is_due(account)
                if is_overdue and self._is_new(excess) and not self._was_told_of_trouble(excess.since):
                    self.fault("a sold card is on sale", f"For {self.now - excess.since:.0f} s.", account, card)

    def _check_write_backs(self, before):
        self.life.till.note_bookings()
        for order in self.life.books.with_state("open"):
            missing = order.units - order.sent_to_till
            if not missing or order.changed_at >= before or not self._is_new(order):
                continue
            if not self._was_told_of_trouble(order.changed_at):
                self.fault("a sale wasn't written back", f"Order {order.id}.", order.account, next(iter(missing)))

    def _is_new(self, matter):
        if matter in self._judged:
            return False
        self._judged.add(matter)
        return True

    def _was_told_of_trouble(self, since):
        """Whether an alert about the sync has come since then, or still stood then."""
        standing = set()
        for alert in self.life.scheduler.alerts:
            about = (alert.account, "watcher" in alert.subject, "_sync_" in alert.subject)
            if alert.at >= since and alert.topic in _ABOUT_THE_SYNC:
                return True
            if alert.topic in ("watcher", "failure", "stop"):
                standing.add(about)
            if alert.topic == "recovery" and alert.at < since:
                standing.discard(about)
        return bool(standing)


def _names(alert, order):
    return alert.account == order.account and f"{order.id}," in alert.body
