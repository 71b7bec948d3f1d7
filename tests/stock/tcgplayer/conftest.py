import pytest

from tests.stock.tcgplayer.routine import confirm, make
from tests.support.tcgplayer import Tcgplayer


@pytest.fixture
def tcgplayer(shop, pool):
    for seller in shop, pool:
        seller.settings["pricing"] = {"exchange_rate": 1}
    tcgplayer = Tcgplayer(shop, {"1": 5, "2": 5, "3": 1})
    tcgplayer.export()
    shop.sync()
    pool.sync()
    shop.clock.sleep(60)
    return tcgplayer


@pytest.fixture
def morning(tcgplayer, shop, pool):
    def morning(but=()):
        tcgplayer.export(but)
        shop.reconcile()
        pool.reconcile()
        file = make(shop)
        if file and file.row_count:
            tcgplayer.take(file.content)
            confirm(shop, file)
        return file

    return morning
