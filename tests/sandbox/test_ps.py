import pytest

ORDER = {"items": [{"sku": "MAT-01", "quantity": 1}], "external_id": "web-1"}


@pytest.fixture
def ps(box):
    return box.ps


@pytest.fixture
def place(ps, call):
    return lambda body=ORDER, key="key": call(ps, "POST /v1/orders", body, key=key)


def code(reply):
    return reply.status_code, reply.json()["error"]["code"]


def test_a_key_replays_for_a_day_and_then_charges_again(ps, place, clock):
    first = place()
    clock.advance(hours=23, minutes=59)
    replay = place(dict(reversed(ORDER.items())))
    assert (replay.status_code, replay.json(), replay.headers["X-Idempotent-Replayed"]) == (
        201,
        first.json(),
        "true",
    )
    assert code(place({**ORDER, "note": "gift"})) == (422, "idempotency_key_reuse")
    assert len(ps.charges) == 1
    clock.advance(minutes=1)
    place()
    assert len(ps.charges) == 2


@pytest.mark.parametrize(
    ("kind", "first", "second", "statuses"),
    [
        ("validation_error", (400, "validation_error"), 201, ["paid"]),
        ("card_declined", (402, "card_declined"), 201, ["paid"]),
        ("idempotency_unavailable", (503, "idempotency_unavailable"), 201, ["paid"]),
        ("sealed", (502, "fulfillment_failed"), 502, ["failed"]),
        ("stuck", (500, "internal_error"), 409, []),
        ("stuck_with_order", (500, "internal_error"), 409, ["paid"]),
    ],
)
def test_a_failure_frees_seals_or_holds_the_key(ps, place, clock, kind, first, second, statuses):
    ps.fail_next(kind)
    assert code(place()) == first
    clock.advance(hours=23)
    assert place().status_code == second
    assert [order["status"] for order in ps.orders.values()] == statuses
    assert len(ps.charges) == statuses.count("paid")


def test_a_bulk_is_placed_whole_or_not_at_all(ps, call):
    unknown = {"items": [{"sku": "NONE", "quantity": 1}]}
    assert call(ps, "POST /v1/orders/bulk", {"orders": [ORDER, unknown]}, key="key").status_code == 400
    assert not ps.orders
    assert len(call(ps, "POST /v1/orders/bulk", {"orders": [ORDER, ORDER]}, key="key").json()["data"]) == 2


def test_later_money_operations_run_once_and_leave_events(ps, call, place):
    path = f"/v1/orders/{place().json()['id']}"
    for line in [f"PATCH {path}/shipping"] * 2 + [f"POST {path}/cancel"] * 2:
        assert call(ps, line, {}, key=line).ok
    assert (ps.charges, [refund["amount_cents"] for refund in ps.refunds]) == ([], [3000])
    events = call(ps, f"GET {path}/events").json()["data"]
    assert [event["type"] for event in events] == ["order.created", "order.updated", "order.cancelled"]


def test_external_ids_can_be_unfiltered_or_absent(ps, call, place):
    place()
    ps.sell({"BOX-01": 1}, "other")

    def look_up():
        return [order.get("external_id") for order in call(ps, "GET /v1/orders", external_id="web-1").json()["data"]]

    assert look_up() == ["web-1"]
    ps.filter_external_id = False
    assert look_up() == ["web-1", "other"]
    ps.echo_external_id = False
    assert look_up() == [None, None]


def test_the_minute_and_the_day_each_say_how_long_to_wait(ps, call, clock):
    ps.requests_per_minute, ps.daily_quota = 2, 3
    replies = [call(ps, "GET /v1/products") for _ in range(3)]
    assert [reply.headers["X-RateLimit-Remaining"] for reply in replies] == ["1", "0", "0"]
    assert int(replies[2].headers["X-RateLimit-Reset"]) == (clock().timestamp() + 60) * 1000
    assert (code(replies[2]), replies[2].headers["Retry-After"]) == ((429, "rate_limit_exceeded"), "60")
    clock.advance(seconds=60)
    assert call(ps, "GET /v1/products").ok
    over = call(ps, "GET /v1/products")
    assert (code(over), over.headers["X-Daily-Remaining"]) == ((429, "daily_quota_exceeded"), "0")
    clock.advance(seconds=int(over.headers["Retry-After"]))
    assert call(ps, "GET /v1/products").ok


def test_the_spending_cap_lifts_at_midnight(ps, place, clock):
    ps.spend_cap_cents = 4000
    place()
    assert code(place(key="second")) == (403, "spend_cap_exceeded")
    clock.advance(hours=12)
    assert place(key="second").status_code == 201


def test_a_cursor_is_bound_to_its_list_filters_and_account(ps, call):
    cursor = call(ps, "GET /v1/products", limit=1).json()["next_cursor"]
    assert call(ps, "GET /v1/products", cursor=cursor).json()["data"][0]["sku"] == "BOX-01"
    for reply in (
        call(ps, "GET /v1/orders", cursor=cursor),
        call(ps, "GET /v1/products", cursor=cursor, search="mat"),
        call(ps, "GET /v1/products", cursor=cursor.swapcase()),
        call(ps, "GET /v1/products", cursor=cursor, headers={"Authorization": "Bearer sandbox-key-other"}),
    ):
        assert (reply.status_code, reply.json()["error"]["details"]) == (400, {"reason": "invalid_cursor"})


def test_no_limit_is_an_error(ps, call):
    for _ in range(101):
        ps.sell({"MAT-01": 1})
    sizes = {"500": 100, "abc": 20, "Infinity": 20, "0": 20, "-5": 1, "2.7": 2}
    assert {text: len(call(ps, "GET /v1/orders", limit=text).json()["data"]) for text in sizes} == sizes
