import pytest

from tests.shopify.sellers import add_seller
from tests.watch.snapshot.shop import Shop


@pytest.fixture
def open_a_shop(world, shopify):
    """Three of A, one of B and one of each of some others, read an hour ago by the first of two accounts."""
    opened = []

    def open_a_shop(others=()):
        shopify.bucket = 1000
        for sku, units in {"A": 3, "B": 1, **dict.fromkeys(others, 1)}.items():
            shopify.add_variant(sku, units)
        world.clock.advance(hours=1)
        source = {"shopify": "shopify", "write_back": True, "watch": True}
        sellers = [add_seller(world, name, source) for name in ("shop", "other")]
        opened.append(Shop(world, sellers[0]))
        sellers[0].sync()
        world.clock.advance(hours=1)
        opened[-1].watch(2)
        return opened[-1]

    yield open_a_shop
    for each in opened:
        each.stop()


@pytest.fixture
def shop(open_a_shop):
    return open_a_shop()
