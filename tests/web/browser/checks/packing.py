"""A morning at the packing table, inside Airflow's frame."""

import re

from playwright.sync_api import expect

from cardsync_sandbox import Fault
from tests.web.browser.steps import decide, framed_at, printed, search

EXPORT = "sku,name,quantity,price,location\nA,Opt,50,1.00,Box 10\nB,Shock,50,2.00,Box 9\n"
# A run that the page starts must leave this for the scheduled one.
COMMANDS = "id,action,order_id,amount\ntonight,refund,o-1,0.50\n"


def test_twelve_orders_are_read_picked_and_shipped_with_a_scanner(page_for, airflow, sellers):
    bench = sellers["bench"]
    bench.export_path.write_text(EXPORT, encoding="utf-8")
    bench.export_path.with_name("bench-commands.csv").write_text(COMMANDS, encoding="utf-8")
    bench.sync()
    order_ids = [bench.vendor.sell({"A": 1, "B": 1}) for _ in range(12)]
    airflow.unpause("bench_reconcile_orders")
    airflow.unpause("bench_send_commands")

    page = page_for("bench")
    view = framed_at(page, "/cardsync/inventories/bench/pick-list")
    expect(view.get_by_text("Nothing to pick")).to_be_visible()
    view.get_by_role("button", name="Read orders now").click()
    expect(view.locator("td[data-label=Location]")).to_have_text(["Box 9", "Box 10"])
    expect(view.locator("[data-reading]")).to_have_count(0)

    view.get_by_label("Shock").check()
    view = framed_at(page, "/cardsync/inventories/bench/pick-list")
    expect(view.get_by_label("Shock")).to_be_checked()
    expect(view.get_by_label("Opt")).not_to_be_checked()

    view.get_by_role("link", name="Slips").click()
    view.locator(".slips").wait_for()
    tab = printed(page, view.get_by_role("button", name="Print"))
    expect(tab.locator(".slip")).to_have_count(12)
    tab.close()
    paper = page.context.new_page()
    paper.goto(view.url)
    assert len(re.findall(rb"/Type /Page\b", paper.pdf())) == 12
    paper.close()

    view.get_by_role("link", name="Pack and ship").click()
    fields = view.locator("[data-tracking]")
    expect(fields.first).to_be_focused()
    in_order = [label.split()[-1] for label in fields.evaluate_all("all => all.map(each => each.ariaLabel)")]
    numbers = {order_id: f"LX{place:09}CA" for place, order_id in enumerate(in_order)}
    view.get_by_label("Carrier").fill("Canada Post")
    page.keyboard.press("Enter")
    for order_id in in_order[:5]:
        # Some scanners end with two line ends.
        page.keyboard.type(f"{numbers[order_id]}\n\n")
    view = framed_at(page, "/cardsync/inventories/bench/packing")
    expect(view.locator("[data-tracking]").nth(5)).to_be_focused()
    for order_id in in_order[5:]:
        page.keyboard.type(f"{numbers[order_id]}\n")
    expect(view.get_by_role("button", name="Review")).to_be_focused()

    bench.vendor.inject(Fault("status", path=f"/{in_order[0]}/fulfillment", status=422, code="CARRIER_DOWN"))
    view.get_by_role("button", name="Review").click()
    view.get_by_role("button", name="Ship 12 orders").dblclick()
    expect(view.get_by_role("status")).to_contain_text("Recorded 12 shipments")
    [run] = airflow.runs("bench_send_commands")
    airflow.finish("bench_send_commands", run["dag_run_id"], "failed")
    assert len(bench.posts("/fulfillment")) == 12

    expect(view.get_by_label("Carrier")).to_have_value("Canada Post")
    view.get_by_role("link", name="shipment failed").click()
    decide(view, "Reissue")
    expect(view.locator(".heading .badge")).to_have_text("succeeded")
    sent = {each.path.split("/")[-2]: each.body for each in bench.posts("/fulfillment")}
    assert {order_id: body["trackingNumber"] for order_id, body in sent.items()} == numbers
    assert {body["carrier"] for body in sent.values()} == {"Canada Post"}
    assert [bench.vendor.orders[order_id]["status"] for order_id in order_ids] == ["shipped"] * 12
    assert bench.posts("/refunds") == []

    page.goto("/cardsync/inventories/bench/orders")
    search(page, numbers[in_order[7]])
    expect(page.locator("tbody td:first-child")).to_have_text([in_order[7]])
