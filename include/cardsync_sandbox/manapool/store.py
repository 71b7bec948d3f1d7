"""Mana Pool's catalog and one seller's state, and what buyers and the dashboard can do to them."""

from collections.abc import Mapping
from datetime import datetime
from uuid import NAMESPACE_URL, uuid5

from cardsync_sandbox.vendor import Vendor, locked
from cardsync_sandbox.wire import Json, Now, Refusal, stamp

ADDRESS = {
    "name": "BUYER-NAME-PLACEHOLDER",
    "line1": "BUYER-ADDRESS-PLACEHOLDER",
    "city": "BUYER-CITY-PLACEHOLDER",
    "state": "OR",
    "postal_code": "00000",
    "country": "US",
}
SHIPPING_CENTS = 130
FEE_PERCENT = 8
RELEASED = ("refunded", "replaced")
_PARCEL = ("tracking_company", "tracking_number", "tracking_url", "in_transit_at", "estimated_delivery_at")


def _uuid(name: str) -> str:
    return str(uuid5(NAMESPACE_URL, f"manapool/{name}"))


EMAIL = "seller@example.com"


class Store(Vendor):
    """Where a method takes a `product`, that is its Mana Pool id or its TCGplayer SKU, as text."""

    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.email = EMAIL
        self.products: dict[str, Json] = {}
        self.unknown_skus: set[int] = set()
        """Any other TCGplayer SKU is taken for a product when it is first named."""
        self.out_of_stock: set[str] = set()
        """Products that no seller has, and that the list of variants therefore leaves out."""
        self.listings: dict[str, Json] = {}
        self.orders: dict[str, Json] = {}
        self.refunds_restock = False
        self._by_sku: dict[int, str] = {}
        self._by_scryfall_id: dict[str, list[Json]] = {}

    def share_catalog(self, other: "Store") -> None:
        """The catalog is public, so a read of it doesn't say which seller is asking."""
        self.products, self._by_sku, self._by_scryfall_id = other.products, other._by_sku, other._by_scryfall_id
        self.unknown_skus, self.out_of_stock = other.unknown_skus, other.out_of_stock

    @locked
    def summary(self) -> Json:
        live = [each for each in self.listings.values() if each["quantity"]]
        return {
            "listings": len(live),
            "units": sum(each["quantity"] for each in live),
            "price_cents": sum(each["price_cents"] for each in live),
            "orders": len(self.orders),
        }

    @locked
    def add_product(
        self,
        set_code: str,
        number: str,
        tcgplayer_sku: int | None = None,
        language: str = "EN",
        finish: str = "NF",
        condition: str = "NM",
        name: str = "",
    ) -> str:
        """Put a single in the catalog, and return its id. Without a name, a row of any name may be it."""
        product_id = _uuid(f"product/{len(self.products)}")
        single = {
            "scryfall_id": _uuid(f"scryfall/{set_code}/{number}"),
            "mtgjson_id": _uuid(f"mtgjson/{set_code}/{number}"),
            "tcgplayer_id": None,
            "name": name,
            "set": set_code,
            "number": number,
            "language_id": language,
            "condition_id": condition,
            "finish_id": finish,
        }
        self.products[product_id] = {
            "type": "mtg_single",
            "id": product_id,
            "tcgplayer_sku": tcgplayer_sku,
            "single": single,
            "sealed": None,
        }
        self._by_scryfall_id.setdefault(str(single["scryfall_id"]), []).append(self.products[product_id])
        if tcgplayer_sku is not None:
            self._by_sku[tcgplayer_sku] = product_id
        return product_id

    def find(self, product: str) -> str | None:
        """The product's id, if the catalog has it."""
        if not product.isdecimal():
            return product if product in self.products else None
        if int(product) in self.unknown_skus:
            return None
        return self._by_sku.get(int(product)) or self.add_product("SBX", product, int(product))

    @locked
    def on_sale(self) -> dict[str, int]:
        """The quantity of each listing that has any, by TCGplayer SKU or, without one, by product id."""
        return {
            str(each["product"]["tcgplayer_sku"] or product_id): each["quantity"]
            for product_id, each in self.listings.items()
            if each["quantity"]
        }

    @locked
    def list_by_hand(self, product: str, quantity: int = 1, price_cents: int = 100) -> Json:
        product_id = self._known(product)
        self.listings[product_id] = {
            "id": _uuid(f"listing/{self.name}/{product_id}"),
            "product_type": "mtg_single",
            "product_id": product_id,
            "product": self.products[product_id],
            "price_cents": price_cents,
            "quantity": quantity,
            "effective_as_of": stamp(self.now()),
        }
        return self.listings[product_id]

    @locked
    def sell(self, units: Mapping[str, int], at: datetime | None = None, force: bool = False) -> str:
        """A buyer orders these products. With `force`, they needn't be listed."""
        items: list[Json] = []
        for product, quantity in units.items():
            product_id = self._known(product)
            listing = self.listings.get(product_id, {"quantity": 0, "price_cents": 100})
            if not (force or 0 < quantity <= listing["quantity"]):
                raise Refusal(409, None, f"{product} has {listing['quantity']} listed, not {quantity}.")
            items.append(
                {
                    "tcgsku": self.products[product_id]["tcgplayer_sku"],
                    "product_id": product_id,
                    "product_type": "mtg_single",
                    "product": self.products[product_id],
                    "quantity": quantity,
                    "price_cents": listing["price_cents"],
                }
            )
        for item in items:
            self._move(item["product_id"], -item["quantity"])
        order_id, subtotal = self.new_uuid(), sum(item["quantity"] * item["price_cents"] for item in items)
        total, fee = subtotal + SHIPPING_CENTS, subtotal * FEE_PERCENT // 100
        self.orders[order_id] = {
            "id": order_id,
            "created_at": stamp(at or self.now()),
            "label": self.new_id("1000-"),
            "total_cents": total,
            "shipping_method": "first_class",
            "latest_fulfillment_status": None,
            "buyer_id": _uuid("buyer"),
            "shipping_address": ADDRESS,
            "payment": {
                "subtotal_cents": subtotal,
                "shipping_cents": SHIPPING_CENTS,
                "total_cents": total,
                "fee_cents": fee,
                "net_cents": total - fee,
            },
            "fulfillments": [],
            "items": items,
        }
        return order_id

    @locked
    def set_status(self, order_id: str, status: str | None, parcel: Json | None = None) -> Json:
        """Give the order's fulfillment any status, as the dashboard or support staff could."""
        order = self.order(order_id)
        before = order["fulfillments"][-1] if order["fulfillments"] else dict.fromkeys((*_PARCEL, "delivered_at"))
        order["fulfillments"] = [{**before, **(parcel or {}), "status": status}]
        order["latest_fulfillment_status"] = status
        fulfillment: Json = order["fulfillments"][0]
        return fulfillment

    @locked
    def ship(self, order_id: str) -> None:
        self.set_status(order_id, "shipped")

    @locked
    def refund(self, order_id: str) -> None:
        """A refund, or a cancellation, which looks the same."""
        self.set_status(order_id, "refunded")
        for item in self.orders[order_id]["items"] if self.refunds_restock else ():
            self._move(item["product_id"], item["quantity"])

    def order(self, order_id: str) -> Json:
        if order_id not in self.orders:
            raise Refusal(404, None, "Order not found")
        return self.orders[order_id]

    def _known(self, product: str) -> str:
        if (product_id := self.find(product)) is None:
            raise Refusal(404, None, "Product not found")
        return product_id

    def _move(self, product_id: str, units: int) -> None:
        if listing := self.listings.get(product_id):
            self.list_by_hand(product_id, max(0, listing["quantity"] + units), listing["price_cents"])
