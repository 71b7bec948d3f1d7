"""A read of a Shopify shop that overlaps a write-back or another read counts each card once."""

from contextlib import nullcontext

import pytest

from cardsync.stock import write_backs
from cardsync_sandbox import Fault
from tests.watch.snapshot.shop import nightly_read, variant

pytestmark = pytest.mark.services


def test_a_bulk_read_undoes_nothing_that_was_patched_while_it_ran(shop, shopify):
    shopify.add_variant("GONE", 1)
    shopify.add_variant("OLD", 1)
    with nightly_read(shop, shopify):
        shop.watch(2)
        shopify.move("B", -1)
        shopify.add_variant("NEW", 2)
        variant(shopify, "OLD").sku = "RENAMED"
        del shopify.variants[variant(shopify, "GONE").number]
        shop.wait(40)
    assert shop.stock == {"A": 3, "NEW": 2, "RENAMED": 1}


def test_a_bulk_read_that_saw_a_product_before_it_was_made_again_repeats_no_sale(shop, shopify):
    with nightly_read(shop, shopify):
        del shopify.variants[variant(shopify, "A").number]
        shopify.add_variant("A", 3)
        shop.watch(2)
        shop.sell_and_write_back("A")
    shop.seller.write_back()
    assert shopify.available["A"] == 2


def test_a_bulk_read_that_ends_after_a_later_one_undoes_nothing(shop, shopify):
    with nightly_read(shop, shopify):
        shopify.move("B", -1)
        shop.read_whole()
    assert shop.stock == {"A": 3}


@pytest.mark.parametrize("patched_afterwards", [True, False])
def test_a_write_back_during_a_bulk_read_counts_once(shop, shopify, patched_afterwards):
    with nightly_read(shop, shopify):
        shopify.move("B", -1)
        shop.watch(0.5)
        shop.sell_and_write_back("A")
        shop.watch(5 if patched_afterwards else 0)
    assert shop.for_sale("A") == 2


def test_a_patch_that_shows_a_write_back_before_it_is_booked_counts_it_once(shop, shopify, monkeypatch):
    bookings = []
    with monkeypatch.context() as patched:
        patched.setattr(write_backs, "book", lambda *arguments: bookings.append(arguments))
        shop.sell_and_write_back("A")
    assert shopify.available["A"] == 2
    shop.clock.sleep(0.5)

    # The write-back's own thread gets on while the patch's waits.
    monkeypatch.setattr(shop.clock, "sleep", lambda seconds: write_backs.book(*bookings[0]))
    shop.loops[0].step()
    assert shop.for_sale("A") == 2


@pytest.mark.parametrize("during_a_bulk_read", [False, True])
def test_a_cancelled_card_stays_on_sale_while_its_write_back_gets_under_way(shop, shopify, during_a_bulk_read):
    order = shop.seller.vendor.sell({"A": 1})
    shop.seller.reconcile()
    shop.watch(2)
    shop.seller.vendor.cancel(order)
    shop.seller.read_orders()

    def sell_another_card():
        shopify.move("B", -1)
        shop.watch(1)

    # The counter is busy while the write-back asks Shopify where the card is kept.
    shopify.inject(Fault("status", path="#nodes", status=503, then=sell_another_card))
    with nightly_read(shop, shopify) if during_a_bulk_read else nullcontext():
        shop.seller.write_back()
        assert shop.stock == {"A": 2}
        assert shop.for_sale("A") == 3
    shop.watch(5)
    assert shop.for_sale("A") == 3


def test_a_write_back_that_the_search_never_shows_is_read_before_its_hold_ends(shop, shopify, clock):
    shop.sell_and_write_back("A")
    variant(shopify, "A").levels["Main Street"].updated_at = clock.now().replace(year=2020)
    shop.watch(5)
    assert shop.stock["A"] == 2
    assert shop.for_sale("A") == 2


def test_a_patch_that_another_run_overtakes_is_made_again(shop, shopify):
    def read_whole():
        shopify.add_variant("NEW", 1)
        shop.read_whole()

    shopify.inject(Fault("status", path="#nodes", status=503, then=read_whole))
    shopify.move("B", -1)
    shop.watch(0.5)
    assert shop.stock == {"A": 3, "NEW": 1}
