"""Close calls in a shop whose stock is in Shopify."""

import pytest

from cardsync_sandbox import Fault
from tests.model.close_calls.mishaps import always
from tests.shopify.sellers import ADJUST

pytestmark = pytest.mark.services


def lose_contact(story, kind):
    story.run(story.sellers[0], "reconcile", faults=always(kind, ADJUST), at=story.shopify)


def variant(story, sku):
    return next(each for each in story.shopify.variants.values() if each.sku == sku)


def test_a_write_back_never_arrives_and_its_order_is_cancelled_a_day_later(write_backs):
    with write_backs() as story:
        shop, other = story.sellers
        order = shop.vendor.sell({"A": 1})
        lose_contact(story, "drop_before")
        story.the_clock_jumps(hours=25)
        story.run(other, "sync")
        story.check_listings(other)
        shop.vendor.cancel(order)
        story.run(shop, "reconcile")


def test_shopifys_search_never_shows_a_write_back(write_backs):
    with write_backs() as story:
        shop, other = story.sellers
        story.the_clock_jumps(hours=1)
        story.sell_at_the_counter_and_take_trade_ins(C=1)
        story.watch(2.5, 2.5)
        shop.vendor.sell({"A": 1})
        story.watch(2.5)
        for level in variant(story, "A").levels.values():
            level.updated_at = level.updated_at.replace(year=2020)
        story.sell_at_the_counter_and_take_trade_ins(B=-1)
        story.watch(2.5, 2.5)
        story.check_listings(other)


def test_a_card_sells_at_the_counter_while_the_watcher_cannot_read_orders(write_backs):
    with write_backs() as story:
        story.watch(2.5, 2.5)
        story.sell_at_the_counter_and_take_trade_ins(A=-1)
        story.watch(2.5, 2.5, 300, faults=always("status", "/orders"))
        story.world.stop_watching()
        story.watch(2.5, 2.5)
        story.check_listings(story.sellers[0])


def test_shopifys_file_lacks_a_variant_that_is_below_zero(write_backs):
    def blank_the_last_line():
        *lines, last = story.shopify.bulk.operations[max(story.shopify.bulk.operations)].lines
        story.shopify.inject(*always("pass", "/files/", body=b"".join([*lines, b" " * len(last)])))

    with write_backs() as story:
        story.shopify.add_variant("A", -1)
        story.shopify.move("A", 1)
        finished = Fault("pass", path="bulkOperation", skip=1, then=blank_the_last_line)
        story.run(story.sellers[0], "sync", faults=[finished], at=story.shopify)
        story.check_listings(story.sellers[0])


def test_shopifys_search_shows_a_counter_sale_a_minute_late(write_backs):
    with write_backs() as story:
        story.the_clock_jumps(hours=1)
        story.watch(2.5, 2.5)
        sold_at = story.clock.now()
        story.watch(30, 30)
        story.sell_at_the_counter_and_take_trade_ins(B=-1)
        for level in variant(story, "B").levels.values():
            level.updated_at = min(level.updated_at, sold_at)
        story.watch(30, 2.5)
        story.check_listings(story.sellers[0])


def test_the_watcher_sends_during_the_sync_that_finds_a_variant_deleted(write_backs):
    with write_backs() as story:
        shop = story.sellers[0]
        story.the_clock_jumps(hours=1)
        story.watch(2.5, 2.5)
        del story.shopify.variants[variant(story, "D").number]
        story.shelf.cards["D"] = story.shelf.entered["D"] = 0
        plan = shop.plan()
        story.sell_at_the_counter_and_take_trade_ins(B=-1)
        story.watch(2.5, 2.5)
        story.run(shop, "push", plan)
        story.check_listings(shop)
        story.shopify.add_variant("D", 0)
