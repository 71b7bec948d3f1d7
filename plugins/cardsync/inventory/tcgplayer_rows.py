"""The rows of a TCGplayer export as they came, and the import file that is made of copies of them."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import Decimal

import numpy as np
import pyarrow.compute as pc

from cardsync.clock import Clock
from cardsync.errors import CardsyncError
from cardsync.inventory.layout import known_keys, places_of
from cardsync.inventory.reader import find_exports
from cardsync.settings.inventory import InventorySource
from cardsync.tabular.sources import Connections, extract
from cardsync.tabular.table import Table
from cardsync.tabular.text import Text, flags, matches, numeric_ids, text, tidy

ID = "TCGplayer Id"
COUNT = "Total Quantity"
CHANGE = "Add to Quantity"
PRICE = "TCG Marketplace Price"

_LOWEST_PRICE = Decimal("0.01")
_PLAIN_PRICE = re.compile(r"\d{1,9}(\.\d+)?|\.\d+")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(\.0*)?")
_NO_CHANGE = r"^(0+([.,]0*)?)?$"


class NotTcgplayer(CardsyncError):
    """The inventory is something other than one TCGplayer export."""


@dataclass(frozen=True)
class ExportRow:
    cells: tuple[str, ...]
    count: int | None
    """TCGplayer's whole count, with any reserve. None if it can't be read."""
    has_price: bool
    """TCGplayer takes no row without one."""


@dataclass(frozen=True, eq=False)
class TcgplayerExport:
    origin: str
    taken_at: datetime
    """The earlier time, if its name can mean two."""
    header: list[str]
    skus: Text
    columns: list[Text]

    def rows_of(self, skus: Collection[str]) -> dict[str, list[ExportRow]]:
        """The rows of each of these SKUs that has any."""
        places = np.flatnonzero(flags(pc.is_in(self.skus, text(list(skus)).combine_chunks())))
        columns = [column.take(places).fill_null("").to_pylist() for column in self.columns]
        found: dict[str, list[ExportRow]] = {}
        for sku, *cells in zip(self.skus.take(places).to_pylist(), *columns, strict=True):
            count = _WHOLE_NUMBER.fullmatch(cells[self._place(COUNT)].strip() or "0")
            price = _PLAIN_PRICE.fullmatch(cells[self._place(PRICE)].strip())
            has_price = price is not None and Decimal(price[0]) >= _LOWEST_PRICE
            found.setdefault(sku, []).append(ExportRow(tuple(cells), int(count[1]) if count else None, has_price))
        return found

    def import_file(self, changes: Mapping[str, int]) -> bytes:
        """These SKUs' rows, in the form that TCGplayer exports: a bare header, every value quoted, and CRLF.

        No cell gets a spreadsheet's apostrophe. TCGplayer reads the file, and its text is the store's own export.
        """
        output = io.StringIO()
        csv.writer(output).writerow(self.header)
        writer = csv.writer(output, quoting=csv.QUOTE_ALL)
        for sku, [row] in self.rows_of(changes).items():
            cells = list(row.cells)
            # A spreadsheet may have made 8,777,517 of the id.
            cells[self._place(ID)] = sku
            cells[self._place(CHANGE)] = str(changes[sku])
            writer.writerow(cells)
        return output.getvalue().encode()

    def _place(self, name: str) -> int:
        return places_of(name, self.header)[0]


def read_tcgplayer_export(
    source: InventorySource, connections: Connections | None, clock: Clock, zone: tzinfo
) -> TcgplayerExport:
    """The inventory's newest export."""
    if len(source.sources) == 1:
        [entry] = source.sources
    else:
        entry = source
    if entry.path is None:
        raise NotTcgplayer("The inventory is not one TCGplayer export, so there is no file for TCGplayer to import.")
    newest = find_exports(entry, connections, zone)[-1]
    with extract(entry, newest, known_keys(entry), connections, clock) as found:
        header = found.table.header
        missing = [name for name in (ID, COUNT, CHANGE, PRICE) if len(places_of(name, header)) != 1]
        if not missing:
            columns = found.table.read(range(len(header))).columns
            skus = numeric_ids(tidy(columns[places_of(ID, header)[0]]))
            return TcgplayerExport(found.origin, newest.made_after, header, skus, columns)
    raise NotTcgplayer(
        f"{newest.origin} is not a TCGplayer export, which has one column {missing[0]!r}, so there is no file for "
        "TCGplayer to import."
    )


def refuse_import_file(table: Table) -> None:
    """An import file has an export's header but only a few rows, so as the stock it would remove the other listings."""
    places = places_of(CHANGE, table.header)
    if not places:
        return
    body = table.read(places[:1])
    has_a_change = ~matches(tidy(body.columns[0]), _NO_CHANGE)
    if has_a_change.any():
        raise CardsyncError(
            f"line {body.lines[has_a_change][0]} has something in {CHANGE!r}, so it is a file for TCGplayer to "
            "import and not the stock. In TCGplayer, press Export From Live, and upload that file."
        )
