"""Replies that differ from what is assumed, in ways that the vendors' own pages allow."""

import pytest

from cardsync.order import MalformedOrder
from cardsync_sandbox import Fault

PING = {"id": "it", "action": "test_webhook"}


@pytest.mark.parametrize(
    ("status", "code", "state"),
    [
        (409, "REQUEST_IN_PROGRESS", "succeeded"),
        (429, "ADDRESS_VERIFICATION_RETRY_TOO_SOON", "succeeded"),
        (409, "IDEMPOTENCY_CONFLICT", "failed"),
    ],
)
def test_snapcasters_codes_work_in_nested_errors(shop, status, code, state):
    shop.vendor.quirks.nested_errors = True
    shop.vendor.inject(Fault("status", method="POST", status=status, code=code))
    assert shop.send(PING).counts == {state: 1}
    assert min(shop.table("attempts")).code == code


def test_the_codes_of_ps_work_in_flat_errors(mats):
    mats.vendor.inject(Fault("status", method="POST", status=409, body={"code": "idempotency_conflict"}))
    row = {"id": "it", "action": "place_order", "body": {"items": [{"sku": "MAT-01", "quantity": 1}]}}
    assert mats.send(row).counts == {"succeeded": 1}


def test_a_success_needs_no_id(shop):
    shop.vendor.quirks.no_command_ids = True
    shop.vendor.list_by_hand("A")
    order = {"order_id": shop.vendor.sell({"B": 1}, force=True, price_cents=900)}
    outcome = shop.send(
        PING,
        {"id": "refund", "action": "refund", "amount": "1", **order},
        {"id": "ship", "action": "fulfil", **order},
        {"id": "buy", "action": "test_purchase", "lines": [{"sku": "A"}]},
    )
    assert outcome.counts == {"succeeded": 4}


def test_a_success_needs_no_body(shop):
    shop.vendor.inject(Fault("pass", method="POST", body=""))
    assert shop.send(PING).counts == {"succeeded": 1}


@pytest.mark.parametrize("body", [{"code": "NO"}, {"error": "no"}, {"errors": ["no"]}, {"success": False}, []])
@pytest.mark.parametrize("row", [PING, {"id": "it", "action": "order_call", "order_id": "o-1", "path": "notes"}])
def test_a_2xx_that_holds_an_error_is_not_a_success(shop, row, body):
    shop.vendor.inject(Fault("status", method="POST", status=200, body=body))
    assert shop.send(row).counts == {"unknown": 1}


def test_a_malformed_order_that_is_nested_deeply_still_gives_up_its_skus():
    raw = b'{"id": "o-1", "lines": ' + b"[" * 600 + b'{"sku": "A"}' + b"]" * 600 + b"}"
    assert MalformedOrder.salvage(raw, "id", "sku", "").skus == {"A"}
