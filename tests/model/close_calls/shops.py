"""Shelves, tills and exports that the random stories don't have."""

import csv
import os
from contextlib import contextmanager

from tests.model import promises
from tests.model.listings import Listings
from tests.model.shelf import Shelf


def save(path, content, clock):
    """Write a file that is newer than any before it."""
    clock.advance(seconds=2)
    path.write_bytes(content)
    os.utime(path, (clock.now().timestamp(),) * 2)


def rewrite(path, rows_for):
    """Replace each row of an export with the rows that `rows_for` gives. The file keeps its time."""
    written_at, rows = path.stat().st_mtime, list(csv.DictReader(path.read_text().splitlines()))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(new for row in rows for new in rows_for(row))
    os.utime(path, (written_at, written_at))


class Mistakes(Listings):
    """The model's shop, whose exports and settings can be wrong, and which takes in cards that it never had."""

    def check(self):
        super().check()
        for seller in self.marketplaces:
            promises.only_the_shops_cards_are_listed(seller, self.shelf)

    def export_wrongly(self, **cells_by_sku):
        self.export()
        rewrite(self.shop.export_path, lambda row: [row | cells_by_sku.get(row["sku"], {})])

    def take_in(self, sku, **cells):
        """Put two copies of a new card on the shelf. `cells` are those of its row that say which card it is."""
        self.shelf.cards[sku], self.shelf.prices[sku], self.shelf.details[sku] = 2, "2.00", cells
        self.export()

    @contextmanager
    def configured(self, **sections):
        """Give both marketplaces these settings for a while."""
        before = {seller: seller.settings for seller in self.marketplaces}
        for seller, settings in before.items():
            seller.settings = settings | sections
        yield
        for seller, settings in before.items():
            seller.settings = settings


class SeveralSkus(Shelf):
    """Its till can have other SKUs for a card than the shelf's name for it. It books no online sale."""

    def __init__(self, *shelf):
        super().__init__(*shelf)
        self.skus = {}
        """By card. Each SKU but the first counts one copy."""

    def export(self):
        super().export()
        rewrite(self.sellers[0].export_path, self._rows)

    def _rows(self, row):
        first, *others = self.skus.get(row["sku"], [row["sku"]])
        rest = {"sku": first, "quantity": int(row["quantity"]) - len(others)}
        return [row | rest, *(row | {"sku": sku, "quantity": 1} for sku in others)]
