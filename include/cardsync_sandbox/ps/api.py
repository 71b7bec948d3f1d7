"""PS's HTTP contract."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from math import ceil
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from cardsync_sandbox.paging import Place
from cardsync_sandbox.ps.payments import Payments
from cardsync_sandbox.ps.shop import found
from cardsync_sandbox.vendor import Routes
from cardsync_sandbox.window import Window
from cardsync_sandbox.wire import (
    Count,
    Json,
    Moment,
    Now,
    Refusal,
    Reply,
    Request,
    next_midnight,
    parse,
    stamp,
)

DEFAULT_LIMIT = 20


class OrdersQuery(Struct):
    updated_since: Moment | None = None
    updated_before: Moment | None = None
    external_id: str | None = None


class DeliveriesQuery(Struct):
    webhook_id: str | None = None
    event_id: str | None = None
    success: bool | None = None


class Rotation(Struct):
    grace_hours: Annotated[float, Meta(ge=0, le=168)] = 24


def page_size(text: str) -> int:
    """No query string is an error: a limit is clamped to 1-100, and nonsense means the default."""
    try:
        return min(100, max(1, int(float(text)) or DEFAULT_LIMIT))
    except (ValueError, OverflowError):
        return DEFAULT_LIMIT


class PS(Payments):
    prefix = "/ps"
    codes: ClassVar = {
        400: "validation_error",
        401: "unauthorized",
        402: "card_declined",
        404: "not_found",
        429: "rate_limit_exceeded",
    }
    limits: ClassVar = {
        "requests_per_minute": Count | None,
        "window_seconds": Annotated[float, Meta(gt=0)],
        "daily_quota": Count | None,
        "spend_cap_cents": Count | None,
        "page_limit": Count | None,
    }
    records = ("orders", "charges", "refunds", "deliveries")
    actions = ("fail_next", "sell", "ship", "cancel", "put_order", "subscribe", "deliver_webhooks")

    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.requests_per_minute: int | None = 60
        self.window_seconds = 60.0
        self.daily_quota: int | None = None
        self.filter_external_id = True
        self._minute, self._day = Window(), Window()

    def routes(self) -> Routes:
        return {
            ("POST", "/v1/orders"): partial(self.money, self.place_one),
            ("POST", "/v1/orders/bulk"): partial(self.money, self.place_bulk),
            ("POST", "/v1/orders/{id}/cancel"): partial(self.money, partial(self.amend, self.cancel)),
            ("PATCH", "/v1/orders/{id}/shipping"): partial(self.money, partial(self.amend, self.change_shipping)),
            ("GET", "/v1/orders"): self._list_orders,
            ("GET", "/v1/orders/{id}"): lambda _, order_id: Reply(200, self.shown(found(self.orders, order_id))),
            ("GET", "/v1/orders/{id}/events"): self._list_events,
            ("GET", "/v1/products"): lambda request: self._list(request, self.products.walk),
            ("GET", "/v1/webhooks/deliveries"): self._list_deliveries,
            ("POST", "/v1/webhooks/deliveries/{id}/redeliver"): partial(self._key_optional, self._redeliver),
            ("POST", "/v1/webhooks/{id}/rotate-secret"): partial(self._key_optional, self._rotate),
            ("DELETE", "/v1/webhooks/{id}/rotate-secret"): self._end_overlap,
        }

    def error_body(self, refusal: Refusal, code: str | None) -> Json:
        return {
            "error": {
                "code": code or "internal_error",
                "message": refusal.message,
                "details": refusal.details,
            }
        }

    def bad_cursor(self, message: str) -> Refusal:
        return Refusal(400, None, message, reason="invalid_cursor")

    def injected_refusal(self, status: int, code: str | None, seconds: float | None) -> Refusal:
        usual = {"idempotency_unavailable": 1, "daily_quota_exceeded": self._rest_of_day()}.get(code or "")
        return super().injected_refusal(status, code, usual if seconds is None else seconds)

    def admit(self, request: Request) -> None:
        super().admit(request)
        if wait := self._minute.admit(self.now(), self.requests_per_minute, self.window_seconds):
            raise Refusal(429, None, "The account's requests for this minute are used up.", wait=wait)
        if wait := self._day.admit(self.now(), self.daily_quota, self._rest_of_day()):
            raise Refusal(429, "daily_quota_exceeded", "The account's requests for today are used up.", wait=wait)

    def standing_headers(self) -> dict[str, str]:
        headers = {}
        if self.requests_per_minute is not None:
            self._minute.roll(self.now(), self.window_seconds)
            headers["X-RateLimit-Limit"] = self.requests_per_minute
            headers["X-RateLimit-Remaining"] = max(0, self.requests_per_minute - self._minute.used)
            headers["X-RateLimit-Reset"] = ceil(self._minute.closes_at * 1000)
        if self.daily_quota is not None and self._day.used >= self.daily_quota:
            headers |= {"X-Daily-Limit": self.daily_quota, "X-Daily-Remaining": 0}
        return {name: str(value) for name, value in headers.items()}

    def _rest_of_day(self) -> float:
        now = self.now()
        return (next_midnight(now) - now).total_seconds()

    def _key_optional(self, operation: Callable[[Request, str], Reply], request: Request, part: str) -> Reply:
        run = partial(operation, request, part)
        return self.keys.run(request, run) if request.key else run()

    def _list(self, request: Request, walk: Callable[[Place | None], Iterator[tuple[Place, Json]]]) -> Reply:
        rows, cursor = self.page(request, page_size(request.query.get("limit", "")), walk)
        data = [self.shown(row) for row in rows]
        return Reply(200, {"data": data, "has_more": cursor is not None, "next_cursor": cursor})

    def _list_orders(self, request: Request) -> Reply:
        query = parse(request.query, OrdersQuery)
        orders = self.orders
        if query.external_id and self.filter_external_id and self.echo_external_id:
            orders = orders.only(self.by_external_id.get(query.external_id, ()))
        return self._list(request, partial(orders.walk, since=query.updated_since, before=query.updated_before))

    def _list_events(self, request: Request, order_id: str) -> Reply:
        found(self.orders, order_id)
        return self._list(request, self.order_events[order_id].walk)

    def _list_deliveries(self, request: Request) -> Reply:
        query = parse(request.query, DeliveriesQuery, strict=False)
        wanted = {(name, getattr(query, name)) for name in query.__struct_fields__ if name in request.query}
        return self._list(request, lambda past: (hit for hit in self.deliveries.walk(past) if wanted <= hit[1].items()))

    def _redeliver(self, request: Request, delivery_id: str) -> Reply:
        earlier = found(self.deliveries, delivery_id)
        return Reply(200, self.deliver(self.webhooks[earlier["webhook_id"]], self.events[earlier["event_id"]]))

    def _rotate(self, request: Request, webhook_id: str) -> Reply:
        webhook = found(self.webhooks, webhook_id)
        expires_at = self.now() + timedelta(hours=parse(request.body or {}, Rotation).grace_hours)
        webhook.rotate(expires_at)
        return Reply(200, {"secret": webhook.secret, "previous_expires_at": stamp(expires_at)})

    def _end_overlap(self, request: Request, webhook_id: str) -> Reply:
        webhook = found(self.webhooks, webhook_id)
        webhook.previous_expires_at = None
        return Reply(200, {"secret": webhook.secret, "previous_expires_at": None})
