import csv
import io
import os

import pytest

from cardsync.vendors.snapcaster import actions
from tests.web.trouble import STOCK, sale
from tests.web.visit import synced, visitor

pytestmark = [pytest.mark.services, pytest.mark.both_databases]
CARDS = """sku,game,set,number,name,condition,quantity,price
P1,pokemon,Base,4,Flabébé,NM,5,3.00
M3,mtg,Zendikar,9,Æther Vial,LP,5,2.00
M2,mtg,Alpha,161,Urza's Tower,NM,5,2.00
M1,mtg,Alpha,10,lightning Bolt,NM,5,2.00
"""


def stocked(shop, text=CARDS):
    shop.clock.advance(minutes=10)
    shop.export_path.write_text(text, encoding="utf-8")
    os.utime(shop.export_path, (shop.clock.now().timestamp(),) * 2)
    shop.sync()


@pytest.fixture
def order(visit, shop):
    """The address of a paid order of two A and one B, at 2.00 each."""
    synced(shop, STOCK)
    order_id = sale(shop, {"A": 2, "B": 1})
    shop.reconcile()
    visit.of(shop)
    return f"/accounts/shop/order?id={order_id}"


def review(visit, order, action, **fields):
    view = visit.get(order)
    for form in view.soup("form", method="post"):
        if not form.find("input", attrs={"name": "action", "value": action}):
            form.decompose()
    shown = {field["name"]: field["value"] for field in view.soup("input", type="number")}
    return visit.submit(view, "Review", **shown | fields)


def run_the_dag(visit, shop):
    assert visit.scheduler.confs
    shop.send()


def test_the_list_opens_on_what_to_ship_and_a_search_finds_any_order(visit, shop):
    stocked(shop)
    shipped, first, second = (sale(shop, {sku: 1}) for sku in ("M1", "M2", "P1"))
    shop.vendor.ship(shipped)
    shop.reconcile()
    view = visit.of(shop).get("/accounts/shop/orders")
    assert [row[0] for row in view.rows] == [first, second]
    assert view.rows[0][2].startswith("1 \N{MULTIPLICATION SIGN} Urza's Tower Alpha · 161 · NM")
    assert [row[0] for row in visit.get("/accounts/shop/orders?q=BOLT").rows] == [shipped]
    assert "Flabébé" in visit.follow(view, second).text


def test_an_order_is_found_by_its_cards_name_whatever_the_accents_and_apostrophes(visit, shop):
    names = {"P": "Pokémon Center", "J": "Jötun Grunt", "V": "Æther Vial", "U": "Urza's Tower", "S": "Seance"}
    stocked(shop, "sku,name,quantity,price\n" + "".join(f"{sku},{name},5,2.00\n" for sku, name in names.items()))
    sold = {sale(shop, {sku: 1}): sku for sku in names}
    shop.reconcile()
    searches = {"pokemon": "P", "POKÉMON c": "P", "jotun": "J", "aether": "V", "urzas": "U", "séance": "S", "jötan": ""}
    for text, sku in searches.items():
        rows = visit.of(shop).get(f"/accounts/shop/orders?q={text}").rows
        assert [sold[row[0]] for row in rows] == list(sku), text


def test_a_search_of_orders_is_paged_and_a_page_past_its_end_is_the_last(visit, shop):
    sold = [shop.vendor.sell({"A_1": 1}, force=True) for _ in range(51)]
    shop.vendor.sell({"AB1": 1}, force=True)
    shop.reconcile()
    first, last = (visit.of(shop).get(f"/accounts/shop/orders?q=a_1&page={page}") for page in (0, 10**30))
    assert "1 to 50 of 51" in first.text
    assert sorted(row[0] for row in first.rows + last.rows) == sorted(sold)


def test_orders_of_the_whole_inventory_show_but_not_those_of_a_hidden_account(visit, world, shop):
    other = world.second_marketplace("other", shop)
    synced(shop, STOCK)
    other.sync()
    for seller in (shop, other):
        sale(seller, {"A": 1})
        seller.reconcile()
    assert [row[0].split()[1] for row in visit.of(shop, other).get("/accounts/shop/orders").rows] == ["shop", "other"]
    assert visit.get("/accounts/shop/pick-list").rows[0][0].startswith("2 \N{MULTIPLICATION SIGN} Card A")
    visit.visitor = visitor(reads=lambda dag_id: dag_id.startswith("shop"))
    for view in ("orders", "pick-list", "pick-list.csv", "sku?sku=A"):
        assert "other" not in visit.get(f"/accounts/shop/{view}").text
    for view in ("slips", "packing"):
        assert "other" not in visit.get(f"/inventories/shop/{view}").reply.text


def test_an_oversold_cards_other_order_is_a_link_or_is_not_named(visit, world, shop):
    other = world.second_marketplace("other", shop)
    synced(shop, {"A": 1, "B": 5})
    other.sync()
    sale(other, {"B": 1})
    theirs = sale(other, {"A": 1})
    ours = sale(shop, {"A": 1})
    other.reconcile()
    shop.reconcile()
    for address in ("/accounts/shop/findings", f"/accounts/shop/order?id={ours}"):
        visit.of(shop, other).visitor = visitor()
        assert visit.get(address).link(theirs).endswith(f"/accounts/other/order?id={theirs}")
        visit.visitor = visitor(reads=lambda dag_id: dag_id.startswith("shop"))
        text = visit.get(address).text
        assert f"The stock has none for the order {ours} (shop)" in text
        assert "It also sold on the order of another account. Look" in text


def test_the_pick_list_goes_by_game_set_and_name(visit, shop):
    stocked(shop)
    first, second = sale(shop, {"P1": 1, "M2": 2, "M3": 1}), sale(shop, {"M1": 1, "M2": 1})
    shop.vendor.cancel(sale(shop, {"M1": 1}))
    shop.reconcile()
    view = visit.of(shop).get("/accounts/shop/pick-list")
    assert [(row[3], row[0][0]) for row in view.rows] == [("M1", "1"), ("M2", "3"), ("M3", "1"), ("P1", "1")]
    rows = csv.DictReader(io.StringIO(visit.client.get(view.link("CSV")).content.decode("utf-8-sig")))
    assert [(row["name"], row["quantity"], row["order_id"]) for row in rows][:3] == [
        ("lightning Bolt", "1", second),
        ("Urza's Tower", "2", first),
        ("Urza's Tower", "1", second),
    ]


def test_a_card_is_found_whatever_the_case_or_accents_and_after_it_has_left_the_export(visit, shop):
    stocked(shop)
    stocked(shop, CARDS.rpartition("M1")[0])
    for text, skus in {
        "FLABEBE": ["P1"],
        "aether": ["M3"],
        "urzas alpha": ["M2"],
        "m3": ["M3"],
        "álpha": ["M1", "M2"],
        "bolt zendikar": [],
    }.items():
        assert [row[1] for row in visit.of(shop).get(f"/accounts/shop/cards?q={text}").rows] == skus, text
    by_name = visit.get("/accounts/shop/sku?sku=Lightning Bolt")
    assert by_name.rows[0][1:3] == ["M1", "no longer"]
    assert "lightning Bolt" in visit.follow(by_name, "M1").soup.h2.text


def test_a_refund_is_confirmed_first_and_paid_once_however_often_it_is_clicked(visit, shop, order):
    asking = review(visit, order, "refund", amount="2", reason="bent", **{"returned:A": "1", "returned:B": "0"})
    assert "Refund 2.00 CAD on the order" in asking.text
    assert shop.states == {}
    visit.submit(asking, "Refund")
    again = visit.submit(asking, "Refund")
    assert "was recorded" in again.said
    assert list(shop.states.values()) == ["pending"]
    assert shop.posts("/refunds") == []
    run_the_dag(visit, shop)
    visit.submit(asking, "Refund")
    run_the_dag(visit, shop)
    assert len(shop.posts("/refunds")) == 1
    assert [each.decided_by for each in shop.table("decisions")] == ["on-call"]
    shop.reconcile()
    assert shop.till_rows[-1] == ("A", 1, "return")


def test_a_second_refund_needs_a_fresh_look_and_cannot_pass_what_is_left(visit, shop, order):
    mine, theirs = (review(visit, order, "refund", amount=amount) for amount in ("5.00", "4.00"))
    cancelling = review(visit, order, "cancel")
    visit.submit(mine, "Refund")
    assert visit.submit(theirs, "Refund").status == 409
    assert "changed since you opened it" in visit.submit(cancelling, "Cancel the order").said
    assert "Only 1.00 is left" in review(visit, order, "refund", amount="1.01").text
    visit.submit(review(visit, order, "refund", amount="1.00"), "Refund")
    assert [command.amount_cents for command in shop.table("commands")] == [500, 100]


def test_a_cancellation_keeps_out_the_cards_that_do_not_return(visit, shop, order):
    visit.submit(review(visit, order, "cancel", **{"returned:A": "1", "returned:B": "1"}), "Cancel the order")
    assert "cancel waiting" in visit.get("/accounts/shop/pick-list").text
    run_the_dag(visit, shop)
    shop.reconcile()
    assert sorted(row[:2] for row in shop.till_rows) == [("A", -2), ("A", 1), ("B", -1), ("B", 1)]


def test_a_command_says_what_it_ships_and_what_it_waits_for_but_not_its_reason(visit, shop, order):
    visit.scheduler.paused.add("shop_send_commands")
    asking = review(visit, order, "refund", amount="1", reason="Sent to 12 Elm Street")
    assert "is paused, so nothing is sent" in asking.text
    refund = visit.follow(visit.submit(asking, "Refund"), "page-refund")
    assert "Elm" not in refund.text
    shipping = visit.follow(visit.submit(review(visit, order, "fulfil", tracking_number="0042"), "Ship"), "page-fulfil")
    assert "Tracking number 0042" in shipping.text
    assert "Card A" in shipping.text
    assert "It waits behind page-refund" in shipping.text
    assert "shop_send_commands is paused" in visit.get("/").text


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("amount", "1.005", "'1.005' has a fraction of a cent, and an amount is never rounded."),
        ("amount", "five", "'five' is not a number."),
        ("amount", "", "Fill this in."),
        ("amount", "6.01", "Only 6.00 is left to refund."),
        ("returned:A", "3", "The order has only 2 of this card left."),
        ("returned:A", "-1", "It must be a whole number, such as 0 or 1."),
        ("missing:B", "1", "The order has only 1 of this card left, and 1 return."),
    ],
)
def test_a_refused_form_comes_back_filled_in_and_records_nothing(visit, shop, order, name, text, problem):
    typed = {"amount": "2", "reason": '"bent" <b>', "returned:B": "1"}
    refused = review(visit, order, "refund", **typed | {name: text, "step": "confirm"})
    assert refused.status == 422
    assert refused.field(name) == (text, problem)
    assert refused.field("reason") == ('"bent" <b>', None)
    assert refused.field("returned:B") == ("1", None)
    assert shop.states == {}


def test_an_action_that_has_no_form_is_refused(visit, shop, order):
    assert visit.submit(visit.get(order), "Review", action="order_call", step="confirm").status == 409
    assert shop.states == {}


def test_change_returns_to_the_form_as_it_was_typed(visit, order):
    asking = review(visit, order, "refund", amount="2", **{"returned:A": "1"})
    form = visit.submit(asking, "Refund", step="change")
    assert form.field("amount") == ("2", None)
    assert form.field("returned:A") == ("1", None)


def test_airflow_is_given_nothing_that_was_typed(visit, order):
    visit.submit(review(visit, order, "refund", amount="2", reason="12 Elm Street"), "Refund")
    [conf] = visit.scheduler.confs.values()
    assert "Elm" not in str(conf)


def test_only_the_actions_that_the_vendor_has_are_offered(visit, order, monkeypatch):
    monkeypatch.setattr(actions, "ACTIONS", {"fulfil": actions.Fulfil})
    assert [each.text for each in visit.get(order).soup.select(".acts summary")] == ["Ship…"]


@pytest.mark.parametrize("right", ["edits", "triggers"])
def test_acting_takes_the_rights_to_edit_and_to_trigger_the_sender(visit, shop, order, right):
    asking = review(visit, order, "fulfil")
    visit.visitor = visitor(**{right: lambda dag_id: dag_id != "shop_send_commands"})
    assert "Review" not in visit.get(order).buttons
    assert visit.submit(asking, "Ship").status == 403
    assert shop.states == {}


def test_a_refund_takes_a_missing_and_a_returned_card_off_the_pick_list(visit, shop, order):
    asking = review(visit, order, "refund", amount="4", **{"returned:B": "1", "missing:A": "1"})
    assert "Missing, and won't ship 1 \N{MULTIPLICATION SIGN} Card A" in asking.text
    visit.submit(asking, "Refund")
    run_the_dag(visit, shop)
    assert [row[-1] for row in visit.get(order).rows[:2]] == ["1 to ship, 1 gone", "1 returned"]
    assert [(row[3], row[0][0]) for row in visit.get("/accounts/shop/pick-list").rows] == [("A", "1")]


def test_a_refund_of_the_whole_total_asks_about_the_cards_that_it_does_not_name(visit, shop, order):
    visit.submit(review(visit, order, "refund", amount="6", **{"missing:A": "2"}), "Refund")
    run_the_dag(visit, shop)
    shop.reconcile()
    assert {line.sku: line.in_doubt for line in shop.table("order_lines")} == {"A": 0, "B": 1}
    assert ("restock_undecided", "o-1") in shop.findings
