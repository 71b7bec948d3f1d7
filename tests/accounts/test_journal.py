"""A ledger knows when it is behind its store's journal, and only then looks through it."""

import json
from datetime import UTC, datetime

import pytest

from cardsync.accounts.identity import adopt
from cardsync.accounts.journal import Closure, Journal, LastPush, WriteBackBooked, WriteBackPlaced
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.files import Files
from cardsync.stock.replay import replay_journal

pytestmark = pytest.mark.both_databases

NOON = datetime(2026, 10, 20, 12, tzinfo=UTC)


@pytest.fixture
def job(shop):
    shop.night({"A": 3})
    with shop.job() as job:
        yield job


@pytest.fixture
def journal(job):
    return Journal(job.stores, job.files)


def test_a_run_after_many_till_files_lists_none_of_them(shop, monkeypatch):
    shop.night({"A": 9})
    listed = []
    names = Files.names
    monkeypatch.setattr(Files, "names", lambda files, folder: listed.append(folder) or names(files, folder))
    for _ in range(3):
        shop.vendor.sell({"A": 1})
        shop.reconcile()
        shop.confirm()
        shop.night({"A": 9})
    assert not [folder for folder in listed if folder.startswith("_stores")]


def test_the_latest_closure_wins(journal):
    journal.record(Closure(closed=True, at=NOON))
    journal.record(Closure(closed=False, at=NOON))
    assert journal.read(Closure) == Closure(closed=False, at=NOON)
    assert not journal.ledger_is_behind()


def test_a_ledger_that_missed_a_closure_is_behind_until_it_is_replayed(world, job, journal):
    backup = world.backup()
    journal.record(Closure(closed=True, at=NOON))
    world.restore(backup)
    assert journal.ledger_is_behind()
    replay_journal(job)
    assert not journal.ledger_is_behind()


def test_a_worker_that_dies_before_its_commit_leaves_the_ledger_behind(journal):
    with pytest.raises(KeyboardInterrupt), journal.recording(Closure(closed=True, at=NOON)):
        raise KeyboardInterrupt
    assert journal.ledger_is_behind()


def test_a_push_does_not_put_the_ledger_behind(journal):
    journal.write(LastPush("plan", NOON, NOON))
    assert not journal.ledger_is_behind()


def test_an_import_confirmed_just_after_a_restore_does_not_hide_a_forgotten_file(world, shop):
    shop.night({"A": 3})
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    backup = world.backup()
    shop.clock.advance(minutes=1)
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    world.restore(backup)
    shop.confirm()
    assert shop.reconcile() == []


def test_a_renamed_account_files_no_sale_again_after_a_restore(world, shop):
    shop.night({"A": 3})
    backup = world.backup()
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    world.restore(backup)
    del world.sellers["shop"]
    renamed = world.account("renamed", "snapcaster", inventory=shop.settings["inventory"])
    with renamed.job() as job:
        adopt(job, {"renamed"})
    assert renamed.reconcile() == []


def test_the_write_back_notes_of_format_0002_become_entries(job, journal):
    sale = {"reason": "sale", "change": -1, "stock_revision": 1, "happened_at": "2026-10-20T11:00:00Z"}
    move = {"item_id": "item", "location_id": "front", "location": "Front", "delta": -1}
    note = {"order_id": "o-1", "sku": "A", "place": 0, "reference": "o-1", "moves": [move]}
    note["adjustment"] = {**sale, "command_id": "A 0123"}
    job.files.write("shop/written_back/0123.json", json.dumps(note).encode())
    job.files.write("shop/written_back/0123.booked", b'["write_back","2026-10-20T12:00:00Z"]')
    job.files.write("shop/written_back/last", b"{}")
    job.stores.accounts.update(files_format=None)

    convert_files(job.ledger, job.files)
    replay_journal(job)

    assert job.files.names("shop/written_back") == []
    assert journal.read(WriteBackPlaced, "0123").moves[0].location_id == "front"
    assert journal.read(WriteBackBooked, "0123").at == NOON
    [hold] = job.stores.stock.of_orders(["o-1"])["o-1"]
    assert hold.adjustments[0].booked_at == NOON
