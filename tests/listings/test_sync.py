"""An ordinary night: only differences are sent, and only our own listings are touched."""

import os
from datetime import timedelta
from types import SimpleNamespace

import pandas as pd
import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault
from tests.support.world import cards, write_export


def test_a_first_sync_uses_full_batches_and_a_second_writes_nothing(shop):
    assert shop.night(cards(1001)).counts["added"] == 1001
    assert [len(skus) for _, skus in shop.sent] == [500, 500, 1]
    shop.vendor.requests.clear()
    shop.night(cards(1001))
    assert [request.path for request in shop.vendor.requests] == ["/me", "/orders"]


def test_one_new_price_and_one_card_gone_are_one_item_each(shop):
    stock = cards(1500)
    shop.night(stock)
    del stock["C00007"]
    counts = shop.night(stock | {"C01200": (1, "2.50")}).counts
    assert shop.sent == [("purge", ["C00007"]), ("bulk", ["C01200"])]
    assert (counts["added"], counts["changed"], counts["removed"], len(shop.listed)) == (0, 1, 1, 1499)


def test_a_purge_names_each_listing_and_quantity_zero_is_a_removal(shop):
    shop.night({"A": 1, "B": 1})
    shop.night({"A": 0, "B": 1})
    assert shop.vendor.writes[0].body == {"items": [{"sku": "A", "asOf": "2026-10-22T02:00:03Z"}]}


def test_a_card_that_goes_and_comes_back_is_listed_again(shop):
    seen = []
    for stock in ({"A": 1}, {}, {"A": 1}):
        shop.night(stock | {"B": 1})
        seen.append(shop.listed.get("A"))
    assert seen == [1, None, 1]


def test_prices_are_rounded_half_up_from_their_text(shop):
    stock = {price: (1, price) for price in ("8.20", "19.99", "0.29", "27.1700", "1.005")}
    shop.night(stock)
    assert [shop.vendor.listings[sku]["priceCents"] for sku in stock] == [820, 1999, 29, 2717, 101]
    shop.night(stock, full_resync=True)
    assert shop.sent == []


def test_a_listing_made_by_hand_survives_and_is_reported(shop):
    shop.night({"A": 1})
    shop.vendor.list_by_hand("HAND")
    for options in ({"full_resync": True}, {}):
        report = shop.night({"A": 1}, **options)
        assert "HAND" in shop.listed
        assert "'HAND'" in str(report)


def test_an_account_may_opt_in_to_removing_unknown_listings(shop):
    shop.vendor.list_by_hand("HAND")
    shop.settings["listings"] = {"remove_unknown": True}
    shop.night({"A": 1})
    assert shop.listed == {"A": 1}


def test_a_listing_becomes_ours_once_its_sku_has_been_in_the_inventory(shop):
    for sku in ("SOLD-OUT", "LATER"):
        shop.vendor.list_by_hand(sku, name=f"Card {sku}", priceCents=200)
    shop.night({"A": 1, "SOLD-OUT": 0})
    shop.night({"A": 1, "LATER": 1})
    assert (shop.sent, shop.listed) == ([], {"A": 1, "LATER": 1})
    shop.night({"A": 1})
    assert shop.listed == {"A": 1}


def test_the_weekly_audit_undoes_an_edit_by_hand(shop):
    shop.night({"A": 1})
    shop.vendor.list_by_hand("A", quantity=9)
    assert [shop.night({"A": 1}) and shop.listed["A"] for _ in range(7)] == [9] * 6 + [1]


def test_an_unreadable_row_leaves_its_listing_as_it_is_and_is_named(shop):
    shop.night({"A": 3, "B": 1})
    report = shop.night({"A": ("ask", "2.00"), "B": 2})
    assert shop.listed == {"A": 3, "B": 2}
    assert "line 2, 'ask'" in str(report)
    assert "ask" in pd.read_csv(report.paths["unreadable_rows"])["value"].tolist()


def test_rejected_and_missing_items_are_named_and_sent_again(shop):
    shop.vendor.reject["A"], shop.vendor.omit = ("BANNED", "Not here."), {"B"}
    report = shop.night({"A": 1, "B": 1, "C": 1, "D": 1})
    assert [report.counts[name] for name in ("added", "rejected", "unanswered")] == [2, 1, 1]
    assert "'A': BANNED Not here." in str(report)
    assert "'B': Snapcaster's reply didn't mention it" in str(report)
    shop.vendor.reject, shop.vendor.omit = {}, set()
    shop.night({"A": 1, "B": 1, "C": 1, "D": 1})
    assert shop.sent == [("bulk", ["A", "B"])]


def test_a_stale_item_is_counted_and_sent_again(shop):
    shop.night({"A": 1, "B": 1})
    shop.export({"A": 2, "B": 1})
    shop.vendor.list_by_hand("A", quantity=9)
    assert shop.sync().counts["stale"] == 1
    shop.night({"A": 1, "B": 1})
    assert shop.listed == {"A": 1, "B": 1}


@pytest.mark.parametrize(("price", "selection", "listed"), [("", {}, 1), ("ask", {}, 1), ("", {"buffer": 1}, 0)])
def test_a_lower_quantity_goes_out_at_the_old_price_when_the_rows_price_is_bad(shop, price, selection, listed):
    shop.settings["selection"] = selection
    shop.night({"A": (4, "3.00"), "B": 2})
    shop.night({"A": (1, price), "B": 2})
    assert [(each["quantity"], each["priceCents"]) for sku, each in shop.vendor.listings.items() if sku == "A"] == [
        (1, 300)
    ] * listed


def test_a_higher_quantity_waits_until_the_rows_price_can_be_read(shop):
    shop.night({"A": 1, "B": 1})
    shop.night({"A": (4, ""), "B": 1})
    assert shop.sent == []


@pytest.mark.parametrize("unreadable", ["", "6.3E+11"])
def test_no_listing_is_removed_for_a_row_whose_sku_cannot_be_read(shop, clock, unreadable):
    shop.night({"630000000001": 1, "GONE": 1, "B": 1})
    clock.advance(days=1)
    shop.export_path.write_text(f"sku,name,quantity,price\n{unreadable},Card 630000000001,1,2.00\nB,Card B,1,2.00\n")
    os.utime(shop.export_path, (clock.now().timestamp(),) * 2)
    shop.sync()
    assert shop.listed == {"630000000001": 1, "B": 1}


def test_the_plan_has_its_exchange_rate_and_the_rule_behind_each_price(shop):
    rules = [{"when": {"min_price": 5}, "markup_percent": 20}]
    shop.settings["pricing"] = {"currency": "USD", "exchange_rate": {"variable": "usd_cad"}, "rules": rules}
    shop.connections = SimpleNamespace(variable={"usd_cad": "1.5"}.get)
    report = shop.night({"A": (1, "2.00"), "B": (1, "10.00")})
    plan = pd.read_parquet(report.paths["plan"]).set_index("sku")
    assert plan["price_cents"].to_dict() == {"A": 300, "B": 1800}
    assert plan["price_rule"].str[:7].to_dict() == {"A": "default", "B": "rule 1:"}
    assert shop.table("plans")[0].exchange_rate == "1.5"
    shop.connections = SimpleNamespace(variable={}.get)
    with pytest.raises(CardsyncError, match="usd_cad"):
        shop.night({"A": (2, "1.90"), "C": 1})
    assert shop.sent == [("purge", ["B"])]


def test_removals_go_first_and_then_lower_quantities_and_then_price_rises(shop):
    shop.settings["api"] = {"batch_size": 1}
    shop.night({"DEARER": 1, "FEWER": 5, "GONE": 1})
    shop.night({"ADDED": 1, "DEARER": (1, "3.00"), "FEWER": 4})
    assert [skus[0] for _, skus in shop.sent] == ["GONE", "FEWER", "DEARER", "ADDED"]


def test_a_dry_run_writes_the_whole_plan_and_changes_nothing(shop):
    shop.night({"A": 1, "B": 1})
    report = shop.night({"A": (2, "3.00")}, dry_run=True)
    plan = pd.read_parquet(report.paths["plan"])[["sku", "change", "old_price_cents", "price_cents", "quantity"]]
    assert plan.to_numpy().tolist() == [["B", "removed", 200, 200, 0], ["A", "changed", 200, 300, 2]]
    assert shop.sent == []
    shop.sync()
    assert shop.listed == {"A": 2}


def test_as_of_is_the_exports_time_and_always_rises(shop, clock):
    write_export(shop.export_path, {"A": 1}, clock.now() - timedelta(hours=1))
    for rate in (1, 2):
        shop.settings["pricing"] = {"currency": "USD", "exchange_rate": rate}
        shop.sync()
    assert [w.body["items"][0]["asOf"] for w in shop.vendor.writes] == ["2026-10-20T01:00:00Z", "2026-10-20T01:00:01Z"]
    assert shop.vendor.listings["A"]["priceCents"] == 400


@pytest.mark.parametrize(("hours", "cause"), [(-49, "more than 48 hours ago"), (1, "in the future")])
def test_an_old_or_future_export_fails_the_run(shop, clock, hours, cause):
    write_export(shop.export_path, {"A": 1}, clock.now() + timedelta(hours=hours))
    with pytest.raises(CardsyncError, match=cause):
        shop.sync()
    assert shop.vendor.requests == []


def test_a_store_in_another_currency_is_refused(shop):
    shop.vendor.store["currency"] = "USD"
    with pytest.raises(CardsyncError, match="sells in USD"):
        shop.night({"A": 1})


def test_another_dialect_needs_configuration_alone(shop):
    fields = {"priceCents": "price_in_cents", "items": "rows", "asOf": "as_of", "sku": "ref", "nextCursor": "next"}
    paths = {"/listings/bulk": "/v2/up", "/listings/purge": "/v2/down", "/listings": "/v2/all", "/orders": "/v2/sales"}
    shop.vendor.speak(paths=paths, fields=fields, auth_header="X-Api-Key")
    shop.vendor.batch_limit = 2
    shop.settings["api"] = {
        "paths": {"bulk": "/v2/up", "purge": "POST /v2/down", "listings": "/v2/all", "orders": "/v2/sales"},
        "fields": {("listing." if name == "priceCents" else "") + name: real for name, real in fields.items()}
        | {"line.priceCents": "price_in_cents"},
        "batch_size": 2,
        "auth_header": "X-Api-Key",
    }
    shop.night({"A": 1, "B": 2, "C": 3})
    shop.vendor.sell({"C": 1})
    shop.night({"B": 2, "C": 3}, full_resync=True)
    assert shop.listed == {"B": 2, "C": 2}
    assert {request.status for request in shop.vendor.requests} == {200}


@pytest.mark.parametrize(
    "api", [{"paths": {"bulc": "/x"}}, {"fields": {"listing.price": "x"}}, {"paths": {"order": "/x"}}]
)
def test_a_wrong_override_is_named(shop, api):
    shop.settings["api"] = api
    with pytest.raises(CardsyncError, match=r"`api\.(paths\.bulc|fields\.listing\.price|paths\.order)`"):
        shop.night({"A": 1})


def test_a_trial_sends_the_same_few_listings_and_reads_them_back(shop):
    shop.settings["listings"] = {"trial": 2}
    for _ in range(2):
        shop.night(cards(30))
        assert shop.listed == {"C00000": 1, "C00001": 1}
    shop.vendor.inject(Fault("pass", path="/bulk", then=lambda: shop.vendor.listings["C00000"].update(name=None)))
    with pytest.raises(CardsyncError, match="C00000 has name '', not 'Card C00000'"):
        shop.night(cards(30, 2))
    shop.settings["listings"] = {}
    shop.night(cards(30, 2))
    assert len(shop.listed) == 30


def test_a_trial_listing_goes_when_its_stock_does(shop):
    shop.settings["listings"] = {"trial": 1}
    shop.night({"A": 1, "B": 1, "C": 1})
    shop.night({"A": 0, "B": 1, "C": 1})
    assert shop.listed == {"B": 1}


def test_a_preview_plans_every_listing_despite_the_trial(shop):
    shop.settings["listings"] = {"trial": 2}
    shop.export(cards(30))
    assert shop.plan(dry_run=True).added == 30
    assert shop.listed == {}
