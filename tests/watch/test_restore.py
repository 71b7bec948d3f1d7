"""The watcher of a Shopify shop, on a ledger that was restored from a backup."""

import pytest

from cardsync.watch.follow_ups import WriteBackLoop
from cardsync_sandbox import Fault
from tests.support.watching import Watching

pytestmark = pytest.mark.services


@pytest.fixture
def other(stores):
    return stores[1]


def test_after_a_restore_of_the_ledger_no_sale_is_deducted_twice_or_listed_again(watch, shopify, shop, other):
    backup = shop.world.backup()
    watching = watch(shop)
    shop.vendor.sell({"A": 1, "B": 1})
    watching.settle()
    shop.world.restore(backup)
    watch(shop).settle(600)
    assert shopify.available["A"] == 2
    assert other.listed["A"] == 2
    assert "B" not in other.listed


def test_after_a_restore_a_sale_waits_for_no_bulk_read_although_the_backups_snapshot_is_gone(shopify, shop, other):
    shop.clock.advance(hours=2)
    shopify.move("C00", -1)
    shop.sync()
    backup = shop.world.backup()
    newest = max(shop.table("snapshots"), key=lambda snapshot: snapshot.taken_at)
    shop.world.files.delete(newest.path)
    shop.clock.advance(hours=3)
    shop.world.restore(backup)

    shopify.bulk_seconds = 120
    shopify.move("B", -1)
    watching = Watching(shop)
    try:
        for _ in range(3):
            watching.step(1)
            assert shop.listed["C00"] == 1
        assert "B" not in shop.listed
    finally:
        watching.close()


def test_a_restored_ledger_calls_no_card_oversold_that_came_in_since_the_backup(shopify, shop, other):
    intake = [f"D{number:03}" for number in range(100)]
    for sku in intake:
        shopify.add_variant(sku, 0)
    shop.sync()
    backup = shop.world.backup()
    shop.clock.advance(hours=1)
    for sku in intake:
        shopify.move(sku, 1)
    shop.sync()
    shop.clock.advance(hours=3)
    shop.vendor.sell({intake[-1]: 1})
    shop.world.restore(backup)

    watching = Watching(shop)
    # The worker that died still has the lease on the write-backs.
    watching.watcher.loops = [loop for loop in watching.watcher.loops if not isinstance(loop, WriteBackLoop)]
    try:
        watching.settle()
    finally:
        watching.close()
    assert shop.table("findings", kind="oversold") == []


def test_a_restored_ledger_lists_no_card_again_that_sold_at_the_counter_since_the_backup(shopify, shop, other):
    sold = {f"D{number:03}" for number in range(100)}
    for sku in sorted(sold):
        shopify.add_variant(sku, 1)
    shop.sync()
    backup = shop.world.backup()
    shop.clock.advance(hours=1)
    for sku in sorted(sold):
        shopify.move(sku, -1)
    shop.sync()
    shop.clock.advance(hours=3)
    shop.world.restore(backup)

    # The restored snapshot is patched with this sale before the watcher has looked back to the backup.
    shopify.move("A", -1)
    shopify.move("B", 1)
    watching = Watching(shop)
    try:
        for _ in range(5):
            watching.step()
            assert sold.isdisjoint(shop.listed)
            assert sold.isdisjoint(other.listed)
        assert shop.listed["A"] == 2
        watching.settle()
        assert shop.listed["B"] == 2
    finally:
        watching.close()


def test_a_sale_comes_off_although_shopify_goes_down_before_the_restored_snapshot_has_caught_up(shopify, shop, other):
    sold = [f"D{number:03}" for number in range(100)]
    for sku in sold:
        shopify.add_variant(sku, 3)
    shop.sync()
    other.sync()
    backup = shop.world.backup()
    shop.clock.advance(hours=1)
    for sku in sold:
        shopify.move(sku, -1)
    shop.sync()
    other.sync()
    shop.clock.advance(hours=3)
    shop.world.restore(backup)

    # The restored snapshot is patched with this sale, and so looks new, while it still has three of the others.
    shopify.move("A", -1)
    watching = Watching(shop)
    try:
        watching.step()
        shopify.inject(Fault("status", status=503, times=None))
        shop.vendor.sell({sold[-1]: 1})
        for _ in range(3):
            watching.step()
    finally:
        watching.close()
    assert other.listed[sold[-1]] == 1
