"""A card that has sold more often than Shopify had it is told once, and leaves no count below zero."""

from contextlib import suppress
from functools import partial

import pytest

from cardsync.errors import CardsyncError
from tests.shopify.sellers import add_seller

pytestmark = pytest.mark.services


@pytest.fixture
def other(world, shop, source):
    seller = add_seller(world, "other", source)
    seller.sync()
    return seller


@pytest.mark.parametrize("names", [("shop", "other"), ("other", "shop")])
def test_one_missing_copy_is_one_finding_whichever_sale_is_written_back_last(world, other, shopify, names):
    first, second = (world.sellers[name] for name in names)
    first.vendor.sell({"A": 3})
    world.clock.advance(seconds=2)
    later = second.vendor.sell({"A": 1})
    first.read_orders()
    second.reconcile()
    assert shopify.available == {"A": -1}
    assert second.findings == {("oversold", later)}
    assert first.findings == set()


def test_a_second_missing_copy_is_a_finding_at_its_write_back(shop, other, shopify):
    first = other.vendor.sell({"A": 1})
    shopify.move("A", -3)
    other.reconcile()
    second = shop.vendor.sell({"A": 1})
    shop.reconcile()
    assert other.findings == {("oversold", first)}
    assert shop.findings == {("oversold", second)}


def test_an_oversell_is_found_while_the_app_may_not_write(shop, other, shopify):
    shopify.scopes = ["read_products", "read_inventory", "read_locations"]
    shop.vendor.sell({"A": 3})
    with pytest.raises(CardsyncError, match="lacks `write_inventory`"):
        shop.reconcile()
    later = other.vendor.sell({"A": 1})
    with pytest.raises(CardsyncError, match="lacks `write_inventory`"):
        shop.sync()
    assert ("oversold", later) in other.findings


def test_a_finding_stays_true_when_one_of_two_missing_copies_is_refunded(shop, shopify):
    order = shop.vendor.sell({"A": 3})
    shopify.move("A", -2)
    shop.reconcile()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    [finding] = shop.table("findings", kind="oversold", closed_at=None)
    assert finding.detail.startswith(f"The stock has only 1 for the order {order} (shop).")


def test_an_oversold_card_that_is_refunded_as_missing_leaves_no_count_below_zero(shop, shopify):
    order = shop.vendor.sell({"A": 2})
    shopify.move("A", -2)
    shop.reconcile()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    assert shopify.available == {"A": 0}
    assert shopify.reserved == {"A": 1}
    assert shop.findings == set()


@pytest.mark.parametrize("counter_sells", ["before the write-back", "after it"])
def test_a_card_that_is_refunded_before_its_shortfall_is_seen_leaves_no_count_below_zero(shop, shopify, counter_sells):
    order = shop.vendor.sell({"A": 1})
    if counter_sells == "after it":
        shop.sync()
        for _ in range(2):
            shop.clock.advance(hours=2)
            shop.sync()
    shopify.move("A", -3)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    for _ in range(2):
        shop.sync()
        assert shop.listed == {}
    assert shopify.available == {"A": 0}


@pytest.mark.parametrize(("restock", "left"), [("no", 1), ("yes", 2)])
def test_a_restored_ledger_knows_what_a_refund_said_of_a_card(world, shop, shopify, restock, left):
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    backup = world.backup()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": restock})
    shop.reconcile()
    world.restore(backup)
    shop.reconcile()
    assert shopify.available == {"A": left}
    assert shopify.reserved == {"A": 1}
    shop.vendor.cancel(order)
    shop.sync()
    assert shopify.available == {"A": left + 1}


@pytest.mark.parametrize("backed_up", ["before the order", "before the shortage"])
def test_a_restored_ledger_knows_that_a_missing_card_has_filled_its_hole(world, shop, shopify, backed_up):
    backup = world.backup()
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    if backed_up == "before the shortage":
        backup = world.backup()
    shopify.move("A", -2)
    shop.sync()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    assert shopify.available["A"] == 0
    shopify.move("A", 1)
    world.restore(backup)
    shop.sync()
    shop.reconcile()
    assert shopify.available["A"] == 1
    # The audit after a restore keeps a listing low for ten minutes, in case an order is on its way.
    shop.clock.advance(minutes=11)
    shop.sync()
    assert shop.listed["A"] == 1


def test_a_missing_card_does_not_come_back_where_staff_have_already_put_its_count_right(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shopify.move("A", -3)
    shop.reconcile()
    assert shopify.available == {"A": -1}
    shopify.move("A", 1)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    shop.sync()
    assert shopify.available == {"A": 0}
    assert "A" not in shop.listed


def test_a_copy_that_came_in_before_a_missing_card_was_refunded_is_counted_again(shop, shopify):
    order = shop.vendor.sell({"A": 2})
    shopify.move("A", -2)
    shop.reconcile()
    shopify.move("A", 1)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    shop.vendor.ship(order)
    shop.reconcile()
    assert shopify.available == {"A": 0}
    assert ("never_in_stock", order) in shop.findings


@pytest.mark.parametrize("refunds_between", [False, True])
def test_counter_sales_long_after_the_write_back_are_told_and_made_good(shop, shopify, refunds_between):
    def refund_one_as_missing(name):
        line = {"sku": "A", "quantity": 1, "restock": "no"}
        shop.send({"id": name, "action": "refund", "order_id": order, "amount": "2", **line})
        shop.reconcile()

    order = shop.vendor.sell({"A": 3})
    for _ in range(3):
        shop.sync()
        shop.clock.advance(hours=2)
    for name in "first", "second":
        shopify.move("A", -1)
        shop.clock.advance(minutes=1)
        shop.sync()
        assert ("oversold", order) in shop.findings
        if refunds_between:
            refund_one_as_missing(name)
    if not refunds_between:
        refund_one_as_missing("first")
        refund_one_as_missing("second")
    shop.sync()
    assert shopify.available == {"A": 0}
    assert shop.findings == set()


def test_a_shipped_card_that_the_web_shop_sold_too_is_a_finding(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    shopify.move("A", -3)
    shop.reconcile()
    shop.sync()
    assert shop.findings == {("oversold", order)}


def test_a_card_that_is_refunded_unseen_while_another_buyer_waits_leaves_no_count_below_zero(shop, shopify):
    served = shop.vendor.sell({"A": 1})
    refunded = shop.vendor.sell({"A": 1})
    shop.sync()
    shopify.move("A", -2)
    shop.send({"id": "r", "action": "refund", "order_id": refunded, "amount": "2", "sku": "A", "restock": "no"})
    for _ in range(3):
        shop.sync()
        shop.clock.advance(hours=2)
    assert shopify.available == {"A": 0}
    assert ("oversold", served) not in shop.findings


@pytest.mark.parametrize("action", [{"action": "cancel"}, {"action": "refund", "amount": "1", "sku": "A"}])
def test_an_oversell_closes_when_an_earlier_order_gives_up_its_copy(shop, shopify, action):
    shopify.move("A", -2)
    earlier = shop.vendor.sell({"A": 1})
    shop.clock.advance(minutes=1)
    later = shop.vendor.sell({"A": 1})
    shop.sync()
    assert shop.findings == {("oversold", later)}
    shop.send({"id": "r", "order_id": earlier, "restock": "yes", **action})
    shop.sync()
    shop.sync()
    assert shopify.available == {"A": 0}
    assert shop.findings == set()


def test_an_oversell_stays_when_an_earlier_order_that_was_oversold_too_is_cancelled(shop, shopify):
    shopify.move("A", -3)
    earlier = shop.vendor.sell({"A": 1})
    shop.clock.advance(minutes=1)
    later = shop.vendor.sell({"A": 1})
    shop.sync()
    shop.vendor.cancel(earlier)
    shop.sync()
    shop.sync()
    assert shopify.available == {"A": -1}
    assert shop.findings == {("oversold", later)}


def test_an_oversell_closes_with_a_trade_in_and_is_told_again_if_that_sells_too(world, shop, shopify):
    order = shop.vendor.sell({"A": 3})
    shopify.move("A", -1)
    shop.sync()
    world.alerts()
    shopify.move("A", 1)
    shop.sync()
    assert shop.findings == set()
    world.alerts()
    shopify.move("A", -1)
    shop.sync()
    assert shop.findings == {("oversold", order)}
    assert any(order in alert.body for alert in world.alerts())


def test_the_later_buyer_goes_without_although_the_earlier_sale_is_written_back_last(shop, other, shopify):
    earlier = other.vendor.sell({"A": 3})
    shop.clock.advance(seconds=5)
    later = shop.vendor.sell({"A": 1})
    shop.reconcile()
    other.read_orders()
    other.write_back()
    assert shop.findings == {("oversold", later)}
    assert ("oversold", earlier) not in other.findings


@pytest.mark.parametrize("watched", [False, True])
def test_a_damaged_card_does_not_explain_a_later_double_sale(shop, shopify, source, watched):
    source["watch"] = watched
    look = partial(shop.watch, 3, 31, 301, 3, 31) if watched else shop.sync
    damaged = shop.vendor.sell({"A": 1})
    owed = shop.vendor.sell({"A": 2})
    look()
    shop.send({"id": "r", "action": "refund", "order_id": damaged, "amount": "2", "sku": "A", "restock": "no"})
    look()
    shopify.move("A", -1)
    look()
    look()
    assert shopify.available == {"A": -1}
    assert shop.findings == {("oversold", owed)}


def test_a_sold_card_whose_quantity_is_no_longer_tracked_is_not_called_oversold(shop, shopify):
    shop.vendor.sell({"A": 1})
    shopify.variants[1].tracked = False
    for run in shop.sync, shop.reconcile:
        with suppress(CardsyncError):
            run()
    assert shop.listed == {}
    assert [command.state for command in shop.table("commands", action="write_back")] == ["failed"]
    assert shop.table("findings", kind="oversold") == []


@pytest.mark.parametrize("web_shop_sells", ["before the parcel goes", "after it"])
def test_a_card_that_the_web_shop_sells_on_the_day_that_its_parcel_goes_is_a_finding(shop, shopify, web_shop_sells):
    order = shop.vendor.sell({"A": 3})
    for _ in range(3):
        shop.sync()
        shop.clock.advance(hours=6)
    if web_shop_sells == "after it":
        shop.vendor.ship(order)
        shop.reconcile()
    shopify.move("A", -1)
    if web_shop_sells == "before the parcel goes":
        shop.vendor.ship(order)
    shop.clock.advance(minutes=1)
    shop.sync()
    assert shop.findings == {("oversold", order)}
