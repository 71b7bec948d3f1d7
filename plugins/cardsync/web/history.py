"""One SKU's stock and listings, and the writes that were sent for it."""

from dataclasses import dataclass

from cardsync.inventory.columns import LISTING
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.listings import Baseline, Plan
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.web import cards
from cardsync.web.account import AccountView, Shelf
from cardsync.web.parquet import ParquetReader, Record, records
from cardsync.web.writes import Writes

# Large plans have no index by SKU, so one view reads only so much of them and links to the rest.
_MOST_ROWS = 300_000
_MOST_PLANS = 30


@dataclass(frozen=True)
class Sent:
    writes: list[tuple[Plan, Record]]
    searched: list[Plan]
    lost: int
    """How many of those plans' files could not be read."""
    has_older: bool


@dataclass(frozen=True)
class Listing:
    account: AccountView
    baseline: Baseline | None
    row: Record | None
    shared_with: str | None = None
    """The other SKU that its listing goes by, where the two are one product of the marketplace's."""


@dataclass(frozen=True)
class Standing:
    snapshot: Snapshot | None
    card: Card | None
    stock: Record | None
    listings: list[Listing]
    """One for each account of the inventory."""
    problem: str | None = None

    @property
    def is_known(self) -> bool:
        return bool(self.card or self.problem or any(listing.row for listing in self.listings))


def sent(account: AccountView, sku: str, skip: int) -> Sent:
    """The writes that were sent for the SKU, newest first, leaving out the newest `skip` plans."""
    candidates = account.stores.listings.sent_that_may_have(sku, skip, _MOST_PLANS + 1)
    writes, searched, lost, rows = [], list[Plan](), 0, 0
    for plan in candidates[:_MOST_PLANS]:
        if (rows := rows + plan.writes) > _MOST_ROWS and searched:
            break
        searched.append(plan)
        try:
            its = Writes(account, plan)
            writes += [(plan, write) for write in records(its.at(its.places_of(sku)))]
        except FileLost:
            lost += 1
    return Sent(writes, searched, lost, len(searched) < len(candidates))


def standing(account: AccountView, shelf: Shelf, sku: str) -> Standing:
    snapshot = account.newest_snapshot
    try:
        rows = ParquetReader(account.files, snapshot.path).with_skus([sku], LISTING[1:]) if snapshot else {}
        listings = [_listing(each, sku) for each in shelf.accounts.values()]
    except FileLost as lost:
        return Standing(None, None, None, [], str(lost))
    card = cards.card_of(rows[sku]) if rows else cards.by_sku(account, [sku]).get(sku)
    return Standing(snapshot, card, rows.get(sku), listings)


def _listing(account: AccountView, sku: str) -> Listing:
    baseline = account.stores.listings.baseline()
    if baseline is None:
        return Listing(account, None, None)
    reader = ParquetReader(account.files, baseline.path)
    wanted = ["price_cents", "quantity", "managed", "dirty"]
    shared_with = account.stores.products.names_of([sku]).get(sku)
    row = reader.with_skus([shared_with or sku], wanted).get(shared_with or sku)
    return Listing(account, baseline, row, shared_with)
