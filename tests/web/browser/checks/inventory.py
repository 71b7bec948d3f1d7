"""An inventory's day, and answers that lead back to where they were asked."""

from playwright.sync_api import expect

from tests.support.world import cards
from tests.web.browser.steps import decide, framed, open_tab
from tests.web.visit import synced

STOCK = cards(20) | {"A": (5, "90.00"), "B": (5, "80.00")}


def test_a_shared_shelf_opens_on_its_work_with_each_thing_once(page_for, airflow, shelf):
    sees_annex = airflow.shows("annex", to_user_of="front")
    view = framed(page_for("front"))
    inventory = view.locator("section.inventory", has=view.locator("a.account[href$='/front']"))
    inventory.get_by_role("link", name="Today's work").click()
    expect(view.locator(".tile").first).to_contain_text("2 orders to ship" if sees_annex else "1 order to ship")
    expect(view.locator(".reads time")).to_have_count(1 + sees_annex)
    unreadable = view.locator(".concerns a", has_text="could not be read")
    expect(unreadable).to_have_count(1)
    unreadable.click()
    expect(view.locator("tbody td")).to_contain_text(["X1", "Black Lotus", "ask"])

    open_tab(view, "Held sales")
    expect(view.locator("tbody tr", has_text=shelf.to_ship)).to_have_count(4)
    expect(view.locator("tbody a[href*='/annex/order']")).to_have_count(int(sees_annex))


def test_a_refused_answer_is_corrected_prices_are_approved_and_the_shop_closes(page_for, airflow, sellers):
    stall, today = sellers["stall"], "/cardsync/inventories/stall"
    synced(stall, STOCK)
    order_id = stall.vendor.sell({"C00000": 1, "C00001": 1}, price_cents=200)
    stall.clock.sleep(1)
    stall.vendor.refund(order_id, 400)
    synced(stall, STOCK | {"A": (5, "9.00"), "B": (5, "8.00")})

    page = page_for("stall")
    page.goto(f"/cardsync/accounts/stall/order?id={order_id}")
    asked_at = page.url
    page.get_by_text("Return to stock…").click()
    units = page.locator("details[open]").get_by_role("spinbutton")
    # The browser would stop this itself, unless the order had changed since the view was opened.
    units.last.evaluate("field => field.removeAttribute('max')")
    units.first.fill("1")
    units.last.fill("7")
    page.get_by_role("button", name="Return to stock").click()
    expect(units.last).to_have_accessible_description("Type a number from 0 to 1.")
    expect(units.first).to_have_value("1")
    expect(page).to_have_url(asked_at)
    units.last.fill("1")
    page.get_by_role("button", name="Return to stock").click()
    expect(page.get_by_role("status")).to_contain_text("Returned 2 cards to stock.")
    assert page.url.startswith(asked_at)

    page.goto(today)
    page.get_by_text("2 steep price drops wait for approval").click()
    decide(page, "Approve all 2 prices")
    expect(page.get_by_role("status")).to_contain_text("may send those 2 prices")
    stall.sync()
    assert [stall.vendor.listings[sku]["priceCents"] for sku in "AB"] == [900, 800]

    listed = stall.listed
    airflow.unpause("stall_sync_listings")
    page.goto(today)
    decide(page, "Close the shop")
    airflow.wait_for("the listings to come off", lambda: stall.listed == {})
    decide(page, "Reopen the shop")
    airflow.wait_for("the listings to come back", lambda: stall.listed == listed)
