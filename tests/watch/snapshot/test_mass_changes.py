"""A mass change in a Shopify shop is believed, and told once."""

import pytest

from tests.watch.snapshot.shop import MANY, on_the_shelf

pytestmark = pytest.mark.services


@pytest.mark.parametrize("units", [-1, 1])
def test_a_mass_change_is_stored_and_told_once_for_all_accounts(open_a_shop, shopify, units):
    shop = open_a_shop(MANY[:200])
    for sku in MANY[:30]:
        if units > 0:
            shopify.add_variant(f"NEW-{sku}", 1)
        else:
            shopify.move(sku, -1)
    shop.watch(3)
    assert shop.stock == on_the_shelf(shopify)
    assert len(shop.alerts()) == 1
    shopify.move("A", -1)
    shop.watch(1)
    assert shop.alerts() == []

    shop.clock.sleep(16 * 60)
    shopify.move("A", -1)
    shop.watch(1)
    assert shop.seller.findings == set()


@pytest.mark.parametrize("read", ["watched", "nightly", "by a watcher that was stopped"])
def test_a_days_trade_is_no_mass_change(open_a_shop, shopify, read):
    shop = open_a_shop(MANY[:200])
    if read != "watched":
        shop.stop()
    for sku in MANY[:48]:
        shop.clock.sleep(15 * 60)
        shopify.move(sku, -1)
        if read == "watched":
            shop.watch(0.5)
    if read == "nightly":
        shop.read_whole()
    else:
        shop.watch(5)
    assert shop.stock == on_the_shelf(shopify)
    assert shop.seller.table("findings") == []


def test_a_shop_that_is_emptied_overnight_is_a_mass_change(open_a_shop, shopify):
    shop = open_a_shop(MANY[:200])
    for sku in MANY[:200]:
        shopify.move(sku, -1)
    shop.read_whole()
    assert len(shop.alerts()) == 1
