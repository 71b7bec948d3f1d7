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


@pytest.fixture
def other(world, shop, source):
    seller = add_seller(world, "other", source)
    seller.sync()
    return seller


@pytest.mark.parametrize("names", [("shop", "other"), ("other", "shop")])
def test_one_missing_copy_is_one_finding_whichever_sale_is_written_back_last(world, other, shopify, names):
    first, second = (world.sellers[name] for name in names)
    first.vendor.sell({"A": 3})
    world.clock.advance(seconds=2)
    later = second.vendor.sell({"A": 1})
    first.read_orders()
    second.reconcile()
    assert shopify.available == {"A": -1}
    assert second.findings == {("oversold", later)}
    assert first.findings == set()


def test_a_second_missing_copy_is_a_finding_at_its_write_back(shop, other, shopify):
    first = other.vendor.sell({"A": 1})
    shopify.move("A", -3)
    other.reconcile()
    second = shop.vendor.sell({"A": 1})
    shop.reconcile()
    assert other.findings == {("oversold", first)}
    assert shop.findings == {("oversold", second)}


def test_an_oversell_is_found_while_the_app_may_not_write(shop, other, shopify):
    shopify.scopes = ["read_products", "read_inventory", "read_locations"]
    shop.vendor.sell({"A": 3})
    with pytest.raises(CardsyncError, match="lacks `write_inventory`"):
        shop.reconcile()
    later = other.vendor.sell({"A": 1})
    with pytest.raises(CardsyncError, match="lacks `write_inventory`"):
        shop.sync()
    assert ("oversold", later) in other.findings


def test_an_oversold_card_that_is_refunded_as_missing_leaves_no_count_below_zero(shop, shopify):
    order = shop.vendor.sell({"A": 2})
    shopify.move("A", -2)
    shop.reconcile()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    assert shopify.available == {"A": 0}
    assert shopify.reserved == {"A": 1}
    assert shop.findings == set()


@pytest.mark.parametrize("counter_sells", ["before the write-back", "after it"])
def test_a_card_that_is_refunded_before_its_shortfall_is_seen_leaves_no_count_below_zero(shop, shopify, counter_sells):
    order = shop.vendor.sell({"A": 1})
    if counter_sells == "after it":
        shop.sync()
        for _ in range(2):
            shop.clock.advance(hours=2)
            shop.sync()
    shopify.move("A", -3)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    for _ in range(2):
        shop.sync()
        assert shop.listed == {}
    assert shopify.available == {"A": 0}


@pytest.mark.parametrize(("restock", "left"), [("no", 1), ("yes", 2)])
def test_a_restored_ledger_knows_what_a_refund_said_of_a_card(world, shop, shopify, restock, left):
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    backup = world.backup()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": restock})
    shop.reconcile()
    world.restore(backup)
    shop.reconcile()
    assert shopify.available == {"A": left}
    assert shopify.reserved == {"A": 1}
    shop.vendor.cancel(order)
    shop.sync()
    assert shopify.available == {"A": left + 1}


@pytest.mark.parametrize("backed_up", ["before the order", "before the shortage"])
def test_a_restored_ledger_knows_that_a_missing_card_has_filled_its_hole(world, shop, shopify, backed_up):
    backup = world.backup()
    order = shop.vendor.sell({"A": 2})
    shop.reconcile()
    if backed_up == "before the shortage":
        backup = world.backup()
    shopify.move("A", -2)
    shop.sync()
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    assert shopify.available["A"] == 0
    shopify.move("A", 1)
    world.restore(backup)
    shop.sync()
    shop.reconcile()
    assert shopify.available["A"] == 1
    # The audit after a restore keeps a listing low for ten minutes, in case an order is on its way.
    shop.clock.advance(minutes=11)
    shop.sync()
    assert shop.listed["A"] == 1


def test_a_missing_card_does_not_come_back_where_staff_have_already_put_its_count_right(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shopify.move("A", -3)
    shop.reconcile()
    assert shopify.available == {"A": -1}
    shopify.move("A", 1)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    shop.sync()
    assert shopify.available == {"A": 0}
    assert "A" not in shop.listed


def test_a_copy_that_came_in_before_a_missing_card_was_refunded_is_counted_again(shop, shopify):
    order = shop.vendor.sell({"A": 2})
    shopify.move("A", -2)
    shop.reconcile()
    shopify.move("A", 1)
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "2", "sku": "A", "restock": "no"})
    shop.reconcile()
    shop.vendor.ship(order)
    shop.reconcile()
    assert shopify.available == {"A": 0}
    assert ("never_in_stock", order) in shop.findings


@pytest.mark.parametrize("refunds_between", [False, True])
def test_counter_sales_long_after_the_write_back_are_told_and_made_good(shop, shopify, refunds_between):
    def refund_one_as_missing(name):
        line = {"sku": "A", "quantity": 1, "restock": "no"}
        shop.send({"id": name, "action": "refund", "order_id": order, "amount": "2", **line})
        shop.reconcile()

    order = shop.vendor.sell({"A": 3})
    for _ in range(3):
        shop.sync()
        shop.clock.advance(hours=2)
    for name in "first", "second":
        shopify.move("A", -1)
        shop.clock.advance(minutes=1)
        shop.sync()
        assert ("oversold", order) in shop.findings
        if refunds_between:
            refund_one_as_missing(name)
    if not refunds_between:
        refund_one_as_missing("first")
        refund_one_as_missing("second")
    shop.sync()
    assert shopify.available == {"A": 0}
    assert shop.findings == set()


def test_a_shipped_card_that_the_web_shop_sold_too_is_a_finding(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    shopify.move("A", -3)
    shop.reconcile()
    shop.sync()
    assert shop.findings == {("oversold", order)}
