"""Close calls between a sale and the till's booking of it."""

from functools import partial

import pytest

pytestmark = pytest.mark.services


@pytest.mark.parametrize("watched", [False, True], ids=["synced", "watched"])
def test_the_export_stops_and_a_cancelled_card_sells_at_the_counter(listings, watched):
    with listings() as story:
        look = partial(story.watch, 65, 2.5) if watched else partial(story.run, story.pool, "sync")
        order = story.sell(story.shop, "a", 3)
        look()
        story.the_clock_jumps(hours=72)
        story.shop.vendor.cancel(order)
        story.shelf.cards["a"] = 0
        look()
        story.check_listings(story.pool)
