"""Two accounts that sell from one shelf."""

import pytest

from cardsync.ledger.stores.findings import Kind
from cardsync.web.finding_words import WORDS
from tests.support.world import cards
from tests.web.trouble import STOCK, sale, till_file
from tests.web.visit import synced, visitor

pytestmark = [pytest.mark.services, pytest.mark.both_databases]

# An inventory with no name goes by its first account's.
TODAY = "/inventories/annex"
DEAR = {"A": (1, "90.00"), "B": (1, "80.00")} | cards(20)
CHEAP = DEAR | {"A": (1, "9.00"), "B": (1, "8.00")}


@pytest.fixture
def annex(world, visit, shop):
    annex = world.second_marketplace("annex", shop, pricing={"markup_percent": 10})
    visit.of(shop, annex)
    return annex


def both_synced(shop, annex, stock):
    synced(shop, stock)
    synced(annex, stock)


def prices(seller):
    return [seller.vendor.listings[sku]["priceCents"] for sku in "AB"]


def test_every_kind_of_finding_has_words():
    assert set(WORDS) == set(Kind)


def test_one_unreadable_row_is_one_warning(visit, shop, annex):
    both_synced(shop, annex, {"A": 1, "B": (1, "soon")})
    assert visit.get("/").concerns == ["1 row of the inventory could not be read"]
    assert [row[1] for row in visit.follow(visit.get(TODAY), "could not be read").rows] == ["B"]


def test_the_day_says_when_each_accounts_orders_were_read_and_reads_them_all(visit, shop, annex):
    synced(shop, STOCK)
    shop.clock.advance(hours=3)
    assert "Orders last read shop 3 hours ago annex" in visit.get(TODAY).text
    after = visit.submit(visit.get(TODAY), "Read orders now")
    assert after.reply.url.path.endswith(TODAY)
    assert {dag_id for dag_id, _ in visit.scheduler.runs} == {"shop_reconcile_orders", "annex_reconcile_orders"}


def test_the_stock_is_never_an_export_that_the_guard_stopped(visit, shop, annex):
    synced(shop, cards(100))
    synced(shop, cards(10))
    assert "100 SKUs in stock" in visit.get(TODAY).text


def test_the_held_sales_of_all_accounts_are_listed_and_released_together(visit, shop, annex):
    both_synced(shop, annex, STOCK)
    at_the_shop, at_the_annex = sale(shop, {"A": 1}), sale(annex, {"B": 2})
    both_synced(shop, annex, STOCK)
    view = visit.follow(visit.get(TODAY), "2 sales held")
    assert [row[:3] for row in view.rows] == [[f"{at_the_shop} shop", "A", "1"], [f"{at_the_annex} annex", "B", "2"]]
    visit.submit(view, "Release all 2")
    both_synced(shop, annex, STOCK | {"C": 1})
    assert shop.listed == STOCK | {"C": 1}


def test_the_till_files_of_all_accounts_are_one_piece_of_work(visit, shop, annex):
    both_synced(shop, annex, STOCK)
    first, second = till_file(shop, {"A": 1}), till_file(annex, {"B": 1})
    view = visit.follow(visit.get(TODAY), "2 till files waiting to be imported")
    assert [row[0] for row in view.rows] == [f"{first} shop", f"{second} annex"]
    assert visit.submit(view, "Mark all 2 as imported").said.startswith("Marked 2 files as imported.")
    assert visit.get(TODAY).concerns == []


def test_one_price_drop_is_one_finding_and_one_approval(visit, shop, annex):
    both_synced(shop, annex, DEAR)
    both_synced(shop, annex, CHEAP)
    assert visit.get(TODAY).concerns == ["2 steep price drops wait for approval"]
    view = visit.get(f"{TODAY}/findings?q=A")
    assert [row[1:3] for row in view.rows] == [["9.90, 9.00", "A Card A"]]
    visit.submit(view, "Approve")
    both_synced(shop, annex, CHEAP)
    assert prices(shop) == [900, 8000]
    assert prices(annex) == [990, 8800]


def test_many_prices_are_approved_at_once_but_only_where_the_visitor_may(visit, shop, annex):
    both_synced(shop, annex, DEAR)
    both_synced(shop, annex, CHEAP)
    visit.visitor = visitor(edits=lambda dag_id: dag_id.startswith("shop"))
    after = visit.submit(visit.get(f"{TODAY}/findings"), "Approve all 2 prices")
    assert after.said == "Approved. The next sync may send those 2 prices."
    assert after.buttons == []
    both_synced(shop, annex, CHEAP)
    assert prices(shop) == [900, 800]
    assert prices(annex) == [9900, 8800]


def test_a_price_that_changed_after_the_list_was_opened_is_not_approved(visit, shop, annex):
    synced(shop, DEAR)
    synced(shop, CHEAP)
    view = visit.get(f"{TODAY}/findings")
    synced(shop, CHEAP | {"B": (1, "0.80")})
    after = visit.submit(view, "Approve all 2 prices")
    assert "The list has changed" in after.said
    assert [row[1] for row in after.rows] == ["0.80", "9.00"]
    assert shop.table("decisions") == []


def test_orders_of_two_accounts_with_one_id_are_two_findings(visit, shop, annex):
    order_ids = {each.vendor.sell({"A": 1}, price_cents=200, force=True) for each in (shop, annex)}
    assert len(order_ids) == 1
    shop.clock.advance(hours=1)
    both_synced(shop, annex, STOCK)
    view = visit.follow(visit.get(TODAY), "2 orders from before cardsync: is each in the till?")
    assert len(view.rows) == 2
    assert visit.submit(view, "Send all 2 to the till").rows == []


def test_one_button_closes_every_account_and_one_reopens_them(visit, shop, annex):
    both_synced(shop, annex, STOCK)
    closed = visit.submit(visit.get(TODAY), "Close the shop")
    assert closed.reply.url.path.endswith(TODAY)
    assert sorted(dag_id for dag_id, _ in visit.scheduler.runs) == ["annex_sync_listings", "shop_sync_listings"]
    both_synced(shop, annex, STOCK)
    assert shop.listed == annex.listed == {}
    visit.submit(visit.get(TODAY), "Reopen the shop")
    both_synced(shop, annex, STOCK)
    assert shop.listed == annex.listed == STOCK


def test_a_visitor_of_one_account_sees_the_inventory_without_the_other(visit, shop, annex):
    both_synced(shop, annex, STOCK)
    hidden_file = till_file(annex, {"B": 1})
    whole = visit.get(f"{TODAY}/till-files")
    visit.visitor = visitor(reads=lambda dag_id: dag_id.startswith("shop"))
    today = visit.follow(visit.get("/"), "Today's work")
    for address in ("/", *(tab["href"] for tab in today.soup.select(".tabs a"))):
        view = visit.get(address)
        assert view.status == 200, address
        assert "annex" not in view.reply.text, address
        assert hidden_file not in view.text, address
    assert visit.get(TODAY).status == 404

    _, fields = whole.form("Mark as imported")
    headers = {"Sec-Fetch-Site": "same-origin"}
    assert visit.client.post(f"{today.reply.url}/till-files/imported", data=fields, headers=headers).status_code == 403


def test_a_rejected_write_is_one_line_of_the_days_work(visit, shop):
    shop.vendor.reject["C"] = ("UNKNOWN_CARD", "No such card.")
    synced(shop, {"A": 1, "B": 1, "C": 1})
    assert visit.of(shop).get("/inventories/shop").concerns == ["1 listing was refused by a marketplace"]
