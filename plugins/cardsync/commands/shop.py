"""What write-backs and reserves share: where in a Shopify shop a change belongs, and how its command is sent."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.commands.dispatch import Dispatch
from cardsync.commands.keys import derive_key
from cardsync.ledger.stores.commands import State
from cardsync.ledger.stores.stock import Hold
from cardsync.settings.inventory import InventorySource
from cardsync.shopify import adjust
from cardsync.shopify.adjust import Move, Placement
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.rules import PREVIOUS_ATTEMPT_FAILED
from cardsync.shopify.variants import Stock, StockReader
from cardsync.stock.holds import sold_at
from cardsync.stock.lines import never_existed
from cardsync.stock.shopify_reads import VariantIndex
from cardsync.stock.write_backs import acknowledged_moves
from cardsync.transport.loop import Attempt
from cardsync.transport.messages import Response
from cardsync.vendors.action import Action, Receipt
from cardsync.vendors.client import Client


class Shop:
    """Chooses the variants and locations for each change."""

    def __init__(self, job: Job[Client], client: ShopifyClient, source: InventorySource) -> None:
        self.client = client
        self.variants = VariantIndex(job)
        self._job = job
        self._source = source

    def place(self, hold: Hold, change: int) -> Placement:
        """Where a change to `available` goes."""
        stock = self._stock_of(hold)
        available = adjust.available(stock)
        if change < 0:
            taken = adjust.place(stock, change)
            return Placement(taken.moves, taken.short, available)
        # A card that never existed only fills its hole. Staff may have set the count back to 0 by hand.
        hole = max(-available, 0)
        units = min(change, _units_that_came_back(hold) + hole)
        moves = self._put_back(hold, units, stock).moves if units else ()
        return Placement(moves, available=available)

    def available(self, hold: Hold) -> int:
        """The count of the hold's SKU, as it is now."""
        return adjust.available(self._stock_of(hold))

    def place_to_reserve(self, hold: Hold, units: int) -> Placement:
        return self._put_back(hold, units, self._stock_of(hold))

    def moves_of(self, hold: Hold) -> list[Move]:
        return acknowledged_moves(self._job, hold)

    def _put_back(self, hold: Hold, units: int, stock: Stock) -> Placement:
        """Cards return to where they were taken from, if that is still there."""
        locations = {location.id for location in stock.locations}
        earlier = [move for move in self.moves_of(hold) if move.location_id in locations]
        where_they_were = adjust.put_back(self._not_deleted(earlier, hold, stock), units)
        return where_they_were or adjust.place(stock, units)

    def _stock_of(self, hold: Hold) -> Stock:
        """The variants of the hold's SKU, as they are now."""
        ids = self.variants.ids(hold.sku, sold_at(hold))
        stock = self._reader.some(ids)
        if len(stock.variants) == 0:
            # The product may have been deleted and made again since the shop was last read.
            stock = self._reader.some(adjust.search_variants(self.client, hold.sku))
        return stock

    def _not_deleted(self, moves: Sequence[Move], hold: Hold, stock: Stock) -> list[Move]:
        """The moves whose variants are in the stock, or have been given another SKU."""
        variant_ids = {each["item_id"]: each["id"] for each in stock.variants.to_pylist()}
        standing = []
        for move in moves:
            if move.item_id in variant_ids:
                standing.append(replace(move, variant_id=variant_ids[move.item_id]))
            elif self.variants.sku_of(move.variant_id) not in (None, hold.sku):
                standing.append(move)
        return standing

    @cached_property
    def _reader(self) -> StockReader:
        self.client.require_scopes(write=True)
        return StockReader.open(self.client, self._source)


class ShopAction(Action[Any]):
    # The key is in the body, and not in a header.
    KEYED: ClassVar[bool] = False

    id: str
    order_id: str
    sku: str
    change: int

    @property
    def order(self) -> str:
        return self.order_id

    def receipt(self, client: ShopifyClient, response: Response) -> Receipt:
        return Receipt(facts={"id": adjust.adjustment_id(client, response)})


class ShopDispatch(Dispatch):
    TRY_AGAIN_ON: ClassVar[tuple[str, ...]] = (PREVIOUS_ATTEMPT_FAILED,)
    """The codes by which Shopify says that nothing ran under the key, and after which a new key may do better."""

    refusal_code: str | None = None

    def advance(self) -> None:
        self.recover_from_journal()
        command = self.command
        is_deferred = command.not_before is not None and command.not_before > self._job.clock.now()
        if command.under_review or is_deferred:
            return
        if command.confirmed_not_run:
            self.treat_expired_key_as_unsent()
        self.send()
        # After a refusal in `TRY_AGAIN_ON`, it goes once more in this run.
        has_a_new_key = self.command.generation > command.generation
        if has_a_new_key:
            self.send()

    def _refused(self, attempt: Attempt) -> None:
        self.refusal_code = attempt.api_error.code if attempt.api_error else None
        may_have_run = self._in_doubt and self.refusal_code != PREVIOUS_ATTEMPT_FAILED
        if may_have_run or self.refusal_code not in self.TRY_AGAIN_ON:
            super()._refused(attempt)
            return
        action = self.action
        generation = self.command.generation + 1
        key = derive_key(self._job.account.vendor, action.action, action.order, action.id, generation)
        self._in_doubt = False
        self._enter(State.PENDING, attempt.cause, key=key, generation=generation, first_sent_at=None, request=None)


def _units_that_came_back(hold: Hold) -> int:
    """All that the order has given back to the till, less the oversold units that were refunded as missing."""
    given_back = sum(each.change for each in hold.adjustments if each.change > 0)
    return max(given_back - never_existed(hold), 0)


def in_words(moves: Sequence[Move]) -> str:
    return " and ".join(f"{move.delta:+d} at {move.location}" for move in moves) or "no change"
