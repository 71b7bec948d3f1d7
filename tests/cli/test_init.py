"""The questions and the files of `cardsync init`. tests/system/test_up.py has it with Airflow's own database."""

import json
import os
import stat
import time
from decimal import Decimal

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from typer.testing import CliRunner

from cardsync.cli.local.folder import StoreFolder
from cardsync.cli.local.logs import trim_logs
from cardsync.cli.local.processes import claim_port
from cardsync.cli.main import app
from cardsync.errors import CardsyncError
from cardsync.inventory.reader import read_inventory
from cardsync.settings.config import parse_config
from cardsync.settings.document import parse_yaml
from cardsync_sandbox import Sandbox

STOCK = "sku,game,name,price,quantity\nA,mtg,Opt,1.50,2\nB,mtg,Shock,0.25,0\nC,mtg,Duress,cheap,1\n"
TCGPLAYER = (
    "TCGplayer Id,Product Line,Set Name,Product Name,Condition,Total Quantity,Add to Quantity,TCG Marketplace Price\n"
    "101,Magic,Ixalan,Opt,Near Mint,3,0,0.50\n"
)


class Init:
    def __init__(self, folder):
        self.folder, self.store, self.connections = folder, folder / "my store", {}

    def export(self, name="stock.csv", text=STOCK):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def __call__(self, *options, typed=()):
        typed = "".join(f"{answer}\n" for answer in typed)
        return CliRunner().invoke(app, ["init", str(self.store), *options], input=typed, catch_exceptions=False)

    def account(self, name):
        file = self.store / "cardsync.yaml"
        return parse_config(parse_yaml(file.read_bytes(), file), file).account(name)


@pytest.fixture
def init(tmp_path, monkeypatch):
    init = Init(tmp_path)
    monkeypatch.setenv("AIRFLOW_HOME", str(init.store / "cardsync-data"))
    monkeypatch.setattr(StoreFolder, "migrate", lambda *_: None)
    monkeypatch.setattr(StoreFolder, "add_connections", lambda *given: init.connections.update(given[-1]))
    return init


@pytest.fixture
def box():
    with Sandbox() as box:
        yield box


def test_it_says_what_it_found_and_what_is_left_to_do(init):
    export = init.export()
    os.utime(export, (0, time.time() - 3 * 86400))
    said = init("--export", export, "--vendor", "manapool", "--vendor", "snapcaster", "--yes").output
    assert "In stock: 1 SKUs and 2 units, worth 3.00" in said
    assert "Line 4:" in said
    assert "To do: fill in the connection manapool_main" in said
    assert "To do: give snapcaster its `exchange_rate`" in said
    assert "more than 48 hours ago" in said
    assert init.account("manapool").listings.trial == 5
    assert init.account("snapcaster").pricing.exchange_rate is None


def test_each_typo_is_asked_about_again(init, box):
    typed = ["ebay", "snapcaster", "dollars", "usd", "1,37", "1.37", "America/Torronto", "toronto", "4", "3", "me", ""]
    typed += ["sandbox-kye", box.snapcaster.url, "y", " sandbox-key ", box.snapcaster.url]
    result = init("--export", init.export(), typed=typed)
    assert "Did you mean America/Toronto?" in result.output
    assert "sandbox-k" not in result.output
    account = init.account("snapcaster")
    assert account.pricing.exchange_rate == Decimal("1.37")
    assert account.timezone.key == "America/Toronto"
    assert account.listings.stock_drops == "on_shipping"
    assert init.connections["snapcaster_main"].password == "sandbox-key"


def test_alerts_get_a_connection_that_was_tried(init):
    server = Controller(Sink(), "127.0.0.1", claim_port())
    server.start()
    try:
        mail = ["127.0.0.1", claim_port(), "", "", "y", "127.0.0.1", server.port, "", ""]
        typed = ["", "", "", "", "a@example.com, b@example.com", *mail]
        said = init("--export", init.export(), "--sandbox", typed=typed).output
    finally:
        server.stop()
    assert said.count("That didn't work.") == 1
    assert init.account("manapool").alerts.email == ("a@example.com", "b@example.com")
    assert init.connections["smtp_default"].port == server.port
    assert json.loads(init.connections["smtp_default"].extra)["from_email"] == "a@example.com"


@pytest.mark.parametrize(("options", "writes_back"), [((), True), (("--sandbox",), False)])
def test_a_shop_is_written_back_to_unless_the_sales_are_made_up(init, box, options, writes_back):
    box.shopify.add_variant("A1", 3, "2.00", "Opt [Ixalan]", product={"productType": "MTG Single"})
    said = init("--shopify", box.shopify.url, "--yes", *options, typed=["sandbox-app", "sandbox-key"]).output
    assert "3 units, worth 6.00 CAD" in said
    assert init.account("snapcaster").inventory.write_back == writes_back
    assert init.connections["shopify_main"].login == "sandbox-app"


def test_tomorrows_export_is_found_and_another_shops_is_not(init):
    init("--export", init.export("shop2 #1: [a]_2020-10-20T0930 (1).csv"), "--yes")
    init.export("shop2 #1: [a]_2020-10-21T0930.csv")
    init.export("shop3 #1: [a]_2020-10-22T0930.csv")
    assert read_inventory(init.account("manapool").inventory).origin == "shop2 #1: [a]_2020-10-21T0930.csv"


@pytest.mark.parametrize(
    ("today", "tomorrow"),
    [
        ("stock.csv", "stock.csv"),
        ("stock.csv", "stock (1).csv"),
        ("stock.csv", "stock(1).csv"),
        ("[a] stock (9).csv", "[a] stock (10).csv"),
        ("stock (2).csv", "stock.csv"),
    ],
)
def test_an_export_with_no_date_is_found_however_the_browser_numbers_it(init, today, tomorrow):
    export = init.export(today)
    os.utime(export, (0, time.time() - 86400))
    init("--export", export, "--yes")
    os.utime(init.export(tomorrow), (0, time.time() - 60))
    for other in ("stock (mall).csv", "stock2.csv", "stock old.csv", "stock (3).csv.crdownload"):
        init.export(other)
    assert read_inventory(init.account("manapool").inventory).origin == tomorrow


@pytest.mark.parametrize(
    ("vendor", "currency", "typos", "rate"),
    [("snapcaster", "usd", ["138", "0.72"], "1.38"), ("manapool", "cad", ["72", "1.38"], "0.72")],
)
def test_a_rate_with_no_point_or_of_the_other_direction_is_asked_about_again(init, vendor, currency, typos, rate):
    init("--export", init.export(), "--sandbox", typed=[vendor, currency, *typos, rate, "", "", ""])
    assert init.account(vendor).pricing.exchange_rate == Decimal(rate)


def test_an_abbreviation_is_not_taken_for_a_zone_that_is_spelt_like_it(init):
    said = init("--export", init.export(), "--sandbox", typed=["", "", "EST"]).output
    assert "'EST' is no time zone. Name a region and a city" in said


@pytest.mark.parametrize(("where", "command"), [("my store", ["up"]), (".", ["--store", "my store", "up"])])
def test_up_runs_the_store_that_is_meant_and_not_the_sample(init, monkeypatch, where, command):
    init("--export", init.export(), "--yes")
    started = []
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr("cardsync.cli.up.run_up", lambda _: started.append("the sample"))
    monkeypatch.setattr("cardsync.cli.up_store.run_store", lambda path, _: started.append(path.resolve()))
    monkeypatch.chdir(init.folder / where)
    CliRunner().invoke(app, command, catch_exceptions=False)
    assert started == [init.store]


def test_a_command_in_a_stores_folder_is_about_that_store(init, monkeypatch):
    init("--export", init.export(), "--yes")
    checked = []
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("cardsync.cli.check.print_check", lambda _: checked.append(os.environ.get("CARDSYNC_CONFIG")))
    monkeypatch.chdir(init.store)
    CliRunner().invoke(app, ["check"], catch_exceptions=False)
    assert checked == [str(init.store / "cardsync.yaml")]


def test_a_tcgplayer_seller_starts_with_that_export_as_the_first_upload(init):
    init("--export", init.export("TCGplayer__MyPricing_20201020_093000.csv", TCGPLAYER), "--yes")
    source = init.account("manapool").inventory
    assert source.upload
    stock = read_inventory(source)
    assert stock.rows["quantity"].tolist() == [3]
    assert stock.taken_at.year == 2020


def test_a_mapping_is_kept_and_an_export_in_the_folder_moves_with_it(init):
    init.store.mkdir()
    export = init.export("my store/stock.csv", "sku,name,no,quantity\nA,Opt,1.50,2\n")
    init("--export", export, "--column", "price=no", "--yes")
    init.store = init.store.rename(init.folder / "moved")
    assert read_inventory(init.account("manapool").inventory).rows["price_cents"].tolist() == [150]


def test_nothing_is_written_until_all_is_answered_and_nothing_the_second_time(init):
    assert init("--export", init.export(), typed=["manapool"]).exit_code == 1
    assert init("--export", init.export("empty.csv", ""), "--yes").exit_code == 1
    assert not init.store.exists()
    init("--export", init.export(), "--yes")
    again = init("--export", init.export(), "--vendor", "snapcaster", "--yes")
    assert "is a store already" in again.output
    assert list(init.connections) == ["manapool_main"]


def test_a_folder_keeps_its_keys_and_password_and_makes_them_private_again(tmp_path):
    store = StoreFolder(tmp_path)
    with store.opened() as (first, _):
        keys = (store.data / "airflow.cfg").read_text()
    private = [store.data, store.data / "airflow.cfg", first.passwords_file]
    for path in private:
        path.chmod(0o777)
    with store.opened() as (second, _):
        assert second.passwords == first.passwords
    assert (store.data / "airflow.cfg").read_text() == keys
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o700, 0o600, 0o600]


def test_a_lost_key_is_not_replaced_by_one_that_decrypts_nothing(tmp_path):
    store = StoreFolder(tmp_path)
    with store.opened() as (home, _):
        home.database.touch()
    (store.data / "airflow.cfg").unlink()
    with pytest.raises(CardsyncError, match="Put it back from a backup"), store.opened():
        pass


def test_a_copy_of_the_store_can_be_kept_from_sending(tmp_path, monkeypatch):
    monkeypatch.setenv("CARDSYNC_DRY_RUN", "true")
    with StoreFolder(tmp_path).opened() as (home, _):
        assert home.environment["CARDSYNC_DRY_RUN"] == "true"


def test_up_makes_nothing_in_a_folder_that_is_no_store(tmp_path):
    assert "cardsync init" in CliRunner().invoke(app, ["up", str(tmp_path)]).output
    assert list(tmp_path.iterdir()) == []


def test_old_and_large_logs_go(tmp_path):
    now = time.time()
    for name, days in {"old": 31, "new": 29}.items():
        log = tmp_path / "dag" / name / "1.log"
        log.parent.mkdir(parents=True)
        log.touch()
        os.utime(log, (0, now - days * 86400))
    with (tmp_path / "scheduler.log").open("wb") as large:
        large.truncate(21 * 2**20)
    trim_logs(tmp_path, now)
    assert list(tmp_path.glob("dag/*/*")) == [tmp_path / "dag" / "new" / "1.log"]
    assert (tmp_path / "scheduler.log").stat().st_size == 0
