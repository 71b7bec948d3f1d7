"""A Shopify shop's newest snapshot stays right through wrong clocks, restores and upgrades."""

from contextlib import suppress
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from cardsync.commands.write_back import write_back
from cardsync.errors import RetryLater
from cardsync.ledger import tables
from cardsync.stock.review import review_stock
from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST
from tests.watch.snapshot.shop import Shop

pytestmark = pytest.mark.services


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


def test_a_bulk_read_during_which_the_clock_was_behind_brings_no_sold_card_back(shop, shopify):
    shopify.bulk_seconds = 120
    with pytest.raises(RetryLater):
        shop.read_whole("night")
    shop.clock.sleep(120)
    shop.clock.error = timedelta(minutes=-10)
    shopify.move("B", -1)
    shop.watch(1)
    shop.clock.error = timedelta(0)
    with suppress(RetryLater):
        shop.read_whole("night")
    assert shop.stock == {"A": 3}


@pytest.mark.parametrize(("is_cancelled", "left"), [(False, 2), (True, 3)])
def test_a_write_back_that_a_fast_clock_dated_counts_once(shop, is_cancelled, left):
    order = shop.seller.vendor.sell({"A": 1})
    if is_cancelled:
        shop.seller.reconcile()
        shop.watch(1)
        shop.seller.vendor.cancel(order)
    shop.seller.read_orders()
    shop.clock.error = timedelta(hours=5)
    with shop.job() as job:
        write_back(job)
    shop.watch(1)
    shop.clock.error = timedelta(0)
    shop.watch(5)
    assert shop.stock["A"] == left
    assert shop.for_sale("A") == left


def test_a_write_back_during_which_the_clock_is_set_back_is_no_oversell(shop, shopify):
    def set_the_clock_back():
        shop.clock.error = timedelta(minutes=-10)

    shop.clock.sleep(3600)
    shop.watch(1)
    shop.seller.vendor.sell({"B": 1})
    shop.seller.read_orders()
    shopify.inject(Fault("pass", path=ADJUST, then=set_the_clock_back))
    with shop.job() as job:
        write_back(job)
    shop.watch(5)
    with shop.job() as job:
        review_stock(job)
    assert "B" not in shop.stock
    assert shop.seller.findings == set()


def test_a_query_is_newer_than_what_a_fast_clock_dated(world):
    query = {"sql": "select 'A' as sku, 'Opt' as name, 3 as quantity, '2.00' as price", "connection": "till"}
    shop = Shop(world, world.account("shop", "snapcaster", inventory=query))
    shop.seller.connections = SimpleNamespace(engine=lambda _: sa.create_engine("sqlite://"))
    shop.clock.error = timedelta(hours=5)
    shop.read_whole()
    shop.clock.error = timedelta(0)
    assert shop.read_whole() == shop.stores.snapshots.latest(["shop"], only_accepted=False)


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
