"""Every check under the FAB auth manager, where each user may see one account, and what is kept from such a user."""

import re

import pytest
from playwright.sync_api import expect

from cardsync.maintenance.catalog import sync_catalog
from tests.web.browser.checks import *  # noqa: F403
from tests.web.browser.logins import FabAirflow
from tests.web.browser.steps import search, tabs

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def airflow_class():
    return FabAirflow


def test_no_view_of_a_shared_shelf_names_the_other_account_or_its_orders_or_commands(page_for, shelf):
    for name, its_order, hidden in (
        ("front", shelf.to_ship, ["annex", shelf.oversold, "r{100}"]),
        # The export that they share is front.csv.
        ("annex", shelf.oversold, [r"front(?!\.csv)", shelf.to_ship, shelf.shipped]),
    ):
        page, home = page_for(name), f"/cardsync/accounts/{name}"
        page.goto(home)
        views = ["orders?status=all", "orders?q=bolt", f"order?id={its_order}", "pick-list", "sku?sku=M1", "sku?sku=M2"]
        packing = [f"/cardsync/inventories/{name}/{view}" for view in ("slips", "packing")]
        for address in ("/cardsync/", *tabs(page), *packing, *(f"{home}/{view}" for view in views)):
            assert page.goto(address).ok
            assert re.findall(rf"\b(?:{'|'.join(hidden)})\b", page.content()) == [], address


def test_another_accounts_views_and_downloads_do_not_open(page_for, shelf):
    page = page_for("front")
    command, order = f"command?id={'r' * 100}", f"order?id={shelf.oversold}"
    for view in ("orders", order, "pick-list", "pick-list.csv", "cards?q=bolt", "sku?sku=M1", "commands", command):
        assert page.goto(f"/cardsync/accounts/annex/{view}").status == 404, view
    for view in (order, command):
        assert page.goto(f"/cardsync/accounts/front/{view}").status == 404, view


def test_a_search_finds_no_card_of_another_inventory_and_no_item_of_another_catalog(page_for, sellers, shelf):
    for name in ("mats", "packs"):
        with sellers[name].job() as job:
            sync_catalog(job)
    page = page_for("packs")
    assert page.goto("/cardsync/accounts/mats/catalog").status == 404
    page.goto("/cardsync/accounts/packs/catalog")
    search(page, "mat-01")
    expect(page.get_by_text("Nothing matches")).to_be_visible()

    page = page_for("shop")
    page.goto("/cardsync/accounts/shop/cards")
    search(page, "bolt")
    expect(page.locator(".empty")).to_be_visible()
    expect(page.get_by_text("Lightning Bolt")).to_have_count(0)
