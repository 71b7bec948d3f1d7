"""Calls back at every moment where a crash matters: on either side of a request and of a commit."""

from contextlib import contextmanager
from unittest import mock

from cardsync.ledger.database import Ledger
from cardsync.transport.line import Line


@contextmanager
def moments(callback):
    exchange, write = Line.exchange, Ledger.write

    def watched_exchange(self, call):
        what = "read" if call.method == "GET" else "send"
        callback(f"before {what}")
        try:
            return exchange(self, call)
        finally:
            callback(f"after {what}")

    @contextmanager
    def watched_write(self, account, **options):
        with write(self, account, **options) as db:
            yield db
            callback("before commit")
        callback("after commit")

    with mock.patch.object(Line, "exchange", watched_exchange), mock.patch.object(Ledger, "write", watched_write):
        yield


def at_the_nth(kind, count, strike):
    """Strike at that moment of that kind, and at every moment after it: the dead don't tidy up."""

    def callback(moment):
        nonlocal count
        count -= moment.startswith(kind)
        if count <= 0:
            strike()

    return callback
