"""What a person is told about the watcher, in alerts and on the page."""

import pytest

from cardsync.errors import TemporaryError
from cardsync.orders.polling import Poller
from cardsync.watch.follow_ups import WriteBackLoop
from cardsync_sandbox import Fault
from tests.web.visit import Visit


def subjects(shop):
    return [alert.subject for alert in shop.world.alerts()]


def test_silence_alerts_once_and_so_does_its_end(watch, shop):
    watching = watch(shop)
    shop.clock.advance(minutes=4)
    assert subjects(shop) == []
    shop.clock.advance(minutes=2)
    assert subjects(shop) == ["cardsync: the watcher of other has stopped"]
    assert subjects(shop) == []
    watching.step()
    assert subjects(shop) == ["cardsync: the watcher of other works again"]


def test_a_watcher_that_dies_while_the_clock_is_ahead_is_missed_once_that_is_corrected(watch, shop):
    watching = watch(shop)
    watching.step(5 * 3600)
    shop.clock.advance(hours=-5, minutes=6)
    assert "cardsync: the watcher of other has stopped" in subjects(shop)


def test_a_problem_alerts_once_it_has_lasted_and_not_again_in_the_next_run(watch, shop):
    watching = watch(shop)
    shop.vendor.inject(Fault("status", status=401, times=None))
    watching.step()
    assert subjects(shop) == []
    watching.step(400)
    assert subjects(shop) == ["cardsync: the watcher of other has a problem"]
    watch(shop)
    assert subjects(shop) == []


@pytest.mark.both_databases
def test_the_page_shows_the_beat_the_lag_what_was_sent_and_silence(world, watch, shopify, shop):
    visit = Visit(world).of(shop)
    assert "Unpause other_watch_stock" in visit.get("/").text

    watching = watch(shop)
    with shop.job() as job, job.lease("listings"):
        shopify.move("B", -1)
        watching.step()
    watching.step(1.5)
    summary = visit.get("/accounts/shop").text
    assert "Watcher last seen just now" in summary
    assert "Last change took 1.5 s" in summary
    assert "Listings 31 " in visit.get("/").text
    assert "Card B" in visit.get(f"/accounts/shop/run?workflow=watch_stock&run_id={watching.beat(shop).run_id}").text

    shop.clock.advance(minutes=6)
    assert "The watcher has stopped" in visit.get("/").text


@pytest.mark.services
def test_the_page_says_at_once_that_the_watcher_is_paused_or_its_run_failed(world, watch, shop):
    visit = Visit(world).of(*world.sellers.values())
    scheduler = visit.scheduler
    run_id = watch(shop).beat(shop).run_id
    scheduler.put("other_watch_stock", run_id, "running")
    assert visit.get("/").concerns == []
    scheduler.paused.add("other_watch_stock")
    assert visit.get("/").concerns == ["The watcher is paused"]
    scheduler.put("other_watch_stock", run_id, "failed")
    assert "The watcher has stopped other_watch_stock is paused" in visit.get("/").text
    scheduler.paused.clear()
    assert "The watcher has stopped Its last run failed" in visit.get("/").text
    scheduler.put("other_watch_stock", "next", "running")
    assert visit.get("/").concerns == []


@pytest.mark.services
def test_the_watchers_runs_and_writes_show_under_its_own_name(world, watch, shopify, shop):
    visit = Visit(world).of(shop)
    watching = watch(shop)
    shopify.move("B", -1)
    watching.step()
    run_id = watching.beat(shop).run_id
    visit.scheduler.put("other_watch_stock", run_id, "running")
    assert [row[1:3] for row in visit.get("/accounts/shop/runs").rows] == [["watch_stock", "running"]]
    run = visit.get(f"/run?dag_id=other_watch_stock&run_id={run_id}")
    assert "Card B" in run.text
    assert "/dags/other_watch_stock/runs/" in run.link("Tasks and logs")
    newest_write = visit.get("/accounts/shop/sku?sku=B").soup.select_one("tbody a")
    assert "workflow=watch_stock" in newest_write["href"]


@pytest.mark.services
def test_a_retired_version_of_shopifys_api_is_in_the_digest(world, shopify, shop):
    shopify.version = "2026-10"
    shop.sync()
    shop.clock.advance(hours=6)
    assert any("answered in version '2026-10'" in alert.body for alert in world.alerts())


def heard_over(watching, minutes):
    heard = []
    for _ in range(minutes):
        watching.step(60)
        heard += [alert.subject for alert in watching.world.alerts()]
    return heard


@pytest.mark.services
def test_a_deleted_product_that_sells_comes_off_at_once_with_an_alert(world, watch, shopify, stores):
    shop, other = stores
    watching = watch(shop)
    del shopify.variants[next(each.number for each in shopify.variants.values() if each.sku == "A")]
    order = shop.vendor.sell({"A": 1})
    watching.step(2)
    watching.step(1)
    watching.step(1)
    assert "A" not in shop.listed
    assert "A" not in other.listed
    [alert] = [alert for alert in world.alerts() if "not written back" in alert.subject]
    assert f"Order {order}, 'A'" in alert.body
    assert heard_over(watching, minutes=8) == []


@pytest.mark.services
def test_a_write_back_that_is_late_though_nothing_has_failed_is_told(world, watch, shop):
    watching = watch(shop)
    shop.vendor.sell({"A": 1})
    # The loop that writes back is stuck, and the watcher's heart goes on beating.
    watching.watcher.loops = [loop for loop in watching.watcher.loops if not isinstance(loop, WriteBackLoop)]
    assert heard_over(watching, minutes=5) == []
    assert heard_over(watching, minutes=5) == [
        "cardsync: a sale was not written back to Shopify, for the inventory other"
    ]


@pytest.mark.services
def test_shopifys_outage_is_one_alert_for_both_accounts_and_their_write_backs(watch, shopify, stores):
    watching = watch(stores[0])
    shopify.inject(Fault("status", status=503, times=None))
    for seller in stores:
        seller.vendor.sell({"A": 1})
    assert heard_over(watching, minutes=10) == ["cardsync: the watcher of other has a problem"]
    shopify.faults.clear()
    assert heard_over(watching, minutes=4) == ["cardsync: the watcher of other works again"]


@pytest.mark.services
def test_an_app_that_may_not_write_is_one_alert_for_both_accounts_and_their_write_backs(watch, shopify, stores):
    shopify.scopes = [scope for scope in shopify.scopes if scope != "write_inventory"]
    watching = watch(stores[0])
    for seller in stores:
        seller.vendor.sell({"A": 1})
    assert heard_over(watching, minutes=1) == ["cardsync: the watcher of other has a problem"]
    assert heard_over(watching, minutes=9) == []


@pytest.mark.services
def test_under_the_last_good_settings_a_sale_comes_off_and_is_written_back(world, watch, shopify, stores):
    shop, other = stores
    world.last_good = world.config
    shop.settings["inventory"] = {**shop.settings["inventory"], "wacth": True}
    watching = watch(shop)
    shop.vendor.sell({"A": 1})
    shopify.move("B", 4)
    watching.settle()
    assert shopify.available["A"] == 2
    assert other.listed["A"] == 2
    assert other.listed["B"] == 5
    assert shop.listed["B"] == 1
    assert heard_over(watching, minutes=7) == ["cardsync: the configuration has a mistake"]


@pytest.mark.parametrize("stores_some_first", [False, True])
def test_a_poll_that_hangs_for_ten_minutes_and_fails_is_one_alert(world, watch, shop, monkeypatch, stores_some_first):
    watching = watch(shop)
    alerts = []

    def hang_and_then_fail(poller, job, on_stored):
        if job.name != "shop":
            return
        if not alerts:
            world.clock.advance(seconds=10)
            if stores_some_first:
                on_stored()
            world.clock.advance(minutes=11)
            watching.watcher.beat()
            alerts.extend(world.alerts())
        raise TemporaryError("Snapcaster did not answer: no whole reply in time.")

    monkeypatch.setattr(Poller, "poll", hang_and_then_fail)
    watching.step()
    assert len(alerts) == 1
    watching.step()
    assert world.alerts() == []
