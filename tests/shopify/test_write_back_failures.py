"""Write-backs that go unanswered or are refused, and a ledger that is restored."""

import shutil
from contextlib import suppress

import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST, add_seller
from tests.shopify.write_backs import adjustments_sent, deltas, listed_after_a_sync, lose_contact, states
from tests.support.world import refusal_of
from tests.web.visit import Visit

pytestmark = pytest.mark.services


@pytest.mark.parametrize("kind", ["drop_after", "drop_before", "status_after", "html", "in_progress"])
def test_an_unanswered_attempt_is_resent_with_the_same_bytes_and_deducts_once(shop, shopify, kind):
    shop.vendor.sell({"A": 1})
    shopify.inject(Fault(kind, "POST", ADJUST))
    with suppress(CardsyncError):
        shop.reconcile()
    shop.reconcile()
    first, second = adjustments_sent(shopify)
    assert first == second
    assert shopify.available == {"A": 2}
    assert states(shop) == ["succeeded"]


def test_a_resend_keeps_its_location_although_the_card_has_left_it(shop, shopify):
    shopify.add_location("Mall")
    shopify.move("A", 3, "Mall")
    shop.vendor.sell({"A": 3})
    lose_contact(shop, shopify, "drop_after")
    assert refusal_of(shop.reconcile) is None
    assert deltas(shopify) == [("A", -3, "Main Street")]
    assert states(shop) == ["succeeded"]


@pytest.mark.parametrize("mishap", ["adjust_quantities_failed", "service_unavailable"])
def test_a_key_whose_attempt_failed_is_replaced_in_the_same_run(shop, shopify, mishap):
    shop.vendor.sell({"A": 1})
    shopify.fail_next(mishap)
    shop.reconcile()
    assert shopify.available == {"A": 2}
    assert shop.write_backs[0].generation == 1


def test_without_the_scope_to_write_a_sale_waits_and_goes_once_it_is_granted(world, shopify, source):
    shopify.scopes = ["read_products", "read_inventory", "read_locations"]
    shopify.add_variant("A", 3)
    shop = add_seller(world, "shop", source)
    shop.sync()
    shop.vendor.sell({"A": 1})
    with pytest.raises(CardsyncError, match="lacks `write_inventory`"):
        shop.sync()
    assert shop.listed == {"A": 2}
    shopify.scopes.append("write_inventory")
    shop.reconcile()
    assert shopify.available == {"A": 2}


@pytest.mark.parametrize(("kind", "happened"), [("drop_after", True), ("drop_before", False)])
def test_after_25_hours_an_unanswered_sale_alerts_and_waits_for_a_person(world, shop, shopify, kind, happened):
    order = shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, kind)
    shop.clock.advance(hours=25)
    shopify.requests.clear()

    with pytest.raises(CardsyncError, match=r"forgotten.*-1 at Main Street for gid://cardsync/Order/shop-o-1"):
        shop.reconcile()
    shop.sync()
    assert [request for request in shopify.requests if ADJUST in request.path] == []
    assert shop.listed == {"A": 1 if happened else 2}
    assert any("Don't send it under a new id" in alert.body for alert in world.alerts())
    with pytest.raises(CardsyncError, match="Settle it under Commands"):
        shop.clerk.release(order)

    [command] = shop.write_backs
    shop.person.settle(command.command_id, happened=happened)
    if not happened:
        shop.person.reissue(command.command_id)
    shop.sync()
    assert shopify.available == {"A": 2}
    assert shop.listed == {"A": 2}


def test_an_unknown_write_back_is_settled_on_the_pages_commands_view(world, shop, shopify):
    shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, "drop_after")
    visit = Visit(world).of(shop)
    view = visit.follow(visit.get("/accounts/shop/commands"), shop.write_backs[0].command_id)
    assert "the adjustment history of 'A' at Shopify shows -1 at Main Street" in view.text
    visit.submit(view, "Settle", decision="happened")
    shop.sync()
    assert shop.listed == {"A": 2}


@pytest.mark.parametrize(("kind", "listed"), [("drop_after", 3), ("drop_before", 2)])
def test_a_cancellation_whose_outcome_is_unknown_lists_only_what_the_shop_shows(shop, shopify, kind, listed):
    order = shop.vendor.sell({"A": 1})
    shop.sync()
    shop.vendor.cancel(order)
    lose_contact(shop, shopify, kind)
    shop.clock.advance(hours=25)
    assert listed_after_a_sync(shop) == {"A": listed}


def test_a_cancellation_waits_behind_a_sale_whose_outcome_is_unknown(shop, shopify):
    order = shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, "drop_before")
    shop.clock.advance(hours=25)
    shop.vendor.cancel(order)
    assert listed_after_a_sync(shop) == {"A": 3}
    assert shopify.adjustments == []


@pytest.mark.parametrize("hours", [1, 25])
def test_a_restored_ledger_repeats_nothing_and_misses_nothing(world, shop, shopify, hours):
    shopify.add_variant("B", 2)
    shop.sync()
    backup = world.backup()
    order = shop.vendor.sell({"A": 2, "B": 1})
    shop.reconcile()
    shop.vendor.edit(order, {"A": 1, "B": 1})
    shop.reconcile()
    shop.vendor.edit(order, {"A": 1})
    shop.clock.advance(hours=hours)
    world.restore(backup)
    shop.sync()
    assert shop.listed == {"A": 2, "B": 2}
    assert shopify.available == {"A": 2, "B": 2}
    assert len(shopify.adjustments) == 4


@pytest.mark.parametrize(("hours", "state"), [(1, "succeeded"), (25, "unknown")])
def test_a_restored_ledger_learns_of_a_send_that_was_never_answered(world, shop, shopify, hours, state):
    backup = world.backup()
    shop.vendor.sell({"A": 1})
    lose_contact(shop, shopify, "drop_after")
    shop.clock.advance(hours=hours)
    world.restore(backup)
    listed_after_a_sync(shop)
    assert states(shop) == [state]
    assert shopify.available == {"A": 2}


def test_a_restore_that_also_lost_the_notes_sends_the_same_key(world, shop, shopify):
    backup = world.backup()
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    world.restore(backup)
    shutil.rmtree(world.files.root / "_stores")
    shop.reconcile()
    assert shopify.available == {"A": 2}
