"""A TCGplayer seller's morning: upload, download and confirm."""

from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import expect

from tests.support.tcgplayer import Tcgplayer
from tests.web.browser.steps import framed

SYNC = "uploading_sync_listings"


def upload(view, path, content):
    path.write_bytes(content)
    view.get_by_label("Export").set_input_files(path)
    view.get_by_role("button", name="Upload").click()


def named_now(folder):
    return folder / f"TCGplayer__MyPricing_{datetime.now(UTC):%Y%m%d_%I%M%S}.csv"


def test_an_export_is_uploaded_and_its_import_file_is_downloaded_and_confirmed(page_for, airflow, sellers, tmp_path):
    seller = sellers["uploading"]
    tcgplayer = Tcgplayer(seller, {"1": 5, "2": 3})
    # Sold-out rows make it larger than any other form may be.
    sold_out = b"".join(b"%d,A card that has long been sold out,0,0,1.0000\r\n" % sku for sku in range(1000, 30000))
    airflow.unpause(SYNC)

    page = page_for("uploading")
    view = framed(page)
    view.get_by_role("region", name="uploading inventory").get_by_role("link", name="Morning routine").click()
    next_step = view.locator("[aria-current=step] h3")
    expect(next_step).to_have_text("Upload a fresh export")
    page.screenshot(path=tmp_path / "1-upload.png")
    upload(view, named_now(tmp_path), tcgplayer.content() + sold_out)
    expect(view.get_by_role("status")).to_contain_text("2 SKUs and 8 units in stock, worth 16.00")
    [first] = airflow.runs(SYNC)
    airflow.finish(SYNC, first["dag_run_id"])
    assert seller.listed == {"1": 5, "2": 3}
    expect(view.get_by_text("Nothing more to do today.")).to_be_visible()

    seller.vendor.sell({"1": 2})
    upload(view, named_now(tmp_path), tcgplayer.content() + sold_out)
    # The view loads itself again until the sync has ended, and by then that has read the order.
    expect(next_step).to_have_text("Download the file for TCGplayer")
    expect(view.locator("[data-live]")).to_have_count(0)
    page.screenshot(path=tmp_path / "2-download.png")

    with page.expect_download() as download:
        view.get_by_role("button", name="Make and download the file").click()
    import_file = Path(download.value.path()).read_bytes()
    tcgplayer.take(import_file)
    assert tcgplayer.counts == {"1": 3, "2": 3}
    expect(next_step).to_have_text("Import it, and confirm")
    page.screenshot(path=tmp_path / "3-confirm.png")

    upload(view, tmp_path / download.value.suggested_filename, import_file)
    expect(view.get_by_role("alert")).to_contain_text("has something in 'Add to Quantity'")
    view.get_by_text("Discard…").click()
    page.screenshot(path=tmp_path / "4-refused.png")

    view.get_by_role("button", name="I have moved it live").click()
    expect(view.get_by_role("status")).to_contain_text("Confirmed.")
    expect(next_step).to_have_count(0)
    page.screenshot(path=tmp_path / "5-done.png")
