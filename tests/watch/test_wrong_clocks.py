"""A watched Shopify shop whose worker's clock jumps."""

from datetime import timedelta

import pytest

from cardsync.stock.review import review_stock
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.watch.listings import CatalogLoop, ListingLoop
from cardsync.watch.orders import NewOrderLoop
from cardsync_sandbox import Fault
from tests.shopify.sellers import ShopConnections

pytestmark = pytest.mark.services


@pytest.mark.parametrize("error", [timedelta(hours=5), timedelta(minutes=10)], ids=str)
def test_sales_are_sent_after_a_clock_that_was_ahead_is_set_right(watch, world, shopify, shop, error):
    watching = watch(shop)
    world.clock.time += error
    shopify.move("A", -1)
    watching.settle()
    world.clock.time -= error
    watching.settle()
    shopify.move("B", -1)
    watching.settle()
    assert "B" not in shop.listed
    watching.close()
    shopify.set_price("A", "1.00")
    shop.sync()
    assert shop.vendor.listings["A"]["priceCents"] == 100


def test_a_clock_that_is_set_back_neither_counts_a_sale_twice_nor_calls_it_oversold(watch, world, shopify, shop, other):
    world.clock.advance(minutes=20)
    watching = watch(shop)
    shop.vendor.sell({"A": 1, "B": 1})
    watching.settle()
    world.clock.advance(minutes=-10)
    # Before the watcher reads Shopify again, a sync and a reconciliation each go by the snapshot that there is.
    with other.job() as job:
        correct_future_dates(job)
        review_stock(job)
    shop.vendor.sell({"A": 1}, force=True)
    for loop in watching.watcher.loops:
        if isinstance(loop, NewOrderLoop | ListingLoop):
            watching.watcher.step(loop)
    assert other.listed["A"] == 1
    assert shop.findings == set()


def test_a_look_up_that_failed_while_the_clock_was_ahead_is_tried_again(watch, world, shopify):
    pool = world.account("pool", "manapool", inventory={"shopify": "shopify"}, pricing={"currency": "CAD"})
    pool.settings["pricing"]["exchange_rate"] = 0.7
    pool.connections = ShopConnections(shopify.url, shopify.api_key)
    for number in "1", "2":
        pool.vendor.add_product("ABC", number, name=f"Owl {number}")
    shopify.add_variant("ABC-1-EN-NF-1", 1, title="Owl 1", options={"Title": "Near Mint"})
    pool.sync()
    watcher = watch(pool).watcher
    [catalog] = [loop for loop in watcher.loops if isinstance(loop, CatalogLoop)]
    shopify.add_variant("ABC-2-EN-NF-1", 1, title="Owl 2", options={"Title": "Near Mint"})

    def run_for_two_minutes(loops):
        for _ in range(8):
            world.clock.sleep(15)
            for loop in loops:
                watcher.step(loop)

    run_for_two_minutes([loop for loop in watcher.loops if loop is not catalog])
    pool.vendor.inject(Fault("status", path="/prices", status=403))
    world.clock.advance(hours=5)
    watcher.step(catalog)
    world.clock.advance(hours=-5)
    run_for_two_minutes(watcher.loops)
    assert len(pool.vendor.on_sale()) == 2
