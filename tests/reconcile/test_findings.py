from datetime import timedelta

import pytest

from cardsync.maintenance.prune import prune
from cardsync_sandbox import Fault

pytestmark = pytest.mark.both_databases


@pytest.fixture
def shop(shop, clock):
    shop.night({"A": 2, "B": 20})
    clock.advance(hours=1)
    return shop


def after_reconciling(shop):
    shop.reconcile()
    shop.confirm()
    return shop.findings


def test_ordinary_trade_gives_no_finding(shop, clock):
    first = shop.vendor.sell({"A": 1, "B": 5})
    shop.night({"A": (2, "3.00"), "B": 20})
    clock.advance(hours=1)
    second = shop.vendor.sell({"A": 1})
    shop.send({"id": "1", "action": "fulfil", "order_id": first}, {"id": "2", "action": "cancel", "order_id": second})
    shop.send({"id": "3", "action": "refund", "order_id": first, "amount": "1"})
    assert after_reconciling(shop) == set()
    shop.night({"B": (15, "5.00")})
    assert after_reconciling(shop) == set()


def test_a_price_is_not_judged_once_the_plans_of_its_time_have_been_pruned(shop, world, clock):
    shop.vendor.ship(shop.vendor.sell({"B": 1}))
    after_reconciling(shop)
    for price in ("2.50", "3.00", "3.00"):
        clock.advance(days=5)
        shop.night({"A": 2, "B": (19, price), price: 1, str(clock.now().day): 1})
    prune(world.ledger, world.files, "shop", timedelta(days=7), clock.now())
    assert after_reconciling(shop) == set()


def test_the_order_that_goes_past_the_stock_is_oversold_until_it_is_cancelled(shop, clock):
    shop.vendor.sell({"A": 2})
    clock.advance(minutes=1)
    late = shop.vendor.sell({"A": 1}, force=True, price_cents=200)
    assert after_reconciling(shop) == {("oversold", late)}
    shop.vendor.cancel(late)
    assert ("oversold", late) not in after_reconciling(shop)
    assert shop.table("findings", kind="oversold")[0].closed_at is not None


def test_an_unknown_sku_is_a_finding_until_it_is_in_the_inventory(shop):
    order = shop.vendor.sell({"ODD": 1}, force=True)
    assert after_reconciling(shop) == {("unknown_sku", order)}
    shop.night({"A": 2, "B": 20, "ODD": 0})
    assert after_reconciling(shop) == set()


def test_a_price_is_compared_with_the_one_listed_at_the_time(shop, clock):
    early = shop.vendor.sell({"B": 1}, price_cents=300)
    shop.vendor.sell({"B": 1})
    shop.night({"A": 2, "B": (20, "3.00")})
    clock.advance(hours=1)
    shop.vendor.sell({"B": 1})
    late = shop.vendor.sell({"B": 1}, price_cents=200)
    assert after_reconciling(shop) == {("price_mismatch", early), ("price_mismatch", late)}


def test_a_sale_at_the_old_price_is_no_mismatch_for_as_long_as_a_clock_may_be_behind(shop, clock):
    shop.night({"A": 2, "B": (20, "3.00")})
    clock.advance(minutes=10)
    shop.vendor.sell({"B": 1}, price_cents=200)
    assert after_reconciling(shop) == set()


def test_a_price_that_a_restored_ledger_has_forgotten_is_no_mismatch(shop, world, clock):
    backup = world.backup()
    shop.night({"A": 2, "B": (20, "2.50")})
    clock.advance(hours=1)
    shop.vendor.sell({"B": 1})
    shop.night({"A": 2, "B": (20, "3.00")})
    world.restore(backup)
    assert after_reconciling(shop) == set()
    shop.sync()
    clock.advance(hours=1)
    late = shop.vendor.sell({"B": 1}, price_cents=200)
    assert after_reconciling(shop) == {("price_mismatch", late)}


def test_a_price_mismatch_stays_open_while_the_listed_prices_are_lost(shop, world):
    order = shop.vendor.sell({"B": 1}, price_cents=300)
    assert after_reconciling(shop) == {("price_mismatch", order)}
    world.files.delete(shop.table("baselines")[0].path)
    assert after_reconciling(shop) == {("price_mismatch", order)}


def test_a_card_that_is_added_to_an_order_may_have_a_later_price(shop, clock):
    order = shop.vendor.sell({"A": 1})
    shop.night({"A": 2, "B": (20, "3.00")})
    clock.advance(hours=1)
    shop.vendor.edit(order, {"A": 1, "B": 1})
    assert after_reconciling(shop) == set()


def test_an_order_is_a_finding_while_it_is_unshipped_for_too_long(shop, clock):
    order = shop.vendor.sell({"A": 1})
    clock.advance(days=3, minutes=1)
    assert after_reconciling(shop) == {("unshipped", order)}
    shop.vendor.ship(order)
    assert after_reconciling(shop) == set()


def test_a_refund_that_we_did_not_send_stays_dismissed_until_it_grows(shop):
    order = shop.vendor.sell({"A": 1})
    shop.vendor.refund(order, 50)
    assert after_reconciling(shop) == {("foreign_refund", order)}
    shop.person.dismiss_finding("foreign_refund", order, "")
    shop.reconcile()
    assert shop.table("findings")[0].dismissed_at
    shop.vendor.refund(order, 50)
    shop.reconcile()
    assert shop.table("findings")[0].dismissed_at is None


def test_a_refund_that_we_sent_after_the_backup_is_still_ours_after_a_restore(shop, world):
    shop.night({"A": 2})
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    backup = world.backup()
    shop.send({"id": "goodwill", "action": "refund", "order_id": order, "amount": "0.50"})
    world.restore(backup)

    assert after_reconciling(shop) == set()
    assert shop.states == {"goodwill": "succeeded"}


def test_a_cancellation_of_an_order_that_is_paid_again_is_no_finding(shop):
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.send({"id": "it", "action": "cancel", "order_id": order})
    shop.clock.advance(minutes=1)
    shop.vendor.reopen(order)
    assert after_reconciling(shop) == set()


@pytest.mark.parametrize("row", [{"action": "refund", "amount": "1"}, {"action": "fulfil"}, {"action": "cancel"}])
def test_a_command_that_the_order_does_not_show_is_a_finding(shop, row):
    order = shop.vendor.sell({"A": 1})
    shop.vendor.inject(Fault("status", path=f"{order}/", status=200, body={"id": "said-so"}))
    shop.send({"id": "it", "order_id": order, **row})
    assert after_reconciling(shop) == {("command_not_shown", "it")}


def test_the_stores_own_records_are_compared_both_ways(shop, tmp_path):
    same, dearer, unsent, missing = (shop.vendor.sell({"B": 1}) for _ in range(4))
    records = tmp_path / "orders.csv"
    records.write_text(
        f"Order ID;Status;Total\n{same};Paid;2,00 $\n{dearer};paid;2,50\n{unsent};Fulfilled;2\nghost;paid;1\n;paid;1\n"
    )
    shop.settings["orders"] = {"records": {"path": str(records)}}
    assert after_reconciling(shop) == {
        ("amount_differs", dearer),
        ("status_differs", unsent),
        ("missing_in_store", missing),
        ("missing_at_vendor", "ghost"),
        ("unreadable_record", "line 6"),
    }
    records.write_text("order_id\n" + "\n".join(shop.orders))
    assert after_reconciling(shop) == set()


def test_reconciling_writes_nothing_to_the_vendor(shop):
    shop.vendor.sell({"A": 5}, force=True)
    shop.vendor.requests.clear()
    assert after_reconciling(shop)
    assert shop.posts() == []


def test_a_sale_that_is_about_to_go_into_a_till_file_is_no_finding_after_a_missed_night(shop, clock):
    shop.vendor.ship(shop.vendor.sell({"B": 1}))
    clock.advance(days=2)
    shop.reconcile()
    assert shop.findings == set()
    assert shop.till_rows == [("B", -1, "sale")]
