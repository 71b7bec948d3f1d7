"""What follows a sale and is less urgent than the listings: writing it back, looking for oversells, and tidying up."""

from datetime import timedelta

from cardsync.clock import Clock
from cardsync.commands.write_back import write_back
from cardsync.errors import CardsyncError
from cardsync.listings.thinning import thin_files
from cardsync.stock.review import review_stock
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

    def look(self) -> object:
        reading = self._pulse.read()
        return reading.stock_revision, reading.snapshot_id

    def work(self) -> None:
        review_stock(self.job)
        thin_files(self.job, most_snapshots=None)
