"""Writes that set a quantity, and how many requests they take."""

import sys
from dataclasses import replace

import pytest

from cardsync.errors import CardsyncError, RetryLater
from cardsync.transport.messages import UnexpectedResponse
from cardsync_sandbox import Fault
from tests.support.crashes import at_the_nth, moments
from tests.support.world import cards, refusal_of

pytestmark = pytest.mark.services
READ = "/tcgsku/batch"


def numbered(pool, count):
    stock = cards(count)
    pool.details = {sku: {"tcgplayer_sku": 1000 + number} for number, sku in enumerate(stock)}
    return stock


def sent(pool, since=0):
    return [{item["tcgplayer_sku"]: item["quantity"] for item in write.body} for write in pool.vendor.writes[since:]]


def sell_unseen(pool, units):
    """A sale whose order isn't in the list yet."""
    del pool.vendor.orders[pool.vendor.sell(units)]


def test_a_first_push_of_ten_thousand_and_quiet_nights_keep_to_their_budgets(pool):
    stock = numbered(pool, 10_000)
    pool.night(stock)
    assert len(pool.vendor.on_sale()) == 10_000
    assert pool.vendor.request_count <= 30
    # The second of these nights has the weekly audit.
    for days in (0, 6):
        pool.clock.advance(days=days)
        pool.vendor.requests.clear()
        pool.night(stock)
        pool.reconcile()
        assert len(pool.vendor.requests) <= 5
        assert pool.vendor.writes == []


def test_a_quiet_night_keeps_to_its_budget_with_an_audit_and_a_second_marketplace(pool, snap):
    pool.night({"A": 1})
    snap.sync()
    pool.clock.advance(days=6)
    pool.vendor.requests.clear()
    pool.night({"A": 1})
    snap.sync()
    for seller in (pool, snap):
        seller.reconcile()
        seller.send()
    assert len(pool.vendor.requests) <= 5


def test_another_sellers_token_stops_the_sync(pool, box):
    pool.night({"A": 1})
    other = box.add("manapool", "other")
    pool.api_key = other.api_key
    with pytest.raises(CardsyncError, match="now leads to 'other'"):
        pool.night({"A": 2})
    assert other.writes == []


def test_the_pace_is_slow_and_never_comes_between_a_read_and_its_write(pool):
    pool.settings["api"] = {"batch_size": 1}
    times, record = [], pool.vendor.record
    pool.vendor.record = lambda request: (record(request), times.append(pool.clock.now()))
    pool.night(numbered(pool, 25))
    writes = [place for place, request in enumerate(pool.vendor.requests) if request.path.endswith("/tcgsku")]
    assert len(writes) == 25
    assert all(times[place] == times[place - 1] for place in writes)
    assert all((late - early).total_seconds() > 60 for early, late in zip(times, times[21:], strict=False))


def test_a_long_block_frees_the_worker_and_stops_every_other_request(pool):
    pool.vendor.inject(Fault("status", path="/tcgsku", status=429, seconds=7200))
    with pytest.raises(RetryLater):
        pool.night({"A": 1})
    pool.vendor.requests.clear()
    with pytest.raises(RetryLater):
        pool.reconcile()
    assert pool.vendor.requests == []


def test_removals_and_reductions_go_first_in_batches_of_their_own(pool):
    pool.night({"A": 1, "B": 3, "C": 1})
    pool.night({"B": 2, "C": 2, "D": 1})
    assert sent(pool, 1) == [{101: 0}, {102: 2}, {103: 2, 104: 1}]


def test_a_removal_keeps_the_price_in_case_a_refund_puts_the_card_back_on_sale(pool):
    pool.night({"A": (1, "9.00"), "B": 1})
    pool.night({"B": 1})
    assert pool.vendor.writes[-1].body == [{"tcgplayer_sku": 101, "quantity": 0, "price_cents": 900}]


def test_a_repricing_does_not_bring_back_a_card_that_has_just_sold(pool):
    pool.night({"A": 1, "B": 1})
    sell_unseen(pool, {"101": 1})
    pool.night({"A": (1, "2.50"), "B": (1, "2.50")})
    assert pool.vendor.on_sale() == {"102": 1}


@pytest.mark.parametrize("audit", [False, True])
def test_a_listing_with_a_sale_that_does_not_show_gets_its_price_and_is_not_raised(pool, audit):
    pool.night({"A": 3})
    sell_unseen(pool, {"101": 1})
    pool.night({"A": (3, "2.50")}, full_resync=audit)
    assert pool.vendor.writes[-1].body == [{"tcgplayer_sku": 101, "quantity": 2, "price_cents": 250}]


def test_a_listing_that_has_moved_stays_low_for_ten_minutes_whatever_is_written_meanwhile(pool):
    pool.night({"A": 3})
    sell_unseen(pool, {"101": 1})
    pool.night({"A": (3, "2.50")})
    pool.export({"A": (3, "2.75")})
    pool.sync()
    assert pool.vendor.on_sale() == {"101": 2}
    pool.clock.advance(minutes=10)
    pool.sync()
    assert pool.vendor.on_sale() == {"101": 3}


def test_a_sale_that_a_read_showed_before_its_order_is_not_counted_twice(pool):
    pool.night({"A": 3})
    order_id = pool.vendor.sell({"101": 1})
    order = pool.vendor.orders.pop(order_id)
    pool.export({"A": 6})
    pool.sync()
    pool.vendor.orders[order_id] = order
    pool.clock.advance(minutes=11)
    pool.sync()
    assert pool.vendor.on_sale() == {"101": 5}


def test_a_push_that_comes_long_after_its_plan_does_not_raise_a_listing_that_has_just_sold(pool):
    pool.night({"A": 3})
    pool.export({"A": (3, "2.50")})
    plan = pool.plan()
    pool.clock.advance(hours=1)
    sell_unseen(pool, {"101": 1})
    pool.push(plan)
    pool.sync()
    assert pool.vendor.on_sale() == {"101": 2}


def test_a_sale_elsewhere_neither_hides_one_here_nor_holds_up_a_trade_in(pool, snap):
    pool.night({"A": 3, "B": 3})
    snap.sync()
    snap.vendor.sell({"A": 1, "B": 1})
    sell_unseen(pool, {"102": 1})
    pool.night({"A": 6, "B": 6})
    assert pool.vendor.on_sale() == {"101": 5, "102": 2}


def test_a_new_listing_that_sells_while_its_reply_is_lost_is_not_sent_again(pool):
    pool.vendor.inject(Fault("drop_after", path="/tcgsku", then=lambda: sell_unseen(pool, {"101": 1})))
    pool.night({"A": 1, "B": 1})
    assert sent(pool) == [{101: 1, 102: 1}]
    assert pool.vendor.on_sale() == {"102": 1}


@pytest.mark.parametrize("fault", [Fault("drop_before"), Fault("status", status=500), Fault("status", status=429)])
def test_every_attempt_at_a_write_follows_a_read(pool, fault):
    pool.night({"A": 1})
    pool.vendor.requests.clear()
    pool.vendor.inject(replace(fault, path="/tcgsku", skip=1))
    pool.night({"A": 2})
    assert [each.path.rpartition("/")[2] for each in pool.posts()] == ["batch", "tcgsku", "batch", "tcgsku"]


def test_a_listing_that_its_own_sale_has_left_right_is_read_and_not_written(pool):
    pool.night({"A": 3})
    pool.vendor.sell({"101": 1})
    pool.vendor.requests.clear()
    pool.sync()
    assert [each.path.rpartition("/")[2] for each in pool.posts()] == ["batch"]
    assert pool.vendor.on_sale() == {"101": 2}


def test_a_listing_that_was_never_sent_is_read_only_before_a_second_attempt(pool):
    pool.vendor.inject(Fault("drop_before", path="/tcgsku"))
    pool.night({"A": 1})
    assert [each.path.rpartition("/")[2] for each in pool.posts()] == ["tcgsku", "batch", "tcgsku"]


def test_a_sale_between_the_read_and_the_write_is_taken_off_by_the_same_run(pool):
    pool.night({"A": 1, "B": 1})
    pool.vendor.inject(Fault("pass", path=READ, then=lambda: pool.vendor.sell({"101": 1})))
    pool.night({"A": (1, "2.50"), "B": 1})
    assert sent(pool, 1) == [{101: 1}, {101: 0}]


@pytest.mark.parametrize(("named", "most_writes"), [(True, 2), (False, 15)])
def test_unknown_products_are_taken_out_and_tried_again_once_a_day(pool, named, most_writes):
    stock = numbered(pool, 16)
    pool.vendor.as_reported, pool.vendor.unknown_skus = named, {1003, 1012}
    assert refusal_of(pool.night, stock) is None
    assert len(pool.vendor.on_sale()) == 14
    assert len(pool.vendor.writes) <= most_writes
    pool.vendor.requests.clear()
    pool.sync()
    assert pool.posts() == []
    assert pool.findings == {("write_rejected", "C00003"), ("write_rejected", "C00012")}
    pool.vendor.unknown_skus.clear()
    pool.night(stock)
    assert len(pool.vendor.on_sale()) == 16
    assert pool.findings == set()


def test_a_product_that_has_left_the_catalog_does_not_stop_other_removals(pool):
    pool.night({"A": 1, "B": 1, "C": 1})
    del pool.vendor.listings[pool.vendor.find("101")]
    pool.vendor.unknown_skus.add(101)
    pool.night({"C": 1})
    assert pool.vendor.on_sale() == {"103": 1}


@pytest.mark.off_spec
def test_a_write_path_that_is_gone_fails_the_run_after_a_few_requests(pool):
    pool.settings["api"] = {"paths": {"write_by_sku": "/gone"}}
    with pytest.raises(CardsyncError, match="refuses every item"):
        pool.night(numbered(pool, 500))
    assert len(pool.posts("/gone")) < 60


@pytest.mark.parametrize("how", ["skip", "omit"])
def test_a_reduction_that_does_not_come_back_fails_the_run_and_is_sent_again(pool, how):
    pool.night({"A": 2, "B": 2})
    getattr(pool.vendor, how).add("101")
    with pytest.raises(CardsyncError, match="1 reductions were not applied"):
        pool.night({"A": 1, "B": 1})
    getattr(pool.vendor, how).clear()
    pool.sync()
    assert pool.vendor.on_sale() == {"101": 1, "102": 1}


@pytest.mark.parametrize("as_reported", [True, False], ids=["cursor", "offset"])
def test_an_audit_reads_every_page_and_resends_only_what_differs(pool, as_reported):
    pool.vendor.as_reported, pool.vendor.page_limit = as_reported, 2
    stock = numbered(pool, 5)
    pool.night(stock)
    pool.vendor.list_by_hand("1004", quantity=9)
    pool.night(stock, full_resync=True)
    assert sent(pool, 1) == [{1004: 1}]


def test_an_offset_that_is_ignored_is_an_error_and_not_an_endless_read(pool):
    page = {"inventory": [pool.vendor.list_by_hand("101")], "pagination": {"total": 3}}
    pool.vendor.inject(Fault("pass", path="/seller/inventory", times=None, body=page))
    with pytest.raises(CardsyncError, match="repeats the page") as stopped:
        pool.night({"A": 1})
    assert stopped.type is UnexpectedResponse


def test_a_trial_reads_its_listings_back(pool):
    pool.settings["listings"] = {"trial": 2}
    pool.night({"A": 1, "B": 1, "C": 1})
    assert pool.vendor.on_sale() == {"101": 1, "102": 1}
    assert pool.posts()[-1].path.endswith(READ)


@pytest.mark.parametrize("trade_ins", [1, 2])
def test_a_sale_elsewhere_before_an_audit_holds_back_no_trade_in(pool, snap, trade_ins):
    pool.night({"A": 3})
    snap.sync()
    snap.vendor.sell({"A": 1})
    pool.night({"A": 3 + trade_ins}, full_resync=True)
    assert pool.vendor.on_sale() == {"101": 2 + trade_ins}
    pool.night({"A": 5})
    assert pool.vendor.on_sale() == {"101": 4}


def test_an_audit_puts_back_the_card_of_a_refunded_order(pool):
    pool.night({"A": 3})
    order_id = pool.vendor.sell({"101": 1})
    pool.reconcile()
    pool.vendor.refund(order_id)
    pool.reconcile()
    pool.clerk.restock(order_id, {"A": 1})
    pool.night({"A": 3, "B": 1}, full_resync=True)
    assert pool.vendor.on_sale()["101"] == 3


@pytest.mark.parametrize("audited_meanwhile", [False, True])
def test_a_write_that_lands_after_later_ones_is_undone_by_the_next_sync(pool, audited_meanwhile):
    pool.night({"A": 1, "B": 1})
    pool.vendor.inject(Fault("drop_before", path="/tcgsku", skip=1))
    pool.night({"A": 2, "B": 1})
    pool.export({"B": 1})
    pool.sync(full_resync=audited_meanwhile)
    pool.vendor.list_by_hand("101", quantity=2, price_cents=200)
    pool.night({"B": 1})
    assert pool.vendor.on_sale() == {"102": 1}
    pool.vendor.requests.clear()
    pool.night({"B": 1})
    assert [request.path for request in pool.vendor.requests] == ["/seller/orders"]


def test_a_write_that_was_under_way_as_the_worker_died_is_undone_if_it_lands_late(pool):
    pool.night({"A": 1, "B": 1})
    pool.vendor.inject(Fault("delay", path="/tcgsku", skip=1))
    with pytest.raises(SystemExit), moments(at_the_nth("after send", 2, sys.exit)):
        pool.night({"A": 2, "B": 1})
    pool.export({"B": 1})
    pool.sync()
    assert pool.vendor.deliver_delayed() == 1
    pool.night({"B": 1})
    assert pool.vendor.on_sale() == {"102": 1}


def test_a_listing_whose_write_landed_as_the_worker_died_is_raised_again_without_an_audit(pool):
    def die_once_it_is_answered(moment):
        if "102" in pool.vendor.on_sale() and moment == "after commit":
            raise SystemExit

    pool.night({"A": 1})
    with pytest.raises(SystemExit), moments(die_once_it_is_answered):
        pool.night({"A": 1, "B": 3})
    for _ in range(2):
        pool.night({"A": 1, "B": 5})
    assert sum(plan.audit for plan in pool.table("plans")) == 1
    assert pool.vendor.on_sale() == {"101": 1, "102": 5}
