"""The list of orders, an order's view and the pick list."""

import csv

from playwright.sync_api import expect

from tests.web.browser.steps import downloaded, fact, framed_at, printed, search


def test_the_list_opens_on_what_must_be_shipped_and_is_searched(page_for, airflow, shelf):
    page = page_for("front")
    page.goto("/cardsync/accounts/front/orders")
    orders = page.locator("tbody td:first-child")
    if airflow.shows("annex", to_user_of="front"):
        to_ship, shipped, others = f"{shelf.to_ship}front", f"{shelf.shipped}front", [f"{shelf.oversold}annex"]
    else:
        to_ship, shipped, others = shelf.to_ship, shelf.shipped, []
    expect(orders).to_have_text([to_ship, *others])
    for text, found in (("jotun", [shipped]), ("pokemon", [to_ship]), ("m2", [shipped]), (shelf.oversold, others)):
        search(page, text)
        expect(orders).to_have_text(found)


def test_an_orders_view_has_its_cards_amounts_commands_findings_and_holds(page_for, shelf):
    page = page_for("annex")
    page.goto(f"/cardsync/accounts/annex/order?id={shelf.oversold}")
    expect(fact(page, "Total")).to_have_text("9.00 CAD")
    expect(fact(page, "Refunded")).to_have_text("1.00 CAD")
    tables = ["Lightning Bolt Alpha · NM", "succeeded", "Oversold", "to be imported"]
    expect(page.locator("tbody")).to_contain_text(tables)


def test_every_order_id_links_to_its_order(page_for, airflow, shelf):
    page, home = page_for("annex"), "/cardsync/accounts/annex"
    for view in ("orders", "pick-list", "commands", f"command?id={'r' * 100}", "findings", "holds", "sku?sku=M1"):
        page.goto(f"{home}/{view}")
        page.get_by_role("link", name=shelf.oversold, exact=True).first.click()
        expect(page).to_have_url(f"{home}/order?id={shelf.oversold}")

    for view in ("pick-list", "findings"):
        page.goto(f"{home}/{view}")
        rival = page.get_by_role("link", name=shelf.to_ship, exact=True)
        if airflow.shows("front", to_user_of="annex"):
            rival.first.click()
            expect(page).to_have_url(f"/cardsync/accounts/front/order?id={shelf.to_ship}")
        else:
            expect(rival).to_have_count(0)


def test_the_pick_list_is_by_game_set_and_name_and_is_downloaded_and_printed(page_for, airflow, shelf):
    page = page_for("front")
    view = framed_at(page, "/cardsync/accounts/front/orders")
    view.get_by_role("link", name="Pick list").click()
    others = [("Lightning Bolt", "1", shelf.oversold)] if airflow.shows("annex", to_user_of="front") else []
    picks = ["1 × Animate Wall", f"{1 + len(others)} × Lightning Bolt", "1 × Air Elemental", "2 × Pokémon Center"]  # noqa: RUF001
    expect(view.locator(".pick")).to_have_count(len(picks))
    expect(view.locator(".pick")).to_contain_text(picks)
    expect(view.locator("p:has(.badge:text-is('oversold')) a")).to_have_text([order_id for _, _, order_id in others])

    rows = csv.DictReader(downloaded(page, view.get_by_text("Download CSV")).splitlines())
    assert [(row["name"], row["quantity"], row["order_id"]) for row in rows] == [
        ("Animate Wall", "1", shelf.to_ship),
        ("Lightning Bolt", "1", shelf.to_ship),
        *others,
        ("Air Elemental", "1", shelf.to_ship),
        ("Pokémon Center", "2", shelf.to_ship),
    ]

    tab = printed(page, view.get_by_role("button", name="Print"))
    expect(tab.locator(".pick")).to_contain_text(picks)


def test_sql_has_the_cards_of_order_lines_and_the_revision_of_a_finding(airflow, shelf):
    sold = "SELECT name, set_name, condition FROM cardsync_order_lines WHERE account = 'annex'"
    assert airflow.query(sold) == [("Lightning Bolt", "Alpha", "nm")]
    revised = "SELECT kind FROM cardsync_findings WHERE account = 'annex' AND revision > 0"
    assert airflow.query(revised) == [("oversold",)]
