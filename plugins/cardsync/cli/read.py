"""`cardsync read`: an export as the sync sees it."""

import sys

import pandas as pd
from pydantic import ValidationError

from cardsync.errors import CardsyncError
from cardsync.inventory.reader import Inventory, read_inventory
from cardsync.money import format_cents
from cardsync.settings.inventory import InventorySource
from cardsync.tabular.spreadsheet import exact_csv, safe_csv

_OPTIONS = {"columns": "--column", "format": "--format", "decimal_mark": "--decimal-mark", "currency": "--currency"}


def source_of(
    files: list[str],
    columns: list[str] | None,
    format_name: str | None,
    sheet: str | None,
    decimal_mark: str | None,
    locations: list[str] | None = None,
    currency: str | None = None,
) -> InventorySource:
    """The inventory that these files make up. A column's mapping applies to each file that has its header."""
    pairs = [column.partition("=") for column in columns or []]
    if not all(sign for _, sign, _ in pairs):
        raise CardsyncError('--column takes a name and a header, as in --column price="Price Each"')
    entries = [{"path": file, "format": format_name, "sheet": sheet} for file in files]
    shared = {
        "columns": {name.strip().lower(): header or None for name, _, header in pairs},
        "decimal_mark": decimal_mark,
        "locations": locations or (),
        "currency": currency and currency.upper(),
    }
    try:
        return InventorySource.model_validate({**shared, **(entries[0] if len(files) == 1 else {"sources": entries})})
    except ValidationError as error:
        problem = error.errors()[0]
        option = next((_OPTIONS[part] for part in map(str, problem["loc"]) if part in _OPTIONS), "The files' names")
        raise CardsyncError(f"{option}: {problem['msg'].removeprefix('Value error, ')}") from None


def print_stock(source: InventorySource) -> None:
    inventory = read_inventory(source)
    check_rows(inventory)
    print_rows(inventory.rows[inventory.rows["quantity"] > 0].drop(columns="sold_out"))


def check_rows(inventory: Inventory) -> None:
    """Print the rejected rows, and fail if there are no others."""
    print_rejected(inventory)
    if inventory.rows.empty:
        raise CardsyncError(f"{inventory.origin} has no row that can be used")


def print_rows(rows: pd.DataFrame) -> None:
    rows = rows.drop(columns="product_kind", errors="ignore").sort_values("sku")
    for column in rows.columns[rows.columns.str.endswith("_cents")]:
        codes, cents = pd.factorize(rows[column])
        prices = [format_cents(price) if price else None for price in cents.tolist()]
        rows[column] = pd.array(prices, dtype="str").take(codes)
    sys.stdout.buffer.write(exact_csv(rows.rename(columns=lambda name: name.removesuffix("_cents"))))
    sys.stdout.buffer.flush()


def print_rejected(inventory: Inventory) -> None:
    if not inventory.rejected.empty:
        sys.stderr.buffer.write(
            safe_csv(inventory.rejected[["line", "sku", "value", "reason"]]).removeprefix("\ufeff".encode())
        )
        sys.stderr.buffer.flush()
