"""Cards sell faster than Mana Pool's 20 requests a minute can take them off one by one."""

from dataclasses import replace

import pytest

from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS
from tests.model.life.timeline import HOUR, MINUTE

pytestmark = pytest.mark.services


def test_no_sale_waits_for_much_more_than_half_a_minute():
    with open_life(replace(SHOPS["large-shopify"], cards=100), seed=1) as life:
        pool = life.markets["manapool"]
        with_copies_to_spare = [card for card in life.books.cards if pool.offer(card).quantity > 1]
        life.timeline.sleep(HOUR)
        life.prepare_for_an_event()
        life.timeline.rouse(3 * MINUTE)

        for card in with_copies_to_spare[:16]:
            life.trade.change_stock({card: -1}, "counter", "sells at the counter")
            life.timeline.sleep(2)
        life.timeline.sleep(2 * MINUTE)

        seconds = life.judges.exposure.seconds
        assert len(seconds) == 2 * 16
        assert 6 < max(seconds) < 35
        assert life.judges.exposure.faults == []
