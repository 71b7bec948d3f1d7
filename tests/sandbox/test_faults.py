import contextlib
from dataclasses import replace
from threading import Event

import pytest
import requests

from cardsync_sandbox import Fault, Sandbox

RENAME = ("PATCH /me", {"name": "renamed"})


@pytest.mark.parametrize(
    ("fault", "outcome", "applied"),
    [
        (Fault("drop_before"), requests.ConnectionError, False),
        (Fault("drop_after"), requests.ConnectionError, True),
        (Fault("delay"), requests.ConnectionError, False),
        (Fault("hang"), requests.ReadTimeout, True),
        (Fault("hang", seconds=0.01), 200, True),
        (Fault("status", status=503), 503, False),
        (Fault("status_after"), 500, True),
        (Fault("html"), 200, False),
        (Fault("redirect"), 307, False),
        (Fault("in_progress", method="PATCH"), 409, False),
        (Fault("pass"), 200, True),
    ],
)
def test_a_fault_spoils_one_request_in_its_own_way(box, call, fault, outcome, applied):
    handled = Event()
    box.snapcaster.inject(replace(fault, then=handled.set))
    if isinstance(outcome, int):
        assert call(box.snapcaster, *RENAME).status_code == outcome
    else:
        with pytest.raises(outcome):
            call(box.snapcaster, *RENAME, options={"timeout": 0.1 if fault.kind == "hang" else 10})
    assert handled.wait(10)
    assert (call(box.snapcaster, "GET /me").json()["name"] == "renamed") == applied


def test_a_delayed_request_lands_later(box, call):
    box.snapcaster.inject(Fault("delay"))
    with pytest.raises(requests.ConnectionError):
        call(box.snapcaster, *RENAME)
    assert box.snapcaster.deliver_delayed() == 1
    assert box.snapcaster.store["name"] == "renamed"


def test_streamed_replies_outlast_their_reader(box, call):
    box.snapcaster.inject(Fault("trickle"), Fault("huge"), Fault("trickle", seconds=0.05))
    with call(box.snapcaster, "GET /me", options={"stream": True}) as reply:
        assert reply.raw.read(2) == b"  "
    with call(box.snapcaster, "GET /me", options={"stream": True}) as reply:
        assert len(reply.raw.read(1 << 22)) == 1 << 22
    assert call(box.snapcaster, "GET /me").json() == box.snapcaster.store


def test_a_fault_counts_only_the_requests_that_it_matches(box, call):
    box.snapcaster.inject(Fault("status", path="/me", skip=1, times=2))
    lines = ["GET /me", "GET /orders", "GET /me", "GET /orders", "GET /me", "GET /me"]
    assert [call(box.snapcaster, line).status_code for line in lines] == [200, 200, 500, 200, 500, 200]


def test_retry_after_is_stripped_from_the_next_reply_that_has_one(box, call):
    box.snapcaster.inject(Fault("strip_retry_after"), Fault("status", status=429, seconds=7, skip=1, times=2))
    replies = [call(box.snapcaster, "GET /me") for _ in range(3)]
    assert [(r.status_code, r.headers.get("Retry-After")) for r in replies] == [
        (200, None),
        (429, None),
        (429, "7"),
    ]


def test_each_vendor_says_still_running_in_its_own_shape(box, call):
    bodies = []
    for vendor in (box.snapcaster, box.catchback, box.ps):
        vendor.inject(Fault("in_progress"))
        bodies.append(call(vendor, "POST /orders", {}, key="key").json())
    codes = [bodies[0]["code"], bodies[1]["code"], bodies[2]["error"]["code"]]
    assert codes == ["REQUEST_IN_PROGRESS", "IDEMPOTENCY_IN_PROGRESS", "idempotency_conflict"]


def test_a_callback_may_call_the_vendor_itself(box, call):
    box.snapcaster.inject(Fault("pass", then=lambda: call(box.snapcaster, *RENAME)))
    assert call(box.snapcaster, "GET /me").json()["name"] == "sandbox"
    assert box.snapcaster.store["name"] == "renamed"


def test_an_error_in_a_callback_fails_the_test(call):
    box = Sandbox()
    box.snapcaster.inject(Fault("pass", then=lambda: 1 / 0))
    with pytest.raises(ZeroDivisionError), box:
        call(box.snapcaster, "GET /me")


def test_a_sprinkle_is_repeatable_and_never_strikes_twice_running(call):
    def statuses():
        with Sandbox(faults=True) as box:
            for _ in range(30):
                with contextlib.suppress(requests.ConnectionError):
                    call(box.snapcaster, "GET /me")
            return "".join("." if request.status == 200 else "x" for request in box.snapcaster.requests)

    first = statuses()
    assert first == statuses()
    assert "x" in first
    assert "xx" not in first


def test_a_misspelt_fault_is_refused():
    with pytest.raises(ValueError, match="drop_after"):
        Fault("dropped")
