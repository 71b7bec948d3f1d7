"""Mana Pool's HTTP contract."""

import hmac
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from operator import itemgetter
from secrets import token_hex
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from cardsync_sandbox.callbacks import loopback_url, post
from cardsync_sandbox.manapool.store import RELEASED, Store
from cardsync_sandbox.vendor import Routes, locked
from cardsync_sandbox.window import Window
from cardsync_sandbox.wire import Count, Json, Moment, Now, Refusal, Reply, Request, parse, stamp

_SUMMARY = ("id", "created_at", "label", "total_cents", "shipping_method", "latest_fulfillment_status")
_PUBLIC = ("/prices/variants", "/products/singles")
_VARIANT = ("language_id", "condition_id", "finish_id")
_PRICES = (
    *(f"price_cents{grade}{finish}" for grade in ("", "_lp_plus", "_nm") for finish in ("", "_foil", "_etched")),
    *("price_market", "price_market_foil"),
)


class Amounts(Struct):
    price_cents: Annotated[int, Meta(ge=1, lt=2**31)]
    quantity: Annotated[int, Meta(ge=0, lt=2**31)]


class BySku(Amounts):
    tcgplayer_sku: int


class ByProduct(Amounts):
    product_type: Literal["mtg_single", "mtg_sealed"]
    product_id: str


class Skus(Struct):
    tcgplayer_skus: Annotated[list[int], Meta(min_length=1, max_length=500)]


class SinglesQuery(Struct):
    scryfall_ids: Annotated[list[str], Meta(min_length=1, max_length=100)]
    languages: list[str] = msgspec.field(default_factory=lambda: ["EN"])


class InventoryQuery(Struct, rename={"min_quantity": "minQuantity"}):
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100
    offset: Annotated[int, Meta(ge=0)] = 0
    min_quantity: int = 0


class OrdersQuery(Struct):
    since: Moment | None = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 100
    offset: Annotated[int, Meta(ge=0)] = 0


class Fulfillment(Struct):
    status: Literal["error", "processing", "shipped", "delivered", "refunded", "replaced"] | None
    tracking_company: str | None = None
    tracking_number: str | None = None
    tracking_url: str | None = None


class Registration(Struct):
    topic: Literal["order_created"]
    callback_url: str


class ManaPool(Store):
    prefix = "/manapool"
    codes: ClassVar = {}
    limits: ClassVar = {
        "page_limit": Count | None,
        "requests_per_minute": Count | None,
        "as_reported": bool,
        "newest_first": bool,
        "refunds_restock": bool,
        "order_delay_seconds": float,
    }
    records = ("products", "listings", "orders")
    actions = ("add_product", "list_by_hand", "sell", "ship", "refund", "set_status", "announce")

    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.as_reported = True
        """Add what sellers report of later versions: cursors, `skipped`, and errors that name their cause."""
        self.newest_first = True
        self.order_delay_seconds: float = 0
        """A new order shows in the list only this long after it was placed."""
        self.requests_per_minute: int | None = None
        self.skip: set[str] = set()
        self.omit: set[str] = set()
        """A write leaves these products alone. It reports those in `skip`, and says nothing of those in `omit`."""
        self.webhook: Json | None = None
        self.secret = ""
        self._window = Window()

    def routes(self) -> Routes:
        return {
            ("GET", "/account"): self._account,
            ("GET", "/prices/variants"): self._variants,
            ("GET", "/products/singles"): self._singles,
            ("GET", "/seller/inventory"): self._list_inventory,
            ("POST", "/seller/inventory/tcgsku"): partial(self._write, BySku, "tcgplayer_sku"),
            ("POST", "/seller/inventory/product"): partial(self._write, ByProduct, "product_id"),
            ("POST", "/seller/inventory/tcgsku/batch"): self._read_batch,
            ("GET", "/seller/orders"): self._list_orders,
            ("GET", "/seller/orders/{id}"): lambda _, order_id: Reply(200, {"order": self.order(order_id)}),
            ("PUT", "/seller/orders/{id}/fulfillment"): self._fulfil,
            ("GET", "/webhooks"): lambda _: Reply(200, {"webhooks": [self.webhook] if self.webhook else []}),
            ("PUT", "/webhooks/register"): self._register,
        }

    @property
    def writes(self) -> list[Request]:
        return [each for each in self.requests if each.path.endswith(("/tcgsku", "/product"))]

    def presented_key(self, request: Request) -> str:
        return request.headers.get("X-ManaPool-Access-Token", "")

    def admit(self, request: Request) -> None:
        if request.path not in _PUBLIC:
            super().admit(request)
            if request.headers.get("X-ManaPool-Email") != self.email:
                raise Refusal(401, None, "Unauthorized")
        if wait := self._window.admit(self.now(), self.requests_per_minute, 60):
            raise Refusal(429, None, "Too many requests", wait=wait)

    def error_body(self, refusal: Refusal, code: str | None) -> Json:
        if self.as_reported and code == "order_released":
            return {"error": code, "message": refusal.message}
        later = {**refusal.details, **({"error": code} if code else {})} if self.as_reported else {}
        return {"status": refusal.status, "message": refusal.message, **later}

    def still_running(self, key: str) -> Refusal:
        return Refusal(409, None, "Conflicting data found")

    @locked
    def signed(self, body: bytes, event: str = "order_created") -> dict[str, str]:
        """The headers of a delivery."""
        second = int(self.now().timestamp())
        mac = hmac.digest(self.secret.encode(), b"v1:%d:%s" % (second, body), "sha256").hex()
        return {
            "Content-Type": "application/json",
            "X-ManaPool-Event": event,
            "X-ManaPool-Timestamp": str(second),
            "X-ManaPool-Signature": f"t={second},v1={mac}",
        }

    def announce(self, order_id: str) -> int | None:
        """Deliver an order to the webhook once, and return the endpoint's status."""
        return self._deliver({"order": self.order(order_id)}, "order_created")

    def _deliver(self, event: Json, name: str) -> int | None:
        body = msgspec.json.encode(event)
        return post(loopback_url(self.webhook["callback_url"] if self.webhook else ""), body, self.signed(body, name))

    def _account(self, _: Request) -> Reply:
        flags = dict.fromkeys(("verified", "singles_live", "sealed_live", "payouts_enabled"), True)
        return Reply(200, {"username": self.name, "email": self.email, **flags})

    def _variants(self, _: Request) -> Reply:
        rows = [
            {
                "url": f"{self.url}/card/{product_id}",
                "product_type": "mtg_single",
                "product_id": product_id,
                "set_code": product["single"]["set"],
                **{name: product["single"][name] for name in ("number", "name", "scryfall_id")},
                **{name: product["single"][name] for name in _VARIANT},
                "tcgplayer_product_id": None,
                "low_price": 100,
                "available_quantity": 1,
            }
            for product_id, product in self.products.items()
            if product["single"] and product_id not in self.out_of_stock
        ]
        return Reply(200, {"meta": {"as_of": stamp(self.now())}, "data": rows})

    def _singles(self, request: Request) -> Reply:
        query = parse(request.lists, SinglesQuery)
        printings = [self._by_scryfall_id.get(each, []) for each in query.scryfall_ids]
        if self.as_reported:
            printings = [
                [p for p in products if p["single"]["language_id"] in query.languages] for products in printings
            ]
        rows = [self._printing(products) for products in printings if products]
        return Reply(200, {"meta": {"as_of": stamp(self.now())}, "data": rows})

    def _printing(self, products: Sequence[Json]) -> Json:
        single = products[0]["single"]
        variants = [
            {
                "product_type": "mtg_single",
                "product_id": each["id"],
                "tcgplayer_sku_id": each["tcgplayer_sku"],
                **{name: each["single"][name] for name in _VARIANT},
                "low_price": 100,
                "available_quantity": int(each["id"] not in self.out_of_stock),
                "recent_sales": [],
            }
            for each in products
        ]
        return {
            "url": f"{self.url}/card/{single['scryfall_id']}",
            "set_code": single["set"],
            **{name: single[name] for name in ("number", "name", "scryfall_id")},
            **dict.fromkeys(("multiverse_id", "tcgplayer_product_id", *_PRICES)),
            "available_quantity": sum(each["available_quantity"] for each in variants),
            "variants": variants,
        }

    def _list_inventory(self, request: Request) -> Reply:
        query = parse(request.query, InventoryQuery, strict=False)
        listings = [each for each in self.listings.values() if each["quantity"] >= query.min_quantity]
        rows, later = self._page(request, sorted(listings, key=itemgetter("id")), query.limit, query.offset)
        counts = {"total": len(listings), "returned": len(rows), "offset": query.offset, "limit": query.limit}
        return Reply(200, {"inventory": rows, "pagination": counts | later})

    def _list_orders(self, request: Request) -> Reply:
        query = parse(request.query, OrdersQuery, strict=False)
        dated = [(datetime.fromisoformat(each["created_at"]), each) for each in self.orders.values()]
        shown_by = self.now() - timedelta(seconds=self.order_delay_seconds) if self.order_delay_seconds else None
        orders = [
            {name: order.get(name) for name in _SUMMARY}
            for created_at, order in sorted(dated, key=itemgetter(0), reverse=self.newest_first)
            if (query.since or created_at) <= created_at <= (shown_by or created_at)
        ]
        rows, later = self._page(request, orders, query.limit, query.offset)
        return Reply(200, {"orders": rows, **({"pagination": later} if later else {})})

    def _page(self, request: Request, rows: Sequence[Json], limit: int, offset: int) -> tuple[Sequence[Json], Json]:
        """One page, and what later versions add to its `pagination`. Those ignore an offset."""
        limit = min(limit, self.page_limit or limit)
        if not self.as_reported:
            return rows[offset : offset + limit], {}
        ids, cursor = [row["id"] for row in rows], request.query.get("cursor")
        if cursor and cursor not in ids:
            raise Refusal(400, None, "Invalid cursor")
        start = ids.index(cursor) if cursor else 0
        return rows[start : start + limit], {"next_cursor": ids[start + limit] if start + limit < len(ids) else None}

    def _read_batch(self, request: Request) -> Reply:
        ids = [self._by_sku.get(sku) for sku in parse(request.body, Skus).tcgplayer_skus]
        return Reply(200, {"inventory": [self.listings[each] for each in ids if each in self.listings]})

    def _write(self, shape: type[Amounts], key: str, request: Request) -> Reply:
        rows = parse(request.body, list[Any])
        if not 1 <= len(rows) <= 2000:
            raise Refusal(400, None, "Send 1 to 2000 items")
        items = [(getattr(item, key), item) for item in (parse(row, shape) for row in rows)]
        if unknown := [{key: product} for product, item in items if not self._has(str(product), item)]:
            raise Refusal(404, None, "Product not found", details=unknown)
        written = [
            self.list_by_hand(str(product), item.quantity, item.price_cents)
            for product, item in items
            if str(product) not in self.skip and str(product) not in self.omit
        ]
        skipped = [{key: product, "reason": "ambiguous"} for product, _ in items if str(product) in self.skip]
        return Reply(200, {"inventory": written, **({"skipped": skipped} if self.as_reported else {})})

    def _has(self, product: str, item: Amounts) -> bool:
        if (found := self.find(product)) is None:
            return False
        return not isinstance(item, ByProduct) or item.product_type == self.products[found]["type"]

    def _fulfil(self, request: Request, order_id: str) -> Reply:
        status, order = parse(request.body, Fulfillment).status, self.order(order_id)
        if order["latest_fulfillment_status"] in RELEASED:
            raise Refusal(409, "order_released", "Conflicting data found")
        created = not order["fulfillments"]
        return Reply(201 if created else 200, {"fulfillment": self.set_status(order_id, status, request.body)})

    def _register(self, request: Request) -> Reply:
        wanted, before = parse(request.body, Registration), (self.webhook, self.secret)
        self.webhook = {"id": self.new_uuid(), "topic": wanted.topic, "callback_url": wanted.callback_url}
        self.secret = token_hex(24)
        # Only an address on loopback can be probed from here. Any other is taken on trust.
        if self.as_reported and _is_loopback(wanted.callback_url) and self._deliver({}, "verification") != 200:
            self.webhook, self.secret = before
            raise Refusal(400, None, "The callback URL did not answer the verification request")
        return Reply(200 if before[0] else 201, {**self.webhook, "secret": self.secret})


def _is_loopback(url: str) -> bool:
    try:
        loopback_url(url)
    except ValueError:
        return False
    return True
