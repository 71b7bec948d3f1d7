"""Each change in a watched Shopify shop reaches its newest snapshot, and a sale does so at once."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from cardsync.commands.write_back import write_back
from cardsync.shopify.source import open_shop
from cardsync_sandbox import Fault
from tests.shopify.sellers import add_seller
from tests.watch.snapshot.shop import MANY, Shop, on_the_shelf, variant

pytestmark = pytest.mark.services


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


def test_the_rest_of_a_large_basket_does_not_wait_for_the_next_poll(open_a_shop, shopify, clock):
    shop = open_a_shop(MANY[:20])
    for sku in MANY[:20]:
        shopify.move(sku, -1)
    # The read of the first few takes a second.
    shopify.inject(Fault("status", path="#nodes", status=503, then=lambda: clock.advance(seconds=1)))
    shop.watch(0.5)
    assert shop.stock == {"A": 3, "B": 1}


def test_a_sale_of_twenty_cards_is_stored_within_two_seconds(open_a_shop, shopify):
    shop = open_a_shop(MANY[:20])
    for sku in MANY[:20]:
        shopify.move(sku, -1)
    shop.watch(2)
    assert shop.stock == {"A": 3, "B": 1}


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


def test_an_idle_minute_takes_few_transactions(shop, world):
    used = []
    sa.event.listen(world.ledger.engine, "checkout", lambda *_: used.append(1))
    shop.watch(60)
    assert len(used) <= 90
