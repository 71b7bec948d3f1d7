"""Sales from before write-back was turned on, and those left when it is turned off."""

import pytest

from cardsync.errors import CardsyncError, TemporaryError
from cardsync_sandbox import Fault
from tests.shopify.sellers import add_seller
from tests.shopify.write_backs import deltas, lose_contact, states


def test_turning_it_on_leaves_the_sales_in_till_files_to_those_files(shop, shopify, source):
    source["write_back"] = False
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    source["write_back"] = True
    shop.vendor.cancel(order)
    shop.vendor.sell({"A": 1})
    shop.sync()
    assert deltas(shopify) == [("A", -1, "Main Street")]
    assert shop.listed == {"A": 2}

    shopify.move("A", -2)
    shop.confirm()
    shop.sync()
    assert shopify.available == {"A": 2}
    assert shop.listed == {"A": 2}
    assert shop.till_rows == [("A", -2, "sale")]


@pytest.mark.parametrize("stock_drops", ["on_order", "on_shipping"])
@pytest.mark.both_databases
def test_turning_it_on_deducts_nothing_that_the_till_may_have_booked_by_itself(shop, shopify, source, stock_drops):
    source["write_back"] = False
    shop.settings["listings"] = {"stock_drops": stock_drops}
    shopify.move("A", 5)
    shop.sync()
    shop.vendor.ship(shop.vendor.sell({"A": 1}))
    seen_open = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.ship(shop.vendor.sell({"A": 1}))
    unseen_open = shop.vendor.sell({"A": 1})
    source["write_back"] = True
    with pytest.raises(CardsyncError, match="each would come off twice"):
        shop.reconcile()
    del shop.settings["listings"]
    shop.reconcile()
    assert shopify.adjustments == []
    asked = {order for kind, order in shop.findings if kind == "already_open"}
    assert asked == ({unseen_open} if stock_drops == "on_order" else {seen_open, unseen_open})

    shop.clock.advance(minutes=1)
    shop.vendor.sell({"A": 2})
    shop.reconcile()
    assert deltas(shopify) == [("A", -2, "Main Street")]


def test_turning_it_off_gives_unsent_sales_to_the_till_and_doubtful_ones_to_a_person(shop, shopify, source):
    shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, "drop_before")
    shop.vendor.sell({"A": 2})
    shopify.inject(Fault("status", path="graphql", status=503, times=None))
    with pytest.raises(TemporaryError):
        shop.reconcile()
    shopify.clear_faults()
    source["write_back"] = False

    shop.reconcile()
    assert shop.till_rows == [("A", -2, "sale")]
    assert states(shop) == ["unknown", "dismissed"]
    shop.person.settle(shop.write_backs[0].command_id, happened=False)
    shop.reconcile()
    assert shop.till_rows == [("A", -2, "sale"), ("A", -1, "sale")]
    assert shopify.adjustments == []


def test_a_sale_that_was_written_back_is_in_no_file_after_a_restore_with_it_off(world, shop, shopify, source):
    backup = world.backup()
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    source["write_back"] = False
    world.restore(backup)
    shop.reconcile()
    assert shop.till_rows == []


def test_an_order_that_was_open_before_cardsync_is_written_back_only_on_a_persons_word(world, shopify, source):
    shopify.add_variant("A", 5)
    shop = add_seller(world, "shop", source)
    booked, unbooked, shipped = (shop.vendor.sell({"A": units}, force=True) for units in (1, 2, 1))
    shop.vendor.ship(shipped)
    shop.sync()
    assert shopify.adjustments == []
    assert shop.listed == {"A": 2}
    shop.clerk.release(booked)
    shop.clerk.send_to_till(unbooked)
    shop.sync()
    assert deltas(shopify) == [("A", -2, "Main Street")]
    assert shop.listed == {"A": 3}


def test_a_sale_that_is_read_before_the_shop_ever_was_waits_for_the_first_sync(world, shopify, source):
    shopify.add_variant("A", 3)
    shop = add_seller(world, "shop", source)
    shop.reconcile()
    shop.vendor.sell({"A": 1}, force=True)
    shop.reconcile()
    shop.sync()
    assert shopify.available == {"A": 2}
