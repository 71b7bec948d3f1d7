"""The same words mean opposite things at different vendors."""

import pytest

from cardsync_sandbox import Fault

ROWS = {
    "snapcaster": {"action": "test_webhook"},
    "catchback": {"action": "buy_packs", "pack_type": "bronze"},
    "ps": {"action": "place_order", "body": {"items": [{"sku": "MAT-01", "quantity": 1}]}},
}
WAITS, STOPS = ("succeeded", 2), ("failed", 1)


@pytest.mark.parametrize(
    ("status", "code", "snapcaster", "catchback", "ps"),
    [
        (409, "REQUEST_IN_PROGRESS", WAITS, STOPS, STOPS),
        (409, "IDEMPOTENCY_IN_PROGRESS", STOPS, WAITS, STOPS),
        (409, "idempotency_conflict", STOPS, STOPS, WAITS),
        (409, "IDEMPOTENCY_CONFLICT", STOPS, STOPS, STOPS),
        (409, "IDEMPOTENCY_RETRY", STOPS, WAITS, STOPS),
        (422, "IDEMPOTENCY_KEY_REUSED", STOPS, STOPS, STOPS),
        (422, "idempotency_key_reuse", STOPS, STOPS, STOPS),
    ],
)
def test_each_vendor_reads_a_conflict_by_its_own_rules(world, status, code, snapcaster, catchback, ps):
    outcomes = []
    for vendor, row in ROWS.items():
        seller = world.account(vendor, vendor)
        seller.vendor.inject(Fault("status", method="POST", status=status, code=code))
        seller.send({"id": "it", **row})
        outcomes.append((seller.states["it"], len(seller.posts())))
        assert len({request.key for request in seller.posts()}) == 1
    assert outcomes == [snapcaster, catchback, ps]
