from tests.web.visit import synced, visitor

SUMMARY = "/accounts/shop"


def test_closing_and_reopening_each_start_the_sync(visit, shop):
    synced(shop, {"A": 1})
    closed = visit.submit(visit.of(shop).get(SUMMARY), "Close the shop")
    assert "Closed, but its listings are not all off yet" in closed.concerns
    assert [dag_id for dag_id, _ in visit.scheduler.runs] == ["shop_sync_listings"]

    synced(shop, {"A": 1})
    assert shop.listed == {}
    view = visit.get(SUMMARY)
    assert view.concerns == ["Closed"]

    visit.submit(view, "Reopen the shop")
    assert len(visit.scheduler.runs) == 2
    synced(shop, {"A": 2})
    assert shop.listed == {"A": 2}
    decisions = [row[2] for row in visit.get(f"{SUMMARY}/decisions").rows]
    assert decisions == ["reopened the account", "closed the account"]


def test_closing_takes_the_right_to_start_the_sync(visit, shop):
    synced(shop, {"A": 1})
    view = visit.of(shop).get(SUMMARY)
    visit.visitor = visitor(triggers=lambda dag_id: False)
    assert "Close the shop" not in visit.get(SUMMARY).buttons
    assert visit.submit(view, "Close the shop").status == 403
    synced(shop, {"A": 1})
    assert shop.listed == {"A": 1}


def test_the_page_says_when_a_paused_sync_keeps_a_closed_shop_on_sale(visit, shop):
    synced(shop, {"A": 1})
    visit.scheduler.paused.add("shop_sync_listings")
    view = visit.submit(visit.of(shop).get(SUMMARY), "Close the shop")
    assert "shop_sync_listings is paused. Unpause it." in view.text


def test_the_page_says_at_once_that_an_account_was_removed_without_closing(visit, shop, world):
    other = world.second_marketplace("other", shop)
    synced(shop, {"A": 1})
    other.sync()
    del world.sellers["other"]
    title = "1 account was taken out of the configuration, or left with no inventory, with cards on sale or held"
    assert visit.of(shop).get("/").text.count(title) == 1
    world.alerts()
    assert visit.get("/").text.count(title) == 1
