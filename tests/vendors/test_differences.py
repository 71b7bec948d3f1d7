import pytest

from cardsync.errors import CardsyncError
from cardsync.vendors.differences import check_an_error, differences
from cardsync_sandbox import Fault


def found(seller):
    with seller.job() as job:
        return [line for probe in job.client.probes() for line in differences(job.client, probe)[0]]


def test_the_sandbox_is_as_assumed_and_nothing_is_written(shop, packs, mats):
    shop.vendor.list_by_hand("A")
    shop.vendor.sell({"B": 1}, force=True)
    mats.vendor.sell({"MAT-01": 1}, "web-1")
    assert [(found(seller), seller.posts()) for seller in (shop, packs, mats)] == [([], [])] * 3


def test_each_difference_names_the_setting_that_fixes_it(shop):
    order = shop.vendor.sell({"B": 1}, force=True)
    shop.vendor.put_order(shop.vendor.orders[order] | {"status": "sent", "refundedCents": "0.00"})
    shop.vendor.speak(paths={"/listings": "/v2/listings"}, fields={"totalCents": "total_cents", "lines": "articles"})
    path, status, total, kind, lines = found(shop)
    assert "`api.paths.listings`" in path
    assert "order.status is 'sent'" in status
    assert "`api.fields: {order.totalCents: total_cents}`" in total
    assert "order.refundedCents: Expected `int | null`, got `str`" in kind
    assert "order.lines" in lines

    shop.vendor.put_order(shop.vendor.orders[order] | {"refundedCents": 0})
    fields = {"order.totalCents": "total_cents", "order.lines": "articles"}
    shop.settings["api"] = {"paths": {"listings": "/v2/listings"}, "fields": fields, "statuses": {"shipped": "sent"}}
    assert found(shop) == []
    shop.reconcile()
    assert shop.orders == {order: "shipped"}


@pytest.mark.parametrize("vendor", ["snapcaster", "catchback", "ps"])
def test_one_error_is_looked_at_with_a_read(world, vendor):
    seller = world.account("it", vendor)
    with seller.job() as job:
        assert check_an_error(job.client).startswith("as assumed: 404")
    assert [request.method for request in seller.vendor.requests] == ["GET"]


def test_an_error_that_cannot_be_read_is_shown_until_a_setting_fixes_it(shop):
    shop.vendor.inject(Fault("pass", body={"kind": "NOT_FOUND", "message": "No."}, times=2))
    with shop.job() as job, pytest.raises(CardsyncError, match=r"\{kind: text, message: text\}.*`api.fields`"):
        check_an_error(job.client)
    shop.settings["api"] = {"fields": {"error.code": "kind"}}
    with shop.job() as job:
        assert "NOT_FOUND" in check_an_error(job.client)


@pytest.mark.parametrize("status", [200, 400])
def test_a_reply_of_nothing_but_brackets_is_a_difference_and_no_crash(shop, status):
    shop.vendor.inject(Fault("status", status=status, body="[" * 500_000))
    [difference] = found(shop)
    assert "500000 bytes of broken JSON" in difference
