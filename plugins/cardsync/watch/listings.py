"""Runs the sync's loop for one account whenever the ledger has news for it."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from queue import SimpleQueue

from cardsync import metrics
from cardsync.accounts.identity import verify_identity
from cardsync.clock import Clock, has_passed
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listings.converge import Converge
from cardsync.listings.drafts import Options
from cardsync.listings.facts import STOPS
from cardsync.listings.news import News
from cardsync.listings.rule_reader import RuleReader
from cardsync.listings.sync import guard_tripped, why_red
from cardsync.watch.loop import Loop, OpenJob
from cardsync.watch.pulse import Pulse
from cardsync.watch.shopify import PatchLoop

log = logging.getLogger(__name__)

# Whoever reads the orders or the stock reports these.
_UNREAD = (Cause.NO_STOCK, Cause.STOCK_UNREAD, Cause.ORDERS_UNREAD, Cause.OWN_ORDERS_UNREAD)
_TOLD_ELSEWHERE = (Cause.CLOSED, Cause.OLD_SETTINGS, *_UNREAD, *STOPS)
_STOCK_UNREAD = Limit(Cause.STOCK_UNREAD, "Shopify can't be read, so the counter may have sold more than is known.")
_CATCHING_UP = Limit(Cause.STOCK_UNREAD, "The watcher is catching up with what has changed in Shopify.")
# Each look-up downloads the marketplace's catalog, so the new cards of a few minutes share one.
_LOOK_UP_EVERY = timedelta(minutes=5)
# A long push at Mana Pool's pace makes plans for sold cards, and only after it one for the cards that were looked up.
_PLANNED_WITHIN = timedelta(hours=1)
_WAIT_FOR_RULES_SECONDS = 2


@dataclass(frozen=True)
class _Outlook:
    news: News
    limits: list[Limit]
    """Those that only the watcher knows of."""


class ListingLoop(Loop):
    interval = 0.1

    def __init__(self, name: str, open_job: OpenJob, clock: Clock, pulse: Pulse, live_stock: PatchLoop | None) -> None:
        super().__init__(open_job, clock)
        self._name = name
        self._live_stock = live_stock
        self._pulse = pulse
        self._rules = RuleReader(_WAIT_FOR_RULES_SECONDS)
        self._dealt_with: _Outlook | None = None
        """What the listings are known to be right for."""
        self._matched_skus = SimpleQueue[str]()
        self.look_ups = 0
        self.lag: timedelta | None = None
        """How long the last change took, from being noticed to being sent."""

    def note_look_up(self, skus: Collection[str]) -> None:
        """Another loop has asked the catalog for these SKUs' products."""
        if not skus:
            return
        for sku in skus:
            self._matched_skus.put(sku)
        self.look_ups += 1

    def look(self) -> object:
        return self._outlook(), self._dealt_with, self.look_ups

    def work(self) -> None:
        """Send the account's changes, but nothing before its first sync, since going live is a person's decision."""
        has_news = self._outlook() != self._dealt_with or not self._matched_skus.empty()
        if not (has_news or self.problem):
            return
        job = self.job
        if job.stores.listings.baseline() is None:
            return
        verify_identity(job)
        self._rules.expire()
        # A full sync that has the lease runs the same loop, and sees the same news.
        with job.lease("listings", patience=timedelta(0)) as lease:
            loop = Converge(job, lease, Options(watched=True), self._rules, more_limits=self._limits)
            newly_matched = [self._matched_skus.get() for _ in range(self._matched_skus.qsize())]
            loop.resume(skus=newly_matched)
            result = loop.run()
        self._pulse.expire()

        if result.writes and self.behind_since:
            self.lag = self.clock.now() - self.behind_since
            metrics.timing("watch.lag", self.lag, account=job.name)
            log.info("%s: sent %d changes in %.1f s.", job.name, result.writes, self.lag.total_seconds())
        problem = why_red(result, but=_TOLD_ELSEWHERE)
        if result.failures:
            raise CardsyncError(problem)
        # Someone may mend the rule file at any moment, and looking again asks nothing of the vendor.
        if problem:
            raise TemporaryError(problem)
        if result.stopped:
            raise guard_tripped(job, result.stopped, "The guard stopped a change that the watcher had planned.")
        assert result.news
        own_limits = [limit for limit in result.limits if limit.cause == Cause.STOCK_UNREAD]
        self._dealt_with = _Outlook(result.news.for_account(self._name), own_limits)

    def _outlook(self) -> _Outlook:
        news = self._pulse.read().for_account(self._name)
        # A late poll of orders only holds writes back, so its being late gives this loop nothing to send. Its end
        # does, if the last plan was made while it was late.
        known = self._dealt_with.news.overdue if self._dealt_with else []
        overdue = [account for account in news.overdue if account in known]
        return _Outlook(replace(news, overdue=overdue), self._limits())

    def _limits(self) -> list[Limit]:
        stock = self._live_stock
        if stock and stock.problem:
            return [_STOCK_UNREAD]
        # After a restore, a long stop or a mass change, a patched snapshot looks new, and still has old rows.
        if stock and stock.is_catching_up:
            return [_CATCHING_UP]
        return []


class CatalogLoop(Loop):
    """Finds the marketplace's product for each card that is new in a live shop. That is too slow for the other loop."""

    interval = 30.0

    def __init__(self, open_job: OpenJob, clock: Clock, listings: ListingLoop) -> None:
        super().__init__(open_job, clock)
        self._listings = listings
        self._looked_up_at: datetime | None = None

    def look(self) -> object:
        # After a look-up that failed, the same cards are work again.
        return self._due(), self._looked_up_at

    def _due(self) -> list[str]:
        catalog = self.job.marketplace.catalog
        is_too_soon = self._looked_up_at and not has_passed(_LOOK_UP_EVERY, self._looked_up_at, self.clock.now())
        if not catalog or is_too_soon:
            return []
        return catalog.awaiting_a_look_up()

    def work(self) -> None:
        job = self.job
        catalog = job.marketplace.catalog
        baseline = job.stores.listings.baseline()
        if not (catalog and baseline):
            return
        # The last run may have ended between finding a card's product and listing it.
        if not self.has_worked:
            last_planned_at = job.stores.listings.plan(baseline.plan_id).made_at
            self._listings.note_look_up(catalog.skus_looked_up_since(last_planned_at - _PLANNED_WITHIN))
        names = self._due()
        if not names:
            return
        skus = catalog.skus_under(names)
        self._looked_up_at = self.clock.now()
        catalog.look_up_cards()
        self._listings.note_look_up(skus)
        # A job asks the catalog only once.
        self.close()
