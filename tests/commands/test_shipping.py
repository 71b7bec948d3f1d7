"""A shipment is sent only for the order that was packed, and a refusal leaves the stored order up to date."""

import pytest

from cardsync_sandbox import Fault


def ship(order):
    return {"id": "s", "action": "fulfil", "order_id": order}


@pytest.fixture
def order(shop):
    shop.night({"A": 1, "B": 1})
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.requests.clear()
    return order


def test_an_order_whose_cards_have_changed_is_not_shipped_until_a_person_has_seen_that(shop, order):
    shop.vendor.edit(order, {"B": 1})
    [problem] = shop.send(ship(order)).problems
    assert "now has 0 of 'A' in place of 1, and 1 of 'B' in place of 0" in problem
    assert shop.posts() == []
    assert [line.sku for line in shop.table("order_lines")] == ["B"]
    shop.person.reissue("s")
    shop.send()
    assert shop.orders == {order: "shipped"}


def test_nor_if_another_run_read_the_change_while_the_command_waited(shop, order):
    shop.vendor.inject(Fault("status", status=503, path=f"/orders/{order}", times=None))
    shop.send(ship(order))
    shop.vendor.clear_faults()
    shop.vendor.edit(order, {"A": 1, "B": 1})
    shop.reconcile()
    shop.send()
    assert shop.states == {"s": "failed"}


def test_a_refused_shipment_waits_for_nobody_once_the_order_is_packed_again_and_shipped(shop, order):
    shop.vendor.edit(order, {"B": 1})
    shop.send(ship(order))
    shop.send(ship(order) | {"id": "again"})
    assert shop.states == {"s": "dismissed", "again": "succeeded"}


@pytest.mark.parametrize("row", [{"action": "fulfil"}, {"action": "cancel"}, {"action": "refund", "amount": "99"}])
def test_any_refusal_brings_the_stored_order_up_to_date(shop, order, row):
    shop.vendor.ship(order) if row["action"] == "cancel" else shop.vendor.cancel(order)
    shop.send({"id": "it", "order_id": order, **row})
    assert shop.states == {"it": "failed"}
    assert shop.orders == {order: shop.vendor.orders[order]["status"]}
