"""What cardsync stands on gives way. Each ends in a clear error or a right result."""

import errno
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy as sa

from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.database import Ledger, LedgerUnavailable
from cardsync_sandbox import Fault
from tests.support.world import cards

pytestmark = [pytest.mark.services, pytest.mark.both_databases]


class Outage:
    """Really takes the database away: Postgres ends and refuses connections, and SQLite's folder is moved."""

    def __init__(self, ledger):
        self.ledger, self.name = ledger, ledger.url.database

    def begin(self):
        if self.ledger.is_sqlite:
            self.ledger.engine.dispose()
            Path(self.name).rename(f"{self.name}.away")
            Path(self.name).mkdir()
        else:
            self.admin(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS false")
            self.admin(f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{self.name}'")

    def end(self):
        if self.ledger.is_sqlite:
            Path(self.name).rmdir()
            Path(f"{self.name}.away").rename(self.name)
        else:
            self.admin(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS true")

    def admin(self, statement):
        url = self.ledger.url.set(database="postgres")
        with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as db:
            db.exec_driver_sql(statement)


def refunds(shop, count):
    order = shop.vendor.sell({"A": 1}, force=True, price_cents=10_000)
    return [
        {"id": f"r{cents}", "action": "refund", "order_id": order, "amount": cents} for cents in range(1, count + 1)
    ]


def spoil(world, folder, how):
    for path in (world.files.root / "shop" / folder).glob("*.parquet"):
        content = bytearray(path.read_bytes())
        content[40] ^= 1
        path.unlink() if how == "missing" else path.write_bytes(content if how == "one bit" else content[:99])


def test_the_ledger_goes_away_mid_push(shop, world):
    outage = Outage(world.ledger)
    shop.vendor.inject(Fault("pass", path="/bulk", then=outage.begin))
    with pytest.raises(LedgerUnavailable, match="can't be used"):
        shop.night(cards(1200))
    assert len(shop.sent) == 1
    outage.end()
    shop.night(cards(3), allow_mass_change=True)
    assert len(shop.listed) == 3


def test_the_ledger_goes_away_between_a_refund_and_its_record(shop, world):
    outage, rows = Outage(world.ledger), refunds(shop, 2)
    shop.vendor.inject(Fault("pass", path="/refunds", then=outage.begin))
    with pytest.raises(LedgerUnavailable):
        shop.send(*rows)
    assert len(shop.vendor.refunds) == 1
    outage.end()
    assert (shop.send(*rows).counts, len(shop.vendor.refunds)) == ({"succeeded": 2}, 2)


def test_a_full_ledger_sends_no_command(shop, world, tmp_path):
    world.ledger.close()
    world.ledger = Ledger.open(f"sqlite:///{tmp_path}/full.db")
    world.ledger.engine.dispose()
    sa.event.listen(world.ledger.engine, "connect", lambda db, _: db.execute("PRAGMA max_page_count = 1"))
    with pytest.raises(LedgerUnavailable, match="disk is full"):
        shop.send(*refunds(shop, 100))
    assert shop.posts() == []


@pytest.mark.parametrize("good_writes", range(5))
def test_the_disk_fills_at_any_point_of_a_night(shop, world, good_writes):
    def write_bytes(path, content, write=Path.write_bytes, count=iter(range(99))):  # noqa: B008
        if next(count) < good_writes:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    shop.night({"A": 1, "B": 1})
    with mock.patch.object(Path, "write_bytes", write_bytes), pytest.raises(TemporaryError, match="No space left"):
        shop.night({"A": 2, "C": 1}, full_resync=True)
    assert shop.listed in ({"A": 1, "B": 1}, {"A": 2, "C": 1})
    assert list(world.files.root.rglob("*.partial")) == []
    shop.night({"A": 1, "D": 1})
    assert shop.listed == {"A": 1, "D": 1}


@pytest.mark.parametrize("how", ["missing", "cut short", "one bit"])
def test_a_lost_baseline_is_rebuilt_and_still_knows_whose_listings_are_whose(shop, world, how):
    shop.vendor.list_by_hand("HAND")
    shop.night({"A": 1, "B": 1})
    spoil(world, "baselines", how)
    shop.night({"A": 1})
    assert (shop.sent, shop.listed) == ([("purge", ["B"])], {"A": 1, "HAND": 1})


@pytest.mark.parametrize("how", ["missing", "one bit"])
def test_a_lost_plan_is_a_clear_error_and_the_next_run_does_without_it(shop, world, how):
    shop.night({"A": 1, "B": 1})
    shop.export({"A": 2})
    plan = shop.plan()
    spoil(world, "plans", how)
    with pytest.raises(CardsyncError, match=r"parquet is (missing|damaged).*Start a new run"):
        shop.push(plan)
    assert shop.listed == {"A": 1, "B": 1}
    shop.night({"A": 2})
    assert shop.listed == {"A": 2}


def test_lost_snapshots_release_no_sale(shop, world):
    shop.night({"A": 2})
    shop.vendor.ship(shop.vendor.sell({"A": 1}))
    spoil(world, "snapshots", "missing")
    shop.night({"A": 2})
    shop.reconcile()
    assert shop.listed == {"A": 1}


def test_yesterdays_ledger_notices_what_was_sent_since(shop, world):
    shop.night({"A": (1, "2.00"), "SOLD": 1})
    backup, rows = world.backup(), refunds(shop, 1)
    shop.vendor.ship(shop.vendor.sell({"SOLD": 1}))
    shop.night({"A": (5, "3.00"), "SOLD": 1, "NEW": 1})
    shop.send(*rows)
    world.restore(backup)
    shop.night({"A": (2, "2.00"), "SOLD": 1})
    shop.send(*rows)
    assert (shop.listed, shop.vendor.listings["A"]["priceCents"], len(shop.vendor.refunds)) == ({"A": 1}, 200, 1)


@pytest.mark.parametrize("path", ["/me", "/orders", "/listings", "/listings/bulk"])
@pytest.mark.parametrize("kind", ["html", "huge"])
def test_a_proxys_page_or_an_enormous_reply_is_never_taken_for_an_answer(shop, path, kind):
    shop.settings["api"] = {"attempts": 1}
    shop.vendor.inject(Fault(kind, path=path))
    with pytest.raises(CardsyncError, match=r"<!DOCTYPE html>|over 32 MB"):
        shop.night({"A": 1})
    assert shop.listed == {}
    shop.sync()
    assert shop.listed == {"A": 1}


@pytest.mark.parametrize("minutes", [-10, 10])
def test_a_worker_whose_clock_is_ten_minutes_off_misses_no_order_and_keeps_to_the_budget(mats, clock, minutes):
    class Off:
        sleep = clock.sleep

        def now(self):
            return clock.now() + timedelta(minutes=minutes)

    mats.clock, row = Off(), {"action": "place_order", "body": {"items": [{"sku": "MAT-01", "quantity": 1}]}}
    mats.reconcile()
    by_hand = mats.vendor.sell({"MAT-01": 1}, "by-hand")
    mats.vendor.inject(Fault("drop_after", method="POST", times=5))
    mats.send(*(row | {"id": number} for number in range(40)))
    assert (len(mats.vendor.charges), by_hand in mats.orders) == (41, True)
    assert 429 not in {request.status for request in mats.vendor.requests}


def test_on_postgres_all_workers_go_by_the_databases_clock(postgres_url, monkeypatch):
    class Fast(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(minutes=10)

    for module in ("cardsync.clock", "cardsync.ledger.database"):
        monkeypatch.setattr(f"{module}.datetime", Fast)
    ledger = Ledger(postgres_url)
    assert (
        abs(ledger.clock().now() - datetime.now(UTC)) < timedelta(minutes=1) < SystemClock().now() - datetime.now(UTC)
    )
    ledger.close()
