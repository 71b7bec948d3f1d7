"""Takes each request to the sandbox in simulated time, through whatever outage its vendor has."""

from collections import deque

from cardsync_sandbox import Fault
from tests.model.life.troubles import Kind

# Mana Pool's default pace is 20 requests a minute, and an update needs two of them at once.
_FULL_PACE = 19
_PACE_SECONDS = 61


class Network:
    def __init__(self, box, timeline, troubles, dice, on_request):
        self._timeline = timeline
        self._troubles = troubles
        self._dice = dice
        self._on_request = on_request
        self._vendors = {"snapcaster": box.snapcaster, "manapool": box.manapool, "shopify": box.shopify}
        self._sent_to_manapool = deque(maxlen=_FULL_PACE)
        self.pace_used_up_until = -1

    def carry(self, url, timeout, send):
        name = next(name for name, vendor in self._vendors.items() if url.startswith(vendor.url))
        vendor = self._vendors[name]
        self._count(name)
        # The request takes effect part of the way through, so a card can sell on either side of that moment.
        seconds = self._dice.uniform(0.2, 0.8)
        way_there = seconds * self._dice.uniform(0.2, 0.8)
        self._timeline.sleep(way_there)
        self._meet_outage(name, timeout)
        try:
            return send()
        finally:
            for request in vendor.requests:
                self._on_request(name, request)
            vendor.requests.clear()
            self._vendors["snapcaster"].writes.clear()
            self._timeline.sleep(seconds - way_there)

    def _count(self, name):
        if name != "manapool":
            return
        sent = self._sent_to_manapool
        sent.append(self._timeline.seconds)
        if len(sent) == _FULL_PACE:
            self.pace_used_up_until = sent[0] + _PACE_SECONDS

    def _meet_outage(self, name, timeout):
        outage = next((each for each in self._troubles.current(Kind.OUTAGE) if each.vendor == name), None)
        if outage is None:
            return
        if outage.detail == "hangs":
            self._timeline.sleep(min(timeout, outage.end - self._timeline.seconds))
            raise TimeoutError
        if outage.detail == "is down":
            self._vendors[name].inject(Fault("status", status=503))
        elif self._dice.random() < 0.5:
            self._vendors[name].inject(Fault("drop_after"))
