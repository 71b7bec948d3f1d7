"""The loops that read orders, without the rest of the watcher."""

import threading
from datetime import timedelta
from functools import partial

import pytest
import sqlalchemy as sa

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.webhooks import WebhookEvent
from cardsync.watch.orders import NewOrderLoop, OldOrderLoop
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services


class Polling:
    """The order loops of some accounts, each stepped at its own interval."""

    def __init__(self, *sellers):
        self.clock = sellers[0].clock
        self.loops = []
        for seller in sellers:
            open_job = partial(seller.job, "watch")
            is_mana_pool = seller.account.vendor == "manapool"
            self.loops.append(NewOrderLoop(open_job, self.clock, has_webhook=is_mana_pool))
            if is_mana_pool:
                self.loops.append(OldOrderLoop(open_job, self.clock))
        self.tenths = 0

    def run(self, seconds):
        for _ in range(round(seconds * 10)):
            for loop in self.loops:
                if self.tenths % round(loop.interval * 10) == 0:
                    loop.step()
            self.tenths += 1
            self.clock.advance(seconds=0.1)


@pytest.fixture
def poll():
    started = []

    def poll(*sellers):
        started.append(Polling(*sellers))
        started[-1].run(1)
        return started[-1]

    yield poll
    for polling in started:
        for loop in polling.loops:
            loop.close()


@pytest.fixture
def pool(world):
    seller = world.account("pool", "manapool")
    seller.details = {"A": {"tcgplayer_sku": 101}, "B": {"tcgplayer_sku": 102}}
    return seller


@pytest.fixture
def snap(world, pool):
    seller = world.second_marketplace("snap", beside=pool)
    pool.export({"A": 500, "B": 3})
    pool.sync()
    seller.sync()
    world.clock.advance(minutes=2)
    return seller


def sell(seller, sku="B"):
    return seller.vendor.sell({str(seller.details[sku]["tcgplayer_sku"]) if seller.details else sku: 1})


def held(seller, order_id):
    holds = Stores(seller.world.ledger, seller.name).stock.of_orders([order_id]).get(order_id, [])
    return sum(hold.units for hold in holds)


def announce(pool, order_id):
    Stores(pool.world.ledger, "pool").webhooks.add(WebhookEvent("e1", "order_created", order_id), pool.clock.now())


def test_snapcaster_is_asked_every_two_seconds_and_holds_follow_its_orders(poll, snap):
    polling = poll(snap)
    snap.vendor.requests.clear()
    order_id = sell(snap)
    polling.run(2)
    assert held(snap, order_id) == 1
    snap.vendor.cancel(order_id)
    polling.run(2)
    assert held(snap, order_id) == 0
    polling.run(296)
    assert len(snap.vendor.requests) == 150


def test_a_snapcaster_order_that_shows_late_is_found_by_the_next_poll(poll, snap):
    polling = poll(snap)
    order_id = snap.vendor.sell({"B": 1}, at=snap.clock.now() - timedelta(minutes=55))
    polling.run(2)
    assert held(snap, order_id) == 1


def test_a_busy_hour_at_snapcaster_makes_no_poll_longer_and_starts_no_thread(poll, snap, monkeypatch):
    for _ in range(250):
        sell(snap, "A")
    snap.clock.advance(minutes=10)
    starters = []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda it: (starters.append(threading.current_thread()), start(it)))
    polling = poll(snap)
    snap.vendor.requests.clear()
    polling.run(20)
    assert len(snap.orders) == 250
    assert len(snap.vendor.requests) == 10
    assert threading.current_thread() not in starters


def test_a_sale_is_held_within_thirty_seconds_while_a_hundred_shipments_are_read(poll, pool, snap):
    parcels = [sell(pool, "A") for _ in range(100)]
    pool.reconcile()
    pool.clock.advance(minutes=2)
    for order_id in parcels:
        pool.vendor.ship(order_id)
    polling = poll(pool)
    order_id = sell(pool)
    sold_at = pool.clock.now()
    polling.run(30)
    assert held(pool, order_id) == 1
    assert pool.clock.now() - sold_at == timedelta(seconds=30)
    polling.run(1000)
    assert list(pool.orders.values()).count("shipped") == 100


def test_a_refund_of_an_old_order_is_read_within_five_minutes(poll, pool, snap):
    order_id = sell(pool)
    pool.reconcile()
    pool.clock.advance(days=3)
    polling = poll(pool)
    pool.vendor.refund(order_id)
    polling.run(300)
    assert pool.findings == {("restock_undecided", order_id)}


def test_an_order_that_a_webhook_names_is_held_within_a_second_and_without_a_list(poll, pool, snap):
    polling = poll(pool)
    pool.vendor.requests.clear()
    order_id = sell(pool)
    announce(pool, order_id)
    polling.run(1)
    assert held(pool, order_id) == 1
    assert [request.path for request in pool.vendor.requests] == [f"/seller/orders/{order_id}"]


def test_an_order_that_a_webhook_names_goes_ahead_of_a_list_that_is_due(poll, pool, snap):
    order_id = sell(pool)
    announce(pool, order_id)
    pool.vendor.requests.clear()
    poll(pool)
    assert pool.vendor.requests[0].path == f"/seller/orders/{order_id}"


@pytest.mark.parametrize("failing", [False, True], ids=["working", "failing"])
@pytest.mark.parametrize("ahead", [timedelta(minutes=10), timedelta(hours=5)], ids=str)
@pytest.mark.parametrize(("name", "seconds"), [("snap", 2), ("pool", 30)])
def test_polling_goes_on_after_a_clock_that_was_ahead_is_set_right(poll, world, snap, name, seconds, ahead, failing):
    seller = world.sellers[name]
    polling = poll(seller)
    world.clock.time += ahead
    sell(seller)
    polling.run(40)
    if failing:
        seller.vendor.inject(Fault("status", path="/orders", status=503, times=None))
        polling.run(40)
        seller.vendor.clear_faults()
    world.clock.time -= ahead
    polling.run(70)
    order_id = sell(seller)
    polling.run(seconds)
    assert held(seller, order_id) == 1


def test_polling_goes_on_after_a_clock_that_was_ahead_only_while_a_poll_failed(world, poll, snap):
    def jump_ahead():
        world.clock.time += timedelta(hours=5)

    polling = poll(snap)
    [loop] = polling.loops
    snap.vendor.inject(Fault("status", path="/orders", status=400, then=jump_ahead))
    world.clock.advance(seconds=2)
    loop.step()
    assert loop.problem
    world.clock.time -= timedelta(hours=5)
    polling.run(10)
    assert loop.problem is None


def test_an_order_that_a_restored_ledger_lacks_is_stored_again(poll, world, snap):
    polling = poll(snap)
    backup = world.backup()
    order_id = sell(snap)
    polling.run(2)
    world.restore(backup)
    polling.run(12)
    assert held(snap, order_id) == 1


def test_an_order_without_skus_is_a_problem_until_it_can_be_read_and_polling_goes_on(poll, snap):
    polling = poll(snap)
    sell(snap)
    polling.run(2)
    order = snap.vendor.orders[sell(snap)]
    snap.vendor.put_order(order | {"lines": None})
    polling.run(600)
    assert "Not even the SKUs" in polling.loops[0].problem
    later = sell(snap)
    polling.run(2)
    assert held(snap, later) == 1
    snap.vendor.put_order(order)
    polling.run(2)
    assert polling.loops[0].problem is None


@pytest.mark.parametrize("second", ["manapool", "snapcaster"])
def test_two_idle_accounts_take_under_two_transactions_a_second(poll, world, pool, snap, second):
    other = pool
    if second == "snapcaster":
        other = world.second_marketplace("other", beside=snap, pricing={"currency": "CAD"})
        other.sync()
    for seller in (snap, other):
        for _ in range(5):
            sell(seller, "A")
    polling = poll(snap, other)
    polling.run(60)
    checkouts = []
    sa.event.listen(world.ledger.engine, "checkout", lambda *_: checkouts.append(1))
    polling.run(600)
    assert len(checkouts) < 2 * 600
