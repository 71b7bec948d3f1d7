"""Brings an inventory's two tables up to date, after the listings have been sent and outside their lease."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain

import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.card_tables.arrays import with_other_amounts
from cardsync.card_tables.listings import Sources, account_rows, with_their_listings
from cardsync.card_tables.shelf import Shelf
from cardsync.card_tables.stock import add_cards, update_stock
from cardsync.card_tables.writer import Writer, changes_to
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.files import FileLost
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.limits import Limit
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings.news import News, read_news
from cardsync.listings.rule_reader import RuleReader
from cardsync.memory import fewer_collections
from cardsync.settings.account import Account
from cardsync.stock.differences import between_snapshots
from cardsync.stock.orders import is_watched, job_of
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# Another account's sync may be filling the tables for the first time.
_A_TASKS_PATIENCE = timedelta(minutes=5)
_WAIT_FOR_RULES_SECONDS = 30


@dataclass(frozen=True, eq=False)
class _Seen:
    """What the tables were last made from."""

    snapshot: Snapshot
    held: Collection[tuple[str, int]]
    limits: set[Limit]
    overdue: Collection[str]
    listings: dict[str, pa.Table]
    """Each account's `Sources.amounts`."""
    marks: set[str | None]


@dataclass
class Keeper:
    """Its first update compares every row. Later ones look only at the cards that something has happened to."""

    patience: timedelta
    only_in_full: str | None = None
    """With this account's name, the others' rows are looked at only where the stock has changed."""
    _seen: _Seen | None = None
    _readers: dict[str, RuleReader] = field(default_factory=dict)

    def forget(self) -> None:
        self._seen = None

    @fewer_collections()
    def update(self, job: Job[Client]) -> None:
        with Lease(job.ledger, job.inventory.name, "tables", job.clock, self.patience) as lease:
            self._update(job, Writer(job, lease))

    def _update(self, job: Job[Client], writer: Writer) -> None:
        store = job.stores.card_tables
        accounts = job.inventory.accounts
        seen = self._seen
        # Should this update fail halfway, the next one compares every row.
        self._seen = None
        # A sync has written the tables since, or the ledger was restored.
        if seen and seen.marks != store.marks(accounts):
            seen = None
        if seen is None:
            _drop_what_was_removed(job)

        news = read_news(job.stores, job.inventory, job.clock.now(), is_watched=is_watched(job))
        if news.snapshot_id is None:
            return
        shelf = Shelf.read(job, job.stores.snapshots.get(news.snapshot_id))
        skus = _with_other_stock(job, seen, shelf) if seen else None
        restocked = update_stock(job, writer, shelf, skus)

        listings = {}
        for name, settings in accounts.items():
            is_anothers_task = self.only_in_full not in (None, name)
            is_a_bystander = is_anothers_task and not store.listings(name).is_empty()
            if not isinstance(settings, Account):
                continue
            if is_a_bystander and not restocked:
                continue
            with _unless_it_fails(name), job_of(job, name) as seller:
                sources = Sources(seller, shelf, news)
                to_update = restocked if is_a_bystander else _concerned(sources, seen, skus)
                self._update_listings(sources, writer, to_update)
                listings[name] = sources.amounts
        held = set(shelf.available.held.items())
        self._seen = _Seen(shelf.snapshot, held, _limits_in(news), news.overdue, listings, store.marks(accounts))

    def _update_listings(self, sources: Sources, writer: Writer, skus: Collection[str] | None) -> None:
        job = sources.job
        if skus is not None:
            if not skus:
                return
            skus = with_their_listings(job, skus)
        reader = self._readers.setdefault(job.name, RuleReader(_WAIT_FOR_RULES_SECONDS))
        reader.expire()
        wanted = account_rows(sources, reader, skus)
        part = job.stores.card_tables.listings(job.name)
        changes = changes_to(part, wanted.rows, skus)
        if wanted.without_a_row is not None:
            add_cards(job, writer, wanted.without_a_row)
        writer.replace(part, changes.rows)
        writer.delete(part, changes.gone)


@contextmanager
def then_updating_tables(job: Job[Client], *, wanted: bool = True) -> Iterator[None]:
    """Update the tables after a task's work, even if that failed. Trouble with them is only logged."""

    def update() -> None:
        if wanted:
            with suppress(LedgerUnavailable), _unless_it_fails(job.inventory.name):
                Keeper(_A_TASKS_PATIENCE, only_in_full=job.name).update(job)

    try:
        yield
    except LedgerUnavailable:
        raise
    except (CardsyncError, RetryLater):
        # Whatever goes wrong here must not hide why the task failed.
        try:
            update()
        except Exception:
            log.exception("The tables of cards could not be updated.")
        raise
    update()


@contextmanager
def _unless_it_fails(whose: str) -> Iterator[None]:
    """One account's lost file or broken connection is for its own runs to report, and holds up no other."""
    try:
        yield
    except LedgerUnavailable:
        raise
    except (CardsyncError, RetryLater) as error:
        log.warning("The tables of cards could not be updated for %s. The next run tries again. %s", whose, error)


def _drop_what_was_removed(job: Job[Client]) -> None:
    inventory = job.inventory
    their_snapshots = (job.stores.snapshots.latest([name]) for name in inventory.others)
    inventories = {inventory.name, *(each.inventory for each in their_snapshots if each)}
    job.stores.card_tables.keep_only({*inventory.accounts, *inventory.others}, inventories)


def _with_other_stock(job: Job[Client], seen: _Seen, shelf: Shelf) -> set[str] | None:
    """The SKUs whose rows or holds have changed, or None if that can't be told."""
    try:
        skus = between_snapshots(job, seen.snapshot, shelf.snapshot).skus
    except FileLost:
        return None
    held_now = set(shelf.available.held.items())
    held_otherwise = {sku for sku, _ in held_now.symmetric_difference(seen.held)}
    return skus | held_otherwise


def _concerned(sources: Sources, seen: _Seen | None, with_other_stock: set[str] | None) -> set[str] | None:
    """The SKUs and listings whose rows may have changed, or None if any may."""
    name = sources.job.name
    if seen is None or with_other_stock is None or name not in seen.listings:
        return None
    came_or_went = seen.limits ^ _limits_in(sources.news)
    if seen.overdue != sources.news.overdue or any(limit.is_for_all for limit in came_or_went):
        return None
    relisted = with_other_amounts(seen.listings[name], sources.amounts)
    return with_other_stock | relisted | {limit.listing for limit in came_or_went}


def _limits_in(news: News) -> set[Limit]:
    return set(chain.from_iterable(news.limits.values()))
