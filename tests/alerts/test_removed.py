"""An account that leaves the configuration with cards on sale is told of, until someone deals with it."""

import pytest

pytestmark = [pytest.mark.services, pytest.mark.both_databases]
SUBJECT = "cardsync: other was taken out of the configuration with cards on sale or held"


@pytest.fixture
def other(world, shop):
    other = world.second_marketplace("other", shop)
    shop.export({"A": 2, "B": 1})
    for seller in (shop, other):
        seller.sync()
    return other


def test_it_is_told_once_and_no_more_after_it_is_put_back(world, shop, other):
    del world.sellers["other"]
    [alert] = world.alerts()
    assert alert.subject == SUBJECT
    assert "close it" in alert.body
    assert world.alerts() == []

    world.sellers["other"] = other
    assert world.alerts() == []
    assert not shop.findings


def test_it_is_in_each_digest_until_it_is_dismissed(world, shop, other):
    del world.sellers["other"]
    world.alerts()
    world.clock.advance(hours=31)
    shop.night({"A": 2, "B": 1})
    assert any("other is no longer in the configuration" in alert.body for alert in world.alerts())

    shop.person.dismiss_finding("removed_account", "other", "")
    world.clock.advance(hours=24)
    assert not any("other is no longer" in alert.body for alert in world.alerts())


def test_one_that_was_closed_first_needs_no_alert(world, other):
    other.set_closed(True)
    other.sync()
    del world.sellers["other"]
    assert world.alerts() == []


def test_one_that_was_closed_but_still_has_a_held_sale_is_told_of_until_that_is_confirmed(world, shop, other):
    other.vendor.sell({"A": 1})
    other.reconcile()
    other.set_closed(True)
    other.sync()
    del world.sellers["other"]
    # Someone has entered the sale in the till by hand.
    shop.night({"A": 1, "B": 1})
    assert shop.listed == {"B": 1}
    [alert] = world.alerts()
    assert "confirm or release its held sales" in alert.body

    world.sellers["other"] = other
    other.confirm()
    del world.sellers["other"]
    assert world.alerts() == []
    assert not shop.findings


def test_one_that_loses_its_inventory_is_told_of_until_it_has_it_again(world, shop, other):
    inventory = other.settings.pop("inventory")
    [alert] = world.alerts()
    assert alert.subject == "cardsync: other has lost its inventory with cards on sale or held"
    assert "Put the `inventory` back" in alert.body

    other.settings["inventory"] = inventory
    assert world.alerts() == []
    assert not shop.findings
