from datetime import timedelta

import pytest

from cardsync.ledger.stores.runs import RunStatus
from cardsync.settings.config import ConfigError, load_config
from cardsync.web import history
from tests.support.world import cards
from tests.web.trouble import failed_refund, unknown_refund
from tests.web.visit import ROOT, ended, synced, visitor

pytestmark = pytest.mark.both_databases


def captions(view):
    return [title.get_text() for title in view.soup.select("rect title")]


def test_every_view_of_a_new_account_says_that_it_is_empty(visit, shop, packs, mats):
    assert "No account has had a good run yet" in visit.of(shop, packs, mats).get("/").text
    for home in ("/inventories/shop", "/accounts/shop", "/accounts/packs", "/accounts/mats"):
        summary = visit.get(home)
        assert "No good run yet" in summary.text
        for tab in summary.soup.select(".tabs a")[1:]:
            assert tab["href"].startswith(ROOT)
            assert visit.get(tab["href"]).soup.select(".empty, .steps > :first-child[aria-current]"), tab


def test_a_good_night_needs_no_attention(visit, shop):
    synced(shop, cards(3))
    shop.clock.advance(hours=6)
    overview = visit.of(shop).get("/")
    assert "Nothing needs attention" in overview.text
    assert "Last good sync 6 hours ago Listings 3" in overview.text


def test_what_is_urgent_comes_first_whichever_account_it_is_in(visit, shop, packs):
    synced(shop, {"A": 5, "B": (1, "soon")})
    failed_refund(shop, "rma-1")
    unknown_refund(shop, "rma-2")
    ended(packs, "reconcile_orders", "night", RunStatus.FAILED, "The API key was refused.")
    overview = visit.of(shop, packs).get("/")
    assert overview.concerns == [
        "1 command with an unknown outcome",
        "Reading the orders failed",
        "1 command failed",
        "1 row of the inventory could not be read",
    ]
    assert [row[0] for row in visit.follow(overview, "unknown outcome").rows] == ["rma-2"]
    assert "The API key was refused." in visit.follow(overview, "Reading the orders failed").text


def test_a_stopped_sync_needs_attention_until_a_real_one_passes(visit, shop):
    synced(shop, cards(100))
    synced(shop, cards(10))
    synced(shop, cards(100), dry_run=True)
    assert visit.of(shop).get("/").concerns == ["The guard stopped a large change to the listings"]
    synced(shop, cards(100))
    assert visit.get("/").concerns == []


def test_an_account_goes_stale_by_its_schedule_or_else_when_its_stock_is_too_old(visit, shop):
    synced(shop, cards(1))
    shop.clock.advance(hours=31)
    assert visit.of(shop).get("/").concerns == ["No good run for over 30 hours"]
    shop.settings["schedule"] = None
    assert visit.get("/").concerns == []
    shop.clock.advance(hours=18)
    assert visit.get("/").concerns == ["No good run for over 48 hours"]


def test_an_account_with_a_mistake_needs_attention_and_its_commands_can_still_be_settled(visit, shop):
    unknown_refund(shop)
    visit.errors["shop"] = ConfigError("`accounts.shop.gaurd` is not a known key", {"vendor": "snapcaster"})
    overview = visit.get("/")
    assert "`accounts.shop.gaurd` is not a known key" in overview.text
    assert visit.follow(overview, "have a mistake").status == 200
    visit.submit(visit.get("/accounts/shop/command?id=rma-1"), "Settle", decision="happened")
    assert shop.states == {"rma-1": "succeeded"}


def test_a_configuration_that_cannot_be_read_says_that_nothing_runs_and_only_an_admin_is_told_why(visit, tmp_path):
    (tmp_path / "broken.yaml").write_text("accounts: [shop")
    visit.config = lambda: load_config(tmp_path / "broken.yaml")
    assert "broken.yaml is not valid YAML" in visit.get("/").said
    visit.visitor = visitor(reads=lambda dag_id: dag_id.startswith("shop"))
    assert visit.get("/").said.endswith("Until it is fixed, no DAG runs and no alert is sent.")


def test_nights_and_times_are_in_the_accounts_zone(visit, world):
    shop = world.account("shop", "snapcaster", timezone="America/Toronto")
    synced(shop, cards(3, quantity=2, price="4.00"))
    shop.vendor.sell({"C00000": 2})
    shop.vendor.cancel(shop.vendor.sell({"C00001": 1}))
    shop.clock.advance(hours=3)
    shop.vendor.refund(shop.vendor.sell({"C00002": 1}), 150)
    shop.reconcile()
    summary = visit.of(shop).get("/accounts/shop")
    assert captions(summary) == ["Oct 19: 3 listings", "Oct 19: 3 added", "Oct 19: 8.00 CAD", "Oct 20: 2.50 CAD"]
    assert summary.rows[0][:3] == ["shop_sync_listings", "good", "2026-10-19 22:00"]


def test_a_skus_history_has_its_writes_and_sales(visit, shop):
    synced(shop, {"A": (3, "2.00"), "B": 1})
    shop.clock.advance(days=1)
    order_id = shop.vendor.sell({"A": 1})
    synced(shop, {"A": (3, "2.50"), "B": 1})
    view = visit.of(shop).get("/accounts/shop/sku?sku=A")
    assert [row[1:] for row in view.rows] == [
        ["changed", "2.00 → 2.50", "3 → 2", "applied"],
        ["added", "2.00", "3", "applied"],
        [order_id, "paid held", "2.00 CAD", "1"],
    ]
    assert "3 Of those, sold and held 1 Own price 2.50" in view.text
    assert "shop Snapcaster 2 at 2.50 CAD" in view.text
    assert "No card matches" in visit.get("/accounts/shop/sku?sku=nothing").text


def test_a_history_too_long_for_one_view_goes_on_in_the_next(visit, shop, monkeypatch):
    monkeypatch.setattr(history, "_MOST_ROWS", 2)
    for quantity in (1, 2, 3):
        shop.clock.sleep(timedelta(days=1).total_seconds())
        synced(shop, {"A": quantity})
    newest = visit.of(shop).get("/accounts/shop/sku?sku=A")
    older = visit.follow(newest, "Older")
    assert [row[3] for row in newest.rows + older.rows] == ["2 → 3", "1 → 2", "1"]
    assert "Older" not in older.text


def test_a_sync_that_is_marked_failed_in_mid_push_needs_attention_until_the_next_good_one(visit, shop):
    synced(shop, cards(3))
    shop.clock.advance(minutes=1)
    visit.scheduler.put("shop_sync_listings", "stopped", "failed")
    overview = visit.of(shop).get("/")
    assert overview.concerns == ["Updating the listings failed"]
    assert "Airflow has this run as failed" in visit.follow(overview, "Updating the listings failed").text
    assert visit.get("/accounts/shop").rows[0][:2] == ["shop_sync_listings", "failed"]
    ended(shop, "sync_listings", "dry", RunStatus.IDLE, "A dry run.")
    visit.scheduler.put("shop_sync_listings", "dry", "success")
    assert visit.get("/").concerns == ["Updating the listings failed"]
    synced(shop, cards(3))
    assert visit.get("/").concerns == []


def test_a_paused_dag_is_marked_and_needs_attention_if_the_settings_count_on_it(visit, shop):
    synced(shop, cards(3))
    visit.scheduler.paused |= {"shop_sync_listings", "shop_send_commands", "cardsync_maintenance"}
    summary = visit.of(shop).get("/accounts/shop")
    assert summary.concerns == ["Updating the listings is paused", "cardsync_maintenance is paused"]
    assert "shop_send_commands paused" in [row[0] for row in summary.rows]


def test_an_account_on_its_last_good_settings_says_what_waits(visit, world, shop):
    synced(shop, cards(3))
    world.last_good = world.config
    shop.settings["gaurd"] = {}
    overview = visit.of(shop).get("/")
    assert overview.concerns == ["The settings have a mistake, so nothing is raised, added or paid"]
    assert "`accounts.shop.gaurd` is not a known key" in overview.text
