"""A card that never existed leaves a hole in Shopify's count, which its refund fills."""

import pytest

pytestmark = pytest.mark.services


def test_a_missing_card_fills_its_hole_while_the_rest_of_its_order_is_still_to_ship(shop, shopify):
    order = shop.vendor.sell({"A": 3})
    shop.reconcile()
    shopify.count("A", 2)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    for _ in range(2):
        shop.sync()
    assert shopify.available == {"A": 0}
    shop.vendor.cancel(order)
    for _ in range(2):
        shop.sync()
    assert shopify.available == {"A": 2}
    assert shop.listed == {"A": 2}


@pytest.mark.parametrize("counted", [2, 1])
def test_a_missing_card_fills_its_hole_although_its_order_is_cancelled_before_the_next_sync(shop, shopify, counted):
    order = shop.vendor.sell({"A": 3})
    shop.reconcile()
    shopify.count("A", counted)
    missing = {"sku": "A", "quantity": 3 - counted, "restock": "no"}
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", **missing})
    shop.vendor.cancel(order)
    for _ in range(3):
        shop.sync()
        assert shop.listed.get("A", 0) <= counted
    assert shopify.available == {"A": counted}
    assert shop.listed == {"A": counted}


def test_a_damaged_card_fills_no_hole_that_another_orders_cancellation_fills(shop, shopify):
    first = shop.vendor.sell({"A": 2})
    second = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shopify.move("A", -1)
    shop.send({"id": "r", "action": "refund", "order_id": first, "amount": "2", "sku": "A", "restock": "no"})
    shop.vendor.cancel(first)
    shop.vendor.cancel(second)
    for _ in range(3):
        shop.sync()
    assert shopify.available == {"A": 1}


def test_a_missing_card_fills_no_hole_that_another_orders_undecided_card_may_fill(shop, shopify):
    first = shop.vendor.sell({"A": 1})
    second = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.refund(second, 200)
    shop.send({"id": "r", "action": "refund", "order_id": first, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    shopify.move("A", -2)
    for _ in range(2):
        shop.sync()
    shop.clerk.restock(second, {"A": 1})
    for _ in range(2):
        shop.sync()
    assert shopify.available == {"A": 0}
