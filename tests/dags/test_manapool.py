"""Mana Pool through the real DAGs, its hook, its connection form and `cardsync check`."""

import json
from dataclasses import replace

import pytest

from cardsync.cli.local.home import Connection

pytestmark = pytest.mark.services

EXPORT = """\
TCGplayer Id,Product Line,Set Name,Product Name,Number,Condition,Total Quantity,Add to Quantity,TCG Marketplace Price
501,Magic,Made-up Set,Paper Tiger,12,Near Mint,1,0,10.0000
502,Magic,Made-up Set,Paper Tiger,12,Near Mint Foil,1,0,20.0000
503,Magic,Made-up Set,Tin Soldier,13,Near Mint,2,0,1.0000
"""
FORM_AND_HOOK = """
import json
from airflow.providers_manager import ProvidersManager
from cardsync.provider.hooks import ManaPoolHook

labels = ProvidersManager().field_behaviours["manapool"]["relabeling"]
with ManaPoolHook(account="pool").job() as job:
    seller = job.client.account_id()
tests = [ManaPoolHook(name).test_connection()[0] for name in ("pool", "other_email", "no_email")]
print("RESULT", json.dumps([labels["login"], labels["password"], seller, tests]))
"""


@pytest.fixture
def pool(cli):
    vendor = cli.box.manapool
    cli.export.write_text(EXPORT)
    cli.connections["pool"] = Connection("manapool", vendor.url, vendor.api_key, vendor.email)
    cli.accounts["shop"]["pricing"] = {"exchange_rate": "1.40"}
    cli.accounts["pool"] = {
        "vendor": "manapool",
        "connection": "pool",
        "inventory": {"path": cli.export.name},
        "api": {"requests_per_minute": 600},
    }
    return vendor


def test_one_export_sells_on_both_marketplaces_and_an_order_is_fulfilled_and_reconciled(cli, pool):
    assert cli.test("pool_preview").ok
    assert pool.writes == []
    assert cli.test("pool_sync_listings").ok
    assert sorted(each["price_cents"] for each in pool.listings.values()) == [100, 1000, 2000]

    order_id = pool.sell({"501": 1})
    assert cli.test("shop_sync_listings").ok
    assert {sku: each["priceCents"] for sku, each in cli.box.snapcaster.listings.items()} == {"502": 2800, "503": 140}
    cli.box.snapcaster.sell({"502": 1})
    assert cli.test("pool_sync_listings").ok
    assert pool.on_sale() == {"503": 2}

    fulfil = {"id": "f1", "action": "fulfil", "order_id": order_id, "tracking_number": "0042"}
    run = cli.test("pool_send_commands", commands=[fulfil, {"id": "r1", "action": "cancel", "order_id": order_id}])
    assert "no call to cancel an order" in run.log
    assert pool.orders[order_id]["fulfillments"][0]["tracking_number"] == "0042"

    run = cli.test("pool_reconcile_orders")
    assert run.ok
    assert "BUYER" not in run.log
    [till_file] = (cli.home.folder / "cardsync" / "pool" / "adjustments").glob("*.csv")
    assert "501,-1," in till_file.read_text()


def test_the_webhook_is_registered_when_asked_and_never_over_another(cli, pool):
    """The sandbox sends nothing to an https address."""
    assert cli.test("pool_register_webhook", url="https://shop.test/cardsync-webhooks/pool").ok
    run = cli.test("pool_register_webhook", url="https://other.test/cardsync-webhooks/pool")
    assert not run.ok
    assert pool.webhook["callback_url"] == "https://shop.test/cardsync-webhooks/pool"
    assert cli.airflow("variables", "get", "cardsync_pool_webhook_secret")[1].count(pool.secret) == 1


def test_the_form_asks_for_the_email_and_the_hook_needs_the_right_one(cli, pool):
    cli.connections["other_email"] = replace(cli.connections["pool"], login="other@example.com")
    cli.connections["no_email"] = replace(cli.connections["pool"], login=None)
    result = cli.python("-c", FORM_AND_HOOK)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout.partition("RESULT")[2].splitlines()[0])
    assert found == ["Seller's email address", "Access token", "sandbox", [True, False, False]]


def test_check_reads_listings_and_orders_and_changes_nothing(cli, pool):
    pool.list_by_hand("501", quantity=2)
    pool.sell({"501": 1})
    result = cli.python("-c", "from cardsync.cli.main import app; app()", "check")
    assert result.returncode == 0, result.stdout
    assert "pool GET /seller/inventory" in result.stdout
    assert {request.method for request in pool.requests} == {"GET"}


def test_check_and_read_say_what_the_sync_then_does_also_after_a_rename(cli, pool):
    def cardsync(*arguments):
        return cli.python("-c", "from cardsync.cli.main import app; app()", *arguments)

    del cli.accounts["shop"]
    cli.export.write_text(EXPORT + "900,Pokemon,Base Set,Paper Mouse,58,Near Mint,4,0,3.0000\n")
    read = cardsync("read", "--account", "pool")
    assert [line.partition(",")[0] for line in read.stdout.splitlines()] == ["sku", "501", "502", "503"]
    assert "pool would list 3 of the 4 SKUs" in read.stderr
    assert not cli.home.ledger.exists()
    assert cli.test("pool_sync_listings").ok
    assert len(pool.listings) == 3
    assert cli.test("cardsync_maintenance", close="pool").ok
    assert "The account is closed, so a sync lists none" in cardsync("check").stdout

    cli.accounts["renamed"] = cli.accounts.pop("pool")
    check = cardsync("check")
    assert check.returncode == 1
    assert "3 to list" in check.stdout
    assert "FAIL  renamed store: This store's state is kept under the account 'pool'" in check.stdout
    assert "FAIL  pool: pool is no longer in the configuration, but its cards are still on sale" in check.stdout
