"""A watched Shopify shop, in which only the loops that keep its newest snapshot take steps."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest

from cardsync.errors import RetryLater
from cardsync.ledger.stores import Stores
from cardsync.stock.holds import held_units
from cardsync.stock.snapshots import take_snapshot
from cardsync.watch.shopify import BulkReadLoop, PatchLoop

MANY = [f"M{number:03}" for number in range(600)]


class OurClock:
    """cardsync's clock, which can be wrong while Shopify's is right."""

    def __init__(self, right):
        self.right, self.error = right, timedelta(0)

    def now(self):
        return self.right.now() + self.error

    def sleep(self, seconds):
        self.right.sleep(seconds)


class Shop:
    def __init__(self, world, seller):
        self.world, self.seller, self.clock = world, seller, OurClock(world.clock)
        self.stores, self.loops = Stores(world.ledger, "shop"), []

    @contextmanager
    def job(self, run_id=None):
        with self.seller.job(run_id) as job:
            yield replace(job, clock=self.clock)

    def read_whole(self, run_id=None):
        with self.job(run_id) as job:
            return take_snapshot(job)

    def stop(self):
        for loop in self.loops:
            loop.close()
        self.loops = []

    def watch(self, seconds):
        if not self.loops:
            patches = PatchLoop(self.job, self.clock)
            self.loops = [patches, BulkReadLoop(self.job, self.clock, patches)]
        until = self.world.clock.now() + timedelta(seconds=seconds)
        while self.world.clock.now() < until:
            self.clock.sleep(0.5)
            for loop in self.loops:
                loop.step()
                assert loop.problem is None

    def wait(self, seconds):
        """Watch for that long, with few steps."""
        for _ in range(seconds // 10):
            self.clock.sleep(9)
            self.watch(1)

    @property
    def newest(self):
        return self.stores.snapshots.latest(list(self.world.sellers))

    def column(self, name):
        rows = self.world.files.read_frame(self.newest.path)
        return dict(zip(rows["sku"], rows[name], strict=True))

    @property
    def stock(self):
        return {sku: units for sku, units in self.column("quantity").items() if units}

    def for_sale(self, sku):
        holds = self.stores.stock.open_since(["shop"], self.newest.first_seen_at)
        return self.stock.get(sku, 0) - sum(held_units(each, self.newest.made) for each in holds if each.sku == sku)

    def sell_and_write_back(self, sku):
        self.seller.vendor.sell({sku: 1}, force=True)
        self.seller.read_orders()
        self.seller.write_back()

    def alerts(self):
        return [alert.subject for alert in self.world.alerts() if "changed at once" in alert.subject]


def variant(shopify, sku):
    return next(each for each in shopify.variants.values() if each.sku == sku)


def on_the_shelf(shopify):
    return {sku: units for sku, units in shopify.available.items() if units}


@contextmanager
def nightly_read(shop, shopify, run_id="night"):
    """A bulk read that has passed every row before the block, and is stored after it."""
    shopify.bulk_seconds = 600
    with pytest.raises(RetryLater):
        shop.read_whole(run_id)
    shop.clock.sleep(600)
    shopify.bulk.poll(f"gid://shopify/BulkOperation/{max(shopify.bulk.operations)}")
    shopify.bulk_seconds = 0
    yield
    assert shop.read_whole(run_id) == shop.newest
