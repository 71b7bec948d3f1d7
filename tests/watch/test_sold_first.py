"""A sold card waits for the request that is in flight, and for nothing else."""

from threading import Event

import pytest

from cardsync.ledger.stores import Stores
from cardsync.listings import rule_sources
from cardsync.watch.listings import ListingLoop
from cardsync.watch.orders import NewOrderLoop
from cardsync_sandbox import Fault
from tests.support.watching import Watching
from tests.support.world import cards

pytestmark = pytest.mark.services
STOCK = cards(300)
REPRICED = cards(300, price="2.20")
SOLD = "C00299"


@pytest.fixture
def pool(world):
    seller = world.account("pool", "manapool", api={"batch_size": 10})
    seller.details = {sku: {"tcgplayer_sku": number} for number, sku in enumerate(STOCK, 1000)}
    return seller


@pytest.fixture
def snap(world, pool):
    seller = world.second_marketplace("snap", beside=pool, api={"batch_size": 10})
    pool.export(STOCK)
    for each in pool, seller:
        each.sync()
    world.clock.advance(minutes=2)
    return seller


def only_reads_orders(watching):
    """Take a step of the loops that would run in other threads while a sync has the lease."""
    for loop in watching.watcher.loops:
        if isinstance(loop, NewOrderLoop):
            loop.step()
    watching.watcher.beat()


def test_a_sale_during_a_long_push_is_the_next_request(watch, world, pool, snap):
    other = world.second_marketplace("other", beside=snap)
    watching = watch(snap)

    def sell_elsewhere():
        other.vendor.list_by_hand(SOLD)
        other.vendor.sell({SOLD: 1})
        world.clock.sleep(2)
        only_reads_orders(watching)

    pool.export(REPRICED)
    snap.vendor.inject(Fault("pass", path="/bulk", skip=2, then=sell_elsewhere))
    snap.sync()
    assert snap.sent[3] == ("purge", [SOLD])
    assert len(snap.sent) == 31
    assert SOLD not in snap.listed


def test_a_sale_does_not_wait_for_the_pace_that_a_push_has_used_up(watch, world, pool, snap, monkeypatch):
    watching = watch(snap)
    clock, sleep, times = world.clock, world.clock.sleep, {}

    def sleep_beside_the_watcher(seconds):
        sleep(seconds)
        if "sold" not in times:
            snap.vendor.sell({SOLD: 1})
            times["sold"] = clock.now()
        if "1299" not in pool.vendor.on_sale():
            times.setdefault("off", clock.now())
        only_reads_orders(watching)

    pool.export(STOCK | cards(80, price="2.20"))
    plan = pool.plan()
    monkeypatch.setattr(clock, "sleep", sleep_beside_the_watcher)
    pool.push(plan)
    assert (times["off"] - times["sold"]).total_seconds() <= 3
    assert (clock.now() - times["off"]).total_seconds() > 30


def test_a_sale_does_not_wait_while_a_push_backs_off(watch, world, pool, snap, monkeypatch):
    other = world.second_marketplace("other", beside=snap)
    watching = watch(snap)
    sleep = world.clock.sleep

    def sleep_beside_the_watcher(seconds):
        sleep(seconds)
        only_reads_orders(watching)

    pool.export(STOCK | cards(5, price="2.20"))
    plan = snap.plan()
    other.vendor.list_by_hand(SOLD)
    snap.vendor.inject(Fault("status", path="/bulk", status=503, seconds=20, then=lambda: other.vendor.sell({SOLD: 1})))
    monkeypatch.setattr(world.clock, "sleep", sleep_beside_the_watcher)
    snap.push(plan)
    assert [kind for kind, _ in snap.sent] == ["bulk", "purge", "bulk"]


def test_sold_cards_go_ahead_of_a_mass_removal(world):
    shop = world.account("shop", "snapcaster")
    other = world.second_marketplace("other", beside=shop)
    shop.night(cards(700) | {"SOLD": 3})
    other.sync()
    other.vendor.sell({"SOLD": 1})
    shop.night({"SOLD": 3}, allow_mass_change=True)
    assert shop.sent[0] == ("bulk", ["SOLD"])


def test_a_vendor_that_hangs_as_the_watcher_begins_holds_up_no_other(world, shopify, stores):
    shop, other = stores
    world.clock.advance(minutes=10)
    watching = Watching(shop)
    [hanging, _] = [loop for loop in watching.watcher.loops if isinstance(loop, NewOrderLoop)]
    # A request that never returns keeps its loop from ever ending a step.
    hanging.step = lambda: None
    answering = other if hanging.job.name == "shop" else shop
    shopify.move("B", -1)
    shopify.move("A", 1)
    for _ in range(8):
        watching.step(0.5)
    watching.close()
    assert "B" not in answering.listed
    assert answering.listed["A"] == 3


def test_a_broken_rule_file_keeps_no_sold_card_on_sale(watch, world, shopify, stores):
    shop, other = stores
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nA,3.00\n")
    other.settings["pricing"] = {"overrides": {"path": str(prices)}}
    other.sync()
    watching = watch(shop)
    prices.write_text("sku,price\nA,tbd\n")
    shop.vendor.sell({"B": 1})
    shopify.move("A", -1)
    shopify.move("C00", 1)
    watching.step()
    assert "B" not in other.listed
    assert other.listed["A"] == 2
    assert other.vendor.listings["A"]["priceCents"] == 300
    assert "pricing.overrides" in watching.beat(other).problem

    prices.write_text("sku,price\nA,3.00\n")
    watching.settle(600)
    assert other.listed["C00"] == 3
    assert watching.beat(other).problem is None


def test_a_rule_file_that_is_mended_after_an_hour_is_noticed_within_a_minute(watch, world, shopify, stores):
    shop, other = stores
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nA,3.00\n")
    other.settings["pricing"] = {"overrides": {"path": str(prices)}}
    other.sync()
    watching = watch(shop)
    prices.write_text("sku,price\nA,tbd\n")
    shopify.move("A", -1)
    for _ in range(10):
        watching.step(600)
    assert "pricing.overrides" in watching.beat(other).problem

    prices.write_text("sku,price\nA,9.00\n")
    watching.settle(30)
    assert other.vendor.listings["A"]["priceCents"] == 900
    assert watching.beat(other).problem is None


@pytest.fixture
def hanging_rules(monkeypatch):
    """While it is clear, a read of the overrides hangs, as a query does behind a lock."""
    answers = Event()
    answers.set()
    read = rule_sources.overrides
    monkeypatch.setattr(rule_sources, "overrides", lambda *arguments: answers.wait() and read(*arguments))
    yield answers
    answers.set()


@pytest.mark.parametrize("hangs_from_the_start", [True, False])
def test_rules_that_hang_keep_no_sold_card_on_sale(watch, world, shopify, stores, hanging_rules, hangs_from_the_start):
    shop, other = stores
    prices = world.folder / "prices.csv"
    prices.write_text("sku,price\nA,3.00\n")
    other.settings["pricing"] = {"overrides": {"path": str(prices)}}
    other.sync()
    if hangs_from_the_start:
        hanging_rules.clear()
    watching = watch(shop)
    hanging_rules.clear()
    shopify.move("A", -1)
    watching.step()
    assert other.listed["A"] == 2
    assert other.vendor.listings["A"]["priceCents"] == 300


def test_an_audit_is_not_read_again_when_the_watcher_has_sent_since(watch, pool, snap):
    watching = watch(snap)
    snap.vendor.list_by_hand("C00000", quantity=9)
    pool.export(STOCK | {"C00001": (1, "2.10")})
    plan = snap.plan(full_resync=True)
    pool.vendor.sell({"1299": 1})
    pool.clock.sleep(30)
    only_reads_orders(watching)
    for loop in watching.watcher.loops:
        if isinstance(loop, ListingLoop):
            loop.step()
    assert SOLD not in snap.listed

    snap.vendor.requests.clear()
    snap.push(plan)
    assert [request.path for request in snap.vendor.requests if request.path.startswith("/listings")] == [
        "/listings/bulk"
    ]
    assert snap.listed["C00000"] == 1
    assert SOLD not in snap.listed
    assert Stores(pool.world.ledger, "snap").listings.baseline().audited_at >= plan.made_at
