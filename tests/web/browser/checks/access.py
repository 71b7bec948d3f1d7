"""The login, and the way from Airflow to the page."""

from playwright.sync_api import expect

from tests.web.browser.steps import account_card


def test_an_anonymous_visitor_gets_nothing(new_page):
    page = new_page()
    for view in ("", "accounts/shop", "static/page.css"):
        assert page.goto(f"/cardsync/{view}").status == 401
        assert "shop" not in page.content()


def test_the_login_form_and_the_navigation_lead_to_the_users_accounts(new_page, airflow, sellers):
    page, user = new_page(), airflow.user(sellers["shop"], "clerk")
    page.goto("/")
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(airflow.passwords[user])
    page.locator("[type=submit]").click()
    page.locator("a[href$='/plugin/cardsync']").click()
    view = page.frame_locator("iframe")
    expect(account_card(view, "shop")).to_be_visible()
    expect(view.locator("a.account")).to_have_count(sum(airflow.shows(name, to_user_of="shop") for name in sellers))
