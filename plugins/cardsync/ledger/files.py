"""Snapshots, plans and baselines, in a folder or an object store. The ledger holds their names."""

import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.permissions import close_to_others, flush_to_disk, make_folder, shared_group_bits

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_LOCAL = ("", "file", "local")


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

    def write_frame(self, name: str, rows: "pd.DataFrame | pa.Table") -> None:
        from cardsync.ledger import parquet

        self.write(name, parquet.encode(rows))

    def read_frame(
        self, name: str, columns: Sequence[str] | None = None, skus: Collection[str] | None = None
    ) -> "pd.DataFrame":
        frame: pd.DataFrame = self.read_table(name, columns, skus).to_pandas()
        return frame

    def read_table(
        self, name: str, columns: Sequence[str] | None = None, skus: Collection[str] | None = None
    ) -> "pa.Table":
        from cardsync.ledger import parquet

        try:
            return parquet.decode(self.read(name), columns, skus)
        except ValueError as error:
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
