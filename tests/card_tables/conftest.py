import pytest


@pytest.fixture(autouse=True)
def keeping_tables(world):
    world.keeps_tables = True


@pytest.fixture
def pool(world):
    """In its exports, A to C are the products with the TCGplayer SKUs 101 to 103."""
    seller = world.account("pool", "manapool")
    seller.details = {sku: {"tcgplayer_sku": number} for number, sku in enumerate("ABC", 101)}
    return seller
