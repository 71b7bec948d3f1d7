"""How frames are stored. Only a task that reads or writes one imports this, since pandas is slow to load."""

from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_FEW_ROWS = 100
# zstd's files are a quarter smaller than snappy's. Above this many rows, the time counts for more.
_MANY_ROWS = 250_000


def encode(rows: pa.Table | pd.DataFrame) -> memoryview:
    table = as_table(rows) if isinstance(rows, pd.DataFrame) else rows
    sink = pa.BufferOutputStream()
    is_small = len(table) <= _FEW_ROWS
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
    return memoryview(sink.getvalue())


def decode(content: bytes, columns: Sequence[str] | None, skus: Collection[str] | None) -> pa.Table:
    """It raises ValueError if the file is damaged."""
    try:
        table = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read(columns)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(error) from None
    table = _with_large_strings(table)
    if skus is None:
        return table
    return table.filter(pc.is_in(table["sku"], pa.array(skus, table["sku"].type)))


def as_table(frame: pd.DataFrame) -> pa.Table:
    """The frame as `decode` would return it."""
    return _with_large_strings(pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata())


def _with_large_strings(table: pa.Table) -> pa.Table:
    """They are the type behind pandas' own strings."""
    schema = pa.schema(each.with_type(pa.large_string()) if each.type == pa.string() else each for each in table.schema)
    return table if schema == table.schema else table.cast(schema)
