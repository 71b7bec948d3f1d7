"""Each sale reaches Shopify once, at the right variant and location."""

import pytest

from cardsync.commands.sender import sending
from cardsync.commands.write_back import write_back
from cardsync.errors import CardsyncError, GuardTripped
from cardsync_sandbox import Fault
from tests.shopify.sellers import add_seller
from tests.shopify.write_backs import deltas, lose_contact, states

pytestmark = pytest.mark.services


@pytest.mark.parametrize("run", ["sync", "reconcile"])
def test_a_sale_becomes_one_delta_with_its_order_and_is_in_no_till_file(shop, shopify, run):
    shop.vendor.sell({"A": 2})
    getattr(shop, run)()
    assert deltas(shopify) == [("A", -2, "Main Street")]
    assert shopify.adjustments[0]["reference"] == "gid://cardsync/Order/shop-o-1"
    assert shop.listed == {"A": 1}
    shop.reconcile()
    shop.sync()
    assert shopify.available == {"A": 1}
    assert shop.listed == {"A": 1}
    assert shop.till_rows == []
    assert shop.findings == set()


def test_edits_a_cancellation_and_a_reopening_each_become_a_delta(shop, shopify):
    shopify.add_variant("B", 1)
    shop.sync()
    order = shop.vendor.sell({"A": 2})
    steps = [
        (lambda: None, {"A": 1, "B": 1}),
        (lambda: shop.vendor.edit(order, {"A": 1, "B": 1}), {"A": 2}),
        (lambda: shop.vendor.cancel(order), {"A": 3, "B": 1}),
        (lambda: shop.vendor.reopen(order), {"A": 2}),
    ]
    for change, left in steps:
        change()
        shop.sync()
        assert shop.listed == left
        assert shopify.available == {"B": 0, **left}
    assert [each["delta"] for each in shopify.adjustments if each["sku"] == "A"] == [-2, 1, 1, -1]


def test_two_accounts_with_the_same_order_id_both_reach_the_shop(world, shop, shopify, source):
    pool = add_seller(world, "pool", source)
    pool.sync()
    assert shop.vendor.sell({"A": 1}) == pool.vendor.sell({"A": 1})
    shop.sync()
    assert shopify.available == {"A": 1}
    assert states(pool) == ["succeeded"]
    pool.sync()
    assert pool.listed == {"A": 1}


def test_units_come_from_where_they_are_and_return_there(shop, shopify):
    shopify.add_location("Mall")
    shopify.add_variant("B", {"Main Street": 1, "Mall": 2})
    shop.sync()
    order = shop.vendor.sell({"B": 2})
    shop.reconcile()
    shop.vendor.cancel(order)
    shop.reconcile()
    shop.vendor.sell({"B": 3})
    shop.reconcile()
    assert deltas(shopify) == [("B", -2, "Mall"), ("B", 2, "Mall"), ("B", -1, "Main Street"), ("B", -2, "Mall")]


def test_of_variants_that_share_a_sku_the_one_on_sale_that_has_the_card_is_taken(shop, shopify):
    shopify.add_variant("B", 5, product={"status": "DRAFT"})
    shopify.add_variant("B", 0)
    stocked = shopify.add_variant("B", 1)
    shop.sync()
    shop.vendor.sell({"B": 1})
    shop.reconcile()
    assert [each["variant"] for each in shopify.adjustments] == [stocked]


def test_a_sku_on_two_different_cards_is_not_guessed(shop, shopify):
    shop.vendor.sell({"A": 1})
    shopify.add_variant("A", 1, title="Another card")
    with pytest.raises(CardsyncError, match="2 variants have this SKU"):
        shop.sync(allow_mass_change=True)
    assert shopify.adjustments == []


def test_a_variant_without_a_sku_or_with_a_new_one_is_still_found(shop, shopify):
    shopify.add_variant(None, 2, title="Playmat", options={"Colour": "Red"})
    shop.sync()
    shop.vendor.sell({"playmat:Red": 1, "A": 1})
    shopify.variants[1].sku = "A-NEW"
    shop.sync()
    assert shopify.available == {"A-NEW": 2, "": 1}
    assert shop.listed == {"A-NEW": 2, "playmat:Red": 1}


@pytest.fixture
def moved_away(shop, shopify):
    """A sale of A, which was then moved to a location that doesn't count, and one of B."""
    shopify.add_variant("B", 1)
    shop.sync()
    order = shop.vendor.sell({"A": 1, "B": 1})
    shopify.add_location("Warehouse", online=False)
    shopify.variants[1].levels["Warehouse"] = shopify.variants[1].levels.pop("Main Street")
    with pytest.raises(CardsyncError, match=r"isn't stocked at Main Street.*reissue it"):
        shop.reconcile()
    return order


def test_a_sale_at_no_chosen_location_stays_held_until_it_is_reissued_and_stops_no_other(shop, shopify, moved_away):
    assert deltas(shopify) == [("B", -1, "Main Street")]
    shopify.move("A", 2)
    shop.sync()
    assert shop.listed == {"A": 1}
    shop.person.reissue(shop.write_backs[0].command_id)
    shop.reconcile()
    assert deltas(shopify)[1:] == [("A", -1, "Main Street")]


def test_a_card_that_was_never_taken_is_not_put_back(shop, shopify, moved_away):
    shopify.move("A", 2)
    shop.vendor.cancel(moved_away)
    shop.sync()
    assert [each for each in deltas(shopify) if each[0] == "A"] == []
    assert shop.listed == {"A": 2, "B": 1}


def test_releasing_a_sale_dismisses_its_write_back_also_after_a_restore(world, shop, shopify, moved_away):
    backup = world.backup()
    shop.clerk.release(moved_away)
    assert states(shop) == ["dismissed", "succeeded"]
    world.restore(backup)
    shopify.move("A", 2)
    shop.sync()
    assert states(shop) == ["dismissed", "succeeded"]
    assert shop.listed == {"A": 2}


def test_a_card_that_the_web_shop_sold_too_is_a_finding_and_its_cancellation_lists_nothing(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shopify.move("A", -3)
    shop.reconcile()
    assert ("oversold", order) in shop.findings
    shop.vendor.cancel(order)
    shop.sync()
    assert shopify.available == {"A": 0}
    assert shop.listed == {}


def test_a_preview_says_what_would_be_written_and_writes_nothing(shop, shopify):
    shop.vendor.sell({"A": 2, "GONE": 1}, force=True)
    assert shop.preview() == [
        "Would write to Shopify -2 at Main Street, for the sale of 'A' on the order 'o-1' (shop).",
        "Could not write to Shopify the sale of 'GONE' on the order 'o-1' (shop), since no variant with this SKU has "
        "its quantity tracked there.",
    ]
    assert shopify.adjustments == []
    assert shop.write_backs == []


def test_an_open_write_back_is_never_sent_to_the_marketplace_and_doesnt_block_a_refund(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, "drop_before")
    shop.send({"id": "rma", "action": "refund", "order_id": order, "amount": "1.00"})
    assert shop.states["rma"] == "succeeded"
    assert states(shop) == ["unknown"]


def test_sales_are_written_back_while_the_marketplace_is_down(shop, shopify):
    shop.vendor.sell({"A": 1})
    shop.read_orders()
    shop.vendor.inject(Fault("status", status=503, times=None))
    with shop.job() as job:
        assert write_back(job) == 1


def test_a_stopped_run_says_to_fix_shopify_and_not_an_export(shop, shopify):
    shopify.variants.clear()
    with pytest.raises(GuardTripped, match="Fix the products in Shopify"):
        shop.sync()


@pytest.mark.parametrize("is_read_first", [False, True])
def test_a_sale_and_a_cancellation_go_to_a_variant_that_was_deleted_and_made_again(shop, shopify, is_read_first):
    earlier = shop.vendor.sell({"A": 1})
    shop.reconcile()
    del shopify.variants[1]
    shopify.add_variant("A-FOIL", 1)
    shopify.add_variant("A", 3)
    if is_read_first:
        shop.sync()
    shop.vendor.cancel(earlier)
    shop.vendor.sell({"A": 2})
    shop.reconcile()
    shop.sync()
    shop.reconcile()
    assert shopify.available == {"A": 1, "A-FOIL": 1}
    assert shopify.reserved == {"A": 2}
    assert shop.findings == {("product_remade", earlier)}


def test_a_sale_is_written_back_while_another_run_sends_the_marketplaces_commands(shop, shopify):
    shop.vendor.sell({"A": 1})
    with shop.job() as job, sending(job):
        shop.reconcile()
    assert shopify.available == {"A": 2}
