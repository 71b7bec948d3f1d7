"""CatchBack's wire format, from its OpenAPI description of v1. Amounts are US dollars.

CatchBack has retired v1. Its v2 has other paths, and a partner pays by wallet or on a statement with a credit limit.
"""

from typing import Any

from msgspec import Raw, field

from cardsync.vendors.catchback import VENDOR
from cardsync.vendors.contract import Contract, Id, Moment, Shape, Word


class Wire(Shape):
    pass


class Error(Wire):
    error: str
    code: str | None = None
    needs_review: bool | None = None
    retry_after_seconds: float | None = None
    resets_at: Moment | None = None


class Limits(Wire):
    max_packs_per_day: int | None
    packs_left_today: int | None
    resets_at: Moment | None
    next_purchase_at: Moment | None = None


class Account(Wire):
    username: str | None
    limits: Limits


class PackQuery(Wire):
    category: str
    pack_type: str | None = None
    risk_level: str | None = None


class Pack(Wire):
    pack_type: Word
    name: str
    price: float
    available: bool
    risk_levels: list[str]
    reason: str | None = None
    max_quantity: int | None = None


class Packs(Wire):
    packs: list[Pack]


class Pool(Wire):
    bands: list[Any]
    cards: list[Any]
    expected_value: float | None = None


class Purchase(Wire):
    pack_type: str
    quantity: int
    category: str | None
    risk_level: str | None


class Pull(Wire):
    pull_id: Id
    item: dict[str, Any] | None = None


class Checkout(Wire):
    """A replay that the vendor closed from its own records has `pull_ids` in place of `pulls`."""

    id: Id = field(name="checkout_id")
    total_charged: float | None = None
    pulls: list[Pull] | None = None
    pull_ids: list[Id] | None = None


class SaleItem(Wire):
    card_id: str
    pull_id: str
    min_payout: float | None


class Sale(Wire):
    items: list[SaleItem]


class SaleResult(Wire):
    card_id: Id
    status: str
    error: str | None = None


class SaleResults(Wire):
    results: list[SaleResult]


class Offer(Wire):
    card_id: str
    price: float


class Listed(Wire):
    listing_id: Id


class ListingQuery(Wire):
    per_page: int


class Listing(Wire):
    listing_id: Id
    card_id: Id
    price: float


class Listings(Wire):
    listings: list[Listing]


class OrderQuery(Wire):
    since: str
    until: str
    limit: int
    cursor: str | None


class OrderPage(Wire):
    orders: list[Raw]
    has_more: bool
    next_cursor: str | None = None


class Order(Wire):
    id: Id = field(name="checkout_id")
    status: Word
    created_at: Moment
    amount: float | None
    order_id: str | None
    type: str | None = None
    completed_at: Moment | None = None


CONTRACT = Contract(
    paths={
        "account": "GET /account",
        "packs": "GET /catalog/packs",
        "pool": "GET /catalog/packs/pool",
        "buy_packs": "POST /packs/purchase",
        "sell_back": "POST /cards/sell-back",
        "list_card": "POST /listings",
        "listings": "GET /listings",
        "orders": "GET /orders",
        "order": "GET /orders/{id}",
    },
    shapes=tuple(Wire.__subclasses__()),
    statuses=("pending", "completed", "failed", "sold", "already_sold"),
    currency=VENDOR.currency,
    # A purchase can take 60 seconds.
    timeout_seconds=90,
)
