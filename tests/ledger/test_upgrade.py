"""A store that upgrades from format 0001 keeps what was held and released, and books nothing twice.

Release 0.1.0 wrote the two folders. Each SKU had three copies and one sale, and is named after what became of it.
"""

import json
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from cardsync.accounts.identity import adopt
from cardsync.errors import CardsyncError
from cardsync.ledger import schema
from cardsync.ledger.database import Ledger
from tests.support.world import World, read_till_file

pytestmark = pytest.mark.both_databases

STORED = Path(__file__).parent / "stored"
STOCK = {
    "HISTORY": 3,
    "HELD": 3,
    "RELEASED": 2,
    "BY-HAND": 3,
    "CANCELLED": 3,
    "OPEN": 3,
    "UNSYNCED": 3,
    "UNFILED": 3,
    "UNFILED-RELEASED": 3,
}


def copy_as_format_0001(sqlite_file, url):
    with (
        closing(Ledger(url)) as ledger,
        ledger.write("(schema)") as db,
        sa.create_engine(f"sqlite:///{sqlite_file}").connect() as old,
    ):
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "0001")
        source, target = sa.MetaData(), sa.MetaData()
        source.reflect(old)
        target.reflect(db)
        for name in source.tables.keys() - {schema.VERSION_TABLE}:
            for row in old.execute(source.tables[name].select()).mappings():
                values = {
                    key: value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
                    for key, value in row.items()
                }
                db.execute(target.tables[name].insert().values({k: v for k, v in values.items() if k != "number"}))


@pytest.fixture
def upgraded(box, clock, tmp_path, ledger_url):
    def upgraded(name):
        folder = shutil.copytree(STORED / name, tmp_path / name)
        copy_as_format_0001(folder / "ledger.db", ledger_url)
        clock.time = datetime(2026, 10, 22, 3, 30, tzinfo=UTC)
        worlds.append(World(box, clock, ledger_url, folder))
        shop = worlds[0].account("shop", "snapcaster", pricing={"markup_percent": 50})
        marketplace = json.loads((folder / "marketplace.json").read_text())
        for listing in marketplace["listings"]:
            shop.vendor.list_by_hand(**listing)
        for order in marketplace["orders"]:
            shop.vendor.put_order(order)
        with shop.job() as job:
            adopt(job, {"shop"})
        shop.order_of = {order["lines"][0]["sku"]: order["id"] for order in marketplace["orders"]}
        return shop

    worlds = []
    yield upgraded
    worlds[0].ledger.close()


def test_held_sales_stay_held_and_released_ones_released_with_no_listing_sent_again(upgraded):
    shop = upgraded("0001-sync-last")
    stock = STOCK | {"UNFILED-RELEASED": 2}
    report = shop.night(stock)
    assert shop.sent == []
    assert shop.listed == stock | {"HELD": 2, "OPEN": 2, "UNFILED": 2}
    assert report.counts["held"] == 3


def test_only_the_sales_that_were_in_no_file_yet_reach_the_till(upgraded):
    shop = upgraded("0001-sync-last")
    [path] = shop.reconcile()
    assert sorted(read_till_file(path)) == [("UNFILED", -1, "sale"), ("UNFILED-RELEASED", -1, "sale")]
    assert shop.reconcile() == []


def test_a_sale_that_was_in_a_file_but_unknown_to_the_last_sync_is_held(upgraded):
    shop = upgraded("0001-reconciliation-last")
    shop.night(STOCK)
    assert shop.sent == [("bulk", ["UNSYNCED"])]
    assert shop.listed == STOCK | {"HELD": 2, "OPEN": 2, "UNSYNCED": 2}
    assert shop.reconcile() == []


def test_the_old_files_are_no_work_to_do_but_a_sale_that_stays_held_is_not_forgotten(upgraded):
    shop = upgraded("0001-reconciliation-last")
    shop.night(STOCK)
    shop.reconcile()
    assert shop.confirm() == []
    assert shop.findings == {("not_booked", shop.order_of["HELD"])}
    shop.clerk.release(shop.order_of["HELD"])
    shop.night(STOCK | {"HELD": 2})
    assert shop.listed["HELD"] == 2


def test_an_old_file_can_still_be_confirmed(upgraded):
    shop = upgraded("0001-reconciliation-last")
    shop.confirm(*map(str, (shop.world.files.root / "shop" / "adjustments").iterdir()))
    booked = STOCK | {"HELD": 2, "OPEN": 2, "UNSYNCED": 2}
    shop.night(booked)
    assert shop.listed == booked


def test_orders_from_before_the_upgrade_are_followed_from_where_they_were(upgraded):
    shop = upgraded("0001-reconciliation-last")
    shop.vendor.cancel(shop.order_of["OPEN"])
    for sku in ("HISTORY", "HELD", "RELEASED"):
        shop.vendor.set_status(shop.order_of[sku], "delivered")
    [path] = shop.reconcile()
    assert read_till_file(path) == [("OPEN", 1, "cancellation")]


def test_a_push_from_before_the_upgrade_that_is_planned_again_does_not_mark_prices_up_twice(upgraded):
    shop = upgraded("0001-sync-last")
    last = max(shop.table("plans"), key=lambda plan: plan.made_at)
    shop.vendor.sell({"HISTORY": 1})
    with pytest.raises(CardsyncError, match="only sold cards come off"):
        shop.push(last)
    assert shop.listed["HISTORY"] == 2
    assert shop.vendor.listings["HISTORY"]["priceCents"] == 300
