"""A note beside the files of the last plan that was sent to a store.

A ledger restored from a backup doesn't know what was sent since. Being behind this note gives it away.
"""

import hashlib
from datetime import datetime

import msgspec

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.ledger.tables import accounts
from cardsync.vendors.client import Client


class Head(msgspec.Struct, frozen=True):
    as_of: datetime
    snapshot_at: datetime


def read_head(job: Job[Client]) -> Head | None:
    try:
        return msgspec.json.decode(job.files.read(_name(job)), type=Head)
    except (FileLost, msgspec.DecodeError):
        return None


def write_head(job: Job[Client], head: Head) -> None:
    job.files.write(_name(job), msgspec.json.encode(head))


def _name(job: Job[Client]) -> str:
    store = job.row(job.select(accounts, "host", "vendor_account"))
    return f"{job.name}/head-{hashlib.sha256(' '.join(store).encode()).hexdigest()[:12]}.json"
