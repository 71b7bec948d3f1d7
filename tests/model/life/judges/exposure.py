"""For how long does a card stay on sale after cardsync could have known that it was gone?"""

from dataclasses import dataclass

from tests.model.life.books import Card
from tests.model.life.judges.judge import WRITE, Judge
from tests.model.life.timeline import MINUTE
from tests.model.life.troubles import Kind, seconds_outside

SALES = ("counter", "snapcaster", "manapool")
_QUICK = 6
_SLOW = 35
# What isn't a sale may need a poll of the products, a sync of an export, or a bulk read.
_OTHER_ALLOWANCES = {"status": 66, "export": 2 * MINUTE}
_MASS_ALLOWANCE = 15 * MINUTE
# One sale in a hundred may be late, but by no more than this.
_TOLERATED_DELAY = MINUTE
# The watcher tries a vendor that was down at least every 30 s.
_RECOVERY = 35
_STOPS_THE_COUNT = (Kind.DEAD_WORKER, Kind.NEW_WATCHER, Kind.WRONG_CLOCK)
_STOPS_IT_AT_A_VENDOR = (Kind.OUTAGE, Kind.LATE_ORDERS, Kind.RUSH)
_VENDOR_OF = {"counter": "shopify", "status": "shopify", "shelf": "shopify"}


@dataclass(eq=False)
class Excess:
    """Copies that are on sale and shouldn't be, for one cause."""

    card: Card
    cause: str
    since: float
    units: int
    is_judged: bool = False


class Exposure(Judge):
    def __init__(self, life):
        super().__init__(life)
        self.open = {}
        self.seconds = []
        """How long each sale took to come off."""
        self._slightly_late = 0
        self._most = {}
        self._last_fall = {}

    @property
    def is_met(self):
        return len(self.faults) == self._slightly_late and self._slightly_late * 100 <= len(self.seconds)

    @property
    def is_waiting(self):
        return bool(self.open)

    def is_timing_a_sale(self):
        """Whether the count runs for a sale, so that the watcher must be kept awake."""
        for (account, _), excesses in self.open.items():
            for excess in excesses:
                if excess.cause not in SALES or excess.is_judged:
                    continue
                is_stopped = any(start <= self.now < end - _RECOVERY for start, end in self._stops(account, excess))
                if not is_stopped and self._seconds(account, excess) < self._allowance(account, excess) + 30:
                    return True
        return False

    def is_timing_a_change_of_status(self):
        due_from = self.now - _OTHER_ALLOWANCES["status"]
        return any(each.cause == "status" and each.since > due_from for its in self.open.values() for each in its)

    def see(self, sighting):
        key = (sighting.account, sighting.card)
        if sighting.most < self._most.get(key, 0):
            self._note_fall(sighting)
        self._most[key] = sighting.most
        excesses = self.open.pop(key, [])
        growth = max(sighting.offer.quantity - sighting.most, 0) - sum(each.units for each in excesses)
        if growth > 0:
            excesses.append(self._new_excess(sighting, growth))
        if growth < 0:
            excesses = self._take_off(sighting, excesses, -growth)
        if excesses:
            self.open[key] = excesses

    def review(self):
        for (account, card), excesses in self.open.items():
            for excess in excesses:
                seconds = self._seconds(account, excess)
                limit = self._allowance(account, excess) + (_TOLERATED_DELAY if excess.cause in SALES else 0)
                if seconds > limit and not excess.is_judged:
                    self._judge(account, card, excess, seconds, "is still on sale after")

    def after_run(self, run):
        """Without a watcher, the first sync that begins after a sale must take the card off."""
        if self.life.shop.is_watched or run.workflow != "sync_listings":
            return
        if self.troubles.since(run.started_at, *_STOPS_THE_COUNT, *_STOPS_IT_AT_A_VENDOR):
            return
        export_is_stale = self.troubles.since(run.started_at, Kind.STALE_EXPORT)
        for (account, card), excesses in self.open.items():
            for excess in excesses:
                was_known = excess.since < run.started_at or excess.cause == WRITE
                is_excused = export_is_stale and excess.cause == "export"
                if account == run.account and was_known and not (excess.is_judged or is_excused):
                    excess.is_judged = True
                    detail = f"{excess.units} too many after {run.run_id}, which was {run.colour}."
                    self.fault(f"{excess.cause}: outlasted a sync", detail, account, card)

    def _note_fall(self, sighting):
        """Of two sales in one moment, a write that offers too many is taken to lack the one that is known later."""
        account = sighting.account
        fall = Excess(sighting.card, sighting.cause, self.now, 0)
        last = self._last_fall.get((account, sighting.card))
        if self.life.shop.is_watched and last and last.cause in SALES:
            fall = max(fall, last, key=lambda each: each.since + self._allowance(account, each))
        self._last_fall[account, sighting.card] = fall

    def _new_excess(self, sighting, units):
        if sighting.cause != WRITE:
            return Excess(sighting.card, sighting.cause, self.now, units)
        fall = self._last_fall.get((sighting.account, sighting.card))
        if fall is None or self.now - fall.since > _MASS_ALLOWANCE:
            return Excess(sighting.card, WRITE, self.now, units)
        # The write was planned before the card went, and has put it back.
        age = self.now - fall.since
        its_read_showed_the_sale = sighting.account == fall.cause == "manapool" and 3 < age < 10 * MINUTE
        was_raised = sighting.offer.quantity > sighting.before.quantity
        if its_read_showed_the_sale and was_raised and self.troubles.current(Kind.LATE_ORDERS):
            detail = f"It sold {age:.0f} s ago, and its order may not show yet."
            self.fault("a listing that had moved was raised", detail, sighting.account, sighting.card)
        return Excess(sighting.card, fall.cause, self.now if self.life.shop.is_watched else fall.since, units)

    def _take_off(self, sighting, excesses, units):
        """Nothing says which copy came off, so it is taken to be the one that was due first."""
        account = sighting.account
        # A counter sale isn't due while Shopify is down, so a marketplace's later sale can be due before it.
        excesses.sort(key=lambda each: (each.is_judged, self._allowance(account, each) - self._seconds(account, each)))
        for excess in excesses:
            taken = min(units, excess.units)
            units -= taken
            excess.units -= taken
            has_ended = taken and not excess.units
            is_timed = self.life.shop.is_watched and excess.cause in SALES
            if has_ended and is_timed and not excess.is_judged:
                self._judge(account, sighting.card, excess, self._seconds(account, excess), "was on sale for")
        return [excess for excess in excesses if excess.units]

    def _judge(self, account, card, excess, seconds, words):
        excess.is_judged = True
        allowance = self._allowance(account, excess)
        if excess.cause in SALES:
            self.seconds.append(seconds)
        if seconds <= allowance:
            return
        is_slight = excess.cause in SALES and seconds <= allowance + _TOLERATED_DELAY
        self._slightly_late += is_slight
        detail = f"It {words} {seconds:.1f} s, where {allowance} s are allowed."
        self.fault(f"{excess.cause}: {'late' if is_slight else 'left on sale'}", detail, account, card)

    def _allowance(self, account, excess):
        if excess.cause in (*SALES, WRITE):
            # Any write offers a copy too many while the card's order at Mana Pool waits for the next poll.
            also_sold_there = any(
                order.account == "manapool" and -_SLOW < order.placed_at - excess.since < _QUICK
                for order in excess.card.orders
            )
            must_be_polled_for = (excess.cause == "manapool" or also_sold_there) and not self.life.shop.has_webhook
            pace_is_used_up = self.life.network.pace_used_up_until > excess.since
            needs_the_pace = "manapool" in (account, excess.cause)
            return _SLOW if must_be_polled_for or (needs_the_pace and pace_is_used_up) else _QUICK
        if self.troubles.since(excess.since, Kind.MASS_CHANGE):
            return _MASS_ALLOWANCE
        return _OTHER_ALLOWANCES.get(excess.cause, MINUTE)

    def _seconds(self, account, excess):
        return seconds_outside(self._stops(account, excess), excess.since, self.now)

    def _stops(self, account, excess):
        """The spans in which cardsync couldn't learn of the sale, or couldn't reach the listing."""
        source = _VENDOR_OF.get(excess.cause, excess.cause)
        spans = []
        for trouble in self.troubles.since(excess.since - _RECOVERY, *_STOPS_THE_COUNT, *_STOPS_IT_AT_A_VENDOR):
            hides_the_sale = trouble.vendor in (None, source)
            hides_the_listing = trouble.vendor == account and trouble.kind != Kind.LATE_ORDERS
            # A write for one sale leaves a copy too many for as long as another order of the card doesn't show.
            hides_another_order = any(
                order.account == trouble.vendor and trouble.start - _SLOW <= order.changed_at < trouble.end
                for order in excess.card.orders
            )
            recovery = _RECOVERY if trouble.vendor or trouble.kind == Kind.WRONG_CLOCK else 0
            if hides_the_sale or hides_the_listing or hides_another_order:
                spans.append((trouble.start, trouble.end + recovery))
        return spans
