"""Each marketplace's side of the sandbox in the same terms: the shop's SKUs, and orders in Snapcaster's shape."""

from collections import Counter

_WITHOUT_AN_ID = 6


def market(seller):
    return {"snapcaster": Snapcaster, "manapool": ManaPool}[seller.kind](seller.vendor)


def card_of(sku):
    """The shelf's name for the card. A till's other SKUs for the card `a` are `a/2`, `a/new` and so on."""
    return sku.partition("/")[0]


def card_details(skus):
    """The export's cells by which Mana Pool knows each card. One in six has no TCGplayer SKU."""
    card = {"game": "mtg", "set": "SIM", "language": "en", "finish": "nonfoil", "condition": "nm"}
    return {
        sku: card | {"number": str(number), "tcgplayer_sku": 1000 + number if number % _WITHOUT_AN_ID else None}
        for number, sku in enumerate(skus, 1)
    }


class Snapcaster:
    edits_orders = True
    tells_when_shipped = True

    def __init__(self, vendor):
        self.vendor = vendor

    def add_to_catalog(self, details):
        """It lists any SKU."""

    @property
    def orders(self):
        return list(self.vendor.orders.values())

    @property
    def listed(self):
        listed = Counter()
        for sku, each in self.vendor.listings.items():
            listed[card_of(sku)] += each["quantity"]
        return dict(listed)

    @property
    def prices(self):
        return {sku: each["priceCents"] for sku, each in self.vendor.listings.items()}

    def quantities_in(self, request):
        items = request.body["items"] if request.path == "/listings/bulk" else ()
        return {item["sku"]: item["quantity"] for item in items}

    def sell(self, units):
        return self.vendor.sell(units)

    def cancel(self, order_id):
        self.vendor.cancel(order_id)

    def list_by_hand(self, sku, quantity):
        self.vendor.list_by_hand(sku, quantity=quantity)


class ManaPool:
    """A product is named after the shop's SKU for it, as its row is."""

    edits_orders = False
    tells_when_shipped = False

    def __init__(self, vendor):
        self.vendor = vendor

    def add_to_catalog(self, details):
        for sku, card in details.items():
            self.vendor.add_product(card["set"], card["number"], card["tcgplayer_sku"], name=f"Card {sku}")

    @property
    def orders(self):
        return list(map(_as_snapcasters, self.vendor.orders.values()))

    @property
    def listed(self):
        return {_sku(each["product"]): each["quantity"] for each in self._on_sale}

    @property
    def prices(self):
        return {_sku(each["product"]): each["price_cents"] for each in self._on_sale}

    def quantities_in(self, request):
        items = request.body if request.path.endswith(("/tcgsku", "/product")) else ()
        ids = [self.vendor.find(str(item.get("tcgplayer_sku") or item["product_id"])) for item in items]
        known = [(its, item) for its, item in zip(ids, items, strict=True) if its]
        return {_sku(self.vendor.products[its]): item["quantity"] for its, item in known}

    def sell(self, units):
        return self.vendor.sell({self._product(sku): count for sku, count in units.items()})

    def cancel(self, order_id):
        self.vendor.refund(order_id)

    def list_by_hand(self, sku, quantity):
        self.vendor.list_by_hand(self._product(sku), quantity, self.prices.get(sku, 100))

    @property
    def _on_sale(self):
        return [each for each in self.vendor.listings.values() if each["quantity"]]

    def _product(self, sku):
        known = (product_id for product_id, product in self.vendor.products.items() if _sku(product) == sku)
        return next(known, None) or self.vendor.add_product("HAND", sku, name=f"Card {sku}")


def _sku(product):
    return product["single"]["name"].removeprefix("Card ")


def _as_snapcasters(order):
    """In the model, only an order that hasn't shipped is ever refunded."""
    status = {None: "paid", "shipped": "shipped", "refunded": "cancelled"}[order["latest_fulfillment_status"]]
    return {
        "id": order["id"],
        "status": status,
        "createdAt": order["created_at"],
        "shippedAt": status == "shipped",
        "refundedCents": 0,
        "trackingNumber": next((each["tracking_number"] for each in order["fulfillments"]), None),
        "lines": [{"sku": _sku(item["product"]), "quantity": item["quantity"]} for item in order["items"]],
    }
