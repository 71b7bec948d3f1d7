"""A hold ends by the time of the export that counts its card, and only if that was surely made after the booking."""

import os
from datetime import timedelta

import pytest

from cardsync.errors import CardsyncError
from tests.support.world import write_export


@pytest.fixture
def two_files(shop, world):
    """Exports the singles, and the sealed product only if it is given. Then syncs."""
    singles, sealed = world.folder / "singles.csv", world.folder / "sealed.csv"
    shop.settings["inventory"] = {"sources": [{"path": str(singles)}, {"path": str(sealed)}]}

    def export(cards, boxes=None):
        shop.clock.advance(hours=8)
        write_export(singles, cards | {"OTHER": (1, f"2.{shop.clock.now().hour:02}")}, shop.clock.now())
        # NEW is the card A, under another SKU.
        singles.write_text(singles.read_text().replace("Card NEW", "Card A"))
        os.utime(singles, (shop.clock.now().timestamp(),) * 2)
        if boxes:
            write_export(sealed, boxes, shop.clock.now())
        shop.clock.sleep(2)
        shop.sync()

    return export


def test_a_single_is_released_by_the_daily_file_and_a_box_waits_for_the_weekly_one(shop, two_files, book):
    two_files({"A": 2}, {"BOX": 6})
    shop.vendor.sell({"A": 1, "BOX": 1})
    book()
    two_files({"A": 1})
    assert shop.listed["A"] == 1
    assert shop.listed["BOX"] == 5
    assert not shop.findings


def test_a_card_that_both_files_count_waits_for_both(shop, two_files, book):
    two_files({"A": 2}, {"A": 3})
    shop.vendor.sell({"A": 1})
    book()
    two_files({"A": 2})
    assert shop.listed["A"] == 4


def test_a_sold_out_row_that_is_left_out_goes_by_the_file_that_had_it(shop, two_files, book):
    two_files({"A": 1}, {"BOX": 6})
    shop.vendor.sell({"A": 1})
    book()
    two_files({})
    assert not shop.findings


def test_a_sold_single_stays_held_under_its_new_sku_while_the_weekly_file_stands_still(shop, two_files):
    two_files({"A": 3}, {"BOX": 6})
    order = shop.vendor.sell({"A": 2})
    for _ in range(3):
        two_files({"NEW": 3})
        shop.reconcile()
        assert shop.listed["NEW"] == 1
        assert ("sku_changed", order) in shop.findings
        assert ("oversold", order) not in shop.findings


@pytest.mark.parametrize("singles", [{}, {"NEW": 0}], ids=["left out", "renamed"])
def test_a_sold_single_that_has_left_the_daily_file_with_none_in_stock_is_oversold(shop, two_files, singles):
    two_files({"A": 3}, {"BOX": 6})
    order = shop.vendor.sell({"A": 1})
    two_files(singles)
    assert ("oversold", order) in shop.findings


@pytest.mark.parametrize(("count", "is_oversold"), [(0, False), (-1, True)])
def test_a_cancellation_that_the_till_lacks_hides_no_count_below_zero(shop, two_files, book, count, is_oversold):
    two_files({"A": 1}, {"BOX": 6})
    cancelled = shop.vendor.sell({"A": 1})
    book()
    shop.vendor.cancel(cancelled)
    # The card is on sale again. If the count falls below zero, the counter has sold it too.
    order = shop.vendor.sell({"A": 1}, force=True)
    two_files({"A": count})
    assert (("oversold", order) in shop.findings) == is_oversold


def test_a_renamed_single_that_sold_while_its_row_was_unreadable_does_not_wait_for_the_weekly_file(
    shop, two_files, book
):
    two_files({"A": 3}, {"BOX": 6})
    two_files({"A": (3, "tbd")})
    shop.vendor.sell({"A": 1})
    book()
    two_files({"A": 2})
    two_files({"NEW": 2})
    assert shop.listed["NEW"] == 2


def test_nor_does_one_whose_only_readable_row_of_that_day_has_been_thinned(shop, two_files, book):
    give_the_sealed_file_a_week(shop)
    two_files({"A": 3}, {"BOX": 6})
    # The day's first snapshot is the one that stays.
    shop.clock.advance(hours=40 - shop.clock.now().hour)
    two_files({"A": (3, "tbd")})
    two_files({"A": 3})
    shop.vendor.sell({"A": 1})
    book()
    for _ in range(4):
        two_files({"NEW": 2})
    assert shop.listed["NEW"] == 2
    assert not shop.findings


def give_the_sealed_file_a_week(shop):
    shop.settings["inventory"]["sources"][1]["max_age_hours"] = 7 * 24


def test_a_weekly_file_is_good_for_its_own_age_and_no_longer(shop, two_files):
    give_the_sealed_file_a_week(shop)
    two_files({"A": 2}, {"BOX": 6})
    for count in range(1, 21):
        two_files({"A": 2, "B": count})
    assert shop.listed["BOX"] == 6
    assert not shop.findings
    with pytest.raises(CardsyncError, match=r"^sealed.csv is dated .* more than 168 hours ago"):
        two_files({"A": 2})


def test_the_daily_file_beside_it_still_goes_stale_in_two_days(shop, two_files):
    give_the_sealed_file_a_week(shop)
    two_files({"A": 2}, {"BOX": 6})
    shop.clock.advance(hours=49)
    with pytest.raises(CardsyncError, match="more than 48 hours ago"):
        shop.sync()


@pytest.fixture
def named_export(shop, world):
    """A sale of one of two copies is confirmed at 09:05. This then delivers an export, and returns what is listed."""
    shop.settings["inventory"] = {"path": str(world.folder / "*MyPricing_*.csv")}
    midnight = shop.clock.now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

    def wait_until(hours):
        shop.clock.sleep((midnight + timedelta(hours=hours) - shop.clock.now()).total_seconds())

    def deliver(named, arrives, stock):
        wait_until(arrives)
        name = f"TCGplayer__MyPricing_{shop.clock.now():%Y%m%d}_{named}.csv"
        write_export(world.folder / name, stock, shop.clock.now())
        shop.clock.sleep(2)
        shop.sync()
        return shop.listed["A"]

    deliver("010000", 1, {"A": 2})
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    wait_until(9 + 5 / 60)
    shop.confirm()
    return deliver


def test_a_morning_export_that_arrives_at_night_ends_no_hold(named_export):
    assert named_export("085500", 23, {"A": 2, "B": 1}) == 1


def test_nor_does_a_later_copy_of_it(named_export):
    named_export("085500", 23, {"A": 2, "B": 1})
    assert named_export("090000", 24 + 9, {"A": 2, "B": 1}) == 1


def test_an_afternoon_export_that_arrives_at_once_ends_the_hold(named_export):
    assert named_export("031000", 15.2, {"A": 1}) == 1


@pytest.mark.parametrize(("sold", "is_oversold"), [(3, False), (4, True)])
def test_a_cancelled_card_whose_file_is_not_confirmed_can_still_serve_an_order(shop, sold, is_oversold):
    shop.night({"A": 3})
    cancelled = shop.vendor.sell({"A": 2})
    shop.reconcile()
    shop.confirm()
    shop.night({"A": 1})
    shop.vendor.cancel(cancelled)
    shop.reconcile()
    order = shop.vendor.sell({"A": sold}, force=True)
    shop.night({"A": 1, "B": 1})
    assert (("oversold", order) in shop.findings) == is_oversold


@pytest.mark.parametrize("unreadable", [(3, "tbd"), ("three", "1.00")], ids=["price", "quantity"])
def test_a_card_that_sold_while_its_row_was_unreadable_stays_held_once_it_is_renamed(shop, two_files, unreadable):
    two_files({"A": 3}, {"BOX": 6})
    # The day's first snapshot is the one that stays.
    shop.clock.advance(hours=40 - shop.clock.now().hour)
    two_files({"A": unreadable}, {"BOX": 5})
    order = shop.vendor.sell({"A": 1})
    two_files({"A": 3}, {"BOX": 4})
    two_files({"NEW": 3}, {"BOX": 3})
    assert shop.listed["NEW"] == 2
    assert ("sku_changed", order) in shop.findings
    assert ("oversold", order) not in shop.findings
