"""A Mana Pool account on the page."""

import pytest

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from tests.web.visit import synced

pytestmark = pytest.mark.both_databases

HOME = "/accounts/pool"


@pytest.fixture
def pool(world, visit):
    """It has listed A. Nothing says which of Mana Pool's products Z is."""
    seller = world.account("pool", "manapool")
    seller.details = {"A": {"tcgplayer_sku": 101}}
    synced(seller, {"A": (2, "10.00"), "Z": 1})
    visit.of(seller)
    return seller


@pytest.fixture
def order(pool):
    pool.clock.advance(minutes=10)
    order_id = pool.vendor.sell({"101": 2})
    pool.reconcile()
    return f"{HOME}/order?id={order_id}"


def test_an_order_shows_its_fee_and_net_and_can_only_be_shipped(visit, pool, order):
    view = visit.get(order)
    assert "Total 21.30 USD Mana Pool's fee 1.60 USD Net 19.70 USD" in view.text
    assert visit.get(f"{HOME}/orders").rows[0][3] == "21.30 USD 19.70 net"
    assert [field["value"] for field in view.soup("input", attrs={"name": "action"})] == ["fulfil"]
    assert visit.submit(view, "Review", action="refund", amount="1.00").status == 409

    visit.submit(visit.submit(view, "Review", tracking_number="LX1"), "Ship")
    pool.send()
    assert [request.body["tracking_number"] for request in pool.posts("/fulfillment")] == ["LX1"]
    assert "Tracking number LX1" in visit.follow(visit.get(order), "page-fulfil").text
    for link in visit.get(order).soup.select(".tabs a, main a[href*='/cardsync/']"):
        assert visit.client.get(link["href"]).status_code == 200, link["href"]


def test_an_order_goes_by_its_label_and_is_found_by_that(visit, pool, order):
    order_id = order.partition("id=")[2]
    label = pool.vendor.orders[order_id]["label"]
    visit.submit(visit.submit(visit.get(order), "Review"), "Ship")
    lists = ["orders", "pick-list", "packing", f"orders?q={label}"]
    others = [f"commands?q={label}", f"holds?q={label}", "sku?sku=A", f"slip?id={order_id}"]
    for address in [*(f"/inventories/pool/{view}" for view in lists), *(f"{HOME}/{view}" for view in others)]:
        view = visit.get(address)
        assert view.link(label).endswith(order), address
        assert order_id not in view.text, address


def test_an_oversell_names_both_orders_by_their_labels_in_its_alert_and_its_finding(visit, world, pool, order):
    pool.clock.advance(minutes=10)
    pool.vendor.sell({"101": 1}, force=True)
    pool.reconcile()
    [alert] = world.alerts()
    findings = visit.get("/inventories/pool/findings").text
    for order_id, sold in pool.vendor.orders.items():
        assert f"order {sold['label']} (pool)" in alert.body
        assert order_id not in alert.body
        assert order_id not in findings


def test_the_digest_and_a_findings_detail_name_an_order_by_its_label(visit, world, pool, order):
    [(order_id, sold)] = pool.vendor.orders.items()
    finding = Finding(Kind.MAYBE_OVERSOLD, order_id, f"The order {order_id} (pool) has shipped 2.", "A")
    Stores(world.ledger, "pool").findings.open([finding], pool.clock.now())
    pool.clock.advance(hours=9)
    [digest] = world.alerts()
    assert f"{sold['label']} A: The order {sold['label']} (pool) has shipped 2." in digest.body
    assert f"The order {sold['label']} (pool) has shipped 2." in visit.get("/inventories/pool/findings").text


def test_a_cards_listing_has_the_marketplaces_currency(visit, pool):
    assert "2 at 10.00 USD" in visit.get(f"{HOME}/sku?sku=A").text.partition("Listings")[2]


def test_the_rows_that_have_no_product_are_counted_and_can_be_downloaded(visit, pool):
    assert visit.get("/").concerns == ["1 row of the inventory not matched at Mana Pool"]
    synced(pool, {"A": (2, "10.00"), "Y": 1, "Z": 1})
    plan = visit.follow(visit.get("/"), "2 rows of the inventory not matched")
    lines = visit.follow(plan, "CSV, as of that day").reply.text.splitlines()
    assert [line.partition(",")[0] for line in lines[1:]] == ["Y", "Z"]


def test_a_card_that_shares_a_product_shows_that_products_listing(visit, pool):
    pool.details["A2"] = pool.details["A"]
    synced(pool, {"A": (2, "10.00"), "A2": (3, "10.00")})
    view = visit.get(f"{HOME}/sku?sku=A2")
    assert "3 at 10.00 USD Priced by: default It is the same product as A," in view.text
    assert "2 at 10.00 USD" in visit.follow(view, "See A").text
