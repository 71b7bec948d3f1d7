"""Shipping, refunding and cancelling from an order's view."""

from playwright.sync_api import expect

from tests.web.browser.steps import PHONE, TOO_WIDE, fact, framed_at, review
from tests.web.visit import synced


def test_the_dag_alone_refunds_cancels_and_ships_and_each_only_once(page_for, airflow, sellers):
    shop, outlet, dag_id = sellers["shop"], sellers["outlet"], "shop_send_commands"
    synced(shop, {"A1": (5, "8.20")})
    outlet.sync()
    unwanted, wanted, _ = (each.vendor.sell({"A1": 1}) for each in (shop, shop, outlet))
    outlet.reconcile()
    shop.reconcile()
    for each in (shop, outlet):
        each.vendor.requests.clear()

    page = page_for("shop")
    page.set_viewport_size(PHONE)
    page.goto(f"/cardsync/accounts/shop/order?id={unwanted}")
    confirm = review(page, "Refund", amount="150", reason="bent")
    expect(page.get_by_label("Amount")).to_have_accessible_description("Only 8.20 is left to refund.")
    expect(page.locator("details[open]").get_by_label("Reason")).to_have_value("bent")
    page.get_by_label("Amount").fill("1.50")
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_role("heading", name=f"Refund 1.50 CAD on the order {unwanted}?")).to_be_visible()
    page.wait_for_load_state()
    assert page.evaluate(TOO_WIDE) == 0
    assert shop.states == {}
    fields = page.locator("form").evaluate("form => Object.fromEntries(new FormData(form))")
    confirm.dblclick()
    expect(page.get_by_role("status")).to_contain_text("was recorded")
    page.reload()
    assert page.request.post(page.url, form=fields | {"step": "confirm"}, headers={"Origin": airflow.url}).ok
    expect(page.get_by_text("is paused, so nothing is sent")).to_be_visible()
    assert list(shop.states.values()) == ["pending"]
    assert shop.posts() == []
    [run] = airflow.runs(dag_id)

    airflow.unpause(dag_id)
    expect(page.get_by_text("succeeded")).to_be_visible()
    airflow.finish(dag_id, run["dag_run_id"])
    assert len(shop.posts("/refunds")) == 1
    assert shop.vendor.orders[unwanted]["refundedCents"] == 150
    page.locator("a[href*='/command?']").first.click()
    expect(fact(page, "Amount")).to_have_text("1.50 CAD")

    fact(page, "Order").get_by_role("link", name=unwanted, exact=True).click()
    review(page, "Cancel the order").click()
    expect(page.locator(".heading .badge")).to_have_text("cancelled")
    assert shop.vendor.orders[unwanted]["status"] == "cancelled"

    page.set_viewport_size({"width": 1280, "height": 800})
    view = framed_at(page, "/cardsync/accounts/shop/orders")
    view.locator(f"a[href$='/shop/order?id={wanted}']").click()
    review(view, "Ship").click()
    expect(view.locator(".heading .badge")).to_have_text("shipped")
    assert shop.vendor.orders[wanted]["status"] == "shipped"
    assert outlet.posts() == []
