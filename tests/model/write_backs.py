"""Random nights for a shop whose stock is in Shopify, with each sale written back by runs and by the watcher."""

from collections import Counter
from contextlib import suppress
from random import Random

from cardsync.errors import CardsyncError, RetryLater
from tests.model import promises
from tests.model.shelf import answer_questions, units
from tests.model.story import Story, step
from tests.shopify.sellers import ADJUST, add_seller
from tests.shopify.simulation import ShopifyShelf

SKUS = list("ABCD")
MISHAPS = ["adjust_quantities_failed", "service_unavailable", "bulk_failed", "file_cut"]


class WriteBacks(Story):
    def open_the_shop(self):
        self.shopify, self.source = self.world.box.shopify, {"shopify": "shopify", "write_back": True}
        self.marketplaces = self.sellers = [add_seller(self.world, name, self.source) for name in ("shop", "second")]
        self.shelf = ShopifyShelf(self.sellers, dict.fromkeys(SKUS, 4), self.shopify, Random(self.seed))
        self.counted = 0
        for seller in self.sellers:
            seller.sync()
        self.tally["Shops, by till", "Shopify, with write-back"] += 1

    @step(3)
    def sell_at_the_counter_and_take_trade_ins(self, **changes):
        changes = changes or {self.pick(SKUS): self.pick([-1, 1, 2, 3]) for _ in range(2)}
        self.events.append(f"  {changes}")
        self.clock.advance(seconds=2)
        for sku, change in changes.items():
            self.shelf.cards[sku] = max(self.shelf.cards[sku] + change, 0)
        self.shelf.export()

    @step(6)
    def trade_and_run(self):
        seller, method = self.pick(self.sellers), self.pick(["reconcile", "sync", "write_back"])
        self.take_or_change_an_order(seller)
        if method == "write_back":
            # An earlier 429 may still bar the account.
            with suppress(RetryLater):
                seller.read_orders()
        self.run(seller, method, **self.trouble_at_shopify(method))

    @step(3)
    def trade_and_watch(self):
        seller = self.pick(self.sellers)
        self.take_or_change_an_order(seller)
        trouble = self.pick([self.trouble_at_shopify, lambda method: self.some_trouble(method) | {"at": seller.vendor}])
        self.watch(*self.dice.choices([2.5, 10, 30], k=3), **trouble("watch"))

    @step(2)
    def the_clock_jumps(self, hours=None):
        # No client can guard against a request that lingers for longer than Shopify remembers its key.
        self.tally["Events", "late deliveries"] += self.shopify.deliver_delayed()
        self.clock.advance(hours=hours or self.pick([1, 12, 25]))
        self.tally["Events", "clock jumps"] += 1

    def trouble_at_shopify(self, method):
        if self.pick([True, False, False]):
            self.shopify.fail_next(self.pick(MISHAPS))
        trouble = self.some_trouble(method, self.pick([ADJUST, ADJUST, None]))
        # Every call to Shopify is a POST, so the adjustment is not the first send.
        if trouble["crash"] and trouble["crash"][0] == "after send":
            trouble["crash"] = ("after send", self.dice.randint(1, 6))
        return trouble | {"at": self.shopify}

    def take_or_change_an_order(self, seller):
        self.clock.advance(seconds=2)
        if self.pick([True, False, False]) and (order := self.pick(seller.vendor.orders.values())):
            self.events.append(f"  {seller.name} changes {order['id']}, which was {order['status']}")
            (seller.vendor.cancel if order["status"] == "paid" else seller.vendor.reopen)(order["id"])
        elif sku := self.pick(seller.listed):
            self.events.append(f"  {seller.name} sells {sku}")
            seller.vendor.sell({sku: min(self.pick([1, 2]), seller.listed[sku])})

    def check(self):
        """No sale comes off twice, and none is put back that was not taken."""
        taken = Counter()
        for move in self.shopify.adjustments:
            taken[move["reference"], move["sku"]] -= move["delta"]
        ordered = {
            (f"gid://cardsync/Order/{seller.name}-{order['id']}", sku): count
            for seller in self.sellers
            for order in seller.vendor.orders.values()
            for sku, count in units([order]).items()
        }
        wrong = {key: count for key, count in taken.items() if not 0 <= count <= ordered[key]}
        assert wrong == {}, wrong

    def a_clean_night(self):
        self.tally["Events", "late deliveries"] += self.shopify.deliver_delayed()
        super().a_clean_night()
        for seller in self.sellers:
            self.settle_what_needs_a_person(seller)
        if self.world.watching:
            self.let_the_watcher_put_it_right()
        for seller in self.sellers:
            seller.reconcile()
            if answer_questions(seller):
                seller.reconcile()
        assert self.shopify.available == self.shelf.free, (self.shopify.available, self.shelf.free)
        for seller in self.sellers:
            seller.sync()
            self.check_listings(seller)
            # An audit leaves it to the next run to raise what had been lowered.
            seller.sync()
            promises.listings_follow_the_shelf(seller, self.shelf, exactly=True)
            assert seller.till_rows == []
        self.tally["Checks", "write-backs that Shopify has once"] += len(self.shopify.adjustments) - self.counted
        self.counted = len(self.shopify.adjustments)

    def let_the_watcher_put_it_right(self):
        """No sync has run since the faults ended."""
        self.watch(2.5, 2.5, 2.5, 2.5)
        for seller in self.sellers:
            self.check_listings(seller)
        self.tally["Checks", "the watcher alone, on Shopify"] += 1

    def settle_what_needs_a_person(self, seller):
        """The person looks in Shopify for each write-back that is too old to resend, and reissues what didn't run."""
        with suppress(CardsyncError):
            seller.write_back()
        for command in seller.write_backs:
            if command.state == "unknown":
                seller.person.settle(command.command_id, happened=self.shopify.has_applied(command.key))
                self.tally["Events", "write-backs settled by a person"] += 1
        for command in seller.write_backs:
            if command.state == "failed":
                seller.person.reissue(command.command_id)
