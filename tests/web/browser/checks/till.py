"""One of the till's files. `manapool.py` marks several together, and releases held sales together."""

from pathlib import Path

from playwright.sync_api import expect

from tests.web.browser.steps import decide, framed
from tests.web.visit import synced


def test_a_till_file_is_downloaded_and_marked_as_imported(page_for, sellers):
    till = sellers["till"]
    synced(till, {"A1": 3})
    order_id = till.vendor.sell({"A1": 2})
    till.reconcile()

    page = page_for("till")
    view = framed(page)
    view.locator(".concerns a[href*='/till/']", has_text="1 till file waiting to be imported").click()
    with page.expect_download() as download:
        view.get_by_role("link", name="Download").click()
    assert f"A1,-2,sale,{order_id}," in Path(download.value.path()).read_text(encoding="utf-8-sig")
    expect(view.locator("tbody td").first).to_have_text(download.value.suggested_filename)

    decide(view, "Mark as imported")
    expect(view.get_by_role("status")).to_contain_text("Marked 1 file as imported.")
    expect(view.locator("tbody .badge")).to_have_text("imported")
