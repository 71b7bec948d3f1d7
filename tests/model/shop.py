"""A shop with a real shelf that sells at Snapcaster, Mana Pool and its counter, and what its buyers do."""

from contextlib import suppress
from functools import reduce

from cardsync.errors import CardsyncError
from tests.model.markets import market
from tests.model.shelf import MATCHING, Shelf, units
from tests.model.story import Story, step

SKUS = list("abcdef")
ORDER_DELAY_SECONDS = 300

# Ways in which a vendor may differ from what is assumed: an account and a switch of its sandbox, and the value.
QUIRKS = {
    "shop.quirks.nested_errors": True,
    "shop.quirks.no_command_ids": True,
    "shop.quirks.replay_refusal": (409, "ALREADY_SEEN"),
    "shop.quirks.no_shipped_at": True,
    "shop.quirks.null_refunds": True,
    "shop.quirks.upper_case_skus": True,
    "shop.quirks.order_delay_seconds": ORDER_DELAY_SECONDS,
    "shop.quirks.offset_paging": True,
    "pool.as_reported": False,
    "pool.newest_first": False,
    "pool.refunds_restock": True,
    "pool.order_delay_seconds": ORDER_DELAY_SECONDS,
    "packs.keys.replay_refusal": (422, "SEEN"),
    "mats.keys.replay_refusal": (422, "SEEN"),
    "mats.sealed_code": "provider_rejected",
    "mats.sealed_status": "refunded",
}


class Shop(Story):
    def open_the_shop(self, till=None, default=None, quirks=None, shelf=Shelf):
        """The seed chooses whatever isn't given. With `default`, `stock_drops` isn't set to match the till."""
        world = self.world
        self.shop = world.account("shop", "snapcaster", api={"batch_size": 2, "page_size": 2})
        self.pool = world.second_marketplace(
            "pool", beside=self.shop, vendor="manapool", api={"batch_size": 2, "page_size": 3}
        )
        self.packs = world.account("packs", "catchback", orders={"history_from": self.clock.now().date()})
        self.mats = world.account("mats", "ps")
        self.marketplaces, self.sellers = (self.shop, self.pool), (self.shop, self.pool, self.packs, self.mats)
        self.packs.vendor.max_packs_per_day = 12

        till = till or self.pick(MATCHING)
        default = self.pick([True, False, False]) if default is None else default
        quirks = [name for name in QUIRKS if self.pick([True, False])] if quirks is None else quirks
        self.events.append(f"The till books {till}. Default settings: {default}. Vendors differ in {quirks}.")
        self.tally.update([("Shops, by till", till), *(("Shops, by vendor that differs", name) for name in quirks)])
        for name in quirks:
            account, *path, switch = name.split(".")
            setattr(reduce(getattr, path, world.sellers[account].vendor), switch, QUIRKS[name])
        self.shelf = shelf(self.marketplaces, till, dict.fromkeys(SKUS, 3))
        self.exact = not default or MATCHING[till] == "on_import"
        self.export()
        for seller in self.marketplaces:
            seller.settings["listings"] = {} if default else {"stock_drops": MATCHING[till]}
        for seller in self.marketplaces:
            seller.sync()

    @step(5)
    def sell_at_the_counter_and_take_trade_ins(self, **changes):
        changes = changes or {self.pick(SKUS): self.pick([-2, -1, 1, 2, 3]) for _ in range(self.dice.randint(1, 4))}
        self.events.append(f"  {changes}")
        cards, shipped = self.shelf.cards, units(order for order in self.shelf.orders if order["shippedAt"])
        for sku, change in changes.items():
            cards[sku] = max(cards[sku] + change, min(cards[sku], shipped[sku.upper()]))
        self.export()

    @step(5)
    def sell(self, seller=None, sku=None, count=None):
        self.clock.advance(seconds=2)
        seller = seller or self.pick(self.marketplaces)
        if sku := sku or self.pick(self.cards_at(seller)):
            count = count or min(self.pick([1, 2]), market(seller).listed[sku])
            self.events.append(f"  {seller.name} sells {count} of {sku}")
            return market(seller).sell({sku: count})
        return None

    @step(2)
    def ship(self):
        seller = self.pick(self.marketplaces)
        if order := self.an_order(seller, "paid"):
            self.events.append(f"  {seller.name} {order['lines']}")
            seller.vendor.ship(order["id"])

    @step(3)
    def change_an_order(self):
        seller = self.pick(self.marketplaces)
        change = self.pick(["cancel", "reopen", "edit"] if market(seller).edits_orders else ["cancel"])
        order = self.an_order(seller, "cancelled" if change == "reopen" else "paid")
        other = self.pick(self.cards_at(seller))
        # The sandbox would keep a refund that is above the edited order's total.
        if order and other and not order["refundedCents"]:
            self.events.append(f"  {change} at {seller.name} {order['lines']}, {other}")
            if change == "cancel":
                market(seller).cancel(order["id"])
            elif change == "reopen":
                seller.vendor.reopen(order["id"])
            else:
                seller.vendor.edit(order["id"], {other: self.pick([1, 2])})

    @step(2)
    def import_the_next_file(self, seller=None, confirmed=None):
        seller = seller or self.pick(self.marketplaces)
        confirmed = self.pick([True, False]) if confirmed is None else confirmed
        for path in self.shelf.files_to_import(seller)[:1] if self.shelf.till == "from the files" else ():
            self.shelf.import_file(path)
            if confirmed:
                with suppress(CardsyncError):
                    seller.confirm(path.name)
            self.export()

    @step(2)
    def old_requests_arrive(self):
        for seller in self.sellers:
            self.deliver_late(seller)

    @step(2)
    def the_clock_jumps(self, hours=None):
        # No client can guard against a request that lingers for longer than the vendor remembers its key.
        self.deliver_late(self.mats)
        self.clock.advance(hours=hours or self.pick([1, 12, 23, 25, 60]))
        self.tally["Events", "clock jumps"] += 1

    def deliver_late(self, seller):
        self.tally["Events", "late deliveries"] += seller.vendor.deliver_delayed()

    def export(self):
        self.clock.time = self.clock.now().replace(microsecond=0)
        self.shelf.export()

    def cards_at(self, seller):
        return [sku for sku in market(seller).listed if sku.lower() in SKUS]

    def an_order(self, seller, *statuses):
        self.clock.advance(seconds=2)
        return self.pick(order for order in market(seller).orders if order["status"] in statuses)
