"""A product is deleted and made again while an order has its card."""

import pytest

from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST
from tests.shopify.write_backs import lose_contact
from tests.support.world import refusal_of

pytestmark = pytest.mark.services


def remake(shop, shopify, units):
    shop.clock.advance(minutes=1)
    del shopify.variants[max(shopify.variants)]
    shopify.add_variant("A", units)


def test_a_sold_card_comes_off_a_product_each_time_it_is_made_again_and_is_never_listed(shop, shopify, order):
    for _ in range(2):
        remake(shop, shopify, 3)
        for _ in range(2):
            shop.sync()
            assert shop.listed == {"A": 2}
        assert shopify.available == {"A": 2}
        assert shopify.reserved == {"A": 1}
    assert shop.findings == {("product_remade", order)}
    shop.vendor.cancel(order)
    shop.sync()
    assert shop.listed == {"A": 3}


@pytest.mark.parametrize(("end", "on_the_shelf"), [("ship", 2), ("cancel", 3)])
def test_a_product_that_is_made_again_with_its_old_count_keeps_that(shop, shopify, order, end, on_the_shelf):
    remake(shop, shopify, 2)
    for _ in range(2):
        shop.sync()
        assert shop.listed == {"A": 2}
    assert shop.findings == {("product_remade", order)}
    getattr(shop.vendor, end)(order)
    shop.reconcile()
    shop.sync()
    assert shopify.available == {"A": on_the_shelf}
    assert shop.listed == {"A": on_the_shelf}


def test_two_orders_that_a_new_product_has_enough_for_are_not_called_oversold(shop, shopify, order):
    shopify.move("A", -1)
    shop.clock.advance(hours=2)
    shop.sync()
    shop.clock.advance(minutes=1)
    later = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.clock.advance(minutes=1)
    shop.sync()
    remake(shop, shopify, 2)
    for _ in range(2):
        shop.clock.advance(minutes=1)
        shop.sync()
    assert shopify.available == {"A": 0}
    assert shop.findings == {("product_remade", order), ("product_remade", later)}


def test_a_copied_count_says_nothing_of_the_next_product(shop, shopify, order):
    for count in (2, 3):
        remake(shop, shopify, count)
        shop.sync()
        shop.reconcile()
    assert shopify.available == {"A": 2}


@pytest.mark.parametrize(("end", "on_the_shelf"), [("ship", 2), ("cancel", 3)])
def test_an_order_that_ends_before_the_new_product_is_read_invents_no_card(shop, shopify, order, end, on_the_shelf):
    remake(shop, shopify, 3)
    getattr(shop.vendor, end)(order)
    shop.reconcile()
    shop.sync()
    assert shop.listed == {"A": on_the_shelf}


def test_a_card_that_shipped_before_its_product_was_made_again_comes_off_once(shop, shopify, order):
    shop.clock.advance(minutes=1)
    shop.vendor.ship(order)
    shop.reconcile()
    remake(shop, shopify, 2)
    shop.sync()
    assert shop.listed == {"A": 2}
    assert shop.findings == set()


def test_a_sale_whose_reply_was_lost_with_the_old_product_comes_off_the_new_one(shop, shopify):
    shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, "drop_after")
    remake(shop, shopify, 3)
    for _ in range(2):
        shop.sync()
        assert shop.listed == {"A": 2}
    assert shopify.available == {"A": 2}


def test_a_card_in_doubt_that_is_returned_before_the_new_product_is_read_is_not_invented(shop, shopify, order):
    shop.vendor.refund(order, 200)
    shop.sync()
    shop.clock.advance(minutes=1)
    shop.sync()
    remake(shop, shopify, 3)
    shop.clerk.restock(order, {"A": 1})
    shop.reconcile()
    shop.sync()
    assert shop.listed == {"A": 3}


def test_a_card_with_no_reserve_that_ships_before_the_new_product_is_read_comes_off_it(shop, shopify):
    shopify.refuse_reserves()
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    remake(shop, shopify, 3)
    shop.vendor.ship(order)
    shop.reconcile()
    shop.sync()
    assert shop.listed == {"A": 2}


def test_a_card_that_shipped_just_before_and_is_still_reserved_comes_off_once(shop, shopify, order):
    shop.vendor.ship(order)
    shop.read_orders()
    remake(shop, shopify, 2)
    shop.reconcile()
    shop.sync()
    assert shop.listed == {"A": 2}


def test_a_card_that_the_buyer_sends_back_after_the_product_was_made_again_is_listed(shop, shopify, order):
    shop.vendor.ship(order)
    shop.reconcile()
    remake(shop, shopify, 2)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "yes"})
    shop.reconcile()
    shop.sync()
    assert shop.listed == {"A": 3}


def test_a_parcel_that_a_new_products_count_lacks_asks_for_a_count_and_is_no_oversell(shop, shopify, order):
    remake(shop, shopify, 0)
    shop.vendor.ship(order)
    shop.reconcile()
    shop.sync()
    shop.sync()
    assert shop.findings == {("product_remade", order)}


def test_a_shipped_sale_that_is_first_written_back_to_the_new_product_asks_for_a_count(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    remake(shop, shopify, 2)
    shop.reconcile()
    shop.sync()
    assert shop.findings == {("product_remade", order)}


def test_a_restored_ledger_takes_a_card_off_a_new_product_once(world, shop, shopify, order):
    backup = world.backup()
    remake(shop, shopify, 3)
    shop.sync()
    shop.reconcile()
    world.restore(backup)
    shop.sync()
    shop.reconcile()
    assert shopify.available == {"A": 2}


@pytest.mark.parametrize(("has_shipped", "reserved"), [(False, {"A": 1}), (True, {})])
def test_an_unanswered_reserve_goes_with_its_deleted_product(shop, shopify, has_shipped, reserved):
    order = shop.vendor.sell({"A": 1})
    if has_shipped:
        shop.reconcile()
        shop.vendor.ship(order)
    shopify.inject(Fault("drop_before", path=ADJUST, times=None, skip=0 if has_shipped else 1))
    refusal_of(shop.reconcile)
    shopify.clear_faults()
    remake(shop, shopify, 2 if has_shipped else 3)
    for _ in range(2):
        shop.sync()
    assert "unknown" not in shop.states.values()
    assert shopify.reserved == reserved
    assert shop.listed == {"A": 2}
