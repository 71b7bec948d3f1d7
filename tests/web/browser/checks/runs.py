"""A run's view, from Airflow's own pages and while the run is under way."""

import re

from playwright.sync_api import expect

from tests.web.browser.steps import downloaded, run_form, trigger_form

NAME = "<script>document.title = 'ran'</script>"


def test_a_preview_from_the_form_shows_its_plan_and_a_cards_name_as_text(page_for, airflow, sellers):
    previewed = sellers["previewed"]
    previewed.export_path.write_text(f"sku,name,price,quantity\nA1,{NAME},8.20,3\n")
    page = page_for("previewed", "operator")
    run_form(trigger_form(page, "previewed_preview"), airflow, "previewed_preview", "success")

    page.locator("a[href$='/plugin/cardsync-run']").click()
    view = page.frame_locator("iframe")
    expect(view.locator("tbody td")).to_have_text(["A1", NAME, "added", "8.20", "3", "not sent"])
    assert view.locator("html").evaluate("() => document.title") == "previewed · cardsync"
    assert NAME in downloaded(page, view.get_by_text("Download CSV"))
    assert previewed.vendor.writes == []

    view.get_by_text("Tasks and logs").click()
    task = page.get_by_role("table").get_by_role("link", name="guard", exact=True).get_attribute("href")
    # Since 3.4, Airflow moves the tabs that don't fit into a menu.
    page.goto(re.sub("/tasks/guard.*", "/tasks/guard/details", task))
    page.locator("a[href*='/cardsync/run?']").click()
    expect(page.get_by_text(NAME)).to_be_visible()


def queued_run(page, airflow, dag_id):
    """Open a run that waits, since its DAG is paused. Return its address in Airflow's API."""
    airflow.rest.call("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": None, "dag_run_id": "stuck"})
    page.goto(f"/cardsync/run?dag_id={dag_id}&run_id=stuck")
    expect(page.get_by_text("Its DAG is paused")).to_be_visible()
    return f"/dags/{dag_id}/dagRuns/stuck"


def test_a_run_that_is_marked_as_failed_says_so_without_a_reload(page_for, airflow):
    page = page_for("packs")
    run = queued_run(page, airflow, "packs_sync_catalog")
    airflow.rest.call("PATCH", run, {"state": "failed"})
    expect(page.get_by_text("Airflow has this run as failed")).to_be_visible()
    expect(page.locator(".heading .badge")).to_have_text("failed")


def test_a_view_that_updates_itself_does_not_cancel_a_click_that_awaits_its_answer(page_for, airflow):
    page = page_for("mats")
    page.add_init_script("window.setInterval = (update) => { window.update = update }")
    queued_run(page, airflow, "mats_sync_catalog")
    with page.expect_navigation():
        page.get_by_role("link", name="Decisions").evaluate("link => { link.click(); update() }")
    assert page.url.endswith("/decisions")
