"""The writes that were sent for one SKU."""

from dataclasses import dataclass

from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.listings import Plan
from cardsync.web.account import AccountView
from cardsync.web.parquet import Record, records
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


def sent(account: AccountView, sku: str, skip: int) -> Sent:
    """The writes that were sent for the SKU, newest first, leaving out the newest `skip` plans."""
    candidates = account.stores.listings.sent_that_may_have(sku, skip, _MOST_PLANS + 1)
    writes = []
    searched = list[Plan]()
    lost = 0
    rows = 0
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
