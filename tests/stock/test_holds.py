"""A sold card is held until the till is known to have booked it, whatever the quantities do meanwhile."""

import os

import pytest

from cardsync.errors import CardsyncError


def kinds(shop):
    return {kind for kind, _ in shop.findings}


def test_a_sale_stays_held_through_shipping_and_restocking_until_its_booking_is_confirmed(shop, night, book):
    night(A=2)
    shop.clock.advance(days=1)
    shop.export({"A": 2, "OTHER": 1})
    order = shop.vendor.sell({"A": 2})
    shop.sync()
    assert "A" not in shop.listed
    assert night(A=2) == {}
    shop.vendor.ship(order)
    assert night(A=2) == {}
    assert night(A=3) == {"A": 1}
    book()
    assert night(A=1) == {"A": 1}


def test_a_counter_sale_is_not_taken_for_the_booking(shop, night):
    night(A=2)
    shop.vendor.ship(shop.vendor.sell({"A": 1}))
    assert night(A=1) == {}


def test_a_trade_in_lists_only_the_card_that_came(shop, night):
    night(A=4)
    shop.vendor.ship(shop.vendor.sell({"A": 4}))
    assert night(A=5) == {"A": 1}


def test_a_row_that_goes_missing_and_returns_is_still_held(shop, night):
    night(A=2)
    shop.vendor.ship(shop.vendor.sell({"A": 2}))
    night()
    assert night(A=2) == {}


def test_a_sale_that_is_booked_and_restocked_on_one_day_is_released_though_its_row_never_moves(shop, night, book):
    night(A=1)
    shop.vendor.sell({"A": 1})
    book()
    assert night(A=1) == {"A": 1}


def test_a_confirmation_counts_only_for_exports_that_are_made_after_it(shop, night, book):
    night(A=2)
    shop.vendor.sell({"A": 1})
    shop.export({"A": 2, "OTHER": 1})
    book()
    shop.sync()
    assert shop.listed["A"] == 1


def test_the_same_bytes_with_a_new_time_release_nothing_and_become_a_finding(shop, night, book, clock):
    night(A=2)
    shop.vendor.sell({"A": 1})
    book()
    seen = []
    for _ in range(3):
        clock.advance(hours=23)
        os.utime(shop.export_path, (clock.now().timestamp(),) * 2)
        shop.sync()
        seen.append((shop.listed["A"], kinds(shop)))
    assert seen == [(1, set()), (1, set()), (1, {"stale_export"})]
    night(A=1)
    assert kinds(shop) == set()


def test_confirming_one_file_releases_only_its_sales(shop, night):
    night(A=5)
    shop.vendor.sell({"A": 1})
    first = shop.reconcile()
    shop.vendor.sell({"A": 2})
    shop.reconcile()
    shop.confirm(*first)
    assert night(A=4) == {"A": 2}


def test_a_person_can_release_a_sale_which_then_reaches_no_till_file(shop, night):
    night(A=2)
    order = shop.vendor.sell({"A": 1})
    night(A=2)
    shop.clerk.release(order, "A")
    shop.sync()
    assert shop.listed["A"] == 1, "the export from before the release may still count the card"
    assert night(A=1) == {"A": 1}
    assert shop.reconcile() == []
    assert [decision.decided_by for decision in shop.table("decisions")] == ["on-call"]
    with pytest.raises(CardsyncError, match="no such sale"):
        shop.clerk.release(order, "A")


def test_a_file_left_unconfirmed_is_a_finding_that_names_both_remedies(shop, night):
    night(A=2)
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    assert kinds(shop) == set()
    night(A=2)
    [finding] = shop.table("findings", kind="not_imported")
    assert "mark it as imported" in finding.detail
    assert "`listings.stock_drops`" in finding.detail
    shop.confirm()
    assert kinds(shop) == set()


def test_a_shipped_sale_that_reaches_no_file_is_a_finding_even_if_no_reconciliation_runs(shop, night):
    night(A=2)
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    night(A=2)
    assert shop.findings == {("not_booked", order)}


def test_a_till_that_books_on_ordering_needs_no_confirmation(shop, night):
    shop.settings["listings"] = {"stock_drops": "on_order"}
    night(A=2)
    shop.vendor.sell({"A": 1})
    shop.sync()
    assert shop.listed["A"] == 1
    assert night(A=1) == {"A": 1}


def test_under_on_order_an_order_that_was_undone_and_redone_around_the_export_is_held_again(shop, night):
    shop.settings["listings"] = {"stock_drops": "on_order"}
    night(A=2)
    order = shop.vendor.sell({"A": 1})
    night(A=1)
    shop.vendor.cancel(order)
    shop.export({"A": 2, "OTHER": 1})
    shop.vendor.reopen(order)
    shop.sync()
    assert shop.listed["A"] == 1


def test_a_till_that_books_on_shipping_holds_a_sale_until_an_export_is_newer_than_that(shop, night):
    shop.settings["listings"] = {"stock_drops": "on_shipping"}
    night(A=2)
    order = shop.vendor.sell({"A": 1})
    assert night(A=2) == {"A": 1}
    shop.vendor.ship(order)
    shop.sync()
    assert shop.listed["A"] == 1
    assert night(A=1) == {"A": 1}


@pytest.mark.both_databases
def test_a_till_with_records_of_its_own_holds_a_sale_until_its_order_shows_there(shop, night, tmp_path, clock):
    def record(*orders):
        (tmp_path / "orders.csv").write_text("\n".join(["order_id", *orders]))
        os.utime(tmp_path / "orders.csv", (clock.now().timestamp(),) * 2)

    shop.settings["listings"] = {"stock_drops": "on_record"}
    shop.settings["orders"] = {"records": {"path": "orders.csv"}}
    record()
    night(A=5)
    first = shop.vendor.sell({"A": 1})
    shop.vendor.ship(shop.vendor.sell({"A": 2}))
    record(first)
    assert night(A=4) == {"A": 2}


@pytest.mark.both_databases
def test_saying_later_that_the_till_books_by_itself_releases_what_was_held(shop, night):
    night(A=2)
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    assert night(A=1) == {}
    shop.settings["listings"] = {"stock_drops": "on_order"}
    assert night(A=1) == {"A": 1}
    assert "not_imported" not in kinds(shop)


@pytest.mark.parametrize("stock_drops", ["on_order", "on_shipping"])
def test_a_sale_that_the_stock_never_shows_is_a_finding_although_it_is_released(shop, night, stock_drops):
    shop.settings["listings"] = {"stock_drops": stock_drops}
    night(A=2, B=2)
    order = shop.vendor.sell({"A": 1, "B": 1})
    shop.vendor.ship(order)
    night(A=2, B=1)
    night(A=2, B=2)
    assert [(each.subject, each.sku) for each in shop.table("findings", kind="not_booked")] == [(order, "A")]
    night(A=1, B=2)
    assert kinds(shop) == set()


def test_a_held_card_whose_sku_is_renamed_stays_held_and_is_a_finding(shop, night, clock):
    night(OLD=1)
    order = shop.vendor.sell({"OLD": 1})
    clock.advance(hours=20)
    shop.export({"OLD": 1, "OTHER": 1})
    shop.export_path.write_text(shop.export_path.read_text().replace("OLD,Card", "NEW,Card"))
    os.utime(shop.export_path, (clock.now().timestamp(),) * 2)
    shop.sync()
    assert shop.listed == {"OTHER": 1}
    [finding] = shop.table("findings")
    assert (finding.kind, finding.subject, finding.sku) == ("sku_changed", order, "OLD")
    assert "'NEW'" in finding.detail


class TestOrdersFromBeforeCardsync:
    @pytest.fixture
    def orders(self, shop, clock):
        orders = [shop.vendor.sell({sku: 1}, force=True) for sku in ("SHIPPED", "BOOKED", "UNBOOKED")]
        shop.vendor.ship(orders[0])
        clock.advance(hours=1)
        return orders

    def test_the_preview_shows_the_open_ones_and_starts_nothing(self, shop, orders):
        shop.export({"SHIPPED": 1, "BOOKED": 1, "UNBOOKED": 2})
        report = shop.sync(dry_run=True)
        assert f"open before cardsync, and that the till may have booked already: {orders[1]}, {orders[2]}." in str(
            report
        )
        assert report.counts["held"] == 2
        assert shop.table("holds") == []

    def test_each_is_subtracted_once_and_booked_once(self, shop, orders, night):
        assert night(SHIPPED=1, BOOKED=1, UNBOOKED=2) == {"SHIPPED": 1, "UNBOOKED": 1}
        assert shop.reconcile() == []
        assert shop.findings == {("already_open", orders[1]), ("already_open", orders[2])}
        shop.clerk.release(orders[1])
        shop.clerk.send_to_till(orders[2])
        shop.reconcile()
        assert shop.till_rows == [("UNBOOKED", -1, "sale")]
        shop.confirm()
        assert night(SHIPPED=1, BOOKED=1, UNBOOKED=1) == {"SHIPPED": 1, "BOOKED": 1, "UNBOOKED": 1}
        assert shop.findings == set()

    def test_one_that_the_till_had_booked_goes_back_to_it_when_cancelled(self, shop, orders, night):
        night(BOOKED=1)
        shop.clerk.release(orders[1])
        shop.vendor.cancel(orders[1])
        shop.reconcile()
        assert shop.till_rows == [("BOOKED", 1, "cancellation")]

    def test_one_that_ships_after_the_first_export_is_held_against_that_export_only(self, shop, orders, night):
        shop.export({"BOOKED": 1, "OTHER": 1})
        shop.vendor.ship(orders[1])
        shop.clock.advance(hours=1)
        shop.sync()
        assert "BOOKED" not in shop.listed
        assert night(BOOKED=1) == {"BOOKED": 1}
