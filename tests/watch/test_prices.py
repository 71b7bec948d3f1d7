"""Prices in a watched Shopify shop, and the full sync that weighs them."""

import pytest

from cardsync.errors import GuardTripped
from cardsync.listings.drafts import Options
from cardsync.listings.sync import plan_sync
from cardsync.stock.snapshots import take_snapshot

pytestmark = pytest.mark.services


def test_more_copies_go_out_with_the_higher_price(watch, shopify, shop):
    watching = watch(shop)
    shopify.set_price("A", "50.00")
    shopify.move("A", 4)
    watching.step()
    assert [(item["quantity"], item["priceCents"]) for item in shop.vendor.writes[0].body["items"]] == [(7, 5000)]


def test_a_price_or_a_status_alone_is_sent_within_a_minute(watch, shopify, shop):
    watching = watch(shop)
    shopify.set_price("A", "1.80")
    next(each for each in shopify.variants.values() if each.sku == "B").product["status"] = "DRAFT"
    for _ in range(12):
        watching.step(5)
    assert shop.vendor.listings["A"]["priceCents"] == 180
    assert "B" not in shop.listed


def test_a_cancelled_card_is_not_offered_at_the_price_that_an_unread_repricing_has_raised(watch, shopify, shop, other):
    repriced = [f"R{number:03}" for number in range(300)]
    for sku in repriced:
        shopify.add_variant(sku, 1)
    shop.clock.advance(hours=1)
    shop.sync()
    other.sync()
    watching = watch(shop)
    order = shop.vendor.sell({"R299": 1})
    watching.settle()
    watching.settle(60)
    shopify.bulk_seconds = 120
    for sku in repriced:
        shopify.set_price(sku, "3.00")
    for _ in range(24):
        watching.step()
    assert other.vendor.listings["R298"]["priceCents"] == 200

    other.vendor.writes.clear()
    shop.vendor.cancel(order)
    for _ in range(30):
        watching.step(5)
    sent = [item for write in other.vendor.writes for item in write.body["items"] if item["sku"] == "R299"]
    assert {item["priceCents"] for item in sent} == {300}
    assert other.listed["R299"] == 1


def test_a_deep_cut_waits_for_the_full_sync(watch, shopify, shop):
    watching = watch(shop)
    shopify.set_price("A", "1.20")
    shopify.move("A", -1)
    watching.settle(60)
    assert shop.listed["A"] == 2
    assert shop.vendor.listings["A"]["priceCents"] == 200
    shop.sync()
    assert shop.vendor.listings["A"]["priceCents"] == 120


def test_an_app_that_cuts_every_price_stops_only_the_full_sync_and_only_until_it_is_undone(watch, shopify, shop):
    watching = watch(shop)
    for sku in shopify.available:
        shopify.set_price(sku, "0.20")
    shopify.move("A", 1)
    watching.settle(60)
    assert shop.listed["A"] == 4
    with pytest.raises(GuardTripped, match="would fall in price"):
        shop.sync()

    shopify.move("B", -1)
    shopify.add_variant("NEW", 1, price="0.20")
    watching.settle(60)
    assert "B" not in shop.listed
    assert "NEW" not in shop.listed

    for sku in shopify.available:
        shopify.set_price(sku, "2.00")
    watching.settle(60)
    assert "NEW" in shop.listed
    assert {listing["priceCents"] for listing in shop.vendor.listings.values()} == {200}


@pytest.mark.parametrize("watcher_sends", ["during the read", "between plan and push"])
def test_a_full_sync_sends_its_prices_and_undoes_nothing_that_the_watcher_sent(watch, shopify, shop, watcher_sends):
    watching = watch(shop)

    def counter_sale():
        shop.clock.sleep(5)
        shopify.move("B", -1)
        watching.step()
        assert "B" not in shop.listed

    next(each for each in shopify.variants.values() if each.sku == "A").price = "3.00"
    with shop.job() as job:
        snapshot = take_snapshot(job)
        if watcher_sends == "during the read":
            counter_sale()
        plan = plan_sync(job, snapshot.snapshot_id, Options())
    if watcher_sends == "between plan and push":
        counter_sale()
    assert shop.push(plan).sent
    assert shop.vendor.listings["A"]["priceCents"] == 300
    assert [skus for kind, skus in shop.sent if kind == "bulk"] == [["A"]]


def test_a_cleared_push_of_an_earlier_night_brings_no_old_price_back(watch, shopify, shop):
    old = shop.plan()
    next(each for each in shopify.variants.values() if each.sku == "A").price = "3.00"
    shop.sync()
    watching = watch(shop)
    shopify.move("B", -1)
    watching.step()
    shop.push(old)
    assert shop.vendor.listings["A"]["priceCents"] == 300
