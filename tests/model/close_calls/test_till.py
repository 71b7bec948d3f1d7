"""Close calls between a sale and the till's booking of it."""

import os
from functools import partial

import pytest

from tests.model.close_calls.mishaps import always
from tests.model.close_calls.shops import PostsFirst, SeveralSkus, StopsAtZero

pytestmark = pytest.mark.services


def test_a_cancellation_is_imported_but_not_confirmed(listings):
    with listings() as story:
        order = story.sell(story.shop, "a", 1)
        story.shop.reconcile()
        story.import_the_next_file(story.shop, confirmed=True)
        story.shop.vendor.cancel(order)
        story.shop.reconcile()
        story.import_the_next_file(story.shop, confirmed=False)
        story.sync(story.pool)


def test_an_old_export_is_copied_again_after_an_import(listings):
    with listings() as story:
        story.sell(story.shop, "a", 1)
        story.shop.reconcile()
        story.shelf.import_file(*story.shelf.files_to_import(story.shop))
        story.shop.confirm()
        story.clock.advance(minutes=1)
        os.utime(story.shop.export_path, (story.clock.now().timestamp(),) * 2)
        story.sync(story.pool, export=False)


def test_a_shipped_order_is_cancelled_at_a_vendor_that_states_no_time_of_shipping(listings):
    with listings(quirks=["shop.quirks.no_shipped_at"]) as story:
        order = story.sell(story.shop, "a", 1)
        story.shop.vendor.ship(order)
        story.sync(story.pool)
        story.shop.vendor.set_status(order, "cancelled")
        story.sync(story.pool)


def test_a_refund_that_would_restock_never_arrives(listings):
    with listings() as story:
        order = story.sell(story.shop, "a", 1)
        refund = {"id": "r", "action": "refund", "order_id": order, "amount": "1.00", "restock": "yes"}
        story.run(story.shop, "send", refund, faults=always("drop_before", "/refunds"))
        story.sync(story.pool)


def test_the_ledger_is_restored_after_a_file_was_imported(listings):
    with listings() as story:
        backup = story.world.backup()
        order = story.sell(story.shop, "a", 1)
        story.shop.reconcile()
        story.import_the_next_file(story.shop, confirmed=True)
        story.shop.vendor.edit(order, {"a": 2})
        story.world.restore(backup)
        story.sync(story.pool)


@pytest.mark.parametrize("watched", [False, True], ids=["synced", "watched"])
def test_the_export_stops_and_a_cancelled_card_sells_at_the_counter(listings, watched):
    with listings() as story:
        look = partial(story.watch, 65, 2.5) if watched else partial(story.run, story.pool, "sync")
        order = story.sell(story.shop, "a", 3)
        look()
        story.the_clock_jumps(hours=72)
        story.shop.vendor.cancel(order)
        story.shelf.cards["a"] = 0
        look()
        story.check_listings(story.pool)


def test_a_held_card_gets_a_new_sku(listings):
    with listings(till="never", shelf=SeveralSkus) as story:
        story.sell(story.shop, "a", 1)
        story.shelf.skus["a"] = ["a/new"]
        story.sync(story.shop)


def test_an_oversold_order_is_cancelled_at_a_till_that_stops_at_zero(listings):
    with listings(shelf=StopsAtZero) as story:
        story.sell(story.pool, "a", 3)
        order = story.sell(story.shop, "a", 1)
        for seller in (story.pool, story.shop):
            seller.reconcile()
        for seller in (story.pool, story.shop):
            story.import_the_next_file(seller, confirmed=True)
        story.shop.vendor.cancel(order)
        story.sync(story.shop)
        story.shop.clerk.restock(order, {})


def test_an_order_ships_after_six_weeks_at_a_till_that_books_on_shipping(listings):
    with listings(till="on shipping", default=False) as story:
        order = story.sell(story.pool, "a", 1)
        story.sync(story.pool)
        story.the_clock_jumps(hours=41 * 24)
        story.sync(story.pool)
        story.the_clock_jumps(hours=24)
        story.pool.vendor.ship(order)


def test_a_refund_restocks_eleven_cards_where_one_came_back(listings):
    with listings(till="never") as story:
        order = story.sell(story.shop, "a", 2)
        story.shop.vendor.ship(order)
        story.sync(story.pool)
        story.shelf.cards["a"] += 1
        refund = {"id": "r", "action": "refund", "order_id": order, "amount": "2.00", "restock": "yes"}
        story.run(story.shop, "send", refund | {"sku": "a", "quantity": "11"})
        story.sync(story.pool, export=False)


def test_a_cancellation_is_sent_for_a_parcel_whose_fulfilment_has_not_arrived(listings):
    with listings(shelf=PostsFirst) as story:
        order = story.sell(story.shop, "a", 1)
        story.shelf.posted.add(order)
        rows = [{"id": action, "action": action, "order_id": order} for action in ("fulfil", "cancel")]
        story.run(story.shop, "send", *rows, faults=always("drop_before", "/fulfillment"))
        story.run(story.shop, "send", *rows)
        story.sync(story.pool)
