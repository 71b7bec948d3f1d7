import pytest

from cardsync.errors import CardsyncError
from tests.web.trouble import (
    already_open,
    failed_refund,
    refunded_unshipped,
    unimported_sale,
    unknown_refund,
)
from tests.web.visit import FROM_THE_PAGE, ROOT, synced, visitor


def addresses(visit):
    """Each method and path that the page answers."""
    routes = [route for route in visit.app.routes if hasattr(route, "methods")]
    assert len(routes) > 10
    return [
        (method, ROOT + route.path.format(account="shop", inventory="shop"))
        for route in routes
        for method in route.methods
    ]


def test_an_anonymous_visitor_gets_nothing_at_any_address(visit, shop):
    visit.of(shop).visitor = None
    for method, path in [*addresses(visit), ("GET", f"{ROOT}/static/page.css"), ("GET", f"{ROOT}/nowhere")]:
        reply = visit.client.request(method, path, headers=FROM_THE_PAGE)
        assert (reply.status_code, "shop" in reply.text) == (401, False), path


def test_an_account_is_hidden_from_whoever_may_not_read_one_of_its_dags(visit, shop, packs):
    run = synced(shop, {"A": 1})
    visit.of(shop, packs).visitor = visitor(reads=lambda dag_id: dag_id != "shop_send_commands")
    overview = visit.get("/").text
    assert "packs" in overview
    assert "shop" not in overview
    assert "Nothing to show" in visit.get(run).text
    for method, path in addresses(visit):
        if "shop" in path:
            assert visit.client.request(method, path, headers=FROM_THE_PAGE).status_code == 404, path


def test_one_accounts_address_does_not_open_anothers_plan(visit, world, shop, packs):
    synced(shop, {"A": (1, "2.00"), "B": (1, "soon")})
    [plan] = shop.table("plans")
    visit.of(shop, packs).visitor = visitor(reads=lambda dag_id: dag_id.startswith("packs"))
    assert visit.get(f"/accounts/packs/plan.csv?plan={plan.plan_id}").status == 404
    assert visit.get(f"/inventories/packs/rejected?snapshot={plan.snapshot_id}").status == 404


def test_a_viewer_is_offered_no_decision_and_refused_each(visit, shop):
    unimported_sale(shop)
    failed_refund(shop, "failed", "B")
    unknown_refund(shop, "unknown", "B")
    offered = [
        ("command?id=unknown", "Settle", {"decision": "happened"}),
        ("command?id=failed", "Reissue", {}),
        ("command?id=failed", "Dismiss", {}),
        ("holds", "Release", {}),
        ("findings", "Dismiss", {}),
    ]
    for address, button, fields in offered:
        visit.of(shop).visitor = visitor()
        view = visit.get(f"/accounts/shop/{address}")
        visit.visitor = visitor(edits=lambda dag_id: False)
        assert not visit.get(f"/accounts/shop/{address}").soup("form", method="post")
        assert visit.submit(view, button, **fields).status == 403
    assert shop.table("decisions") == []


@pytest.mark.parametrize(
    ("view", "button", "dag"),
    [
        ("holds", "Release all 4", "sync_listings"),
        ("findings", "Release", "sync_listings"),
        ("findings", "Release all 2", "sync_listings"),
        ("findings", "Send to the till", "reconcile_orders"),
        ("findings", "Send all 2 to the till", "reconcile_orders"),
        ("findings", "Keep all out", "reconcile_orders"),
    ],
)
def test_an_answer_takes_the_right_to_edit_the_dag_that_acts_on_it(visit, shop, view, button, dag):
    already_open(shop, 2)
    refunded_unshipped(shop)
    offered = visit.of(shop).get(f"/accounts/shop/{view}")
    visit.visitor = visitor(edits=lambda dag_id: dag_id != f"shop_{dag}")
    assert button not in visit.get(f"/accounts/shop/{view}").buttons
    assert visit.submit(offered, button).status == 403


def test_the_right_to_edit_the_listings_dag_does_not_reach_the_money(visit, shop):
    failed_refund(shop)
    view = visit.of(shop).get("/accounts/shop/command?id=rma-1")
    visit.visitor = visitor(edits=lambda dag_id: dag_id != "shop_send_commands")
    assert visit.submit(view, "Reissue").status == 403


def test_a_post_counts_only_if_the_browser_says_that_it_came_from_this_page(visit, shop):
    failed_refund(shop)
    view = visit.of(shop).get("/accounts/shop/command?id=rma-1")
    for headers in (
        {},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://testserver"},
        {"Origin": "http://testserver:8081"},
        {"Origin": "null"},
    ):
        assert visit.submit(view, "Dismiss", headers).status == 403, headers
    assert shop.states == {"rma-1": "failed"}
    visit.submit(view, "Dismiss", {"Origin": "http://testserver"})
    assert shop.states == {"rma-1": "dismissed"}


@pytest.mark.parametrize("address", ["/docs", "/redoc", "/openapi.json"])
def test_there_are_no_api_docs(visit, address):
    assert visit.get(address).status == 404


def test_the_page_loads_only_its_own_files_and_tells_the_browser_so(visit, shop):
    view = visit.of(shop).get("/")
    assert view.reply.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert "unsafe" not in view.reply.headers["Content-Security-Policy"]
    assert view.reply.headers["Cache-Control"] == "no-store"
    for tag in view.soup(["link", "script"]):
        assert visit.client.get(tag.get("href") or tag["src"]).status_code == 200


def test_why_the_configuration_is_unreadable_is_told_only_to_who_may_read_the_maintenance_dag(visit):
    def unreadable():
        raise CardsyncError("`shop` appears twice")

    visit.config = unreadable
    assert "`shop` appears twice" in visit.get("/").text
    visit.visitor = visitor(reads=lambda dag_id: False)
    view = visit.get("/")
    assert (view.status, "shop" in view.text) == (503, False)


@pytest.mark.parametrize("send", [bytes, lambda form: iter([form])], ids=["with a length", "in chunks"])
def test_a_form_of_over_a_mebibyte_is_refused_unparsed(visit, shop, send):
    headers = FROM_THE_PAGE | {"Content-Type": "application/x-www-form-urlencoded"}
    form = b"name=x&" * 200_000
    reply = visit.of(shop).client.post(
        f"{ROOT}/inventories/shop/holds/release-all", content=send(form), headers=headers
    )
    assert reply.status_code == 413
    assert "larger than the limit of 1 MiB" in reply.text


def test_in_staging_the_page_takes_no_decision(visit, shop, monkeypatch):
    failed_refund(shop)
    monkeypatch.setenv("CARDSYNC_DRY_RUN", "true")
    view = visit.of(shop).get("/accounts/shop/command?id=rma-1")
    assert "CARDSYNC_DRY_RUN is set" in visit.submit(view, "Reissue").text
    assert shop.states == {"rma-1": "failed"}
