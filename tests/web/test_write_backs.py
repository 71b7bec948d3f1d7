"""Sales that are written back to Shopify, on the page."""

import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST, add_seller

pytestmark = pytest.mark.both_databases

HOLDS = "/accounts/shop/holds"


@pytest.fixture
def shop(world, box, visit):
    """It has sold two of A on the order o-1, and has not read that yet."""
    box.shopify.add_variant("A", 3)
    seller = add_seller(world, "shop", {"shopify": "shopify", "write_back": True})
    seller.sync()
    seller.clock.advance(minutes=1)
    seller.vendor.sell({"A": 2})
    visit.of(seller)
    return seller


def waits(visit):
    return [row[4] for row in visit.get(HOLDS).rows]


def test_a_sale_waits_for_its_write_back_which_then_says_what_it_changed(visit, shop):
    shop.plan()
    assert waits(visit) == ["a sync or a reconciliation to write it to Shopify"]
    order = visit.get("/accounts/shop/order?id=o-1")
    shop.write_back()
    assert waits(visit)[0].startswith("a read of Shopify, made after")
    command = visit.follow(visit.get("/accounts/shop/commands"), shop.write_backs[0].command_id)
    assert "SKU A Change to Shopify's count -2, for the sale" in command.text
    assert "What Shopify answered" in command.text
    # The write-back is no reason to refuse a form that was opened before it.
    assert visit.submit(order, "Review").status == 200


def test_the_pick_list_says_at_which_location_shopify_has_the_card_reserved(visit, shop, box):
    shop.reconcile()
    [location] = box.shopify.locations.values()
    assert visit.get("/accounts/shop/pick-list").rows[0][1] == location["name"]


def test_a_write_back_in_doubt_is_never_blamed_on_the_marketplace_or_a_paused_dag(visit, shop, box):
    box.shopify.inject(Fault("drop_after", path=ADJUST, times=None))
    with pytest.raises(CardsyncError, match="Not every sale was written back"):
        shop.reconcile()
    visit.scheduler.paused.add("shop_send_commands")
    assert waits(visit) == ["its write-back to be settled: Shopify may or may not have it"]
    assert visit.get(HOLDS).buttons == []
    assert visit.get("/accounts/shop/orders").rows[0][1] == "paid"
    command = visit.follow(visit.get(HOLDS), "its write-back")
    assert "look at Shopify and say what you saw" in command.text
    assert "is paused" not in command.text

    failed = visit.submit(command, "Settle", decision="did_not_happen")
    assert waits(visit) == ["its write-back to be reissued, since it failed, or a release"]
    visit.submit(failed, "Dismiss")
    assert waits(visit) == ["a release, once Shopify's count is right: its write-back was dismissed"]
    assert "A released sale is never written to Shopify" in visit.submit(visit.get(HOLDS), "Release").said


@pytest.mark.services
def test_a_cards_view_tells_a_draft_and_a_card_in_doubt_from_one_that_has_sold_out(visit, shop, box):
    box.shopify.add_variant("OUT", 1)
    box.shopify.add_variant("ASKED", 1)
    draft = box.shopify.add_variant("DRAFT", 1)
    shop.sync()
    shop.vendor.sell({"OUT": 1})
    order_id = shop.vendor.sell({"ASKED": 1})
    shop.vendor.refund(order_id, shop.vendor.orders[order_id]["totalCents"])
    box.shopify.variants[draft].product["status"] = "DRAFT"
    shop.reconcile()
    shop.clock.advance(minutes=10)
    shop.sync()
    views = {sku: visit.get(f"/accounts/shop/sku?sku={sku}").text for sku in ("OUT", "ASKED", "DRAFT")}
    assert [sku for sku, text in views.items() if "There is none in stock" in text] == ["OUT"]
    assert f"1 of the order {order_id} may be on the shelf" in views["ASKED"]
    assert "It may be a draft" in views["DRAFT"]
