"""Under Airflow's simple auth manager: the checks that depend on who may see or do what, and an admin's forms.

CI also runs this file on the newest Airflow.
"""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.browser.checks.access import *  # noqa: F403
from tests.web.browser.checks.cards import *  # noqa: F403
from tests.web.browser.checks.commands import (
    test_an_unknown_command_is_settled_by_an_operator_and_not_by_a_viewer,  # noqa: F401
)
from tests.web.browser.checks.inventory import test_a_shared_shelf_opens_on_its_work_with_each_thing_once  # noqa: F401
from tests.web.browser.checks.orders import *  # noqa: F403
from tests.web.browser.checks.runs import *  # noqa: F403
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
