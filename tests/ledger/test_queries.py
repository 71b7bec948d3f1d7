import itertools
from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from cardsync.ledger.stores import Stores
from cardsync.order import Order
from tests.support.world import World, cards

pytestmark = pytest.mark.both_databases


def order(order_id, at=datetime(2026, 3, 1, tzinfo=UTC)):
    return Order(order_id, "paid", "CAD", 100, 0, at, at, None, None, None, None, None, [("A", 1, 100)])


def test_any_number_of_ids_can_be_looked_up_at_once_and_each_stays_text(world):
    odd = ["007", "7", 'a"b', "it's", "back\\slash", "{x,y}", "NULL", "é 漢", "%"]
    store = Stores(world.ledger, "shop").orders
    store.save([order(each) for each in [*odd, "7.0", "other"]], replacing=[])

    found = store.with_lines([*odd, *(f"absent-{number}" for number in range(70_000))])

    assert sorted(each.order_id for each in found) == sorted(odd)
    assert all(each.lines == [("A", 1, 100)] for each in found)


@pytest.mark.parametrize("microsecond", [0, 120])
def test_a_time_comes_back_as_the_same_instant_in_utc(world, microsecond):
    store = Stores(world.ledger, "shop").orders
    store.save([order("o", datetime(2026, 3, 1, 23, 30, 0, microsecond, timezone(timedelta(hours=-5))))], replacing=[])

    stored = store.find("o").created_at

    assert stored == datetime(2026, 3, 2, 4, 30, 0, microsecond, UTC)
    assert stored.utcoffset() == timedelta(0)


def test_sales_that_were_booked_long_ago_give_a_sync_no_more_to_read(box, clock, tmp_path):
    """The work is counted in tens of SQLite's steps. Looking once at each of the 2,000 sales would add 200 or more."""

    def steps_of_a_sync():
        clock.advance(days=40)
        shop.night(cards(20, quantity=next(quantities)), full_resync=True)
        shop.vendor.sell({"C00000": 1})
        steps.clear()
        shop.night(cards(20, quantity=next(quantities)))
        return len(steps)

    steps, quantities = [], itertools.count(500)
    with World(box, clock, f"sqlite:///{tmp_path}/ledger.db", tmp_path) as world:
        sa.event.listen(world.ledger.engine, "checkout", lambda db, *_: db.set_progress_handler(count(steps), 10))
        shop = world.account("shop", "snapcaster")
        at_first = steps_of_a_sync()
        for _ in range(100):
            shop.vendor.ship(shop.vendor.sell(dict.fromkeys(cards(20), 1)))
        clock.advance(hours=2)
        shop.reconcile()
        shop.confirm()
        shop.night(cards(20, quantity=next(quantities)))

        assert steps_of_a_sync() < at_first + 200


def count(steps):
    return lambda: steps.append(1)
