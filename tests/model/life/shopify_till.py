"""A till that is a live Shopify shop. cardsync could know of each change at once."""

from urllib.parse import unquote

from cardsync_sandbox.shopify.stock import MAIN
from tests.model.life.books import in_money
from tests.model.life.timeline import MINUTE
from tests.model.life.troubles import Kind


class ShopifyTill:
    is_live = True
    currency = "CAD"

    def __init__(self, life):
        self._life = life
        self._shopify = life.box.shopify
        self._shopify.bulk_seconds = life.shop.bulk_seconds
        self._variants = {}
        self._adjustments_seen = 0
        self.locations = [MAIN]
        for _ in range(life.shop.locations - 1):
            self.add_location()

    @property
    def settings(self):
        return {"shopify": "shopify", "write_back": True}

    # What staff do

    def add_card(self, card):
        self._life.books.give_sku(card, f"SIM-{card.number}-EN-NF-1")
        self._add_variant(card, dict.fromkeys(self.locations, 0) | {MAIN: card.owned})

    def remake(self, card, on_the_shelf):
        self.note_bookings()
        location = self._fullest_location(card)
        with self._shopify.lock:
            del self._shopify.variants[self._variants[card].number]
        self._add_variant(card, dict.fromkeys(self.locations, 0) | {location: on_the_shelf})
        self.set_status(card)
        card.remade_at = self._life.timeline.seconds
        for order in card.orders:
            # Of all that was written back, the new count lacks only the cards that aren't there.
            order.sent_to_till[card] = order.units[card] - order.to_ship[card]
            is_over = order.is_reconciled and not order.to_ship[card]
            order.left_unseen[card] = 0 if is_over else order.sent_to_till[card]
            order.met_a_remake |= not is_over
            order.is_reconciled = False

    def set_on_hand(self, card, units):
        for order in card.orders:
            order.sent_to_till[card] -= order.taken_twice(card) + order.left_deducted(card)
            order.left_unseen[card] = 0
        elsewhere = sum(level.on_hand for location, level in self._variants[card].levels.items() if location != MAIN)
        self._shopify.count(card.skus[0], units - elsewhere)

    def _add_variant(self, card, available):
        number = self._shopify.add_variant(
            card.skus[0],
            available,
            in_money(card.cents),
            f"{card.name} [Simulated]",
            {"Title": "Near Mint"},
            product={"productType": "MTG Single" if card.game == "mtg" else "Pokemon Single"},
        )
        self._variants[card] = self._shopify.variants[number]

    def add_location(self):
        name = f"Branch {len(self.locations)}"
        self._shopify.add_location(name)
        self.locations.append(name)
        return name

    def count(self, card):
        return sum(level.available for level in self._variants[card].levels.values())

    def move(self, card, units):
        for _ in range(-units):
            self._shopify.move(card.skus[0], -1, self._fullest_location(card))
        if units > 0:
            self._shopify.move(card.skus[0], units)

    def transfer(self, card, destination):
        self._shopify.move(card.skus[0], -1, self._fullest_location(card))
        self._shopify.move(card.skus[0], 1, destination)

    def reprice(self, card):
        self._shopify.set_price(card.skus[0], in_money(card.cents))

    def set_status(self, card):
        with self._shopify.lock:
            self._variants[card].product["status"] = "ACTIVE" if card.is_active else "DRAFT"

    def _fullest_location(self, card):
        levels = self._variants[card].levels
        return max(levels, key=lambda name: levels[name].available)

    # What the judges ask

    def known_free(self, card):
        """The copies that no buyer is waiting for, as far as cardsync could know."""
        return card.free

    def may_seem_short(self, card):
        """A draft has been withdrawn from sale, so the shop must hear of an order for it too."""
        # Until cardsync has read a shipment, a new product's count seems to lack that parcel's cards.
        has_just_been_remade = card.remade_at > self._life.timeline.seconds - MINUTE
        left_unseen = sum(order.left_unseen[card] for order in card.orders) if has_just_been_remade else 0
        # Copies that come in while Shopify doesn't answer are unknown when an order has to be judged.
        outages = self._life.troubles.current(Kind.OUTAGE)
        rose_unseen = any(each.vendor == "shopify" and each.start <= card.rose_at for each in outages)
        came_unseen = card.rose_by if rose_unseen else 0
        return card.surely_free < left_unseen + came_unseen or not card.is_active

    def most(self, card):
        return max(card.free, 0) if card.is_active else 0

    def least(self, card):
        """The copies that nothing entitles cardsync to keep back."""
        if not card.is_active:
            return 0
        # The Money judge holds cardsync to having asked for a count of these.
        to_count_again = sum(order.taken_twice(card) + order.left_deducted(card) for order in card.orders)
        return max(card.surely_free - to_count_again, 0)

    def price(self, card):
        return card.cents

    def reserved_for(self, order, card):
        moves = [move for move in self._shopify.reservations if move["variant"] == self._variants[card].number]
        return sum(
            move["delta"] for move in moves if unquote(move["reference"]).endswith(f"/{order.account}-{order.id}")
        )

    def note_bookings(self):
        """Note each new write-back on the order that it names."""
        books = self._life.books
        for move in self._shopify.adjustments[self._adjustments_seen :]:
            account, _, order_id = unquote(move["reference"]).rpartition("/")[2].partition("-")
            order = books.orders[account, order_id]
            card = books.by_sku[move["sku"]]
            order.sent_to_till[card] -= move["delta"]
            self._life.tell(card, f"write-back of {move['delta']:+} at {move['location']} for {order_id}")
        self._adjustments_seen = len(self._shopify.adjustments)

    def note_good_syncs(self, since):
        """A live shop has no older reading to forget."""
