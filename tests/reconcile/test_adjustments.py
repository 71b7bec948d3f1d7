import csv
from pathlib import Path

import pytest

from cardsync.errors import TemporaryError
from cardsync.ledger.files import Files


def rows(shop):
    files = sorted((shop.world.files.root / "shop" / "adjustments").glob("*.csv"))
    lines = [row for file in files for row in csv.DictReader(file.read_text("utf-8-sig").splitlines())]
    return [(row["sku"], int(row["change"]), row["reason"]) for row in lines]


def test_each_sale_and_cancellation_appears_once_however_often_it_runs(shop):
    shop.night({"A": 20})
    order = shop.vendor.sell({"A": 5})
    shop.reconcile()
    shop.vendor.cancel(order)
    assert [len(shop.reconcile()) for _ in range(3)] == [1, 0, 0]
    assert rows(shop) == [("A", -5, "sale"), ("A", 5, "cancellation")]
    shop.night({"A": 20})
    assert shop.listed == {"A": 20}


def test_a_refund_restocks_nothing(shop):
    shop.night({"A": 20})
    order = shop.vendor.sell({"A": 5})
    shop.vendor.ship(order)
    shop.reconcile()
    shop.vendor.refund(order, 1000)
    shop.reconcile()
    assert rows(shop) == [("A", -5, "sale")]


def test_what_shipped_before_cardsync_came_is_not_booked_again(shop, clock):
    shop.vendor.ship(shop.vendor.sell({"OLD": 1}, force=True))
    shop.vendor.sell({"OPEN": 1}, force=True)
    clock.advance(days=1)
    shop.reconcile()
    assert rows(shop) == [("OPEN", -1, "sale")]


def test_a_crash_after_writing_the_file_does_not_put_a_sale_in_two(shop, monkeypatch):
    def write_and_crash(files, name, content, write=Files.write):
        write(files, name, content)
        if name.endswith(".csv"):
            raise TemporaryError

    shop.vendor.sell({"=A": 1}, force=True)
    with monkeypatch.context() as patch, pytest.raises(TemporaryError):
        patch.setattr(Files, "write", write_and_crash) or shop.reconcile()
    shop.reconcile()
    assert rows(shop) == [("'=A", -1, "sale")]


def test_a_restored_ledger_does_not_book_a_sale_again_even_if_the_csv_was_moved(shop, world):
    shop.reconcile()
    backup, order = world.backup(), shop.vendor.sell({"A": 1}, force=True)
    Path(shop.reconcile()[0]).unlink()
    world.restore(backup)
    shop.vendor.cancel(order)
    assert [len(shop.reconcile()) for _ in range(2)] == [1, 0]
    assert rows(shop) == [("A", 1, "cancellation")]
