"""Close calls between a plan and its writes."""

from functools import partial

import pytest

from cardsync_sandbox import Fault
from tests.model.close_calls.mishaps import always

pytestmark = pytest.mark.services


def test_a_card_sells_elsewhere_and_the_same_export_is_synced_again(listings):
    with listings() as story:
        story.sell(story.pool, "a", 1)
        story.sync(story.shop, export=False)


def test_an_old_plan_is_pushed_after_a_newer_export(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=2)
        plan = story.shop.plan()
        story.sell_at_the_counter_and_take_trade_ins(a=-3)
        story.sync(story.shop)
        story.run(story.shop, "push", plan)
        story.check_listings(story.shop)


@pytest.mark.parametrize("name", ["shop", "pool"])
def test_a_reduction_is_not_applied(listings, name):
    with listings() as story:
        seller = story.world.sellers[name]
        story.sell_at_the_counter_and_take_trade_ins(a=-1, b=-3)
        seller.vendor.omit |= {"a", "1001"}
        story.sync(seller)
        seller.vendor.omit.clear()
        story.sync(seller)


def test_a_cancelled_card_sells_at_the_counter(listings):
    with listings() as story:
        order = story.sell(story.shop, "a", 1)
        story.sync(story.shop)
        story.shop.vendor.cancel(order)
        story.sell_at_the_counter_and_take_trade_ins(a=-1)
        story.sync(story.shop)


def test_a_card_sells_just_before_the_write_of_a_run_that_is_red(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-1)
        story.pool.vendor.inject(*always("status", "/orders"))
        story.sync(story.shop, faults=[Fault("drop_before", "POST", then=partial(story.sell, story.shop, "a", 2))])
        story.pool.vendor.clear_faults()
        story.check_listings(story.shop)


def test_a_product_is_withdrawn_while_two_removals_wait(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-3, b=-3)
        del story.pool.vendor.listings[story.pool.vendor.find("1001")]
        story.pool.vendor.unknown_skus.add(1001)
        story.sync(story.pool)
        story.check_listings(story.pool)
