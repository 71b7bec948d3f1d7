"""What the tests of write-back look at, and how they lose a reply."""

from contextlib import suppress

import pytest

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST

NOT_ALL = "Not every sale was written back"


def deltas(shopify):
    return [(each["sku"], each["delta"], each["location"]) for each in shopify.adjustments]


def adjustments_sent(shopify, name="available"):
    bodies = [request.body for request in shopify.requests if ADJUST in request.path]
    return [body for body in bodies if body["variables"]["input"]["name"] == name]


def states(seller):
    return [command.state for command in seller.write_backs]


def lose_contact(seller, shopify, kind):
    """One run whose write-back is never answered."""
    shopify.inject(Fault(kind, path=ADJUST, times=None))
    with pytest.raises(CardsyncError, match=NOT_ALL):
        seller.reconcile()
    shopify.clear_faults()


def listed_after_a_sync(seller):
    with suppress(CardsyncError):
        seller.sync()
    assert seller.table("plans")[-1].state == "done"
    return seller.listed
