"""What a plan is made from: the snapshot, the account's rules, and a limit for everything that has gone wrong."""

import hashlib
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.stores.limits import EVERY_LISTING, Cause, Limit
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.baseline import Baseline, Position
from cardsync.listings.names import listing_names
from cardsync.listings.news import News
from cardsync.listings.offer import OfferRules, bare_rules
from cardsync.listings.rule_reader import RuleReader
from cardsync.settings.account import Account
from cardsync.stock.freshness import require_fresh
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

STOPS = (Cause.STOPPED, Cause.CUTS_STOPPED)
# Each of these is about one write, and binds only while the plan has that write.
_ABOUT_A_WRITE = (Cause.STEEP_CUT, Cause.APPROVED_CUT, Cause.REJECTED)
_ABOUT_ORDERS = (Cause.ORDERS_UNREAD, Cause.UNREADABLE_ORDER)
WATCHER_IS_BEHIND = "The watcher is still reading them, or its vendor has not answered lately."
_NO_SNAPSHOT = "There is no snapshot to go by until the next sync, so only sold cards come off."


@dataclass(frozen=True)
class Facts:
    snapshot: Snapshot | None
    """None where none can be used."""
    follows: str | None
    """The snapshot that later corrections go by."""
    rules: OfferRules | None
    limits: Sequence[Limit]
    """Those in force, by the names of this account's listings."""

    @property
    def binding(self) -> list[Limit]:
        """The limits that apply to their listings whatever the plan has for them."""
        return [limit for limit in self.limits if limit.cause not in _ABOUT_A_WRITE]

    @property
    def for_all(self) -> list[Limit]:
        return [limit for limit in self.limits if limit.is_for_all]

    @property
    def position(self) -> Position:
        # The plans themselves store these two, so neither is ever news to them.
        not_news = [Cause.STEEP_CUT, Cause.REJECTED]
        if self.follows is None:
            not_news.append(Cause.NO_STOCK)
        return Position(self.follows, {key_of(limit) for limit in self.limits if limit.cause not in not_news})

    def with_cause(self, *causes: Cause) -> list[Limit]:
        return [limit for limit in self.limits if limit.cause in causes]

    def plus(self, limits: Collection[Limit]) -> "Facts":
        return replace(self, limits=[*self.limits, *limits])

    def less(self, limits: Collection[Limit]) -> "Facts":
        lifted = set(limits)
        return replace(self, limits=[limit for limit in self.limits if limit not in lifted])

    def without_stock(self, reason: str) -> "Facts":
        return replace(self, snapshot=None).plus([Limit(Cause.NO_STOCK, reason)])

    def without_rules(self, account: Account, error: CardsyncError) -> "Facts":
        reason = f"{error} Until that is corrected, no price changes, and quantities only fall."
        return replace(self, rules=bare_rules(account.selection)).plus([Limit(Cause.NO_RULES, reason)])


def key_of(limit: Limit) -> str:
    """A text that changes when the limit's effect does. It ends with the listing's name."""
    effect = f"{limit.cause} {limit.subject} {limit.most} {limit.price_cents}"
    return f"{hashlib.sha256(effect.encode()).hexdigest()[:8]} {limit.listing}"


def listing_in(key: str) -> str:
    return key.partition(" ")[2]


def gather_facts(
    job: Job[Client],
    baseline: Baseline,
    snapshot: Snapshot | None,
    news: News,
    reader: RuleReader,
    earlier: Facts | None = None,
) -> Facts:
    """The facts as that look at the ledger shows them. It calls no vendor, and goes on from the `earlier` ones."""
    limits = [limit for limit in news.limits[job.name] if limit.cause not in _ABOUT_ORDERS]
    limits += _limits_from_orders(job, news)
    if baseline.record is None:
        job.require_current_settings()
    if job.mistake:
        limits.append(Limit(Cause.OLD_SETTINGS, job.mistake))
    followed = baseline.record.snapshot_id if baseline.record else None
    # A stop that has nothing to send also ends the following of the last export, and the ledger learns that last.
    if earlier:
        followed = earlier.follows
    facts = Facts(None, followed, None, limits)

    # The shop goes on selling at the counter while it is closed online, so its last export is no use afterwards.
    if facts.with_cause(Cause.CLOSED) and baseline.record:
        return replace(facts, follows=None)
    if snapshot is None:
        return facts.without_stock(_NO_SNAPSHOT)
    if problem := _why_unusable(job, baseline, snapshot):
        return facts.without_stock(problem)

    facts = replace(facts, snapshot=snapshot, follows=snapshot.snapshot_id)
    if earlier and earlier.rules:
        return replace(facts, rules=earlier.rules).plus(earlier.with_cause(Cause.NO_RULES))
    try:
        rules = reader.rules(job, snapshot)
    except LedgerUnavailable:
        raise
    except CardsyncError as error:
        # Before the first sync nothing is on sale, so there is nothing to protect.
        if baseline.record is None:
            raise
        log.error("%s", error)
        return facts.without_rules(job.account, error)
    return replace(facts, rules=rules)


def require_usable(job: Job[Client], snapshot: Snapshot) -> None:
    if snapshot.unusable:
        raise CardsyncError(f"The snapshot of {snapshot.origin} was {snapshot.unusable}. Start a new run.")
    require_fresh(job.account.max_age_hours, snapshot.origin, snapshot.taken_at, job.clock.now())


def _why_unusable(job: Job[Client], baseline: Baseline, snapshot: Snapshot) -> str | None:
    try:
        require_usable(job, snapshot)
    except CardsyncError as error:
        return str(error)
    if snapshot.was_dated_back:
        return f"The clock has been set back since {snapshot.origin} was read, so it must be read again."
    if baseline.is_outdated(snapshot):
        return f"{snapshot.origin} is older than an export that was already sent."
    return None


def _limits_from_orders(job: Job[Client], news: News) -> Iterator[Limit]:
    """What it means for this account's listings that some account's orders are not all known."""
    problems = {}
    for account, limits in news.limits.items():
        problems[account] = [limit for limit in limits if limit.cause in _ABOUT_ORDERS]
    for account in news.overdue:
        problems[account].append(Limit(Cause.ORDERS_UNREAD, WATCHER_IS_BEHIND))
    for account, settings in job.inventory.accounts.items():
        if not isinstance(settings, Account):
            problems[account] = [Limit(Cause.ORDERS_UNREAD, settings.message), *problems[account]]

    for account, its in problems.items():
        is_own = account == job.name
        unread = next((each for each in its if each.is_for_all), None)
        if unread:
            cause = Cause.OWN_ORDERS_UNREAD if is_own else Cause.ORDERS_UNREAD
            yield Limit(cause, f"The orders of {account} could not be read. {unread.reason}", subject=account)

        # An order names these cards, and doesn't show how many of each have sold.
        unreadable = [each for each in its if each.listing != EVERY_LISTING]
        names = listing_names(job, {each.listing for each in unreadable})
        for each in unreadable:
            if is_own:
                yield structs.replace(each, listing=names[each.listing], cause=Cause.OWN_ORDERS_UNREAD)
            else:
                yield structs.replace(each, listing=names[each.listing], most=0)
