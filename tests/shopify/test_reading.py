"""Nothing but a whole, exact read passes for the stock."""

import csv
import io
from contextlib import closing

import pandas as pd
import pytest

from cardsync.errors import CardsyncError, RetryLater, TemporaryError
from cardsync.settings.config import parse_config
from cardsync.shopify.client import ShopifyClient
from cardsync.stock.snapshots import take_snapshot
from cardsync.transport.http import Endpoint
from cardsync_sandbox import Fault
from cardsync_sandbox.shopify.api import CLIENT_ID
from tests.shopify.sellers import add_seller

EXPORT_HEADER = (
    "Handle,Title,Vendor,Type,Tags,Published,Status,Gift Card,Option1 Name,Option1 Value,Option2 Name,Option2 Value,"
    "Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price"
)
# Handle, title, SKU, options, quantity, price, and what is unusual about it.
VARIANTS = [
    ("opt", "Opt (Promo) [Ixalan]", "XLN-65-EN-NF-1", {"Title": "Near Mint"}, 2, "1.00", {}),
    ("opt", "Opt (Promo) [Ixalan]", "XLN-65-JP-FO-2", {"Title": "Lightly Played Foil"}, 0, "3.50", {}),
    ("eevee", 'Évoli "V", 1st [Jungle]', " 0012 ", {"Condition": "LP", "Language": "French"}, 7, "1250.00", {}),
    ("mat", "Playmat", None, {"Colour": "Red"}, 4, "20.00", {"tags": ["supplies", "new"]}),
    ("draft", "Draft", "D", {"Title": "Default Title"}, 5, "1.00", {"status": "DRAFT"}),
    ("hidden", "Hidden", "H", {"Title": "Default Title"}, 5, "1.00", {"publishedAt": None}),
    ("gift", "Gift card", "G", {"Title": "Default Title"}, 5, "25.00", {"isGiftCard": True}),
    ("untracked", "Event", "U", {"Title": "Default Title"}, 5, "5.00", {}),
    ("owed", "Owed", "O", {"Title": "Default Title"}, -1, "5.00", {}),
    ("free", "Free", "F", {"Title": "Default Title"}, 1, "0.00", {}),
    ("one", "One card", "TWICE", {"Title": "Near Mint"}, 1, "1.00", {}),
    ("other", "Another card", "TWICE", {"Title": "Near Mint"}, 1, "1.00", {}),
]


def quantities(inventory):
    return dict(zip(inventory.rows["sku"], inventory.rows["quantity"], strict=True))


def requests_to(shopify, part):
    return [request for request in shopify.requests if part in request.path]


def test_a_live_read_gives_the_same_snapshot_as_the_shops_export(shopify, read_live, read):
    export = io.StringIO()
    for handle, title, sku, options, units, price, odd in VARIANTS:
        tracked, product = handle != "untracked", {"handle": handle, "productType": "MTG Single", **odd}
        shopify.add_variant(sku, units, price, title, options, tracked, product)
        published, status = str("publishedAt" not in odd).upper(), odd.get("status", "active").lower()
        about = [handle, title, "", "MTG Single", ", ".join(odd.get("tags", [])), published, status, handle == "gift"]
        pairs = [*(part for pair in options.items() for part in pair), "", ""][:4]
        csv.writer(export).writerow([*about, *pairs, sku, "shopify" * tracked, units, price])

    live, exported = read_live(), read(f"{EXPORT_HEADER}\r\n{export.getvalue()}")

    pd.testing.assert_frame_equal(live.rows.drop(columns="below_zero"), exported.rows)
    pd.testing.assert_frame_equal(live.rejected.drop(columns="line"), exported.rejected.drop(columns="line"))
    assert {sku: units for sku, units in quantities(live).items() if units} == {
        "XLN-65-EN-NF-1": 2,
        "0012": 7,
        "mat:Red": 4,
    }
    assert live.currency == "CAD"


@pytest.mark.parametrize(("locations", "units"), [((), 3), (["warehouse"], 4), (["Mall", "Warehouse"], 6)])
def test_stock_is_what_is_available_at_the_chosen_locations(shopify, read_live, locations, units):
    shopify.add_location("Mall")
    shopify.add_location("Warehouse", online=False)
    shopify.add_location("Closed", active=False)
    shopify.page_limit = 2
    shopify.add_variant("A", {"Main Street": 1, "Mall": 2, "Warehouse": 4, "Closed": 8})
    assert quantities(read_live(locations=locations)) == {"A": units}


def test_a_count_below_zero_comes_off_the_skus_other_locations_and_variants(shopify, read_live):
    shopify.add_location("Mall")
    shopify.add_variant("A", {"Main Street": -1, "Mall": 3})
    shopify.add_variant("B", -2)
    shopify.add_variant("B", 2)
    inventory = read_live()
    assert quantities(inventory) == {"A": 2, "B": 0}
    assert inventory.rows["sold_out"].tolist() == [False, True]


def test_a_shop_without_products_reads_as_empty(read_live):
    assert read_live().rows.empty


@pytest.mark.parametrize(
    ("location", "message"),
    [("Mian Street", "no location named 'Mian Street'.*'Main Street'"), ("Mall", "None of the")],
)
def test_a_wrong_location_is_an_error_and_not_an_empty_shelf(shopify, read_live, location, message):
    shopify.add_location("Mall")
    shopify.add_variant("A")
    with pytest.raises(CardsyncError, match=message):
        read_live(locations=[location])


def test_a_missing_scope_is_named_before_anything_is_read(shopify, read_live):
    shopify.scopes = ["read_products"]
    with pytest.raises(CardsyncError, match="lacks `read_inventory` and `read_locations`"):
        read_live()
    assert requests_to(shopify, "bulkOperation") == []


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        ("bulk_failed", "FAILED with INTERNAL_SERVER_ERROR"),
        ("bulk_canceled", "CANCELED"),
        ("file_short", "ends after"),
        ("file_cut", "ends after"),
    ],
)
def test_a_failed_read_stores_nothing_and_the_retry_starts_another(shop, shopify, mishap, message):
    shopify.fail_next(mishap)
    with shop.job("same run") as job:
        with pytest.raises(TemporaryError, match=message):
            take_snapshot(job)
        assert len(shop.table("snapshots")) == 1
        assert take_snapshot(job).in_stock == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: [lines[0], b" " * len(lines[1])], "has 1 of its 2 variants"),
        (lambda lines: [lines[0], lines[1][:-20] + b" " * 20], "is damaged"),
        (lambda lines: [line.replace(b'"price"', b'"prize"') for line in lines], "without `price`"),
        (lambda lines: [line.replace(b'{"quantity":1}', b" " * 14) for line in lines], "without its available"),
        (
            lambda lines: [line.replace(b"[],", b"[null],").replace(b"barcode", b"bar") for line in lines],
            "a tag that is null",
        ),
        (lambda lines: [*lines, *lines], "longer than"),
    ],
    ids=["a line is missing", "a line is cut", "a field is missing", "a quantity is missing", "a null tag", "too long"],
)
def test_a_spoilt_file_is_refused(shopify, read_live, spoil, message):
    def spoil_the_file():
        shopify.inject(
            Fault("pass", path="/files/", times=None, body=b"".join(spoil(shopify.bulk.operations[1].lines)))
        )

    shopify.add_variant("A")
    shopify.add_variant("B")
    shopify.inject(Fault("pass", path="bulkOperation", skip=1, then=spoil_the_file))
    with pytest.raises(TemporaryError, match=message):
        read_live()


@pytest.mark.parametrize("field", ["rootObjectCount", "fileSize"])
def test_a_count_that_is_no_number_is_refused(shopify, read_live, field):
    operation = {"status": "COMPLETED", "errorCode": None, "rootObjectCount": "0", "fileSize": None, "url": None}
    body = {"data": {"bulkOperation": operation | {field: "many"}}}
    shopify.inject(Fault("pass", path="bulkOperation", skip=1, times=None, body=body))
    with pytest.raises(CardsyncError, match=field):
        read_live()


def test_data_that_comes_beside_an_error_is_not_used(shopify, client):
    page = {"nodes": [], "pageInfo": {"hasNextPage": False, "endCursor": None}}
    body = {"data": {"locations": page}, "errors": [{"message": "Timeout"}]}
    shopify.inject(Fault("pass", path="locations", body=body))
    assert [location.name for location in client.locations] == ["Main Street"]


def test_a_throttled_query_waits_for_as_long_as_its_cost_takes_to_come_back(shopify, client, clock):
    shopify.bucket, shopify.restore_rate = 112, 10
    # Only what comes back is paid for, so these make the query cost all that it may.
    for number in range(99):
        shopify.add_location(f"Stall {number}")
    assert client.locations
    del client.locations
    assert client.locations
    assert shopify.throttled == 1
    assert 9 <= sum(clock.slept) <= 11


def test_with_a_ledger_queries_are_paced_so_that_none_is_throttled(shop, shopify):
    shopify.bucket, shopify.restore_rate, shopify.page_limit = 250, 20, 1
    for number in range(8):
        shopify.add_location(f"Stall {number}", online=False)
    shop.sync()
    assert shopify.throttled == 0


def test_the_download_gets_no_token_and_its_signature_stays_out_of_the_log(shopify, read_live, caplog):
    shopify.add_variant("A")
    shopify.inject(Fault("status", path="/files/", status=503))
    read_live()
    download = requests_to(shopify, "/files/")[-1]
    assert shopify.api_key not in str(download.headers)
    assert "/files/" in caplog.text
    assert download.query["Signature"][:-1] not in caplog.text


def test_another_api_version_is_reported(shopify, read_live, caplog):
    shopify.version = "2026-10"
    read_live()
    assert caplog.text.count("answered in version '2026-10'") == 1


def test_a_bought_token_is_kept_and_renewed_before_it_ends(shopify, clock):
    with closing(ShopifyClient(Endpoint(shopify.url, shopify.api_key, login=CLIENT_ID), clock)) as client:
        [location] = client.locations
        for hours, tokens in (23, 1), (0.9, 2), (1, 2):
            clock.advance(hours=hours)
            list(client.changed_levels(location, clock.now()))
            assert len(shopify.tokens) == tokens
    assert {request.status for request in shopify.requests} == {200}
    assert all(shopify.api_key not in str(request.headers) for request in shopify.requests)


@pytest.mark.parametrize(("password", "login"), [("wrong-token", None), ("wrong-secret", CLIENT_ID), (None, "other")])
def test_wrong_credentials_are_explained_and_tried_once(shopify, clock, password, login):
    client = ShopifyClient(Endpoint(shopify.url, password or shopify.api_key, login=login), clock)
    with closing(client), pytest.raises(CardsyncError, match=r"refused the credentials.*client id and secret"):
        client.require_scopes()
    assert len(shopify.requests) == 1


def test_a_long_read_frees_the_worker_and_is_dated_by_its_start(shop, shopify, clock):
    shopify.bulk_seconds, started_at = 600, clock.now()
    with shop.job("one run") as job, pytest.raises(RetryLater):
        take_snapshot(job)
    assert (clock.now() - started_at).total_seconds() < 60
    clock.advance(minutes=10)
    with shop.job("one run") as job:
        assert take_snapshot(job).taken_at == started_at
    assert len(shopify.bulk.operations) == 2


def test_a_retry_after_an_outage_goes_on_with_the_same_operation(shop, shopify):
    shopify.inject(Fault("status", path="#bulkOperation", skip=1, times=5, status=503))
    with shop.job("one run") as job:
        with pytest.raises(TemporaryError):
            take_snapshot(job)
        assert take_snapshot(job).in_stock == 1
    assert len(shopify.bulk.operations) == 2


def test_changed_levels_are_read_without_a_bulk_operation(shopify, client, clock):
    for sku in "ABCD":
        shopify.add_variant(sku, 2)
    clock.advance(hours=1)
    shopify.page_limit = 1
    shopify.move("B", -3)
    shopify.move("D", 1)
    changed = client.changed_levels(client.locations[0], clock.now())
    assert {level.sku: level.available for level in changed} == {"B": -1, "D": 3}
    assert shopify.bulk.operations == {}


def configured(tmp_path, **inventories):
    accounts = {
        name: {"vendor": "snapcaster", "connection": name, "inventory": its} for name, its in inventories.items()
    }
    return parse_config({"accounts": accounts}, tmp_path / "cardsync.yaml")


def test_accounts_share_an_inventory_when_they_name_the_same_shop_and_locations(tmp_path):
    config = configured(
        tmp_path,
        a={"shopify": "one", "locations": ["Main", "Mall"]},
        b={"shopify": "one", "locations": ["mall", "Main"]},
        c={"shopify": "one", "locations": ["Annex"]},
        d={"shopify": "two"},
    )
    assert [list(each.accounts) for each in config.inventories] == [["a", "b"], ["c"], ["d"]]
    assert config.errors == {}


@pytest.mark.parametrize("difference", [{"write_back": True}, {"locations": ["Main"]}])
def test_accounts_that_would_sell_the_same_cards_on_other_terms_are_refused(tmp_path, difference):
    config = configured(tmp_path, a={"shopify": "one"}, b={"shopify": "one", **difference})
    assert list(config.errors) == ["a", "b"]


@pytest.mark.parametrize(
    ("inventory", "message"),
    [
        ({"path": "a.csv", "write_back": True}, "`write_back` needs `shopify`"),
        ({"shopify": "one", "path": "a.csv"}, "`path` can't stand beside `shopify`"),
    ],
)
def test_settings_that_dont_fit_a_live_shop_are_refused(tmp_path, inventory, message):
    assert message in configured(tmp_path, a=inventory).errors["a"].message


def test_without_write_back_reading_scopes_are_enough_and_sales_go_to_a_till_file(world, shopify):
    shopify.scopes = ["read_products", "read_inventory", "read_locations"]
    shopify.add_variant("A", 3)
    shop = add_seller(world, "shop", {"shopify": "shopify"})
    shop.sync()
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    assert shop.till_rows == [("A", -1, "sale")]
    assert shopify.adjustments == []
