from datetime import timedelta

import pytest

from cardsync_sandbox import Fault

KEY = "7b0c5a52-3f0e-4c53-9d3b-0d6f6f1f8a01"


def item(sku="a", day=1, **fields):
    return {"sku": sku, "priceCents": 500, "quantity": 2, "asOf": f"2026-02-0{day}T00:00:00Z", **fields}


@pytest.fixture
def store(box):
    return box.snapcaster


@pytest.fixture
def write(store, call):
    def statuses(*items, path="bulk"):
        results = call(store, f"POST /listings/{path}", {"items": items}).json()["results"]
        return [result["status"] for result in results]

    return statuses


def test_an_older_write_is_stale_and_an_equal_one_changes_nothing(store, write):
    assert write(item(day=2), item(day=1, quantity=7), item(day=2, quantity=8)) == [
        "applied",
        "stale",
        "applied",
    ]
    assert store.listings["a"]["quantity"] == 2


def test_a_removal_outranks_older_writes_even_for_a_sku_never_listed(store, write):
    assert write(item(day=2), path="purge") == ["applied"]
    assert write(item(day=1), item(day=2)) == ["stale", "applied"]
    assert not store.listings
    write(item(day=3))
    assert list(store.listings) == ["a"]


def test_a_resend_does_not_bring_back_a_sold_card_but_a_cancellation_does(store, write):
    write(item())
    order = store.sell({"a": 2})
    assert write(item()) == ["applied"]
    assert not store.listings
    store.cancel(order)
    assert store.listings["a"].items() >= item().items()


def test_single_listing_calls_follow_the_same_rule(store, call):
    assert call(store, "POST /listings", item(day=2)).json() == {"sku": "a", "status": "applied"}
    assert call(store, "DELETE /listings", item(day=1)).json()["status"] == "stale"
    assert len(store.writes) == 2


def test_items_can_be_rejected_or_omitted_inside_a_200(store, write):
    store.reject["a"] = ("BANNED", "Not here.")
    store.omit.add("b")
    assert write(item("a"), item("b"), item("c"), item("d", priceCents=0)) == [
        "rejected",
        "applied",
        "rejected",
    ]
    assert list(store.listings) == ["c"]


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ([item("poison")], 400),
        ([item("b", priceCents=5.5)], 400),
        ([item("b", asOf="2026-02-01T00:00:00")], 400),
        ([item(str(n)) for n in range(500)], 413),
    ],
)
def test_a_refused_batch_applies_nothing(store, call, rest, status):
    store.poison.add("poison")
    assert call(store, "POST /listings/bulk", {"items": [item(), *rest]}).status_code == status
    assert not store.listings


def test_a_metered_write_is_told_the_rest_of_the_minute(store, call, write, clock):
    store.writes_per_minute = 1
    write(item())
    clock.advance(seconds=45)
    reply = call(store, "POST /listings/bulk", {"items": [item("b")]})
    assert (reply.status_code, reply.json()["code"], reply.headers["Retry-After"]) == (
        429,
        "RATE_LIMITED",
        "15",
    )
    clock.advance(seconds=15)
    assert write(item("b")) == ["applied"]


def test_a_key_runs_once_and_replays_its_first_reply_reordered(store, call):
    line = f"POST /orders/{store.sell({'a': 5}, force=True)}/refunds"
    assert call(store, line, {"amountCents": 500}, key="rma-1").json()["code"] == "IDEMPOTENCY_KEY_REQUIRED"
    first, replay = (call(store, line, {"amountCents": 500}, key=KEY) for _ in range(2))
    assert (replay.status_code, replay.json()) == (201, first.json())
    assert replay.text != first.text
    assert call(store, line, {"amountCents": 1}, key=KEY).json()["code"] == "IDEMPOTENCY_CONFLICT"
    assert len(store.refunds) == 1


def test_a_replay_is_not_the_current_state(store, call):
    order = store.sell({"a": 1}, force=True)
    line, body = f"PATCH /orders/{order}/fulfillment", {"status": "shipped"}
    call(store, line, body, key=KEY)
    store.refund(order, 100)
    assert call(store, line, body, key=KEY).json()["status"] == "shipped"
    assert call(store, f"GET /orders/{order}").json()["status"] == "refunded"
    assert call(store, line, body, key=KEY.replace("7", "8")).json()["code"] == "INVALID_TRANSITION"


def test_a_walk_meets_ties_empty_pages_and_changed_orders(store, call, clock):
    for _ in range(3):
        store.sell({"a": 1}, force=True)
    store.sell({"a": 1}, at=clock() - timedelta(seconds=1), force=True)
    clock.advance(seconds=1)
    store.inject(Fault("empty_page", skip=1, then=lambda: store.ship("o-1")))
    pages, cursors = [], [None]
    while not pages or cursors[-1]:
        page = call(store, "GET /orders", limit=2, cursor=cursors[-1]).json()
        pages.append([order["id"] for order in page["items"]])
        cursors.append(page["nextCursor"])
    assert pages == [["o-4", "o-1"], [], ["o-2", "o-3"], ["o-1"]]
    assert len(set(cursors[1:])) == 4


def test_a_window_holds_its_start_but_not_its_end(store, call):
    for hour in (1, 2, 3):
        store.put_order({"id": f"at-{hour}", "updatedAt": f"2026-01-01T0{hour}:00:00Z"})
    store.put_order({"id": "broken", "updatedAt": 5})
    page = call(store, "GET /orders", updatedSince="2026-01-01T02:00:00Z", updatedBefore="2026-01-01T03:00:00Z")
    assert [order["id"] for order in page.json()["items"]] == ["at-2"]
    assert call(store, "GET /orders").json()["items"][-1] == {"id": "broken", "updatedAt": 5}


def test_an_expired_cursor_is_refused(store, call, write):
    write(item("a"), item("b"))
    store.page_limit = 1
    cursor = call(store, "GET /listings").json()["nextCursor"]
    assert call(store, "GET /listings", cursor=cursor).json()["items"][0]["sku"] == "b"
    store.expire_cursors()
    assert call(store, "GET /listings", cursor=cursor).json()["code"] == "INVALID_CURSOR"


def test_a_hand_edit_outranks_an_older_plan(store, write):
    write(item())
    store.list_by_hand("a", quantity=9)
    assert write(item(day=2)) == ["stale"]
    assert (store.listings["a"]["quantity"], store.listings["a"]["priceCents"]) == (9, 500)


def test_a_dialect_replaces_the_assumed_names(store, call):
    paths = {"/listings/bulk": "/v2/inventory", "/orders/{orderId}": "/v2/sales/{orderId}"}
    store.speak(paths, {"priceCents": "cents"}, "X-Api-Key")
    headers = {"X-Api-Key": "sandbox-key"}
    spoken = {"items": [{"sku": "a", "cents": 7, "quantity": 2, "asOf": item()["asOf"]}]}
    assert call(store, "POST /v2/inventory", spoken).status_code == 401
    assert call(store, "POST /listings/bulk", spoken, headers=headers).status_code == 404
    assert call(store, "POST /v2/inventory", {"items": [item()]}, headers=headers).status_code == 400
    assert call(store, "POST /v2/inventory", spoken, headers=headers).ok
    assert store.listings["a"]["priceCents"] == 7
    assert call(store, f"GET /v2/sales/{store.sell({'a': 1})}", headers=headers).json()["lines"][0]["cents"] == 7
