"""Statements that SQLite and Postgres spell differently."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import chain, groupby
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from cardsync.ledger.columns import Texts, Time

_ROWS_PER_INSERT = 50


def one_of(column: sa.ColumnElement[str], texts: Collection[str]) -> sa.ColumnElement[bool]:
    """`column IN texts`, for any number of them. `IN` would bind each by itself, which is slow and has a limit."""
    return _OneOf(column, sa.literal(list(texts), Texts)).as_comparison(1, 2)


def one_of_parameter(column: sa.ColumnElement[str], name: str) -> sa.ColumnElement[bool]:
    """`one_of` for a statement that is built once, and is given the texts under this name each time."""
    return _OneOf(column, sa.bindparam(name, type_=Texts)).as_comparison(1, 2)


def columns_of(db: sa.Connection, query: sa.Select[Any]) -> list[list[Any]]:
    """A query's texts and whole numbers, as a list for each column. The rows come in no particular order.

    The database packs each column as JSON, which is several times quicker than fetching its rows one by one.
    """
    packed = sa.func.json_group_array if db.dialect.name == "sqlite" else sa.func.json_agg
    as_json = [sa.cast(packed(column), sa.Text) for column in query.subquery().c]
    row = db.execute(sa.select(*as_json)).one()
    return [msgspec.json.decode(column or "[]") for column in row]


def upsert(db: sa.Connection, table: sa.Table, *rows: Mapping[str, Any]) -> None:
    """Insert rows, or update the given columns of those that exist."""
    if rows:
        db.execute(_upsert(db.dialect.name, table, tuple(rows[0])), rows)


def insert_new(db: sa.Connection, table: sa.Table) -> sa.Insert:
    """An insert that passes over the rows that exist."""
    return _insert(db.dialect.name, table).on_conflict_do_nothing()


def append(db: sa.Connection, table: sa.Table, rows: Sequence[Sequence[Any]], named: Sequence[str] = ()) -> None:
    """Insert rows at the driver's own speed. They have the `named` columns, or else the table's first ones."""
    if not rows:
        return
    columns = [table.c[name] for name in named] if named else list(table.columns)[: len(rows[0])]
    names = ", ".join(f'"{column.name}"' for column in columns)
    if db.dialect.name == "sqlite":
        _append_to_sqlite(db, f"INSERT INTO {table.name} ({names}) VALUES ", columns, rows)
    else:
        driver: Any = db.connection.driver_connection
        try:
            with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        except driver.OperationalError as error:
            raise sa.exc.OperationalError("COPY", None, error) from None


def update_rows(
    db: sa.Connection, table: sa.Table, changed: Sequence[str], keys: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Update rows at the driver's own speed. Each has texts or numbers for the `changed` columns, and then its keys."""
    if db.dialect.name == "sqlite":
        assignments = ", ".join(f'"{name}" = ?' for name in changed)
        is_the_row = " AND ".join(f'"{name}" = ?' for name in keys)
        db.exec_driver_sql(f"UPDATE {table.name} SET {assignments} WHERE {is_the_row}", list(rows))
        return
    # Postgres takes longer to start a statement than to update a row, so all the rows go in one.
    names = (*changed, *keys)
    as_json = msgspec.json.encode([dict(zip(names, row, strict=True)) for row in rows]).decode()
    given = f"json_populate_recordset(NULL::{table.name}, %s::json) AS given"
    assignments = ", ".join(f'"{name}" = given."{name}"' for name in changed)
    is_the_row = " AND ".join(f'{table.name}."{name}" = given."{name}"' for name in keys)
    db.exec_driver_sql(f"UPDATE {table.name} SET {assignments} FROM {given} WHERE {is_the_row}", (as_json,))


def refresh_statistics(db: sa.Connection, table: sa.Table) -> None:
    """Have Postgres measure a table that has grown. Otherwise it plans for a small one, for a minute or so."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name} ({', '.join(table.primary_key.columns.keys())})")


class _OneOf(FunctionElement[bool]):
    inherit_cache = True


@compiles(_OneOf)
def _spell_one_of(condition: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, texts = (compiler.process(each, **options) for each in condition.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({texts}))"
    return f"{column} = ANY ({texts})"


def _append_to_sqlite(
    db: sa.Connection, insert: str, columns: Sequence[sa.Column[Any]], rows: Sequence[Sequence[Any]]
) -> None:
    """Insert many rows with each statement, and write NULL in it for a column that is None in every row.

    The driver takes longer to run a statement, and to bind a None, than SQLite takes to store a row.
    """
    marks = []
    bound = []
    for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
        if cells[0] is None and cells.count(None) == len(cells):
            marks.append("NULL")
        else:
            marks.append("?")
            bound.append(_as_text(cells) if isinstance(column.type, Time) else cells)
    values = tuple(chain.from_iterable(zip(*bound, strict=True)))
    size = _ROWS_PER_INSERT * len(bound)
    batches = (values[start : start + size] for start in range(0, len(values), size))
    one_row = f"({', '.join(marks)})"
    # The full batches share one statement. The last batch may be shorter, and then needs its own.
    for length, of_that_length in groupby(batches, len):
        row_count = length // len(bound)
        db.exec_driver_sql(insert + ", ".join([one_row] * row_count), list(of_that_length))


def _as_text(times: Sequence[datetime | None]) -> list[str | None]:
    """The times as SQLAlchemy writes them in SQLite. msgspec formats one four times as fast as `isoformat` does."""
    written = msgspec.to_builtins([time and time.astimezone(UTC) for time in times])
    # "2026-12-01T09:30:00.250000Z" becomes "2026-12-01 09:30:00.250000". msgspec gives a whole second no fraction.
    return [iso and f"{iso[:10]} {iso[11:19]}.{iso[20:-1] or '000000'}" for iso in written]


@cache
def _upsert(dialect: str, table: sa.Table, columns: tuple[str, ...]) -> sa.Insert:
    insert = _insert(dialect, table)
    changes = {name: insert.excluded[name] for name in columns if name not in table.primary_key.columns}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


def _insert(dialect: str, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
