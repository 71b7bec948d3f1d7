"""Staff count the shelf of a watched shop, and Mana Pool allows only 20 requests a minute."""

from dataclasses import replace

import pytest

from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS
from tests.model.life.timeline import HOUR

pytestmark = pytest.mark.services


def test_a_count_leaves_room_in_the_pace_for_a_sale_and_is_still_sent():
    with open_life(replace(SHOPS["large-shopify"], cards=400), seed=1) as life:
        pool = life.markets["manapool"]
        sold, *counted = [card for card in life.books.cards if pool.offer(card).quantity]
        left = {card: pool.offer(card).quantity - 1 for card in [sold, *counted]}
        life.timeline.sleep(HOUR)
        life.prepare_for_an_event()

        life.trade.change_stock(dict.fromkeys(counted, -1), "shelf", "counted")
        life.timeline.rouse(240)
        life.timeline.sleep(20)
        life.trade.change_stock({sold: -1}, "counter", "sells at the counter")
        life.timeline.sleep(6)
        assert pool.offer(sold).quantity == left[sold]

        life.timeline.sleep(180)
        assert {card: pool.offer(card).quantity for card in left} == left


def test_a_large_basket_at_a_busy_counter_is_not_taken_for_a_count():
    with open_life(SHOPS["small-shopify"], seed=1) as life:
        pool = life.markets["manapool"]
        on_sale = [card for card in life.books.cards if pool.offer(card).quantity]
        singles = on_sale[:10]
        basket = on_sale[10:30]
        life.timeline.sleep(HOUR)
        life.prepare_for_an_event()
        life.timeline.rouse(120)

        # These use up the half of the pace that a count may take.
        for card in singles:
            life.trade.change_stock({card: -1}, "counter", "sells at the counter")
            life.timeline.sleep(3)
        life.trade.change_stock(dict.fromkeys(basket, -1), "counter", "sells at the counter")
        life.timeline.sleep(6)
        assert [card for card in basket if pool.offer(card).quantity] == []
