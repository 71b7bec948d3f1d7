"""Reads the orders of every account of an inventory, since a sale on any of them takes from the same shelf."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Kind
from cardsync.orders.ingest import ClockSkew, read_to_present
from cardsync.settings.account import Account
from cardsync.stock.tracking import Tracker, update_holds
from cardsync.tabular.records import read_records
from cardsync.tabular.sources import find_files
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OrdersProblem:
    message: str
    is_own: bool
    """The account's own orders are unknown, so even a lower quantity might be above what its listing has left."""


def read_inventory_orders(job: Job[Client], *, own_at_once: bool = False) -> OrdersProblem | None:
    """Return what went wrong, if anything. Listings can still be taken down without the orders.

    Under the watcher they are being read anyway, so this reads only the job's own, and only if asked to.
    """
    problems = dict(job.order_problems()) if job.order_problems else {}
    unread = job.inventory.accounts if job.order_problems is None else [job.name] * own_at_once
    problems |= {name: problem for name in unread if (problem := _try_reading(job, name))}
    if not problems:
        return None
    message = " ".join(f"The orders of {name} could not be read. {problem}" for name, problem in problems.items())
    log.error("%s", message)
    return OrdersProblem(message, is_own=job.name in problems)


def unreadable_order(job: Job[Client]) -> str | None:
    """What to do about an order of this account that doesn't even show which cards have sold, if there is one."""
    for finding in job.stores.findings.waiting(Kind.MALFORMED_ORDER):
        if not finding.sku:
            return (
                f"Not even the SKUs of the order {finding.subject} can be read. Take its cards out of the "
                "inventory, and dismiss its finding on the cardsync page."
            )
    return None


def frozen_skus(job: Job[Client], *, but: str | None = None) -> set[str]:
    """The SKUs on orders that can't be read, of which an unknown number have sold. `but` leaves an account out."""
    stores = (Stores(job.ledger, name) for name in job.inventory.accounts if name != but)
    return {finding.sku for each in stores for finding in each.findings.waiting(Kind.MALFORMED_ORDER)}


def note_recorded_orders(job: Job[Client]) -> None:
    """Under `stock_drops: on_record`, book the held sales whose orders are in the till's own records."""
    for name, account in _booking_on_record(job).items():
        source, held = account.orders.records, Stores(job.ledger, name).stock.unreleased_orders()
        if source and held:
            records = read_records(source, connections=job.connections)
            files = find_files(source, job.connections, account.timezone)
            seen_at = min([job.clock.now(), *(file.version.modified for file in files[-1:])])
            recorded = {each.fields.get("order_id", ""): seen_at for each in records if not each.problem}
            Tracker(job, name, account).follow([order_id for order_id in held if order_id in recorded], recorded)


def catch_up_with_records(job: Job[Client]) -> None:
    """Under `on_record`, look at the till's records before a snapshot is taken, so that the snapshot is the newer."""
    if _booking_on_record(job) and job.stores.listings.baseline():
        read_inventory_orders(job)
        update_holds(job)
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


def _try_reading(job: Job[Client], name: str) -> str | None:
    try:
        with job_of(job, name) as seller:
            verify_identity(seller)
            read_to_present(seller)
            return unreadable_order(seller)
    except (LedgerUnavailable, ClockSkew):
        raise
    except RetryLater as wait:
        # Another vendor's daily limit must not keep this account's sold cards on sale.
        if name == job.name:
            raise
        return f"{wait}."
    except CardsyncError as error:
        return str(error)


def _booking_on_record(job: Job[Client]) -> dict[str, Account]:
    accounts = job.inventory.accounts.items()
    return {
        name: each for name, each in accounts if isinstance(each, Account) and each.listings.stock_drops == "on_record"
    }
