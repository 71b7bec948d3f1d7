"""Close calls with orders that show late, or not as they are."""

from contextlib import contextmanager
from functools import partial

import pytest

from cardsync_sandbox import Fault
from tests.model.close_calls.mishaps import LATE_ORDERS, always

pytestmark = pytest.mark.services


def test_a_sale_comes_after_empty_pages(listings):
    with listings() as story:
        story.sell(story.shop, "a", 1)
        story.sync(story.pool, faults=[Fault("empty_page", path="/orders", times=12)], at=story.shop.vendor)


def test_a_backfill_covers_only_the_time_after_a_sale(listings):
    with listings() as story:
        story.sell(story.shop, "a", 1)
        story.the_clock_jumps(hours=3)
        since = story.clock.now()
        story.clock.advance(minutes=5)
        story.shop.reconcile(since, story.clock.now())
        story.sync(story.pool)


def test_an_order_shows_only_after_a_sync_has_read_past_it(listings):
    with listings(quirks=LATE_ORDERS) as story:
        story.sell(story.shop, "a", 1)
        story.clock.advance(minutes=4)
        story.sync(story.pool)
        story.clock.advance(minutes=2)
        story.sync(story.pool)


def test_an_order_shows_only_after_a_repricing(listings):
    with listings(quirks=LATE_ORDERS) as story:
        story.sell(story.shop, "a", 1)
        story.reprice("a")
        story.sync(story.shop)
        story.clock.advance(minutes=6)
        story.shop.reconcile()
        story.check_listings(story.shop)


def test_an_order_shows_only_after_an_audit(listings):
    with listings(quirks=LATE_ORDERS) as story:
        story.sell(story.shop, "a", 1)
        story.export()
        story.shop.sync(full_resync=True)
        story.check_listings(story.shop)


@pytest.mark.parametrize("watched", [False, True], ids=["synced", "watched"])
def test_mana_pool_is_repriced_twice_before_an_order_shows(listings, watched):
    with listings(quirks=LATE_ORDERS) as story:
        story.sell(story.pool, "a", 1)
        for _ in range(2):
            story.reprice("a")
            story.export()
            story.watch(2.5, 2.5) if watched else story.run(story.pool, "sync")
            story.check_listings(story.pool)


def test_a_trade_in_sells_at_mana_pool_while_its_reply_is_lost(listings):
    with listings(quirks=LATE_ORDERS) as story:
        story.sell_at_the_counter_and_take_trade_ins(a=1)
        sale = partial(story.sell, story.pool, "a", 1)
        story.sync(story.pool, faults=[Fault("drop_after", path="/tcgsku", skip=1, then=sale)])
        story.check_listings(story.pool)


def test_a_card_sells_at_the_counter_while_the_other_marketplace_is_down(listings):
    with listings() as story:
        story.sell_at_the_counter_and_take_trade_ins(a=-1)
        story.sync(story.shop, faults=always("status", "/orders"), at=story.pool.vendor)
        story.check_listings(story.shop)


def test_an_order_that_was_paid_again_is_shown_as_it_was_when_cancelled(listings):
    with listings() as story:
        order = story.sell(story.shop, "a", 1)
        page = {"items": [story.shop.vendor.cancel(order)], "nextCursor": None}
        story.clock.advance(minutes=1)
        story.shop.vendor.reopen(order)
        story.sync(story.pool)
        story.sync(story.pool, faults=always("pass", "/orders", body=page), at=story.shop.vendor)


@contextmanager
def an_unreadable_sale(story, sku):
    """A readable order comes first, since an account whose only order is unreadable counts as down."""
    vendor = story.shop.vendor
    story.sell(story.shop, "f", 1)
    order = vendor.orders[story.sell(story.shop, sku, 1)]
    vendor.put_order(order | {"totalCents": "lots"})
    yield
    vendor.put_order(order)


def test_a_card_is_repriced_while_its_order_cannot_be_read(listings):
    with listings() as story, an_unreadable_sale(story, "a"):
        story.reprice("a")
        story.sync(story.shop)


def test_a_card_sells_at_the_counter_and_on_an_unreadable_order(listings):
    with listings() as story, an_unreadable_sale(story, "a"):
        story.sell_at_the_counter_and_take_trade_ins(a=-1)
        story.sync(story.shop)


def test_a_card_sells_elsewhere_on_an_unreadable_order(listings):
    with listings() as story, an_unreadable_sale(story, "a"):
        story.sync(story.pool)


def test_a_card_sells_elsewhere_on_an_unreadable_order_while_the_export_is_too_old(listings):
    with listings() as story, an_unreadable_sale(story, "a"):
        story.the_clock_jumps(hours=72)
        story.run(story.pool, "remove_sold")
        story.check_listings(story.pool)
