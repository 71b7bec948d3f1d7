"""Reads the orders of every account of an inventory, since a sale on any of them takes from the same shelf."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.orders.ingest import ClockSkew, read_new_orders
from cardsync.orders.polling import poll_interval
from cardsync.settings.account import Account
from cardsync.stock.replay import catch_up
from cardsync.stock.tracking import Tracker
from cardsync.tabular.records import read_records
from cardsync.tabular.sources import find_files
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)


# The watcher beats every few seconds.
_SILENT_FOR = timedelta(seconds=30)
# A vendor that hangs gives no error for minutes, and its sales are unknown meanwhile.
_OVERDUE_AFTER = timedelta(seconds=60)


def read_inventory_orders(
    job: Job[Client], read: Callable[[Job[Client]], object] = read_new_orders, only: Collection[str] | None = None
) -> None:
    """Read the orders of every account, or of these. A failure becomes a limit, so that sold cards still come off."""
    for name, account in job.inventory.accounts.items():
        if not isinstance(account, Account) or (only is not None and name not in only):
            continue
        try:
            with noting_a_failure(Stores(job.ledger, name)), job_of(job, name) as seller:
                verify_identity(seller)
                read(seller)
                note_orders_checked(seller)
        except (LedgerUnavailable, ClockSkew):
            raise
        except RetryLater:
            # Another vendor's daily limit must not keep this account's sold cards on sale.
            if name == job.name:
                raise
        except CardsyncError as error:
            log.error("The orders of %s could not be read. %s", name, error)


@contextmanager
def noting_a_failure(stores: Stores) -> Iterator[None]:
    """If the account's orders can't be read in this block, store the limit that every account's listings heed."""
    try:
        yield
    except LedgerUnavailable:
        raise
    except (CardsyncError, RetryLater) as error:
        stores.limits.add([Limit(Cause.ORDERS_UNREAD, f"{str(error).removesuffix('.')}.")])
        raise


def note_orders_checked(job: Job[Client]) -> None:
    """Record that the ledger has every new order of the account, and by when the watcher must have looked again."""
    due_at = job.clock.now() + 2 * poll_interval(job.client) + _OVERDUE_AFTER
    with job.write(durable=False):
        job.stores.accounts.update(orders_due_at=due_at)
        job.stores.limits.lift([Limit(Cause.ORDERS_UNREAD, "")])


def is_watched(job: Job[Client]) -> bool:
    """Whether a watcher is running, and so keeps every account's orders read."""
    beat = job.stores.runs.last_beat()
    return beat is not None and abs(job.clock.now() - beat.beat_at) < _SILENT_FOR


def unreadable_order(job: Job[Client]) -> str | None:
    """What to do about an order of this account that doesn't even show which cards have sold, if there is one."""
    limits = job.stores.limits.with_cause(Cause.UNREADABLE_ORDER)
    return next((limit.reason for limit in limits if limit.is_for_all), None)


def note_recorded_orders(job: Job[Client]) -> None:
    """Under `stock_drops: on_record`, book the held sales whose orders are in the till's own records."""
    for name, account in _booking_on_record(job).items():
        source = account.orders.records
        held = Stores(job.ledger, name).stock.unreleased_orders()
        if not (source and held):
            continue
        records = read_records(source, connections=job.connections)
        files = find_files(source, job.connections, account.timezone)
        # The till had these orders by the time that it wrote the file.
        seen_at = job.clock.now()
        if files:
            seen_at = min(seen_at, files[-1].version.modified)
        recorded = {each.fields.get("order_id", ""): seen_at for each in records if not each.problem}
        booked = [order_id for order_id in held if order_id in recorded]
        Tracker(job, name, account).follow(booked, recorded)


def catch_up_with_records(job: Job[Client]) -> None:
    """Under `on_record`, look at the till's records before a snapshot is taken, so that the snapshot is the newer."""
    if _booking_on_record(job) and job.stores.listings.baseline():
        read_inventory_orders(job)
        catch_up(job)
        try:
            note_recorded_orders(job)
        except LedgerUnavailable:
            raise
        except CardsyncError as error:
            log.warning("The till's records could not be read, so their sales stay held. %s", error)


@contextmanager
def job_of(job: Job[Client], name: str) -> Iterator[Job[Client]]:
    """The job of any account of the inventory."""
    if name == job.name:
        yield job
    else:
        with job.open_account(name) as other:
            yield other


def _booking_on_record(job: Job[Client]) -> dict[str, Account]:
    accounts = job.inventory.accounts.items()
    return {
        name: each for name, each in accounts if isinstance(each, Account) and each.listings.stock_drops == "on_record"
    }
