import pytest
import requests

KEY = "order-0001"


@pytest.fixture
def partner(box):
    return box.catchback


@pytest.fixture
def buy(partner, call):
    return lambda key=KEY, **body: call(partner, "POST /packs/purchase", {"pack_type": "bronze", **body}, key=key)


def test_a_key_is_charged_once_for_ever(partner, buy, clock):
    assert buy("short").status_code == 400
    first = buy().json()
    assert buy(quantity=1).json() == {**first, "idempotent_replay": True}
    clock.advance(days=400)
    assert buy().json()["idempotent_replay"]
    assert buy(quantity=2).json()["code"] == "IDEMPOTENCY_KEY_REUSED"
    assert (len(partner.purchases), partner.balance) == (1, 9975)


def test_purchases_keep_to_the_pace_and_the_daily_ceiling(partner, call, buy, clock):
    partner.max_packs_per_day = 3
    buy(quantity=2)
    clock.advance(seconds=17)
    soon = buy("order-0002")
    assert (soon.json()["retry_after_seconds"], soon.headers["Retry-After"]) == (43, "43")
    limits = call(partner, "GET /account").json()["limits"]
    assert (limits["packs_left_today"], limits["next_purchase_at"]) == (1, "2026-03-01T12:01:00Z")
    clock.advance(seconds=43)
    over = buy("order-0002", quantity=2)
    assert (over.json()["code"], over.json()["resets_at"]) == ("DAILY_LIMIT_REACHED", "2026-03-02T00:00:00Z")
    assert "Retry-After" not in over.headers
    clock.advance(hours=12)
    assert buy("order-0002", quantity=2).ok


@pytest.mark.parametrize(
    ("kind", "status", "code"),
    [
        ("failed", 500, None),
        ("pack_unavailable", 409, "PACK_UNAVAILABLE"),
        ("idempotency_retry", 409, "IDEMPOTENCY_RETRY"),
    ],
)
def test_a_failure_gives_back_its_key_and_its_slot(partner, buy, kind, status, code):
    partner.fail_next(kind)
    reply = buy()
    assert (reply.status_code, reply.json().get("code"), partner.purchases) == (status, code, [])
    assert "idempotent_replay" not in buy().json()
    assert len(partner.purchases) == len(partner.orders) == 1


@pytest.mark.parametrize("charged", [True, False])
def test_an_order_in_review_holds_its_key_until_it_is_settled(partner, call, buy, charged):
    partner.fail_next("needs_review")
    first, second = buy().json(), buy().json()
    assert (first["code"], second["code"]) == ("PAYMENT_OUTCOME_UNKNOWN", "IDEMPOTENCY_IN_PROGRESS")
    assert first["needs_review"] is second["needs_review"] is True
    follow = f"GET /orders/{first['checkout_id']}"
    assert call(partner, follow).json()["status"] == "pending"
    partner.settle(KEY, charged)
    assert call(partner, follow).json().get("status") == ("completed" if charged else None)
    assert buy().json().get("reconciled", False) is charged
    assert len(partner.purchases) == 1


def test_a_cut_off_order_replays_in_the_short_form(partner, buy):
    partner.fail_next("reconciled")
    with pytest.raises(requests.ConnectionError):
        buy()
    replay = buy().json()
    assert (replay["reconciled"], len(replay["pull_ids"]), "pulls" in replay) == (True, 1, False)


def test_a_card_pays_out_once_and_is_listed_once(partner, call, buy):
    sold, kept = ({"card_id": p["item"]["id"], "pull_id": p["pull_id"]} for p in buy(quantity=2).json()["pulls"])
    listing = {"card_id": kept["card_id"], "price": 30}
    assert [call(partner, "POST /listings", listing).status_code for _ in range(2)] == [200, 400]
    for status in ("sold", "already_sold"):
        results = call(partner, "POST /cards/sell-back", {"items": [sold, kept]}).json()["results"]
        assert [result["status"] for result in results] == [status, "failed"]
    assert partner.balance == 10_000 - 50 + 16


def test_orders_come_newest_first_in_windows_of_31_days(partner, call, buy, clock):
    for number in range(3):
        clock.advance(days=10)
        buy(f"order-000{number}")
    assert call(partner, "GET /orders", since="2026-02-28T11:59:59Z").status_code == 400
    first = call(partner, "GET /orders", since="2026-02-28T12:00:00Z", limit=2).json()
    last = call(partner, "GET /orders", cursor=first["next_cursor"]).json()
    assert [order["order_id"][-1] for order in first["orders"] + last["orders"]] == ["2", "1", "0"]
    assert (last["has_more"], last["next_cursor"]) == (False, None)
    assert call(partner, "GET /orders", cursor="x" + first["next_cursor"]).status_code == 400


def test_every_pack_in_the_catalog_has_a_pool(partner, call):
    packs = call(partner, "GET /catalog/packs", category="sports").json()["packs"]
    pools = [call(partner, "GET /catalog/packs/pool", pack_type=pack["pack_type"]).json() for pack in packs]
    assert [len(pool["cards"]) for pool in pools] == [0, 3, 3]
    assert call(partner, "GET /catalog/packs", category="stamps").status_code == 400
