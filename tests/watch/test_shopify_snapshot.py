"""The newest snapshot of a watched Shopify shop is its shelf. Only the loops that keep it so take steps here."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from cardsync.commands.write_back import write_back
from cardsync.errors import RetryLater
from cardsync.ledger import tables
from cardsync.ledger.stores import Stores
from cardsync.shopify.source import open_shop
from cardsync.stock import write_backs
from cardsync.stock.holds import held_units
from cardsync.stock.snapshots import take_snapshot
from cardsync.watch.shopify import BulkReadLoop, PatchLoop
from cardsync_sandbox import Fault
from tests.shopify.sellers import add_seller

pytestmark = pytest.mark.services
MANY = [f"M{number:03}" for number in range(600)]


class OurClock:
    """cardsync's clock, which can be wrong while Shopify's is right."""

    def __init__(self, right):
        self.right, self.error = right, timedelta(0)

    def now(self):
        return self.right.now() + self.error

    def sleep(self, seconds):
        self.right.sleep(seconds)


class Shop:
    def __init__(self, world, seller):
        self.world, self.seller, self.clock = world, seller, OurClock(world.clock)
        self.stores, self.loops = Stores(world.ledger, "shop"), []

    @contextmanager
    def job(self, run_id=None):
        with self.seller.job(run_id) as job:
            yield replace(job, clock=self.clock)

    def read_whole(self, run_id=None):
        with self.job(run_id) as job:
            return take_snapshot(job)

    def stop(self):
        for loop in self.loops:
            loop.close()
        self.loops = []

    def watch(self, seconds):
        if not self.loops:
            patches = PatchLoop(self.job, self.clock)
            self.loops = [patches, BulkReadLoop(self.job, self.clock, patches)]
        until = self.world.clock.now() + timedelta(seconds=seconds)
        while self.world.clock.now() < until:
            self.clock.sleep(0.5)
            for loop in self.loops:
                loop.step()
                assert loop.problem is None

    def wait(self, seconds):
        """Watch for that long, with few steps."""
        for _ in range(seconds // 10):
            self.clock.sleep(9)
            self.watch(1)

    @property
    def newest(self):
        return self.stores.snapshots.latest(list(self.world.sellers))

    def column(self, name):
        rows = self.world.files.read_frame(self.newest.path)
        return dict(zip(rows["sku"], rows[name], strict=True))

    @property
    def stock(self):
        return {sku: units for sku, units in self.column("quantity").items() if units}

    def for_sale(self, sku):
        holds = self.stores.stock.open_since(["shop"], self.newest.first_seen_at)
        return self.stock.get(sku, 0) - sum(held_units(each, self.newest.made) for each in holds if each.sku == sku)

    def sell_and_write_back(self, sku):
        self.seller.vendor.sell({sku: 1}, force=True)
        self.seller.read_orders()
        self.seller.write_back()

    def alerts(self):
        return [alert.subject for alert in self.world.alerts() if "changed at once" in alert.subject]


@pytest.fixture
def open_a_shop(world, shopify):
    """Three of A, one of B and one of each of some others, read an hour ago by the first of two accounts."""
    opened = []

    def open_a_shop(others=()):
        shopify.bucket = 1000
        for sku, units in {"A": 3, "B": 1, **dict.fromkeys(others, 1)}.items():
            shopify.add_variant(sku, units)
        world.clock.advance(hours=1)
        source = {"shopify": "shopify", "write_back": True, "watch": True}
        sellers = [add_seller(world, name, source) for name in ("shop", "other")]
        opened.append(Shop(world, sellers[0]))
        sellers[0].sync()
        world.clock.advance(hours=1)
        opened[-1].watch(2)
        return opened[-1]

    yield open_a_shop
    for each in opened:
        each.stop()


@pytest.fixture
def shop(open_a_shop):
    return open_a_shop()


def variant(shopify, sku):
    return next(each for each in shopify.variants.values() if each.sku == sku)


def on_the_shelf(shopify):
    return {sku: units for sku, units in shopify.available.items() if units}


def test_nothing_is_asked_before_the_first_snapshot(world, shopify):
    shop = Shop(world, add_seller(world, "shop", {"shopify": "shopify", "watch": True}))
    shop.watch(10)
    shop.stop()
    assert shopify.requests == []


def test_a_counter_sale_is_stored_at_the_next_step(shop, shopify):
    shopify.move("B", -1)
    shop.watch(0.5)
    assert shop.stock == {"A": 3}
    assert len(shopify.bulk.operations) == 1


def test_a_sale_is_stored_once(shop, shopify):
    shopify.move("A", -1)
    shop.wait(200)
    assert len(shop.seller.table("snapshots")) == 2


def test_two_sales_in_one_second_are_both_stored(shop, shopify):
    for left in 2, 1, 0:
        shopify.move("A", -1)
        shop.watch(0.5)
        assert shop.stock.get("A", 0) == left


def test_a_second_variant_of_a_sku_is_added_to_the_first(shop, shopify):
    shopify.add_variant("A", 4)
    shop.watch(0.5)
    assert shop.stock == {"A": 7, "B": 1}


def test_a_level_that_names_no_variant_is_found_by_its_sku(shop, shopify, monkeypatch):
    item_node = shopify._item_node
    monkeypatch.setattr(shopify, "_item_node", lambda variant: item_node(variant) | {"variants": None})
    shopify.move("B", -1)
    shop.watch(0.5)
    assert shop.stock == {"A": 3}


def test_a_level_that_the_search_shows_a_minute_late_is_found(shop, shopify, clock):
    sold_at = clock.now()
    shop.wait(70)
    shopify.move("B", -1)
    variant(shopify, "B").levels["Main Street"].updated_at = sold_at
    shop.wait(40)
    assert shop.stock == {"A": 3}


@pytest.mark.parametrize(
    ("change", "stock"),
    [
        (lambda shopify: variant(shopify, "B").product.update(status="DRAFT"), {"A": 3}),
        (lambda shopify: variant(shopify, "B").product.update(publishedAt=None), {"A": 3}),
        (lambda shopify: setattr(variant(shopify, "B"), "sku", "B2"), {"A": 3, "B2": 1}),
        (lambda shopify: shopify.variants.pop(variant(shopify, "B").number), {"A": 3}),
    ],
    ids=["draft", "unpublished", "renamed", "deleted"],
)
def test_a_change_to_a_product_is_stored_within_a_minute(shop, shopify, change, stock):
    change(shopify)
    shop.wait(40)
    assert shop.stock == stock
    assert len(shopify.bulk.operations) == 1


def test_a_new_price_is_stored_within_a_minute(shop, shopify):
    shopify.set_price("A", "50.00")
    shop.wait(40)
    assert shop.column("price_cents") == {"A": 5000, "B": 200}


def test_a_mass_repricing_gets_one_bulk_read(open_a_shop, shopify):
    shop = open_a_shop(MANY)
    for sku in MANY:
        shopify.set_price(sku, "3.00")
    shop.wait(100)
    assert shop.column("price_cents") == {"A": 200, "B": 200, **dict.fromkeys(MANY, 300)}
    assert len(shopify.bulk.operations) == 2


@pytest.mark.parametrize("changed", [150, 600])
def test_no_sale_waits_for_a_stock_count(open_a_shop, shopify, clock, changed):
    shop = open_a_shop(MANY)
    shopify.bulk_seconds = 20
    shopify.move("A", 20)
    shop.watch(5)
    for sku in MANY[:changed]:
        shopify.move(sku, 1)
    for left in range(22, 7, -1):
        shop.watch(2)
        shopify.move("A", -1)
        sold_at = clock.now()
        shop.watch(0.5)
        assert shop.stock["A"] == left
        assert clock.now() - sold_at < timedelta(seconds=1)
    shop.watch(10)
    assert shop.stock == on_the_shelf(shopify)
    assert shopify.throttled == 0
    assert len(shopify.bulk.operations) == (1 if changed == 150 else 2)


def test_a_sale_in_the_second_after_a_stock_count_does_not_wait_for_its_levels(open_a_shop, shopify, clock):
    shop = open_a_shop([*MANY, "LAST"])
    shopify.bulk_seconds = 120
    shop.watch(5)
    for sku in MANY:
        shopify.move(sku, 1)
    clock.sleep(1)
    shopify.move("LAST", -1)
    shop.watch(3)
    assert "LAST" not in shop.stock


@pytest.mark.parametrize("watcher", ["was down", "is running"])
def test_a_sale_among_hundreds_of_other_changes_does_not_wait_for_the_bulk_read(open_a_shop, shopify, watcher):
    shop = open_a_shop(MANY[:400])
    shopify.add_variant("LAST", 3)
    shop.read_whole()
    shop.wait(10)
    shopify.bulk_seconds = 600
    if watcher == "was down":
        shop.stop()
    for sku in MANY[:400]:
        shopify.move(sku, 1)
        shopify.set_price(sku, "3.00")
    shopify.move("LAST", -1)
    shop.clock.sleep(60 if watcher == "was down" else 0)
    shop.watch(25)
    assert shop.stock["LAST"] == 2
    assert shopify.throttled == 0


def test_a_sale_that_the_search_shows_late_does_not_wait_for_a_repricings_bulk_read(open_a_shop, shopify, clock):
    shop = open_a_shop(MANY[:300])
    shopify.bulk_seconds = 600
    sold_at = clock.now()
    for sku in MANY[:300]:
        shopify.set_price(sku, "3.00")
    shop.wait(70)
    assert len(shopify.bulk.operations) == 2
    shopify.move("A", -1)
    variant(shopify, "A").levels["Main Street"].updated_at = sold_at
    shop.wait(40)
    assert shop.stock["A"] == 2


def test_a_sale_that_a_walk_finds_first_does_not_wait_for_points(open_a_shop, shopify):
    shop = open_a_shop(MANY[:150])
    for sku in MANY[:150]:
        shopify.move(sku, 1)
    shop.watch(0.5)
    shop.clock.sleep(1)
    page = shopify._page

    def sell_after_the_poll(nodes, first, after):
        shopify._page = page
        shopify.move("A", -1)
        return page(nodes, first, after)

    shopify._page = sell_after_the_poll
    shop.watch(1)
    assert shop.stock["A"] == 2


def test_a_sale_of_twenty_cards_is_stored_within_two_seconds(open_a_shop, shopify):
    shop = open_a_shop(MANY[:20])
    for sku in MANY[:20]:
        shopify.move(sku, -1)
    shop.watch(2)
    assert shop.stock == {"A": 3, "B": 1}


@contextmanager
def nightly_read(shop, shopify, run_id="night"):
    """A bulk read that has passed every row before the block, and is stored after it."""
    shopify.bulk_seconds = 600
    with pytest.raises(RetryLater):
        shop.read_whole(run_id)
    shop.clock.sleep(600)
    shopify.bulk.poll(f"gid://shopify/BulkOperation/{max(shopify.bulk.operations)}")
    shopify.bulk_seconds = 0
    yield
    assert shop.read_whole(run_id) == shop.newest


def test_a_bulk_read_undoes_nothing_that_was_patched_while_it_ran(shop, shopify):
    shopify.add_variant("GONE", 1)
    shopify.add_variant("OLD", 1)
    with nightly_read(shop, shopify):
        shop.watch(2)
        shopify.move("B", -1)
        shopify.add_variant("NEW", 2)
        variant(shopify, "OLD").sku = "RENAMED"
        del shopify.variants[variant(shopify, "GONE").number]
        shop.wait(40)
    assert shop.stock == {"A": 3, "NEW": 2, "RENAMED": 1}


def test_a_bulk_read_that_saw_a_product_before_it_was_made_again_repeats_no_sale(shop, shopify):
    with nightly_read(shop, shopify):
        del shopify.variants[variant(shopify, "A").number]
        shopify.add_variant("A", 3)
        shop.watch(2)
        shop.sell_and_write_back("A")
    shop.seller.write_back()
    assert shopify.available["A"] == 2


def test_a_bulk_read_that_ends_after_a_later_one_undoes_nothing(shop, shopify):
    with nightly_read(shop, shopify):
        shopify.move("B", -1)
        shop.read_whole()
    assert shop.stock == {"A": 3}


@pytest.mark.parametrize("patched_afterwards", [True, False])
def test_a_write_back_during_a_bulk_read_counts_once(shop, shopify, patched_afterwards):
    with nightly_read(shop, shopify):
        shopify.move("B", -1)
        shop.watch(0.5)
        shop.sell_and_write_back("A")
        shop.watch(5 if patched_afterwards else 0)
    assert shop.for_sale("A") == 2


def test_a_patch_that_shows_a_write_back_before_it_is_booked_counts_it_once(shop, shopify, monkeypatch):
    bookings = []
    with monkeypatch.context() as patched:
        patched.setattr(write_backs, "book", lambda *arguments: bookings.append(arguments))
        shop.sell_and_write_back("A")
    assert shopify.available["A"] == 2
    shop.clock.sleep(0.5)

    # The write-back's own thread gets on while the patch's waits.
    monkeypatch.setattr(shop.clock, "sleep", lambda seconds: write_backs.book(*bookings[0]))
    shop.loops[0].step()
    assert shop.for_sale("A") == 2


@pytest.mark.parametrize("during_a_bulk_read", [False, True])
def test_a_cancelled_card_stays_on_sale_while_its_write_back_gets_under_way(shop, shopify, during_a_bulk_read):
    order = shop.seller.vendor.sell({"A": 1})
    shop.seller.reconcile()
    shop.watch(2)
    shop.seller.vendor.cancel(order)
    shop.seller.read_orders()

    def sell_another_card():
        shopify.move("B", -1)
        shop.watch(1)

    # The counter is busy while the write-back asks Shopify where the card is kept.
    shopify.inject(Fault("status", path="#nodes", status=503, then=sell_another_card))
    with nightly_read(shop, shopify) if during_a_bulk_read else nullcontext():
        shop.seller.write_back()
        assert shop.stock == {"A": 2}
        assert shop.for_sale("A") == 3
    shop.watch(5)
    assert shop.for_sale("A") == 3


def test_a_write_back_that_the_search_never_shows_is_read_before_its_hold_ends(shop, shopify, clock):
    shop.sell_and_write_back("A")
    variant(shopify, "A").levels["Main Street"].updated_at = clock.now().replace(year=2020)
    shop.watch(5)
    assert shop.stock["A"] == 2
    assert shop.for_sale("A") == 2


def test_a_patch_that_another_run_overtakes_is_made_again(shop, shopify):
    def read_whole():
        shopify.add_variant("NEW", 1)
        shop.read_whole()

    shopify.inject(Fault("status", path="#nodes", status=503, then=read_whole))
    shopify.move("B", -1)
    shop.watch(0.5)
    assert shop.stock == {"A": 3, "NEW": 1}


@pytest.mark.parametrize("legacy", [False, True])
def test_a_new_location_is_read_within_a_minute(shop, shopify, legacy):
    shopify.add_location("Mall", legacy=legacy)
    shopify.move("A", -3)
    shopify.move("A", 3, "Mall")
    shop.wait(40)
    assert shop.stock == {"A": 3, "B": 1}
    shopify.move("A", -1, "Mall")
    shop.watch(0.5)
    assert shop.stock == {"A": 2, "B": 1}


def test_a_card_that_moves_to_a_new_location_is_never_lowered_and_its_sale_there_is_seen_at_once(shop, shopify):
    shopify.add_location("Mall")
    shopify.move("A", -3)
    shopify.move("A", 3, "Mall")
    shop.watch(0.5)
    assert shop.stock == {"A": 3, "B": 1}
    shopify.move("A", -1, "Mall")
    shop.watch(0.5)
    assert shop.stock == {"A": 2, "B": 1}


def test_a_sale_takes_one_request_beside_the_poll(shop, shopify):
    shopify.requests.clear()
    shopify.move("A", -1)
    shop.watch(0.5)
    assert len(shopify.requests) == 2


def test_a_sale_is_taken_from_a_location_that_is_newer_than_the_client(shop, shopify):
    with shop.job() as job, open_shop(job.account.inventory, job.connections, job.clock) as client:
        assert len(client.locations) == 1
        shopify.add_location("Mall")
        shopify.move("B", -1)
        shopify.move("B", 1, "Mall")
        shop.seller.vendor.sell({"B": 1})
        shop.seller.read_orders()
        write_back(job, client)
    assert shopify.levels["B"] == {"Main Street": 0, "Mall": 0}
    assert shop.seller.findings == set()


@pytest.mark.parametrize("ahead", [timedelta(hours=5), timedelta(minutes=10)])
@pytest.mark.parametrize("shopify_too", [False, True])
def test_polling_goes_on_after_the_clock_is_set_back(shop, shopify, clock, ahead, shopify_too):
    def shift(by):
        if shopify_too:
            clock.time += by
        else:
            shop.clock.error += by

    shift(ahead)
    shopify.move("A", -1)
    shop.watch(5)
    shift(-ahead)
    shopify.move("B", -1)
    shop.watch(2)
    assert shop.stock == {"A": 2}
    shopify.move("A", -1)
    shop.watch(0.5)
    assert shop.stock == {"A": 1}


def test_a_read_is_newer_than_what_a_fast_clock_dated(shop, shopify):
    shop.clock.error = timedelta(hours=5)
    shopify.move("A", -1)
    shop.watch(1)
    shop.clock.error = timedelta(0)
    shopify.move("A", -1)
    assert shop.read_whole() == shop.newest
    assert shop.stock["A"] == 1


def test_a_query_is_newer_than_what_a_fast_clock_dated(world):
    query = {"sql": "select 'A' as sku, 'Opt' as name, 3 as quantity, '2.00' as price", "connection": "till"}
    shop = Shop(world, world.account("shop", "snapcaster", inventory=query))
    shop.seller.connections = SimpleNamespace(engine=lambda _: sa.create_engine("sqlite://"))
    shop.clock.error = timedelta(hours=5)
    shop.read_whole()
    shop.clock.error = timedelta(0)
    assert shop.read_whole() == shop.stores.snapshots.latest(["shop"], accepted=False)


def test_a_snapshot_from_the_future_ends_no_hold(shop):
    shop.clock.error = timedelta(hours=5)
    shop.read_whole()
    shop.clock.error = timedelta(0)
    shop.sell_and_write_back("B")
    assert shop.for_sale("B") == 0


def test_a_new_watcher_catches_up_without_a_bulk_read(shop, shopify, clock):
    shop.stop()
    shopify.move("B", -1)
    shopify.set_price("A", "9.00")
    clock.advance(hours=3)
    shop.watch(1)
    assert shop.stock == {"A": 3}
    assert shop.column("price_cents")["A"] == 900
    assert len(shopify.bulk.operations) == 1


@pytest.mark.parametrize("file_is_gone", [False, True])
def test_a_restored_ledger_is_caught_up(shop, shopify, world, file_is_gone):
    backup, old = world.backup(), shop.newest
    shopify.move("B", -1)
    shop.wait(300)
    world.restore(backup)
    if file_is_gone:
        world.files.delete(old.path)
    shop.watch(6)
    assert shop.stock == {"A": 3}


def test_a_snapshot_of_the_previous_format_is_patched_until_a_bulk_read_replaces_it(shop, shopify, world):
    shop.stop()
    path = shop.newest.variants_path
    world.files.write_frame(path, world.files.read_table(path, ["sku", "id"]))
    with world.ledger.write("shop") as db:
        db.execute(tables.snapshots.update().values(read_whole_at=None, checked_to=None))
    shopify.move("A", -1)
    world.clock.advance(hours=1)
    shopify.bulk_seconds = 20
    shop.watch(2)
    shopify.move("B", -1)
    shop.watch(0.5)
    assert "B" not in shop.stock
    shop.watch(20)
    assert shop.stock == {"A": 2}


@pytest.mark.parametrize("units", [-1, 1])
def test_a_mass_change_is_stored_and_told_once_for_all_accounts(open_a_shop, shopify, units):
    shop = open_a_shop(MANY[:200])
    for sku in MANY[:30]:
        if units > 0:
            shopify.add_variant(f"NEW-{sku}", 1)
        else:
            shopify.move(sku, -1)
    shop.watch(3)
    assert shop.stock == on_the_shelf(shopify)
    assert len(shop.alerts()) == 1
    shopify.move("A", -1)
    shop.watch(1)
    assert shop.alerts() == []

    shop.clock.sleep(16 * 60)
    shopify.move("A", -1)
    shop.watch(1)
    assert shop.seller.findings == set()


@pytest.mark.parametrize("read", ["watched", "nightly", "by a watcher that was stopped"])
def test_a_days_trade_is_no_mass_change(open_a_shop, shopify, read):
    shop = open_a_shop(MANY[:200])
    if read != "watched":
        shop.stop()
    for sku in MANY[:48]:
        shop.clock.sleep(15 * 60)
        shopify.move(sku, -1)
        if read == "watched":
            shop.watch(0.5)
    if read == "nightly":
        shop.read_whole()
    else:
        shop.watch(5)
    assert shop.stock == on_the_shelf(shopify)
    assert shop.seller.table("findings") == []


def test_a_shop_that_is_emptied_overnight_is_a_mass_change(open_a_shop, shopify):
    shop = open_a_shop(MANY[:200])
    for sku in MANY[:200]:
        shopify.move(sku, -1)
    shop.read_whole()
    assert len(shop.alerts()) == 1


def test_an_idle_minute_takes_few_transactions(shop, world):
    used = []
    sa.event.listen(world.ledger.engine, "checkout", lambda *_: used.append(1))
    shop.watch(60)
    assert len(used) <= 90
