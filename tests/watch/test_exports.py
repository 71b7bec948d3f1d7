"""A watched export that Snapcaster and Mana Pool sell from."""

import os
from datetime import timedelta

import pytest

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.webhooks import WebhookEvent
from cardsync.watch.exports import ExportLoop
from cardsync_sandbox import Fault
from tests.support.watching import Watching
from tests.support.world import cards

pytestmark = pytest.mark.services
STOCK = {"A": 3, "B": 1, **cards(30)}


@pytest.fixture
def pool(world):
    seller = world.account("pool", "manapool")
    seller.details = {sku: {"tcgplayer_sku": number} for number, sku in enumerate([*STOCK, "A2"], 101)}
    seller.details["A2"] = seller.details["A"]
    return seller


@pytest.fixture
def snap(world, pool):
    seller = world.second_marketplace("snap", beside=pool)
    pool.export(STOCK)
    for each in pool, seller:
        each.sync()
    world.clock.advance(minutes=2)
    return seller


def test_a_sale_on_snapcaster_leaves_mana_pool_in_two_requests(watch, pool, snap):
    watching = watch(snap)
    before = len(pool.vendor.requests)
    snap.vendor.sell({"A": 1})
    watching.settle()
    assert pool.vendor.on_sale()["101"] == 2
    assert len(pool.vendor.requests) - before == 2


def test_mana_pool_is_asked_for_orders_every_thirty_seconds(watch, pool, snap):
    watching = watch(snap)
    before = len(pool.vendor.requests)
    pool.vendor.sell({"102": 1})
    for _ in range(60):
        watching.step(5)
    assert "B" not in snap.listed
    lists = [each for each in pool.vendor.requests[before:] if each.path.endswith("/orders")]
    of_old_orders = [each for each in lists if each.query["since"] < f"{pool.clock.now() - timedelta(days=1):%F}"]
    assert len(of_old_orders) == 1
    assert len(lists) - len(of_old_orders) == 10


def test_an_order_that_a_webhook_names_is_read_at_once(watch, pool, snap):
    watching = watch(snap)
    order_id = pool.vendor.sell({"102": 1})
    Stores(pool.world.ledger, "pool").webhooks.add(WebhookEvent("e1", "order_created", order_id), pool.clock.now())
    watching.step(0.2)
    assert "B" not in snap.listed


def test_a_sale_that_no_poll_has_seen_is_not_put_back_by_another_sale(watch, pool, snap):
    watching = watch(snap)
    pool.vendor.sell({"101": 2})
    snap.vendor.sell({"A": 1})
    watching.settle()
    assert "101" not in pool.vendor.on_sale()
    assert "A" not in snap.listed


def test_a_sale_whose_order_shows_late_is_not_put_back_by_the_next_changes(watch, pool, snap):
    watching = watch(snap)
    order_id = pool.vendor.sell({"101": 2})
    late = pool.vendor.orders.pop(order_id)
    snap.vendor.sell({"A": 1})
    watching.settle()
    snap.vendor.sell({"B": 1})
    watching.settle(120)
    assert pool.vendor.on_sale()["101"] == 1

    pool.vendor.orders[order_id] = late
    watching.settle(60)
    assert "101" not in pool.vendor.on_sale()


@pytest.mark.parametrize("left", [0, 1])
def test_a_listing_that_was_lowered_by_hand_is_put_right_once_no_order_has_come_for_it(watch, pool, snap, left):
    watching = watch(snap)
    pool.vendor.list_by_hand("101", quantity=left, price_cents=200)
    pool.export(STOCK | {"A": (3, "2.50")})
    watching.settle()
    watching.settle(500)
    assert pool.vendor.on_sale().get("101", 0) == left

    watching.settle(120)
    assert pool.vendor.writes[-1].body == [{"tcgplayer_sku": 101, "quantity": 3, "price_cents": 250}]
    plans = len(pool.table("plans"))
    watching.settle(120)
    assert len(pool.table("plans")) == plans


def test_rows_that_share_a_product_still_add_up_when_one_of_them_sells(watch, pool, snap):
    pool.export(STOCK | {"A2": 5})
    watching = watch(snap)
    assert pool.vendor.on_sale()["101"] == 8
    snap.vendor.sell({"A2": 1})
    watching.step()
    assert pool.vendor.on_sale()["101"] == 7


@pytest.mark.parametrize(
    ("stopped_export", "left"),
    [
        pytest.param(dict.fromkeys(STOCK, (2, "0.02")) | {"A": (1, "0.02"), "A2": (5, "0.02")}, 2, id="prices / 100"),
        pytest.param({"B": 1}, 4, id="cut short"),
    ],
)
def test_a_shared_products_sale_leaves_snapcaster_whole_while_an_export_is_stopped(
    watch, pool, snap, stopped_export, left
):
    pool.export(STOCK | {"A2": 5})
    watching = watch(snap)
    pool.export(stopped_export)
    watching.settle()
    assert "The guard stopped" in watching.beat(snap).problem
    pool.vendor.sell({"101": 4})
    watching.settle(30)
    assert snap.listed.get("A", 0) + snap.listed["A2"] == left


def test_a_new_export_is_synced_with_its_prices_once_it_has_stood_still(watch, pool, snap):
    watching = watch(snap)
    pool.export(STOCK | {"A": (2, "2.50")})
    watching.step(0.5)
    assert snap.sent == []
    watching.settle()
    assert snap.sent == [("bulk", ["A"])]
    assert snap.vendor.listings["A"]["priceCents"] == 250
    assert pool.vendor.on_sale()["101"] == 2


def test_an_export_that_was_synced_is_not_read_again_by_the_next_run(watch, snap):
    snapshots = snap.table("snapshots")
    watch(snap)
    assert snap.table("snapshots") == snapshots


def test_a_new_export_is_synced_although_a_fast_clock_has_dated_the_last_sync(watch, pool, snap):
    snap.clock.time += timedelta(hours=3)
    snap.sync()
    snap.clock.time -= timedelta(hours=3)
    watching = watch(snap)
    pool.export(STOCK | {"A": 2})
    watching.settle()
    assert snap.listed["A"] == 2


def test_a_new_watcher_reads_the_orders_before_it_syncs_an_export_that_came_meanwhile(pool, snap):
    snap.clock.advance(hours=1)
    pool.export(STOCK | {"A": 2})
    snap.clock.advance(minutes=1)
    snap.vendor.writes.clear()
    watching = Watching(snap)
    watching.watcher.beat()
    # The threads that read the orders are still waiting for their answers.
    for loop in watching.watcher.loops:
        if isinstance(loop, ExportLoop):
            watching.watcher.step(loop)
    watching.settle()
    watching.close()
    assert snap.sent == [("bulk", ["A"])]


@pytest.mark.parametrize("broken", ["cut", "not a table", "missing"])
def test_with_a_broken_export_only_sold_cards_come_off_and_each_run_says_so(watch, pool, snap, broken):
    watching = watch(snap)
    pool.export({"A": 3, "B": 1})
    if broken == "not a table":
        pool.export_path.write_text("<html>Sign in</html>")
        os.utime(pool.export_path, (pool.clock.now().timestamp(),) * 2)
    elif broken == "missing":
        pool.export_path.unlink()
    watching.settle()
    pool.vendor.sell({"102": 1})
    watching.settle(60)
    assert snap.listed == {sku: 3 if sku == "A" else 1 for sku in STOCK if sku != "B"}
    since = watching.beat(snap).behind_since
    assert watching.beat(snap).problem

    watching = watch(snap)
    assert watching.beat(snap).behind_since == since

    pool.export(STOCK | {"A": 4})
    watching.settle(30)
    assert snap.listed["A"] == 4
    assert watching.beat(snap).problem is None


def test_an_export_whose_push_met_an_outage_goes_out_afterwards(watch, pool, snap):
    watching = watch(snap)
    snap.vendor.inject(Fault("status", path="/listings", status=503, times=None))
    pool.export(STOCK | {"A": (2, "2.50")})
    watching.settle()
    watching.close()
    snap.vendor.clear_faults()
    watch(snap)
    assert snap.vendor.listings["A"]["priceCents"] == 250


def test_from_an_export_that_is_too_old_cards_only_come_off(watch, pool, snap):
    watching = watch(snap)
    order = snap.vendor.sell({"B": 1})
    watching.settle(3 * 86400)
    assert "102" not in pool.vendor.on_sale()
    snap.vendor.cancel(order)
    watching.settle()
    assert "102" not in pool.vendor.on_sale()


def test_a_row_that_sold_twice_takes_the_cards_other_row_off_snapcaster_until_an_order_ends(watch, pool, snap):
    pool.details["B2"] = pool.details["B"]
    pool.export(STOCK | {"B2": 2})
    watching = watch(snap)
    pool.vendor.sell({"102": 1})
    pool.reconcile()
    order = snap.vendor.sell({"B": 1}, force=True)
    watching.settle()
    assert snap.listed["B2"] == 1
    snap.vendor.cancel(order)
    watching.settle()
    assert snap.listed["B2"] == 2


def test_a_count_below_zero_comes_off_the_cards_other_row_until_the_till_is_put_right(watch, pool, snap):
    pool.details["B2"] = pool.details["B"]
    pool.export(STOCK | {"B2": 2})
    watching = watch(snap)
    pool.export(STOCK | {"B": -1, "B2": 2})
    watching.settle()
    assert snap.listed["B2"] == 1
    assert pool.vendor.on_sale()["102"] == 1
    pool.export(STOCK | {"B": 0, "B2": 2})
    watching.settle()
    assert snap.listed["B2"] == 2
    assert pool.vendor.on_sale()["102"] == 2


def test_an_older_export_never_comes_back_after_a_stop_that_sent_nothing(world, watch, pool, snap):
    backup = world.backup()
    in_cents = {"A": (2, "200.00"), "B": (1, "200.00"), **cards(30, price="200.00")}
    pool.export(in_cents)
    watch(snap).settle()
    assert snap.listed["A"] == 2
    world.restore(backup)
    # While the file is still being written, the audit goes by the export that the backup knows.
    pool.export(in_cents)
    watching = Watching(snap)
    watching.step(0.1)
    watching.settle()
    # The end of an outage has every listing planned again.
    pool.vendor.inject(Fault("status", path="/orders", status=403, seconds=15 * 60))
    for _ in range(30):
        watching.step(60)
    watching.close()
    assert snap.listed["A"] == 2
    assert pool.vendor.on_sale()["101"] == 2


def test_the_sales_in_a_stopped_export_come_off_once_the_marketplace_is_back(watch, pool, snap):
    watching = watch(snap)
    # The outage begins after the orders have been read.
    snap.vendor.inject(Fault("status", status=503, path="/listings", times=None))
    pool.export({"A": (3, "200.00"), **cards(30, price="200.00")})
    watching.settle()
    snap.vendor.inject(Fault("status", status=503, times=None))
    watching.settle(120)
    assert "B" in snap.listed

    snap.vendor.clear_faults()
    watching.settle(120)
    assert "B" not in snap.listed
    assert snap.vendor.listings["A"]["priceCents"] == 200


def test_the_cards_of_an_unreadable_order_leave_the_other_marketplace_until_it_can_be_read(watch, pool, snap):
    watching = watch(snap)
    snap.vendor.sell({"B": 1})
    watching.settle()
    order = snap.vendor.orders[snap.vendor.sell({"A": 1})]
    snap.vendor.put_order(order | {"totalCents": "lots"})
    watching.settle()
    assert "101" not in pool.vendor.on_sale()
    snap.vendor.put_order(order)
    watching.settle()
    assert pool.vendor.on_sale()["101"] == 2
