"""A new order is read first, however many older ones there are and whatever else uses the pace."""

from datetime import timedelta

import pytest

from cardsync.orders.ingest import read_for_sync, read_new_orders, read_to_present
from cardsync.transport.loop import RetriesExhausted
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services
LIST = "/seller/orders"


def run(seller, read):
    """Make the read, and return the paths of its requests."""
    seller.vendor.requests.clear()
    with seller.job() as job:
        read(job)
    return [request.path for request in seller.vendor.requests]


@pytest.fixture
def parcels(pool):
    """A hundred open orders of yesterday, all of them stored."""
    pool.night({"A": 100, "B": 3})
    order_ids = [pool.vendor.sell({"101": 1}) for _ in range(100)]
    run(pool, read_new_orders)
    pool.clock.advance(days=1)
    run(pool, read_new_orders)
    pool.clock.advance(minutes=2)
    return order_ids


@pytest.fixture
def shipped(pool, parcels):
    for order_id in parcels:
        pool.vendor.ship(order_id)
    return parcels


@pytest.fixture
def busy_month(pool):
    """2,600 orders that have shipped, within `orders.review_days` and before the week that a first run stores."""
    start = pool.clock.now() - timedelta(days=28)
    for number in range(2600):
        pool.vendor.ship(pool.vendor.sell({"101": 1}, at=start + timedelta(minutes=10 * number), force=True))
    pool.night({"A": 1, "B": 3})
    pool.clock.advance(minutes=2)


@pytest.mark.parametrize("history", ["shipped", "busy_month"])
def test_a_new_order_takes_two_requests_and_no_wait(pool, history, request):
    request.getfixturevalue(history)
    assert run(pool, read_new_orders) == [LIST]
    order_id = pool.vendor.sell({"102": 1})
    sold_at = pool.clock.now()
    assert run(pool, read_new_orders) == [LIST, f"{LIST}/{order_id}"]
    assert pool.clock.now() == sold_at
    assert pool.orders[order_id] == "paid"


@pytest.mark.parametrize("newest_first", [True, False])
def test_a_nightly_read_takes_a_new_order_before_a_hundred_shipments(pool, shipped, newest_first):
    pool.vendor.newest_first = newest_first
    order_id = pool.vendor.sell({"102": 1})
    paths = run(pool, read_to_present)
    assert paths[:2] == [LIST, f"{LIST}/{order_id}"]
    assert len(paths) == 102
    assert list(pool.orders.values()).count("shipped") == 100


def test_a_nightly_read_takes_a_new_order_before_the_rest_of_a_long_list(pool, busy_month):
    pool.vendor.newest_first = False
    order_id = pool.vendor.sell({"102": 1})
    assert run(pool, read_to_present) == [LIST, LIST, f"{LIST}/{order_id}", *[LIST] * 5]


def test_a_sync_reads_a_new_order_and_a_refund_and_does_not_wait_for_shipments(pool, shipped):
    pool.vendor.newest_first = False
    pool.vendor.refund(shipped[50])
    order_id = pool.vendor.sell({"102": 1})
    sold_at = pool.clock.now()
    paths = run(pool, read_for_sync)
    assert paths[:3] == [LIST, f"{LIST}/{order_id}", f"{LIST}/{shipped[50]}"]
    assert pool.clock.now() == sold_at
    pool.reconcile()
    assert list(pool.orders.values()).count("shipped") == 99


def test_a_sync_reads_only_ten_changes_however_fast_the_pace(pool, shipped):
    pool.settings["api"] = {"requests_per_minute": 1000}
    assert len(run(pool, read_for_sync)) == 11


@pytest.mark.parametrize("read", [read_new_orders, read_for_sync])
def test_a_hundred_shipments_that_are_being_sent_leave_room_for_a_new_order(pool, parcels, read, monkeypatch):
    sleep = pool.clock.sleep
    delays = []

    def sell_while_the_sender_waits(seconds):
        with monkeypatch.context() as patch:
            patch.setattr(pool.clock, "sleep", sleep)
            sold_at = pool.clock.now()
            order_id = pool.vendor.sell({"102": 1}, force=True)
            with pool.job() as job:
                read(job)
            assert order_id in pool.orders
            delays.append(pool.clock.now() - sold_at)
        sleep(seconds)

    monkeypatch.setattr(pool.clock, "sleep", sell_while_the_sender_waits)
    pool.send(*({"id": f"f{number}", "action": "fulfil", "order_id": each} for number, each in enumerate(parcels)))
    assert list(pool.states.values()) == ["succeeded"] * 100
    assert set(delays) == {timedelta(0)}


def test_an_order_that_shows_almost_an_hour_late_is_found(pool):
    pool.night({"A": 1})
    pool.vendor.order_delay_seconds = 59 * 60
    order_id = pool.vendor.sell({"101": 1})
    pool.clock.advance(minutes=58)
    run(pool, read_new_orders)
    assert pool.orders == {}
    pool.clock.advance(minutes=2)
    run(pool, read_new_orders)
    assert pool.orders == {order_id: "paid"}


def test_an_order_that_came_and_shipped_during_a_long_stop_is_found(pool):
    pool.night({"A": 1})
    order_id = pool.vendor.sell({"101": 1})
    pool.vendor.ship(order_id)
    pool.clock.advance(days=60)
    run(pool, read_new_orders)
    assert pool.orders == {order_id: "shipped"}


def test_a_new_order_is_stored_before_the_next_is_read_and_none_is_lost_to_an_outage(pool):
    pool.night({"A": 2})
    first = pool.vendor.sell({"101": 1})
    pool.clock.advance(seconds=1)
    second = pool.vendor.sell({"101": 1})
    pool.clock.advance(hours=3)
    pool.vendor.inject(Fault("status", path=second, status=503, times=5))
    with pytest.raises(RetriesExhausted):
        run(pool, read_new_orders)
    assert pool.orders.keys() == {first}
    assert run(pool, read_new_orders) == [LIST, f"{LIST}/{second}"]


def test_an_unreadable_first_order_does_not_block_the_next(pool):
    pool.night({"A": 2})
    bad = pool.vendor.sell({"101": 1})
    pool.clock.advance(seconds=1)
    good = pool.vendor.sell({"101": 1})
    broken = {"order": pool.vendor.orders[bad] | {"payment": None}}
    pool.vendor.inject(Fault("pass", path=bad, times=None, body=broken))
    run(pool, read_new_orders)
    assert pool.orders.keys() == {good}
    assert pool.findings == {("malformed_order", bad)}


def test_a_pace_that_was_used_up_before_the_clock_stepped_back_is_free_again_in_a_minute(pool):
    pool.night({"A": 1})
    pool.clock.advance(minutes=12)
    for _ in range(20):
        run(pool, read_new_orders)
    pool.clock.advance(minutes=-10)
    stepped_back_to = pool.clock.now()
    assert run(pool, read_new_orders) == [LIST]
    assert pool.clock.now() - stepped_back_to < timedelta(seconds=65)


def test_a_sync_waits_for_a_refund_when_the_everyday_pace_is_used_up(pool, parcels):
    for _ in range(10):
        run(pool, read_new_orders)
    pool.vendor.refund(parcels[0])
    run(pool, read_for_sync)
    assert pool.orders[parcels[0]] == "refunded"
