"""Keeps one account's orders read: new ones by polling or at once after a webhook, and older ones now and then."""

from datetime import datetime, timedelta

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.clock import Clock, has_passed
from cardsync.errors import CardsyncError
from cardsync.orders.ingest import list_unread_orders, read_listed_order
from cardsync.orders.polling import Poller, poll_interval
from cardsync.orders.summaries import Row
from cardsync.reconcile.follow_ups import read_named_orders
from cardsync.stock.orders import note_orders_checked, noting_a_failure, unreadable_order
from cardsync.stock.tracking import Tracker
from cardsync.vendors.client import Client
from cardsync.watch.loop import Loop, OpenJob

_NOTE_THE_CHECK_EVERY = timedelta(seconds=40)
_LIST_OLD_ORDERS_EVERY = timedelta(minutes=5)


class NewOrderLoop(Loop):
    """Finds the new orders, so its `problem` means that the account's sales are unknown."""

    def __init__(self, open_job: OpenJob, clock: Clock, *, has_webhook: bool) -> None:
        super().__init__(open_job, clock)
        self._has_webhook = has_webhook
        # A look for webhooks costs a transaction, and a look at the clock costs nothing.
        self.interval = 1.0 if has_webhook else 0.1
        self._poller = Poller()
        self._checked_at: datetime | None = None
        """When it last told the ledger that it has every new order."""
        self._polled_at: datetime | None = None
        """None while a poll is due."""
        self._polls = 0
        self._named: set[str] = set()
        """The orders that webhooks have named, and that haven't been read since."""
        self._unreadable: str | None = None
        self.stored_at: datetime | None = None
        """When it last had an answer to store."""

    def look(self) -> object:
        now = self.clock.now()
        is_due = self._polled_at is not None and has_passed(poll_interval(self.job.client), self._polled_at, now)
        if is_due:
            self._polled_at = None
            self._polls += 1
        if self._has_webhook:
            self._named = set(self.job.stores.webhooks.unhandled())
        return self._polls, self._named

    def work(self) -> None:
        try:
            with noting_a_failure(self.job.stores):
                self._read_orders()
        except BaseException:
            self._checked_at = None
            raise
        self._note_checked()
        # The poll itself has worked, even if an order that can't be read is raised below.
        self.has_worked = True
        # A person may have dealt with that order since.
        if self._unreadable:
            self._unreadable = unreadable_order(self.job)
        if self._unreadable:
            raise CardsyncError(self._unreadable)

    def close(self) -> None:
        super().close()
        # The connection may lead to another store when it is opened again, which only a full read checks.
        self._poller = Poller()

    def _read_orders(self) -> None:
        """Make all of this loop's requests."""
        job = self.job
        if self._named:
            verify_identity(job)
            with job.client.urgently():
                read_named_orders(job, self._note_stored)
        if self._polled_at is None:
            began_at = self.clock.now()
            self._poller.poll(job, self._note_stored)
            self._polled_at = began_at

    def _note_checked(self) -> None:
        if self._checked_at is None or has_passed(_NOTE_THE_CHECK_EVERY, self._checked_at, self.clock.now()):
            note_orders_checked(self.job)
            self._checked_at = self.clock.now()
            self.tell_the_others()

    def _note_stored(self) -> None:
        self.stored_at = self.clock.now()
        _update_own_holds(self.job)
        self.tell_the_others()
        self._unreadable = unreadable_order(self.job)


class OldOrderLoop(Loop):
    """Reads the shipments and refunds that a list of summaries shows, one order in a step."""

    interval = 10.0

    def __init__(self, open_job: OpenJob, clock: Clock) -> None:
        super().__init__(open_job, clock)
        self._listed_at: datetime | None = None
        self._unread: list[Row] = []

    def look(self) -> object:
        return self._listed_at, self._is_time_to_list(), len(self._unread)

    def work(self) -> None:
        if not (self._unread or self._is_time_to_list()):
            return
        verify_identity(self.job)
        if self._is_time_to_list():
            self._unread = list_unread_orders(self.job)
            self._listed_at = self.clock.now()
        if self._unread:
            # An order that can't be read now holds up no other, and the next list has it again.
            row = self._unread.pop(0)
            read_listed_order(self.job, row)
            _update_own_holds(self.job)

    def _is_time_to_list(self) -> bool:
        return self._listed_at is None or has_passed(_LIST_OLD_ORDERS_EVERY, self._listed_at, self.clock.now())


def _update_own_holds(job: Job[Client]) -> None:
    Tracker(job, job.name, job.account).follow_changes()
