"""TCGplayer's count stops at zero, and its file must neither invent an oversold card nor hide a shortage."""

import pytest

from tests.stock.tcgplayer.routine import changes, confirm, left_out, listed_after_an_export, make

pytestmark = pytest.mark.services


@pytest.mark.parametrize("returned", [{"3": 1}, {}])
def test_a_cancelled_oversell_makes_no_card_whatever_the_answer(morning, tcgplayer, shop, pool, returned):
    shop.vendor.sell({"3": 1})
    shop.clock.sleep(1)
    oversold = pool.vendor.sell({"3": 1})
    assert left_out(morning()) == {"3": -1}
    pool.vendor.cancel(oversold)
    morning()
    pool.clerk.restock(oversold, returned)
    morning()
    assert tcgplayer.counts["3"] == 0

    tcgplayer.counts["3"] += 2
    morning()
    assert listed_after_an_export(tcgplayer, shop)["3"] == 2


def test_the_part_of_a_sale_that_tcgplayer_lacks_comes_off_a_later_trade_in(morning, tcgplayer, shop):
    shop.vendor.sell({"1": 3})
    tcgplayer.counts["1"] = 1
    assert changes(morning()) == {"1": "-1"}
    tcgplayer.counts["1"] += 6
    assert listed_after_an_export(tcgplayer, shop)["1"] == 4
    assert changes(morning()) == {"1": "-2"}


def test_an_export_from_before_the_last_import_does_not_hide_a_shortage(morning, shop, pool):
    shop.vendor.sell({"3": 1})
    morning()
    pool.vendor.sell({"3": 1})
    pool.reconcile()
    assert left_out(make(shop)) == {"3": -1}


@pytest.mark.both_databases
def test_a_late_confirmation_leaves_no_sold_card_on_tcgplayer(tcgplayer, shop, pool):
    shop.vendor.sell({"1": 3})
    shop.reconcile()
    file = make(shop)
    tcgplayer.take(file.content)
    pool.vendor.sell({"1": 2})
    shop.clock.advance(days=1)
    listed_after_an_export(tcgplayer, shop)
    confirm(shop, file)
    assert changes(make(shop)) == {"1": "-2"}


def test_an_export_from_just_before_a_move_to_live_makes_no_card_of_an_oversell(morning, tcgplayer, shop, pool):
    shop.vendor.sell({"3": 1})
    shop.reconcile()
    first = make(shop)
    oversold = pool.vendor.sell({"3": 1})
    shop.clock.sleep(60)
    listed_after_an_export(tcgplayer, shop)
    pool.reconcile()
    tcgplayer.take(first.content)
    confirm(shop, first)
    [named] = make(shop).left_out
    assert "Export again" in named.reason

    pool.vendor.cancel(oversold)
    morning()
    assert tcgplayer.counts["3"] == 0


def test_a_unit_that_the_file_left_out_is_oversold_although_no_sync_saw_that_export(morning, tcgplayer, shop):
    order = shop.vendor.sell({"1": 5})
    shop.sync()
    tcgplayer.counts["1"] = 4
    assert left_out(morning()) == {"1": -1}
    listed_after_an_export(tcgplayer, shop)
    assert shop.findings == {("oversold", order)}


def test_a_sale_after_the_morning_routine_is_oversold_against_that_mornings_export(morning, shop, pool):
    shop.vendor.sell({"3": 1})
    shop.reconcile()
    shop.clock.advance(hours=7)
    morning()
    shop.clock.advance(hours=1)
    later = pool.vendor.sell({"3": 1})
    shop.sync()
    assert pool.findings == {("oversold", later)}


def refund_as_missing(shop, order, sku):
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "1", "sku": sku, "restock": "no"})


@pytest.mark.parametrize("was_left_out", [True, False])
def test_an_oversold_card_that_is_refunded_as_missing_comes_off_no_restock(morning, tcgplayer, shop, was_left_out):
    order = shop.vendor.sell({"3": 1, "1": 1})
    tcgplayer.counts["3"] = 0
    listed_after_an_export(tcgplayer, shop)
    if was_left_out:
        assert left_out(morning()) == {"3": -1}
    refund_as_missing(shop, order, "3")
    assert shop.findings == set()
    tcgplayer.counts["3"] = 3
    morning()
    assert tcgplayer.counts["3"] == 3
    assert listed_after_an_export(tcgplayer, shop) == {"1": 4, "2": 5, "3": 3}


def test_an_oversold_order_that_is_refunded_cancelled_and_returned_makes_no_card(morning, tcgplayer, shop):
    order = shop.vendor.sell({"1": 2})
    # The binder is at a convention.
    tcgplayer.counts["1"] = 0
    morning()
    listed_after_an_export(tcgplayer, shop)
    refund_as_missing(shop, order, "1")
    shop.vendor.cancel(order)
    for _ in range(2):
        morning()
    tcgplayer.counts["1"] = 5
    shop.clerk.restock(order, {"1": 1})
    morning()
    assert tcgplayer.counts["1"] == 5


def test_a_trade_in_is_listed_at_once_after_an_oversold_copy_was_refunded_as_missing(morning, tcgplayer, shop):
    order = shop.vendor.sell({"3": 1})
    tcgplayer.counts["3"] = 0
    shop.clock.sleep(60)
    listed_after_an_export(tcgplayer, shop)
    assert ("oversold", order) in shop.findings
    refund_as_missing(shop, order, "3")

    tcgplayer.counts["3"] = 2
    assert listed_after_an_export(tcgplayer, shop)["3"] == 2
    morning()
    assert tcgplayer.counts["3"] == 2
    assert listed_after_an_export(tcgplayer, shop)["3"] == 2


def test_a_missing_card_takes_the_shortage_that_no_sync_has_seen(morning, tcgplayer, shop):
    order = shop.vendor.sell({"1": 5})
    shop.reconcile()
    refund_as_missing(shop, order, "1")
    tcgplayer.counts["1"] = 4
    assert left_out(morning()) == {}
    tcgplayer.counts["1"] += 2
    morning()
    assert tcgplayer.counts["1"] == 2


def test_a_damaged_card_that_was_in_stock_comes_off_the_count(morning, tcgplayer, shop):
    order = shop.vendor.sell({"1": 2})
    shop.reconcile()
    refund_as_missing(shop, order, "1")
    morning()
    assert tcgplayer.counts["1"] == 3


def test_an_oversold_unit_that_was_imported_is_never_put_back(morning, tcgplayer, shop):
    order = shop.vendor.sell({"3": 1})
    tcgplayer.counts["3"] = 0
    listed_after_an_export(tcgplayer, shop)
    shop.confirm(*shop.reconcile())
    shop.vendor.cancel(order)
    shop.reconcile()
    shop.clerk.restock(order, {"3": 1})
    assert left_out(morning()) == {"3": 1}
    assert tcgplayer.counts["3"] == 0


def test_an_order_that_was_oversold_only_by_a_later_edit_gets_its_imported_card_back(morning, tcgplayer, shop):
    order = shop.vendor.sell({"3": 1})
    morning()
    shop.vendor.edit(order, {"3": 2})
    listed_after_an_export(tcgplayer, shop)
    morning()
    shop.vendor.cancel(order)
    shop.reconcile()
    shop.clerk.restock(order, {"3": shop.clerk.stores.stock.of_orders([order])[order][0].units})
    morning()
    assert tcgplayer.counts["3"] == 1
