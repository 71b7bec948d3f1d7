import pytest

from cardsync.settings.config import ConfigError
from tests.web.trouble import STOCK, already_open, refunded_unshipped, sale, till_file, unbooked_sale
from tests.web.visit import synced

pytestmark = [pytest.mark.services, pytest.mark.both_databases]
HOLDS, FINDINGS = "/inventories/shop/holds", "/inventories/shop/findings"


def waits(visit):
    return [row[4] for row in visit.get(HOLDS).rows]


def test_a_sale_waits_for_its_file_then_its_import_and_then_a_newer_export(visit, shop):
    visit.of(shop)
    synced(shop, STOCK)
    order_id = sale(shop, {"A": 2})
    synced(shop, STOCK)
    assert visit.get(HOLDS).rows[0][:3] == [order_id, "A", "2"]
    assert waits(visit) == ["shop_reconcile_orders to write a till file"]
    shop.reconcile()
    [[name, *_]] = visit.follow(visit.get(HOLDS), ".csv").rows
    assert waits(visit) == [f"{name} to be imported"]
    shop.confirm()
    assert waits(visit)[0].startswith("a new export, made after")
    assert visit.get(HOLDS).buttons == []
    synced(shop, {"A": 3, "B": 5})
    assert waits(visit) == []


def test_the_same_export_again_ends_no_hold(visit, shop):
    synced(shop, STOCK)
    till_file(shop, {"A": 1})
    shop.confirm()
    synced(shop, STOCK)
    assert shop.listed["A"] == 4
    assert [row[1:3] for row in visit.of(shop).get(HOLDS).rows] == [["A", "1"]]


def test_a_till_that_books_on_shipping_waits_for_that(visit, world):
    shop = world.account("shop", "snapcaster", listings={"stock_drops": "on_shipping"})
    synced(shop, STOCK)
    till_file(shop, {"A": 1})
    assert waits(visit.of(shop)) == ["the order to ship"]


def test_a_refunded_order_that_will_never_ship_waits_for_an_answer_and_then_a_release(visit, world):
    shop = world.account("shop", "snapcaster", listings={"stock_drops": "on_shipping"})
    refunded_unshipped(shop)
    assert waits(visit.of(shop)) == ["an answer : are its cards on the shelf?"] * 2
    visit.submit(visit.follow(visit.get(HOLDS), "an answer"), "Keep all out")
    assert waits(visit) == ["a release, once the till has booked it"] * 2


def test_a_till_that_books_on_order_waits_only_for_an_export(visit, world):
    shop = world.account("shop", "snapcaster", listings={"stock_drops": "on_order"})
    synced(shop, STOCK)
    till_file(shop, {"A": 1})
    assert waits(visit.of(shop)) == ["a new export, made after 2026-10-20 02:10:02"]


def test_a_till_with_records_waits_for_the_order_to_show_there(visit, world):
    records = world.folder / "records.csv"
    records.write_text("order_id,total\n")
    shop = world.account(
        "shop", "snapcaster", listings={"stock_drops": "on_record"}, orders={"records": {"path": str(records)}}
    )
    synced(shop, STOCK)
    sale(shop, {"A": 1})
    synced(shop, STOCK)
    assert waits(visit.of(shop)) == ["the order to show in the till's records"]


def test_an_order_from_before_cardsync_waits_for_an_answer_even_once_dismissed(visit, shop):
    already_open(shop, 1)
    visit.submit(visit.of(shop).get(FINDINGS), "Dismiss")
    assert waits(visit) == ["an answer : has the till booked it?"]
    assert visit.follow(visit.get(HOLDS), "an answer").buttons == ["Release", "Send to the till"]


def two_cards_from_before_cardsync(shop):
    order_id = shop.vendor.sell({"A": 1, "B": 1}, price_cents=200, force=True)
    shop.clock.advance(hours=1)
    synced(shop, STOCK)
    return order_id


def test_releasing_one_card_of_an_order_from_before_cardsync_leaves_the_other_waiting(visit, shop):
    two_cards_from_before_cardsync(shop)
    visit.submit(visit.of(shop).get(f"{HOLDS}?q=A"), "Release")
    shop.reconcile()
    assert shop.till_rows == []
    assert waits(visit)[1] == "an answer : has the till booked it?"


def test_sending_the_rest_of_that_order_to_the_till_leaves_out_the_released_card(visit, shop):
    two_cards_from_before_cardsync(shop)
    visit.submit(visit.of(shop).get(f"{HOLDS}?q=A"), "Release")
    visit.submit(visit.get(FINDINGS), "Send to the till")
    shop.reconcile()
    assert shop.till_rows == [("B", -1, "sale")]
    assert shop.findings == set()


@pytest.mark.parametrize(("button", "sold"), [("Release", []), ("Send to the till", [("A", -1, "sale")])])
@pytest.mark.parametrize("filed_first", [False, True])
def test_a_card_added_to_such_an_order_reaches_the_till_once_whatever_the_answer(
    visit, shop, button, sold, filed_first
):
    [order_id] = already_open(shop, 1)
    shop.vendor.edit(order_id, {"A": 1, "B": 1})
    shop.reconcile() if filed_first else shop.sync()
    visit.submit(visit.of(shop).get(FINDINGS), button)
    shop.reconcile()
    assert sorted(shop.till_rows) == [*sold, ("B", -1, "edit")]


def test_the_units_follow_edits_and_cancellations(visit, shop):
    synced(shop, STOCK)
    edited, cancelled = sale(shop, {"A": 3}), sale(shop, {"B": 1})
    shop.reconcile()
    shop.vendor.edit(edited, {"A": 1})
    shop.vendor.cancel(cancelled)
    shop.reconcile()
    assert [row[:3] for row in visit.of(shop).get(HOLDS).rows] == [[edited, "A", "1"]]


def test_a_cancelled_sale_that_the_till_has_booked_counts_the_other_way(visit, shop):
    synced(shop, STOCK)
    order_id = sale(shop, {"A": 1})
    shop.reconcile()
    shop.confirm()
    shop.vendor.cancel(order_id)
    synced(shop, {"A": 4, "B": 5})
    assert shop.listed["A"] == 5
    assert visit.of(shop).get(HOLDS).rows[0][2] == "-1 back in stock, and not yet in the export"


def test_an_export_that_another_account_read_counts_as_the_newest(visit, world, shop):
    other = world.second_marketplace("other", shop)
    synced(shop, STOCK)
    till_file(shop, {"A": 1})
    shop.confirm()
    synced(other, {"A": 4, "B": (5, "soon")})
    assert waits(visit.of(shop, other)) == []
    assert [row[1] for row in visit.get("/accounts/shop/rejected").rows] == ["B"]


def test_a_release_counts_for_later_exports_and_keeps_the_sale_out_of_the_tills_files(visit, shop):
    synced(shop, STOCK)
    sale(shop, {"A": 1})
    synced(shop, STOCK | {"B": 6})
    shop.clock.advance(minutes=1)
    view = visit.of(shop).get(HOLDS)
    assert visit.submit(view, "Release").said == (
        "Released 1 sale. A release counts only for exports made after it, "
        "and keeps the sale out of any till file not yet written."
    )
    shop.sync()
    assert shop.listed["A"] == 4
    synced(shop, STOCK | {"B": 7})
    assert shop.listed["A"] == 5
    assert shop.reconcile() == []


def test_releasing_all_reaches_every_page_of_a_search_and_nothing_else(visit, shop):
    stock = {f"MTG-{number}": 1 for number in range(55)}
    synced(shop, stock | STOCK)
    sale(shop, dict.fromkeys([*stock, "A"], 1))
    synced(shop, stock | STOCK, allow_mass_change=True)
    after = visit.submit(visit.of(shop).get(f"{HOLDS}?q=mtg"), "Release all 55")
    assert after.said.startswith("Released 55 sales.")
    shop.reconcile()
    assert shop.till_rows == [("A", -1, "sale")]


def test_releasing_all_is_refused_if_a_sale_came_after_the_page_was_opened(visit, shop):
    synced(shop, STOCK)
    till_file(shop, {"A": 1, "B": 1})
    view = visit.of(shop).get(HOLDS)
    till_file(shop, {"A": 1})
    assert visit.submit(view, "Release all 2").said.startswith("Nothing was changed. The list has changed")
    assert visit.get("/accounts/shop/decisions").rows == []


def test_held_sales_can_be_seen_but_not_released_while_the_settings_have_a_mistake(visit, shop):
    unbooked_sale(shop)
    visit.errors["shop"] = ConfigError("`accounts.shop.gaurd` is not a known key", {"vendor": "snapcaster"})
    assert waits(visit) == ["the account's settings to be fixed"]
    assert visit.get(HOLDS).buttons == []
