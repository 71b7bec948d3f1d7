"""A closed account's listings come off, and stay off until it is reopened."""

import pytest

from cardsync.errors import CardsyncError, GuardTripped
from cardsync_sandbox import Fault
from tests.support.watching import Watching
from tests.support.world import cards


@pytest.fixture
def shop(shop):
    shop.night(cards(100))
    return shop


def test_closing_needs_no_export_and_trips_no_guard(shop):
    shop.export_path.unlink()
    shop.set_closed(True)
    assert shop.sync().counts["removed"] == 100
    assert shop.listed == {}


def test_a_listing_made_by_hand_stays_and_is_named(shop):
    shop.vendor.list_by_hand("HAND")
    shop.set_closed(True)
    report = shop.sync(full_resync=True)
    assert shop.listed.keys() == {"HAND"}
    assert "Left alone, as they never were in the inventory: 'HAND'" in str(report)


def test_a_week_of_nights_is_green_sends_nothing_and_still_reads_orders(shop, clock):
    order = shop.vendor.sell({"C00000": 1})
    shop.set_closed(True)
    shop.sync()
    shop.vendor.ship(order)
    shop.vendor.writes.clear()
    for _ in range(7):
        clock.advance(days=1)
        assert shop.sync().sent
    assert shop.sent == []
    assert shop.orders == {order: "shipped"}


def test_a_card_that_a_cancellation_puts_back_comes_off_again(shop):
    order = shop.vendor.sell({"C00000": 1})
    shop.set_closed(True)
    shop.sync()
    shop.vendor.cancel(order)
    shop.vendor.list_by_hand("C00000")
    shop.clock.advance(days=1)
    shop.set_closed(True)
    shop.sync(full_resync=True)
    assert shop.listed == {}


def test_reopening_is_weighed_against_the_prices_that_the_shop_closed_with(shop):
    shop.set_closed(True)
    shop.sync()
    shop.set_closed(False)
    with pytest.raises(GuardTripped, match="would fall in price"):
        shop.night(cards(100, price="0.02"))
    assert shop.listed == {}
    shop.night(cards(100))
    assert len(shop.listed) == 100


def test_reopening_is_weighed_against_the_counts_that_the_shop_closed_with(shop):
    shop.set_closed(True)
    shop.sync()
    shop.set_closed(False)
    with pytest.raises(GuardTripped, match=r"100 of the 100 cards .* would at least double"):
        shop.night(cards(100, quantity=1000))
    assert shop.listed == {}


def test_the_other_account_stays_open(shop, world):
    other = world.second_marketplace("other", beside=shop)
    other.sync()
    shop.set_closed(True)
    shop.sync()
    other.night(cards(100))
    assert len(other.listed) == 100


def test_reopening_lists_todays_stock(shop):
    shop.set_closed(True)
    shop.sync()
    shop.set_closed(False)
    shop.night(cards(40))
    assert shop.listed.keys() == cards(40).keys()


def test_the_watcher_closes_at_once_and_does_not_reopen_from_the_old_export(shop):
    watching = Watching(shop)
    shop.set_closed(True)
    shop.export_path.unlink()
    watching.settle()
    assert shop.listed == {}
    assert watching.beat(shop).problem is None
    shop.set_closed(False)
    watching.settle()
    assert shop.listed == {}
    shop.export(cards(40))
    watching.settle(30)
    watching.close()
    assert len(shop.listed) == 40


def test_closing_in_mid_push_stops_the_push(shop):
    shop.settings["api"] = {"batch_size": 100}

    def close():
        shop.set_closed(True)

    shop.vendor.inject(Fault("pass", path="/bulk", then=close))
    shop.night(cards(400))
    assert shop.listed == {}
    assert [kind for kind, _ in shop.sent].count("bulk") == 1


def test_it_stays_closed_through_a_restore(shop, world):
    backup = world.backup()
    shop.set_closed(True)
    shop.sync()
    world.restore(backup)
    shop.night(cards(101))
    assert shop.listed == {}


def test_it_stays_open_through_a_restore_from_when_it_was_closed(shop, world):
    shop.set_closed(True)
    shop.sync()
    backup = world.backup()
    shop.set_closed(False)
    world.restore(backup)
    shop.night(cards(100))
    assert len(shop.listed) == 100


def test_an_account_that_was_never_synced_has_nothing_to_close(world):
    with pytest.raises(CardsyncError, match="never been synced"):
        world.account("new", "manapool").set_closed(True)
