"""Reads an account's rules in a thread of its own, since a query or a bucket may hang just when a card has sold."""

from threading import Thread

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.offer import OfferRules, rules_of
from cardsync.vendors.client import Client


class RuleReader:
    def __init__(self, patience: float | None = None) -> None:
        """After `patience` seconds, the rules that were read last stand in for those that are still being read."""
        self._patience = patience
        self._thread: Thread | None = None
        self._is_current = False
        self._by_currency: dict[str | None, OfferRules | Exception] = {}

    def expire(self) -> None:
        """Someone may have edited the rules since they were read."""
        self._is_current = False

    def rules(self, job: Job[Client], snapshot: Snapshot) -> OfferRules:
        is_wanted = not self._is_current or snapshot.currency not in self._by_currency
        is_under_way = self._thread is not None and self._thread.is_alive()
        if is_wanted and not is_under_way:
            self._thread = Thread(target=self._read, args=(job, snapshot), daemon=True)
            self._thread.start()
            self._thread.join(self._patience)
        self._is_current = True

        found = self._by_currency.get(snapshot.currency)
        if found is None:
            raise CardsyncError("A file or query that `pricing` or `selection` names has not answered yet.")
        if isinstance(found, Exception):
            raise found
        return found

    def _read(self, job: Job[Client], snapshot: Snapshot) -> None:
        found: OfferRules | Exception
        try:
            found = rules_of(job.name, job.inventory, snapshot.origin, snapshot.currency, job.connections)
        except Exception as error:
            found = error
        self._by_currency[snapshot.currency] = found
