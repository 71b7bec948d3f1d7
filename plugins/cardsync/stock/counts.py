"""When a snapshot's count of each sold card was made, which decides whether it shows the till's booking of the sale."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from cardsync.inventory.columns import COUNTED_BY, source_bit
from cardsync.ledger.columns import Span
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.stock.history import snapshots_near_the_sales
from cardsync.stock.holds import held_units, is_shown
from cardsync.stock.lines import void_units


@dataclass(frozen=True, eq=False)
class Counts:
    """When a snapshot counted each of these holds' cards.

    A snapshot may join a daily export of singles and a weekly one of sealed product. Each card goes by the time of its
    own export, so a single's hold doesn't wait for the weekly file.
    """

    stores: Stores
    files: Files
    accounts: Collection[str]
    """All the accounts of the inventory."""
    snapshot: Snapshot
    holds: Collection[Hold]

    def held_units(self, hold: Hold) -> int:
        """The most units that the snapshot may count although they are sold."""
        made = self.made(hold.sku)
        units = held_units(hold, made)
        # An oversold card was refunded as missing. No file will take it off, so a copy that comes in is for sale.
        if self.snapshot.format == "tcgplayer" and units > 0:
            unshown = [each for each in hold.adjustments if not is_shown(each, made)]
            units -= min(void_units(hold, unshown), units)
        return units

    def made(self, sku: str) -> Span:
        """When the exports that have the SKU were made. If it isn't known which have it, the span of them all."""
        bits = self._counted_by.get(sku, 0)
        spans = [span for place, span in enumerate(self.snapshot.source_times) if bits & source_bit(place)]
        if not spans:
            return self.snapshot.made
        return Span(min(span.earliest for span in spans), max(span.latest for span in spans))

    @cached_property
    def _counted_by(self) -> dict[str, int]:
        """By SKU, a bit for each source that counts it."""
        if len(self.snapshot.source_times) < 2 or not self.holds:
            return {}
        found = self._read(self.snapshot, {hold.sku for hold in self.holds})
        # Many tills leave a row out once it has sold out.
        without_a_row = [hold for hold in self.holds if hold.sku not in found]
        missing = {hold.sku for hold in without_a_row}
        for earlier in snapshots_near_the_sales(self.stores, self.accounts, without_a_row):
            if not missing:
                break
            # Its bits mean other sources if some have been added to the settings since.
            if len(earlier.source_times) != len(self.snapshot.source_times):
                continue
            found |= self._read(earlier, missing)
            missing -= found.keys()
        return found

    def _read(self, snapshot: Snapshot, skus: Iterable[str]) -> dict[str, int]:
        with suppress(FileLost):
            rows = self.files.read_frame(snapshot.path, ["sku", COUNTED_BY], list(skus))
            return dict(zip(rows["sku"].tolist(), rows[COUNTED_BY].tolist(), strict=True))
        return {}
