import io
import os
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pandas as pd
import pytest
from sqlalchemy import text
from upath import UPath

from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.inventory.reader import Export, read_inventory
from cardsync.listings.diff import diff
from cardsync.settings.inventory import InventorySource
from cardsync.tabular.sources import extract, find_files

COLUMNS = ["sku", "number", "price", "quantity"]
STOCK = [("00123", 1, 8.2, 1), ("123", None, 19.99, 2), ("1E5", 3, 1.005, 3), ("NA", 4, 0.29, 4), (None, 5, 27.17, 5)]
CSV = "sku,number,price,quantity\n00123,1,8.20,1\n123,,19.99,2\n1E5,3,1.005,3\nNA,4,0.29,4\n,5,27.1700,5\n"
NOON = datetime(2026, 3, 10, 17, tzinfo=UTC)


def workbook(**sheets):
    lookup = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = lookup.create_sheet(name)
        for row in rows:
            sheet.append(row)
    lookup.save(file := io.BytesIO())
    return file.getvalue()


def write(path, modified=NOON):
    path.write_text(CSV)
    os.utime(path, (modified.timestamp(), modified.timestamp()))


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def query(request, tmp_path, connections):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else f"sqlite:///{tmp_path}/db"
    with connections.engine(url).begin() as database:
        database.execute(text("create table stock (sku text, number int, price numeric(9, 4), quantity int)"))
        rows = [dict(zip(COLUMNS, row, strict=True)) for row in STOCK]
        database.execute(text("insert into stock values (:sku, :number, :price, :quantity)"), rows)
    return lambda sql: read_inventory(InventorySource(sql=sql, connection=url), connections=connections)


@pytest.fixture
def assert_is_the_stock(read, table):
    def check(inventory):
        assert table(inventory.rows, "sku", "price_cents") == [("00123", 820), ("123", 1999), ("1E5", 101), ("NA", 29)]
        assert table(inventory.rejected, "sku", "reason") == [(None, "the SKU is blank")]
        assert diff(read(CSV).rows, inventory.rows).empty

    return check


def test_ids_stay_text_and_prices_exact_in_every_kind_of_file(read, assert_is_the_stock):
    frame = pd.DataFrame(STOCK, columns=COLUMNS)
    assert_is_the_stock(read(CSV))
    assert_is_the_stock(read(workbook(stock=[COLUMNS, *STOCK]), "stock.xlsx"))
    assert_is_the_stock(read(frame.to_parquet(), "stock.parquet"))
    assert_is_the_stock(read(frame.astype({"price": "float32", "sku": "category"}).to_parquet(), "stock.parquet"))
    assert_is_the_stock(read(frame.assign(price=frame["price"].astype(str).map(Decimal)).to_parquet(), "s.parquet"))
    assert_is_the_stock(read(frame.to_json(orient="records"), "stock.json"))


def test_ids_stay_text_and_prices_exact_in_a_query(query, assert_is_the_stock):
    before = datetime.now(UTC)
    inventory = query("select * from stock where coalesce(sku, '') not like '%:x%' order by quantity;")
    assert_is_the_stock(inventory)
    assert inventory.origin == "query"
    assert before <= inventory.taken_at <= datetime.now(UTC)


def test_a_query_with_no_rows_is_an_empty_inventory(query):
    assert query("select * from stock where 1 = 0").rows.empty


def test_a_wrong_query_fails_for_good_and_changes_nothing(query):
    with pytest.raises(CardsyncError, match="stok"):
        query("select * from stok")
    with pytest.raises(CardsyncError):
        query("delete from stock")
    assert len(query("select * from stock").rows) == 4


def test_a_database_that_is_away_is_tried_again(tmp_path, connections):
    source = InventorySource(sql="select 1", connection=f"sqlite:///{tmp_path}/unmounted/db")
    with pytest.raises(TemporaryError, match="can't be reached"):
        read_inventory(source, connections=connections)


def test_long_numeric_ids_keep_their_digits(read):
    rows = [(123456789012.0, 1, 1)]
    frame = pd.DataFrame(rows, columns=["sku", "price", "quantity"])
    assert read(frame.to_parquet(), "s.parquet").rows["sku"][0] == "123456789012"
    assert read(workbook(s=[list(frame), *rows]), "s.xlsx").rows["sku"][0] == "123456789012"


def test_the_sheet_with_the_table_is_found_and_its_own_row_numbers_are_reported(read):
    content = workbook(notes=[["Counted on Monday"]], stock=[[], [], *([None, *row] for row in (COLUMNS, *STOCK))])
    assert read(content, "stock.xlsx").rejected["line"].tolist() == [8]


def test_one_of_two_tables_must_be_named(read):
    content = workbook(shop=[COLUMNS, *STOCK], sold=[COLUMNS, STOCK[0]])
    with pytest.raises(CardsyncError, match="'shop', 'sold' all hold a table"):
        read(content, "stock.xlsx")
    with pytest.raises(CardsyncError, match="no sheet 'shed'"):
        read(content, "stock.xlsx", sheet="shed")
    assert len(read(content, "stock.xlsx", sheet="Sold").rows) == 1


def test_a_workbook_or_parquet_file_that_is_cut_short_is_refused(read):
    for content in workbook(stock=[COLUMNS, *STOCK]), pd.DataFrame(STOCK, columns=COLUMNS).to_parquet():
        with pytest.raises(CardsyncError, match=r"cut short|can't be read"):
            read(content[: len(content) // 2])


def test_a_glob_reads_the_newest_export_not_a_fresh_copy_of_an_old_one_or_a_download(tmp_path):
    folder = tmp_path / "exports [2026]"
    folder.mkdir()
    write(folder / "stock-2026-03-10.csv")
    write(folder / "stock-2026-03-01.csv", NOON + timedelta(hours=1))
    write(folder / "stock-2026-03-10.csv.part", NOON + timedelta(hours=2))
    assert read_inventory(InventorySource(path=f"{folder}/stock-*")).origin == "stock-2026-03-10.csv"


@pytest.mark.parametrize("name", ["nothing.csv", "*.csv", "nowhere/*.csv", ""])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(CardsyncError, match=f"no file at {tmp_path}"):
        read_inventory(InventorySource(path=str(tmp_path / name)))


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "stock.csv": NOON,
        "stock-2026-03-10.csv": NOON,
        "stock-2026-03-11.csv": NOON,
        "stock-2026-03-10-2300.csv": NOON,
        "stock-20269999.csv": NOON,
        "stock-2026-03-01_2026-03-10.csv": NOON,
        "stock-2026-03-09.csv": datetime(2026, 3, 10, 10, tzinfo=UTC),
        "stock 09-03-2026.csv": datetime(2026, 3, 10, 10, tzinfo=UTC),
        "MyPricing_20260310_014512.csv": datetime(2026, 3, 10, 5, 45, 12, tzinfo=UTC),
        "stock-20260310014512.csv": datetime(2026, 3, 10, 5, 45, 12, tzinfo=UTC),
        "stock-2026-03-10T01-45Z.csv": datetime(2026, 3, 10, 1, 45, tzinfo=UTC),
    }.items(),
)
def test_a_date_in_the_name_counts_only_when_it_is_earlier(tmp_path, name, expected):
    write(tmp_path / name)
    source = InventorySource(path=str(tmp_path / name))
    assert read_inventory(source, zone=ZoneInfo("America/Toronto")).taken_at == expected


@pytest.mark.parametrize("change", [lambda path: path.write_text(CSV + "B,1,1,1\n"), Path.unlink])
def test_a_file_that_changes_while_it_is_read_is_not_used(tmp_path, change):
    write(path := tmp_path / "stock.csv")
    source = InventorySource(path=str(path))
    reading = extract(source, find_files(source, None, UTC)[0], COLUMNS, None, SystemClock())
    with pytest.raises(TemporaryError, match="changed while"), reading:
        change(path)


def test_an_object_store_is_read_through_its_connection(tmp_path, connections, assert_is_the_stock):
    bucket = UPath(f"memory://{tmp_path.name}")
    (bucket / "stock-2020-01-01.csv").write_text("sku,price,quantity\n")
    (bucket / "stock-2020-01-02.csv").write_text(CSV)
    for name in "stock-*.csv", "stock-2020-01-02.csv":
        inventory = read_inventory(InventorySource(path=f"{bucket}/{name}"), connections=connections)
        assert_is_the_stock(inventory)
        assert inventory.taken_at == datetime(2020, 1, 3, 6, tzinfo=UTC)


def test_a_files_digest_is_given_on_request(tmp_path):
    write(tmp_path / "stock.csv")
    source = InventorySource(path=str(tmp_path / "stock.csv"))
    assert read_inventory(source).exports == ()
    assert read_inventory(source, digests=True).exports == (
        Export("stock.csv", sha256(CSV.encode()).hexdigest(), NOON, NOON),
    )


@pytest.mark.parametrize("copied_at", [None, 19])
def test_the_evening_export_wins_although_its_name_has_an_earlier_hour(tmp_path, copied_at):
    for name, hour, minute in ("093000", 9, 30), ("060000", 18, 0):
        modified = datetime(2026, 10, 20, copied_at or hour, minute, tzinfo=UTC)
        write(tmp_path / f"TCGplayer__MyPricing_20261020_{name}.csv", modified)
    inventory = read_inventory(InventorySource(path=f"{tmp_path}/*MyPricing_*.csv"))
    assert inventory.origin == "TCGplayer__MyPricing_20261020_060000.csv"
    assert inventory.taken_at == datetime(2026, 10, 20, 18, tzinfo=UTC)


def test_a_business_days_export_may_be_written_after_midnight(tmp_path):
    written = datetime(2026, 10, 21, 0, 30, tzinfo=UTC)
    write(tmp_path / "stock_2026-10-20.csv", written)
    assert read_inventory(InventorySource(path=f"{tmp_path}/*.csv")).taken_at == written


def test_yesterdays_export_copied_at_dawn_does_not_pass_todays(tmp_path):
    write(tmp_path / "stock_2026-10-21.csv", datetime(2026, 10, 21, 2, tzinfo=UTC))
    write(tmp_path / "stock_2026-10-20.csv", datetime(2026, 10, 21, 5, tzinfo=UTC))
    assert read_inventory(InventorySource(path=f"{tmp_path}/*.csv")).origin == "stock_2026-10-21.csv"


def test_a_missing_number_among_text_is_a_blank(read):
    content = '[{"sku": "A", "price": "1", "quantity": 1}, {"sku": "B", "price": NaN, "quantity": 1}]'
    assert read(content, "stock.json").rejected["reason"].tolist() == ["the price is blank"]
