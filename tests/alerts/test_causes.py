"""One cause is one alert, however many accounts and DAGs it stops. The failures are the real jobs' own."""

import pytest

from cardsync.alerts.runs import record_run
from cardsync.errors import CardsyncError
from cardsync.ledger.stores.runs import RunStatus
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services


@pytest.fixture
def other(world, shop):
    other = world.second_marketplace("other", shop)
    shop.export({"A": 2, "B": 1})
    for seller in (shop, other):
        seller.sync()
    return other


def run(seller, workflow):
    """Run a DAG's work, record its end as its tasks do, and return the alerts that follow."""
    status, message, cause = RunStatus.GOOD, "Done.", ""
    try:
        seller.sync() if workflow == "sync_listings" else seller.reconcile()
    except CardsyncError as error:
        status, message, cause = RunStatus.FAILED, str(error), type(error).__name__
    now = seller.clock.now()
    record_run(seller.world.ledger, seller.name, workflow, f"{now:%H%M%S}", status, message, now, cause=cause)
    return seller.world.alerts()


def night(*sellers):
    return [alert for each in sellers for name in ("sync_listings", "reconcile_orders") for alert in run(each, name)]


@pytest.mark.parametrize("status", [503, 401])
def test_one_vendors_trouble_is_one_alert_and_its_recovery_names_what_is_left(shop, other, status):
    other.vendor.inject(Fault("status", status=status, times=None))
    assert [alert.subject for alert in night(shop, other)] == ["cardsync: shop_sync_listings failed"]
    other.vendor.faults.clear()
    [recovery] = run(shop, "sync_listings")
    assert "other_sync_listings failed" in recovery.body
    assert night(shop, other) == []


def test_a_wrong_clock_is_one_alert_whichever_vendors_notice_it(world, shop, other):
    heard = []
    for name, vendor in (("shop", "Snapcaster"), ("other", "Mana Pool")):
        message = f"This worker's clock says 2026-10-17 07:00 UTC, but {vendor}'s says 2026-10-17 02:00."
        record_run(world.ledger, name, "reconcile_orders", "night", RunStatus.FAILED, message, world.clock.now())
        heard += world.alerts()
    assert [alert.subject for alert in heard] == ["cardsync: shop_reconcile_orders failed"]


def test_a_missing_export_is_one_alert_and_an_outage_beside_it_another(shop, other):
    shop.export_path.unlink()
    assert len(night(shop, other)) == 1
    other.vendor.inject(Fault("status", status=503, times=None))
    assert [alert.subject for alert in run(other, "reconcile_orders")] == ["cardsync: other_reconcile_orders failed"]


def test_a_recovery_says_that_a_refused_command_still_waits(world, shop, other):
    shop.send({"id": "r", "action": "refund", "order_id": shop.vendor.sell({"A": 1}), "amount": "99.00"})
    for status in (RunStatus.FAILED, RunStatus.GOOD):
        shop.clock.advance(minutes=1)
        record_run(world.ledger, "shop", "send_commands", str(status), status, "Done.", shop.clock.now())
        [alert] = [each for each in world.alerts() if "for you" not in each.subject]
    assert "reissue or dismiss" in alert.body
    assert "nothing more to do" not in alert.body


def test_last_nights_failure_hides_no_new_outage(shop, other):
    other.vendor.inject(Fault("status", status=503, times=None))
    run(shop, "sync_listings")
    shop.clock.advance(hours=3)
    assert len(run(other, "reconcile_orders")) == 1


def fail_to_send(shop, run_id, message):
    now = shop.clock.now()
    record_run(shop.world.ledger, "shop", "send_commands", run_id, RunStatus.FAILED, message, now, cause="in send")
    return shop.world.alerts()


def test_an_alert_for_a_refused_shipment_hides_no_later_outage(shop, other):
    fail_to_send(shop, "first", "fulfil 'ship-1' failed. Not sent: The order has changed.")
    [alert] = fail_to_send(shop, "second", "fulfil 'ship-2' is pending. Snapcaster did not answer.")
    assert "did not answer" in alert.body


def test_an_alert_for_a_refused_shipment_hides_no_later_mistake_in_the_settings(world, shop, other):
    fail_to_send(shop, "first", "fulfil 'ship-1' failed. Not sent: The order has changed.")
    world.last_good = world.config
    shop.settings["gaurd"] = {}
    with pytest.raises(CardsyncError) as refusal:
        shop.send({"id": "ship-2", "action": "fulfil", "order_id": shop.vendor.sell({"A": 1})})
    [alert] = fail_to_send(shop, "second", str(refusal.value))
    assert alert.subject == "cardsync: the configuration has a mistake"


def test_a_mistake_in_one_account_is_one_alert_and_stops_only_what_is_unsafe_there(world, shop, other):
    order = shop.vendor.sell({"A": 1})
    world.last_good = world.config
    shop.settings["gaurd"] = {}
    shop.export({"A": 2, "B": (4, "1.90"), "C": 1})
    [alert] = night(shop, other)
    assert alert.subject == "cardsync: the configuration has a mistake"
    assert "`accounts.shop.gaurd` is not a known key" in alert.body
    assert shop.listed == {"A": 1, "B": 1}
    assert shop.vendor.listings["B"]["priceCents"] == 200
    assert other.listed == {"A": 1, "B": 4, "C": 1}
    with pytest.raises(CardsyncError, match="nothing is raised or paid"):
        shop.send({"id": "rma-1", "action": "refund", "order_id": order, "amount": "1"})
    assert shop.vendor.refunds == []

    del shop.settings["gaurd"]
    assert [alert.subject for alert in night(shop, other)] == ["cardsync: the configuration works again"]
    assert shop.listed == other.listed
