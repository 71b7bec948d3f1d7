"""Snapshots, plans and baselines, in a folder or an object store. The ledger holds their names."""

import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cardsync.errors import CardsyncError, TemporaryError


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
        """A reader finds the whole file or none."""
        path = self.root / name
        draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.rename(path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise TemporaryError(f"{path} can't be written: {error}") from None

    def read(self, name: str) -> bytes:
        try:
            content: bytes = (self.root / name).read_bytes()
        except FileNotFoundError:
            raise FileLost(f"{self.url(name)} is missing. Start a new run, which will not need it.") from None
        except OSError as error:
            raise TemporaryError(f"{self.url(name)} can't be read: {error}") from None
        return content

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(f"{folder}/{path.name}" for path in (self.root / folder).iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return []

    def delete(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    def write_frame(self, name: str, frame: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        sink = pa.BufferOutputStream()
        # SKUs never repeat, so a dictionary of them would only cost time.
        repeating = [column for column in table.column_names if column != "sku"]
        pq.write_table(table, sink, use_dictionary=repeating, write_statistics=False, write_page_checksum=True)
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
            return pq.ParquetFile(content, page_checksum_verification=True).read(columns)
        except (pa.ArrowException, OSError) as error:
            raise FileLost(f"{self.url(name)} is damaged ({error}). Start a new run, which will not need it.") from None
