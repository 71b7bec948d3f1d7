"""Accounts that sell from one shelf, and the cards that were sold twice all the same."""

import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services


def oversold(*sellers):
    return {(seller.name, order) for seller in sellers for kind, order in seller.findings if kind == "oversold"}


def test_the_only_copy_that_sells_on_one_account_leaves_the_other_at_its_next_sync(shop, pool, night):
    night(shop, pool, A=1)
    shop.vendor.sell({"A": 1})
    pool.sync()
    assert pool.listed == {"OTHER": 1}


def test_a_listing_that_is_off_sale_is_not_removed_again_for_another_accounts_order(shop, pool, night):
    night(shop, pool, A=1)
    shop.vendor.sell({"A": 1})
    pool.sync()
    pool.vendor.requests.clear()
    shop.vendor.sell({"A": 1}, force=True)
    pool.sync()
    assert pool.posts() == []


def test_each_account_prices_and_selects_for_itself_from_an_unpriced_snapshot(shop, pool, night):
    pool.settings |= {"pricing": {"markup_percent": 50}, "selection": {"cap": 2}}
    night(shop, pool, A=5)
    assert [(each.vendor.listings["A"]["priceCents"], each.listed["A"]) for each in (shop, pool)] == [
        (200, 5),
        (300, 2),
    ]
    [snapshot] = pool.table("snapshots")
    assert shop.world.files.read_frame(snapshot.path, skus=["A"])["price_cents"].tolist() == [200]


def test_a_sale_on_one_account_during_the_others_push_is_corrected_for(shop, pool, night):
    night(shop, pool, A=1)
    pool.vendor.inject(Fault("pass", path="/bulk", then=lambda: shop.vendor.sell({"A": 1})))
    assert night(pool, A=(1, "3.00")) == {}


def test_while_one_accounts_orders_cannot_be_read_the_other_only_lowers(shop, pool, night):
    night(shop, pool, FEWER=5, MORE=1, GONE=1)
    shop.vendor.inject(Fault("status", path="/orders", times=None))
    with pytest.raises(CardsyncError, match=r"The orders of shop could not be read.*had to come off were sent"):
        night(pool, FEWER=4, MORE=2, NEW=1)
    assert pool.listed == {"FEWER": 4, "MORE": 1, "OTHER": 1}


def test_an_account_with_a_mistake_in_its_settings_still_stops_the_other_from_raising(shop, pool, night):
    night(shop, pool, A=1)
    pool.settings["listings"] = {"stock_drops": "when_seen"}
    with pytest.raises(CardsyncError, match=r"The orders of pool could not be read.*when_seen"):
        night(shop, A=2)
    assert shop.listed["A"] == 1


@pytest.mark.parametrize("leaver", ["pool", "shop"])
@pytest.mark.both_databases
def test_the_sales_of_an_account_that_leaves_the_configuration_stay_held(shop, pool, night, world, leaver):
    night(shop, pool, A=2)
    world.sellers[leaver].vendor.sell({"A": 1})
    night(shop, pool, A=2)
    del world.sellers[leaver]
    assert night(*world.sellers.values(), A=2) == {"A": 1}


def test_a_sold_card_comes_off_the_other_account_even_when_there_is_no_export(shop, pool, night):
    night(shop, pool, A=3, B=1)
    shop.vendor.sell({"A": 1, "B": 1})
    shop.export_path.unlink()
    assert pool.remove_sold() == 2
    assert pool.listed == {"A": 2, "OTHER": 1}
    assert pool.remove_sold() == 0


@pytest.mark.parametrize(("stock_drops", "exported"), [("on_import", 1), ("on_shipping", 1), ("on_order", 0)])
def test_a_card_that_sold_on_both_accounts_is_a_finding_that_names_both_orders(
    shop, pool, night, stock_drops, exported
):
    shop.settings["listings"] = pool.settings["listings"] = {"stock_drops": stock_drops}
    night(shop, pool, A=1)
    first = shop.vendor.sell({"A": 1})
    shop.clock.advance(minutes=1)
    second = pool.vendor.sell({"A": 1})
    night(shop, A=exported)
    assert oversold(shop, pool) == {("pool", second)}
    [finding] = pool.table("findings")
    assert f"{first} (shop)" in finding.detail
    assert f"{second} (pool)" in finding.detail


@pytest.mark.parametrize("row", [{"A": 0}, {}], ids=["zero", "left out"])
def test_the_last_copy_sold_at_the_counter_and_then_online_is_oversold_at_the_next_run(shop, night, row):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    night(**row)
    assert oversold(shop) == {("shop", order)}


def test_a_last_copy_whose_file_was_imported_but_not_confirmed_is_not_oversold(shop, night):
    night(A=1)
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    night(A=0)
    assert oversold(shop) == set()


def test_a_card_that_was_traded_in_and_then_sold_is_not_oversold(shop, night):
    night(A=1)
    shop.vendor.sell({"A": 1})
    night(A=2)
    shop.vendor.sell({"A": 1})
    night(A=2)
    assert oversold(shop) == set()


@pytest.fixture
def sold_twice(shop, night):
    night(A=1)
    first = shop.vendor.sell({"A": 1})
    shop.clock.advance(minutes=1)
    second = shop.vendor.sell({"A": 1}, force=True, price_cents=200)
    shop.reconcile()
    assert oversold(shop) == {("shop", second)}
    return first, second


@pytest.mark.parametrize("how", ["booked", "released"])
@pytest.mark.parametrize("ending", ["ship", "cancel"])
@pytest.mark.both_databases
def test_an_oversold_order_stays_a_finding_until_it_ships_or_ends(shop, night, sold_twice, how, ending):
    first, second = sold_twice
    shop.vendor.ship(first)
    shop.confirm() if how == "booked" else shop.clerk.release(first)
    for _ in range(2):
        night(A=0)
        shop.reconcile()
        assert oversold(shop) == {("shop", second)}
    getattr(shop.vendor, ending)(second)
    shop.reconcile()
    assert oversold(shop) == set()


def test_the_first_buyer_is_the_one_left_waiting_if_the_second_order_ships(shop, sold_twice):
    first, second = sold_twice
    shop.vendor.ship(second)
    shop.reconcile()
    assert oversold(shop) == {("shop", first)}


def test_cancelling_an_oversold_order_makes_no_card_out_of_nothing_at_a_till_that_stops_at_zero(
    shop, night, sold_twice
):
    _, second = sold_twice
    shop.confirm()
    shop.vendor.cancel(second)
    assert night(A=0) == {}
    assert shop.reconcile() == []
    assert ("restock_undecided", second) in shop.findings
