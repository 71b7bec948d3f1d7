"""`cardsync_stock` is the last accepted export."""

from datetime import timedelta

import pytest

from cardsync.errors import GuardTripped
from cardsync.ledger import tables
from cardsync.maintenance.prune import prune
from tests.card_tables.reading import causes, mark_every_row, stock, written_since_the_marking
from tests.support.world import cards

pytestmark = pytest.mark.both_databases


def test_it_has_each_row_of_the_export_and_what_is_held(shop, world):
    shop.details = {"A": {"set": "Alpha", "condition": "NM"}}
    shop.night({"A": (3, "2.50"), "B": 0})
    shop.vendor.sell({"A": 1})
    shop.reconcile()
    assert stock(world) == {"A": 3, "B": 0}
    assert stock(world, "held") == {"A": 1, "B": 0}
    assert stock(world, "price_cents")["A"] == 250
    assert stock(world, "name") == {"A": "Card A", "B": "Card B"}
    assert stock(world, "set_name") == {"A": "Alpha", "B": None}


@pytest.mark.services
@pytest.mark.parametrize("was_upgraded", [False, True])
def test_it_dates_a_cards_first_copy_and_its_last_fall(shop, world, was_upgraded):
    world.keeps_tables = not was_upgraded
    nights = []
    for counts in ({"A": 3, "B": 0, "C": 1}, {"A": 2, "B": 0, "C": 1}, {"A": 5, "B": 1, "C": 1}):
        shop.night(counts)
        nights.append(max(row.taken_at for row in shop.table("snapshots")))
    world.keeps_tables = True
    shop.night({"A": 5, "B": 1, "C": 1})
    assert stock(world, "first_stocked_at") == {"A": nights[0], "B": nights[2], "C": nights[0]}
    assert stock(world, "last_fell_at") == {"A": nights[1], "B": None, "C": None}


@pytest.mark.services
def test_a_card_that_has_left_the_export_stays_at_0_until_it_is_pruned(shop, world, clock):
    shop.night({"A": 1, "B": 1})
    shop.night({"A": 1})
    prune(world.ledger, world.files, "shop", timedelta(days=30), clock.now())
    assert stock(world) == {"A": 1, "B": 0}
    assert stock(world, "name")["B"] == "Card B"
    assert stock(world, "last_fell_at")["B"] is not None

    clock.advance(days=31)
    prune(world.ledger, world.files, "shop", timedelta(days=30), clock.now())
    assert stock(world) == {"A": 1}


@pytest.mark.services
def test_neither_an_export_that_the_guard_stopped_nor_a_preview_is_stock(shop, world):
    shop.night(cards(200))
    shop.night(cards(201), dry_run=True)
    with pytest.raises(GuardTripped):
        shop.night(cards(20))
    assert stock(world) == dict.fromkeys(cards(200), 1)
    assert causes(shop) == {}


@pytest.mark.services
def test_a_run_writes_only_the_rows_that_changed(shop, world):
    shop.night(cards(2500))
    assert len(stock(world)) == 2500
    mark_every_row(world)
    shop.night(cards(2500) | {"C00007": (2, "2.00"), "C01500": (1, "2.10"), "NEW": 1, "C00009": (1, "ask")})
    assert written_since_the_marking(world) == {"C00007", "C01500", "NEW", "C00009"}


@pytest.mark.services
def test_no_plan_goes_by_the_tables(shop, world):
    shop.night({"A": 3, "B": 1})
    with world.ledger.write("test") as db:
        db.execute(tables.stock.update().values(quantity=9))
        db.execute(tables.listings.delete())
    shop.night({"A": 3, "B": 1})
    assert shop.sent == []
