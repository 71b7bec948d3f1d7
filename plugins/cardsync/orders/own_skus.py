"""Puts the store's own SKUs on the lines of orders from a marketplace that sells the products of its catalog.

Holds and the till's files go by those SKUs, so a line keeps the ones that it was given.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.order import MalformedOrder, Order
from cardsync.vendors.client import Client

if TYPE_CHECKING:
    from cardsync.vendors.marketplace import Catalog

Line = tuple[str, int, int]


def with_own_skus(job: Job[Client], copies: Sequence[Order | MalformedOrder]) -> list[Order | MalformedOrder]:
    """The orders, with the store's SKUs on their lines.

    Call it in the transaction that stores them, or two runs could give one copy of a card to two orders.
    """
    stored = {order.order_id: order.lines for order in job.stores.orders.with_lines([each.order_id for each in copies])}
    placed = [copy for copy in copies if isinstance(copy, Order) and not _same(copy.lines, stored.get(copy.order_id))]
    unreadable = [sku for copy in copies if isinstance(copy, MalformedOrder) for sku in copy.skus]
    shelf = _Shelf(job, {*unreadable, *(sku for order in placed for sku, _, _ in order.lines)}, placed)
    lines = stored | {order.order_id: shelf.take(order.lines) for order in placed}
    translated: list[Order | MalformedOrder] = []
    for copy in copies:
        if isinstance(copy, Order):
            translated.append(copy._replace(lines=lines[copy.order_id]))
        else:
            # It may have taken any of a product's rows.
            skus = frozenset(own for sku in copy.skus for own in shelf.skus.get(sku) or [sku])
            translated.append(replace(copy, skus=skus))
    return translated


def match_earlier_orders(job: Job[Client]) -> None:
    """Give their SKUs to lines that were stored before the inventory had their cards.

    After the first sync, that is only for open orders: a card that comes in after a parcel left is another copy.
    """
    orders = job.stores.orders
    catalog = _catalog(job)
    candidates = orders.with_status("paid") if job.stores.listings.baseline() else orders.all()
    ids = [order.order_id for order in candidates]
    stand_ins = catalog.skus_of({sku for order in orders.with_lines(ids) for sku, _, _ in order.lines})
    if not stand_ins:
        return
    with job.write():
        shelf = _Shelf(job, stand_ins, [])
        changed = []
        for order in sorted(orders.with_lines(ids), key=lambda order: order.created_at):
            if (lines := shelf.take(order.lines)) != order.lines:
                changed.append(order._replace(lines=lines))
        if changed:
            orders.save(changed, replacing=[order.order_id for order in changed])


class _Shelf:
    """Shares out ordered units among the SKUs of each product, taking from those that still have a copy."""

    def __init__(self, job: Job[Client], products: Collection[str], orders: Sequence[Order]) -> None:
        self._job = job
        self._order_ids = {order.order_id for order in orders}
        catalog = _catalog(job)
        self.skus: Mapping[str, Sequence[str]] = catalog.skus_of(products)
        if not all(self.skus.values()) and (newest := self._snapshot(accepted=False)):
            with suppress(FileLost):
                catalog.learn(job.files.read_frame(newest.path))
                self.skus = catalog.skus_of(products)

    def take(self, lines: Iterable[Line]) -> list[Line]:
        """The lines under the store's SKUs. A product that matches no row keeps its stand-in."""
        own: list[Line] = []
        for product, quantity, cents in lines:
            skus = self.skus.get(product) or [product]
            taken = self._take_copies(skus, quantity) if len(skus) > 1 else Counter[str]()
            taken[skus[0]] += quantity - taken.total()
            own += [(sku, units, cents) for sku, units in taken.items() if units]
        return own

    def _take_copies(self, skus: Sequence[str], quantity: int) -> Counter[str]:
        """Up to that many of the copies that these SKUs have left."""
        taken = Counter(dict.fromkeys(skus, 0))
        for left in self._counts:
            for sku in skus:
                units = max(0, min(left[sku], quantity - taken.total()))
                taken[sku] += units
                for each in self._counts:
                    each[sku] -= units
        return taken

    @cached_property
    def _counts(self) -> list[Counter[str]]:
        """What is left of each SKU, with the copies that are surest to be there first."""
        newest = self._snapshot(accepted=False)
        if newest is None:
            return []
        believed = self._snapshot(accepted=True) or newest
        left = self._left(believed)
        if believed == newest:
            return [left]
        # The guard may have stopped the newest export for its prices. Its lower counts went out all the same.
        return [left & self._left(newest), left]

    def _left(self, snapshot: Snapshot) -> Counter[str]:
        """The stock of the SKUs in question, less what other orders of any account have taken since."""
        job = self._job
        left = Counter[str]()
        with suppress(FileLost):
            skus = [sku for its in self.skus.values() for sku in its]
            rows = job.files.read_frame(snapshot.path, ["sku", "quantity"], skus)
            left.update(dict(zip(rows["sku"].tolist(), rows["quantity"].tolist(), strict=True)))
        for name in job.inventory.accounts:
            for sku, units in self._taken(Stores(job.ledger, name), snapshot):
                left[sku] -= units
        return left

    def _taken(self, stores: Stores, snapshot: Snapshot) -> Iterable[tuple[str, int]]:
        name = stores.orders.account
        for hold in stores.stock.open_since([name], snapshot.made.latest):
            if name != self._job.name or hold.order_id not in self._order_ids:
                yield hold.sku, hold.units
        # Orders that were stored a moment ago have no holds yet.
        record = stores.accounts.find()
        recent = list(stores.orders.changed_after(record.adjusted_revision) if record else ())
        held = stores.stock.of_orders(recent)
        for order in stores.orders.with_lines([each for each in recent if each not in held]):
            if order.status == "paid" or (order.status != "cancelled" and order.created_at >= snapshot.made.latest):
                yield from ((sku, units) for sku, units, _ in order.lines)

    def _snapshot(self, *, accepted: bool) -> Snapshot | None:
        return self._job.stores.snapshots.latest(self._job.inventory.accounts, only_accepted=accepted)


def _catalog(job: Job[Client]) -> "Catalog":
    assert job.marketplace.catalog
    return job.marketplace.catalog


def _same(lines: Sequence[Line], stored: Sequence[Line] | None) -> bool:
    """Whether these are the stored lines, going by how many units each has at each price."""

    def units_by_price(some: Sequence[Line]) -> Counter[int]:
        return sum((Counter({cents: units}) for _, units, cents in some), Counter[int]())

    return stored is not None and units_by_price(lines) == units_by_price(stored)
