"""Whatever goes wrong becomes a limit, under which sold cards still come off."""

import os

import pytest

from cardsync.errors import CardsyncError, GuardTripped
from cardsync_sandbox import Fault
from tests.support.world import cards, refusal_of


@pytest.fixture
def pool(world):
    seller = world.account("pool", "manapool")
    seller.details = {sku: {"tcgplayer_sku": number} for number, sku in enumerate("ABCD", 101)}
    return seller


def price_of(shop, sku):
    return shop.vendor.listings[sku]["priceCents"]


def test_with_a_broken_rule_file_a_sync_takes_off_what_has_gone_and_changes_no_price(shop, world):
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nB,3.00\n")
    shop.settings["pricing"] = {"overrides": {"path": str(prices)}}
    shop.night({"A": 1, "B": 3, "C": 1})
    prices.write_text("sku,price\nB,tbd\n")
    with pytest.raises(CardsyncError, match=r"pricing\.overrides"):
        shop.night({"B": 2, "C": (5, "2.50"), "NEW": 1})
    assert shop.listed == {"B": 2, "C": 1}
    assert price_of(shop, "B") == 300
    assert price_of(shop, "C") == 200


@pytest.mark.both_databases
@pytest.mark.parametrize(("restock", "on_sale"), [("no", 2), ("yes", 3)])
def test_under_a_limit_a_refunded_card_that_a_cancellation_puts_back_comes_off_again(shop, world, restock, on_sale):
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nB,3.00\n")
    shop.settings["pricing"] = {"overrides": {"path": str(prices)}}
    shop.night({"A": 4, "B": 1})
    order = shop.vendor.sell({"A": 2})
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": restock})
    shop.sync()
    prices.write_text("sku,price\nB,tbd\n")
    shop.clock.advance(minutes=1)
    shop.vendor.cancel(order)
    assert shop.listed["A"] == on_sale + 2
    assert refusal_of(shop.sync)
    assert shop.listed["A"] == on_sale


def test_an_unreadable_row_gets_no_copy_back_that_the_counter_has_sold_meanwhile(shop):
    shop.night({"A": 4, "B": 1})
    order = shop.vendor.sell({"A": 1})
    shop.sync()
    shop.clock.advance(minutes=1)
    shop.vendor.cancel(order)
    assert shop.listed["A"] == 4
    shop.night({"A": (3, "#REF!"), "B": 1})
    assert shop.listed["A"] == 3


def test_a_broken_export_is_stopped_although_broken_rules_keep_it_from_raising_anything(shop, world):
    other = world.second_marketplace("other", beside=shop)
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nC00001,3.00\n")
    shop.settings["pricing"] = {"overrides": {"path": str(prices)}}
    shop.night(cards(100, quantity=3) | {"DEAR": (1, "450.00")})
    other.sync()
    shop.night(cards(100, quantity=3) | {"DEAR": (1, "4.50")})
    other.vendor.sell({"C00000": 2})
    prices.write_text("sku,price\nC00001,tbd\n")
    with pytest.raises(CardsyncError, match="would at least double"):
        shop.night(cards(100, quantity=1000) | {"DEAR": (1, "4.50")})
    assert shop.listed["C00000"] == 1


def test_a_rule_that_does_not_fit_the_export_keeps_the_buffer(shop):
    shop.settings["selection"] = {"buffer": 1}
    shop.night({"A": 3, "B": 3})
    shop.settings["selection"] = {"buffer": 1, "exclude_tags": ["display"]}
    with pytest.raises(CardsyncError, match="exclude_tags"):
        shop.night({"A": 2, "B": 3})
    assert shop.listed == {"A": 1, "B": 2}


def test_a_mistyped_price_stays_held_when_its_card_sells_and_comes_back(shop):
    shop.night(cards(50) | {"DEAR": (1, "450.00")})
    shop.night(cards(50) | {"DEAR": (1, "4.50")})
    order = shop.vendor.sell({"DEAR": 1})
    shop.sync()
    shop.vendor.cancel(order)
    shop.sync()
    assert price_of(shop, "DEAR") == 45000
    assert ("price_drop", "4.50") in shop.findings


def test_a_sold_out_card_keeps_its_last_price_through_a_restore(shop, world):
    shop.night(cards(50))
    backup = world.backup()
    shop.night(cards(50) | {"DEAR": (1, "450.00")})
    shop.night(cards(50))
    world.restore(backup)
    shop.night(cards(50))
    shop.night(cards(50) | {"DEAR": (1, "4.50")})
    assert price_of(shop, "DEAR") == 45000


def test_a_sale_comes_off_although_a_restored_ledgers_baseline_is_gone_and_the_export_is_empty(shop, world):
    other = world.second_marketplace("other", beside=shop)
    shop.night(cards(50) | {"A": 3})
    other.sync()
    backup = world.backup()
    world.files.delete(shop.table("baselines")[0].path)
    world.restore(backup)
    other.vendor.sell({"A": 1})
    with pytest.raises(GuardTripped):
        shop.night({})
    assert shop.listed["A"] == 2


def test_a_card_that_came_in_since_a_backup_is_not_called_oversold_while_the_export_is_empty(shop, world):
    shop.night(cards(50) | {"A": 1})
    backup = world.backup()
    shop.night(cards(50) | {"A": 5})
    order = shop.vendor.sell({"A": 3})
    world.restore(backup)
    shop.reconcile()
    with pytest.raises(GuardTripped):
        shop.night({})
    shop.reconcile()
    assert shop.table("findings", kind="oversold") == []

    shop.night(cards(50) | {"A": 2})
    assert ("maybe_oversold", order) in shop.findings


def test_under_broken_rules_a_new_copy_takes_the_place_of_one_that_sold_elsewhere(shop, world):
    other = world.second_marketplace("other", beside=shop)
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nA,3.00\n")
    shop.settings["pricing"] = {"overrides": {"path": str(prices)}}
    shop.night(cards(50) | {"A": 1})
    other.sync()
    other.vendor.sell({"A": 1})
    prices.write_text("sku,price\nA,tbd\n")
    with pytest.raises(CardsyncError, match="tbd"):
        shop.night(cards(50) | {"A": 2})
    assert shop.listed["A"] == 1


def test_allow_mass_change_approves_no_steep_cut(shop):
    shop.night(cards(50) | {"DEAR": (1, "450.00")})
    shop.night(cards(50, price="1.00") | {"DEAR": (1, "4.50")}, allow_mass_change=True)
    assert price_of(shop, "C00000") == 100
    assert price_of(shop, "DEAR") == 45000


def test_cuts_that_wait_for_approval_do_not_stop_the_next_night(shop):
    shop.night(cards(5, price="450.00") | {"A": 1})
    shop.night(cards(5, price="4.50") | {"A": 1}, allow_mass_change=True)
    shop.night(cards(5, price="4.50") | {"A": 2})
    assert shop.listed["A"] == 2
    assert price_of(shop, "C00000") == 45000


@pytest.mark.both_databases
def test_an_approval_is_used_up_once_its_price_is_listed(shop):
    shop.night(cards(50) | {"DEAR": (1, "450.00")})
    shop.night(cards(50) | {"DEAR": (1, "4.50")})
    shop.person.dismiss_finding("price_drop", "4.50", "DEAR")
    for price in ("4.50", "450.00", "4.50"):
        shop.night(cards(50) | {"DEAR": (1, price)})
    assert price_of(shop, "DEAR") == 45000


def test_a_shared_product_falls_to_the_count_of_its_row_with_an_unreadable_price(pool):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 3, "A2": 5, "B": 1})
    pool.night({"A": 0, "A2": (1, "n/a"), "B": 1})
    assert pool.vendor.on_sale()["101"] == 1


def test_a_row_with_an_unreadable_price_serves_the_order_of_an_oversold_row_of_its_product(pool, world):
    shop = world.second_marketplace("shop", beside=pool)
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 1, "A2": 1, "B": 1})
    shop.sync()
    shop.vendor.sell({"A": 1})
    pool.night({"A": 0, "A2": (1, "n/a"), "B": 1})
    shop.sync()
    assert "101" not in pool.vendor.on_sale()
    assert "A2" not in shop.listed


def test_a_card_whose_price_is_unreadable_is_still_found_oversold(shop):
    shop.night({"A": 3, "B": 1})
    order = shop.vendor.sell({"A": 3})
    shop.night({"A": (2, "n/a"), "B": 1})
    assert ("oversold", order) in shop.findings


def test_a_shared_product_offers_only_its_readable_rows_while_a_count_is_unreadable(pool):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 3, "A2": 5, "B": 1})
    pool.night({"A": 1, "A2": "ask", "B": 1})
    assert pool.vendor.on_sale()["101"] == 1


def test_a_renamed_row_with_an_unreadable_price_lowers_its_listing(pool):
    pool.details["A-new"] = pool.details["A"]
    pool.night({"A": 4, "B": 1})
    pool.night({"A-new": 4, "B": 1})
    pool.night({"A-new": (1, "n/a"), "B": 1})
    assert pool.vendor.on_sale()["101"] == 1


def test_a_sale_during_a_push_that_the_guard_only_just_passed_is_corrected(shop, world):
    other = world.second_marketplace("other", beside=shop)
    stock = cards(100, quantity=5, price="10.00")
    shop.night(stock)
    other.sync()
    shop.clock.advance(days=1)
    shop.export(stock | cards(10, quantity=5, price="5.00"))
    plan = shop.plan()
    other.vendor.sell({"C00000": 1})
    shop.push(plan)
    other.vendor.sell({"C00000": 2})
    shop.sync()
    assert shop.listed["C00000"] == 2
    assert price_of(shop, "C00000") == 500


def test_a_listing_that_an_audit_found_low_stays_low_for_the_next_run(pool):
    pool.night({"A": 3, "B": 1})
    del pool.vendor.orders[pool.vendor.sell({"101": 2})]
    pool.export({"A": (3, "2.50"), "B": 1})
    pool.sync(full_resync=True)
    pool.clock.advance(seconds=30)
    pool.sync()
    assert pool.vendor.on_sale()["101"] == 1


def test_a_listing_that_must_fall_comes_off_while_its_own_orders_are_unknown(shop):
    shop.night({"A": 3, "B": 3})
    shop.vendor.sell({"A": 2})
    shop.vendor.inject(Fault("html", path="/orders", times=None))
    assert refusal_of(shop.night, {"A": 2, "B": (3, "2.50")})
    assert shop.listed == {"B": 3}
    shop.vendor.clear_faults()
    shop.night({"A": 3, "B": (3, "2.50")})
    assert shop.listed == {"A": 1, "B": 3}


def test_price_rises_go_out_while_another_accounts_orders_are_unknown(shop, world):
    other = world.second_marketplace("other", beside=shop)
    shop.night({"A": 3, "B": 3})
    other.vendor.inject(Fault("html", path="/orders", times=None))
    assert "The orders of other could not be read" in refusal_of(shop.night, {"A": (5, "2.50"), "B": 2, "NEW": 1})
    assert shop.listed == {"A": 3, "B": 2}
    assert price_of(shop, "A") == 250


def test_a_rate_file_that_nobody_writes_any_more_is_a_finding_and_is_still_used(shop, world):
    rate = world.folder / "rate.csv"
    rate.write_text("1.5\n")
    os.utime(rate, (shop.clock.now().timestamp(),) * 2)
    shop.settings["pricing"] = {"currency": "USD", "exchange_rate": {"path": str(rate)}}
    shop.clock.advance(days=31)
    shop.night({"A": 1})
    assert shop.findings == set()

    shop.clock.advance(days=5)
    shop.night({"A": 1, "B": (1, "4.00")})
    assert shop.findings == {("price_file", "pricing.exchange_rate")}
    assert price_of(shop, "B") == 600

    os.utime(rate, (shop.clock.now().timestamp(),) * 2)
    shop.night({"A": 2, "B": (1, "4.00")})
    assert shop.findings == set()


def test_a_card_that_an_inexact_override_keeps_off_sale_is_in_the_digest_until_that_is_corrected(shop, world):
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\n123,3.00\nSOLD-OUT,3.00\n")
    shop.settings["pricing"] = {"overrides": {"path": str(prices)}}
    shop.night({"00123": 1, "A": 1})
    assert shop.listed == {"A": 1}
    shop.clock.advance(hours=8)
    assert any("seems to mean '00123'" in alert.body for alert in world.alerts())

    prices.write_text("sku,price\n00123,3.00\nSOLD-OUT,3.00\n")
    shop.night({"00123": 1, "A": 2, "sold-out": 0})
    assert shop.findings == set()
