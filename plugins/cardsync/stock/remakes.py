"""Takes sold cards off a Shopify product again when it has been deleted and made anew.

The sales came off a count that is gone, and nothing tells whether the new one includes the cards that were still on
the shelf. It is taken to include them: a card may then be hidden until someone counts, but it can't sell twice.
"""

from collections.abc import Collection
from datetime import datetime
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.stock import REMAKE, Adjustment, Hold
from cardsync.settings.account import Account
from cardsync.shopify.variants import Stock
from cardsync.stock.reserves import unreleased_lines
from cardsync.stock.write_backs import acknowledged_moves
from cardsync.vendors.client import Client


def take_off_again(job: Job[Client], read: Stock, known: pa.Table, known_at: datetime) -> None:
    """Repeat the sales whose variants a read has replaced. Call it before storing the read, so that they are held.

    :param known: The variants of the snapshot before, which has the time `known_at`.
    """
    is_known = pc.is_in(read.variants["id"], known["id"].cast(read.variants["id"].type).combine_chunks())
    skus = set(read.variants["sku"].filter(pc.invert(is_known)).to_pylist())
    if not skus:
        return
    for name, account in job.inventory.accounts.items():
        if isinstance(account, Account):
            stores = Stores(job.ledger, name)
            with stores.stock.transaction():
                for hold, countable in _countable_since(stores, skus, known_at):
                    has_left = max(hold.units - countable, 0)
                    units = _lost_units(job, hold, read) - has_left
                    if units > 0:
                        _repeat(stores, hold, units, job.clock.now())


def _countable_since(stores: Stores, skus: Collection[str], moment: datetime) -> list[tuple[Hold, int]]:
    """The holds of these SKUs whose cards a count since then may have found, each with how many it still takes."""
    changed = stores.stock.of_orders(list(stores.orders.changed_after(0, updated_after=moment)))
    found = chain(stores.stock.on_the_shelf(skus), stores.stock.being_written_back(), *changed.values())
    holds = {(hold.order_id, hold.sku): hold for hold in found if hold.sku in skus}
    orders = stores.orders.with_ids(list({order_id for order_id, _ in holds}))
    just_shipped = [order.order_id for order in orders if order.shipped_at and order.shipped_at >= moment]
    # If the old variant gave up a parcel's reserve, the parcel left before the product was deleted.
    left_late = unreleased_lines(stores, just_shipped)
    return [
        (hold, hold.to_ship + hold.in_doubt + (hold.shipped if line in left_late else 0))
        for line, hold in holds.items()
    ]


def _lost_units(job: Job[Client], hold: Hold, read: Stock) -> int:
    """The units that came off variants that are gone, and haven't been taken off again."""
    moves = [move for move in acknowledged_moves(job, hold) if move.variant_id]
    lost = -sum(move.delta for move in moves if pc.index(read.variants["id"], move.variant_id).as_py() < 0)
    return lost + sum(each.change for each in hold.adjustments if each.reason == REMAKE)


def _repeat(stores: Stores, hold: Hold, units: int, now: datetime) -> None:
    revision = stores.stock.revision() + 1
    adjustments = (*hold.adjustments, Adjustment(REMAKE, -units, revision, now, due=True))
    stores.stock.save([replace(hold, adjustments=adjustments, stock_revision=revision, released_at=None)])
    detail = (
        f"This card's product was deleted and made again in Shopify while this order had {units} of it on the shelf. "
        "The new count may include them, so they are taken off it again. If it didn't, it is now too low. Count the "
        "card, with every copy that hasn't shipped, and set that as on hand in Shopify. Then dismiss this."
    )
    stores.findings.open([Finding(Kind.PRODUCT_REMADE, hold.order_id, detail, hold.sku)], now)
