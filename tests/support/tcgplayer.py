"""TCGplayer's import, as sellers report that it works. It shares no code with cardsync."""

import csv
import io
from decimal import Decimal


def staged(content, header):
    """Import To Staged: each row by its id. Whatever TCGplayer would reject fails an assertion."""
    reader = csv.DictReader(io.StringIO(content.decode(), newline=""))
    rows = list(reader)
    assert tuple(reader.fieldnames) == tuple(header)
    by_id = {row["TCGplayer Id"]: row for row in rows}
    assert len(by_id) == len(rows), "One id twice rejects the whole file."
    for row in rows:
        assert Decimal(row["TCG Marketplace Price"]) >= Decimal("0.01")
    return by_id


def move_to_live(rows, counts):
    """Change the counts, which stop at zero, and return the price in cents that each row has set."""
    for sku, row in rows.items():
        assert sku in counts
        counts[sku] = max(counts[sku] + int(row["Add to Quantity"]), 0)
    return {sku: int(Decimal(row["TCG Marketplace Price"]) * 100) for sku, row in rows.items()}


class Tcgplayer:
    """A seller's live inventory, which exports to `seller`'s path."""

    HEADER = ("TCGplayer Id", "Product Name", "Total Quantity", "Add to Quantity", "TCG Marketplace Price")

    def __init__(self, seller, counts):
        self.seller = seller
        self.counts = counts
        self.prices = dict.fromkeys(counts, "2.0000")
        self._exports = 0

    def content(self, but=()):
        self._exports += 1
        rows = [
            [sku, f"Card {sku}", count, 0, self.prices[sku]] for sku, count in self.counts.items() if sku not in but
        ]
        # No two real exports have the same bytes.
        rows.append(["999", f"Sold out {self._exports}", 0, 0, "1.0000"])
        output = io.StringIO()
        csv.writer(output).writerows([self.HEADER, *rows])
        return output.getvalue().encode()

    def export(self, but=()):
        self.seller.save_export(self.content(but))

    def take(self, content):
        move_to_live(staged(content, self.HEADER), self.counts)
