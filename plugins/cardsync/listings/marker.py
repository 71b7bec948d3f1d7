"""The last plan that was sent to a store."""

from datetime import datetime

import msgspec

from cardsync.accounts.identity import store_folder
from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.vendors.client import Client


class PushMarker(msgspec.Struct, frozen=True):
    as_of: datetime
    snapshot_at: datetime
    plan_id: str


def read_marker(job: Job[Client]) -> PushMarker | None:
    try:
        return msgspec.json.decode(job.files.read(f"{store_folder(job)}/head.json"), type=PushMarker)
    except (FileLost, msgspec.DecodeError):
        return None


def write_marker(job: Job[Client], marker: PushMarker) -> None:
    job.files.write(f"{store_folder(job)}/head.json", msgspec.json.encode(marker))
