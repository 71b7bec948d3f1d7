"""Calls to Snapcaster."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from cardsync.errors import CardsyncError
from cardsync.order import SHIPPED, MalformedOrder, Order, OrderSummary
from cardsync.transport.pagination import Page
from cardsync.vendors.client import Client, Probe, page_of
from cardsync.vendors.contract import optional_timestamp
from cardsync.vendors.snapcaster import rules, wire

# Listing writes have a rate limit of their own. Its size isn't published, so only a 429 slows them.
WRITES = "listing writes"


class Snapcaster(Client):
    ASSUMED = wire.CONTRACT
    RULES = rules.RULES
    ORDER = wire.Order
    ORDER_LINE = wire.Line
    KEEPS_ROOM_FOR_SALES = True
    CREATED = wire.Created

    read_error = staticmethod(rules.read_error)

    def account_id(self) -> str:
        store = self.fetch(self.contract.request("store"), wire.Store)
        if store.currency and store.currency.upper() != self.contract.currency:
            raise CardsyncError(
                f"This store sells in {store.currency}, but prices would be sent in {self.contract.currency}. "
                f"Set `api.currency: {store.currency.upper()}`."
            )
        return str(store.id)

    def probes(self) -> list[Probe]:
        return [
            Probe("store", wire.Store),
            Probe("listings", wire.ListingPage, wire.Query(limit=20), rows=("items", wire.Listing)),
            Probe("orders", wire.OrderPage, wire.Query(limit=20), rows=("items", wire.Order)),
        ]

    def put_listing(self, listing: wire.Listing) -> str:
        """Write one listing, and return `applied`, `stale` or `rejected`."""
        return self._write_one("put_listing", listing)

    def delete_listing(self, sku: str, as_of: datetime) -> str:
        return self._write_one("delete_listing", wire.Removal(sku, as_of))

    def orders(
        self, since: datetime | None, until: datetime | None, cursor: str | None
    ) -> Page[Order | OrderSummary | MalformedOrder]:
        query = wire.Query(self.contract.page_size, cursor, optional_timestamp(since), optional_timestamp(until))
        response = self.transport.send(self.contract.request("orders", query=query))
        page = self.contract.read(response, wire.OrderPage)
        orders = [self._read_order(raw) for raw in page.items]
        return page_of(response, orders, has_more=page.next_cursor is not None, cursor=page.next_cursor)

    def _as_order(self, order: Any) -> Order:
        status = self.contract.our_status(order.status)
        return Order(
            order_id=str(order.id),
            status=status,
            currency=order.currency,
            total_cents=order.total_cents,
            refunded_cents=order.refunded_cents or 0,
            created_at=order.created_at,
            updated_at=order.updated_at,
            shipped_at=order.shipped_at or (order.updated_at if status in SHIPPED else None),
            kind=None,
            reference=None,
            fee_cents=None,
            net_cents=None,
            lines=[(str(line.sku), line.quantity, line.price_cents) for line in order.lines],
        )

    def _write_one(self, name: str, item: wire.Listing | wire.Removal) -> str:
        if item.as_of is None or item.as_of.tzinfo is None:
            raise CardsyncError("A write needs an `as_of` with a time zone, which is what makes a resend safe.")
        request = self.contract.request(name, body=msgspec.structs.replace(item, as_of=item.as_of.astimezone(UTC)))
        return self.contract.our_status(self.fetch(replace(request, rate_limit=WRITES), wire.Result).status)
