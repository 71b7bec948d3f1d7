"""The shop's syncs and its watcher under faults, and what they promise about the listings."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import partial

from cardsync.errors import CardsyncError, RetryLater
from cardsync_sandbox import Fault
from cardsync_sandbox.wire import stamp
from tests.model import promises
from tests.model.markets import market
from tests.model.shelf import answer_questions, is_sold, units
from tests.model.shop import SKUS, Shop
from tests.model.story import Crash, step


class Listings(Shop):
    def open_the_shop(self, **shop):
        self.plans, self.by_hand, self.relisted, self.edited = [], set(), [], False
        self.most_exported = {"shop": Counter(), "pool": Counter()}
        self.sold_before_the_run = Counter()
        super().open_the_shop(**shop)
        for seller in self.marketplaces:
            self.check_each_write(seller)

    @step(1)
    def edit_the_marketplace_by_hand(self):
        seller, ours = self.pick(self.marketplaces), self.pick([True, False])
        if sku := self.pick(self.cards_at(seller)) if ours else f"HAND{self.dice.randint(1, 30)}":
            self.events.append(f"  {sku} at {seller.name}")
            market(seller).list_by_hand(sku, 7)
            self.by_hand |= set() if ours else {(seller, sku)}
            self.edited |= ours

    @step(8)
    def sync_with_trouble(self):
        """One time in three the faults are at the other marketplace, whose orders this sync reads too."""
        seller, other = self.dice.sample(self.marketplaces, 2)
        self.reprice(*self.dice.sample(SKUS, self.dice.randint(0, 3)))
        if meanwhile := self.pick([None, self.sell, partial(self.overlap, seller)]):
            seller.vendor.inject(Fault("pass", method="POST", then=meanwhile))
        self.sync(seller, **self.some_trouble("sync"), at=self.pick([seller, seller, other]).vendor)

    @step(2)
    def plan_and_leave_the_push_for_later(self, seller=None, audit=None):
        self.note_sales()
        with suppress(CardsyncError, RetryLater):
            seller = seller or self.pick(self.marketplaces)
            self.plans.append(seller.plan(full_resync=self.pick([True, False]) if audit is None else audit))

    @step(3)
    def push_or_clear_an_earlier_plan(self):
        if plan := self.pick(self.plans[-3:]):
            self.run(self.world.sellers[plan.account], "push", plan, **self.some_trouble("push"))

    @step(5)
    def watch_with_trouble(self):
        self.sell()
        seller, trouble = self.pick(self.marketplaces), self.some_trouble("watch")
        if self.pick([True, False]):
            seller.vendor.inject(Fault("pass", method="POST", then=self.sell))
        self.watch(*self.dice.choices([2.5, 30, 65], k=3), **trouble, at=seller.vendor)

    def sync(self, seller, export=True, **trouble):
        """A green run leaves nothing over-listed, except by an edit or by an order that doesn't show yet."""
        if export:
            self.export()
        self.note_sales()
        known = self.sold_before_the_run
        if self.run(seller, "sync", **trouble) and not self.edited:
            promises.nothing_known_to_be_sold_is_listed(seller, self.shelf, known)
            self.tally["Checks", "green syncs"] += 1

    def run(self, seller, method, *arguments, **trouble):
        self.note_sales()
        return super().run(seller, method, *arguments, **trouble)

    def check(self):
        super().check()
        assert self.relisted == [], self.relisted
        assert [sku for seller, sku in self.by_hand if sku not in market(seller).listed] == []

    def a_clean_night(self):
        super().a_clean_night()
        self.note_sales()
        if self.world.watching and not self.edited:
            self.let_the_watcher_put_it_right()
        if self.edited:
            self.undo_the_edits()
        self.bring_the_till_up_to_date()
        self.export()
        for seller in self.marketplaces:
            seller.sync()
            self.most_exported[seller.name] = Counter(self.shelf.cards)
            self.check_listings(seller)
            # An audit, or the read before a write, leaves it to a later run to raise what had been lowered.
            newest = max(seller.table("snapshots"), key=lambda each: each.read_at)
            if seller is self.pool or seller.table("plans", snapshot_id=newest.snapshot_id)[0].audit:
                self.clock.advance(minutes=11)
                seller.sync()
            promises.listings_follow_the_shelf(seller, self.shelf, exactly=self.exact)
            promises.prices_follow_the_shelf(seller, self.shelf)
            writes = len(seller.vendor.writes)
            seller.sync()
            assert len(seller.vendor.writes) == writes
        self.edited = False

    def let_the_watcher_put_it_right(self):
        """No sync has run since the faults ended."""
        self.export()
        self.watch(2.5, 2.5, 2.5)
        for seller in self.marketplaces:
            self.check_listings(seller)
            promises.prices_follow_the_shelf(seller, self.shelf)
        self.tally["Checks", "the watcher alone, on an export"] += 1

    def undo_the_edits(self):
        """Only a newer export can replace an edit by hand, so until then a run that must lower that listing is red."""
        self.export()
        for seller in self.marketplaces:
            seller.sync(full_resync=True)

    def bring_the_till_up_to_date(self):
        for seller in self.marketplaces:
            seller.reconcile()
            if answer_questions(seller):
                seller.reconcile()
            if self.shelf.till == "from the files":
                for path in self.shelf.files_to_import(seller):
                    self.shelf.import_file(path)
                seller.confirm(
                    *(path.name for path in self.shelf.imported_files if path.parents[1].name == seller.name)
                )
        if self.shelf.till == "from the files":
            promises.the_till_has_each_sale_once(self.shelf)

    def reprice(self, *skus):
        for sku in skus:
            self.shelf.prices[sku] = self.pick(sorted({"2.00", "2.10", "2.25"} - {self.shelf.prices[sku]}))

    def export(self):
        super().export()
        for most in self.most_exported.values():
            most |= self.shelf.cards

    def deliver_late(self, seller):
        listings = dict(self.pool.vendor.listings)
        super().deliver_late(seller)
        # Mana Pool applies a write however late it comes, so that is like an edit by hand, which takes an audit.
        self.edited |= self.pool.vendor.listings != listings

    def note_sales(self):
        """Any run that starts now must know of these, since their orders are in the vendor's list."""
        delay = max(self.shop.vendor.quirks.order_delay_seconds, self.pool.vendor.order_delay_seconds)
        shown_by = stamp(self.clock.now() - timedelta(seconds=delay))
        self.sold_before_the_run = units(
            each for each in self.shelf.orders if is_sold(each) and each["createdAt"] <= shown_by
        )

    def overlap(self, seller):
        self.tally["Events", "overlapping runs"] += 1
        self.events.append("  another sync overlaps")
        self.export()
        with suppress(CardsyncError, RetryLater, Crash):
            seller.sync()

    def check_each_write(self, seller):
        """Note each write that raises a listing above what any export since the last clean night had left."""

        def record(request, keep=seller.vendor.record):
            keep(request)
            if not (quantities := market(seller).quantities_in(request)):
                return
            self.events.append(f"    {self.clock.now():%H:%M:%S} {seller.name} is sent {quantities}")
            listed = {sku.lower(): quantity for sku, quantity in market(seller).listed.items()}
            sold = self.sold_before_the_run & self.shelf.sold
            for sku, quantity in quantities.items():
                left = self.most_exported[seller.name][sku] - sold[sku.upper()]
                if sku in SKUS and quantity > max(left, listed.get(sku, 0)):
                    self.relisted.append((seller.name, sku, quantity))

        seller.vendor.record = record
