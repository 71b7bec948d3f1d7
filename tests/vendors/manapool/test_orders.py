"""Orders that have no time of change, their way back to the store's SKUs, and commands."""

from datetime import timedelta

import pytest

from cardsync_sandbox import Fault

pytestmark = pytest.mark.services


def details_read(pool):
    return [each.path.rpartition("/")[2] for each in pool.vendor.requests if each.path.startswith("/seller/orders/")]


def lines(pool, order_id):
    return {line.sku: line.quantity for line in pool.table("order_lines", order_id=order_id)}


def test_an_order_is_stored_with_its_fees_and_our_sku_and_without_its_buyer(pool, world):
    pool.night({"A": (2, "10.00")})
    pool.vendor.sell({"101": 2})
    pool.reconcile()
    [order] = pool.table("orders")
    assert (order.status, order.currency, order.total_cents) == ("paid", "USD", 2130)
    assert (order.fee_cents, order.net_cents) == (160, 1970)
    assert pool.till_rows == [("A", -2, "sale")]
    assert pool.findings == set()
    assert "BUYER" not in str(list(world.backup().values()))


def test_only_a_new_or_changed_order_costs_a_request(pool):
    pool.night({"A": 3})
    first, second = pool.vendor.sell({"101": 1}), pool.vendor.sell({"101": 1})
    pool.reconcile()
    pool.vendor.requests.clear()
    pool.vendor.ship(first)
    pool.vendor.set_status(second, "processing")
    pool.reconcile()
    pool.reconcile()
    assert details_read(pool) == [first]
    assert pool.orders == {first: "shipped", second: "paid"}


@pytest.mark.parametrize("newest_first", [True, False])
@pytest.mark.parametrize("as_reported", [True, False], ids=["cursor", "offset"])
def test_every_page_is_read_in_whichever_order(pool, as_reported, newest_first):
    pool.vendor.as_reported, pool.vendor.newest_first = as_reported, newest_first
    pool.settings["api"] = {"page_size": 2}
    pool.night({"A": 9})
    placed = {pool.vendor.sell({"101": 1}, at=pool.clock.now() + timedelta(seconds=n)) for n in range(4)}
    pool.reconcile()
    assert pool.orders.keys() == placed


def test_an_old_open_order_and_a_recent_shipped_one_are_both_looked_at_again(pool):
    pool.night({"A": 2})
    old = pool.vendor.sell({"101": 1})
    pool.reconcile()
    pool.clock.advance(days=40)
    recent = pool.vendor.sell({"101": 1})
    pool.vendor.ship(recent)
    pool.reconcile()
    pool.confirm()
    pool.clock.advance(days=20)
    pool.vendor.ship(old)
    pool.vendor.refund(recent)
    pool.reconcile()
    assert pool.orders == {old: "shipped", recent: "refunded"}
    assert pool.findings == set()


@pytest.mark.parametrize("restocks", [True, False])
@pytest.mark.parametrize("status", ["refunded", "replaced"])
def test_a_cancelled_orders_card_stays_off_until_a_person_returns_it(pool, status, restocks):
    pool.night({"A": 1, "B": 1})
    order_id = pool.vendor.sell({"101": 1})
    pool.sync()
    pool.vendor.set_status(order_id, status)
    pool.vendor.list_by_hand("101", quantity=int(restocks))
    pool.sync()
    pool.reconcile()
    assert pool.vendor.on_sale() == {"102": 1}
    assert pool.findings == {("restock_undecided", order_id)}
    pool.clerk.restock(order_id, {"A": 1})
    pool.sync()
    assert pool.vendor.on_sale() == {"101": 1, "102": 1}


def test_a_status_that_is_not_known_holds_the_card_and_is_reported(pool):
    pool.night({"A": 1, "B": 1})
    order_id = pool.vendor.sell({"101": 1})
    order = pool.vendor.orders[order_id] | {"latest_fulfillment_status": "on_hold"}
    pool.vendor.inject(Fault("pass", path=order_id, times=None, body={"order": order}))
    pool.night({"A": (1, "3.00"), "B": 1})
    assert pool.vendor.on_sale() == {"102": 1}
    assert pool.findings == {("unknown_status", "on_hold")}


def test_orders_of_a_shared_product_take_from_the_rows_that_have_a_copy_and_keep_them(pool):
    pool.details["A2"] = pool.details["A3"] = pool.details["A"]
    pool.night({"A": 1, "A2": 2, "A3": 1})
    first = pool.vendor.sell({"101": 2})
    pool.clock.advance(minutes=1)
    second = pool.vendor.sell({"101": 2})
    pool.reconcile()
    pool.night({"A": 9, "A2": 2, "A3": 1})
    pool.vendor.ship(second)
    pool.reconcile()
    assert lines(pool, first) == {"A": 1, "A2": 1}
    assert lines(pool, second) == {"A2": 1, "A3": 1}
    assert pool.vendor.on_sale() == {"101": 8}


@pytest.mark.parametrize("count", ["unreadable", 0])
def test_an_order_goes_to_no_former_sku_when_its_row_is_no_longer_offered(pool, count):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 2, "B": 1})
    pool.night({"A2": 2, "B": 1})
    pool.export({"A2": count, "B": 1})
    plan = pool.plan()
    order = pool.vendor.sell({"101": 1})
    pool.push(plan)
    pool.reconcile()
    assert lines(pool, order) == {"A2": 1}


def test_an_order_takes_no_copy_that_sold_elsewhere_or_is_not_for_sale_here(pool, snap):
    pool.details["A2"] = pool.details["A3"] = pool.details["A"]
    pool.settings["selection"] = {"exclude_skus": ["A2"]}
    pool.night({"A": 1, "A2": 1, "A3": 1})
    snap.sync()
    snap.vendor.sell({"A": 1})
    snap.reconcile()
    order_id = pool.vendor.sell({"101": 1})
    pool.reconcile()
    assert lines(pool, order_id) == {"A3": 1}


def test_a_row_that_sold_twice_leaves_less_of_its_product(pool, snap):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 1, "A2": 1, "B": 1})
    snap.sync()
    pool.vendor.sell({"101": 1})
    pool.reconcile()
    snap.vendor.sell({"A": 1})
    pool.sync()
    assert pool.vendor.on_sale() == {"102": 1}
    snap.reconcile()
    findings = [*pool.table("findings"), *snap.table("findings")]
    assert [(each.kind, each.sku) for each in findings] == [("oversold", "A")]


def test_an_open_order_holds_its_card_everywhere_before_mana_pool_was_ever_synced(pool, snap):
    pool.vendor.sell({"101": 1}, at=pool.clock.now(), force=True)
    pool.clock.advance(days=1)
    pool.export({"A": 1, "B": 1})
    snap.sync()
    assert snap.listed == {"B": 1}


def test_an_order_that_was_read_before_any_export_finds_its_sku_at_the_first_sync(pool):
    product = pool.vendor.add_product("DFT", "152")
    card = {"game": "mtg", "set": "dft", "number": "152", "language": "en", "finish": "nonfoil", "condition": "nm"}
    pool.details["X"] = card
    order_id = pool.vendor.sell({"101": 1, product: 1}, force=True)
    pool.reconcile()
    pool.night({"A": 2, "X": 2})
    pool.reconcile()
    assert lines(pool, order_id) == {"A": 1, "X": 1}
    assert pool.vendor.on_sale() == {"101": 1, product: 1}
    assert pool.findings == {("already_open", order_id)}
    assert pool.till_rows == []


def test_a_first_run_reads_open_and_recent_orders_and_books_none_that_has_shipped(pool):
    now, placed = pool.clock.now(), {}
    for name, days in {"old": 90, "old and open": 80, "last week": 5, "yesterday": 0}.items():
        placed[name] = pool.vendor.sell({"101": 1}, at=now - timedelta(days=days), force=True)
        if "open" not in name:
            pool.vendor.ship(placed[name])
    pool.night({"A": 5})
    pool.night({"A": 5, "B": 1})
    pool.reconcile()
    assert sorted(details_read(pool)) == sorted(placed[name] for name in placed if name != "old")
    assert pool.vendor.on_sale()["101"] == 4
    assert pool.till_rows == []


def test_a_copy_that_comes_in_after_a_strangers_order_has_shipped_is_not_held(pool):
    pool.night({"A": 1})
    order_id = pool.vendor.sell({"102": 1}, force=True)
    pool.vendor.ship(order_id)
    pool.reconcile()
    assert pool.findings == {("unmatched_sale", order_id)}
    pool.night({"A": 1, "B": 1})
    assert pool.vendor.on_sale() == {"101": 1, "102": 1}


def test_a_restored_ledger_books_no_sale_twice_and_lists_no_sold_card(pool, world):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 1, "A2": 1})
    backup = world.backup()
    pool.vendor.sell({"101": 1})
    pool.reconcile()
    pool.sync()
    world.restore(backup)
    pool.night({"A": 1, "A2": 1})
    pool.reconcile()
    assert pool.till_rows == [("A", -1, "sale")]
    assert pool.vendor.on_sale() == {"101": 1}


def test_an_unreadable_order_keeps_its_product_from_being_raised(pool):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 1, "A2": 1, "B": 1})
    good = pool.vendor.sell({"102": 1})
    pool.reconcile()
    order_id = pool.vendor.sell({"101": 1})
    broken = {"order": pool.vendor.orders[order_id] | {"payment": None}}
    pool.vendor.inject(Fault("pass", path=order_id, times=None, body=broken))
    for _ in range(2):
        pool.night({"A2": 5, "B": 3})
    assert pool.vendor.on_sale() == {"101": 1, "102": 2}
    assert pool.orders.keys() == {good}


def test_a_fulfilment_carries_its_tracking_through_a_lost_reply(pool):
    order_id = pool.vendor.sell({"101": 1}, force=True)
    pool.vendor.inject(Fault("drop_after", method="PUT"))
    pool.send({"id": "f1", "action": "fulfil", "order_id": order_id, "carrier": "USPS", "tracking_number": "0094"})
    [parcel] = pool.vendor.orders[order_id]["fulfillments"]
    assert (parcel["status"], parcel["tracking_company"], parcel["tracking_number"]) == ("shipped", "USPS", "0094")
    assert pool.states == {"f1": "succeeded"}


@pytest.mark.parametrize(("reply_was_lost", "state"), [(False, "failed"), (True, "succeeded")])
def test_a_delivered_order_is_not_set_back_to_shipped(pool, reply_was_lost, state):
    order_id = pool.vendor.sell({"101": 1}, force=True)
    row = {"id": "f1", "action": "fulfil", "order_id": order_id}
    if reply_was_lost:
        pool.vendor.inject(Fault("drop_after", method="PUT", times=None))
        pool.send(row)
        pool.vendor.clear_faults()
    pool.vendor.set_status(order_id, "delivered")
    pool.send(row)
    assert pool.vendor.orders[order_id]["latest_fulfillment_status"] == "delivered"
    assert pool.states == {"f1": state}


def test_a_released_order_fails_its_fulfilment_for_good(pool):
    order_id = pool.vendor.sell({"101": 1}, force=True)
    # It is refunded just after cardsync has read it.
    pool.vendor.inject(Fault("pass", method="GET", path=order_id, body={"order": dict(pool.vendor.orders[order_id])}))
    pool.vendor.refund(order_id)
    pool.vendor.inject(Fault("drop_before", method="PUT"))
    for _ in range(2):
        pool.send({"id": "f1", "action": "fulfil", "order_id": order_id})
    assert pool.states == {"f1": "failed"}
    assert "already refunded" in pool.command("f1").detail
    assert len(pool.posts()) == 2


@pytest.mark.parametrize("row", [{"action": "refund", "amount": "1.00"}, {"action": "cancel"}], ids=str)
def test_a_refund_or_a_cancellation_is_refused_with_the_reason(pool, row):
    pool.send({"id": "r1", "order_id": "any", **row})
    assert f"no call to {row['action']} an order" in str(pool.recorded)
    assert pool.posts() == []
