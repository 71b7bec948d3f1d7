"""The trigger forms and DAG docs, a command's view, and the catalogs."""

import json
import re

import pytest
from playwright.sync_api import expect

from cardsync.commands.record import record
from cardsync.commands.rows import read_rows
from cardsync.maintenance.catalog import sync_catalog
from tests.web.browser.steps import fact, open_tab, run_form, search, trigger_form
from tests.web.trouble import refund


def example_in(form):
    [example] = json.loads(re.search(r"\[.*\]", form.get_by_text("A list such as").inner_text())[0])
    return example


def paste(page, form, command):
    form.locator(".monaco-editor").first.click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.press("Delete")
    page.keyboard.insert_text(json.dumps([command]))


@pytest.mark.parametrize(
    ("name", "title", "actions"),
    [
        ("queue", "Snapcaster", "fulfil, cancel, refund, update_store, test_webhook, test_purchase, order_call"),
        ("pool", "Mana Pool", "fulfil"),
        ("boxes", "CatchBack", "buy_packs, sell_back, list_card"),
        ("mats", "PS", "place_order, place_orders, cancel, order_call"),
    ],
    ids=["snapcaster", "manapool", "catchback", "ps"],
)
def test_a_vendors_form_and_docs_have_its_own_actions(page_for, name, title, actions):
    page = page_for(name)
    form = trigger_form(page, f"{name}_send_commands")
    expect(form).to_contain_text(f"The DAG's docs have an example of: {actions}.")
    assert example_in(form)["action"] == actions.split(", ")[0]

    page.reload()
    page.get_by_role("button", name="Dag Docs").click()
    docs = page.get_by_role("dialog")
    expect(docs).to_contain_text(f"Actions at {title}")
    assert re.findall(r'"action": "(\w+)"', docs.inner_text()) == actions.split(", ")


def test_the_forms_example_buys_and_the_page_keeps_the_spending_apart_from_income(page_for, airflow, sellers):
    boxes, home = sellers["boxes"], "/cardsync/accounts/boxes"
    page = page_for("boxes")
    form = trigger_form(page, "boxes_send_commands")
    example = example_in(form)
    paste(page, form, example)
    run_form(form, airflow, "boxes_send_commands", "success")
    [pull] = boxes.command(example["id"]).receipt["pulls"]
    boxes.send({"id": "s-1", "action": "sell_back", "items": [pull]})
    boxes.reconcile()

    page.goto(f"{home}/command?id={example['id']}")
    expect(fact(page, "Pack type")).to_have_text("bronze")
    expect(fact(page, "Pulls")).to_contain_text(pull["pull_id"])
    page.goto(home)
    expect(page.locator(".chart")).to_have_count(2)
    bars = [title.split()[2] for title in page.locator("rect title").all_text_contents()]
    assert sorted(bars) == sorted(f"{order.total_cents / 100:.2f}" for order in boxes.table("orders"))


def test_the_forms_example_orders_from_ps_and_the_command_leads_to_the_order(page_for, sellers):
    mats, page = sellers["mats"], page_for("mats")
    example = example_in(trigger_form(page, "mats_send_commands"))
    mats.send(example)
    mats.reconcile()
    [order_id] = mats.vendor.orders

    page.goto(f"/cardsync/accounts/mats/command?id={example['id']}")
    expect(page.locator(".heading .badge")).to_have_text("succeeded")
    expect(page.locator("main")).to_contain_text("MAT-01")
    page.get_by_role("link", name=order_id, exact=True).first.click()
    expect(page.get_by_role("heading", name=f"Order {order_id}")).to_be_visible()


def test_commands_say_what_they_ship_and_pay_and_what_they_wait_for(page_for, sellers):
    first = refund(sellers["queue"], "first")
    with sellers["queue"].job() as job:
        shipment = {"id": "second", "action": "fulfil", "order_id": first["order_id"], "tracking_number": "LX2"}
        record(job, read_rows(job.account, [first, shipment]))

    page = page_for("queue")
    page.goto("/cardsync/accounts/queue/command?id=second")
    expect(fact(page, "Tracking number")).to_have_text("LX2")
    expect(page.locator(".decide")).to_contain_text("It waits behind first")
    page.get_by_role("link", name="first", exact=True).click()
    expect(fact(page, "Amount")).to_contain_text("1.00")


def test_an_unknown_command_is_settled_by_an_operator_and_not_by_a_viewer(page_for, airflow, sellers):
    sellers["packs"].vendor.fail_next("needs_review")
    page = page_for("packs", "operator")
    form = trigger_form(page, "packs_send_commands")
    expect(form).to_contain_text('"action": "buy_packs"')
    paste(page, form, {"id": "p-9", "action": "buy_packs", "pack_type": "bronze", "quantity": 2})
    run_form(form, airflow, "packs_send_commands", "failed")

    page.locator("a[href$='/plugin/cardsync']").click()
    view = page.frame_locator("iframe")
    view.get_by_text("1 command with an unknown outcome").click()
    view.get_by_role("link", name="p-9").click()
    address = view.locator("form[method=post]").get_attribute("action")
    fields = {"decision": "did_not_happen", "seen": view.locator("[name=seen]").input_value()}

    viewer = page_for("packs", "viewer")
    viewer.goto(address)
    expect(viewer.get_by_text("you need the right to edit")).to_be_visible()
    assert viewer.locator("form").count() == 0
    refusal = viewer.request.post(address, form=fields, headers={"Origin": airflow.url})
    assert refusal.status == 403
    assert "right to edit" in refusal.text()

    view.get_by_label("It happened").check()
    view.get_by_role("button", name="Settle").click()
    expect(view.get_by_role("status")).to_have_text("Settled as done.")
    operator = airflow.user(sellers["packs"], "operator")
    expect(view.locator("tbody tr").last).to_have_text(re.compile(rf"{operator}\s+settled as done\s+p-9"))


@pytest.mark.parametrize(
    ("name", "text", "item_id"), [("mats", "mat-01", "MAT-01"), ("packs", "BRONZE", "pokemon/bronze")]
)
def test_a_catalog_is_browsed(page_for, sellers, name, text, item_id):
    with sellers[name].job() as job:
        sync_catalog(job)
    page = page_for(name)
    page.goto(f"/cardsync/accounts/{name}")
    open_tab(page, "Catalog")
    expect(page.locator("tbody tr").nth(1)).to_be_visible()
    search(page, text)
    ids = page.locator("tbody td.code")
    expect(ids.first).to_have_text(item_id)
    expect(ids.filter(has_not_text=text)).to_have_count(0)
    ids.first.get_by_role("link").click()
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_role("button", name="Buy")).to_be_visible()
