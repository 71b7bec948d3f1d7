"""The till's files, from a sale to its confirmation, through the DAGs."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cardsync.cli.local.home import Connection
from tests.dags.conftest import ROOT
from tests.support.world import write_export

pytestmark = pytest.mark.services


@pytest.fixture
def till_file(cli):
    """One of two copies has sold, and is in a file that nobody has confirmed."""
    write_export(cli.export, {"A": 2, "B": 1})
    assert cli.test("shop_sync_listings").ok
    cli.box.snapcaster.sell({"A": 1})
    [path] = cli.test("shop_reconcile_orders").xcom["write_adjustments"]
    return Path(path)


def listed_after_booking(cli):
    write_export(cli.export, {"A": 1, "B": 1})
    assert cli.test("shop_sync_listings").ok
    return cli.box.snapcaster.listings.get("A", {}).get("quantity", 0)


def test_the_imported_parameter_releases_a_files_sales_and_a_wrong_name_is_red(cli, till_file):
    run = cli.test("shop_reconcile_orders", imported=["sales.csv"])
    assert run.tries["confirm_import"] == ("failed", 1)
    assert till_file.name in run.log
    assert listed_after_booking(cli) == 0
    assert cli.test("shop_reconcile_orders", imported=[till_file.name]).xcom["confirm_import"] == [till_file.name]
    write_export(cli.export, {"A": 1, "B": 2})
    cli.test("shop_sync_listings")
    assert cli.box.snapcaster.listings["A"]["quantity"] == 1


def test_the_manuals_import_dag_confirms_its_files(cli, till_file):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "stock.md").read_text(), re.DOTALL)[1]
    # `dags test` has no Asset event to start from.
    example = re.sub(r"paths = .*", f"paths = [{str(till_file)!r}]", example)
    own = cli.home.folder / "dags" / "import_into_the_till.py"
    own.write_text(example)
    run = cli.test("import_into_the_till")
    own.unlink()
    assert run.xcom["confirm"] == [till_file.name]
    assert listed_after_booking(cli) == 1


def test_a_card_that_sold_on_one_account_leaves_the_other_even_when_the_export_is_gone(cli):
    other = cli.box.add("snapcaster", "other")
    cli.accounts["other"] = cli.accounts["shop"] | {"connection": "other"}
    cli.connections["other"] = Connection("snapcaster", other.url, other.api_key)
    write_export(cli.export, {"A": 1, "B": 1})
    for name in cli.accounts:
        assert cli.test(f"{name}_sync_listings").ok
    cli.box.snapcaster.sell({"A": 1})
    cli.export.unlink()
    assert not cli.test("other_sync_listings", dry_run=True).ok
    assert other.listings.keys() == {"A", "B"}
    assert not cli.test("other_sync_listings").ok
    assert other.listings.keys() == {"B"}
    # One account's run keeps the other's rows too.
    with closing(sqlite3.connect(cli.home.ledger)) as db:
        on_sale = db.execute("SELECT account, sku FROM cardsync_listings WHERE quantity > 0 ORDER BY account")
        assert on_sale.fetchall() == [("other", "B"), ("shop", "B")]


def test_check_asks_when_the_till_books_a_sale(cli):
    write_export(cli.export, {"A": 1})
    output = cli.python("-c", "from cardsync.cli.main import app; app()", "check").stdout
    assert (
        "When does your till book a marketplace sale? `listings.stock_drops` isn't set, so it is on_import." in output
    )
    assert "on_shipping: by itself, when the order ships" in output


def test_the_command_prints_the_file_for_tcgplayer_until_it_is_confirmed(cli):
    header = "TCGplayer Id,Product Name,Total Quantity,Add to Quantity,TCG Marketplace Price\n"
    cli.accounts["shop"]["pricing"] = {"exchange_rate": 1}
    cli.export.write_text(header + "1,Opt,3,0,0.2500\n2,Bolt,1,0,1.0000\n")
    assert cli.test("shop_sync_listings").ok
    cli.box.snapcaster.sell({"1": 2, "2": 1})
    assert cli.test("shop_reconcile_orders").ok
    cli.export.write_text(header + "1,Opt,3,0,0.3000\n")

    def till_file(*options):
        return cli.python("-c", "from cardsync.cli.main import app; app()", "till-file", "shop", *options)

    printed = till_file()
    assert printed.stdout == header + '"1","Opt","3","-2","0.3000"\n'
    assert "Left out: -1 of '2'. The export has no row for it." in printed.stderr
    assert "in shop.csv, which is 0.0 hours old" in printed.stderr
    assert "Confirmed tcgplayer-import-" in till_file("--imported").stderr
    assert till_file().stdout == ""
