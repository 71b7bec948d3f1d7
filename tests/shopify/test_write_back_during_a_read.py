"""A write-back that overlaps a full read of the shop counts exactly once."""

import pytest

from cardsync.errors import RetryLater
from cardsync.listings.drafts import Options
from cardsync.listings.sync import plan_sync
from cardsync.stock.snapshots import take_snapshot
from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST
from tests.shopify.write_backs import listed_after_a_sync, lose_contact


def sync_around(seller, shopify, meanwhile, *, file_shows_it):
    """A sync whose bulk read is under way while `meanwhile` runs."""
    shopify.bulk_seconds = 600
    seller.clock.advance(seconds=5)
    with seller.job("long run") as job:
        with pytest.raises(RetryLater):
            take_snapshot(job)
        shopify.bulk_seconds = shopify.bulk.seconds = 0
        if not file_shows_it:
            shopify.bulk.poll(f"gid://shopify/BulkOperation/{max(shopify.bulk.operations)}")
        meanwhile()
        plan = plan_sync(job, take_snapshot(job).snapshot_id, Options())
    seller.push(plan)


@pytest.mark.parametrize("file_shows_it", [True, False])
@pytest.mark.parametrize("sold", [1, 3])
def test_a_sale_written_back_during_a_read_comes_off_exactly_once(shop, shopify, sold, file_shows_it):
    def sell():
        shop.vendor.sell({"A": sold})
        shop.reconcile()

    sync_around(shop, shopify, sell, file_shows_it=file_shows_it)
    assert shop.listed.get("A", 0) == 3 - sold
    assert shop.findings == set()


@pytest.mark.parametrize("file_shows_it", [True, False])
def test_a_cancellation_written_back_during_a_read_returns_exactly_once(shop, shopify, file_shows_it):
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.cancel(order)
    sync_around(shop, shopify, shop.reconcile, file_shows_it=file_shows_it)
    assert shop.listed == {"A": 3}


def test_a_cancellation_written_back_just_before_the_second_look_is_not_counted_twice(shop, shopify):
    def sell():
        order = shop.vendor.sell({"A": 1})
        shop.reconcile()
        cancel = Fault("status", path="#nodes", status=503, then=lambda: (shop.vendor.cancel(order), shop.reconcile()))
        shopify.inject(cancel)

    sync_around(shop, shopify, sell, file_shows_it=False)
    assert [each["delta"] for each in shopify.adjustments] == [-1, 1]
    assert shop.listed == {"A": 3}


def test_a_sale_that_ships_just_before_the_second_look_is_not_counted_twice(shop, shopify):
    def sell():
        order = shop.vendor.sell({"A": 1})
        shop.reconcile()
        ship = Fault("status", path="#nodes", status=503, then=lambda: (shop.vendor.ship(order), shop.reconcile()))
        shopify.inject(ship)

    sync_around(shop, shopify, sell, file_shows_it=True)
    assert shop.listed == {"A": 2}


def test_a_ledger_from_just_before_a_return_was_sent_does_not_offer_the_card_twice(world, shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.cancel(order)
    backups = []
    shopify.inject(Fault("status", path="#nodes", status=503, then=lambda: backups.append(world.backup())))
    lose_contact(shop, shopify, "drop_after")
    world.restore(backups[0])
    shop.clock.advance(minutes=1)
    shopify.inject(Fault("status", path=ADJUST, status=503, times=None))
    assert listed_after_a_sync(shop) == {"A": 3}


def test_a_cancellation_that_goes_unanswered_during_a_read_is_not_counted_twice(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.cancel(order)
    sync_around(shop, shopify, lambda: lose_contact(shop, shopify, "drop_after"), file_shows_it=True)
    assert shop.listed == {"A": 3}
