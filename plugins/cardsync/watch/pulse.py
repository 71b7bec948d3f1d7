"""All of a watcher's loops share one look at the ledger, so an idle watcher is cheap."""

from datetime import timedelta
from threading import Lock

from cardsync.clock import Clock, has_passed
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.listings.news import News, read_news
from cardsync.settings.config import InventoryConfig

# This is how long news from another process can take. The watcher's own loops tell theirs at once.
_LOOK_EVERY = timedelta(seconds=1)


class Pulse:
    def __init__(self, inventory: InventoryConfig, ledger: Ledger, clock: Clock) -> None:
        self._inventory = inventory
        self._stores = Stores(ledger, next(iter(inventory.accounts)))
        self._clock = clock
        self._lock = Lock()
        self._news: News | None = None
        self._read_at = clock.now()

    def read(self) -> News:
        with self._lock:
            now = self._clock.now()
            if self._news is None or has_passed(_LOOK_EVERY, self._read_at, now):
                self._news = read_news(self._stores, self._inventory, now, is_watched=True)
                self._read_at = now
            return self._news

    def expire(self) -> None:
        with self._lock:
            self._news = None
