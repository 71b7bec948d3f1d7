"""What the page says is true, also after something has gone wrong."""

from dataclasses import replace

import pytest

from cardsync.alerts.runs import record_dry_run
from cardsync.ledger.stores.runs import RunStatus
from cardsync.maintenance.catalog import sync_catalog
from cardsync_sandbox import Fault
from tests.support.world import cards
from tests.web.trouble import failed_refund, unbooked_sale, unimported_sale
from tests.web.visit import ended, synced

pytestmark = pytest.mark.both_databases


def test_listings_are_those_that_the_marketplace_acknowledged(visit, world):
    shop = world.account("shop", "snapcaster", api={"batch_size": 2})
    synced(shop, cards(3))
    shop.vendor.inject(Fault("status", path="/listings/bulk", status=401, skip=1, times=None))
    synced(shop, cards(9))
    assert len(shop.listed) == 5
    assert "Listings 5 " in visit.of(shop).get("/").text
    assert "5 listings" in visit.get("/accounts/shop").text


def test_a_run_that_was_cleared_keeps_its_failure(visit, shop):
    ended(shop, "reconcile_orders", "night", RunStatus.FAILED, "Refused (X-Correlation-ID c-17).")
    ended(shop, "reconcile_orders", "night", RunStatus.GOOD, "0 findings are open.")
    assert visit.of(shop).get("/accounts/shop/runs").rows[0][2] == "good failed before"
    assert "c-17" in visit.get("/run?dag_id=shop_reconcile_orders&run_id=night").text


def test_a_run_updates_by_itself_only_while_airflow_has_it_under_way(visit, shop):
    for state, is_live in (("running", True), ("failed", False)):
        visit.of(shop).scheduler.put("shop_sync_listings", "night", state)
        runs, run = visit.get("/accounts/shop/runs"), visit.get("/run?dag_id=shop_sync_listings&run_id=night")
        assert runs.rows[0][2] == state
        assert [bool(view.soup.select("[data-live]")) for view in (runs, run)] == [is_live] * 2
    assert "Airflow has this run as failed" in run.text


def test_an_orders_view_goes_on_updating_while_the_order_is_read_after_its_command(visit, shop):
    shop.night({"A": 1})
    order_id = shop.vendor.sell({"A": 1})
    shop.reconcile()
    address = f"/accounts/shop/order?id={order_id}"
    assert not visit.of(shop).get(address).soup.select("[data-live]")

    shop.send({"id": "parcel", "action": "fulfil", "order_id": order_id, "tracking_number": "LX1", "carrier": "USPS"})
    assert shop.states == {"parcel": "succeeded"}
    shop.clock.advance(seconds=45)
    assert visit.get(address).soup.select("[data-live]")
    shop.clock.advance(minutes=5)
    assert not visit.get(address).soup.select("[data-live]")


def test_a_failed_dry_run_is_labelled_and_changes_no_warning(visit, shop):
    ended(shop, "send_commands", "real", RunStatus.FAILED, "Refused.")
    for workflow in ("send_commands", "reconcile_orders"):
        run = (shop.world.ledger, "shop", workflow, "trial")
        record_dry_run(*run, RunStatus.FAILED, "No.", shop.clock.now(), task_id="commands")
        record_dry_run(*run, RunStatus.IDLE, "Fine.", shop.clock.now(), task_id="report", independent=["commands"])
    assert visit.of(shop).get("/accounts/shop/runs?workflow=reconcile_orders").rows[0][2] == "dry run failed"
    assert visit.get("/").concerns == ["Sending commands failed"]


def test_a_second_click_on_dismiss_says_that_it_is_dismissed(visit, shop):
    unimported_sale(shop)
    failed_refund(shop, sku="B")
    shop.clock.advance(minutes=1)
    for address in ("command?id=rma-1", "findings"):
        view = visit.of(shop).get(f"/accounts/shop/{address}")
        visit.submit(view, "Dismiss")
        assert visit.submit(view, "Dismiss").said.startswith("Dismissed")
    assert len(shop.table("decisions")) == 2


def test_a_second_click_on_release_says_that_it_is_released(visit, shop):
    unbooked_sale(shop)
    view = visit.of(shop).get("/accounts/shop/holds")
    visit.submit(view, "Release")
    assert visit.submit(view, "Release").said.startswith("Released")
    assert len(shop.table("decisions")) == 1


def test_a_purchase_shows_what_came_back_and_is_not_added_to_income(visit, packs):
    packs.send({"id": "p-1", "action": "buy_packs", "pack_type": "bronze"})
    [pull] = packs.command("p-1").receipt["pulls"]
    packs.send({"id": "s-1", "action": "sell_back", "items": [pull]})
    packs.reconcile()
    purchase = visit.of(packs).get("/accounts/packs/command?id=p-1").text
    assert "Pack type bronze" in purchase
    assert pull["pull_id"] in purchase
    bars = sorted(title.text.split()[2] for title in visit.get("/accounts/packs").soup.select("rect title"))
    assert len(bars) == 2
    assert bars == sorted(f"{order.total_cents / 100:.2f}" for order in packs.table("orders"))


def test_a_command_whose_action_is_not_the_vendors_still_opens(visit, shop):
    failed_refund(shop)
    with shop.job() as job:
        other = {"command_id": "back-1", "action": "adjust_stock", "order_id": None, "receipt": {"group": "g-1"}}
        job.stores.commands.add([replace(job.stores.commands.find("rma-1"), **other, body={"address": "Elm"})])
    view = visit.of(shop).get("/accounts/shop/command?id=back-1")
    assert "adjust_stock" in view.text
    assert "Elm" not in view.text


def test_a_catalog_is_searched(visit, mats):
    with mats.job() as job:
        sync_catalog(job)
    assert [row[2] for row in visit.of(mats).get("/accounts/mats/catalog?q=mat-01").rows] == ["MAT-01"]
