"""Small tables read row by row: command files, and the store's own record of its orders."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC

from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError
from cardsync.settings.inventory import Source
from cardsync.tabular.sources import Connections, File, extract, find_files
from cardsync.tabular.table import key, snake_case
from cardsync.tabular.text import tidy_cell

_FIELDS = "id action order_id amount reason carrier tracking_number body pack_type quantity status total"
_KNOWN = {key(name): name for name in _FIELDS.split()}


@dataclass(frozen=True)
class Record:
    line: int
    fields: dict[str, str]
    problem: str | None = None
    origin: str = ""
    """The name of the file, or `query`."""


def read_records(source: Source, *, connections: Connections | None = None, every_match: bool = False) -> list[Record]:
    """The rows of a glob's newest file or, with `every_match`, of all its files, the oldest first.

    Headers are in lower snake case, and blank cells are left out.
    """
    files = find_files(source, connections, UTC)
    if not files:
        return _read(source, None, connections)
    if not every_match:
        files = files[-1:]
    return [record for file in files for record in _read(source, file, connections)]


def _read(source: Source, file: File | None, connections: Connections | None) -> list[Record]:
    # Exact, because `5,50,` under `amount,reason` must not pass for 5 with an empty cell to spare.
    with extract(source, file, _KNOWN, connections, SystemClock(), exact=True) as found:
        names = [_KNOWN.get(key(name)) or snake_case(name) for name in found.table.header]
        # Each object in a JSON list may spell a field its own way, but a table has one column for it.
        twice = [name for name, count in Counter(names).items() if name and count > 1]
        if twice and found.table.delimiter:
            raise CardsyncError(f"it has more than one {twice[0]!r} column")
        body = found.table.read(range(len(names)))
        rows = zip(body.lines.tolist(), *(column.to_pylist() for column in body.columns), strict=True)
        records = [_record(found.origin, line, names, cells) for line, *cells in rows]
        records = [record for record in records if record.fields or record.problem]
        records += [replace(_record(found.origin, r.line, names, r.cells), problem=r.problem) for r in body.ragged]
        if records and _KNOWN.keys().isdisjoint(map(key, names)):
            raise CardsyncError("it has no header with a column such as `id` or `order_id`")
    return sorted(records, key=lambda record: record.line)


def _record(origin: str, line: int, names: list[str], cells: list[str]) -> Record:
    fields: dict[str, str] = {}
    problem = None
    for name, cell in zip(names, cells, strict=False):
        value = cell.strip() if name == "body" else tidy_cell(cell)
        if value and not name:
            problem = "the row has a value in a column that has no header"
        elif value and fields.setdefault(name, value) != value:
            problem = f"the row has two values for {name!r}"
    return Record(line, fields, problem, origin)
