import pytest

from tests.shopify.sellers import add_seller
from tests.support.watching import Watching


@pytest.fixture
def shopify(box):
    return box.shopify


@pytest.fixture
def watch(world):
    """Starts a watcher of a seller's inventory, whose loops take their steps when the test says."""
    started = []

    def watch(seller):
        started.append(Watching(seller))
        started[-1].settle()
        for each in world.sellers.values():
            each.vendor.writes.clear()
        return started[-1]

    yield watch
    for each in started:
        each.close()


@pytest.fixture
def stores(world, shopify):
    """Two Snapcaster stores that have listed a Shopify shop with three of A, one of B and two of each of 30 others."""
    for sku, units in {"A": 3, "B": 1, **{f"C{number:02}": 2 for number in range(30)}}.items():
        shopify.add_variant(sku, units)
    world.clock.advance(hours=1)
    source = {"shopify": "shopify", "write_back": True, "watch": True}
    sellers = [add_seller(world, name, source) for name in ("shop", "other")]
    for seller in sellers:
        seller.sync()
    world.clock.advance(minutes=1)
    return sellers


@pytest.fixture
def shop(stores):
    return stores[0]


@pytest.fixture
def other(stores):
    return stores[1]
