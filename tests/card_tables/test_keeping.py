"""The tables are right again after whatever happens to the ledger, and the watcher keeps them too."""

from datetime import timedelta

import pytest

from cardsync.card_tables.keeper import Keeper
from cardsync.ledger.leases import Lease
from tests.card_tables.reading import (
    at_snapcaster,
    causes,
    mark_every_row,
    on_sale,
    stock,
    written_since_the_marking,
)
from tests.shopify.sellers import add_seller

pytestmark = [pytest.mark.services, pytest.mark.both_databases]


@pytest.fixture
def watched(world, box):
    """Two watched stores that have listed a Shopify shop with three of A, one of B and two of C."""
    for sku, units in {"A": 3, "B": 1, "C": 2}.items():
        box.shopify.add_variant(sku, units)
    world.clock.advance(hours=1)
    source = {"shopify": "shopify", "write_back": True, "watch": True}
    sellers = [add_seller(world, name, source) for name in ("shop", "other")]
    for seller in sellers:
        seller.sync()
    world.clock.advance(minutes=1)
    settle(sellers[0])
    return sellers


def settle(seller):
    seller.watch(3, 3, 3, 3)


def test_a_restored_ledger_is_right_after_the_next_sync(shop, world):
    shop.night({"A": 3, "B": 1})
    backup = world.backup()
    shop.night({"A": 2, "C": 1})
    world.restore(backup)
    shop.night({"A": 2, "C": 1})
    assert stock(world) == {"A": 2, "B": 0, "C": 1}
    assert on_sale(shop) == at_snapcaster(shop) == {"A": (2, 200), "C": (1, 200)}


def test_a_removed_account_and_a_removed_inventory_leave_no_rows(shop, world):
    beside = world.second_marketplace("beside", beside=shop)
    apart = world.second_marketplace("apart", beside=shop, inventory={"path": str(world.folder / "apart.csv")})
    apart.export_path = world.folder / "apart.csv"
    apart.night({"Z": 1})
    shop.night({"A": 1})
    beside.sync()
    assert stock(world) == {"A": 1, "Z": 1}

    del world.sellers["beside"], world.sellers["apart"]
    shop.sync()
    assert stock(world) == {"A": 1}
    assert beside.table("listings") == []
    assert apart.table("listings") == []


def test_a_new_account_that_has_never_reached_its_vendor_has_a_reason_too(shop, world):
    shop.night({"A": 1})
    new = world.second_marketplace("unreached", beside=shop)
    with shop.job() as job:
        Keeper(timedelta(0)).update(job)
    assert causes(new) == {"A": "never_synced"}


def test_a_sync_sends_its_listings_before_it_waits_for_the_tables(shop, world, clock):
    shop.night({"A": 3})
    shop.export({"A": 2})
    began = clock.now()
    listed_meanwhile = []
    sleep = clock.sleep

    def noting_what_is_listed(seconds):
        listed_meanwhile.append(shop.listed)
        sleep(seconds)

    with Lease(world.ledger, "shop", "tables", clock):
        clock.sleep = noting_what_is_listed
        shop.sync()
    assert clock.now() - began > timedelta(seconds=30)
    assert listed_meanwhile[-1] == {"A": 2}
    assert on_sale(shop) == {"A": (2, 200)}


def test_the_watcher_writes_only_the_cards_that_sold(watched, world, box):
    shop, other = watched
    mark_every_row(world)
    shop.vendor.sell({"A": 1})
    box.shopify.move("B", -1)
    settle(shop)
    assert stock(world) == box.shopify.available == {"A": 2, "B": 0, "C": 2}
    assert on_sale(other) == at_snapcaster(other)
    assert on_sale(shop) == at_snapcaster(shop)
    assert causes(other) == {}
    assert written_since_the_marking(world) == {"A", "B"}


def test_the_watcher_says_that_a_deep_cut_waits(watched, box):
    shop, _ = watched
    box.shopify.set_price("A", "0.50")
    shop.watch(30, 30, 30, 3)
    assert on_sale(shop) == at_snapcaster(shop)
    assert causes(shop) == {"A": "unweighed_cut"}


def test_a_running_watcher_mends_the_tables_of_a_restored_ledger(watched, world, box):
    shop, _ = watched
    backup = world.backup()
    box.shopify.move("A", -1)
    settle(shop)
    world.restore(backup)
    settle(shop)
    settle(shop)
    assert stock(world) == {"A": 2, "B": 1, "C": 2}
    assert on_sale(shop) == at_snapcaster(shop)
