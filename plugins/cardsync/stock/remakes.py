"""Takes sold cards off a Shopify product again when it has been deleted and made anew.

The sales came off a count that is gone. If the new count is the very one that the old variant had, it was copied, and
lacks the sold cards already. Any other is taken to include those that were still on the shelf, so that they can't sell
twice. Either way a finding asks for a count.

What a sale still lacks is worked out from what Shopify has acknowledged, so it is safe to look at a sale any number of
times, and in any order with its write-backs.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.snapshots import INSTANT
from cardsync.ledger.stores.stock import REMAKE, Adjustment, BookedBy, Hold, Statement
from cardsync.order import Order
from cardsync.settings.account import Account
from cardsync.shopify.adjust import Move
from cardsync.stock.holds import sold_at
from cardsync.stock.holes import units_filling_a_hole
from cardsync.stock.shopify_shelf import Shelf, new_variants
from cardsync.stock.tracking import selling_accounts
from cardsync.stock.write_backs import acknowledged_moves
from cardsync.tabular.text import TEXT
from cardsync.vendors.client import Client

_COUNT_IT = (
    "Count the card, with every copy that hasn't shipped, and set that as on hand in Shopify. Then dismiss this."
)


@dataclass(frozen=True)
class _Sale:
    """A hold whose SKU may have been given a new variant since the sale."""

    hold: Hold
    order: Order
    said: Sequence[Statement]
    moves: Sequence[Move]
    deleted: Collection[str]
    """The variants of those moves that are gone."""
    created_at: Mapping[str, datetime]
    """Of each variant that the SKU has now."""

    @property
    def remade_at(self) -> datetime:
        return max(self.created_at.values())

    @property
    def units_to_repeat(self) -> int:
        """The units that came off a deleted variant, and that the new count may include."""
        if not self.deleted:
            return 0
        hold = self.hold
        written_back = [each for each in hold.adjustments if each.booked_by == BookedBy.WRITE_BACK]
        taken = -sum(each.change for each in written_back if each.reason != REMAKE)
        still_off = -sum(move.delta for move in self.moves if move.variant_id not in self.deleted)
        repeating = -sum(each.change for each in hold.adjustments if self._stands_for_a_repeat(each))
        # The hole that a card which never existed is about to fill went with the old variant.
        holes = units_filling_a_hole(hold)
        return taken - still_off - repeating - holes - self._units_that_had_left

    @property
    def came_off_after_shipping(self) -> bool:
        """Whether the sale was written back to a variant that is newer than its parcel."""
        shipped_at = self.order.shipped_at
        taken_from = [move.variant_id for move in self.moves if move.delta < 0]
        created = [self.created_at[each] for each in taken_from if each in self.created_at]
        return shipped_at is not None and any(moment > shipped_at for moment in created)

    def _stands_for_a_repeat(self, adjustment: Adjustment) -> bool:
        """Whether it is a repeat that is still to be written back, or says that this variant needed none."""
        if adjustment.reason != REMAKE or adjustment.booked_by == BookedBy.WRITE_BACK:
            return False
        return adjustment.booked_by != BookedBy.TILL or adjustment.happened_at >= self.remade_at

    @property
    def _units_that_had_left(self) -> int:
        """The units that were off the shelf when the product was made again, so that its count can't include them."""
        hold = self.hold
        shipped_at = self.order.shipped_at
        said_since = [each for each in self.said if each.said_at >= self.remade_at]
        if shipped_at is None or shipped_at >= self.remade_at:
            # A card that has been written off since, as damaged, was still there to be counted.
            is_written_off = any(each.kept_out or each.all_return is False for each in said_since)
            if is_written_off:
                return 0
            return max(hold.units - hold.to_ship - hold.shipped - hold.in_doubt, 0)

        in_the_parcel = hold.units - hold.in_doubt
        # What a person has found since was on the shelf all along. What the buyer has sent back since was not.
        if any(each.by == "person" for each in said_since):
            return in_the_parcel
        returns = [each for each in hold.adjustments if each.change > 0 and each.happened_at >= self.remade_at]
        return in_the_parcel + sum(each.change for each in returns)


def take_off_again(job: Job[Client], shelf: Shelf, before: Shelf | None, skus: Collection[str] | None = None) -> None:
    """Repeat each sale that was written back to a variant which has been deleted since.

    Call it before storing the shelf, so that no listing sees the new count without the repeated sale.

    :param before: The shelf of the snapshot before this one, or None if that is lost.
    :param skus: The SKUs that were read anew, or None if the whole shop was.
    """
    variants = shelf.variants.select(["sku", "id", "created_at"]).drop_null()
    if skus is not None:
        variants = _of_skus(variants, skus)
    before = before or shelf
    new = new_variants(variants, before.variants)
    for name, account in job.inventory.accounts.items():
        if not isinstance(account, Account):
            continue
        stores = Stores(job.ledger, name)
        holds = _unsettled_holds(stores, before, new, skus)
        sold = {hold.sku for hold in holds}
        replaced = set(_of_skus(new, sold)["sku"].to_pylist())
        created_at: dict[str, dict[str, datetime]] = defaultdict(dict)
        for variant in _of_skus(variants, sold).to_pylist():
            created_at[variant["sku"]][variant["id"]] = variant["created_at"]
        for hold in holds:
            has_a_later_variant = any(moment >= sold_at(hold) for moment in created_at[hold.sku].values())
            if has_a_later_variant or hold.sku in replaced:
                was_copied = hold.sku in replaced and _count_was_copied(job, hold.sku, before, shelf)
                _review(job, stores, hold, shelf, created_at[hold.sku], was_copied=was_copied)


def _count_was_copied(job: Job[Client], sku: str, before: Shelf, shelf: Shelf) -> bool:
    """Whether the SKU has exactly what its old variant would have by now."""
    old_count = before.count_of(sku)
    if old_count is None:
        return False
    since = before.inventory.taken_at
    # A bulk read that has been merged with `before` has that one's time.
    until = max(shelf.inventory.taken_at, shelf.read_whole_at or since)
    holds = job.stores.stock.open_since(selling_accounts(job), since, waiting=False)
    for adjustment in chain.from_iterable(hold.adjustments for hold in holds if hold.sku == sku):
        booked_at = adjustment.booked_at if adjustment.booked_by == BookedBy.WRITE_BACK else None
        if booked_at and since <= booked_at < until:
            old_count += adjustment.change
    return shelf.count_of(sku) == old_count


def _unsettled_holds(stores: Stores, before: Shelf, new: pa.Table, skus: Collection[str] | None) -> list[Hold]:
    """The holds whose cards may have been on the shelf since `before` was read, or since a `new` variant was made."""
    since = before.inventory.taken_at
    changed: list[str] = []
    if len(new):
        # Patches of other cards may have been stored before the new variant was found, but no read of the whole shop.
        made_at = max(pc.min(new["created_at"]).as_py(), before.read_whole_at or since)
        since = min(since, made_at)
        changed = list(stores.orders.changed_after(0, updated_after=since - INSTANT))
    stock = stores.stock
    found = chain(
        stock.on_the_shelf(skus),
        stock.open_since([stock.account], since, waiting=False),
        *stock.of_orders(changed).values(),
    )
    holds = {(hold.order_id, hold.sku): hold for hold in found if skus is None or hold.sku in skus}
    return list(holds.values())


def _review(
    job: Job[Client], stores: Stores, seen: Hold, shelf: Shelf, created_at: Mapping[str, datetime], *, was_copied: bool
) -> None:
    order_id = seen.order_id
    with stores.stock.transaction():
        [hold] = [each for each in stores.stock.of_orders([order_id])[order_id] if each.sku == seen.sku]
        order = next(iter(stores.orders.with_ids([order_id])), None)
        if order is None:
            # A restored ledger has the sale from its journal, and has yet to read the order.
            return
        moves = acknowledged_moves(job, hold)
        variant_ids = {move.variant_id for move in moves if move.variant_id}
        deleted = {each for each in variant_ids if pc.index(shelf.variants["id"], each).as_py() < 0}
        sale = _Sale(hold, order, stores.stock.statements([order_id])[order_id], moves, deleted, created_at)

        remade = f"This card's product was made again in Shopify on {sale.remade_at:%Y-%m-%d %H:%M} UTC"
        units = sale.units_to_repeat
        if units > 0 and was_copied:
            _note_as_off_already(stores, hold, units, sale.remade_at)
            detail = (
                f"{remade}, while this order had {units} of it on the shelf. The new count is the same as the old one, "
                f"which was without them, so it stands. If it does include them, it is too high. {_COUNT_IT}"
            )
        elif units > 0:
            _repeat(stores, hold, units, job.clock.now())
            detail = (
                f"{remade}, while this order had {units} of it on the shelf. The new count may include them, so they "
                f"are taken off it again. If it didn't, it is now too low. {_COUNT_IT}"
            )
        elif sale.came_off_after_shipping:
            detail = (
                f"{remade}, after this order had shipped and before its sale was written back. The sale came off the "
                f"new count, which may now be too low. {_COUNT_IT}"
            )
        else:
            return
        stores.findings.open([Finding(Kind.PRODUCT_REMADE, order_id, detail, hold.sku)], job.clock.now())


def _repeat(stores: Stores, hold: Hold, units: int, now: datetime) -> None:
    revision = stores.stock.revision() + 1
    adjustments = (*hold.adjustments, Adjustment(REMAKE, -units, revision, now, due=True))
    stores.stock.save([replace(hold, adjustments=adjustments, stock_revision=revision, released_at=None)])


def _note_as_off_already(stores: Stores, hold: Hold, units: int, remade_at: datetime) -> None:
    """Every count since the sale lacks these units, so this changes no hold and no listing."""
    sale = hold.adjustments[0]
    noted = Adjustment(REMAKE, -units, sale.stock_revision, remade_at, booked_by=BookedBy.TILL, booked_at=sold_at(hold))
    stores.stock.save([replace(hold, adjustments=(*hold.adjustments, noted))])


def _of_skus(variants: pa.Table, skus: Collection[str]) -> pa.Table:
    return variants.filter(pc.is_in(variants["sku"], pa.array(list(skus), TEXT)))
