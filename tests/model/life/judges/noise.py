"""Which red runs, stops and alerts have no true cause?"""

import re
from itertools import accumulate
from math import inf

from tests.model.life.judges.hidden import touches
from tests.model.life.judges.judge import Judge
from tests.model.life.timeline import DAY, HOUR, MINUTE
from tests.model.life.troubles import Kind

_OF_A_STOP = (Kind.BROKEN_EXPORT, Kind.DOUBT)
_OF_A_FAILURE = (
    *(Kind.OUTAGE, Kind.DEAD_WORKER, Kind.WRONG_CLOCK, Kind.RESTORE),
    *(Kind.BROKEN_RULES, Kind.BROKEN_SETTINGS, Kind.BROKEN_EXPORT, Kind.STALE_EXPORT),
)
_OF_A_BREAKDOWN = ("failure", "watcher", "settings", "write-back")
# A problem is reported after five minutes, by a check that runs every ten.
_LINGER = 15 * MINUTE
_MASS = 20


class Noise(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._short_until = {}
        self._garbled_at = -inf
        self._in_stock = set()
        self._moves = []
        """When a card came into stock, with +1, or sold out, with -1."""

    def see(self, sighting):
        card = sighting.card
        if card.garbled:
            self._garbled_at = self.now
        if (card.free > 0) != (card in self._in_stock):
            self._in_stock ^= {card}
            self._moves.append((self.now, 1 if card.free > 0 else -1))
        if card.orders and (card.free < 0 or self.life.till.may_seem_short(card)):
            self._short_until[card] = inf
        elif card in self._short_until:
            self._short_until[card] = min(self._short_until[card], self.now)

    def note_crash(self, where, error):
        self.fault("an unexpected error", f"In {where}: {error!r}\n{''.join(error.__notes__)}")

    def after_run(self, run):
        if run.colour == "green" or self._refuses_an_edited_order(run.message):
            return
        causes = _OF_A_STOP if run.colour == "stopped" else _OF_A_FAILURE
        if not any(touches(each, run.account) for each in self.troubles.since(run.started_at - MINUTE, *causes)):
            self.fault(f"a {run.colour} run", f"{run.workflow}: {run.message[:400]}", run.account)

    def hear(self, alert):
        if alert.topic == "oversold":
            self._check_oversold(alert)
        elif alert.topic == "digest":
            self._check_digest(alert)
        elif self._repeats_a_cause(alert):
            self.fault("a second alert for one cause", f"{alert.subject}. {alert.body[:400]}", alert.account)
        elif not self._has_a_cause(alert):
            self.fault(f"an alert: {alert.topic}", f"{alert.subject}. {alert.body[:400]}", alert.account)

    def _has_a_cause(self, alert):
        recently = self._causes_since(alert)
        if alert.topic == "failure" and self._refuses_an_edited_order(alert.body):
            return True
        match alert.topic:
            case "recovery":
                return True
            case "stop":
                return self.troubles.since(recently, *_OF_A_STOP)
            case "settings":
                return self.troubles.current(Kind.BROKEN_SETTINGS)
            case "failure" | "write-back":
                return self.troubles.since(recently, *_OF_A_FAILURE)
            case "watcher":
                return self.troubles.since(recently, Kind.RUSH, *_OF_A_FAILURE, *_OF_A_STOP)
        if "changed at once" in alert.subject and self._many_cards_have_moved():
            return True
        return self.troubles.since(recently, Kind.MASS_CHANGE, *_OF_A_FAILURE, *_OF_A_STOP)

    def _causes_since(self, alert):
        """A hundred shipments take half an hour, and their run is red for an outage that it met at its start."""
        runs = [self.life.scheduler.runs[run_id] for run_id in re.findall(r", run (run-\d+):", alert.body)]
        return min([self.now - _LINGER, *(run.started_at for run in runs)])

    def _many_cards_have_moved(self):
        """A queue at the counter can empty as much of a small shop in two minutes as a convention does."""
        lately = [move for at, move in reversed(self._moves) if at > self.now - 2 * _LINGER]
        return any(abs(total) > _MASS for total in accumulate(lately))

    def _refuses_an_edited_order(self, text):
        refused = re.findall(r"'ship-(\S+)' failed\. Not sent: The order has changed", text)
        return refused and all(self.life.books.orders["snapcaster", order_id].was_edited for order_id in refused)

    def _repeats_a_cause(self, alert):
        """Whether one outage or one mistake is all that has been wrong, and it has had its alert."""
        troubles = self.troubles.since(self._causes_since(alert), *_OF_A_FAILURE, *_OF_A_STOP)
        if alert.topic not in _OF_A_BREAKDOWN or len(troubles) != 1 or self._refuses_an_edited_order(alert.body):
            return False
        [trouble] = troubles
        earlier = [each for each in self.life.scheduler.alerts[:-1] if each.at > trouble.start]
        earlier = [each for each in earlier if not self._refuses_an_edited_order(each.body)]
        # An alert about a wrong clock, which has been set right since, told nobody of the outage.
        earlier = [each for each in earlier if not each.body.startswith("This worker's clock says")]
        was_told = any(each.topic in _OF_A_BREAKDOWN for each in earlier)
        return trouble.kind in (Kind.OUTAGE, Kind.BROKEN_SETTINGS) and was_told

    def _check_digest(self, alert):
        earlier = [each for each in self.life.scheduler.alerts[:-1] if each.topic == "digest"]
        today = [each for each in earlier if each.at // DAY == self.now // DAY]
        # A restored ledger has forgotten it, and a wrong clock doesn't know the day.
        if today and not self.troubles.since(today[-1].at, Kind.RESTORE, Kind.WRONG_CLOCK):
            self.fault("a second digest in a day", alert.body[:400])
        for paragraph in alert.body.split("\n\n")[:-1]:
            account, _, title = paragraph.splitlines()[0].partition(": ")
            if not (self._waits_for_a_person(account, title) or self._refuses_an_edited_order(paragraph)):
                self.fault(f"in the digest: {title}", paragraph[:600], account)

    def _waits_for_a_person(self, account, title):
        """A finding closes only with the next run or export, so its cause may have ended some time ago."""
        books = self.life.books
        lately = self.now - 2 * DAY
        orders = [order for order in books.orders.values() if order.account == account]
        match title.removesuffix(" findings"):
            case "restock_undecided":
                shipped = [order for order in orders if order.state == "shipped" and order.has_an_unnamed_refund]
                return shipped or any(order.awaits_answer for order in orders)
            case "foreign_refund":
                return any(order.has_an_unnamed_refund for order in orders)
            case "price_drop":
                return self.life.judges.price.last_steep_cut_at > lately
            case "not_imported" | "not_booked":
                return self._till_is_behind()
            case "stale_export":
                return self.troubles.since(lately, Kind.STALE_EXPORT)
            case "unshipped":
                slow = [order for order in orders if order.placed_at < self.now - 3 * DAY]
                # A restore can lose the command that was to tell the marketplace of a parcel.
                market = self.life.markets[account]
                untold = [order for order in slow if order.state == "shipped" and not market.has_shipped(order.id)]
                return untold or any(order.state == "open" or order.changed_at > lately for order in slow)
            case "unreadable rows":
                return self._garbled_at > lately - 2 * DAY or self.troubles.since(lately, Kind.BROKEN_EXPORT)
            case "product_remade":
                return any(order.met_a_remake for order in orders)
            case "reserved_late":
                # A trade-in can't be told from a count, but the card must have had one or the other since it sold.
                return any(card.rose_at > order.placed_at for order in orders for card in order.most_units)
            case "unknown commands":
                causes = self.troubles.since(lately, Kind.OUTAGE, Kind.DEAD_WORKER)
                return any(each.start < self.now - HOUR for each in causes) and self.life.parcels.has_red_runs
            case "never_in_stock":
                was_left_deducted = any(order.never_existed for order in orders)
                return was_left_deducted or any(card in self._short_until for order in orders for card in order.gone)
            case "sku_changed":
                return any(card.former_skus for card in books.cards)
        if "sold more than" in title or title.startswith("maybe_oversold"):
            return any(until > lately for until in self._short_until.values())
        return title.startswith("still open") and self.troubles.since(lately, *_OF_A_FAILURE, *_OF_A_STOP)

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
