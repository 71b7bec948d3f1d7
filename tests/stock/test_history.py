"""Frequent syncs store little, and what is thinned can still be told."""

import os
import random
from datetime import timedelta

import pandas as pd
import pytest

from cardsync.errors import TemporaryError
from cardsync.listings.baseline import Baseline
from cardsync.maintenance.prune import prune

pytestmark = pytest.mark.services
LONG_ENOUGH = {"minutes": 65}


def sync(shop, stock, **span):
    shop.clock.advance(**(span or LONG_ENOUGH))
    shop.export(stock)
    plan = shop.plan()
    shop.push(plan)
    return plan


def stored(world, folder):
    return world.files.names(f"shop/{folder}")


def snapshot_of(shop, plan):
    return shop.table("snapshots", snapshot_id=plan.snapshot_id)[0]


def test_a_sync_that_finds_nothing_new_adds_no_file(shop, world):
    stock = {"A": 1, "BAD": "x"}
    sync(shop, stock)
    sync(shop, stock)
    before = set(world.files.root.rglob("*"))
    plan = sync(shop, stock)
    assert set(world.files.root.rglob("*")) == before
    assert pd.read_parquet(world.files.url(plan.path)).empty


def test_a_second_account_shares_the_firsts_file(shop, world):
    pool = world.second_marketplace("pool", shop)
    plan = sync(shop, {"A": 1})
    pool.sync()
    assert pool.table("snapshots")[0].path == snapshot_of(shop, plan).path


def test_a_card_that_was_only_renamed_gets_a_new_file(shop):
    sync(shop, {"A": 1})
    shop.details = {"A": {"set": "Alpha"}}
    assert sync(shop, {"A": 1}).changed == 1


def test_a_damaged_file_is_not_shared(shop, world):
    plan = sync(shop, {"A": 1})
    world.files.write(snapshot_of(shop, plan).path, b"not Parquet")
    assert snapshot_of(shop, sync(shop, {"A": 1})).path != snapshot_of(shop, plan).path


def test_one_snapshot_of_each_day_stays_whole(shop, world):
    dice, exported = random.Random(4), []
    for _ in range(11):
        skus = dice.sample("ABCDEFG", 5)
        stock = {sku: dice.randint(0, 3) for sku in skus[1:]} | {skus[0]: dice.choice(["x", 1])}
        exported.append((sync(shop, stock, hours=5), stock))

    whole = [snapshot_of(shop, plan) for plan, _ in exported[:-1] if not snapshot_of(shop, plan).thinned_at]
    assert [f"{each.taken_at:%d %H}" for each in whole] == ["20 07", "21 03", "22 04"]
    assert len([name for name in stored(world, "snapshots") if name.count(".") == 1]) == 3 + 1
    assert len(stored(world, "baselines")) == 2 + 2


@pytest.mark.both_databases
def test_the_changes_can_be_queried(shop, world):
    sync(shop, {"A": (1, "2.00"), "B": 1, "SAME": 1})
    sync(shop, {"SAME": 1, "A": (3, "2.50"), "C": 4})
    changes = pd.read_parquet(world.files.url("shop/changes")).fillna({"old_quantity": -1, "quantity": -1})
    assert changes[["sku", "change", "old_quantity", "quantity"]].values.tolist() == [
        ["C", "added", -1, 4],
        ["A", "changed", 1, 3],
        ["B", "removed", 1, -1],
    ]
    assert changes.loc[1, ["old_price_cents", "price_cents"]].tolist() == [200, 250]


def test_a_hold_keeps_the_count_of_a_snapshot_that_is_thinned(shop, world):
    sync(shop, {"A": 1})
    before_the_sale = sync(shop, {"A": 5})
    shop.clock.advance(minutes=1)
    shop.vendor.sell({"A": 1})
    for units in (6, 7, 8):
        sync(shop, {"A": units})
    assert snapshot_of(shop, before_the_sale).path not in stored(world, "snapshots")
    assert [hold.stock_before for hold in shop.table("holds")] == [5]


def test_a_sale_that_the_till_never_booked_is_seen_although_its_snapshot_is_gone(shop, world):
    shop.settings["listings"] = {"stock_drops": "on_order"}
    sync(shop, {"A": 1, "B": 1})
    before_the_sale = sync(shop, {"A": 5, "B": 1})
    shop.clock.advance(minutes=1)
    order = shop.vendor.sell({"A": 1})
    for units in (2, 3, 4):
        sync(shop, {"A": 5, "B": units})
    assert snapshot_of(shop, before_the_sale).path not in stored(world, "snapshots")
    sync(shop, {"A": 5, "B": 5}, days=10)
    assert ("not_booked", order) in shop.findings


def test_a_copy_that_was_always_under_another_sku_is_not_taken_for_the_sold_one(shop, world):
    def sync_twins(stock):
        shop.clock.advance(**LONG_ENOUGH)
        shop.export(stock)
        shop.export_path.write_text(shop.export_path.read_text().replace("Card TWIN", "Card SOLD"))
        os.utime(shop.export_path, (shop.clock.now().timestamp(),) * 2)
        shop.sync()

    sync(shop, {"A": 1})
    sync_twins({"A": 1, "SOLD": 1, "TWIN": 1})
    shop.clock.advance(minutes=1)
    shop.vendor.sell({"SOLD": 1})
    for units in (2, 3, 4):
        sync_twins({"A": units, "SOLD": 1, "TWIN": 1})
    sync_twins({"A": 4, "TWIN": 1})
    assert shop.listed == {"A": 4, "TWIN": 1}


def test_a_snapshot_stays_for_as_long_as_another_account_may_send_it(shop, world):
    pool = world.second_marketplace("pool", shop)
    sync(shop, {"A": 1})
    sync(shop, {"A": 2})
    waiting = pool.plan()
    for units in (3, 4, 5):
        sync(shop, {"A": units})
    assert world.files.read_frame(snapshot_of(pool, waiting).path)["quantity"].tolist() == [2]
    pool.push(waiting)
    assert pool.listed["A"] == 2


def test_a_runs_own_tasks_can_read_its_snapshot_for_an_hour(shop, world):
    plans = [sync(shop, {"A": units}, minutes=14) for units in range(1, 7)]
    assert world.files.read_frame(snapshot_of(shop, plans[1]).path)["quantity"].tolist() == [2]


def test_an_old_run_that_is_cleared_sends_nothing_and_says_what_was_thinned(shop):
    plans = [sync(shop, {"A": units, "BAD": "x"}) for units in range(1, 6)]
    again = shop.push(plans[1])
    assert shop.listed == {"A": 5}
    assert "unreadable rows of this snapshot were thinned" in str(again)


def test_a_reader_whose_baseline_was_thinned_under_it_is_told_to_try_again(shop):
    sync(shop, {"A": 1})
    with shop.job() as job:
        baseline = Baseline(job)
        for units in (2, 3):
            sync(shop, {"A": units})
        with pytest.raises(TemporaryError, match="Run it again"):
            baseline.listings()


def test_a_held_card_is_followed_to_its_new_sku_from_a_thinned_snapshot(shop):
    sync(shop, {"A": 1})
    before_the_sale = sync(shop, {"A": 1, "OLD": 2})
    shop.clock.advance(minutes=1)
    shop.vendor.sell({"OLD": 1})
    for units in (2, 3, 4):
        sync(shop, {"A": units, "OLD": 2})
    assert snapshot_of(shop, before_the_sale).thinned_at
    shop.export({"A": 4, "NEW": 2})
    shop.export_path.write_text(shop.export_path.read_text().replace("Card NEW", "Card OLD"))
    os.utime(shop.export_path, (shop.clock.now().timestamp(),) * 2)
    shop.sync()
    assert shop.listed == {"A": 4, "NEW": 1}


@pytest.mark.both_databases
def test_a_double_sale_is_seen_in_snapshots_that_were_thinned(shop, world, clock):
    shop.settings["listings"] = {"stock_drops": "on_order"}
    sync(shop, {"A": 0, "B": 1})
    evidence = sync(shop, {"A": 1, "B": 1}, minutes=5)
    clock.advance(minutes=1)
    shop.vendor.sell({"A": 1})
    clock.advance(minutes=70)
    late = shop.vendor.sell({"A": 1}, force=True, price_cents=200)
    clock.advance(minutes=1)
    shop.export({"A": 0, "B": 2})
    shop.sync()
    assert snapshot_of(shop, evidence).thinned_at
    assert ("oversold", late) in shop.findings


def test_a_restored_ledger_removes_a_listing_that_only_thinned_snapshots_had(shop, world):
    sync(shop, {"A": 1})
    backup = world.backup()
    sync(shop, {"A": 1, "BRIEF": 1})
    for units in (2, 3, 4):
        sync(shop, {"A": units})
    shop.vendor.list_by_hand("BRIEF")
    shop.vendor.list_by_hand("HAND")
    world.restore(backup)
    for units in range(5, 9):
        sync(shop, {"A": units})
    assert shop.listed == {"A": 8, "HAND": 1}


@pytest.mark.both_databases
def test_a_price_is_judged_without_the_files_of_small_plans(shop, world, clock):
    sync(shop, {"A": (9, "2.00")})
    clock.advance(minutes=10)
    shop.vendor.sell({"A": 1})
    wrong = shop.vendor.sell({"A": 1}, price_cents=300)
    sync(shop, {"A": (9, "3.00")})
    for name in stored(world, "plans"):
        world.files.delete(name)
    shop.reconcile()
    assert shop.findings == {("price_mismatch", wrong)}


def test_a_price_is_judged_across_a_plan_that_is_too_large_for_the_index(shop, clock):
    sync(shop, {f"C{number}": (9, "2.00") for number in range(101)})
    clock.advance(minutes=10)
    shop.vendor.sell({"C1": 1})
    wrong = shop.vendor.sell({"C1": 1}, price_cents=210)
    sync(shop, {f"C{number}": (9, "2.10") for number in range(101)})
    shop.reconcile()
    assert shop.findings == {("price_mismatch", wrong)}


def test_a_plan_stays_as_it_was_sent_until_it_expires(shop, world, clock):
    shop.vendor.poison = {"BAD"}
    plans = [sync(shop, {"A": units, "B": 1, "C": 1, "BAD": 1}, hours=25) for units in range(1, 5)]
    as_sent = shop.table("plans")
    prune(world.ledger, world.files, "shop", timedelta(days=90), clock.now())
    assert shop.table("plans") == as_sent
    assert len(shop.table("unapplied")) == 4

    prune(world.ledger, world.files, "shop", timedelta(days=1), clock.now())
    assert [row.plan_id for row in shop.table("unapplied")] == [plans[-1].plan_id]
    assert stored(world, "plans") == [plans[-1].path]


@pytest.mark.both_databases
def test_pruning_leaves_no_history_of_days_that_are_too_old(shop, world, clock):
    for units in range(1, 5):
        sync(shop, {"A": units})
    last = sync(shop, {"A": 5}, days=10)
    prune(world.ledger, world.files, "shop", timedelta(days=5), clock.now())
    assert [row.path for row in shop.table("snapshot_files")] == [snapshot_of(shop, last).path]
    assert stored(world, "snapshots") == [snapshot_of(shop, last).path]
    assert stored(world, "changes") == ["shop/changes/20261030.parquet"]
    assert [row.plan_id for row in shop.table("plan_index")] == [last.plan_id]
