"""Lets one run at a time push an account's listings or send its commands."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Event, Thread

import sqlalchemy as sa

from cardsync.clock import Clock
from cardsync.errors import RetryLater, TemporaryError
from cardsync.ledger.database import Ledger, LedgerUnavailable
from cardsync.ledger.statements import upsert
from cardsync.ledger.tables import leases

log = logging.getLogger(__name__)

# A killed run's lease lapses before the next run stops waiting for it.
LIFE = timedelta(seconds=40)
PATIENCE = timedelta(seconds=50)
HEARTBEAT_SECONDS = 8
# A lease that runs for longer than this was taken under a clock that was ahead, and would block every later run.
_LONGEST_LIFE = timedelta(minutes=30)

_IS_MINE = (leases.c.account == sa.bindparam("a")) & (leases.c.holder == sa.bindparam("h"))
_RENEW = leases.update().where(_IS_MINE)


class LeaseTaken(RetryLater):
    """Another run had the lease for as long as this one would wait."""


class LeaseLost(TemporaryError):
    pass


class Lease:
    def __init__(self, ledger: Ledger, account: str, name: str, clock: Clock, patience: timedelta = PATIENCE) -> None:
        self._ledger = ledger
        self._account = account
        self._name = name
        self._clock = clock
        self._patience = patience
        self._holder = uuid.uuid4().hex
        self._ended = Event()

    def __enter__(self) -> "Lease":
        deadline = self._clock.now() + self._patience
        while not self._take():
            if self._clock.now() >= deadline:
                raise LeaseTaken(deadline + LIFE, f"Another run is working on {self._account}'s {self._name}")
            self._clock.sleep(0.5)
        self._renewed_at = self._clock.now()
        Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        with suppress(LedgerUnavailable), self._ledger.write(self._account) as db:
            db.execute(leases.delete().where(_IS_MINE), {"a": self._account, "h": self._holder})

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that commits only if the lease is still ours."""
        with self._ledger.write(self._account) as db:
            now = self._clock.now()
            renewal = db.execute(_RENEW, {"a": self._account, "h": self._holder, "expires_at": now + LIFE})
            if not renewal.rowcount:
                raise LeaseLost(
                    f"Another run took over {self._account}'s {self._name}, so this one stopped sending. The other "
                    "run finishes the work, and there is nothing to do."
                )
            yield db
        self._renewed_at = now

    def confirm(self) -> None:
        """Raise LeaseLost unless the lease is ours. One renewed a moment ago can't have lapsed."""
        if abs(self._clock.now() - self._renewed_at) > timedelta(seconds=1):
            with self.write():
                pass

    def _take(self) -> bool:
        key = {"account": self._account, "name": self._name}
        with self._ledger.write(self._account) as db:
            now = self._clock.now()
            is_held = (leases.c.expires_at > now) & (leases.c.expires_at < now + _LONGEST_LIFE)
            if db.scalar(sa.select(leases.c.holder).filter_by(**key).where(is_held)):
                return False
            upsert(db, leases, {**key, "holder": self._holder, "expires_at": now + LIFE})
        return True

    def _keep_alive(self) -> None:
        # A lost lease or ledger isn't raised in this thread. The run meets it at its next write, and stops there.
        while not self._ended.wait(HEARTBEAT_SECONDS):
            with suppress(TemporaryError):
                self.confirm()
