"""Every check under Airflow's simple auth manager, and the forms that only an admin has."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.browser.checks import *  # noqa: F403
from tests.web.browser.logins import SimpleAirflow

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def airflow_class():
    return SimpleAirflow


def test_a_connection_made_in_its_form_is_tried_by_the_test_button(page_for, box):
    page = page_for("shop", "operator")
    page.goto("/connections")
    for title, api_key, answer in (
        ("Snapcaster", "sandbox-key", f"{box.snapcaster.url} accepts the API key"),
        ("CatchBack", "sandbox-key", f"{box.catchback.url} accepts the API key"),
        ("PS", "sandbox-key", f"{box.ps.url} accepts the API key"),
        ("PS", "mistyped", ": 401"),
    ):
        name, url = f"new_{title}_{api_key}", getattr(box, title.lower()).url
        page.get_by_role("button", name="Add Connection").click()
        form = page.get_by_role("dialog")
        form.get_by_label("Connection ID").fill(name)
        form.get_by_role("combobox").fill(title)
        page.get_by_role("option", name=title, exact=True).click()
        form.get_by_label("Base URL").fill(url)
        form.get_by_label("API key").fill(api_key)
        form.get_by_label("Port").fill(str(urlsplit(url).port))
        form.get_by_role("button", name="Save").click()
        page.get_by_role("row", name=name).get_by_role("button", name="Test Connection").click()
        expect(page.get_by_text(answer)).to_be_visible()
