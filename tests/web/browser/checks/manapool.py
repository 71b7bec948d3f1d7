"""A day at Mana Pool, whose rows are matched to its catalog and whose orders can only be shipped."""

from playwright.sync_api import expect

from tests.web.browser.steps import decide, downloaded, open_tab, review, search

EXPORT = "sku,name,price,quantity,tcgplayer_sku\nV1,Æther Vial,10.00,9,101\nS1,Séance,2.00,9,102\nX1,Opt,1.00,1,\n"


def test_a_day_at_mana_pool_with_sales_released_and_till_files_marked_all_together(page_for, airflow, sellers):
    pool, home = sellers["pool"], "/cardsync/accounts/pool"
    pool.export_path.write_text(EXPORT, encoding="utf-8")
    airflow.run("pool_sync_listings")
    page = page_for("pool")
    page.goto("/cardsync/inventories/pool")
    page.get_by_text("1 row of the inventory not matched at Mana Pool").click()
    assert "\nX1," in downloaded(page, page.get_by_text("CSV, as of that day"))

    order_id = pool.vendor.sell({"101": 1, "102": 1})
    pool.sync()
    page.get_by_role("link", name="pool inventory").click()
    open_tab(page, "Held sales")
    decide(page, "Release all 2")
    expect(page.get_by_role("status")).to_contain_text("Released 2 sales.")

    for _ in range(2):
        pool.vendor.sell({"102": 1})
        pool.reconcile()
    open_tab(page, "Till files")
    decide(page, "Mark all 2 as imported")
    expect(page.locator("tbody .badge")).to_have_text(["imported"] * 2)

    page.goto(f"{home}/pick-list")
    assert order_id in downloaded(page, page.get_by_text("Download CSV"))
    open_tab(page, "Cards")
    search(page, "AETHER")
    page.get_by_role("link", name="Æther Vial").click()
    expect(page.locator(".listings strong")).to_have_text("8 at 10.00 USD")

    airflow.unpause("pool_send_commands")
    page.get_by_role("link", name=pool.vendor.orders[order_id]["label"]).click()
    expect(page.get_by_text("Mana Pool's fee")).to_be_visible()
    expect(page.locator(".acts summary")).to_have_text(["Ship…"])
    review(page, "Ship", tracking_number="LX1").click()
    expect(page.locator(".heading .badge")).to_have_text("shipped")
    assert [each.body["tracking_number"] for each in pool.posts("/fulfillment")] == ["LX1"]
