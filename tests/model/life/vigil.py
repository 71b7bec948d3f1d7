"""Decides when the watcher is awake, and when the judges may hold it to its deadlines.

It is awake around each event, while it is at work, and while a sale, a draft or a price is timed. Otherwise it
dozes. While anything is amiss it is stirred at growing intervals, and a deadline is checked only at the end of such a
stir, so that nothing is ever late only because the watcher dozed.
"""

from tests.model.life.timeline import DAY, MINUTE
from tests.model.life.troubles import Kind

# Seconds after the last event. They fall just after the deadlines and timers of one, five, ten and fifteen minutes.
_STIRS = (31, 63, 185, 335, 625, 695, 915, 1300)
_STIR_SECONDS = 5
_AFTER_AN_EVENT = 3
_AFTER_WORK = 2
_NUDGE_EVERY = 15
# A watcher that never stops working must still let the day go by.
_LONGEST_WORK = 25 * MINUTE
_MAY_NEED_AN_ALERT = (Kind.OUTAGE, Kind.WRONG_CLOCK, Kind.BROKEN_RULES, Kind.BROKEN_SETTINGS, Kind.BROKEN_EXPORT)


class Vigil:
    def __init__(self, life):
        self._life = life
        self._timeline = life.timeline
        self._event_at = 0
        self._stirs = []
        self._resting = None

    @property
    def was_awake_lately(self):
        return self._timeline.seconds - self._timeline.awake_until < MINUTE

    def stir(self):
        """Something has happened."""
        self._event_at = self._timeline.seconds
        self._stirs = [self._event_at + seconds for seconds in _STIRS]
        self._timeline.rouse(_AFTER_AN_EVENT)
        if self._resting:
            self._timeline.wake(self._resting)

    def note_work(self):
        if self._timeline.seconds - self._event_at < _LONGEST_WORK:
            self._timeline.rouse(_AFTER_WORK)

    def keep(self):
        timeline = self._timeline
        judges = self._life.judges
        while True:
            is_timing_a_card = judges.exposure.is_timing_a_sale() or judges.exposure.is_timing_a_change_of_status()
            if is_timing_a_card or judges.price.is_timing_a_rise():
                timeline.rouse(1.5)
            if self._stirs and timeline.seconds >= self._stirs[0]:
                del self._stirs[0]
                self._review_if_amiss()
            elif not self._stirs:
                self._rest(DAY)
            elif judges.is_waiting and self._life.troubles.current(Kind.RUSH, Kind.MASS_CHANGE):
                self._nudge()
            elif judges.exposure.is_waiting or judges.price.is_timing_a_rise():
                self._rest(1)
            else:
                self._rest(self._stirs[0] - timeline.seconds + 0.001)

    def _review_if_amiss(self):
        life = self._life
        is_the_first = len(self._stirs) == len(_STIRS) - 1
        has_had_trouble = life.troubles.since(self._timeline.seconds - 2 * MINUTE, *_MAY_NEED_AN_ALERT)
        if not (life.judges.is_waiting or has_had_trouble):
            # An order that changes no listing must still be read before the watcher dozes for hours.
            self._timeline.rouse(2 if is_the_first else 0)
            life.judges.silence.review()
            return
        self._timeline.rouse(_STIR_SECONDS)
        self._timeline.sleep(_STIR_SECONDS)
        self._stay_awake_for_a_sweep()
        self._stay_awake_for_hidden_cards()
        life.judges.review()

    def _stay_awake_for_a_sweep(self):
        """At four locations, a look for changed products takes longer than a stir."""
        while self._life.judges.exposure.is_timing_a_change_of_status():
            self._timeline.rouse(1.5)
            self._timeline.sleep(1)

    def _stay_awake_for_hidden_cards(self):
        """A watcher that has dozed raises nothing until it has caught up, and looks for new cards every 30 s."""
        until = self._timeline.seconds + MINUTE
        while self._timeline.seconds < until and self._life.judges.hidden.has_a_card_due_within(MINUTE):
            self._timeline.rouse(1.5)
            self._timeline.sleep(1)

    def _nudge(self):
        """Long work may wait for a vendor between two steps of a loop, and must not be slept through."""
        is_time = self._timeline.seconds - self._timeline.awake_until > _NUDGE_EVERY
        if is_time:
            self._timeline.rouse(1)
        self._rest(1)

    def _rest(self, seconds):
        self._resting = self._timeline.current
        self._timeline.sleep(seconds)
        self._resting = None
