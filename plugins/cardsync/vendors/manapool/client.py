"""Calls to Mana Pool."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec

from cardsync.clock import wait
from cardsync.order import ENDED, SHIPPED, MalformedOrder, Order, OrderSummary
from cardsync.transport.loop import Transport
from cardsync.transport.messages import ApiError, Response, UnexpectedResponse
from cardsync.transport.pagination import Page
from cardsync.transport.rules import ResponseClass, Rule
from cardsync.vendors.client import Client, Probe
from cardsync.vendors.contract import Contract, optional_timestamp
from cardsync.vendors.manapool import wire
from cardsync.vendors.manapool.cards import stand_in

RULES = (
    Rule(
        409,
        wire.ORDER_RELEASED,
        ResponseClass.REFUSED,
        settles_key=True,
        meaning="has already refunded, replaced or cancelled the order",
    ),
    Rule(404, None, ResponseClass.REFUSED),
)
# A replaced order has left the seller's hands as a refunded one has, and only a person knows where its cards are.
_STATUSES = {"": "paid", "processing": "paid", "error": "paid", "replaced": "refunded"}


class ManaPool(Client):
    ASSUMED = wire.CONTRACT
    RULES = RULES
    ORDER = wire.Order
    ORDER_LINE = wire.Line
    CREATED = wire.Fulfilled

    AUTH_HEADER = "X-ManaPool-Access-Token"
    LOGIN_HEADER = "X-ManaPool-Email"
    KEY_NAMES_ONE_ACCOUNT = True
    # No limit is published. One shop was stopped after a minute at three times this pace.
    REQUESTS_PER_MINUTE = 20
    KEEPS_ROOM_FOR_SALES = True
    LISTS_SUMMARIES = True

    @staticmethod
    def read_error(contract: Contract, response: Response) -> ApiError | None:
        error = contract.read_if(response, wire.Error)
        # Any other reply without a status may be a proxy's.
        if error is None or (error.status is None and error.error != wire.ORDER_RELEASED):
            return None
        return ApiError(error.error if isinstance(error.error, str) else None, error.message)

    def account_id(self) -> str:
        return self.fetch(self.contract.request("account"), wire.Account).username

    def probes(self) -> list[Probe]:
        return [
            Probe("account", wire.Account),
            Probe("listings", wire.Inventory, wire.Query(limit=20), rows=("inventory", wire.Listing)),
            Probe("orders", wire.OrderPage, wire.Query(limit=20), rows=("orders", wire.Summary)),
        ]

    def back_to_back(self, requests: int) -> Transport:
        """Wait until the pace allows this many requests. Each then goes at once, and gets one attempt."""
        while seconds := self.transport.claim("requests", requests):
            wait(self.clock, seconds, f"The account's rate limit at {self.title} is used up")
        return replace(self.transport, attempts=1, is_paid_for=True)

    def listings(self, transport: Transport, cursor: str | None) -> Page[msgspec.Raw]:
        """A page of listings. It has sold-out ones too, so that a sale between two pages can't shift the rest."""
        query = _query(wire.LARGEST_INVENTORY_PAGE, cursor)
        response = transport.send(self.contract.request("listings", query=query))
        page = self.contract.read(response, wire.Inventory)
        return Page(page.inventory, _following(response, query, cursor, page.inventory, page.pagination), response)

    def orders(
        self, since: datetime | None, until: datetime | None, cursor: str | None
    ) -> Page[Order | OrderSummary | MalformedOrder]:
        query = _query(self.contract.page_size, cursor, optional_timestamp(since))
        response = self.transport.send(self.contract.request("orders", query=query))
        page = self.contract.read(response, wire.OrderPage)
        rows = [
            row
            for row in map(self._read_summary, page.orders)
            if until is None or isinstance(row, MalformedOrder) or row.created_at < until
        ]
        return Page(rows, _following(response, query, cursor, page.orders, page.pagination), response)

    def _read_summary(self, raw: msgspec.Raw) -> OrderSummary | MalformedOrder:
        try:
            row = self.contract.decoder(wire.Summary).decode(raw)
        except (ValueError, RecursionError) as error:
            return MalformedOrder.salvage(bytes(raw), self.contract.names(wire.Summary)["id"], None, str(error))
        return OrderSummary(row.id, self._status(row.latest_fulfillment_status), row.created_at)

    def _order_in(self, response: Response) -> Order | MalformedOrder:
        order = self._read_order(self.contract.read(response, wire.OrderReply).order)
        if isinstance(order, MalformedOrder):
            return replace(order, skus=frozenset(stand_in(sku) for sku in order.skus if sku.isdecimal()))
        return order

    def _as_order(self, order: Any) -> Order:
        """Mana Pool states no time of change or of shipping, so those are the time of this read, or the first scan."""
        status = self._status(order.latest_fulfillment_status)
        now = self.clock.now()
        parcels = order.fulfillments
        scans = [each.in_transit_at for each in parcels if each.in_transit_at]
        # A refund replaces the order's status, and only its parcels then show that the cards have left.
        has_a_sent_parcel = bool(scans) or any(parcel.status in SHIPPED for parcel in parcels)
        has_shipped = status in SHIPPED or (status in ENDED and has_a_sent_parcel)
        # The payment stays as it was at the sale, although a refunded order pays nothing out.
        is_refunded = order.latest_fulfillment_status == "refunded"
        net_cents = round(order.payment.net_cents)
        return Order(
            order_id=order.id,
            status=status,
            currency=self.contract.currency,
            total_cents=int(order.total_cents),
            refunded_cents=int(order.total_cents) if is_refunded else 0,
            created_at=order.created_at,
            updated_at=max(now, order.created_at),
            shipped_at=max(order.created_at, min([now, *scans])) if has_shipped else None,
            kind=None,
            reference=None,
            fee_cents=round(order.payment.fee_cents),
            net_cents=min(net_cents, 0) if is_refunded else net_cents,
            lines=list(map(_line, order.items)),
            label=order.label or None,
        )

    def _status(self, theirs: str | None) -> str:
        word = self.contract.our_status(theirs or "")
        return _STATUSES.get(word, word)


def _line(line: wire.Line) -> tuple[str, int, int]:
    return stand_in(line.sku or line.product.tcgplayer_sku, line.product), int(line.quantity), int(line.price_cents)


def _query(limit: int, cursor: str | None, since: str | None = None) -> wire.Query:
    """Our cursor is `cursor <Mana Pool's>`, or `<offset> <a digest of the page before>`."""
    kind, _, rest = (cursor or "").partition(" ")
    offset = int(kind) if kind.isdecimal() else None
    theirs = rest if kind == "cursor" else None
    return wire.Query(limit, since, offset, theirs)


def _following(
    response: Response,
    query: wire.Query,
    cursor: str | None,
    rows: Sequence[msgspec.Raw],
    pagination: wire.Pagination | None,
) -> str | None:
    """The cursor of the next page: Mana Pool's if the reply has that field, and otherwise an offset."""
    pagination = pagination or wire.Pagination()
    if pagination.next_cursor is not msgspec.UNSET:
        return f"cursor {pagination.next_cursor}" if pagination.next_cursor else None
    read = (query.offset or 0) + len(rows)
    digest = hashlib.sha256(b"".join(map(bytes, rows))).hexdigest()[:16]
    if cursor and cursor.endswith(digest):
        raise UnexpectedResponse(response, "it repeats the page before, so the list would never end")
    has_more = len(rows) >= query.limit if pagination.total is None else read < pagination.total
    return f"{read} {digest}" if has_more else None
