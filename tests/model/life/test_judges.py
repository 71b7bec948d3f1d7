"""Each judge passes a shop that is served well, and fails one whose marketplace, till or alerts are spoiled."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from cardsync_sandbox import Fault
from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS
from tests.model.life.timeline import HOUR, MINUTE
from tests.model.life.troubles import Kind, seconds_outside

pytestmark = pytest.mark.services


@contextmanager
def quiet_shop(name):
    with open_life(replace(SHOPS[name], cards=30, most_copies=1, bulk_seconds=0), seed=1) as life:
        life.timeline.sleep(HOUR)
        life.prepare_for_an_event()
        yield life


@pytest.fixture
def watched():
    with quiet_shop("small-shopify") as life:
        yield life


@pytest.fixture
def unwatched():
    with quiet_shop("tcgplayer") as life:
        yield life


def found(life):
    return {(judge.name, fault.kind) for judge in life.judges.all for fault in judge.faults}


def spoil_listing(life, card, **fields):
    """Change a listing at Snapcaster as a wrong write would, without cardsync's knowing."""
    life.box.snapcaster.list_by_hand(card.skus[0], **fields)
    life.judges.observe_write("snapcaster", [card])


def test_a_sale_that_comes_off_in_time_is_timed_and_is_no_fault(watched):
    watched.trade.sell("snapcaster", {watched.books.cards[0]: 1})
    watched.timeline.sleep(HOUR)
    [seconds] = watched.judges.exposure.seconds
    assert 0.2 < seconds < 6
    assert found(watched) == set()


def test_a_sale_that_comes_off_late_fails_exposure(watched):
    watched.box.snapcaster.inject(Fault("status", path="/listings", status=429, seconds=10))
    watched.trade.change_stock({watched.books.cards[0]: -1}, "counter", "sells at the counter")
    watched.timeline.sleep(MINUTE)
    assert found(watched) == {("Exposure", "counter: late")}
    assert not watched.judges.exposure.is_met


def test_an_outage_stops_the_count(watched):
    watched.have_trouble(Kind.OUTAGE, "snapcaster", 20, "is down")
    watched.trade.change_stock({watched.books.cards[0]: -1}, "counter", "sells at the counter")
    watched.timeline.sleep(HOUR)
    assert len(watched.judges.exposure.seconds) == 2
    assert found(watched) == set()


def test_a_sold_card_that_stays_on_sale_with_no_alert_fails_silence(unwatched):
    card = unwatched.books.cards[0]
    unwatched.trade.sell("manapool", {card: 1})
    # The order never shows, and the shop knows of no such trouble.
    unwatched.markets["manapool"].delay_orders(10 * HOUR)
    unwatched.timeline.sleep(HOUR)
    unwatched.scheduler.wait_for([unwatched.scheduler.sync("snapcaster")])
    assert found(unwatched) == {("Exposure", "manapool: outlasted a sync"), ("Silence", "a sold card is on sale")}


def test_a_card_that_is_taken_off_for_no_reason_fails_hidden(unwatched):
    spoil_listing(unwatched, unwatched.books.cards[0], quantity=0)
    unwatched.run_the_dags()
    assert found(unwatched) == {("Hidden", "taken off")}


def test_a_card_that_is_rightly_off_sale_but_does_not_say_why_fails_hidden(unwatched):
    with unwatched.cardsync.ledger.write("test") as db:
        db.exec_driver_sql("UPDATE cardsync_listings SET reason = NULL")
    unwatched.run_the_dags()
    assert found(unwatched) == {("Hidden", "off sale with no reason given")}


def test_a_steep_cut_that_nobody_approved_fails_price(unwatched):
    spoil_listing(unwatched, unwatched.books.cards[0], price_cents=30)
    assert found(unwatched) == {("Price", "a steep cut went out unapproved")}


def test_a_price_that_stays_too_low_fails_price(unwatched):
    card = unwatched.books.cards[0]
    spoil_listing(unwatched, card, price_cents=card.cents - 1)
    unwatched.timeline.sleep(HOUR)
    unwatched.run_the_dags()
    assert found(unwatched) == {("Price", "left below the wanted price")}


def test_a_till_file_that_comes_twice_fails_money(unwatched):
    unwatched.trade.sell("snapcaster", {unwatched.books.cards[0]: 1})
    unwatched.timeline.sleep(HOUR)
    unwatched.run_the_dags()
    assert found(unwatched) == set()
    [path] = unwatched.cardsync.till_folder("snapcaster").glob("*.csv")
    path.with_name("again.csv").write_bytes(path.read_bytes())
    unwatched.scheduler.wait_for([unwatched.scheduler.reconcile("manapool")])
    assert found(unwatched) == {("Money", "a booking was doubled")}


def test_a_sale_that_reaches_no_till_file_fails_money(unwatched):
    unwatched.trade.sell("snapcaster", {unwatched.books.cards[0]: 1})
    unwatched.markets["snapcaster"].delay_orders(10 * HOUR)
    unwatched.timeline.sleep(HOUR)
    unwatched.scheduler.wait_for([unwatched.scheduler.reconcile("snapcaster")])
    assert found(unwatched) == {("Money", "a booking was lost")}


def test_a_refund_that_is_paid_twice_fails_money(unwatched):
    order = unwatched.trade.sell("snapcaster", {unwatched.books.cards[0]: 1})
    unwatched.box.snapcaster.ship(order.id)
    unwatched.box.snapcaster.refund(order.id, 1)
    unwatched.trade.refund()
    unwatched.timeline.sleep(HOUR)
    assert found(unwatched) == {("Money", "a refund was doubled")}


def test_a_red_run_and_its_alert_fail_noise_if_the_shop_knows_of_no_cause(unwatched):
    (unwatched.folder / "prices.csv").unlink()
    unwatched.scheduler.wait_for([unwatched.scheduler.sync("snapcaster")])
    assert found(unwatched) == {("Noise", "a red run"), ("Noise", "an alert: failure")}


def test_a_red_run_with_a_true_cause_is_no_noise(unwatched):
    unwatched.write_rules(is_broken=True)
    unwatched.scheduler.wait_for([unwatched.scheduler.sync("snapcaster")])
    assert unwatched.scheduler.last_sync["snapcaster"].colour == "red"
    assert found(unwatched) == set()


@pytest.mark.parametrize("where", ["inventory", "syntax"])
def test_a_mistake_in_the_settings_is_told_and_mended_while_a_sale_comes_off(watched, where):
    watched.mishaps.broken_settings(where)
    watched.timeline.sleep(5 * MINUTE)
    watched.prepare_for_an_event()
    watched.trade.sell("snapcaster", {watched.books.cards[0]: 1})
    watched.timeline.sleep(7 * HOUR)
    assert [alert.topic for alert in watched.scheduler.alerts] == ["settings", "recovery"]
    assert len(watched.judges.exposure.seconds) == 1
    assert found(watched) == set()


def test_a_mistake_in_the_settings_that_nobody_hears_of_fails_silence(unwatched):
    unwatched.cardsync.send_alerts = lambda deliver: None
    unwatched.mishaps.broken_settings("top")
    unwatched.timeline.sleep(3 * HOUR)
    assert found(unwatched) == {("Silence", "a mistake in the settings")}


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_late_write_back_must_be_told(watched, is_heard):
    if not is_heard:
        watched.cardsync.send_alerts = lambda deliver: None
    watched.box.shopify.inject(Fault("status", path="inventoryAdjust", status=503, times=None))
    watched.trade.sell("snapcaster", {watched.books.cards[0]: 1})
    watched.timeline.sleep(20 * MINUTE)
    assert (("Silence", "a sale wasn't written back") not in found(watched)) == is_heard


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_question_that_waits_for_a_day_must_be_told(unwatched, is_heard):
    unwatched.person.hear = lambda alert: None
    if not is_heard:
        unwatched.cardsync.send_alerts = lambda deliver: None
    order = unwatched.trade.sell("manapool", {unwatched.books.cards[0]: 1})
    unwatched.timeline.sleep(HOUR)
    unwatched.run_the_dags()
    unwatched.trade.cancel(order)
    unwatched.timeline.sleep(HOUR)
    unwatched.run_the_dags()
    unwatched.timeline.sleep(27 * HOUR)
    assert found(unwatched) == (set() if is_heard else {("Hidden", "waits for a person who wasn't told")})


def test_a_sync_during_a_rush_of_orders_waits_for_the_watcher_and_is_no_noise():
    with open_life(replace(SHOPS["large-shopify"], cards=110, bulk_seconds=0), seed=1) as life:
        life.timeline.sleep(HOUR)
        life.prepare_for_an_event()
        life.trade.rush()
        life.timeline.sleep(80)
        life.scheduler.wait_for([life.scheduler.sync("manapool")])
        assert life.scheduler.last_sync["manapool"].colour == "green"
        assert life.scheduler.alerts == []


def test_stops_that_overlap_are_subtracted_once():
    assert seconds_outside([(2, 5), (4, 7), (9, 20), (-5, 1)], 0, 10) == 3
