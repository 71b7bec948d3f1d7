import pytest

from cardsync.accounts.identity import adopt, reset
from cardsync.errors import CardsyncError

pytestmark = pytest.mark.both_databases

PLACE = {"id": "web-1", "action": "place_order", "body": {"items": [{"sku": "MAT-01", "quantity": 1}]}}


def repoint(seller, vendor):
    seller.vendor, seller.url, seller.api_key = vendor, vendor.url, vendor.api_key


def test_another_store_stops_the_run_until_the_account_is_reset(shop, box, world):
    shop.night({"A": 1})
    shop.send({"id": "ping", "action": "test_webhook"})
    repoint(shop, box.add("snapcaster", "live"))
    for run in (shop.sync, shop.reconcile, lambda: shop.send({"id": "new", "action": "test_webhook"})):
        with pytest.raises(CardsyncError, match=r'store-live.*\{"reset": "shop"\}'):
            run()
    assert shop.posts() == []
    with shop.job() as job:
        reset(job)
    shop.sync()
    assert (shop.listed, shop.states) == ({"A": 1}, {})
    assert "ping" in str(world.backup())


def test_a_reset_of_the_same_store_is_refused_and_forgets_no_sale(shop):
    shop.night({"A": 2})
    shop.vendor.sell({"A": 1})
    shop.night({"A": 2})
    before = shop.table("orders")
    with shop.job() as job, pytest.raises(CardsyncError, match="same store, so nothing was reset"):
        reset(job)
    assert shop.table("orders") == before
    shop.night({"A": 2})
    assert shop.listed == {"A": 1}


def test_a_new_api_key_is_no_reason_for_a_reset(shop, mats):
    shop.night({"A": 1})
    mats.send(PLACE)
    for seller in (shop, mats):
        seller.api_key = seller.vendor.api_key = "a-rotated-key"
        with seller.job() as job, pytest.raises(CardsyncError, match="same store"):
            reset(job)


def test_a_reset_of_the_same_store_at_a_new_address_points_to_adopt(shop):
    shop.vendor.sell({"A": 1}, force=True)
    shop.reconcile()
    shop.url = shop.url.replace("127.0.0.1", "localhost")
    with shop.job() as job, pytest.raises(CardsyncError, match=r'nothing was reset.*\{"adopt": "shop"\}'):
        reset(job)


def test_an_account_with_no_state_is_not_reset(shop):
    with shop.job() as job, pytest.raises(CardsyncError, match="has no state"):
        reset(job)


def test_a_ps_account_that_reuses_order_ids_is_another_store_and_can_be_reset(mats, box, clock):
    first = mats.vendor.sell({"MAT-01": 1}, "first")
    mats.reconcile()
    clock.advance(days=1)
    repoint(mats, box.add("ps", "live"))
    assert mats.vendor.sell({"MAT-01": 2}, "second") == first
    with pytest.raises(CardsyncError, match="can't see the known order"):
        mats.reconcile()
    with mats.job() as job:
        reset(job)
    mats.reconcile()
    assert [line.quantity for line in mats.table("order_lines")] == [2]


def test_another_host_stops_the_run_until_it_is_adopted(shop):
    shop.night({"A": 1})
    shop.url = shop.url.replace("127.0.0.1", "localhost")
    with pytest.raises(CardsyncError, match=r'\{"adopt": "shop"\}'):
        shop.night({"A": 2})
    with shop.job() as job:
        adopt(job, {"shop"})
    assert shop.sync().counts["changed"] == 1


def test_a_renamed_account_stops_until_it_adopts_its_state_holds_included(shop, world):
    shop.night({"A": 2})
    shop.vendor.ship(shop.vendor.sell({"A": 1}))
    renamed = world.account("store", "snapcaster")
    with pytest.raises(CardsyncError, match=r"under the account 'shop'.*\{\"adopt\": \"store\"\}"):
        renamed.night({"A": 2})
    with renamed.job() as job:
        with pytest.raises(CardsyncError, match="same store"):
            adopt(job, {"shop", "store"})
        adopt(job, {"store"})
    renamed.night({"A": 2})
    assert renamed.listed == {"A": 1}


def test_a_new_api_key_for_the_same_store_just_works(shop, mats):
    shop.night({"A": 1})
    mats.send(PLACE)
    for seller in (shop, mats):
        seller.api_key = seller.vendor.api_key = "a-rotated-key"
        seller.reconcile()
        assert seller.table("accounts")[0].orders_read_to == seller.clock.now()


def test_a_ps_key_that_cannot_see_a_known_order_is_another_account(mats, box):
    mats.send(PLACE)
    repoint(mats, box.add("ps", "live"))
    with pytest.raises(CardsyncError, match="can't see the known order"):
        mats.send(PLACE | {"id": "web-2"})


def test_catchback_is_known_by_its_username(packs):
    packs.reconcile()
    packs.vendor.username = "another"
    with pytest.raises(CardsyncError, match="'another'"):
        packs.reconcile()
