"""Listings that were there before cardsync, and that no row is matched to."""

import pytest

from cardsync.ledger.stores.findings import NEEDS_A_PERSON


@pytest.fixture
def old_listing(pool):
    """Mana Pool already sells one of the product 555, which is the card of the row X. Nothing says so."""
    pool.vendor.add_product("DFT", "152", 555)
    pool.vendor.list_by_hand("555")
    pool.night({"A": 1, "X": 1})


def waiting(pool, kind):
    return [finding.detail for finding in pool.table("findings", NEEDS_A_PERSON, kind=kind)]


def test_such_a_listing_is_a_finding_that_names_its_card(pool, old_listing):
    [detail] = waiting(pool, "left_alone")
    assert "DFT-152-EN-NF-NM (TCGplayer SKU 555)" in detail


def test_once_dismissed_it_comes_back_only_for_a_new_listing(pool, old_listing):
    pool.vendor.list_by_hand("556")
    pool.sync(full_resync=True)
    pool.person.dismiss_finding("left_alone", "listings", "")
    pool.vendor.sell({"556": 1})
    pool.sync(full_resync=True)
    assert waiting(pool, "left_alone") == []
    pool.vendor.list_by_hand("557")
    pool.sync(full_resync=True)
    assert len(waiting(pool, "left_alone")) == 1


@pytest.mark.parametrize("units", [0, 1, 3])
def test_giving_its_row_the_id_takes_it_over_at_the_next_sync(pool, old_listing, units):
    pool.details["X"] = {"tcgplayer_sku": 555}
    pool.night({"A": 1, "X": units})
    assert pool.vendor.on_sale().get("555", 0) == units
    assert pool.findings == set()


def test_remove_unknown_takes_such_listings_off_sale(pool, old_listing):
    without_a_sku, sealed = (pool.vendor.add_product("DFT", number) for number in ("153", "154"))
    pool.vendor.products[sealed] |= {"type": "mtg_sealed", "single": None}
    for product in without_a_sku, sealed:
        pool.vendor.list_by_hand(product)
    pool.settings["listings"] = {"remove_unknown": True}
    pool.night({"A": 1}, full_resync=True)
    assert pool.vendor.on_sale() == {"101": 1}
    assert pool.findings == set()


def test_remove_unknown_spares_a_listing_that_has_found_its_row(pool, old_listing):
    pool.details["X"] = {"tcgplayer_sku": 555}
    pool.night({"A": 1, "X": 1})
    pool.settings["listings"] = {"remove_unknown": True}
    pool.night({"A": 1, "X": 1})
    assert pool.vendor.on_sale() == {"101": 1, "555": 1}


def test_its_sale_raises_an_alert_whose_remedy_takes_the_card_off_everywhere(pool, snap, old_listing):
    snap.sync()
    order_id = pool.vendor.sell({"555": 1})
    pool.reconcile()
    [alert] = [alert for alert in pool.world.alerts() if "matches no row" in alert.subject]
    assert f"Order {pool.vendor.orders[order_id]['label']}:" in alert.body
    assert "DFT-152-EN-NF-NM (TCGplayer SKU 555)" in alert.body

    pool.details["X"] = {"tcgplayer_sku": 555}
    pool.export({"A": 1, "X": 1})
    snap.sync()
    pool.sync()
    pool.reconcile()
    assert snap.listed == {"A": 1}
    assert pool.vendor.on_sale() == {"101": 1}
    assert ("X", -1) in [row[:2] for row in pool.till_rows]
    assert pool.findings == set()
