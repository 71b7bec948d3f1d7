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


def test_two_plans_are_made_before_either_is_pushed(listings):
    with listings() as story:
        plans = []
        for change in (2, -2):
            story.sell_at_the_counter_and_take_trade_ins(a=change)
            plans.append(story.shop.plan())
        for plan in plans:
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


def test_a_trade_in_goes_unanswered_and_then_sells_at_the_counter(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=2)
        story.sync(story.shop, faults=always("drop_after", "/bulk"))
        story.sell_at_the_counter_and_take_trade_ins(a=-2)
        story.sync(story.shop)


def test_a_cancelled_card_sells_at_the_counter(listings):
    with listings() as story:
        order = story.sell(story.shop, "a", 1)
        story.sync(story.shop)
        story.shop.vendor.cancel(order)
        story.sell_at_the_counter_and_take_trade_ins(a=-1)
        story.sync(story.shop)


def test_a_card_sells_just_before_its_write_lands(listings):
    with listings() as story:
        story.reprice("a")
        story.sync(story.shop, faults=[Fault("drop_before", "POST", then=partial(story.sell, story.shop, "a", 1))])
        story.check_listings(story.shop)


def test_a_write_to_mana_pool_lands_after_a_later_one(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=2)
        story.sync(story.pool, faults=[Fault("delay", path="/tcgsku", skip=1)])
        story.sell_at_the_counter_and_take_trade_ins(a=-2)
        story.sync(story.pool)
        story.old_requests_arrive()
        story.the_clock_jumps(hours=12)
        story.sync(story.pool)
        story.check_listings(story.pool)
