"""Finding a card, and what its view says."""

import re

from playwright.sync_api import expect

from tests.web.browser.steps import search

HOME = "/cardsync/accounts/front"


def test_a_card_is_found_by_name_set_or_sku_whatever_the_case_or_accents(page_for, shelf):
    page = page_for("front")
    page.goto(f"{HOME}/cards")
    for text, name in (("COLDSNAP", "Jötun Grunt"), ("m1", "Lightning Bolt"), ("pokemon center", "Pokémon Center")):
        search(page, text)
        expect(page.locator("tbody td:first-child")).to_have_text([re.compile(name)])


def test_a_name_leads_to_the_cards_stock_price_listings_and_sales(page_for, airflow, shelf):
    page = page_for("front")
    page.goto(f"{HOME}/sku?sku=Pokémon Center")
    page.get_by_role("link", name="Pokémon Center").click()
    at_annex = ["5 at 3.00 CAD"] if airflow.shows("annex", to_user_of="front") else []
    expect(page.locator(".facts dd")).to_contain_text(["5", "2", "3.00"])
    expect(page.locator(".listings strong")).to_have_text([*at_annex, "3 at 3.00 CAD"])
    expect(page.locator("rect title")).to_contain_text(["2 sold"])
    expect(page.get_by_role("link", name=shelf.to_ship, exact=True)).to_be_visible()
    page.get_by_role("region", name="front").get_by_role("link", name="See the held sales").click()
    expect(page.get_by_role("link", name=shelf.to_ship, exact=True)).to_be_visible()


def test_no_match_says_so_and_a_card_whose_row_is_unreadable_leads_to_that_row(page_for, shelf):
    page = page_for("front")
    page.goto(f"{HOME}/cards")
    search(page, "mox")
    expect(page.get_by_text("No card matches")).to_be_visible()
    search(page, "lotus")
    page.get_by_role("link", name="See the row").last.click()
    expect(page.locator("tbody td")).to_contain_text(["X1", "Black Lotus", "ask"])
