from contextlib import closing

import pytest

from cardsync.settings.inventory import InventorySource
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.variants import StockReader
from cardsync.transport.http import Endpoint
from tests.shopify.sellers import add_seller


@pytest.fixture
def shopify(box):
    return box.shopify


@pytest.fixture
def client(shopify, clock):
    with closing(ShopifyClient(Endpoint(shopify.url, shopify.api_key), clock)) as opened:
        yield opened


@pytest.fixture
def read_live(client):
    def read_live(**settings):
        return StockReader.open(client, InventorySource(shopify="shopify", **settings)).everything().inventory

    return read_live


@pytest.fixture
def source():
    """The inventory's settings, which a test may change between runs."""
    return {"shopify": "shopify", "write_back": True}


@pytest.fixture
def shop(world, shopify, source):
    """It has listed three of A."""
    shopify.add_variant("A", 3)
    seller = add_seller(world, "shop", source)
    seller.sync()
    seller.clock.advance(minutes=1)
    return seller


@pytest.fixture
def order(shop):
    order = shop.vendor.sell({"A": 1})
    shop.reconcile()
    return order
