"""A sync never lists a sold card again, whenever its order comes and whether or not that can be read."""

import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services


@pytest.fixture
def shop(shop):
    shop.night({"A": 2, "B": 1})
    return shop


def after_night(shop, quantity):
    shop.night({"A": quantity, "B": 1})
    return shop.listed.get("A", 0)


def test_a_listing_that_an_order_touched_is_sent_again_though_the_diff_is_empty(shop):
    shop.vendor.sell({"A": 1})
    assert after_night(shop, 3) == 2


def test_a_card_that_sells_between_plan_and_push_is_never_written_back(shop):
    shop.export({"A": (2, "9.00"), "B": (1, "9.00")})
    plan = shop.plan()
    shop.vendor.sell({"A": 2})
    shop.vendor.writes.clear()
    shop.push(plan)
    assert shop.sent == [("purge", ["A"]), ("bulk", ["B"])]


def test_an_order_that_arrives_during_the_push_is_corrected_for(shop):
    shop.settings["api"] = {"batch_size": 1}
    shop.vendor.inject(Fault("pass", path="/bulk", then=lambda: shop.vendor.sell({"B": 1})))
    shop.night({"A": (2, "9.00"), "B": (1, "9.00")})
    assert shop.sent == [("bulk", ["A"]), ("bulk", ["B"]), ("purge", ["B"])]


def test_without_the_orders_only_removals_are_sent_and_the_run_fails(shop):
    shop.vendor.inject(Fault("status", path="/orders", times=5))
    shop.export({"A": 9, "NEW": 1})
    plan = shop.plan()
    with pytest.raises(CardsyncError, match=r"The orders of shop could not be read.*no listing was added or raised"):
        shop.push(plan)
    assert shop.listed == {"A": 2}
    shop.push(plan)
    assert shop.listed == {"A": 9, "NEW": 1}


def test_orders_that_stop_being_readable_stop_the_push_after_its_removals(shop):
    shop.vendor.inject(Fault("html", path="/orders", skip=1))
    with pytest.raises(CardsyncError, match=r"The orders of shop could not be read.*no listing was added or raised"):
        shop.night({"A": 9})
    assert shop.listed == {"A": 2}


def test_a_malformed_order_freezes_its_skus_until_it_can_be_read(shop):
    shop.vendor.sell({"B": 1})
    order = dict(shop.vendor.orders[shop.vendor.sell({"A": 1})])
    shop.vendor.put_order(order | {"totalCents": "lots"})
    shop.night({"A": 5, "B": 5})
    assert shop.listed == {"A": 1, "B": 4}
    shop.vendor.put_order(order)
    shop.reconcile()
    shop.night({"A": 5, "B": 5})
    assert shop.listed == {"A": 4, "B": 4}
    assert "malformed_order" not in dict(shop.findings)


def test_an_order_whose_skus_cannot_be_read_allows_only_removals_until_it_is_dismissed(shop):
    shop.vendor.sell({"B": 1})
    order = shop.vendor.sell({"A": 2})
    shop.vendor.put_order(shop.vendor.orders[order] | {"lines": None})
    with pytest.raises(CardsyncError, match=f"Not even the SKUs of the order {order}"):
        shop.night({"A": 2, "B": 5}, full_resync=True)
    assert shop.listed == {}
    shop.person.dismiss_finding("malformed_order", order, "")
    shop.night({"B": 5})
    assert shop.listed == {"B": 4}


def test_a_dry_run_without_the_orders_fails_as_a_real_one_would(shop):
    shop.vendor.inject(Fault("html", path="/orders"))
    with pytest.raises(CardsyncError, match="would only take listings down"):
        shop.night({"A": 9}, dry_run=True)


def test_an_audit_never_raises_a_quantity_that_a_late_order_may_have_taken(shop, clock):
    shop.vendor.quirks.order_delay_seconds = 300
    shop.export({"A": 2, "B": 1, "C": 1})
    shop.vendor.sell({"A": 1, "B": 1})
    report = shop.sync(full_resync=True)
    assert shop.listed == {"A": 1, "C": 1}
    assert "not raised for ten minutes: A, B" in str(report)
    clock.advance(minutes=5)
    shop.sync()
    assert shop.listed == {"A": 1, "C": 1}


def test_a_quantity_that_was_lowered_by_hand_is_put_back_ten_minutes_after_the_audit(shop, clock):
    shop.vendor.list_by_hand("A", quantity=1)
    shop.night({"A": 2, "B": 1}, full_resync=True)
    shop.sync()
    assert shop.listed["A"] == 1
    clock.advance(minutes=10)
    shop.sync()
    assert shop.listed["A"] == 2


@pytest.fixture
def relisted(shop, clock):
    """A repricing has put back a card whose order shows five minutes late."""
    shop.vendor.quirks.order_delay_seconds = 300
    shop.vendor.sell({"B": 1})
    shop.export({"A": 2, "B": (1, "2.50")})
    shop.sync()
    assert shop.listed["B"] == 1
    clock.advance(minutes=5)


@pytest.mark.usefixtures("relisted")
def test_a_reconciliation_that_first_stores_a_late_order_takes_its_card_off(shop):
    shop.vendor.writes.clear()
    shop.reconcile()
    assert shop.sent == [("purge", ["B"])]


@pytest.mark.usefixtures("relisted")
def test_another_accounts_sync_that_first_stores_a_late_order_takes_its_card_off(shop, world):
    pool = world.second_marketplace("pool", beside=shop)
    pool.sync()
    assert shop.listed == {"A": 2}
    assert pool.listed == {"A": 2}


def test_a_sync_that_is_red_still_takes_another_accounts_late_sale_off(shop, world, clock):
    pool = world.second_marketplace("pool", beside=shop)
    pool.sync()
    shop.vendor.quirks.order_delay_seconds = 300
    shop.vendor.sell({"B": 1})
    shop.export({"A": 2, "B": (1, "2.50")})
    shop.sync()
    assert shop.listed["B"] == 1
    clock.advance(minutes=5)
    pool.vendor.inject(Fault("status", status=500, method="POST", times=None))
    with pytest.raises(CardsyncError):
        pool.sync()
    assert shop.listed == {"A": 2}


def test_a_reconciliation_writes_nothing_for_an_ordinary_sale(shop, clock):
    clock.advance(hours=1)
    shop.vendor.sell({"A": 1})
    shop.vendor.writes.clear()
    shop.reconcile()
    assert shop.sent == []


def test_shipping_an_order_sends_no_listing_again(shop):
    order = shop.vendor.sell({"A": 1})
    after_night(shop, 2)
    shop.vendor.ship(order)
    after_night(shop, 2)
    assert shop.sent == []


def test_a_vendor_that_puts_skus_in_upper_case_never_gets_a_sold_card_back(shop):
    shop.vendor.quirks.upper_case_skus = True
    stock = {"A": 2, "B": 1, "mh2-1": 1, "mh2-2": 2}
    assert shop.night(stock).counts["added"] == 2
    shop.vendor.sell({"MH2-1": 1})
    shop.night(stock | {"mh2-1": (1, "3.00")})
    report = shop.night(stock | {"mh2-1": (1, "3.50")}, full_resync=True)
    assert shop.listed == {"A": 2, "B": 1, "MH2-2": 2}
    assert report.counts["unknown"] == 0
    shop.reconcile()
    assert shop.till_rows == [("mh2-1", -1, "sale")]
    assert shop.findings == set()


def test_the_cards_of_a_malformed_order_leave_another_marketplace_even_if_their_rows_are_unreadable(shop, world):
    other = world.second_marketplace("other", beside=shop)
    shop.night({"A": 2, "B": 2, "C": 2})
    other.sync()
    shop.vendor.sell({"C": 1})
    order = shop.vendor.orders[shop.vendor.sell({"A": 1, "B": 1})]
    shop.vendor.put_order(order | {"totalCents": "lots"})
    other.night({"A": 2, "B": "ask", "C": 2})
    assert other.listed == {"C": 1}
    shop.vendor.put_order(order)
    shop.reconcile()
    other.night({"A": 2, "B": 2, "C": 2})
    assert other.listed == {"A": 1, "B": 1, "C": 1}
