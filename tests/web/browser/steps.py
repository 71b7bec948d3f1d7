"""What a person does and reads in the browser."""

from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import expect

TOO_WIDE = "[...document.querySelectorAll('html, .sheet')].filter(box => box.scrollWidth > box.clientWidth).length"
PHONE = {"width": 390, "height": 800}


def framed(page):
    """The overview, in its frame within Airflow's own page."""
    page.goto("/plugin/cardsync")
    return page.frame_locator("iframe")


def framed_at(page, address):
    """One of the page's views, in that frame."""
    framed(page).locator("main").wait_for()
    frame = page.locator("iframe").element_handle().content_frame()
    frame.goto(urljoin(page.url, address))
    return frame


def printed(page, button):
    """The tab that a button opens, once the browser has begun to print it. It doesn't in Airflow's frame."""
    page.context.add_init_script("addEventListener('beforeprint', () => { document.title = 'printing' })")
    with page.context.expect_page() as opened:
        button.click()
    expect(opened.value).to_have_title("printing")
    return opened.value


def account_card(page, name):
    return page.locator(f"a.account[href$='/{name}']")


def open_tab(page, label):
    page.locator(".tabs").get_by_role("link", name=label, exact=True).click()
    page.locator(".tabs [aria-current]", has_text=label).wait_for()


def tabs(page):
    """The addresses of an account's tabs and of its inventory's, from the account's summary."""
    hrefs = "links => links.map(link => link.href)"
    of_the_account = page.locator(".tabs a").evaluate_all(hrefs)
    page.get_by_role("link", name="its inventory").click()
    page.locator(".tabs [aria-current]", has_text="Today").wait_for()
    return of_the_account + page.locator(".tabs a").evaluate_all(hrefs)


def fact(page, label):
    return page.locator(f".facts div:has(> dt:text-is('{label}')) > dd")


def decide(page, label):
    page.get_by_text(f"{label}…").click()
    page.get_by_role("button", name=label, exact=True).click()


def review(page, label, **fields):
    """Fill in an order's form, which leads to the confirmation. Return the button that confirms."""
    page.get_by_text(f"{label}…").click()
    for name, value in fields.items():
        page.locator("details[open]").get_by_label(name.replace("_", " ")).fill(value)
    page.get_by_role("button", name="Review").click()
    return page.get_by_role("button", name=label, exact=True)


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def trigger_form(page, dag_id):
    page.goto(f"/dags/{dag_id}")
    page.get_by_test_id("trigger-dag-button").click()
    return page.get_by_role("dialog")


def run_form(form, airflow, dag_id, expected):
    form.get_by_role("button", name="Trigger", exact=True).click()
    [run] = airflow.wait_for(f"a run of {dag_id}", lambda: airflow.runs(dag_id))
    airflow.finish(dag_id, run["dag_run_id"], expected)
