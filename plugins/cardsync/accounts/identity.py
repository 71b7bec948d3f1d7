"""Ties an account's state to the vendor-side account that it was made against.

Without this, a connection moved from the sandbox to the live store would find nothing to send, and a
renamed account would forget which sales it holds back.
"""

import hashlib

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal
from cardsync.errors import CardsyncError
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.accounts import Identity
from cardsync.order import Order
from cardsync.vendors.client import Client


def verify_identity(job: Job[Client]) -> None:
    """Stop unless the connection still leads to this account's store. The vendor is asked at most once a run."""
    accounts = job.stores.accounts
    known = accounts.find()
    unchanged = known and (known.vendor, known.host, known.key_digest) == (job.account.vendor, *_address(job))
    if known and unchanged and (known.verified_run == job.run_id or job.client.KEY_NAMES_ONE_ACCOUNT):
        return
    found = require_the_same_store(job)
    with job.write():
        # Two new accounts of one store may have their first runs at the same moment.
        _require_no_duplicate(job, found)
        accounts.save_identity(found, job.run_id, job.clock.now())
        # An account that is new to this ledger may have files from before the ledger was lost.
        convert_files(job.ledger, job.files)


def require_the_same_store(job: Job[Client]) -> Identity:
    """Ask the vendor whose store this is, and raise unless that fits what the ledger has. It only reads."""
    known = job.stores.accounts.find()
    found = _identify(job)
    if known and (difference := _difference(job, known, found)):
        raise CardsyncError(
            f"{job.name}'s connection {difference}, so nothing was sent. Trigger cardsync_maintenance with "
            f'{{"adopt": "{job.name}"}} if it is the same store, or with {{"reset": "{job.name}"}} if it is another.'
        )
    _require_no_duplicate(job, found)
    return found


def _require_no_duplicate(job: Job[Client], found: Identity) -> None:
    if duplicate := job.stores.accounts.duplicate(found):
        raise CardsyncError(
            f"This store's state is kept under the account {duplicate!r}, so nothing was sent. If that was "
            f'renamed, trigger cardsync_maintenance with {{"adopt": "{job.name}"}}. Otherwise take one of the two '
            "out of the configuration, since a store can have only one account."
        )


def adopt(job: Job[Client], configured: set[str]) -> str:
    """Keep the state, under this account's name and with its present connection."""
    accounts = job.stores.accounts
    found = _identify(job)
    with job.lease("listings"), job.lease("commands"), job.write():
        known = accounts.find()
        duplicate = accounts.duplicate(found)
        if duplicate in configured:
            raise CardsyncError(
                f"{duplicate} and {job.name} are the same store, so nothing was changed. Take one out of the "
                "configuration, and adopt again."
            )
        before = Stores(job.ledger, duplicate or job.name).accounts.find()
        if duplicate:
            accounts.retire(job.clock.now())
            accounts.take_over(duplicate)
        elif known and known.vendor != found.vendor:
            raise CardsyncError(
                f"{job.name}'s state is from {known.vendor}, and is no use at {found.vendor}, so nothing was changed. "
                "Reset the account instead."
            )
        accounts.save_identity(found, job.run_id, job.clock.now())
        # An earlier release may have left files under the new address or name.
        accounts.update(files_format=None)
        convert_files(job.ledger, job.files)
        if before and before.store_folder != accounts.get().store_folder:
            Journal(job.stores, job.files).take_over(before.store_folder)
    return f"{job.name} now keeps {f'the state of {duplicate}' if duplicate else 'its state'}, at {found.host}."


def reset(job: Job[Client]) -> str:
    """Start afresh at another store. Nothing is deleted: the old state stays in the ledger under another name."""
    with job.lease("listings"), job.lease("commands"):
        known = job.stores.accounts.find()
        if known is None:
            raise CardsyncError(f"{job.name} has no state, so nothing was reset. Its next run starts afresh anyway.")
        found = _identify(job)
        if _difference(job, known, found) is None:
            raise _same_store(job, "To send every listing again, trigger its sync with Full resync.")
        if _has_moved(job, known, found):
            raise _same_store(job, f'For its new address, trigger cardsync_maintenance with {{"adopt": "{job.name}"}}.')
        archive = job.stores.accounts.retire(job.clock.now())
    return f"{job.name} starts afresh. Its old state is kept as the account {archive!r}."


def _address(job: Job[Client]) -> tuple[str, str]:
    endpoint = job.client.endpoint
    return endpoint.url, hashlib.sha256(f"cardsync {endpoint.api_key}".encode()).hexdigest()[:16]


def _identify(job: Job[Client]) -> Identity:
    host, key_digest = _address(job)
    return Identity(job.account.vendor, host, job.client.account_id(), key_digest)


def _difference(job: Job[Client], known: Identity, found: Identity) -> str | None:
    """How the connection differs from the one that the state was made with, or None if it is the same store."""
    if (known.vendor, known.host) != (found.vendor, found.host):
        return f"now leads to {found.vendor} at {found.host}, but its state is from {known.vendor} at {known.host}"
    if known.vendor_account != found.vendor_account:
        return f"now leads to {found.vendor_account!r}, but its state is from {known.vendor_account!r}"
    if found.vendor_account or known.key_digest == found.key_digest:
        return None
    # This vendor doesn't say whose key it is, so a new key must show that it sees the same orders.
    if order := job.stores.orders.latest():
        return None if _sees(job, order) else f"has a new API key, which can't see the known order {order.order_id!r}"
    if job.stores.runs.any_sent_a_command():
        return "has a new API key, and no known order can show that it is for the same account"
    return None


def _has_moved(job: Job[Client], known: Identity, found: Identity) -> bool:
    """Whether the same store answers at a new address. A name isn't proof: a test store may share the live one's."""
    same_name = (known.vendor, known.vendor_account) == (found.vendor, found.vendor_account)
    order = job.stores.orders.latest()
    return same_name and known.host != found.host and order is not None and _sees(job, order)


def _sees(job: Job[Client], order: Order) -> bool:
    """Whether the vendor has this very order. Another store may use its id for one placed at another time."""
    seen = job.client.order(order.order_id)
    return seen.created_at == order.created_at if isinstance(seen, Order) else seen is not None


def _same_store(job: Job[Client], remedy: str) -> CardsyncError:
    return CardsyncError(
        f"{job.name}'s connection still leads to the same store, so nothing was reset. Starting afresh would forget "
        f"which cards are sold and which commands were sent. {remedy}"
    )
