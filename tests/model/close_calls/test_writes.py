"""Close calls between a plan and its writes."""

from functools import partial

import pytest

from cardsync_sandbox import Fault
from tests.model.close_calls.mishaps import LATE_ORDERS, always, during_the_next_wait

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


def test_a_listing_is_lowered_by_hand_after_the_export(listings):
    with listings() as story:
        story.reprice("a")
        story.export()
        story.shelf.cards["a"] -= 2
        story.shop.vendor.list_by_hand("a", quantity=1)
        story.clock.advance(minutes=5)
        story.sync(story.shop, export=False)
        story.check_listings(story.shop)


def test_a_run_stalls_between_its_read_and_its_write_and_is_overtaken(listings):
    def overtake():
        story.sell_at_the_counter_and_take_trade_ins(a=-4)
        story.overlap(story.pool)

    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=2)
        story.run(story.pool, "sync", faults=[Fault("pass", path="/tcgsku/batch", then=overtake)])
        story.check_listings(story.pool)


def test_a_card_sells_just_before_the_write_of_a_run_that_is_red(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-1)
        story.pool.vendor.inject(*always("status", "/orders"))
        story.sync(story.shop, faults=[Fault("drop_before", "POST", then=partial(story.sell, story.shop, "a", 2))])
        story.pool.vendor.clear_faults()
        story.check_listings(story.shop)


def test_a_card_sells_while_a_repricing_waits_for_the_rate_limit(listings):
    with listings(quirks=LATE_ORDERS) as story, story.configured():
        story.pool.settings["api"] = {"requests_per_minute": 1}
        story.reprice("a")
        sale = partial(during_the_next_wait, story.clock, partial(story.sell, story.pool, "a", 1))
        story.sync(story.pool, faults=[Fault("pass", path="/tcgsku/batch", then=sale)])
        story.check_listings(story.pool)


def test_a_raise_that_keeps_failing_is_planned_beside_a_reduction(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-1, f=1)
        story.sync(story.pool, faults=always("status", "/inventory/product"))
        story.check_listings(story.pool)


def test_a_product_is_withdrawn_while_two_removals_wait(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-3, b=-3)
        del story.pool.vendor.listings[story.pool.vendor.find("1001")]
        story.pool.vendor.unknown_skus.add(1001)
        story.sync(story.pool)
        story.check_listings(story.pool)


def test_an_audit_gets_the_first_page_whatever_its_offset(listings):
    with listings() as story:
        live = list(story.pool.vendor.listings.values())
        page = {"inventory": live[:2], "pagination": {"total": len(live)}}
        story.sell_at_the_counter_and_take_trade_ins(**{live[2]["product"]["single"]["name"].removeprefix("Card "): -3})
        story.pool.vendor.inject(*always("pass", "/seller/inventory", method="GET", body=page))
        story.run(story.pool, "push", story.pool.plan(full_resync=True))
        story.check_listings(story.pool)


def test_the_connection_gets_another_sellers_token(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-3)
        story.pool.api_key = story.world.box.add("manapool", "other").api_key
        story.sync(story.pool)
        story.pool.api_key = story.pool.vendor.api_key
