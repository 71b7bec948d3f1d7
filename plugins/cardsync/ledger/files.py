"""Snapshots, plans and baselines, in a folder or an object store. The ledger holds their names."""

import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.permissions import close_to_others, flush_to_disk, make_folder, shared_group_bits

_LOCAL = ("", "file", "local")
_FEW_ROWS = 100
# zstd's files are a quarter smaller than snappy's. Above this many rows, the time counts for more.
_MANY_ROWS = 250_000


class FileLost(CardsyncError):
    pass


def new_id(now: datetime) -> str:
    """An id that sorts by time, which is also how a file's age is told."""
    return f"{now:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"


@dataclass(frozen=True)
class Files:
    root: Any
    """A pathlib.Path, or Airflow's ObjectStoragePath."""

    def url(self, name: str) -> str:
        return str(self.root / name)

    def write(self, name: str, content: bytes | memoryview) -> None:
        """Write the file so that a reader finds all of it or none, even after a power cut.

        In a folder, it is private to its owner.
        """
        try:
            if getattr(self.root, "protocol", "") in _LOCAL:
                self._write_locally(name, content)
            else:
                self._write_remotely(name, content)
        except OSError as error:
            raise TemporaryError(
                f"{self.url(name)} can't be written, so the run stopped there: {error}. Check that the storage can be "
                "reached and has room, and run it again."
            ) from None

    def require_bucket(self) -> None:
        """Raise an error if the root is in a bucket that doesn't exist."""
        bucket = getattr(self.root, "path", "").partition("/")[0]
        if bucket and self.root.protocol not in _LOCAL and not self.root.fs.exists(bucket):
            raise CardsyncError(
                f"There is no bucket named {bucket!r}, so nothing was stored or sent. Correct `storage.path`, or "
                "create the bucket yourself."
            )

    def read(self, name: str) -> bytes:
        try:
            content: bytes = (self.root / name).read_bytes()
        except FileNotFoundError:
            raise FileLost(
                f"{self.url(name)} is missing: it was thinned out as old detail, or lost. Start a new run, which will "
                "not need it."
            ) from None
        except OSError as error:
            raise TemporaryError(
                f"{self.url(name)} can't be read: {error}. Check the storage, and run it again."
            ) from None
        return content

    def exists(self, name: str) -> bool:
        return bool((self.root / name).exists())

    def names(self, folder: str) -> list[str]:
        # An object store's client remembers listings, and another worker may have written since.
        if filesystem := getattr(self.root, "fs", None):
            filesystem.invalidate_cache()
        try:
            return sorted(f"{folder}/{path.name}" for path in (self.root / folder).iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return []

    def delete(self, name: str) -> None:
        try:
            (self.root / name).unlink(missing_ok=True)
        except OSError as error:
            raise TemporaryError(
                f"{self.url(name)} can't be deleted: {error}. Check that cardsync may delete in the storage."
            ) from None

    def write_frame(self, name: str, frame: pd.DataFrame) -> None:
        self.write_table(name, as_table(frame))

    def write_table(self, name: str, table: pa.Table) -> None:
        sink, is_small = pa.BufferOutputStream(), len(table) <= _FEW_ROWS
        # SKUs never repeat, so a dictionary of them would only cost time.
        repeating = [column for column in table.column_names if column != "sku"]
        pq.write_table(
            table,
            sink,
            # Without dictionaries and Arrow's own schema, a plan of a few writes fits in one block of the disk.
            use_dictionary=False if is_small else repeating,
            store_schema=not is_small,
            compression="snappy" if is_small or len(table) > _MANY_ROWS else "zstd",
            write_statistics=False,
            write_page_checksum=True,
        )
        self.write(name, memoryview(sink.getvalue()))

    def read_frame(
        self, name: str, columns: Sequence[str] | None = None, skus: Collection[str] | None = None
    ) -> pd.DataFrame:
        table = self.read_table(name, columns)
        if skus is not None:
            table = table.filter(pc.is_in(table["sku"], pa.array(skus, table["sku"].type)))
        frame: pd.DataFrame = table.to_pandas()
        return frame

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        content = pa.BufferReader(self.read(name))
        try:
            return _with_large_strings(pq.ParquetFile(content, page_checksum_verification=True).read(columns))
        except (pa.ArrowException, OSError) as error:
            raise FileLost(f"{self.url(name)} is damaged ({error}). Start a new run, which will not need it.") from None

    def _write_locally(self, name: str, content: bytes | memoryview) -> None:
        root = Path(getattr(self.root, "path", self.root))
        make_folder(root)
        group_bits = shared_group_bits(root)
        make_folder((root / name).parent, group_bits)
        # The root may hold other things, so it is left alone. Closing the folder below it also covers older files.
        close_to_others(root / Path(name).parts[0], group_bits)
        with _draft_of(root / name) as draft:
            draft.touch(mode=0o600)
            if group_bits:
                draft.chmod((0o600 | group_bits) & 0o660)
            draft.write_bytes(content)
            # The ledger is about to say that this file exists, and the ledger's word outlasts a power cut.
            flush_to_disk(draft)
        flush_to_disk((root / name).parent)

    def _write_remotely(self, name: str, content: bytes | memoryview) -> None:
        with _draft_of(self.root / name) as draft:
            try:
                draft.write_bytes(content)
            except FileNotFoundError:
                # Only stores such as SFTP need folders. On an object store, making one would create the bucket.
                self.require_bucket()
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(content)


def as_table(frame: pd.DataFrame) -> pa.Table:
    """The frame as `read_table` would return it."""
    return _with_large_strings(pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata())


def _with_large_strings(table: pa.Table) -> pa.Table:
    """They are the type behind pandas' own strings."""
    schema = pa.schema(each.with_type(pa.large_string()) if each.type == pa.string() else each for each in table.schema)
    return table if schema == table.schema else table.cast(schema)


@contextmanager
def _draft_of(path: Any) -> Iterator[Any]:
    """A path to write to, which takes the place of `path` once it is complete."""
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield draft
        draft.rename(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise
