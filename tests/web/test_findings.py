import pytest

from tests.web.trouble import STOCK, already_open, price_drop, refunded_unshipped, sale, till_file, unbooked_sale
from tests.web.visit import synced, visitor

pytestmark = [pytest.mark.services, pytest.mark.both_databases]
FINDINGS = "/inventories/shop/findings"
ANSWERS = [("Release", []), ("Send to the till", [("A", -1, "sale")])]


@pytest.mark.parametrize(("button", "till_rows"), ANSWERS)
def test_an_order_that_was_already_open_reaches_the_till_only_if_sent(visit, shop, button, till_rows):
    already_open(shop, 1)
    assert visit.submit(visit.of(shop).get(FINDINGS), button).rows == []
    shop.reconcile()
    assert shop.till_rows == till_rows


@pytest.mark.parametrize(("button", "rows"), [("Release all 3", 0), ("Send all 3 to the till", 3)])
def test_all_orders_that_were_already_open_are_answered_at_once(visit, shop, button, rows):
    already_open(shop, 3)
    view = visit.of(shop).get(FINDINGS)
    after = visit.submit(view, button)
    assert "3 orders" in after.said
    assert after.rows == []
    assert visit.submit(view, button).status == 409
    shop.reconcile()
    assert len(shop.till_rows) == rows


def test_a_page_that_was_left_open_does_not_undo_an_answer(visit, shop):
    already_open(shop, 1)
    view = visit.of(shop).get(FINDINGS)
    visit.submit(view, "Send to the till")
    assert "already been answered" in visit.submit(view, "Release").said
    shop.reconcile()
    assert shop.till_rows == [("A", -1, "sale")]


def test_only_the_cards_that_are_said_to_be_on_the_shelf_are_listed_again(visit, shop):
    refunded_unshipped(shop)
    view = visit.of(shop).get(FINDINGS)
    assert [field["max"] for field in view.soup("input", type="number")] == ["2", "1"]
    assert visit.submit(view, "Return to stock", units=[3, 0]).status == 422
    assert visit.submit(view, "Return to stock", units=["", 0]).status == 422
    assert visit.submit(view, "Return to stock", units=[1, 0]).said.startswith("Returned 1 card to stock.")
    synced(shop, STOCK)
    assert shop.listed == {"A": 4, "B": 4}


def test_cards_that_are_kept_out_stay_off_the_listings(visit, shop):
    refunded_unshipped(shop)
    after = visit.submit(visit.of(shop).get(FINDINGS), "Keep all out")
    assert after.said == "The order's cards stay out of stock."
    assert after.rows == []
    synced(shop, STOCK)
    assert shop.listed == {"A": 3, "B": 4}


@pytest.mark.parametrize(("button", "typed"), [("Return to stock", {"units": [1, 0]}), ("Keep all out", {})])
def test_an_answer_covers_no_unit_that_it_was_not_asked_about(visit, shop, button, typed):
    synced(shop, STOCK)
    order_id = shop.vendor.sell({"A": 2, "B": 1})
    shop.vendor.refund(order_id, 200)
    shop.reconcile()
    shop.vendor.ship(order_id)
    shop.reconcile()
    view = visit.of(shop).get(FINDINGS)
    shop.vendor.set_status(order_id, "cancelled")
    shop.reconcile()
    assert "and so has the question" in visit.submit(view, button, **typed).text
    assert ("restock_undecided", order_id) in shop.findings


def test_a_dismissed_question_is_not_answered_and_still_can_be(visit, shop):
    refunded_unshipped(shop)
    view = visit.of(shop).get(FINDINGS)
    assert "This is no answer." in view.text
    after = visit.submit(view, "Dismiss")
    assert after.said.startswith("Dismissed, but not answered")
    visit.submit(visit.follow(after, "Dismissed"), "Return to stock", units=[2, 1])
    synced(shop, STOCK)
    assert shop.listed == STOCK


def test_a_price_drop_is_approved_and_never_merely_dismissed(visit, shop):
    price_drop(shop)
    view = visit.of(shop).get(FINDINGS)
    assert view.buttons == ["Approve"]
    assert shop.vendor.listings["A"]["priceCents"] == 9000
    assert visit.submit(view, "Approve").said.startswith("Approved.")
    shop.sync()
    assert shop.vendor.listings["A"]["priceCents"] == 900


def test_approving_a_price_takes_the_right_to_edit_the_sync(visit, shop):
    price_drop(shop)
    view = visit.of(shop).get(FINDINGS)
    visit.visitor = visitor(edits=lambda dag_id: dag_id != "shop_sync_listings")
    assert visit.get(FINDINGS).buttons == []
    assert visit.submit(view, "Approve").status == 403


def test_an_overdue_file_is_reached_from_its_finding(visit, shop):
    synced(shop, STOCK)
    overdue = till_file(shop, {"A": 1})
    shop.clock.advance(days=2)
    till_file(shop, {"B": 1})
    view = visit.follow(visit.of(shop).get(FINDINGS), "Go to the file")
    assert [row[0] for row in view.rows] == [overdue]
    visit.submit(view, "Mark as imported")
    assert visit.get(FINDINGS).rows == []


def test_a_sale_that_is_not_booked_is_released_from_its_finding(visit, shop):
    synced(shop, STOCK)
    shop.vendor.ship(sale(shop, {"A": 1}))
    shop.clock.advance(days=2)
    synced(shop, STOCK | {"B": 6})
    visit.submit(visit.of(shop).get(f"{FINDINGS}?kind=not_booked"), "Release")
    synced(shop, STOCK | {"B": 7})
    assert shop.listed["A"] == 5


def test_a_sale_that_is_no_longer_held_can_only_be_dismissed(visit, world):
    shop = world.account("shop", "snapcaster", listings={"stock_drops": "on_order"})
    order_id, _ = unbooked_sale(shop)
    view = visit.follow(visit.of(shop).get("/"), "1 sale has still not reached the till")
    assert view.buttons == ["Dismiss"]
    after = visit.submit(view, "Dismiss")
    assert visit.follow(after, "Dismissed").rows[0][:2] == ["Not in the till", order_id]
    assert visit.get("/").concerns == []
