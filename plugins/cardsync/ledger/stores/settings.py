"""The last good settings, for a worker that has no copy of its own."""

from datetime import datetime

from cardsync.ledger.database import Ledger
from cardsync.ledger.statements import upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import settings
from cardsync.settings.last_good import Copy


class SettingsStore(Store):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, "(all)")

    def last_good(self) -> Copy | None:
        return self._first(Copy, self._select(settings, "text", "kept_at"))

    def keep(self, text: str, now: datetime) -> None:
        with self._write() as db:
            upsert(db, settings, {"account": self.account, "text": text, "kept_at": now})
