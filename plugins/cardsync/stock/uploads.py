"""Takes an export that a person uploads. It is stored only if it can be read, and then replaces the one before."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import IO

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.inventory.formats.tcgplayer import TCGPLAYER
from cardsync.inventory.layout import known_keys
from cardsync.inventory.reader import Inventory, read_inventory
from cardsync.inventory.tcgplayer_rows import refuse_import_file
from cardsync.settings.inventory import InventorySource
from cardsync.settings.uploads import folder_of
from cardsync.stock.freshness import require_fresh
from cardsync.tabular.dates import made_after, states_a_time
from cardsync.tabular.limits import MIB
from cardsync.tabular.sources import extract, find_files
from cardsync.vendors.client import Client

MOST_BYTES = 64 * MIB

_ENDING = re.compile(r"(\.(csv|tsv|txt|json|xlsx?|ods|parquet|zip))?(\.gz)?$", re.IGNORECASE)
_STORED_TIME = re.compile(r"_(\d{8}T\d{6}Z)[.\w]*$")


@dataclass(frozen=True)
class Upload:
    name: str
    content: IO[bytes]
    saved_at: datetime | None = None
    """When the file was saved on the uploader's computer, if the browser says."""


def store_upload(job: Job[Client], upload: Upload) -> Inventory:
    """Return the export as a sync will read it. Raise, and keep the last one, if it can't be used."""
    source = job.account.inventory
    assert source
    now = job.clock.now()
    name = _harmless(upload.name)
    # An export from before a confirmation must not pass for one from after it, however late it is uploaded.
    saved_at = min(upload.saved_at or now, now)
    true_at = made_after(name, saved_at, job.account.timezone)

    with tempfile.TemporaryDirectory(prefix="cardsync-") as scratch:
        copy = Path(scratch, name)
        with copy.open("wb") as file:
            shutil.copyfileobj(upload.content, file)
        os.utime(copy, (saved_at.timestamp(), saved_at.timestamp()))
        inventory = _read(job, source.model_copy(update={"path": str(copy), "connection": None, "upload": False}))
        content = copy.read_bytes()
    _require_a_time(name, upload, inventory)
    require_fresh(job.account.max_age_hours, name, true_at, now)

    folder = folder_of(source)
    kept_as = f"{folder}/{stored_name(name, true_at)}"
    with job.stores.snapshot_files.transaction():
        earlier = [each for each in job.files.names(folder) if each != kept_as]
        if any(_time_of(each) > _time_of(kept_as) for each in earlier):
            raise CardsyncError(
                f"{name} is dated {true_at:%Y-%m-%d %H:%M} UTC, which is before the export that was uploaded last. "
                "Export the inventory again, and upload that file."
            )
        job.files.write(kept_as, content)
        for each in earlier:
            job.files.delete(each)
    return inventory


def _read(job: Job[Client], source: InventorySource) -> Inventory:
    zone = job.account.timezone
    [file] = find_files(source, None, zone)
    with extract(source, file, known_keys(source), None, job.clock) as found:
        refuse_import_file(found.table)
    inventory = read_inventory(source, clock=job.clock, zone=zone)
    if inventory.cut_short:
        raise CardsyncError(f"{inventory.origin} can't be used: it ends in the middle of a row. Export it again.")
    if inventory.rows.empty:
        reasons = [f" Line {row.line}: {row.reason}." for row in inventory.rejected.head(3).itertuples()]
        raise CardsyncError(f"{inventory.origin} has no row that can be used.{''.join(reasons)}")
    return inventory


def _require_a_time(name: str, upload: Upload, inventory: Inventory) -> None:
    """An upload's arrival says nothing of when the export was made, and an old one would list sold cards again."""
    if states_a_time(name):
        return
    # TCGplayer puts the time in every export's name, so this one was saved again, perhaps days later.
    if inventory.format == TCGPLAYER.name:
        raise CardsyncError(
            f"The name {name} doesn't say when the export was made, and an old one would list sold cards again. "
            "Upload the file as TCGplayer named it, such as TCGplayer__MyPricing_20261020_093000.csv."
        )
    if upload.saved_at is None:
        raise CardsyncError(
            f"Neither the browser nor the name {name} says when the export was made. Put its date and time in the "
            "name, as in stock_2026-10-20T0930.csv."
        )


def _harmless(name: str) -> str:
    """The name without its folder, and without any character that is special in a path or a glob."""
    plain = re.sub(r"[^A-Za-z0-9_. ()-]", "_", PureWindowsPath(name).name)
    return plain[-120:].lstrip(". ") or "export"


def stored_name(name: str, true_at: datetime) -> str:
    """The name with this time and no other, since an object store can't be told a file's modification time."""
    ending = _ENDING.search(name)
    assert ending
    words = re.findall("[A-Za-z]+", name[: ending.start()]) or ["export"]
    return f"{'_'.join(words)}_{true_at.astimezone(UTC):%Y%m%dT%H%M%SZ}{ending[0].lower()}"


def _time_of(name: str) -> str:
    """The time in a stored name, as text that sorts. It is blank for the draft that a killed upload has left."""
    stated = _STORED_TIME.search(name)
    return stated[1] if stated and not name.endswith(".partial") else ""
