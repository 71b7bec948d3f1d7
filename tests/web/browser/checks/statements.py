"""What the page says is true, also after something has gone wrong."""

import re

from playwright.sync_api import expect

from cardsync_sandbox import Fault
from tests.support.world import cards
from tests.web.browser.steps import account_card, decide, fact
from tests.web.trouble import failed_refund
from tests.web.visit import synced


def concerns(page, name):
    page.goto(f"/cardsync/accounts/{name}")
    return page.locator(".concerns strong").all_inner_texts()


def test_a_failed_push_is_told_truly_through_dry_runs_and_a_cleared_task(page_for, airflow, sellers):
    halted, dag_id, runs = sellers["halted"], "halted_sync_listings", "/cardsync/accounts/halted/runs"
    synced(halted, cards(3))
    halted.export(cards(9))
    halted.vendor.inject(Fault("status", path="/listings/bulk", status=401, skip=1, times=None))
    run_id = airflow.run(dag_id, "failed")
    halted.vendor.clear_faults()
    assert len(halted.listed) == 5

    page = page_for("halted")
    page.goto("/cardsync/")
    listings = fact(account_card(page, "halted"), "Listings")
    expect(listings).to_have_text("5")
    warnings = concerns(page, "halted")
    assert "Updating the listings failed" in warnings
    page.get_by_role("link", name="Updating the listings failed").click()
    correlation_id = re.search(r"X-Correlation-ID ([\w-]+)", page.locator(".banner.bad").first.inner_text())[1]
    run_view = page.url
    expect(fact(page, "Plan")).to_have_text("cut short")
    page.locator(".chip", has_text="Not sent").click()
    expect(page.locator("tbody tr")).to_have_count(4)

    airflow.run(dag_id, dry_run=True)
    assert concerns(page, "halted") == warnings
    page.goto(runs)
    expect(page.locator("tbody .badge")).to_have_text(["dry run", "failed", "good"])

    cleared = {"dry_run": False, "only_failed": True, "dag_run_id": run_id}
    airflow.rest.call("POST", f"/dags/{dag_id}/clearTaskInstances", cleared)
    page.goto(run_view)
    expect(page.locator(".heading .badge")).to_have_text(["good", "failed before"])
    expect(page.locator(".banner", has_text="An earlier try failed")).to_contain_text(correlation_id)
    page.goto("/cardsync/")
    expect(listings).to_have_text("9")

    halted.export_path.unlink()
    airflow.run(dag_id, "failed", dry_run=True)
    assert concerns(page, "halted") == []
    page.goto("/cardsync/")
    expect(account_card(page, "halted").locator(".badge")).to_have_text("good")
    page.goto(runs)
    expect(page.locator("tbody tr").first.locator(".badge")).to_have_text(["dry run", "failed"])


def test_only_writes_are_called_rejected_and_a_stopped_run_claims_only_what_it_sent(page_for, sellers):
    guarded, home = sellers["guarded"], "/cardsync/accounts/guarded"
    guarded.vendor.reject["C00099"] = ("INVALID_ITEM", "Not for sale here.")
    page = page_for("guarded")
    page.goto("/cardsync" + synced(guarded, cards(100, quantity=3) | {"X1": (1, "ask"), "X2": (1, "ask")}))
    expect(page.locator(".banner.good")).to_contain_text("1 rejected, 2 unreadable")
    expect(fact(page, "Unreadable rows")).to_have_text("2")

    guarded.vendor.writes.clear()
    synced(guarded, cards(10, quantity=3))
    assert guarded.vendor.writes == []
    page.goto(home)
    stopped = page.locator(".concerns a", has_text="The guard stopped")
    expect(stopped).to_contain_text("Nothing was sent.")

    guarded.vendor.sell({"C00000": 1})
    synced(guarded, cards(10, quantity=3))
    assert guarded.listed["C00000"] == 2
    page.goto(home)
    expect(stopped).to_contain_text("It sent only 1 quantity cut.")


def test_a_second_click_on_dismiss_says_that_it_is_dismissed(page_for, sellers):
    short = sellers["short"]
    synced(short, {"A": 1, "B": 5})
    short.vendor.sell({"A": 2}, force=True)
    failed_refund(short, "refused", "B")
    short.reconcile()

    first = page_for("short")
    second = first.context.new_page()
    for view, answer in (
        ("command?id=refused", "Dismissed. It will not be sent."),
        ("findings?kind=oversold", "Dismissed. The finding comes back if what it says changes."),
    ):
        for tab in (first, second):
            tab.goto(f"/cardsync/accounts/short/{view}")
        for tab in (first, second):
            decide(tab, "Dismiss")
            expect(tab.get_by_role("status")).to_have_text(answer)
    assert len(short.table("decisions")) == 2


def test_a_held_sale_comes_back_only_when_the_page_said_that_it_would(page_for, sellers):
    holding = sellers["holding"]
    synced(holding, {"A": 3, "B": 1})
    holding.vendor.sell({"A": 1})
    holding.sync()
    page = page_for("holding")
    page.goto("/cardsync/accounts/holding/holds")
    waits_for = page.locator("td[data-label='Waiting for']")
    expect(waits_for).to_have_text("holding_reconcile_orders to write a till file")

    decide(page, "Release")
    expect(page.get_by_role("status")).to_contain_text(
        "Released 1 sale. A release counts only for exports made after it"
    )
    holding.sync()
    assert holding.listed["A"] == 2
    page.reload()
    expect(waits_for).to_contain_text("a new export, made after")

    synced(holding, {"A": 3, "B": 2})
    assert holding.listed["A"] == 3
    page.reload()
    expect(page.get_by_text("No sale is being held")).to_be_visible()
