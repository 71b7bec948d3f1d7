"""Answers whether a command's order exists, from orders that were just brought up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from cardsync.accounts.job import Job
from cardsync.ledger.stores.limits import Cause
from cardsync.ledger.stores.orders import OrderStore
from cardsync.order import Order
from cardsync.orders.ingest import OVERLAP, read_to_present
from cardsync.vendors.client import Client


@dataclass
class StoredOrders:
    """The vendor's list is read once, at the first question."""

    job: Job[Client]

    def status(self, order_id: str) -> str | None:
        order = self._orders.find(order_id)
        return order.status if order else None

    def named(self, references: Sequence[str]) -> list[Order]:
        return self._orders.with_references(references)

    def inconclusive_reason(self, sent_at: datetime | None) -> str | None:
        for order in self._unexplained:
            # An empty reference is normal on an order placed by hand, but the vendor may also drop ours.
            if order.reference is None or (sent_at and order.created_at >= sent_at - OVERLAP):
                return f"Orders don't carry our ids, so the order {order.order_id} may be this command's."
        if malformed := self.job.stores.limits.with_cause(Cause.UNREADABLE_ORDER):
            return f"The order {malformed[0].subject} can't be read, and may be this command's."
        return None

    @cached_property
    def _orders(self) -> OrderStore:
        read_to_present(self.job)
        return self.job.stores.orders

    @cached_property
    def _unexplained(self) -> list[Order]:
        """The orders that no command accounts for, unless the vendor has been seen to keep references."""
        if self._orders.any_has_a_reference():
            return []
        ours = self.job.stores.commands.placed_order_ids()
        return [order for order in self._orders.all() if order.order_id not in ours]
