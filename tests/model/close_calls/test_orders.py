"""Close calls with orders that show late, or not as they are."""

from contextlib import contextmanager
from functools import partial

import pytest

from cardsync_sandbox import Fault
from tests.model.close_calls.mishaps import LATE_ORDERS

pytestmark = pytest.mark.services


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
