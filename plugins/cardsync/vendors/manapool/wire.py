"""Mana Pool's paths and bodies, from its OpenAPI spec 0.25.0. A field marked `reported` is known only from sellers.

The spec also says that:

- A write sets the quantity, takes no version or key, and answers 404 for an unknown product. That one such product
  fails a whole batch was seen only for a batch by Scryfall id.
- A look-up by Scryfall id returns products even if they are out of stock.
- There is no call to refund or cancel, and an order has only one fulfillment, so a resend of that changes nothing.
- A webhook's registration replaces the one before.

docs/manapool.md lists what is only reported or inferred.
"""

from typing import Annotated, Any

import msgspec

from cardsync.order import SALE_STATUSES
from cardsync.vendors.contract import Contract, Moment, Shape, Whole, Word
from cardsync.vendors.manapool import VENDOR

LARGEST_WRITE = 2000
LARGEST_READ = 500
LARGEST_LOOK_UP = 100
LARGEST_INVENTORY_PAGE = 10_000
TOPIC = "order_created"
ORDER_RELEASED = "order_released"

# The spec calls every amount a number, which may be written as 5.0.
Number = Annotated[float, msgspec.Meta(ge=0, le=10**12, multiple_of=1)]
Signed = Annotated[float, msgspec.Meta(ge=-(10**12), le=10**12)]


class Query(Shape):
    limit: int
    since: str | None = None
    offset: int | None = None
    cursor: str | None = None
    """Reported."""


class Pagination(Shape):
    total: Whole | None = None
    next_cursor: str | msgspec.UnsetType | None = msgspec.UNSET
    """Reported."""


class Error(Shape):
    message: str
    status: int | None = None
    """Reportedly ORDER_RELEASED comes without it."""
    details: Any = None
    """Texts or, reportedly, objects that name the products at fault."""
    error: Any = None
    """Reported: a code."""


class Account(Shape):
    username: Word


class Single(Shape):
    set: str
    number: str
    language_id: str
    finish_id: str
    condition_id: str
    name: str = ""


class Sealed(Shape):
    name: str = ""


class Product(Shape):
    id: Word
    tcgplayer_sku: Number | None = None
    single: Single | None = None
    sealed: Sealed | None = None


class Variant(Shape):
    product_id: Word
    language_id: str
    finish_id: str | None
    condition_id: str | None


class InStock(Variant):
    name: str
    set_code: str
    number: str
    scryfall_id: Word


class PrintingQuery(Shape):
    scryfall_ids: list[str]
    languages: list[str]
    """Reported. Which languages come without it is not known."""


class Printing(Shape):
    name: str
    set_code: str
    number: str
    variants: list[Variant]


class Catalog(Shape):
    data: list[msgspec.Raw]


class Listed(Shape):
    product: Product


class Listing(Listed):
    price_cents: Number
    quantity: Number
    effective_as_of: Moment


class Inventory(Shape):
    inventory: list[msgspec.Raw]
    pagination: Pagination | None = None
    skipped: list[dict[str, Any]] | None = None
    """Reported: each has the key that was sent, and a `reason`."""


class Skus(Shape):
    tcgplayer_skus: list[int]


class Write(Shape):
    """It names its product in one of the two ways."""

    price_cents: int
    quantity: int
    tcgplayer_sku: int | None = None
    product_type: str | None = None
    product_id: str | None = None


class Summary(Shape):
    id: Word
    created_at: Moment
    latest_fulfillment_status: str | None


class OrderPage(Shape):
    orders: list[msgspec.Raw]
    pagination: Pagination | None = None
    """Reported."""


class Line(Shape):
    product: Product
    quantity: Number
    price_cents: Number
    sku: Number | None = msgspec.field(default=None, name="tcgsku")


class Payment(Shape):
    fee_cents: Signed
    net_cents: Signed


class Fulfillment(Shape):
    status: str | None
    tracking_company: str | None = None
    tracking_number: str | None = None
    tracking_url: str | None = None
    in_transit_at: Moment | None = None


class Order(Summary):
    total_cents: Number
    payment: Payment
    fulfillments: list[Fulfillment]
    items: list[Line]
    label: str | None = None


class OrderReply(Shape):
    order: msgspec.Raw


class Fulfilled(Shape):
    fulfillment: Fulfillment


class Webhook(Shape):
    topic: str
    callback_url: str


class Webhooks(Shape):
    webhooks: list[Webhook]


class Registered(Shape):
    secret: Word


CONTRACT = Contract(
    paths={
        "account": "GET /account",
        "catalog": "GET /prices/variants",
        "printings": "GET /products/singles",
        "listings": "GET /seller/inventory",
        "read_by_sku": "POST /seller/inventory/tcgsku/batch",
        "write_by_sku": "POST /seller/inventory/tcgsku",
        "write_by_product": "POST /seller/inventory/product",
        "orders": "GET /seller/orders",
        "order": "GET /seller/orders/{id}",
        "fulfil": "PUT /seller/orders/{id}/fulfillment",
        "webhooks": "GET /webhooks",
        "register_webhook": "PUT /webhooks/register",
    },
    shapes=(
        *(Query, Pagination, Error, Account, Single, Product, Variant, Catalog, Listed, Listing, Inventory, Skus),
        *(Write, Summary, OrderPage, Line, Payment, Fulfillment, Order, OrderReply, Fulfilled),
        *(Sealed, InStock, PrintingQuery, Printing, Webhook, Webhooks, Registered),
    ),
    currency=VENDOR.currency,
    statuses=SALE_STATUSES,
    batch_size=LARGEST_WRITE,
    page_size=500,
    timeout_seconds=120,
)
