"""What follows a sale and is less urgent than the listings: writing it back, looking for oversells, and tidying up."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from cardsync.card_tables.keeper import Keeper
from cardsync.clock import Clock
from cardsync.commands.write_back import write_back
from cardsync.errors import CardsyncError
from cardsync.ledger.files import FileLost
from cardsync.listings.thinning import thin_files
from cardsync.stock.review import review_stock
from cardsync.watch.listings import ListingLoop
from cardsync.watch.loop import Loop, OpenJob
from cardsync.watch.pulse import Pulse
from cardsync.watch.shopify import PatchLoop

_TRY_OPEN_COMMANDS_EVERY = timedelta(minutes=1)


class _FollowUp(Loop):
    def __init__(self, open_job: OpenJob, clock: Clock, pulse: Pulse) -> None:
        super().__init__(open_job, clock)
        self._pulse = pulse


class WriteBackLoop(_FollowUp):
    interval = 0.2

    def __init__(self, open_job: OpenJob, clock: Clock, pulse: Pulse, patches: PatchLoop) -> None:
        super().__init__(open_job, clock, pulse)
        self._patches = patches

    def look(self) -> object:
        # A command that is unanswered or deferred must be tried again although no order has changed.
        minute = self.clock.now().timestamp() // _TRY_OPEN_COMMANDS_EVERY.total_seconds()
        return self._pulse.read().stock_revision, minute

    def work(self) -> None:
        try:
            write_back(self.job, self.shop.client)
        except CardsyncError:
            self._patches.read_write_backs_again()
            raise


class ReviewLoop(_FollowUp):
    interval = 10.0

    def __init__(self, open_job: OpenJob, clock: Clock, pulse: Pulse, live_stock: PatchLoop | None) -> None:
        super().__init__(open_job, clock, pulse)
        self._live_stock = live_stock

    def look(self) -> object:
        reading = self._pulse.read()
        return reading.stock_revision, reading.snapshot_id, self._stock_is_behind()

    def work(self) -> None:
        if not self._stock_is_behind():
            review_stock(self.job)
        thin_files(self.job, most_snapshots=None)

    def _stock_is_behind(self) -> bool:
        """After a restore or a long stop, the snapshot lacks the cards that came in since, and one may have sold."""
        stock = self._live_stock
        return stock is not None and (stock.is_catching_up or not stock.has_tried)


class TablesLoop(_FollowUp):
    """Keeps the tables of cards for all the inventory's accounts. The sales of half a minute share one update."""

    interval = 30.0

    def __init__(self, open_job: OpenJob, clock: Clock, pulse: Pulse, others: Sequence[Loop]) -> None:
        super().__init__(open_job, clock, pulse)
        self._senders = [loop for loop in others if isinstance(loop, ListingLoop)]
        self._keeper = Keeper(patience=timedelta(0))
        self._look_ups_seen = 0

    def look(self) -> object:
        # The news shows that a plan has begun, but not that it has been answered.
        senders = [(loop.is_working, loop.problem) for loop in self._senders]
        return self._pulse.read(), senders, self._look_ups()

    def work(self) -> None:
        # Why a card has no product is no news to the listings, so nothing tells which cards a look-up was about.
        if self._look_ups() != self._look_ups_seen:
            self._look_ups_seen = self._look_ups()
            self._keeper.forget()
        # The loops that plan report a lost snapshot, and the next one is news.
        with suppress(FileLost):
            self._keeper.update(self.job)

    def _look_ups(self) -> int:
        return sum(loop.look_ups for loop in self._senders)
