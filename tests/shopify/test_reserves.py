"""A sold card is reserved in Shopify until it ships, so a stock count doesn't bring it back."""

import pytest

from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST
from tests.shopify.write_backs import adjustments_sent
from tests.support.world import refusal_of

pytestmark = pytest.mark.services


def test_a_count_before_the_card_is_picked_or_after_it_ships_lists_only_the_others(shop, shopify, order):
    shopify.count("A", 3)
    shop.sync()
    assert shop.listed == {"A": 2}
    shop.vendor.ship(order)
    shop.reconcile()
    shopify.count("A", 2)
    shop.sync()
    assert shop.listed == {"A": 2}


@pytest.mark.both_databases
def test_the_reserve_follows_edits_a_cancellation_and_a_reopening_at_each_location(shop, shopify, order):
    shopify.add_location("Mall")
    shopify.move("A", 2, "Mall")
    levels = shopify.variants[1].levels
    steps = [
        (lambda: shop.vendor.edit(order, {"A": 5}), [3, 2]),
        (lambda: shop.vendor.edit(order, {"A": 2}), [2, 0]),
        (lambda: shop.vendor.cancel(order), [0, 0]),
        (lambda: shop.vendor.reopen(order), [2, 0]),
    ]
    for change, reserved in steps:
        change()
        shop.reconcile()
        assert [level.reserved for level in levels.values()] == reserved
        assert [level.on_hand for level in levels.values()] == [3, 2]


def test_a_card_in_doubt_stays_reserved_so_that_a_count_and_an_answer_return_it_once(shop, shopify, order):
    shop.vendor.refund(order, 200)
    shop.reconcile()
    shopify.count("A", 3)
    shop.clerk.restock(order, {"A": 1})
    shop.reconcile()
    assert shopify.available == {"A": 3}
    assert shopify.reserved == {}


def test_a_shop_that_refuses_reserves_blocks_nothing_and_is_one_finding(shop, shopify):
    shopify.refuse_reserves()
    first, second = shop.vendor.sell({"A": 1}), shop.vendor.sell({"A": 1})
    shop.sync()
    shop.vendor.cancel(first)
    shop.vendor.ship(second)
    shop.sync()
    assert shop.listed == {"A": 2}
    assert len(adjustments_sent(shopify, "reserved")) == 2
    assert shop.findings == {("reserve_refused", "Shopify")}
    assert set(shop.states.values()) == {"succeeded", "dismissed"}


def test_a_reserve_that_staff_took_out_by_hand_is_not_released_for_ever(shop, shopify, order):
    shopify.variants[1].levels["Main Street"].reserved = 0
    shop.vendor.ship(order)
    shop.reconcile()
    shop.reconcile()
    assert len(adjustments_sent(shopify, "reserved")) == 2
    assert shop.findings == {("reserve_refused", order)}


@pytest.fixture
def shipped_after_a_refund(shop):
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    shop.vendor.refund(order, 200)
    shop.reconcile()
    shop.clock.advance(minutes=1)
    shop.vendor.ship(order)
    shop.reconcile()
    return order


def test_a_count_that_doesnt_find_a_card_in_doubt_is_no_oversell(shop, shopify, shipped_after_a_refund):
    shopify.count("A", 0)
    shop.sync()
    assert shopify.available == {"A": -1}
    assert ("oversold", shipped_after_a_refund) not in shop.findings


def test_a_card_in_doubt_stays_reserved_after_its_order_ships(shop, shopify, shipped_after_a_refund):
    shopify.count("A", 2)
    shop.clerk.restock(shipped_after_a_refund, {"A": 1})
    shop.sync()
    assert shop.listed == {"A": 2}
    assert shopify.reserved == {}


def test_a_return_that_failed_while_the_product_was_deleted_goes_to_the_new_one(shop, shopify):
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    shopify.variants.clear()
    shopify.add_variant("B", 1)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "yes"})
    assert "Shopify has no count for it" in refusal_of(shop.sync)
    shop.clock.advance(minutes=1)
    shopify.add_variant("A", 3)
    for _ in range(2):
        shop.sync()
    assert shopify.available["A"] == 2
    assert shop.listed["A"] == 2


@pytest.mark.parametrize("kind", ["drop_before", "drop_after"])
def test_a_lost_reply_to_a_reserve_or_to_its_release_leaves_both_counts_right(shop, shopify, kind):
    order = shop.vendor.sell({"A": 1})
    for answered, reserved in (1, {"A": 1}), (0, {}):
        shopify.inject(Fault(kind, path=ADJUST, times=None, skip=answered))
        assert "Don't count the stock" in refusal_of(shop.reconcile)
        assert "unknown" in shop.states.values()
        shopify.clear_faults()
        shop.reconcile()
        assert shopify.reserved == reserved
        assert shopify.available == {"A": 2}
        if reserved:
            shop.vendor.ship(order)


def sell_just_before_an_outage(shop, shopify):
    """The sale is written back, and its reserve doesn't get through."""
    order = shop.vendor.sell({"A": 1})
    shopify.inject(Fault("drop_before", path=ADJUST, times=None, skip=1))
    refusal_of(shop.reconcile)
    shop.clock.advance(minutes=20)
    shopify.clear_faults()
    return order


def test_a_release_that_shopify_refuses_the_app_makes_the_run_red(shop, shopify, order):
    shop.vendor.ship(order)
    shopify.inject(Fault("status", path=ADJUST, status=401, times=None))
    assert "refused the credentials" in refusal_of(shop.reconcile)
    shopify.clear_faults()
    shop.reconcile()
    assert shopify.reserved == {}


def test_a_count_before_a_late_reserve_asks_for_another(shop, shopify):
    order = sell_just_before_an_outage(shop, shopify)
    shopify.count("A", 3)
    shop.reconcile()
    assert shop.findings == {("reserved_late", order)}
    shopify.count("A", 3)
    shop.sync()
    assert shop.listed == {"A": 2}


@pytest.mark.parametrize("end", ["ship", "cancel"])
def test_a_count_before_a_late_reserve_asks_for_another_although_the_order_has_ended(shop, shopify, end):
    order = sell_just_before_an_outage(shop, shopify)
    shopify.count("A", 3)
    getattr(shop.vendor, end)(order)
    shop.reconcile()
    assert shop.findings == {("reserved_late", order)}


def test_a_late_reserve_asks_nothing_if_only_a_cancellation_raised_the_count(shop, shopify, order):
    sell_just_before_an_outage(shop, shopify)
    shop.vendor.cancel(order)
    shop.reconcile()
    assert shopify.available == {"A": 2}
    assert shopify.reserved == {"A": 1}
    assert shop.findings == set()


@pytest.mark.parametrize("ships_first", [False, True])
@pytest.mark.both_databases
def test_a_restored_ledger_reserves_nothing_twice_and_releases_what_it_had_forgotten(world, shop, shopify, ships_first):
    backup = world.backup()
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.clock.advance(hours=25)
    world.restore(backup)
    if ships_first:
        shop.vendor.ship(order)
    shop.reconcile()
    assert shopify.reserved == ({} if ships_first else {"A": 1})


def test_a_sale_that_was_written_back_with_no_reserve_releases_none(shop, shopify, monkeypatch):
    order = shop.vendor.sell({"A": 1})
    with monkeypatch.context() as as_released:
        as_released.setattr("cardsync.commands.write_back._Run._send_reserves", lambda *_: False)
        shop.reconcile()
    shop.vendor.ship(order)
    shop.reconcile()
    assert adjustments_sent(shopify, "reserved") == []


def test_turning_write_back_off_names_what_is_still_reserved(shop, shopify, source, order):
    source["write_back"] = False
    shop.reconcile()
    assert shop.findings == {("reserve_refused", order)}
