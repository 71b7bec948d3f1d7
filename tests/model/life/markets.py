"""Each marketplace's side of the sandbox, in terms of the shop's cards."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Offer:
    quantity: int = 0
    cents: int | None = None


class Snapcaster:
    def __init__(self, vendor, books):
        self.vendor = vendor
        self._books = books

    def add_to_catalog(self, card):
        """It lists any SKU."""

    def takes(self, card):
        return True

    def lacks_the_new_sku(self, card):
        return bool(card.former_skus) and card.skus[-1] not in self.vendor.listings

    def offer(self, card):
        listings = self._listings(card)
        if not listings:
            return Offer()
        return Offer(sum(each["quantity"] for each in listings), min(each["priceCents"] for each in listings))

    def written_in(self, request):
        if request.method == "GET" or not request.path.startswith("/listings"):
            return []
        return [self._books.by_sku[item["sku"]] for item in request.body.get("items", [request.body])]

    def sell(self, units):
        by_sku = Counter()
        for card, count in units.items():
            copies = [each["sku"] for each in self._listings(card) for _ in range(min(each["quantity"], count))]
            by_sku.update(copies[:count])
        return self.vendor.sell(by_sku)

    def add_to_order(self, order_id, card):
        units = self._lines(order_id)
        units[self._listings(card)[0]["sku"]] += 1
        self.vendor.edit(order_id, units)

    def take_from_order(self, order_id, card):
        units = self._lines(order_id)
        sku = next(sku for sku in units if self._books.by_sku[sku] is card)
        self.vendor.edit(order_id, units - Counter([sku]))

    def has_shipped(self, order_id):
        return self.vendor.orders[order_id]["status"] == "shipped"

    def cancel(self, order_id):
        self.vendor.cancel(order_id)

    def delay_orders(self, seconds):
        self.vendor.quirks.order_delay_seconds = seconds

    def _lines(self, order_id):
        return Counter({line["sku"]: line["quantity"] for line in self.vendor.orders[order_id]["lines"]})

    def _listings(self, card):
        return [self.vendor.listings[sku] for sku in (*card.skus, *card.former_skus) if sku in self.vendor.listings]


class ManaPool:
    def __init__(self, vendor):
        self.vendor = vendor
        self._products = {}
        self._cards = {}

    def add_to_catalog(self, card):
        if self.takes(card):
            product = self.vendor.add_product("SIM", str(card.number), card.tcgplayer_sku, name=card.name)
            self._products[card] = product
            self._cards[product] = card
            self._cards[card.tcgplayer_sku] = card

    def takes(self, card):
        return card.game == "mtg"

    def lacks_the_new_sku(self, card):
        """A listing is the product's, whatever the shop calls it."""
        return False

    def offer(self, card):
        listing = self.vendor.listings.get(self._products.get(card))
        if listing is None or not listing["quantity"]:
            return Offer()
        return Offer(listing["quantity"], listing["price_cents"])

    def written_in(self, request):
        if not request.path.endswith(("/tcgsku", "/product")):
            return []
        return [self._cards[item.get("tcgplayer_sku") or item["product_id"]] for item in request.body]

    def sell(self, units):
        return self.vendor.sell({self._products[card]: count for card, count in units.items()})

    def has_shipped(self, order_id):
        return self.vendor.orders[order_id]["latest_fulfillment_status"] == "shipped"

    def cancel(self, order_id):
        self.vendor.refund(order_id)

    def delay_orders(self, seconds):
        self.vendor.order_delay_seconds = seconds
