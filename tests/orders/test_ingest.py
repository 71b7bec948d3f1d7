import gc
import time
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from cardsync.orders.ingest import read_to_present
from cardsync.transport.loop import RetriesExhausted
from cardsync.transport.messages import UnexpectedResponse
from cardsync_sandbox import Fault

pytestmark = pytest.mark.both_databases


def sell(shop, count=1, at=None):
    return [shop.vendor.sell({"A": 1, "B": 2}, at=at, force=True) for _ in range(count)]


def list_reads(shop):
    return [request for request in shop.vendor.requests if request.path == "/orders"]


def watermark(shop):
    return shop.table("accounts")[0].orders_read_to


def test_orders_and_lines_are_stored_without_the_buyer(shop, world):
    [order] = sell(shop)
    shop.reconcile()
    [row] = shop.table("orders")
    assert (row.order_id, row.status, row.total_cents) == (order, "paid", 300)
    assert row.created_at == datetime(2026, 10, 20, 2, tzinfo=UTC)
    assert [line[2:6] for line in shop.table("order_lines")] == [(1, "A", 1, 100), (2, "B", 2, 100)]
    assert "BUYER" not in str(world.backup())


def test_orders_that_share_a_timestamp_and_one_that_shows_up_late_are_each_stored_once(shop, clock):
    shop.vendor.page_limit, stamp = 2, clock.now()
    orders = sell(shop, 3, stamp)
    shop.reconcile()
    orders += sell(shop, at=stamp - timedelta(seconds=1))
    shop.reconcile()
    assert (sorted(shop.orders), len(shop.table("order_lines"))) == (orders, 8)


def test_an_old_order_that_is_refunded_today_is_recorded_tonight(shop, clock):
    [order] = sell(shop)
    for _ in range(2):
        clock.advance(days=10)
        shop.reconcile()
    shop.vendor.refund(order, 300)
    shop.reconcile()
    assert shop.orders == {order: "refunded"}


@pytest.mark.parametrize("zone", ["UTC", "America/Toronto", "Asia/Tokyo"])
def test_both_orders_of_the_repeated_hour_are_stored_whatever_the_workers_zone(shop, clock, monkeypatch, request, zone):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        for stamp in ("2026-11-01T01:30:00-04:00", "2026-11-01T01:30:00-05:00"):
            clock.time = datetime.fromisoformat(stamp).astimezone(UTC)
            [order] = sell(shop)
            shop.vendor.put_order(shop.vendor.orders[order] | {"createdAt": stamp, "updatedAt": stamp})
            shop.reconcile()
        assert [f"{order.created_at:%H:%M %Z}" for order in shop.table("orders")] == ["05:30 UTC", "06:30 UTC"]
        assert len(shop.table("adjustments")) == 4


def test_errors_and_an_empty_page_lose_no_row(shop):
    shop.vendor.page_limit = 2
    orders = sell(shop, 10)
    shop.vendor.inject(Fault("status", path="/orders", skip=2), Fault("status", path="/orders", skip=3, status=429))
    shop.vendor.inject(Fault("empty_page", path="/orders", skip=1))
    shop.reconcile()
    assert set(shop.orders) == set(orders)
    assert {500, 429} < {request.status for request in list_reads(shop)}


def test_a_crashed_walk_resumes_at_its_cursor_and_then_goes_on_to_the_present(shop, clock):
    shop.vendor.page_limit = 2
    orders = sell(shop, 6, clock.now() - timedelta(days=1))
    shop.vendor.inject(Fault("status", path="/orders", skip=2, times=5))
    with pytest.raises(RetriesExhausted):
        shop.reconcile()
    assert (len(shop.orders), watermark(shop)) == (4, None)
    stuck_at = list_reads(shop)[-1].query
    shop.vendor.requests.clear()
    clock.advance(days=1)
    orders += sell(shop)
    shop.reconcile()
    assert (list_reads(shop)[0].query, set(shop.orders), watermark(shop)) == (stuck_at, set(orders), clock.now())


def test_a_long_list_is_stored_whole_in_fewer_transactions_than_pages(shop):
    shop.vendor.page_limit = 2
    orders = sell(shop, 23)
    shop.reconcile()
    assert set(shop.orders) == set(orders)
    assert len({row.revision for row in shop.table("orders")}) == 3


def test_a_refused_cursor_starts_the_window_again(shop):
    shop.vendor.page_limit = 2
    orders = sell(shop, 6)
    shop.vendor.inject(Fault("pass", path="/orders", skip=1, then=shop.vendor.expire_cursors))
    shop.reconcile()
    assert set(shop.orders) == set(orders)
    assert 400 in {request.status for request in list_reads(shop)}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"items": [], "nextCursor": "same"}, "repeats an earlier cursor"),
        ({"items": []}, "nextCursor"),
        ({"items": [], "nextCursor": ""}, "gives no cursor"),
        ({"data": [], "nextCursor": None}, "items"),
        ({"items": [{"orderId": "o-1"}], "nextCursor": None}, "none of its orders can be read"),
    ],
)
def test_a_page_in_another_shape_is_never_the_end_of_the_list(shop, body, cause):
    shop.vendor.inject(Fault("status", path="/orders", status=200, body=body, times=9))
    with pytest.raises(UnexpectedResponse, match=cause):
        shop.reconcile()
    assert watermark(shop) is None


@pytest.mark.parametrize(
    "damage", [{"totalCents": 10**30}, {"createdAt": "2026-10-20T01:00:00"}, {"lines": None}, {"status": "a\0b"}]
)
def test_one_malformed_order_is_a_finding_and_does_not_block_the_walk(shop, damage):
    shop.reconcile()
    good, bad = sell(shop, 2)
    shop.vendor.put_order(shop.vendor.orders[bad] | damage)
    shop.reconcile()
    assert (list(shop.orders), shop.findings) == ([good], {("malformed_order", bad)})


@pytest.mark.parametrize("seconds", [0, 5])
def test_an_older_copy_never_replaces_a_newer_one(shop, clock, seconds):
    [order] = sell(shop)
    older = dict(shop.vendor.orders[order])
    clock.advance(seconds=seconds)
    shop.vendor.ship(order)
    shop.reconcile()
    shop.vendor.put_order(older)
    shop.reconcile()
    assert shop.orders == {order: "shipped"}


def test_an_unknown_status_and_unknown_fields_are_tolerated(shop):
    [order] = sell(shop)
    shop.vendor.put_order(shop.vendor.orders[order] | {"status": "on_hold", "giftWrap": True})
    shop.reconcile()
    assert shop.orders == {order: "on_hold"}


def test_a_backfill_reads_its_own_interval_and_leaves_the_watermark(shop, clock):
    shop.reconcile()
    start, day = clock.now(), timedelta(days=1)
    orders = [sell(shop, at=start + day * (night + 0.5))[0] for night in range(3)]
    orders += sell(shop, at=start - timedelta(seconds=10))
    clock.advance(days=5)
    shop.reconcile(start + 2 * day, start + 3 * day)
    assert list(shop.orders) == [orders[2]]
    shop.reconcile(start, start + day)
    assert watermark(shop) == start
    shop.reconcile()
    assert sorted(shop.orders) == orders


def test_a_backfill_before_the_first_run_leaves_all_history_to_be_read(shop, clock):
    ancient = sell(shop, at=clock.now() - timedelta(days=900))
    shop.reconcile(clock.now() - timedelta(days=1), clock.now())
    shop.reconcile()
    assert list(shop.orders) == ancient


def test_memory_does_not_grow_with_the_number_of_orders(shop, clock):
    def peak(count):
        clock.advance(days=1)
        sell(shop, count)
        with shop.job() as job:
            gc.collect()
            tracemalloc.start()
            read_to_present(job)
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return most

    shop.vendor.record = lambda request: None
    # Small pages, so that the few orders also fill several batches.
    shop.vendor.page_limit = 12
    shop.reconcile()
    few = peak(400)
    # Any thread of the test's process may grow a table of its own once. Growth with the orders would show both times.
    many = min(peak(3000), peak(3000))
    assert many < 1.5 * few
