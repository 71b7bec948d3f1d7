import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from typer.testing import CliRunner

from cardsync.cli.main import app
from cardsync.cli.offer import print_offer
from cardsync.errors import CardsyncError

STOCK = (
    "sku,game,set,price (USD),quantity\n"
    "P,Pokémon,Base Set,5.00,2\nM,Magic,Ixalan,1.00,3\nO,Magic,Ixalan,2.00,1\nN,Magic,Ixalan,9.00,1\nX,,,ask,1\n"
)
CONFIG = """
accounts:
  packs: {vendor: catchback, connection: packs}
  shop:
    vendor: snapcaster
    connection: shop
    inventory: {path: stock.csv}
    pricing:
      exchange_rate: %s
      markup_percent: 10
      rules:
        - when: {game: pokemon}
          markup_percent: 20
          ending: 0.99
      overrides: {path: prices.csv}
    selection:
      exclude_skus: {path: never.csv}
      exclude_sets: [Ixalon]
"""
OFFER = (
    "sku,game,name,set,number,condition,finish,language,price,quantity,price_rule\n"
    "M,mtg,,Ixalan,,,,,1.65,3,default\n"
    "O,mtg,,Ixalan,,,,,7.25,1,override\n"
    "P,pokemon,,Base Set,,,,,9.99,2,rule 1: game pokemon\n"
)


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def configure(rate):
        files = {"stock.csv": STOCK, "prices.csv": "sku,price\nO,7.25\n", "never.csv": "sku\nN\n", "rate.txt": "1.5"}
        for name, content in {**files, "cardsync.yaml": CONFIG % rate}.items():
            (tmp_path / name).write_text(content, "utf-8")
        monkeypatch.setenv("CARDSYNC_CONFIG", str(tmp_path / "cardsync.yaml"))
        monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))

    return configure


def in_a_new_process(**env):
    """The offer, and then whether Airflow was loaded."""
    program = "import sys, cardsync.cli.offer as cli; cli.print_offer('shop'); print('airflow' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_listings_go_to_standard_output_and_everything_else_to_standard_error(configure, capfd):
    configure("{path: rate.txt}")
    print_offer("shop")
    printed = capfd.readouterr()
    assert printed.out == OFFER
    assert "6,X,ask,the price 'ask' is not a number" in printed.err
    assert "The nearest is 'Ixalan'" in printed.err
    assert "3 of the 4 SKUs in stock, in CAD at an exchange rate of 1.5. Held sales aren't subtracted" in printed.err


def test_a_variable_in_the_environment_is_read_without_airflow(configure):
    configure("{variable: usd_cad}")
    assert in_a_new_process(AIRFLOW_VAR_USD_CAD="1.5") == OFFER + "False\n"


def test_a_query_runs_on_airflows_connection(configure, tmp_path):
    configure("{sql: SELECT rate FROM rates, connection: books}")
    with closing(sqlite3.connect(tmp_path / "books.db")) as db:
        db.executescript("CREATE TABLE rates AS SELECT 1.5 AS rate")
    connection = f'{{"conn_type": "sqlite", "host": "{tmp_path}/books.db"}}'
    assert in_a_new_process(AIRFLOW_CONN_BOOKS=connection) == OFFER + "True\n"


@pytest.mark.parametrize(
    ("rate", "account", "cause"),
    [("1.5", "packs", "has no `inventory`"), ("1.5", "shp", "no account named"), ("{path: gone}", "shop", "no file")],
)
def test_a_refusal_prints_no_listings(configure, capfd, rate, account, cause):
    configure(rate)
    with pytest.raises(CardsyncError, match=cause):
        print_offer(account)
    assert capfd.readouterr().out == ""


def test_the_read_command_takes_an_account_or_files_but_not_both(configure):
    configure("1.5")
    assert CliRunner().invoke(app, ["read", "--account", "shop"]).stdout == OFFER
    for arguments in ([], ["stock.csv", "--account", "shop"]):
        assert "either files, or --account" in CliRunner().invoke(app, ["read", *arguments]).stderr


def test_in_staging_no_file_is_made_for_the_till(configure):
    configure("1.5")
    result = CliRunner().invoke(app, ["till-file", "shop"], env={"CARDSYNC_DRY_RUN": "true"})
    assert "CARDSYNC_DRY_RUN is set" in result.stderr
