"""The watcher's worker is dead for 25 minutes, and a shop with four locations goes on selling."""

from dataclasses import replace

import pytest

from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS
from tests.model.life.timeline import HOUR, MINUTE

pytestmark = pytest.mark.services


def test_the_cards_that_sold_meanwhile_are_off_within_nine_seconds_of_its_return():
    with open_life(replace(SHOPS["small-shopify"], locations=4), seed=1) as life:
        markets = life.markets.values()
        sold = [card for card in life.books.cards if all(market.offer(card).quantity for market in markets)][:25]
        life.timeline.sleep(HOUR)
        life.prepare_for_an_event()
        [watcher] = life.scheduler.workers
        life.scheduler.kill(watcher, down_for=25 * MINUTE)

        life.trade.change_stock(dict.fromkeys(sold, -1), "counter", "sells at the counter")
        life.trade.snapcaster_sale()
        life.trade.manapool_sale()
        life.timeline.sleep(25 * MINUTE - 1)
        life.timeline.rouse(30)
        life.timeline.sleep(1 + 9)

        assert [card for card in sold for market in markets if market.offer(card).quantity] == []
