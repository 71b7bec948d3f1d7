"""An inventory's card search and card view."""

import pytest

from cardsync.errors import CardsyncError
from cardsync.web import cards as card_search
from cardsync_sandbox import Fault
from tests.support.world import cards
from tests.web.visit import synced, visitor, words

pytestmark = [pytest.mark.services, pytest.mark.both_databases]


@pytest.fixture
def stall(world, shop):
    return world.second_marketplace("stall", beside=shop, selection={"buffer": 1})


def test_a_search_shows_each_marketplace_with_its_reason(visit, shop, stall):
    synced(shop, {"A": 1})
    stall.sync()
    visit.of(shop, stall)
    for address in ("/inventories/shop/cards?q=card", "/accounts/stall/cards?q=card"):
        [row] = visit.get(address).rows
        assert row[:5] == ["Card A", "A", "1", "2.00", "1 at 2.00 CAD"]
        assert row[5] == "not listed selection.buffer keeps 1 back. Change the settings, then preview"
    card = visit.follow(visit.get("/inventories/shop/cards?q=card"), "Card A")
    assert card.link("Change the settings").endswith("/airflow/dags/stall_preview")


def test_each_reason_leads_to_what_would_fix_it(visit, shop):
    stock = cards(30, price="50.00") | {"HELD": 2, "CUT": (1, "50.00"), "GARBLED": 1}
    synced(shop, stock)
    order_id = shop.vendor.sell({"HELD": 1})
    synced(shop, stock | {"CUT": (1, "5.00"), "GARBLED": (1, "ask")})
    visit.of(shop)

    def fix(sku, label):
        return visit.follow(visit.get(f"/inventories/shop/sku?sku={sku}"), label)

    assert order_id in fix("HELD", "See the held sales").text
    assert "from 50.00 to 5.00" in fix("CUT", "Approve the price").text
    assert "ask" in fix("GARBLED", "See the row").rows[0]


def test_a_search_finds_every_live_listing(visit, shop):
    shop.vendor.list_by_hand("HAND", name="Black Lotus", quantity=1, priceCents=900)
    synced(shop, cards(30) | {"GARBLED": 2})
    synced(shop, cards(30) | {"GARBLED": ("lots", "2.00")})
    [by_hand] = visit.of(shop).get("/inventories/shop/cards?q=lotus").rows
    assert by_hand[4].startswith("1 at 9.00 CAD It is tied to no row")
    [garbled] = visit.get("/inventories/shop/cards?q=garbled").rows
    assert garbled[2] == "unreadable"
    assert garbled[4].startswith("2 at 2.00 CAD Its row could not be read")


def test_a_search_takes_wildcards_as_text_and_says_when_it_shows_only_the_first(visit, shop, monkeypatch):
    monkeypatch.setattr(card_search, "MOST_FOUND", 2)
    synced(shop, {"A": 1, "B": 1, "100%": 1})
    assert [row[1] for row in visit.of(shop).get("/inventories/shop/cards?q=%25").rows] == ["100%"]
    assert "These are the first 2 that match" in visit.get("/inventories/shop/cards?q=card").text
    assert visit.get("/inventories/shop/cards?q=%00").status == 200


def test_a_visitor_learns_nothing_of_an_account_that_they_may_not_read(visit, shop, stall):
    synced(shop, {"A": 2})
    stall.sync()
    stall.vendor.inject(Fault("status", path="/orders", status=500, times=None))
    with pytest.raises(CardsyncError):
        shop.night({"A": 3})
    assert "The orders of stall" in visit.of(shop, stall).get("/inventories/shop/sku?sku=A").text

    visit.visitor = visitor(reads=lambda dag_id: dag_id.startswith("shop_"))
    for view in ("sku?sku=A&writes_to=stall", "cards?q=card"):
        shown = words(visit.get(f"/inventories/shop/{view}").soup.main)
        assert "Some orders of this inventory could not be read" in shown
        assert "stall" not in shown

    visit.visitor = visitor(reads=lambda dag_id: False)
    assert visit.get("/inventories/shop/cards").status == 404
