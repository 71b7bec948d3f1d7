"""Lost replies, retries and runs that overlap."""

import logging
from datetime import timedelta

import pytest

from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.leases import LeaseLost
from cardsync.listings.drafts import Options
from cardsync.listings.sync import plan_sync
from cardsync.stock.snapshots import take_snapshot
from cardsync.transport.loop import RetriesExhausted
from cardsync_sandbox import Fault
from tests.support.world import cards, write_export


def test_a_retry_resumes_at_the_first_unacknowledged_batch_with_the_same_body(shop):
    shop.export(cards(1200))
    plan = shop.plan()
    shop.vendor.inject(Fault("status", path="/bulk", skip=1, times=5))
    with pytest.raises(RetriesExhausted):
        shop.push(plan)
    unanswered = shop.vendor.writes[-1].body
    shop.vendor.writes.clear()
    assert shop.push(plan).counts["added"] == 1200
    assert (shop.vendor.writes[0].body, len(shop.sent), len(shop.listed)) == (unanswered, 2, 1200)


def test_a_write_that_may_have_been_applied_is_undone_when_the_source_goes_back(shop):
    shop.night({"A": (1, "2.00")})
    shop.vendor.inject(Fault("drop_after", path="/bulk", times=5))
    with pytest.raises(RetriesExhausted):
        shop.night({"A": (1, "3.00"), "NEW": 1})
    shop.night({"A": (1, "2.00")})
    assert (shop.vendor.listings["A"]["priceCents"], shop.listed) == (200, {"A": 1})


def test_a_power_cut_that_undoes_acknowledgements_leaves_no_write_forgotten(shop, world):
    shop.night(cards(1200))
    backups = []
    shop.vendor.inject(Fault("pass", path="/bulk", then=lambda: backups.append(world.backup())))
    shop.night(cards(1200, 2), allow_mass_change=True)
    world.restore(backups[0])
    shop.night(cards(1201))
    assert set(shop.listed.values()) == {1}


def test_what_an_abandoned_push_had_acknowledged_is_not_sent_again(shop):
    shop.vendor.inject(Fault("status", path="/bulk", skip=2, times=5))
    with pytest.raises(RetriesExhausted):
        shop.night(cards(1200))
    shop.night(cards(1200))
    assert [len(skus) for _, skus in shop.sent] == [200]


def test_a_write_that_arrives_after_an_audit_changes_nothing(shop):
    shop.night({"A": 1})
    shop.vendor.inject(Fault("delay", path="/bulk", times=5))
    with pytest.raises(RetriesExhausted):
        shop.night({"A": 7})
    shop.night({"A": 1}, full_resync=True)
    shop.vendor.deliver_delayed()
    assert shop.listed == {"A": 1}


def test_a_resend_does_not_bring_back_a_card_that_sold_meanwhile(shop):
    seen = []
    shop.vendor.inject(Fault("drop_after", path="/bulk", then=lambda: shop.vendor.sell({"A": 1})))
    shop.vendor.inject(Fault("pass", path="/bulk", then=lambda: seen.append(dict(shop.listed))))
    shop.night({"A": 1, "B": 1})
    assert shop.vendor.writes[0].body == shop.vendor.writes[1].body
    assert seen == [shop.listed] == [{"B": 1}]


def test_a_plan_is_made_again_when_the_baseline_has_moved(shop):
    shop.night({"A": 1})
    shop.export({"A": 3})
    first = shop.plan()
    shop.export({"A": 1})
    second = shop.plan()
    assert second.writes == 0
    shop.push(first)
    shop.push(second)
    assert shop.listed == {"A": 1}


def test_a_remade_plan_faces_the_guard_again(shop):
    shop.night(cards(10))
    shop.export(cards(500))
    first = shop.plan()
    shop.export(cards(10))
    second = shop.plan()
    shop.push(first)
    with pytest.raises(CardsyncError, match="490 of 500"):
        shop.push(second)


def test_the_newest_snapshot_wins_whatever_order_runs_push_in(shop):
    shop.export({"A": 1, "SOLD": 1})
    last_week = shop.plan()
    shop.push(last_week)
    shop.vendor.sell({"SOLD": 1})
    plans = []
    for quantity in (2, 3, 4):
        shop.clock.advance(days=2)
        shop.export({"A": quantity, "SOLD": 1, f"ONLY-{quantity}": 1})
        plans.append(shop.plan())
    for plan in (*reversed(plans), last_week):
        shop.push(plan)
        assert shop.listed == {"A": 4, "ONLY-4": 1}


def test_an_older_export_is_red_except_in_a_backfill(shop, clock):
    shop.night({"A": 1})
    write_export(shop.export_path, {"A": 1, "OLD": 1}, clock.now() - timedelta(hours=3))
    with pytest.raises(CardsyncError, match=r"older than an export that was already sent.*Export the inventory again"):
        shop.sync()
    with shop.job() as job:
        backfilled = plan_sync(job, take_snapshot(job).snapshot_id, Options(), backfill=True)
    assert "Nothing was sent" in shop.push(backfilled).headline
    assert shop.listed == {"A": 1}


def test_a_plan_cleared_days_later_is_not_sent(shop, clock):
    shop.export({"A": 1})
    plan = shop.plan()
    clock.advance(days=3)
    with pytest.raises(CardsyncError, match="more than 48 hours"):
        shop.push(plan)
    assert shop.sent == []


@pytest.mark.parametrize("fault", ["pass", "drop_after"])
@pytest.mark.both_databases
def test_a_run_that_lost_its_lease_writes_nothing_more(shop, fault):
    def overtake():
        shop.night(cards(1100, 2), allow_mass_change=True)
        shop.vendor.writes.clear()

    shop.vendor.inject(Fault(fault, path="/bulk", then=overtake))
    with pytest.raises(CardsyncError) as stopped:
        shop.night(cards(1100))
    assert stopped.type is LeaseLost
    assert (shop.sent, set(shop.listed.values())) == ([], {2})


def test_a_batch_that_is_too_large_is_split_once_and_the_size_remembered(shop):
    shop.vendor.batch_limit = 125
    shop.night(cards(1000))
    assert [write.status for write in shop.vendor.writes] == [413, 413] + [200] * 8
    assert len(shop.listed) == 1000


def test_one_item_that_spoils_a_batch_is_found_and_named(shop):
    shop.vendor.poison = {"C00123"}
    report = shop.night(cards(600))
    assert (report.counts["rejected"], len(shop.listed)) == (1, 599)
    assert "'C00123'" in str(report)


def test_a_format_that_is_refused_altogether_stops_early(shop):
    shop.vendor.poison = set(cards(2000))
    with pytest.raises(CardsyncError, match="refuses every item"):
        shop.night(cards(2000))
    assert len(shop.sent) < 60


def test_a_rate_limited_push_waits_logs_its_progress_and_wastes_one_request_a_minute(shop, caplog):
    caplog.set_level(logging.INFO)
    shop.settings["api"], shop.vendor.writes_per_minute = {"batch_size": 10}, 4
    shop.night(cards(120))
    assert [write.status for write in shop.vendor.writes].count(429) == 2
    assert any(line.startswith("Sent 50 of 120 listings; about 0:01:") for line in caplog.messages)


def test_a_push_that_was_told_to_wait_goes_on_afterwards(shop, clock):
    shop.export(cards(600))
    plan = shop.plan()
    shop.vendor.inject(Fault("status", path="/bulk", skip=1, status=429, seconds=900))
    with pytest.raises(RetryLater) as later:
        shop.push(plan)
    clock.time = later.value.until
    shop.push(plan)
    assert [len(skus) for _, skus in shop.sent] == [500, 100, 100]


def test_nothing_is_diffed_against_a_partial_live_read(shop):
    shop.night(cards(50))
    shop.vendor.page_limit = 10
    shop.vendor.inject(Fault("status", method="GET", path="/listings", skip=2, times=5))
    assert "the next run tries the audit again" in str(shop.night(cards(50), full_resync=True))
    shop.vendor.inject(Fault("status", method="GET", path="/listings", skip=2), Fault("empty_page", path="/listings"))
    assert shop.sync(full_resync=True).counts["added"] == 0
    assert shop.sent == []


def test_items_that_are_refused_every_night_do_not_hold_up_the_rest(shop):
    shop.vendor.poison = set(cards(20))
    shop.night(cards(300))
    assert shop.night(cards(300) | {"C00299": 2}).counts["rejected"] == 20
    assert shop.listed["C00299"] == 2


def test_a_push_that_a_restore_brings_back_gives_way_to_what_was_sent_since(shop, world):
    shop.export({"A": 1})
    plan = shop.plan()
    shop.vendor.inject(Fault("drop_before", path="/bulk", times=5))
    with pytest.raises(RetriesExhausted):
        shop.push(plan)
    backup = world.backup()
    shop.night({"A": 1, "LATER": 1})
    world.restore(backup)
    shop.push(plan)
    shop.night({"A": 1})
    assert shop.listed == {"A": 1}
