"""Remembers the alert for a ledger that is down, which the ledger itself can't do."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from cardsync.alerts.due import Notify, audiences
from cardsync.alerts.message import Alert
from cardsync.errors import TemporaryError
from cardsync.ledger.files import Files
from cardsync.settings.config import Config

log = logging.getLogger(__name__)

_NOTE = "_outages/ledger"


@dataclass(frozen=True)
class LedgerOutage:
    """The note that everyone was told of an outage. It is an empty file, in the first place that takes it.

    Object stores raise errors of their own. Whatever a place raises is ignored, so that it can't cost anyone an alert.
    """

    places: Sequence[Files]
    config: Config
    notify: Notify

    def report(self, message: str) -> None:
        """Send the alert, unless another task has."""
        advice = "No sold card comes off and no command is sent meanwhile. The next alert comes when it works again."
        if self._noted_in() or not self._tell(Alert("cardsync: the ledger can't be used", f"{message}\n\n{advice}")):
            return
        for place in self.places:
            try:
                place.write(_NOTE, b"")
                return
            except Exception as error:
                log.warning("The alert was sent, but could not be noted, so it may be sent again: %s", error)

    def end(self) -> None:
        """Say that the ledger works again, if its outage was told."""
        places = self._noted_in()
        advice = "Trigger again any DAG that failed meanwhile. One good run catches up."
        if places and self._tell(Alert("cardsync: the ledger works again", advice)):
            for place in places:
                with suppress(Exception):
                    place.delete(_NOTE)

    def _tell(self, alert: Alert) -> bool:
        """Return whether it reached anyone."""
        reached = False
        for audience in audiences(self.config):
            with suppress(TemporaryError):
                self.notify(audience.recipients, alert)
                reached = True
        return reached

    def _noted_in(self) -> list[Files]:
        noted = []
        for place in self.places:
            with suppress(Exception):
                place.read(_NOTE)
                noted.append(place)
        return noted
