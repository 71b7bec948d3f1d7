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
from cardsync.inventory.numbers import find_notation
from cardsync.inventory.reader import find_exports
from cardsync.money import Notation, read_amount
from cardsync.settings.inventory import InventorySource
from cardsync.tabular.sources import Connections, extract
from cardsync.tabular.table import Table
from cardsync.tabular.text import Distinct, Text, flags, matches, numeric_ids, text, tidy

ID = "TCGplayer Id"
COUNT = "Total Quantity"
CHANGE = "Add to Quantity"
PRICE = "TCG Marketplace Price"

_WHOLE_NUMBER = re.compile(r"(\d{1,9})(\.0*)?")
_NO_CHANGE = r"^(0+([.,]0*)?)?$"


class NotTcgplayer(CardsyncError):
    """The inventory is something other than one TCGplayer export."""


@dataclass(frozen=True)
class ExportRow:
    cells: tuple[str, ...]
    count: int | None
    """TCGplayer's whole count, with any reserve. None if it can't be read."""
    price: Decimal | None
    """In US dollars. 0 if it is blank, and None if it can't be read."""


@dataclass(frozen=True, eq=False)
class TcgplayerExport:
    origin: str
    taken_at: datetime
    """The earlier time, if its name can mean two."""
    header: list[str]
    skus: Text
    columns: list[Text]
    notation: Notation

    def rows_of(self, skus: Collection[str]) -> dict[str, list[ExportRow]]:
        """The rows of each of these SKUs that has any."""
        places = np.flatnonzero(flags(pc.is_in(self.skus, text(list(skus)).combine_chunks())))
        columns = [column.take(places).fill_null("").to_pylist() for column in self.columns]
        found: dict[str, list[ExportRow]] = {}
        for sku, *cells in zip(self.skus.take(places).to_pylist(), *columns, strict=True):
            count = _count(cells[self._place(COUNT)])
            price = self._price(cells[self._place(PRICE)])
            found.setdefault(sku, []).append(ExportRow(tuple(cells), count, price))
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
            # A spreadsheet may have made 8,777,517 of the id, and $1,234.50 or 1234,5 of the price.
            cells[self._place(ID)] = sku
            cells[self._place(PRICE)] = f"{row.price:f}"
            cells[self._place(CHANGE)] = str(changes[sku])
            writer.writerow(cells)
        return output.getvalue().encode()

    def shows_no_sign_of(self, import_file: bytes) -> dict[str, int]:
        """The file's changes to those SKUs whose count has not moved that way since their rows were copied."""
        header, *copies = csv.reader(io.StringIO(import_file.decode(), newline=""))
        id_place, count_place, change_place = (places_of(name, header)[0] for name in (ID, COUNT, CHANGE))
        by_sku = {cells[id_place]: cells for cells in copies}
        unseen = {}
        for sku, [row, *_] in self.rows_of(by_sku).items():
            change = int(by_sku[sku][change_place])
            moved = (row.count or 0) - (_count(by_sku[sku][count_place]) or 0)
            has_moved_that_way = moved * change > 0
            if not has_moved_that_way:
                unseen[sku] = change
        return unseen

    def _price(self, cell: str) -> Decimal | None:
        try:
            amount = read_amount(cell.strip() or "0", self.notation)
        except ValueError:
            return None
        return amount.value if amount.currency in (None, "USD") else None

    def _place(self, name: str) -> int:
        return places_of(name, self.header)[0]


def _count(cell: str) -> int | None:
    count = _WHOLE_NUMBER.fullmatch(cell.strip() or "0")
    return int(count[1]) if count else None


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
            prices = Distinct(tidy(columns[places_of(PRICE, header)[0]]))
            notation = find_notation(prices, found.table.delimiter, entry.decimal_mark or source.decimal_mark)
            return TcgplayerExport(found.origin, newest.made_after, header, skus, columns, notation)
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
