"""A run is red when the listings are wrong in a way that matters, and one odd listing never stops the rest."""

from datetime import timedelta

import pytest

from cardsync.errors import CardsyncError, RetryLater
from cardsync_sandbox import Fault
from tests.support.world import cards

pytestmark = pytest.mark.services


def rejected(shop):
    return {subject for kind, subject in shop.findings if kind == "write_rejected"}


def listing_reads(shop):
    return [request for request in shop.vendor.requests if (request.method, request.path) == ("GET", "/listings")]


def test_a_run_whose_writes_are_all_rejected_is_red_every_night(shop):
    shop.vendor.reject = dict.fromkeys(cards(200), ("UNKNOWN_CARD", "No such card."))
    for _ in range(2):
        with pytest.raises(
            CardsyncError, match=r"200 of 200 writes were not applied.*'C00000': UNKNOWN_CARD No such card"
        ):
            shop.night(cards(200))


def test_clearing_a_red_push_sends_its_writes_again(shop):
    shop.vendor.reject = dict.fromkeys(cards(200), ("LOCKED", "The store is locked."))
    shop.export(cards(200))
    plan = shop.plan()
    for _ in range(2):
        with pytest.raises(CardsyncError, match="not applied"):
            shop.push(plan)
    shop.vendor.reject = {}
    shop.push(plan)
    assert len(shop.listed) == 200
    assert rejected(shop) == set()


def test_a_run_whose_writes_are_all_stale_is_red_and_asks_for_a_new_export(shop):
    shop.night(cards(200))
    shop.export(cards(200, price="2.10"))
    for sku in cards(200):
        shop.vendor.list_by_hand(sku)
    with pytest.raises(CardsyncError, match=r"changed on Snapcaster after the export.*export the inventory again"):
        shop.sync()


@pytest.mark.parametrize("settings", [{}, {"trial": 5}], ids=["full resync", "trial"])
def test_one_stale_listing_in_a_full_resync_or_a_trial_asks_for_a_new_export(shop, settings):
    shop.settings["listings"] = settings
    shop.night(cards(50))
    shop.export(cards(50) | {"C00001": (1, "2.10")})
    shop.vendor.list_by_hand("C00001", priceCents=999)
    with pytest.raises(
        CardsyncError, match=r"'C00001': It was changed on Snapcaster after the export.*export the inventory again"
    ):
        shop.sync(full_resync=not settings)


@pytest.mark.parametrize("quantity", [0, 1])
def test_one_removal_or_lower_quantity_that_is_not_applied_makes_the_run_red(shop, quantity):
    shop.night(cards(200, 2))
    shop.vendor.reject["C00007"] = ("LOCKED", "It is in a basket.")
    with pytest.raises(CardsyncError, match=r"1 reductions were not applied.*'C00007': LOCKED"):
        shop.night(cards(200, 2, "2.10") | {"C00007": quantity})
    assert shop.vendor.listings["C00199"]["priceCents"] == 210


def test_the_same_few_unknown_cards_are_findings_and_the_runs_are_green(shop):
    shop.vendor.reject = dict.fromkeys(cards(5), ("UNKNOWN_CARD", "No such card."))
    for _ in range(3):
        assert shop.night(cards(200)).counts["rejected"] == 5
        assert rejected(shop) == set(cards(5))
    del shop.vendor.reject["C00000"]
    shop.night(cards(200) | {"C00001": 0})
    assert shop.sent == [("bulk", ["C00000", "C00002", "C00003", "C00004"])]
    assert rejected(shop) == {"C00002", "C00003", "C00004"}


def test_an_item_that_stays_rejected_is_tried_again_daily_or_when_it_changes(shop, clock):
    def tries(stock, **later):
        clock.advance(**later)
        shop.vendor.writes.clear()
        shop.export(cards(20) | stock)
        shop.sync()
        return sum(skus.count("ODD") for _, skus in shop.sent)

    shop.vendor.reject["ODD"] = ("UNKNOWN_CARD", "No such card.")
    assert [tries({"ODD": 1}, minutes=5) for _ in range(4)] == [1, 1, 0, 0]
    assert rejected(shop) == {"ODD"}
    assert tries({"ODD": 2}, minutes=5) == 1
    assert tries({"ODD": 2}, days=1) == 1


@pytest.mark.parametrize("oddity", [{"sku": None}, {"priceCents": None}, {"quantity": -1}, {"name": 7}])
def test_a_live_listing_that_cannot_be_read_is_a_finding_and_stops_nothing(shop, oddity):
    shop.vendor.list_by_hand("HAND")
    shop.vendor.listings["HAND"].update(oddity)
    shop.night({"A": 1, "B": 1})
    shop.night({"A": 1}, full_resync=True)
    assert shop.vendor.listings.keys() == {"A", "HAND"}
    assert [kind for kind, _ in shop.findings] == ["malformed_listing"]


def test_a_listing_of_ours_that_cannot_be_read_is_written_again(shop):
    shop.night({"A": 1, "B": 1})
    shop.vendor.listings["A"]["priceCents"] = None
    shop.night({"A": 1, "B": 1}, full_resync=True)
    assert shop.vendor.listings["A"]["priceCents"] == 200


def test_an_audit_that_cannot_finish_does_not_stop_the_sync_and_is_tried_again(shop, clock):
    shop.night({"A": 1, "B": 1})
    clock.advance(days=7)
    shop.vendor.inject(Fault("html", method="GET", path="/listings"))
    shop.night({"A": 1})
    assert shop.listed == {"A": 1}
    shop.vendor.list_by_hand("A", quantity=9)
    shop.night({"A": 1})
    assert shop.listed == {"A": 1}


def test_an_audit_that_is_told_to_wait_resumes_at_the_same_page(shop, clock):
    shop.night(cards(50))
    shop.vendor.page_limit = 10
    shop.vendor.requests.clear()
    shop.vendor.inject(Fault("status", method="GET", path="/listings", skip=2, status=429, seconds=120))
    with pytest.raises(RetryLater) as wait:
        shop.night(cards(50), full_resync=True)
    clock.time = wait.value.until
    shop.sync(full_resync=True)
    assert [request.status for request in listing_reads(shop)] == [200, 200, 429, 200, 200, 200]
    assert shop.sent == []


def test_a_listing_that_paging_by_offset_skips_is_not_taken_for_absent(shop):
    shop.night(cards(30))
    shop.vendor.quirks.offset_paging, shop.vendor.page_limit = True, 10
    shop.vendor.inject(Fault("pass", method="GET", path="/listings", then=lambda: shop.vendor.sell({"C00000": 1})))
    shop.night(cards(30) | {"C00010": 0}, full_resync=True)
    assert shop.listed.keys() == cards(30).keys() - {"C00000", "C00010"}


class Ahead:
    def __init__(self, clock, **span):
        self.now, self.sleep = lambda: clock.now() + timedelta(**span), clock.sleep


@pytest.mark.parametrize("span", [{"hours": 2}, {"days": 30}], ids=str)
def test_a_worker_whose_clock_is_far_ahead_is_red_and_the_next_run_loses_no_order(shop, clock, span):
    shop.night({"A": 3})
    shop.clock = Ahead(clock, **span)
    with pytest.raises(CardsyncError, match="This worker's clock says"):
        shop.sync()
    with pytest.raises(CardsyncError, match=r"This worker's clock says .* but Snapcaster's says 2026-10-21 02:00"):
        shop.reconcile()
    shop.clock = clock
    shop.vendor.sell({"A": 1})
    shop.night({"A": 3})
    assert shop.listed == {"A": 2}


def test_a_watermark_that_a_wrong_clock_left_in_the_future_loses_no_order(shop, clock):
    shop.night({"A": 3})
    with shop.job() as job:
        job.stores.accounts.update(orders_read_to=clock.now() + timedelta(days=30))
    shop.vendor.sell({"A": 1})
    shop.night({"A": 3})
    assert shop.listed == {"A": 2}


def test_the_count_of_listings_leaves_out_a_rejected_card_also_while_it_waits_for_its_next_try(shop):
    shop.vendor.reject = {"C00000": ("UNKNOWN_CARD", "No such card.")}
    shop.export(cards(10))
    assert [shop.sync().counts["listings"] for _ in range(3)] == [9, 9, 9]
    assert len(shop.listed) == 9


def test_a_trial_counts_only_the_listings_that_it_made(shop):
    shop.settings["listings"] = {"trial": 2}
    assert shop.night(cards(10)).counts["listings"] == 2


def test_a_sku_that_contains_the_api_key_is_listed_and_a_rejection_that_quotes_the_key_is_masked(shop):
    key = shop.api_key
    shop.vendor.reject = {"C00001": ("LOCKED", f"Not for {key}.")}
    shop.night(cards(50) | {f"{key}-1": 1})
    [finding] = shop.table("findings")
    assert "Not for ***." in finding.detail
    shop.night(cards(50) | {f"{key}-1": 1})
    assert not any(f"{key}-1" in skus for _, skus in shop.sent)
