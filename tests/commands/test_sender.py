"""The life cycle of a command, at Snapcaster."""

import uuid

import pytest

from cardsync.commands.keys import derive_key
from cardsync.commands.single import send_one
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.transport.loop import PermanentApiError
from cardsync_sandbox import Fault
from tests.commands.refunds import keys, refund, refunded

pytestmark = pytest.mark.both_databases


def test_keys_never_change_between_releases():
    assert derive_key("snapcaster", "refund", "o-77", "rma-1041", 0) == "a74f5474-4628-55f0-ab97-33357ce86fa0"


def test_the_key_and_body_are_committed_before_the_first_send(shop, order):
    seen = []
    shop.vendor.inject(Fault("pass", path="/refunds", then=lambda: seen.append(shop.command("rma-1"))))
    shop.send(refund(order))
    [command], [request] = seen, shop.posts()
    assert (command.state, command.key, command.body["amount"]) == ("in_flight", request.key, "5.00")
    assert uuid.UUID(request.key)
    assert request.body == {"amountCents": 500, "reason": "wrong condition"}


def test_a_lost_reply_leaves_one_refund_and_a_second_id_makes_a_second(shop, order):
    shop.vendor.inject(Fault("drop_after", path="/refunds", times=5))
    assert "is unknown" in shop.send(refund(order)).problems[0]
    assert shop.send().counts == {"succeeded": 1}
    shop.send(refund(order))
    assert (refunded(shop), len(keys(shop))) == ([500], 1)
    shop.send(refund(order, id="rma-2"))
    assert refunded(shop) == [500, 500]


def test_every_attempt_is_recorded_with_its_status_code_and_correlation_id(shop, order):
    shop.vendor.inject(Fault("drop_before", path="/refunds"), Fault("in_progress"))
    shop.send(refund(order))
    ids = [request.correlation_id for request in shop.posts()]
    recorded = [(each.status, each.code, each.correlation_id) for each in sorted(shop.table("attempts"))]
    assert recorded == [(None, None, None), (409, "REQUEST_IN_PROGRESS", ids[1]), (201, None, ids[2])]
    assert (len(keys(shop)), refunded(shop)) == (1, [500])


@pytest.mark.parametrize("lost_attempts", [1, 5])
def test_a_revoked_key_on_the_resend_leaves_it_unknown_and_a_good_key_settles_it(shop, order, lost_attempts):
    for attempt in range(lost_attempts, 0, -1):
        revoke = (lambda: setattr(shop.vendor, "api_key", "another-key")) if attempt == 1 else None
        shop.vendor.inject(Fault("drop_after", path="/refunds", then=revoke))
    if lost_attempts == 5:
        shop.send(refund(order))
    with pytest.raises(PermanentApiError, match="401"):
        shop.send(refund(order))
    assert shop.states == {"rma-1": "unknown"}
    shop.api_key = "another-key"
    shop.send()
    assert (shop.states, refunded(shop), len(keys(shop))) == ({"rma-1": "succeeded"}, [500], 1)


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "status", "status": 403},
        {"kind": "status", "status": 404},
        {"kind": "status", "status": 423, "code": "STORE_LOCKED"},
        {"kind": "status", "status": 429, "seconds": 600},
        {"kind": "html", "status": 404},
        {"kind": "html"},
        {"kind": "redirect"},
    ],
)
def test_only_an_answer_about_the_key_settles_an_unanswered_command(shop, order, fault):
    shop.vendor.inject(Fault("drop_after", path="/refunds"), Fault(path="/refunds", **fault))
    shop.send(refund(order))
    assert shop.states == {"rma-1": "unknown"}


def test_a_proxys_200_is_not_a_success(shop, order):
    shop.vendor.inject(Fault("html", path="/refunds"))
    assert shop.send(refund(order)).counts == {"unknown": 1}
    assert (shop.send().counts, refunded(shop)) == ({"succeeded": 1}, [500])


def test_a_conflict_is_sent_once_fails_the_run_and_gets_no_new_key_by_itself(shop, order):
    shop.vendor.inject(Fault("status", path="/refunds", status=409, code="IDEMPOTENCY_CONFLICT"))
    assert "IDEMPOTENCY_CONFLICT" in shop.send(refund(order)).problems[0]
    assert shop.send(refund(order)).problems == []
    assert (shop.recorded.old_failures, len(shop.posts())) == (["rma-1"], 1)
    shop.person.reissue("rma-1")
    shop.send()
    assert (refunded(shop), len(keys(shop))) == ([500], 2)


def test_a_refund_above_what_is_left_is_refused_unsent_but_a_resend_is_not(shop, order):
    shop.vendor.inject(Fault("drop_after", path="/refunds", times=5))
    shop.send(refund(order, "8.00"))
    outcome = shop.send(refund(order, "2.01", "rma-2"))
    assert shop.states == {"rma-1": "succeeded", "rma-2": "failed"}
    assert "more than the 2.00 that is left" in outcome.problems[0]
    assert len(keys(shop)) == 1


def test_the_same_id_with_other_contents_is_refused_but_another_spelling_is_not(shop, order):
    shop.send(refund(order))
    for amount in (5, "5", "5,00 $"):
        shop.send(refund(order, amount))
        assert shop.recorded.refused == {}
    shop.send(refund(order, "4.00"))
    assert "already used for other contents" in shop.recorded.refused.get("'rma-1'", "")
    assert refunded(shop) == [500]


def test_malformed_rows_are_named_and_the_others_go_through(shop, order):
    shop.send(
        refund(order, "five", "words"),
        refund(order, "-1", "negative"),
        {"id": "typo", "action": "refnud"},
        {"id": "partial", "action": "cancel", "order_id": order, "amount": "1"},
        {"action": "fulfil", "order_id": order},
        refund(order, "1", "twice"),
        refund(order, "2", "twice"),
        "nonsense",
        refund(order),
    )
    assert list(shop.recorded.refused) == [
        *("row 1 ('words')", "row 2 ('negative')", "row 3 ('typo')", "row 4 ('partial')", "row 5", "row 8", "'twice'")
    ]
    assert shop.recorded.refused["row 4 ('partial')"] == "`amount` is not a known key"
    assert (shop.states, refunded(shop)) == ({"rma-1": "succeeded"}, [500])


def ship_and_refund_then_ship_another(shop, order):
    other = shop.vendor.sell({"B": 1}, force=True)
    ship = {"action": "fulfil", "carrier": "Canada Post", "tracking_number": "0042"}
    shop.send(ship | {"id": "first", "order_id": order}, refund(order), ship | {"id": "other", "order_id": other})


def test_commands_for_one_order_keep_their_order_and_other_orders_go_on(shop, order):
    shop.vendor.inject(Fault("status", path=f"{order}/fulfillment", times=5))
    ship_and_refund_then_ship_another(shop, order)
    assert shop.states == {"first": "unknown", "rma-1": "pending", "other": "succeeded"}
    shop.send()
    assert [request.path.rpartition("/")[2] for request in shop.posts(order)[-2:]] == ["fulfillment", "refunds"]
    assert shop.vendor.orders[order]["trackingNumber"] == "0042"


def test_an_outage_leaves_the_remaining_commands_pending(shop):
    shop.vendor.inject(Fault("status", path="/webhooks", times=None))
    with pytest.raises(TemporaryError, match="isn't answering"):
        shop.send(*({"id": number, "action": "test_webhook"} for number in range(5)))
    assert sorted(shop.states.values()) == ["pending"] * 2 + ["unknown"] * 3


def test_commands_that_an_outage_kept_back_go_in_the_same_run_once_the_vendor_answers(shop, order):
    shop.vendor.inject(Fault("status", path=f"/orders/{order}", times=5))
    ship_and_refund_then_ship_another(shop, order)
    assert shop.states == {"first": "succeeded", "rma-1": "succeeded", "other": "succeeded"}
    assert [request.path.rpartition("/")[2] for request in shop.posts(order)] == ["fulfillment", "refunds"]


def test_the_order_is_read_afresh_after_a_replay(shop, order):
    shop.vendor.inject(Fault("drop_after", path="/fulfillment", then=lambda: shop.vendor.refund(order, 1000)))
    shop.send({"id": "ship", "action": "Fulfill", "order_id": order})
    assert (shop.states, shop.orders) == ({"ship": "succeeded"}, {order: "refunded"})


def test_a_dry_run_records_and_sends_nothing(shop, order):
    shop.send(refund(order), dry_run=True)
    assert list(shop.recorded.keys) == ["rma-1"]
    shop.send()
    assert (shop.states, shop.posts()) == ({}, [])


def test_a_run_with_nothing_to_send_makes_no_request(shop):
    shop.send()
    assert shop.vendor.requests == []


def test_commands_come_from_the_accounts_file_as_excel_saves_it(shop, order, tmp_path):
    text = f"ID;Action;Order ID;Amount;Reason;Tracking Number;Note\n007;refund;{order};5,50 $;abîmée;;called\n"
    (tmp_path / "commands.csv").write_bytes(f"{text}008;fulfil;{order};;;0042;\n".encode("cp1252"))
    shop.settings["commands"] = {"path": str(tmp_path / "commands.csv")}
    shop.send()
    assert shop.states == {"007": "succeeded", "008": "succeeded"}
    assert shop.posts()[0].body == {"amountCents": 550, "reason": "abîmée"}


def test_the_store_update_has_no_key_and_the_test_calls_have_one(shop):
    shop.night({"A": 1})
    shop.vendor.requests.clear()
    shop.send(
        {"id": "pause", "action": "update_store", "body": '{"paused": true}'},
        {"id": "ping", "action": "test_webhook"},
        {"id": "buy", "action": "test_purchase", "lines": [{"sku": "A", "quantity": 1}]},
    )
    assert [(request.status, bool(request.key)) for request in shop.posts()] == [(200, False), (200, True), (201, True)]
    assert (shop.vendor.store["paused"], shop.orders) == (True, {"o-1": "paid"})


def test_an_order_id_stays_one_part_of_the_path(shop, order):
    shop.send(
        {"id": "slash", "action": "cancel", "order_id": f"{order}/refunds?x="},
        {"id": "dots", "action": "cancel", "order_id": ".."},
        {"id": "climb", "action": "order_call", "order_id": order, "path": "../../listings/purge"},
    )
    assert [request.path for request in shop.posts()] == [f"/orders/{order}%2Frefunds%3Fx%3D/cancel"]


def test_a_person_settles_an_unknown_command_and_even_a_wrong_word_refunds_once(shop, order):
    shop.vendor.inject(Fault("drop_after", path="/refunds", times=5))
    shop.send(refund(order, "1"))
    with pytest.raises(CardsyncError, match="is unknown, not failed"):
        shop.person.reissue("rma-1")
    shop.person.settle("rma-1", happened=False)
    shop.person.reissue("rma-1")
    shop.send()
    assert (shop.states, refunded(shop)) == ({"rma-1": "succeeded"}, [100])


def test_a_command_dismissed_while_the_run_is_busy_is_not_sent(shop, order):
    shop.vendor.inject(Fault("pass", path="/refunds", then=lambda: shop.person.dismiss("rma-2")))
    shop.send(refund(order), refund(order, "1", "rma-2"))
    assert (shop.states["rma-2"], refunded(shop)) == ("dismissed", [500])


def test_one_command_goes_alone_but_after_earlier_ones_for_its_order(shop, order):
    shop.vendor.inject(Fault("drop_before", method="POST", times=10))
    shop.send(refund(order), {"id": "ping", "action": "test_webhook"})
    with shop.job() as job:
        receipts = [send_one(job, refund(order, "1", "rma-2")) for _ in range(2)]
    assert (receipts[0], refunded(shop), shop.states["ping"]) == (receipts[1], [500, 100], "unknown")


def test_an_amount_in_another_currency_is_refused(shop, order):
    shop.send(refund(order, "5.00 USD", "a"), refund(order, "€5", "b"), refund(order, "CA$1", "c"))
    assert "it is in USD, and the vendor's amounts are in CAD" in shop.recorded.refused["row 1 ('a')"]
    assert refunded(shop) == [100]
