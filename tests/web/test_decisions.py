from contextlib import nullcontext

import pytest

from cardsync.errors import CardsyncError
from tests.web.trouble import failed_refund, price_drop, unknown_refund
from tests.web.visit import visitor

pytestmark = pytest.mark.both_databases

COMMAND = "/accounts/shop/command?id=rma-1"


def test_a_command_shows_every_attempt_and_is_found_by_a_correlation_id(visit, shop):
    unknown_refund(shop)
    attempts = sorted(shop.table("attempts"))
    view = visit.of(shop).get(COMMAND)
    _the_orders_card, *shown = view.rows
    assert [row[1].split()[0] for row in shown] == ["500", "no", "no", "no", "no"]
    assert shown[0][2] == attempts[0].correlation_id
    assert shop.command("rma-1").key in view.text
    assert [row[0] for row in visit.get(f"/accounts/shop/commands?q={attempts[0].correlation_id}").rows] == ["rma-1"]
    assert visit.get("/accounts/shop/commands?q=%25").rows == []


@pytest.mark.parametrize(("decision", "state"), [("happened", "succeeded"), ("did_not_happen", "failed")])
def test_an_unknown_command_is_settled_and_the_ledger_records_by_whom(visit, shop, decision, state):
    unknown_refund(shop, "rma/1 & more")
    view = visit.follow(visit.of(shop).get("/accounts/shop/commands"), "rma/1 & more")
    assert visit.submit(view, "Settle").status == 400
    assert "Settled by on-call" in visit.submit(view, "Settle", decision=decision).text
    assert shop.states == {"rma/1 & more": state}
    decisions = visit.get("/accounts/shop/decisions")
    assert [(row[1], row[3]) for row in decisions.rows] == [("on-call", "rma/1 & more order o-1")]
    assert "Settled by on-call" in visit.follow(decisions, "rma/1 & more").text


def test_an_approval_is_not_shown_as_a_dismissal(visit, shop):
    price_drop(shop)
    visit.submit(visit.of(shop).get("/inventories/shop/findings"), "Approve")
    assert [list(row[2:]) for row in visit.get("/accounts/shop/decisions").rows] == [["approved a price", "A at 9.00"]]


def test_a_reissue_starts_one_run_and_sends_nothing_itself(visit, shop):
    failed_refund(shop)
    view = visit.of(shop).get(COMMAND)
    shop.clock.advance(minutes=1)
    visit.submit(view, "Reissue")
    assert "A run of shop_send_commands was started" in visit.submit(view, "Reissue").said
    assert list(visit.scheduler.confs.values()) == [{"recorded": ["rma-1"]}]
    assert len(shop.posts("/refunds")) == 1
    shop.send()
    assert shop.states == {"rma-1": "succeeded"}


def test_a_reissue_by_someone_who_may_not_trigger_waits_for_the_next_run(visit, shop):
    failed_refund(shop)
    visit.of(shop).visitor = visitor(triggers=lambda dag_id: False)
    after = visit.submit(visit.get(COMMAND), "Reissue")
    assert "The next run of shop_send_commands sends it." in after.said
    assert visit.scheduler.runs == {}


def test_a_form_from_before_the_latest_attempt_decides_nothing(visit, shop):
    failed_refund(shop)
    view = visit.of(shop).get(COMMAND)
    shop.clock.advance(minutes=1)
    shop.person.reissue("rma-1")
    refusal = visit.submit(view, "Dismiss")
    assert (refusal.status, "has moved on" in refusal.text) == (409, True)
    assert shop.states == {"rma-1": "pending"}


def test_a_reissue_ships_only_the_cards_that_its_view_showed(visit, shop):
    order_id = shop.vendor.sell({"A": 1}, force=True)
    shop.reconcile()
    shop.vendor.edit(order_id, {"A": 2})
    shop.send({"id": "rma-1", "action": "fulfil", "order_id": order_id})
    view = visit.of(shop).get(COMMAND)
    shop.vendor.edit(order_id, {"A": 2, "B": 3})
    shop.reconcile()
    refusal = visit.submit(view, "Reissue")
    assert "The order has changed since you opened this" in refusal.text
    assert shop.states == {"rma-1": "failed"}
    visit.submit(refusal, "Reissue")
    shop.send()
    assert shop.orders == {order_id: "shipped"}


def test_a_reissue_pays_nothing_until_its_view_has_named_the_refund_that_was_typed_again(visit, shop):
    row = failed_refund(shop)
    view = visit.of(shop).get(COMMAND)
    assert "another refund" not in view.text
    shop.send(row | {"id": "rma-2", "reason": "again"})
    refusal = visit.submit(view, "Reissue")
    assert shop.states == {"rma-1": "failed", "rma-2": "succeeded"}
    assert "another refund since this one was given: rma-2 (1.00, succeeded)" in refusal.text


@pytest.mark.parametrize(("amount", "state"), [("1.00", "failed"), ("0.50", "pending")])
def test_a_refund_that_was_typed_again_for_the_same_amount_is_never_reissued(shop, amount, state):
    row = failed_refund(shop)
    shop.send(row | {"id": "rma-2", "amount": amount})
    with pytest.raises(CardsyncError, match="would pay twice") if state == "failed" else nullcontext():
        shop.person.reissue("rma-1")
    assert shop.states["rma-1"] == state


def test_a_sealed_order_can_be_reissued_and_its_address_is_never_shown(visit, mats):
    body = {"items": [{"sku": "MAT-01", "quantity": 1}], "shipping_address": {"line1": "12 Private Lane"}}
    mats.vendor.fail_next("sealed")
    mats.send({"id": "web-1", "action": "place_order", "body": body})
    sealed = mats.command("web-1")
    assert "Private Lane" in str(sealed.body)
    for address in ("/", "/accounts/mats/commands", f"/run?dag_id=mats_send_commands&run_id={sealed.run_id}"):
        assert "Private Lane" not in visit.of(mats).get(address).reply.text
    view = visit.get("/accounts/mats/command?id=web-1")
    assert "Private Lane" not in view.reply.text
    assert "under a new key" in view.text
    visit.submit(view, "Reissue")
    assert mats.command("web-1").key != sealed.key
