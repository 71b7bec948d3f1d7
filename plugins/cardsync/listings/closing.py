"""Closing an account, as for a holiday, and reopening it. That is only a limit: the next sync does the rest."""

from datetime import datetime

from cardsync.accounts.journal import Closure, Journal
from cardsync.errors import CardsyncError
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores


def set_closed(stores: Stores, files: Files, person: str, now: datetime, *, closed: bool) -> None:
    """Doing it twice does no harm. It is in the journal too, so that a restored ledger doesn't reopen the shop."""
    account = stores.listings.account
    if stores.listings.baseline() is None:
        raise CardsyncError(f"{account} has never been synced, so it has no listings of cardsync's to take off.")
    decision = "closed the account" if closed else "reopened the account"
    with (
        Journal(stores, files).recording(Closure(closed, now)),
        stores.decisions.recording(decision, account, person, now),
    ):
        stores.limits.set_closed(closed)
