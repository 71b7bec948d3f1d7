"""What can wait is told once a day, for as long as it waits. The clock starts at 02:00 UTC."""

import pytest

from cardsync.alerts.runs import record_run
from cardsync.errors import TemporaryError
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.runs import RunStatus
from cardsync.maintenance.prune import prune_accounts
from tests.web.trouble import failed_refund, unknown_refund

pytestmark = pytest.mark.both_databases


def open_finding(seller, kind, *subjects):
    found = [Finding(kind, subject, "It is waiting.") for subject in subjects]
    Stores(seller.world.ledger, seller.name).findings.replace([kind], found, seller.clock.now())


def over(world, hours, every=3):
    """The alerts of those hours, each with its hour of the day in UTC."""
    heard = []
    for _ in range(hours // every):
        world.clock.advance(hours=every)
        heard += [(world.clock.now().hour, alert) for alert in world.alerts()]
    return heard


def test_all_that_waits_on_all_accounts_is_one_message_with_links(world, shop):
    other = world.second_marketplace("other", shop)
    shop.night({"A": 5, "B": (1, "soon")})
    failed_refund(shop, "rma-1")
    unknown_refund(shop, "rma-2")
    open_finding(shop, Kind.RESTOCK_UNDECIDED, "o-1")
    open_finding(other, Kind.PRICE_DROP, "4.50")
    open_finding(other, Kind.UNSHIPPED, *(f"o-{number}" for number in range(10)))
    assert world.alerts() == []
    [(_, digest)] = over(world, hours=9)
    assert digest.subject == "cardsync: 15 things wait for you"
    assert "http://page/accounts/shop/findings?kind=restock_undecided" in digest.body
    assert "http://page/accounts/other/findings?kind=price_drop" in digest.body
    assert "http://page/accounts/shop/commands?state=failed" in digest.body
    assert "Don't send it under a new id" in digest.body
    assert "unreadable rows" in digest.body
    assert "And 7 more." in digest.body


def test_it_comes_each_morning_in_the_shops_zone_until_nothing_waits(world):
    shop = world.account("shop", "snapcaster", timezone="America/Toronto")
    world.clock.advance(hours=3)
    open_finding(shop, Kind.RESTOCK_UNDECIDED, "o-1")
    assert [hour for hour, _ in over(world, hours=72, every=1)] == [12, 12, 12]
    shop.person.dismiss_finding(Kind.RESTOCK_UNDECIDED, "o-1", "")
    assert over(world, hours=48) == []


def test_a_storage_that_allows_no_deleting_is_in_the_digest_until_it_does(world, shop):
    shop.night({"A": 1})
    world.clock.advance(days=100)
    shop.night({"A": 2})
    record_run(world.ledger, "shop", "sync_listings", "night", RunStatus.GOOD, "Synced.", world.clock.now())
    # Not even root can unlink a folder.
    undeletable = world.files.root / "shop/plans/19990101T000000-old.parquet"
    undeletable.mkdir()

    with pytest.raises(TemporaryError, match="can't be deleted"):
        prune_accounts(world.ledger, world.files, world.config, world.clock.now())
    [(_, digest)] = over(world, hours=9)
    assert "19990101T000000-old.parquet can't be deleted" in digest.body

    undeletable.rmdir()
    assert prune_accounts(world.ledger, world.files, world.config, world.clock.now())["files"] > 0
    assert shop.findings == set()


def test_what_was_told_at_once_is_in_the_digest_only_from_the_next_day(world):
    shop = world.account("shop", "snapcaster", schedule=None)
    open_finding(shop, Kind.OVERSOLD, "o-1")
    open_finding(shop, Kind.MASS_CHANGE, "main")
    record_run(world.ledger, "shop", "sync_listings", "night", RunStatus.FAILED, "No export.", world.clock.now())
    assert len(world.alerts()) == 3
    assert over(world, hours=18) == []
    [(_, digest)] = over(world, hours=15)
    assert digest.subject == "cardsync: 2 things wait for you"
    assert "still open: shop_sync_listings failed" in digest.body


def test_a_refused_command_is_not_in_the_digest_of_the_day_of_its_alert(world, shop):
    shop.night({"A": 5})
    world.clock.advance(hours=8)
    failed_refund(shop, "rma-1")
    [command] = shop.table("commands")
    record_run(world.ledger, "shop", "send_commands", command.run_id, RunStatus.FAILED, "rma-1", world.clock.now())
    assert [alert.subject for alert in world.alerts()] == ["cardsync: shop_send_commands failed"]
    [digest] = [alert for _, alert in over(world, hours=24) if "for you" in alert.subject]
    assert "rma-1" in digest.body


def test_a_digest_under_a_fast_clock_holds_back_no_later_one(world, shop):
    open_finding(shop, Kind.UNSHIPPED, "o-1")
    world.clock.advance(hours=8)
    world.alerts()
    world.clock.advance(hours=-8)
    assert len(over(world, hours=9)) == 1


def test_other_recipients_hear_only_of_their_own_accounts(world, shop):
    mats = world.account("mats", "ps", alerts={"email": "mats@example.com"})
    open_finding(shop, Kind.UNSHIPPED, "of-shop")
    open_finding(mats, Kind.UNSHIPPED, "of-mats")
    bodies = [alert.body for _, alert in over(world, hours=9)]
    assert [("of-shop" in body, "of-mats" in body) for body in bodies] == [(True, False), (False, True)]


def test_a_reconciliation_that_is_left_paused_while_the_sync_runs_is_told(world, shop):
    shop.night({"A": 1})
    shop.clock.advance(hours=31)
    record_run(world.ledger, "shop", "sync_listings", "night", RunStatus.GOOD, "", world.clock.now())
    [digest] = world.alerts()
    assert "shop_reconcile_orders has missed its schedule" in digest.body
    world.clock.advance(days=1)
    for workflow in ("sync_listings", "reconcile_orders"):
        record_run(world.ledger, "shop", workflow, "next", RunStatus.GOOD, "", world.clock.now())
    assert world.alerts() == []


def test_a_command_that_a_retry_may_still_settle_is_in_no_digest(world, shop):
    world.clock.advance(hours=8)
    shop.night({"A": 5})
    unknown_refund(shop, "rma-1")
    assert world.alerts() == []
    [(_, digest)] = over(world, hours=2, every=2)
    assert "unknown commands" in digest.body
