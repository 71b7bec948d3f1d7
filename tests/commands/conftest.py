import pytest


@pytest.fixture
def order(shop):
    return shop.vendor.sell({"A": 1}, force=True, price_cents=1000)
