"""One file gives TCGplayer the sales of all accounts, and each sale comes off its count exactly once."""

import io

import pytest
import typer

from cardsync.accounts.journal import ImportFileNoted, Journal
from cardsync.cli.till_file import confirm_file
from cardsync.errors import CardsyncError, TemporaryError
from tests.stock.tcgplayer.routine import changes, confirm, discard, files_of, left_out, listed_after_an_export, make
from tests.support.tcgplayer import Tcgplayer, staged

pytestmark = pytest.mark.services


@pytest.mark.both_databases
def test_one_row_for_each_sku_has_the_sales_of_all_accounts_filed_or_not(tcgplayer, shop, pool):
    shop.vendor.sell({"1": 1, "2": 1})
    cancelled = shop.vendor.sell({"3": 1})
    shop.reconcile()
    shop.vendor.cancel(cancelled)
    pool.vendor.sell({"1": 2})
    shop.sync()
    assert changes(make(pool)) == {"1": "-3", "2": "-1"}


def test_the_other_cells_are_the_exports_own(tcgplayer, shop):
    header = "TCGplayer Id,Product Name,Total Quantity,Add to Quantity,TCG Marketplace Price,My Store Price\r\n"
    row = '"1","+2 Mace,  ""Jötun"" ","5","{}","27.1700",""\r\n'
    shop.save_export((header + row.format(0) + '"2","Opt","5","0","1.0000",""\r\n').encode())
    shop.vendor.sell({"1": 2})
    shop.reconcile()
    assert make(shop).content == (header + row.format(-2)).encode()


@pytest.mark.parametrize(
    ("saved", "other", "plain"),
    [("$1,234.50", "$2.00", "1234.50"), ("1234,5000", "2,0000", "1234.5000"), ("1,250", "2.50", "1250")],
)
def test_a_price_that_a_spreadsheet_rewrote_is_made_plain(morning, tcgplayer, shop, saved, other, plain):
    tcgplayer.prices = {"1": saved, "2": other, "3": other}
    shop.vendor.sell({"1": 1})
    assert staged(morning().content, Tcgplayer.HEADER)["1"]["TCG Marketplace Price"] == plain


def test_the_waiting_file_never_changes_and_confirming_it_books_only_its_sales(tcgplayer, shop, pool):
    shop.vendor.sell({"1": 1})
    shop.reconcile()
    file = make(shop)
    shop.vendor.sell({"1": 2})
    shop.reconcile()
    tcgplayer.prices["1"] = "3.0000"
    tcgplayer.export()
    assert make(pool) == file

    tcgplayer.take(file.content)
    confirm(shop, file)
    confirm(pool, file)
    assert listed_after_an_export(tcgplayer, shop)["1"] == 2
    assert changes(make(shop)) == {"1": "-2"}


def test_no_file_is_made_from_an_export_of_hours_ago(morning, tcgplayer, shop):
    shop.vendor.sell({"1": 1})
    shop.reconcile()
    shop.clock.advance(hours=3)
    # The binder has gone to a convention since the export.
    tcgplayer.counts["1"] = 0
    with pytest.raises(CardsyncError, match=r"made over 2 hours ago.*Export again"):
        make(shop)
    assert left_out(morning()) == {"1": -1}
    tcgplayer.counts["1"] = 5
    morning()
    assert tcgplayer.counts["1"] == 4


def test_a_file_that_was_refused_takes_no_sale_off_the_listings_twice(world, morning, tcgplayer, shop):
    shop.vendor.sell({"1": 1})
    before = listed_after_an_export(tcgplayer, shop)["1"]
    shop.clock.advance(hours=3)
    with pytest.raises(CardsyncError, match="Export again"):
        make(shop)
    morning()
    # Under a mistake in the settings, the listings go by the orders since the last sync.
    world.last_good = world.config
    shop.settings["gaurd"] = {}
    with pytest.raises(CardsyncError, match="gaurd"):
        listed_after_an_export(tcgplayer, shop)
    assert shop.listed["1"] == before


def test_a_discarded_files_sales_go_in_the_next_and_it_cannot_be_confirmed(tcgplayer, shop):
    shop.vendor.sell({"1": 1})
    shop.reconcile()
    first = make(shop)
    discard(shop, first)
    assert changes(make(shop)) == {"1": "-1"}
    with pytest.raises(CardsyncError, match="has been discarded already"):
        confirm(shop, first)


@pytest.mark.parametrize("is_restored", [False, True])
@pytest.mark.both_databases
def test_a_file_that_was_discarded_by_mistake_is_confirmed_after_all(morning, world, tcgplayer, shop, is_restored):
    shop.vendor.sell({"1": 1})
    shop.reconcile()
    file = make(shop)
    tcgplayer.take(file.content)
    discard(shop, file)
    backup = world.backup()
    confirm(shop, file)
    if is_restored:
        world.restore(backup)
    morning()
    assert tcgplayer.counts["1"] == 4


def test_the_command_asks_before_it_confirms_a_discarded_file(tcgplayer, shop, monkeypatch):
    shop.vendor.sell({"1": 1})
    shop.reconcile()
    discard(shop, make(shop))
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    with files_of(shop) as files:
        with pytest.raises(typer.Abort):
            confirm_file(files)
        confirm_file(files)
    assert make(shop) is None


def test_no_sale_is_booked_through_both_kinds_of_file(tcgplayer, shop):
    shop.vendor.sell({"1": 1})
    shop.confirm(*shop.reconcile())
    shop.vendor.sell({"2": 1})
    [path] = shop.reconcile()
    file = make(shop)
    assert changes(file) == {"2": "-1"}
    with pytest.raises(CardsyncError, match=f"are in the TCGplayer file {file.name}"):
        shop.confirm(path)

    discard(shop, file)
    shop.confirm(path)
    assert make(shop) is None


def test_a_sale_that_was_cancelled_again_needs_no_import(morning, shop):
    order = shop.vendor.sell({"1": 1})
    shop.reconcile()
    shop.vendor.cancel(order)
    assert morning().row_count == 0
    assert shop.confirm() == []


def test_the_sales_of_a_till_that_books_by_itself_are_in_no_file(morning, shop, pool):
    pool.settings["listings"] = {"stock_drops": "on_shipping"}
    pool.vendor.sell({"1": 1})
    shop.vendor.sell({"2": 1})
    assert changes(morning()) == {"2": "-1"}


@pytest.mark.parametrize(
    ("absent", "price", "reason"),
    [(["2"], "2", "no row"), ([], "", "no price"), ([], "0.00", "no price"), ([], "#REF!", "price can't be read")],
)
def test_a_sku_with_no_row_or_price_is_named_and_held_until_it_has_one(morning, tcgplayer, shop, absent, price, reason):
    shop.vendor.sell({"1": 1, "2": 2})
    tcgplayer.prices["2"] = price
    [named] = morning(but=absent).left_out
    assert named.sku == "2"
    assert reason in named.reason

    tcgplayer.prices["2"] = "2.00"
    assert listed_after_an_export(tcgplayer, shop) == {"1": 4, "2": 3, "3": 1}
    assert changes(morning()) == {"2": "-2"}


def test_a_left_out_sale_that_was_booked_by_hand_is_in_no_later_file(morning, shop):
    order = shop.vendor.sell({"2": 2})
    morning(but=["2"])
    shop.clerk.release(order, "2")
    assert morning() is None


@pytest.mark.parametrize("backed_up", ["before the sales", "before the file", "while it waited"])
@pytest.mark.parametrize("restored", ["while it waited", "after it was confirmed"])
@pytest.mark.both_databases
def test_a_restored_ledger_subtracts_each_sale_once(morning, world, tcgplayer, shop, pool, backed_up, restored):
    backups = {"before the sales": world.backup()}
    shop.vendor.sell({"1": 3, "2": 1})
    pool.vendor.sell({"2": 2})
    tcgplayer.counts["1"] = 1
    listed_after_an_export(tcgplayer, shop)
    backups["before the file"] = world.backup()
    file = make(shop)
    backups["while it waited"] = world.backup()
    tcgplayer.take(file.content)

    if restored == "while it waited":
        world.restore(backups[backed_up])
        assert make(pool) == file
    confirm(shop, file)
    if restored == "after it was confirmed":
        world.restore(backups[backed_up])
    tcgplayer.counts["1"] += 6
    morning()
    assert tcgplayer.counts == {"1": 4, "2": 2, "3": 1}
    # The audit after a restore keeps a listing low for ten minutes, in case an order is late.
    shop.sync()
    shop.clock.advance(hours=1)
    assert listed_after_an_export(tcgplayer, shop) == tcgplayer.counts


def test_a_restored_ledger_knows_that_a_file_was_discarded(world, tcgplayer, shop):
    shop.vendor.sell({"1": 1})
    shop.reconcile()
    first = make(shop)
    backup = world.backup()
    discard(shop, first)
    second = make(shop)
    world.restore(backup)
    assert make(shop) == second


def test_a_confirmation_that_reached_only_one_journal_counts_for_all(morning, tcgplayer, shop, pool, monkeypatch):
    def record_and_die(journal, entry, record=Journal.record):
        record(journal, entry)
        if isinstance(entry, ImportFileNoted):
            raise TemporaryError

    shop.vendor.sell({"1": 1})
    pool.vendor.sell({"2": 1})
    shop.sync()
    file = make(shop)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "record", record_and_die)
        with pytest.raises(TemporaryError):
            confirm(shop, file)
    assert morning() is None


def test_another_kind_of_export_gives_no_file_and_leaves_the_tills_files_alone(shop):
    shop.night({"A": 2})
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    with pytest.raises(CardsyncError, match="is not a TCGplayer export"):
        make(shop)
    assert len(shop.confirm()) == 1
