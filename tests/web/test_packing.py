"""The pick list, the slips, shipping many orders at once, and reading orders from the page."""

import pytest

from cardsync_sandbox import Fault
from tests.web.test_orders import review, stocked
from tests.web.trouble import STOCK, sale
from tests.web.visit import synced, visitor

pytestmark = [pytest.mark.services, pytest.mark.both_databases]
HOME = "/inventories/shop"
PACKING = f"{HOME}/packing"


@pytest.fixture
def sold(visit, shop):
    """The orders o-1, o-2 and o-3, each of two A and one B."""
    synced(shop, {"A": 9, "B": 9})
    order_ids = [sale(shop, {"A": 2, "B": 1}) for _ in range(3)]
    shop.reconcile()
    assert order_ids == ["o-1", "o-2", "o-3"]
    visit.of(shop)


@pytest.fixture
def other(visit, world, shop):
    """A second account of the inventory. Each has an order o-1, and only the shop's has been read."""
    seller = world.second_marketplace("shop2", shop)
    synced(shop, STOCK)
    for each in (shop, seller):
        each.sync()
        sale(each, {"A": 1})
    shop.reconcile()
    visit.of(shop, seller)
    return seller


def scan(visit, view=None, **numbers):
    """Fill in the shop's tracking numbers, as in `o_1="LX1"`, and ask for the review."""
    fields = {f"tracking:shop:{name.replace('_', '-')}": number for name, number in numbers.items()}
    return visit.submit(view or visit.get(PACKING), "Review", **fields, **{"carrier:shop": "Canada Post"})


def shipped(seller):
    seller.send()
    return {each.path.split("/")[-2]: each.body.get("trackingNumber") for each in seller.posts("/fulfillment")}


def test_the_scanned_and_the_ticked_orders_ship_in_one_run_however_often_that_is_confirmed(visit, shop, sold):
    fields = {"tracking:shop:o-1": " LX1 ", "tracking:shop:o-2": "", "untracked:shop:o-3": "yes"}
    asking = visit.submit(visit.get(PACKING), "Review", **fields)
    assert shop.states == {}
    visit.submit(asking, "Ship 2 orders")
    waiting = visit.submit(asking, "Ship 2 orders")
    assert [row[0] for row in waiting.rows if row[1] == "pending"] == ["o-1", "o-3"]
    assert shipped(shop) == {"o-1": "LX1", "o-3": None}
    assert "Recorded 2 shipments" in visit.submit(asking, "Ship 2 orders").said
    assert len(shop.states) == 2
    assert len(visit.scheduler.runs) == 1
    assert [row[0] for row in visit.get(PACKING).rows] == ["o-2"]


def test_each_view_leads_to_the_others(visit, sold):
    for name in ("orders", "pick-list", "slips", "packing"):
        links = visit.get(f"{HOME}/{name}").soup.select(".segments a")
        assert [visit.get(link["href"]).status for link in links] == [200] * 4, name


def test_the_carrier_is_remembered_and_the_tracking_number_is_found(visit, shop, sold):
    visit.submit(scan(visit, o_2="LX222CA"), "Ship 1 order")
    shop.send()
    assert visit.get(PACKING).field("carrier:shop").value == "Canada Post"
    assert visit.get("/accounts/shop/order?id=o-1").soup.find("input", {"name": "carrier"})["value"] == "Canada Post"
    assert [row[:2] for row in visit.get(f"{HOME}/orders?q=lx222").rows] == [["o-2", "shipped LX222CA"]]
    assert [row[3] for row in visit.get("/accounts/shop/commands?q=lx222").rows] == ["o-2"]


@pytest.mark.parametrize("start", ["", "42010001", "42010001\x1d", "420100011234"])
def test_the_zip_code_in_a_usps_barcode_is_not_kept(visit, shop, sold, start):
    visit.submit(scan(visit, o_1=f"{start}9400111899223197428490"), "Ship 1 order")
    assert shipped(shop) == {"o-1": "9400111899223197428490"}


def test_one_bad_number_stops_them_all_and_loses_none(visit, shop, sold):
    refused = scan(visit, o_1="LX1", o_2="9" * 201)
    assert refused.field("tracking:shop:o-1") == ("LX1", None)
    assert refused.field("tracking:shop:o-2") == ("9" * 201, "It can have at most 200 characters.")
    assert refused.field("carrier:shop") == ("Canada Post", None)
    assert "at least one order" in scan(visit).said
    assert shop.states == {}


def test_a_label_that_was_scanned_twice_is_pointed_out_and_can_be_changed(visit, sold):
    asking = scan(visit, o_1="LX1", o_2="LX1", o_3="LX3")
    assert [row[-1] for row in asking.rows] == ["LX1 same number", "LX1 same number", "LX3"]
    assert visit.submit(asking, "Ship 3 orders", step="change").field("tracking:shop:o-3") == ("LX3", None)


def test_an_order_that_was_cancelled_while_it_was_packed_is_named_and_nothing_ships(visit, shop, sold):
    asking = scan(visit, o_1="LX1", o_2="LX2")
    shop.vendor.cancel("o-2")
    shop.reconcile()
    refused = visit.submit(asking, "Ship 2 orders")
    assert refused.rows[-1] == ["o-2", "", "It is cancelled, so it can't be shipped."]
    assert refused.field("tracking:shop:o-1") == ("LX1", None)
    assert shop.states == {}


def test_a_shipment_that_the_marketplace_refuses_comes_back_to_the_list(visit, shop, sold):
    visit.submit(scan(visit, o_1="LX1"), "Ship 1 order")
    shop.vendor.inject(Fault("status", path="/fulfillment", status=422, code="BAD_CARRIER"))
    shop.send()
    view = visit.get(PACKING)
    assert view.rows[0][0] == "o-1 shipment failed"
    visit.submit(scan(visit, view, o_1="LX9"), "Ship 1 order")
    assert shipped(shop) == {"o-1": "LX9"}


def test_a_card_that_was_refunded_as_missing_is_neither_packed_nor_on_the_slip(visit, shop, sold):
    for order_id, missing in (("o-1", {"missing:B": "1"}), ("o-2", {"missing:A": "2", "missing:B": "1"})):
        asking = review(visit, f"/accounts/shop/order?id={order_id}", "refund", amount="2", **missing)
        visit.submit(asking, "Refund")
    shop.send()
    first, second, _ = visit.get(PACKING).rows
    assert "Card A" in first[1]
    assert "Card B" not in first[1]
    assert second[2].startswith("No card is left to ship")
    slips = visit.get(f"{HOME}/slips").soup.select(".slip")
    assert [(slip.h3.text, slip.footer.text) for slip in slips] == [("Order o-1", "2 items"), ("Order o-3", "3 items")]


def test_two_accounts_ship_together_each_with_its_own_carrier_and_run(visit, shop, other):
    other.reconcile()
    fields = {"tracking:shop:o-1": "LX1", "tracking:shop2:o-1": "ZZ2", "carrier:shop": "UPS", "carrier:shop2": "DHL"}
    asking = visit.submit(visit.get(PACKING), "Review", **fields)
    visit.visitor = visitor(triggers=lambda dag_id: dag_id != "shop2_send_commands")
    assert visit.submit(asking, "Ship 2 orders").status == 403
    assert "tracking:shop2" not in visit.get(PACKING).reply.text
    visit.visitor = visitor(reads=lambda dag_id: not dag_id.startswith("shop2"))
    assert visit.submit(asking, "Ship 2 orders").status == 409
    assert shop.states == {}

    visit.visitor = visitor()
    visit.submit(asking, "Ship 2 orders")
    assert sorted(dag_id for dag_id, _ in visit.scheduler.runs) == ["shop2_send_commands", "shop_send_commands"]
    assert shipped(shop) == {"o-1": "LX1"}
    assert shipped(other) == {"o-1": "ZZ2"}
    assert other.posts("/fulfillment")[0].body["carrier"] == "DHL"


def test_each_view_says_when_orders_were_read_and_one_button_reads_them_all(visit, shop, other):
    shop.clock.advance(hours=3)
    shop.reconcile()
    for view in ("orders", "pick-list", "slips", "packing"):
        assert "Orders last read shop just now shop2 3 hours ago" in visit.get(f"{HOME}/{view}").text
    pick_list = visit.get(f"{HOME}/pick-list")
    visit.submit(pick_list, "Read orders now")
    shop.clock.advance(seconds=1)
    after = visit.submit(pick_list, "Read orders now")
    assert after.reply.url == pick_list.reply.url
    assert "shop2 3 hours ago reading" in after.text
    assert [dag_id for dag_id, _ in visit.scheduler.runs] == ["shop_reconcile_orders", "shop2_reconcile_orders"]

    visit.scheduler.paused.add("shop_reconcile_orders")
    visit.scheduler.put(*list(visit.scheduler.runs)[1], "failed")
    text = visit.get(PACKING).text
    assert "shop just now waits until its DAG is unpaused" in text
    assert "shop2 3 hours ago the last read failed" in text


def test_orders_are_read_only_for_the_accounts_whose_dag_the_visitor_may_start(visit, other):
    visit.visitor = visitor(triggers=lambda dag_id: dag_id.startswith("shop2"))
    view = visit.get(PACKING)
    visit.submit(view, "Read orders now for shop2")
    assert [dag_id for dag_id, _ in visit.scheduler.runs] == ["shop2_reconcile_orders"]
    visit.visitor = visitor(edits=lambda dag_id: False)
    assert visit.submit(view, "Read orders now for shop2").status == 403


def test_the_pick_list_goes_by_location_also_for_a_card_that_has_left_the_export(visit, shop):
    kept = (
        "sku,name,quantity,price,Location\nA,Opt,1,2.00,Box 10\nA,Opt,2,2.00,Case\nA,Opt,0,2.00,Old\nC,Ponder,5,2.00,\n"
    )
    stocked(shop, f"{kept},,,,Box 11\nB,Shock,1,2.00,Box 9\n")
    sale(shop, {"A": 1, "B": 1, "C": 1})
    shop.reconcile()
    stocked(shop, kept)
    view = visit.of(shop).get(f"{HOME}/pick-list")
    assert [(row[4], row[1]) for row in view.rows] == [("B", "Box 9"), ("A", "Box 10, Case"), ("C", "")]
    assert {each.rejected for each in shop.table("snapshots")} == {0}


def test_an_oversold_card_is_marked_on_the_order_that_came_last(visit, shop):
    synced(shop, {"A": 1, "B": 5})
    sale(shop, {"A": 1})
    shop.clock.advance(minutes=1)
    shop.vendor.sell({"A": 1, "B": 1}, force=True)
    shop.reconcile()
    picks = visit.of(shop).get(f"{HOME}/pick-list").rows
    assert [row[-1] for row in picks] == ["1 for o-1 1 for o-2 oversold", "o-2"]
    assert [row[1].count("oversold") for row in visit.get(PACKING).rows] == [0, 1]
    assert ",o-2,oversold," in visit.get(f"{HOME}/pick-list.csv").reply.text
