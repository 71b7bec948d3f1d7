"""Holds and the till's files follow an order's edits, cancellation and reopening, unit for unit."""

from collections import Counter

import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services


def net(shop):
    changes = Counter()
    for sku, change, _ in shop.till_rows:
        changes[sku] += change
    return dict(changes)


def questions(shop):
    return {subject for kind, subject in shop.findings if kind == "restock_undecided"}


def test_an_edit_after_the_till_has_the_order_is_booked_as_its_difference(shop, night, book):
    night(A=5, B=5, C=5)
    order = shop.vendor.sell({"A": 1, "B": 1, "C": 3})
    book()
    shop.vendor.edit(order, {"A": 3, "C": 1})
    assert night(A=4, B=4, C=2) == {"A": 2, "B": 5, "C": 4}
    book()
    assert net(shop) == {"A": -3, "B": 0, "C": -1}
    assert night(A=2, B=5, C=4) == {"A": 2, "B": 5, "C": 4}


def test_an_order_that_is_edited_and_then_cancelled_nets_nothing(shop, night):
    night(A=5)
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.edit(order, {"A": 3})
    shop.reconcile()
    shop.vendor.cancel(order)
    shop.reconcile()
    assert shop.till_rows == [("A", -1, "sale"), ("A", -2, "edit"), ("A", 3, "cancellation")]
    assert night(A=5) == {"A": 5}


def test_a_cancellation_is_not_added_twice_while_its_file_may_have_been_imported(shop, night, book):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    book()
    shop.vendor.cancel(order)
    assert night(A=0) == {"A": 1}, "no file has told the till yet"
    shop.reconcile()
    assert night(A=1) == {"A": 1}


def test_a_cancellation_of_a_released_sale_adds_nothing_since_the_till_may_know_by_itself(shop, night):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    night(A=0)
    shop.clerk.release(order)
    shop.vendor.cancel(order)
    assert night(A=1) == {"A": 1}


def test_an_order_that_is_cancelled_and_paid_again_is_held_and_booked_again(shop, night, book):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    book()
    shop.send({"id": "c", "action": "cancel", "order_id": order})
    book()
    assert night(A=1) == {"A": 1}
    shop.vendor.reopen(order)
    assert night(A=1) == {}
    shop.reconcile()
    assert shop.till_rows == [("A", -1, "sale"), ("A", 1, "cancellation"), ("A", -1, "reopening")]


@pytest.mark.parametrize("no_shipped_at", [False, True])
def test_an_order_that_is_cancelled_after_shipping_restocks_nothing_and_is_a_finding(shop, night, no_shipped_at):
    shop.vendor.quirks.no_shipped_at = no_shipped_at
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    shop.reconcile()
    shop.vendor.set_status(order, "cancelled")
    shop.reconcile()
    assert net(shop) == {"A": -1}
    assert questions(shop) == {order}
    assert night(A=1) == {}


@pytest.mark.parametrize(("returned", "listed"), [({"A": 1}, {"A": 1}), ({}, {})])
def test_a_full_refund_that_never_shipped_is_a_finding_with_both_answers(shop, night, returned, listed):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    shop.vendor.refund(order, 200)
    assert night(A=1) == {}
    assert questions(shop) == {order}
    shop.clerk.restock(order, returned)
    assert night(A=1) == listed
    shop.reconcile()
    assert net(shop) == {"A": -1 + len(returned)}
    assert questions(shop) == set()


def test_a_refund_of_one_card_before_shipping_is_a_finding_until_it_is_answered(shop, night):
    night(A=1, B=1, C=1)
    order = shop.vendor.sell({"A": 1, "B": 1, "C": 1})
    shop.vendor.refund(order, 200)
    shop.reconcile()
    shop.vendor.ship(order)
    shop.reconcile()
    assert questions(shop) == {order}
    with pytest.raises(CardsyncError, match="about 1 of 'B', so 2 can't return"):
        shop.clerk.restock(order, {"B": 2})
    shop.clerk.restock(order, {"B": 1})
    assert night(A=1, B=1, C=1) == {"B": 1}


@pytest.mark.parametrize(("restock", "listed"), [("yes", {"B": 1}), ("no", {})])
def test_a_refund_can_name_a_line_and_whether_it_returns_to_stock(shop, night, restock, listed):
    night(A=1, B=1, C=1)
    order = shop.vendor.sell({"A": 1, "B": 1, "C": 1})
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "B", "restock": restock})
    assert night(A=1, B=1, C=1) == listed
    shop.reconcile()
    assert net(shop) == {"A": -1, "B": -1 + len(listed), "C": -1}
    assert questions(shop) == set()


def test_a_cancellation_can_keep_out_of_stock_the_card_that_was_not_found(shop, night):
    night(A=1, B=1)
    order = shop.vendor.sell({"A": 1, "B": 1})
    shop.send({"id": "c", "action": "cancel", "order_id": order, "sku": "B", "restock": "no"})
    assert night(A=1, B=1) == {"A": 1}
    shop.reconcile()
    assert net(shop) == {"A": 0, "B": -1}


def test_a_return_counts_only_once_its_refund_has_succeeded(shop, night):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    row = {"id": "r", "action": "refund", "order_id": order, "amount": "1.50", "restock": "yes"}
    shop.vendor.inject(Fault("drop_after", path="/refunds", times=5))
    shop.send(row)
    assert night(A=1) == {}
    shop.send(row)
    assert night(A=1) == {"A": 1}


def test_what_a_cancellation_said_no_longer_applies_once_the_order_is_paid_again(shop, night):
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    shop.send({"id": "c", "action": "cancel", "order_id": order, "restock": "yes"})
    night(A=1)
    shop.vendor.reopen(order)
    night(A=1)
    shop.vendor.ship(order)
    assert night(A=1) == {}


def test_a_card_that_was_refunded_as_missing_stays_so_once_the_order_is_paid_again(shop, night):
    night(A=2)
    order = shop.vendor.sell({"A": 2})
    refund = {"action": "refund", "order_id": order, "amount": "1", "sku": "A", "restock": "no"}
    shop.send({"id": "missing", **refund})
    shop.vendor.cancel(order)
    night(A=2)
    shop.vendor.reopen(order)
    assert night(A=2) == {}
    [line] = shop.table("order_lines", order_id=order)
    assert line.to_ship == 1
    assert line.gone == 1
    shop.send({"id": "both", **refund, "quantity": 2})
    assert shop.states["both"] == "failed"


def test_without_a_time_of_shipping_an_old_order_that_turns_delivered_is_not_booked_again(shop, night, clock):
    shop.vendor.quirks.no_shipped_at = True
    order = shop.vendor.sell({"A": 1}, force=True)
    shop.vendor.ship(order)
    clock.advance(days=5)
    night(A=1)
    shop.vendor.set_status(order, "delivered")
    assert shop.reconcile() == []
    assert night(A=1) == {"A": 1}


def test_without_a_time_of_shipping_a_shipped_order_that_is_refunded_still_counts_as_shipped(shop, night):
    shop.vendor.quirks.no_shipped_at = True
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    shop.reconcile()
    shop.vendor.refund(order, 200)
    shop.reconcile()
    assert shop.table("orders")[0].shipped_at is not None
    assert questions(shop) == set()
    assert night(A=1) == {}


def test_canceled_is_cancelled_and_a_null_refund_is_none(shop, night):
    shop.vendor.quirks.null_refunds = True
    night(A=1)
    shop.vendor.set_status(shop.vendor.sell({"A": 1}), "canceled")
    assert night(A=1) == {"A": 1}
    assert shop.table("orders")[0].refunded_cents == 0
    assert shop.findings == set()


@pytest.mark.parametrize(
    ("status", "means", "listed"), [("expired", "cancelled", 1), ("completed", "delivered", 0), ("on_hold", "paid", 0)]
)
def test_an_unknown_status_is_held_and_kept_from_the_till_until_a_setting_explains_it(
    shop, night, status, means, listed
):
    night(A=1)
    shop.vendor.set_status(shop.vendor.sell({"A": 1}), status)
    assert night(A=1) == {}
    assert shop.reconcile() == []
    [finding] = shop.table("findings", kind="unknown_status")
    assert finding.subject == status
    assert "`api.statuses`" in finding.detail
    shop.settings["api"] = {"statuses": {means: [means, status]}}
    assert night(A=1).get("A", 0) == listed
    shop.reconcile()
    assert net(shop) == {"A": listed - 1}
    assert ("unknown_status", status) not in shop.findings


def test_old_orders_with_an_unknown_status_never_reach_the_till(shop, night, clock):
    for _ in range(200):
        shop.vendor.set_status(shop.vendor.sell({"A": 1}, force=True), "completed")
    clock.advance(days=30)
    night(A=1)
    assert shop.reconcile() == []
    assert shop.findings == {("unknown_status", "completed")}
    shop.settings["api"] = {"statuses": {"delivered": "completed"}}
    assert shop.reconcile() == []
    assert night(A=1) == {"A": 1}
