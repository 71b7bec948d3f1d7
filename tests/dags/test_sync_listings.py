import json
import socket
import sqlite3
from contextlib import closing
from email import message_from_bytes, policy

import pandas as pd
import pytest
from aiosmtpd.controller import Controller

from cardsync.cli.local.home import Connection
from cardsync_sandbox import Fault
from tests.support.world import cards, write_export

pytestmark = pytest.mark.services


@pytest.fixture
def inbox(cli):
    class Keeper(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Keeper(), hostname="127.0.0.1", port=port)
    server.start()
    extra = {"disable_ssl": True, "disable_tls": True, "from_email": "cardsync@shop.test"}
    cli.connections["smtp_default"] = Connection("smtp", "127.0.0.1", port=port, extra=json.dumps(extra))
    cli.accounts["shop"]["alerts"] = {"email": "on-call@shop.test"}
    yield server.handler
    server.stop()


def test_a_large_export_syncs_through_faults_and_a_cut_one_is_stopped_with_an_email(cli, inbox):
    vendor = cli.box.snapcaster
    write_export(cli.export, cards(22_000))
    vendor.inject(Fault("drop_after", path="/bulk", skip=3), Fault("status", path="/bulk", skip=9, status=429))
    run = cli.test("shop_sync_listings")
    assert (run.ok, len(vendor.listings), len(vendor.writes), inbox) == (True, 22_000, 44 + 2, [])
    assert run.xcom["report"]["added"] == len(pd.read_parquet(run.xcom["diff"]["path"])) == 22_000
    assert len(json.dumps(run.xcom)) < 2000
    assert vendor.api_key not in run.log

    vendor.writes.clear()
    cli.export.write_bytes(cli.export.read_bytes()[: cli.export.stat().st_size * 2 // 5])
    run = cli.test("shop_sync_listings")
    assert (run.ok, run.tries["guard"], vendor.writes) == (False, ("failed", 1), [])
    [email] = inbox
    assert (email["To"], email["Subject"]) == ("on-call@shop.test", "cardsync: the guard stopped shop_sync_listings")
    assert "(60%) would be removed" in email.get_body().get_content()

    run = cli.test("shop_sync_listings", allow_mass_change=True, dry_run=True)
    assert (run.ok, run.xcom["report"]["removed"] > 13_000, vendor.writes) == (True, True, [])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda cli: cli.export.unlink(), "shop.csv"),
        (lambda cli: cli.accounts["shop"].update(pricng={}), "`accounts.shop.pricng` is not a known key"),
        (lambda cli: cli.connections.pop("shop"), "Airflow has no connection named 'shop'"),
        (lambda cli: setattr(cli.box.snapcaster, "api_key", "another"), "Check the API key"),
    ],
    ids=["missing file", "bad key", "missing connection", "wrong API key"],
)
def test_a_wrong_set_up_fails_on_the_first_try_with_one_clear_message(cli, inbox, spoil, message):
    write_export(cli.export, cards(3))
    spoil(cli)
    run = cli.test("shop_sync_listings")
    assert not run.ok
    assert [tries for state, tries in run.tries.values() if state == "failed"] == [1]
    assert (len(cli.box.snapcaster.requests) <= 1, cli.box.snapcaster.writes) == (True, [])
    [email] = inbox
    assert message in run.log
    assert message.replace("'", "&#39;") in email.get_body().get_content()


def test_closing_starts_a_sync_that_needs_no_export(cli):
    vendor = cli.box.snapcaster
    write_export(cli.export, cards(50))
    cli.test("shop_sync_listings")
    cli.export.unlink()

    assert cli.test("cardsync_maintenance", close="shop").ok
    _, runs = cli.airflow("dags", "list-runs", "shop_sync_listings", "--output", "plain")
    assert "closed__" in runs
    assert cli.test("shop_sync_listings").ok
    assert vendor.listings == {}
    with closing(sqlite3.connect(cli.home.ledger)) as db:
        assert db.execute("SELECT cause, count(*) FROM cardsync_listings GROUP BY cause").fetchall() == [("closed", 50)]

    write_export(cli.export, cards(40))
    assert cli.test("cardsync_maintenance", reopen="shop").ok
    assert cli.test("shop_sync_listings").ok
    assert len(vendor.listings) == 40
