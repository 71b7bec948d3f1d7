"""What is there to sell: a snapshot's rows, and the units of each that the accounts' orders hold."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.inventory.columns import BELOW_ZERO
from cardsync.inventory.keys import places_in
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.stock.counts import Counts
from cardsync.stock.history import changed_skus
from cardsync.stock.skus import among
from cardsync.stock.snapshots import rejected_rows
from cardsync.stock.tracking import selling_accounts
from cardsync.tabular.text import from_frame, text
from cardsync.vendors.client import Client

_SKU_CHANGED = (
    "This SKU has left the inventory while the order holds it, and the same card has come as {new!r}. The sale is "
    "held under the new SKU, but the till's file has the old one. Book it under the new SKU, and release it."
)


@dataclass(frozen=True, eq=False)
class Available:
    job: Job[Client]
    rows: pd.DataFrame
    counts: Counts
    """When the rows were counted, and so which of the till's bookings they show."""
    previous_counts: Counts
    """The same for the snapshot before."""
    waiting: Mapping[str, int]
    """By SKU, the units of the plain sales that the till hasn't booked. There are too many to load one by one."""
    holds: Sequence[Hold]
    """Every other hold that counts against this snapshot, or counted against the one before."""
    without_a_row: Sequence[Hold]
    """The plain sales whose SKU has left the stock."""
    uncovered: Sequence[str]
    """The SKUs that have more units `waiting` than their row has."""
    is_doubted: bool = False
    """The guard has stopped the snapshot."""

    @classmethod
    def read(cls, job: Job[Client], rows: pd.DataFrame, snapshot: Snapshot, previous: Snapshot) -> "Available":
        """Call it in the stock's transaction, so that all the holds are of one revision."""
        store = job.stores.stock
        accounts = selling_accounts(job)
        waiting = store.waiting_units(accounts)
        holds = store.open_since(accounts, min(snapshot.made.earliest, previous.made.earliest), waiting=False)
        skus = text(list(waiting))
        places = places_in(skus, from_frame(rows["sku"])) if waiting else np.empty(0, np.int64)
        gone = skus.filter(places < 0).to_pylist()
        # The place -1 finds the 0 at the end.
        in_stock = np.append(rows["quantity"].to_numpy(), 0)[places]
        uncovered = skus.filter(np.fromiter(waiting.values(), np.int64) > in_stock).to_pylist()
        counts = Counts(job.stores, job.files, job.inventory.accounts, snapshot, holds)
        previous_counts = counts if previous == snapshot else replace(counts, snapshot=previous)
        return cls(job, rows, counts, previous_counts, waiting, holds, store.waiting_holds(accounts, gone), uncovered)

    @cached_property
    def held(self) -> dict[str, int]:
        """By SKU, the units that the rows count although they are sold."""
        held = Counter(self.waiting)
        for hold in self.holds:
            if units := self._held_units(hold):
                held[hold.sku] += units
        for sku, new_sku in self.new_skus.items():
            held[new_sku] += held.pop(sku, 0)
        self._move_shortfalls(held)
        return held

    @cached_property
    def rejected(self) -> pd.DataFrame:
        """The snapshot's rows that could not be read."""
        return rejected_rows(self.job, self.counts.snapshot)

    @cached_property
    def new_skus(self) -> dict[str, str]:
        """The SKU that each held card has now, where that has changed."""
        return changed_skus(self.job, self.rows, self._still_held)

    def withheld(self, rows: pd.DataFrame) -> dict[str, int]:
        """By SKU, the units that are in these rows and kept off sale."""
        counts = zip(rows["sku"].tolist(), rows["quantity"].tolist(), strict=True)
        return {sku: min(self.held[sku], count) for sku, count in counts if self.held.get(sku, 0) > 0}

    def freed(self) -> dict[str, int]:
        """By SKU, the units that have been released since the snapshot before, or that came back from an order."""
        freed = Counter[str]()
        for hold in self.holds:
            released = self.previous_counts.held_units(hold) - self.counts.held_units(hold)
            came_back = sum(each.change for each in hold.adjustments if each.change > 0)
            freed[self.new_skus.get(hold.sku, hold.sku)] += max(released, came_back)
        return +freed

    def with_other_holds(self) -> set[str]:
        """The SKUs that have more or fewer units held than against the snapshot before."""
        return {
            hold.sku for hold in self.holds if self.previous_counts.held_units(hold) != self.counts.held_units(hold)
        }

    def with_related(self, skus: Collection[str]) -> set[str]:
        """These SKUs, and those that their holds can move to."""
        related = {*skus, *(self.new_skus[sku] for sku in skus if sku in self.new_skus)}
        return related.union(*self._same_cards(related))

    def findings(self) -> list[Finding]:
        """One for each of this account's held cards that has a new SKU."""
        return [
            Finding(Kind.SKU_CHANGED, hold.order_id, _SKU_CHANGED.format(new=self.new_skus[hold.sku]), hold.sku)
            for hold in self._still_held
            if hold.account == self.job.name and hold.sku in self.new_skus
        ]

    def _held_units(self, hold: Hold) -> int:
        units = self.counts.held_units(hold)
        if not self.is_doubted:
            return units
        # A stopped export is no evidence that the till has booked a sale. It may still show a card that was put back.
        return max(units, self.previous_counts.held_units(hold))

    @cached_property
    def _still_held(self) -> list[Hold]:
        return [*self.without_a_row, *(hold for hold in self.holds if self._held_units(hold) > 0)]

    def _move_shortfalls(self, held: Counter[str]) -> None:
        """A row has sold more than it has, and another row is the same card. That row's copy will serve the order."""
        may_be_short = {*self.uncovered, *(hold.sku for hold in self.holds), *self.new_skus.values()}
        counts = self._quantities(may_be_short) if may_be_short else Counter()
        short = [sku for sku in may_be_short if held[sku] > counts[sku]]
        # Once the till has booked such a sale, its hold has ended, and the row's count is below zero instead.
        booked_short = units_below_zero(self.rows)
        for skus in self._same_cards([*short, *booked_short]):
            held.update({sku: booked_short.pop(sku) for sku in skus if sku in booked_short})
            counts = self._quantities(skus)
            shortfall = sum(max(held[sku] - counts[sku], 0) for sku in skus)
            for sku in skus:
                spare = max(counts[sku] - held[sku], 0)
                taken = min(spare, shortfall)
                shortfall -= taken
                held[sku] = min(held[sku], counts[sku]) + taken

    def _quantities(self, skus: Collection[str]) -> Counter[str]:
        """A row whose price can't be read still has its count."""
        quantities: dict[str, int] = {}
        for frame in (self.rejected, self.rows):
            rows = frame.loc[among(frame["sku"], skus), ["sku", "quantity"]].dropna()
            quantities.update(zip(rows["sku"].tolist(), rows["quantity"].tolist(), strict=True))
        return Counter(quantities)

    def _same_cards(self, skus: Collection[str]) -> list[list[str]]:
        """The groups of SKUs that some account sells as one product, and that have one of these."""
        groups = []
        for account in self.job.inventory.accounts if skus else ():
            groups += Stores(self.job.ledger, account).products.sharing_with(skus)
        return groups


def units_below_zero(rows: pd.DataFrame) -> dict[str, int]:
    """The SKUs whose count is negative, and by how many units at least."""
    # The snapshot of a query has no such column.
    if BELOW_ZERO not in rows:
        return {}
    negative = rows.loc[rows[BELOW_ZERO] > 0, ["sku", BELOW_ZERO]]
    return dict(zip(negative["sku"].tolist(), map(int, negative[BELOW_ZERO]), strict=True))
