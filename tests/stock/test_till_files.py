"""Each adjustment reaches the till exactly once."""

from pathlib import Path

import pytest

from cardsync.accounts.identity import reset
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.files import Files

pytestmark = pytest.mark.both_databases


@pytest.fixture
def shop(shop):
    shop.night({"A": 20})
    return shop


def test_each_sale_and_cancellation_appears_once_however_often_it_runs(shop):
    order = shop.vendor.sell({"A": 5})
    shop.reconcile()
    shop.vendor.cancel(order)
    assert [len(shop.reconcile()) for _ in range(3)] == [1, 0, 0]
    assert shop.till_rows == [("A", -5, "sale"), ("A", 5, "cancellation")]
    shop.night({"A": 20})
    assert shop.listed == {"A": 20}


def test_a_refund_restocks_nothing(shop):
    order = shop.vendor.sell({"A": 5})
    shop.vendor.ship(order)
    shop.reconcile()
    shop.vendor.refund(order, 1000)
    shop.reconcile()
    assert shop.till_rows == [("A", -5, "sale")]


@pytest.mark.parametrize(
    "spell",
    [str, lambda path: Path(path).name, lambda path: f" {Path(path).stem} ", lambda path: rf"C:\In\{Path(path).name}"],
)
def test_a_file_is_confirmed_by_its_name_or_path_and_only_once(shop, spell):
    shop.vendor.sell({"A": 1})
    [path] = shop.reconcile()
    assert shop.confirm(spell(path)) == [Path(path).name]
    assert shop.confirm(spell(path)) == []


def test_a_wrong_name_confirms_nothing_and_lists_the_files_that_wait(shop):
    shop.vendor.sell({"A": 1})
    [path] = shop.reconcile()
    with pytest.raises(CardsyncError, match=f"no till file named 'sales.csv'.*{Path(path).name}"):
        shop.confirm(path, "sales.csv")
    assert shop.confirm() == [Path(path).name]


def test_a_crash_after_writing_the_file_does_not_put_a_sale_in_two(shop, monkeypatch):
    def write_and_crash(files, name, content, write=Files.write):
        write(files, name, content)
        if name.endswith(".csv"):
            raise TemporaryError

    shop.vendor.sell({"=A": 1}, force=True)
    with monkeypatch.context() as patch:
        patch.setattr(Files, "write", write_and_crash)
        with pytest.raises(TemporaryError):
            shop.reconcile()
    shop.reconcile()
    assert shop.till_rows == [("'=A", -1, "sale")]


def test_a_restored_ledger_does_not_book_a_sale_again_even_if_the_csv_was_moved(shop, world):
    backup, order = world.backup(), shop.vendor.sell({"A": 1})
    Path(shop.reconcile()[0]).unlink()
    world.restore(backup)
    shop.vendor.cancel(order)
    assert [len(shop.reconcile()) for _ in range(2)] == [1, 0]
    assert shop.till_rows == [("A", 1, "cancellation")]


def test_a_restored_ledger_knows_which_files_were_imported(shop, world):
    order = shop.vendor.sell({"A": 1})
    shop.sync()
    backup = world.backup()
    shop.reconcile()
    shop.vendor.edit(order, {"A": 3})
    shop.reconcile()
    shop.confirm()
    world.restore(backup)
    shop.night({"A": 17})
    assert shop.listed == {"A": 17}
    assert shop.reconcile() == []
    assert shop.confirm() == []


def test_after_a_reset_the_new_stores_sales_reach_the_till_although_it_reuses_order_ids(shop, box):
    old = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor = box.add("snapcaster", "live")
    shop.api_key = shop.vendor.api_key
    with shop.job() as job:
        reset(job)
    shop.night({"A": 19})
    assert shop.vendor.sell({"A": 1}) == old
    shop.reconcile()
    assert shop.till_rows == [("A", -1, "sale")] * 2


@pytest.mark.parametrize("sku", ["=A", "-A", "A;@B"])
def test_a_sku_that_the_file_cannot_spell_stays_held_until_it_is_booked_by_hand(shop, night, book, sku):
    night(A=20, **{sku: 3})
    order = shop.vendor.sell({"A": 1, sku: 1})
    book()
    assert shop.findings == {("not_booked", order)}

    assert night(A=19, **{sku: 3}) == {"A": 19, sku: 2}
    [finding] = shop.table("findings", closed_at=None)
    assert finding.sku == sku
    assert "by hand, by changing the till's count by -1" in finding.detail

    shop.clerk.release(order, sku)
    assert night(A=19, **{sku: 2}) == {"A": 19, sku: 2}
    assert shop.findings == set()
