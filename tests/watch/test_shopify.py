"""A watched Shopify shop that two marketplace accounts sell from."""

import pytest
import sqlalchemy as sa

from cardsync.errors import RetryLater
from cardsync.stock.snapshots import take_snapshot
from cardsync.watch.listings import CatalogLoop
from cardsync_sandbox import Fault
from tests.shopify.sellers import ShopConnections, add_seller

pytestmark = pytest.mark.services
DOWN = Fault("status", status=503, times=None)


def test_a_counter_sale_reaches_every_marketplace_in_one_write_and_no_full_read(watch, shopify, shop, other):
    watching, full_reads = watch(shop), len(shopify.bulk.operations)
    shopify.move("A", -1)
    shopify.move("B", -1)
    watching.step()
    for store in shop, other:
        assert store.sent == [("purge", ["B"]), ("bulk", ["A"])]
        assert store.listed["A"] == 2
    assert len(shopify.bulk.operations) == full_reads


def test_a_marketplace_sale_leaves_the_other_at_once_and_shopify_once(watch, shopify, shop, other):
    watching = watch(shop)
    shop.vendor.sell({"A": 1, "B": 1})
    watching.step()
    assert other.listed["A"] == 2
    assert "B" not in other.listed

    watching.settle()
    assert shopify.available["A"] == 2
    assert shop.listed["A"] == 2
    assert other.sent == [("purge", ["B"]), ("bulk", ["A"])]


def test_a_listing_that_the_watcher_lowers_during_an_audit_may_rise_again(watch, shopify, shop):
    watching = watch(shop)

    def sell_at_the_counter():
        shopify.move("A", -1)
        watching.step()

    # The audit's second try sees what the watcher has written.
    shop.vendor.inject(Fault("status", status=503, method="GET", path="/listings", then=sell_at_the_counter))
    shop.sync(full_resync=True)
    assert shop.listed["A"] == 2

    shopify.move("A", 1)
    watching.settle()
    assert shop.listed["A"] == 3


def test_nothing_is_raised_while_the_counter_sells_unseen(watch, shopify, shop):
    shop.set_closed(True)
    shop.sync()
    watching = watch(shop)
    shopify.inject(DOWN)
    shopify.move("B", -1)
    watching.settle()
    shop.set_closed(False)
    watching.settle()
    assert shop.listed == {}
    shopify.clear_faults()
    watching.settle(60)
    watching.settle(60)
    assert shop.listed["A"] == 3
    assert "B" not in shop.listed


def test_a_cancelled_order_goes_back_on_sale_everywhere(watch, shopify, shop, other):
    watching = watch(shop)
    order = shop.vendor.sell({"B": 1})
    watching.settle()
    shop.vendor.cancel(order)
    watching.settle()
    assert shopify.available["B"] == 1
    assert shop.listed["B"] == 1
    assert other.listed["B"] == 1


def test_a_cancelled_card_that_sells_again_at_once_comes_off_during_a_bulk_read(watch, shopify, shop, other):
    watching = watch(shop)
    order = shop.vendor.sell({"B": 1})
    watching.settle()
    shopify.bulk_seconds = 600
    with shop.job() as job, pytest.raises(RetryLater):
        take_snapshot(job)
    shopify.move("A", -1)
    watching.settle()
    shop.vendor.cancel(order)
    while shopify.available["B"] == 0:
        watching.step()
    assert other.listed["B"] == 1
    shopify.move("B", -1)
    watching.settle()
    assert "B" not in shop.listed
    assert "B" not in other.listed


def test_a_trade_in_of_a_new_card_and_of_a_second_variant_with_a_known_sku_are_listed(watch, shopify, shop):
    watching = watch(shop)
    shopify.add_variant("NEW", 2, price="7.00")
    shopify.add_variant("A", 4)
    watching.step()
    assert shop.vendor.listings["NEW"]["priceCents"] == 700
    assert shop.listed["A"] == 7

    shop.vendor.writes.clear()
    shop.sync()
    assert shop.sent == []


def test_a_changed_sku_moves_its_listing(watch, shopify, shop):
    watching = watch(shop)
    next(each for each in shopify.variants.values() if each.sku == "A").sku = "A2"
    shopify.move("A2", 1)
    watching.step()
    assert "A" not in shop.listed
    assert shop.listed["A2"] == 4


def test_a_sale_every_two_seconds_stays_within_shopifys_smallest_budget(watch, shopify, shop, other):
    watching = watch(shop)
    shop.clock.slept.clear()
    for number in range(30):
        shopify.move(f"C{number:02}", -1)
        for _ in range(4):
            watching.step(0.5)
        assert other.listed[f"C{number:02}"] == 1
    assert shop.clock.slept == [0.5] * 120


def test_a_change_that_shopifys_search_shows_a_minute_late_is_found(watch, shopify, shop):
    watching = watch(shop)
    sold_at = shop.clock.now()
    watching.settle(60)
    shopify.move("B", -1)
    next(each for each in shopify.variants.values() if each.sku == "B").levels["Main Street"].updated_at = sold_at
    watching.settle(30)
    assert "B" not in shop.listed


def test_a_quiet_hour_writes_nothing_and_stores_no_plan(watch, shop):
    watching = watch(shop)
    plans = shop.table("plans")
    for _ in range(12):
        watching.step(300)
    assert shop.sent == []
    assert shop.table("plans") == plans
    assert watching.beat(shop).beat_at == shop.clock.now()


def test_a_written_back_sale_stays_off_although_shopifys_search_has_not_shown_it(watch, shopify, shop, other):
    watching = watch(shop)
    shop.vendor.sell({"B": 1})
    watching.step()
    level = next(each for each in shopify.variants.values() if each.sku == "B").levels["Main Street"]
    assert level.available == 0
    level.updated_at = level.updated_at.replace(year=2020)
    shopify.move("A", -1)
    watching.settle()
    assert other.listed["A"] == 2
    assert "B" not in other.listed


def test_what_happened_while_no_watcher_ran_is_sent_by_the_next(watch, shopify, shop, other):
    shopify.move("A", -2)
    shop.vendor.sell({"B": 1})
    shop.clock.advance(hours=5)
    watch(shop)
    assert other.listed["A"] == 1
    assert "B" not in other.listed
    assert shopify.available["B"] == 0


def test_one_marketplaces_outage_holds_back_only_increases_and_nothing_is_missed(watch, shopify, shop, other):
    watching = watch(shop)
    shop.vendor.inject(DOWN)
    watching.step()
    shopify.move("A", -1)
    shopify.move("C00", 1)
    shopify.move("B", -1)
    watching.settle()
    assert other.listed["A"] == 2
    assert other.listed["C00"] == 2
    assert "503" in watching.beat(shop).problem

    shop.vendor.clear_faults()
    watching.settle(600)
    for store in shop, other:
        assert store.listed == {sku: units for sku, units in shopify.available.items() if units}
        assert watching.beat(store).problem is None


def test_a_removal_that_is_tried_all_through_an_outage_counts_once_against_the_guard(watch, shopify, shop):
    watching = watch(shop)
    shop.vendor.inject(Fault("status", path="/listings", status=503, times=None))
    shopify.move("B", -1)
    for _ in range(30):
        watching.step(40)
    shop.vendor.clear_faults()
    shopify.move("C00", -2)
    watching.settle(40)
    assert "B" not in shop.listed
    assert "C00" not in shop.listed


def test_sold_cards_come_off_while_shopify_is_down(watch, shopify, shop, other):
    watching = watch(shop)
    shopify.inject(DOWN)
    shop.vendor.sell({"B": 1})
    watching.step()
    assert "B" not in other.listed
    assert "Shopify" in watching.beat(other).problem

    shopify.clear_faults()
    watching.settle(60)
    assert shopify.available["B"] == 0
    assert "B" not in other.listed
    assert watching.beat(other).problem is None


@pytest.mark.parametrize("at_a_time", [30, 1])
def test_a_live_shops_counts_are_believed_however_many_fall(watch, shopify, shop, other, at_a_time):
    watching = watch(shop)
    for number in range(30):
        shopify.move(f"C{number:02}", -2)
        if (number + 1) % at_a_time == 0:
            watching.step()
    watching.settle()
    assert other.listed == {"A": 3, "B": 1}
    assert watching.beat(other).problem is None
    assert [kind for kind, _ in shop.findings | other.findings] == ["mass_change"]


def test_a_mass_change_is_read_in_full_once_for_all_accounts(watch, shopify, shop):
    watching, full_reads = watch(shop), len(shopify.bulk.operations)
    for number in range(600):
        shopify.add_variant(f"N{number}", 1)
    watching.settle()
    assert len(shop.listed) == 632
    assert len(shopify.bulk.operations) == full_reads + 1


def test_a_sale_during_a_bulk_read_comes_off_at_once_and_stays_off(watch, shopify, shop):
    watching, full_reads = watch(shop), len(shopify.bulk.operations)
    shopify.bulk_seconds = 120
    for number in range(600):
        shopify.add_variant(f"N{number}", 1)
    for _ in range(15):
        watching.step(3)
    assert len(shopify.bulk.operations) == full_reads + 1
    shopify.move("B", -1)
    watching.step(0.5)
    assert "B" not in shop.listed
    for _ in range(30):
        watching.step(5)
        assert "B" not in shop.listed
    assert len(shop.listed) == 631


@pytest.fixture
def pool(world, shopify):
    """A Mana Pool store that has listed Owl 1. Its catalog has Owls 2 and 3 as well."""
    pool = world.account("pool", "manapool", inventory={"shopify": "shopify"}, pricing={"currency": "CAD"})
    pool.settings["pricing"]["exchange_rate"] = 0.7
    pool.connections = ShopConnections(shopify.url, shopify.api_key)
    for number in "1", "2", "3":
        pool.vendor.add_product("ABC", number, name=f"Owl {number}")
    shopify.add_variant("ABC-1-EN-NF-1", 1, title="Owl 1", options={"Title": "Near Mint"})
    pool.sync()
    return pool


def test_a_new_card_whose_product_was_found_as_the_run_ended_is_listed_by_the_next(watch, pool, shopify):
    ending = watch(pool)
    shopify.add_variant("ABC-2-EN-NF-1", 1, title="Owl 2", options={"Title": "Near Mint"})
    [look_ups] = [loop for loop in ending.watcher.loops if isinstance(loop, CatalogLoop)]
    ending.watcher.loops.remove(look_ups)
    ending.settle(60)
    look_ups.step()
    look_ups.close()
    ending.close()
    assert len(pool.vendor.on_sale()) == 1

    watch(pool).settle(30)
    assert len(pool.vendor.on_sale()) == 2


def test_a_card_that_was_never_stocked_reaches_mana_pool_within_ten_minutes(watch, pool, shopify):
    watching = watch(pool)
    for listings, number in enumerate("23", 2):
        shopify.add_variant(f"ABC-{number}-EN-NF-1", 1, title=f"Owl {number}", options={"Title": "Near Mint"})
        for _ in range(20):
            watching.step(30)
        assert len(pool.vendor.on_sale()) == listings


def test_an_idle_watcher_takes_under_five_transactions_a_second(watch, world, shop):
    watcher = watch(shop).watcher
    checkouts = []
    sa.event.listen(world.ledger.engine, "checkout", lambda *_: checkouts.append(1))
    for tenth in range(1, 1201):
        world.clock.sleep(0.1)
        for loop in watcher.loops:
            if tenth % round(loop.interval * 10) == 0:
                watcher.step(loop)
        if tenth % 50 == 0:
            watcher.beat()
    assert len(checkouts) / 120 < 5


def test_it_gives_way_to_a_sync_that_has_the_lease_and_goes_on_afterwards(watch, shopify, shop, other):
    watching = watch(shop)
    with shop.job() as job, job.lease("listings"):
        shopify.move("B", -1)
        watching.step()
        assert "B" in shop.listed
        assert "B" not in other.listed
        assert watching.beat(shop).behind_since == shop.clock.now()
    watching.step(7)
    assert "B" not in shop.listed
    assert watching.beat(shop).lag_ms == 7000
    assert watching.beat(shop).behind_since is None


def test_the_last_copy_sold_at_the_counter_and_online_is_a_finding(watch, shopify, shop):
    watching = watch(shop)
    shopify.move("B", -1)
    order = shop.vendor.sell({"B": 1})
    watching.settle()
    assert ("oversold", order) in shop.findings


def test_two_orders_with_a_trade_in_between_are_not_called_oversold_later(watch, shopify, shop, other):
    shop.clock.advance(hours=2)
    watching = watch(shop)
    shop.vendor.sell({"B": 1})
    shopify.move("B", 1)
    other.vendor.sell({"B": 1})
    watching.settle()
    # Other cards sell, and the snapshots of that moment are thinned.
    for number in range(4):
        shopify.move(f"C{number:02}", -1)
        watching.settle(300)
    assert shopify.available["B"] == 0
    assert shop.findings | other.findings == set()


def test_nothing_is_listed_before_the_first_sync(world, watch, shopify):
    shopify.add_variant("A", 1)
    seller = add_seller(world, "shop", {"shopify": "shopify", "watch": True})
    watching = watch(seller)
    shopify.move("A", 1)
    watching.settle()
    assert seller.listed == {}


def test_a_limit_that_comes_and_goes_during_one_push_leaves_nothing_unsent(watch, shopify, shop):
    """These loops take turns, so the other account's orders fall overdue while the push waits for its pace."""
    shop.settings["api"] = {"batch_size": 1, "requests_per_minute": 20}
    watching = watch(shop)
    for number in range(30):
        shopify.move(f"C{number:02}", 1)
    watching.settle()
    watching.settle(60)
    assert [shop.listed[f"C{number:02}"] for number in range(30)] == [3] * 30


def test_a_product_that_is_made_again_while_shopify_goes_down_loses_no_more_listed_copies(watch, shopify, shop):
    watching = watch(shop)
    shop.vendor.sell({"A": 1})
    watching.settle()
    del shopify.variants[1]
    shopify.add_variant("A", 3)
    with shop.job() as job:
        take_snapshot(job)
    shopify.inject(DOWN)
    for _ in range(3):
        watching.step()
    assert shop.listed["A"] == 2
