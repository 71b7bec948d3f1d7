import hmac
from datetime import UTC, datetime

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from cardsync.errors import CardsyncError
from cardsync.ledger.database import Ledger
from cardsync.webhooks.recover import recover
from cardsync.webhooks.signature import is_authentic

pytestmark = pytest.mark.both_databases

NOW = datetime(2026, 10, 20, 2, tzinfo=UTC)
T = int(NOW.timestamp())
BODY = b'{"type":"order.paid", "data": {"order_id": "ord_1", "name": "BUYER-NAME"}}'


def mac(secret, stamp=T, body=BODY):
    return hmac.digest(secret.encode(), b"%d." % stamp + body, "sha256").hex()


def post(hook, body=BODY, event="evt_1", **headers):
    headers = headers or {"X-PS-Signature-V2": f"t={T},v1={mac(hook.secret, body=body)}"}
    return requests.post(hook.url, body, headers={"X-PS-Event-Id": event, **headers}, timeout=30).status_code


def deliver(mats):
    return [row["status_code"] for row in mats.vendor.deliver_webhooks()]


@pytest.mark.parametrize(
    ("header", "authentic"),
    [
        (f"t={T},v1={mac('ours')}", True),
        (f"t={T},v1={mac('ours')},v1={mac('other')}", True),
        (f"t={T}, v1={mac('other')}, v1={mac('ours')}", True),
        (f"t={T - 300},v1={mac('ours', T - 300)}", True),
        (f"t={T - 301},v1={mac('ours', T - 301)}", False),
        (f"t={T + 301},v1={mac('ours', T + 301)}", False),
        (f"t={T},v1={mac('ours', T - 999)}", False),
        (f"t={T - 999},t={T},v1={mac('ours', T - 999)}", False),
        (f"t={T},v1={mac('ours', body=BODY.replace(b' ', b''))}", False),
        (f"t={T},v1={mac('other')}", False),
        (f"t={T},v1=", False),
    ],
)
def test_any_v1_may_match_over_the_raw_body_within_300_seconds(header, authentic):
    assert is_authentic(header, BODY, ["ours"], NOW) is authentic


@given(
    st.text() | st.lists(st.sampled_from([f"t={T}", "t=", "v1=", ",", "=", "é", "²", "9" * 5000, "ab"])).map("".join)
)
def test_no_made_up_header_is_accepted_or_crashes(header):
    assert not is_authentic(header, BODY, ["ours"], NOW)


def test_an_event_is_stored_once_and_without_its_body(hook, mats, world):
    assert [post(hook), post(hook), post(hook, b"not json", "evt_2")] == [200] * 3
    stored = [(event.event_id, event.order_id) for event in mats.table("webhook_events")]
    assert (sorted(stored), "BUYER" in str(world.backup())) == ([("evt_1", "ord_1"), ("evt_2", None)], False)


def test_a_body_only_signature_and_a_huge_body_are_refused(hook, mats):
    body_only = {"X-PS-Signature": f"sha256={hmac.digest(hook.secret.encode(), BODY, 'sha256').hex()}"}
    assert [post(hook, **body_only), post(hook, b" " * (2**20 + 1)), post(hook, event="")] == [401, 413, 400]
    assert mats.table("webhook_events") == []


def test_an_event_that_cannot_be_stored_gets_503_and_so_comes_again(hook, mats, world, clock, tmp_path):
    hook.ledger = Ledger(f"sqlite:///{tmp_path}/no/such/folder/ledger.db")
    mats.vendor.sell({"MAT-01": 1}, "web-1")
    assert deliver(mats) == [503]
    hook.ledger = world.ledger
    clock.advance(minutes=1)
    assert (deliver(mats), len(mats.table("webhook_events"))) == ([200], 1)


def test_an_event_makes_the_next_reconciliation_read_that_order(hook, mats, clock):
    order = mats.vendor.sell({"MAT-01": 1}, "web-1")
    clock.advance(days=1)
    mats.reconcile()
    mats.vendor.orders[order]["status"] = "shipped"
    mats.reconcile()
    assert mats.orders == {order: "paid"}
    deliver(mats)
    for _ in range(2):
        mats.reconcile()
    assert mats.orders == {order: "shipped"}
    assert [request.path for request in mats.vendor.requests].count(f"/v1/orders/{order}") == 1


def test_recovery_asks_once_for_each_event_that_never_arrived(hook, mats, clock):
    mats.vendor.page_limit = 2
    mats.vendor.sell({"MAT-01": 1}, "arrives")
    deliver(mats)
    hook.vault.stored = "a wrong secret"
    mats.vendor.sell({"MAT-01": 1}, "turned-away")
    assert deliver(mats) == [401]
    with mats.job() as job:
        with pytest.raises(CardsyncError, match="our receiver answered 401"):
            recover(job)
        hook.vault.stored = hook.secret
        assert [recover(job), recover(job)] == [{"logged": 2, "missing": 1}, {"logged": 2, "missing": 0}]
    assert (len(mats.posts("redeliver")), len(mats.table("webhook_events"))) == (2, 2)
