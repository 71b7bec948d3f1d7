from pathlib import Path

import pytest

from cardsync.reconcile.cards import describe_order_lines
from cardsync_sandbox import Fault

pytestmark = pytest.mark.both_databases

QUERIES = sorted((Path(__file__).parents[2] / "include" / "sql").glob("*.sql"))


def rows_of(world, name):
    [query] = (each for each in QUERIES if each.stem == name)
    with world.ledger.read() as db:
        return db.exec_driver_sql(query.read_text()).all()


@pytest.mark.services
def test_net_sales_are_after_fees_and_refunds(world):
    pool = world.account("pool", "manapool")
    pool.details = {"A": {"tcgplayer_sku": 101}}
    pool.night({"A": (5, "10.00")})
    kept, refunded = (pool.vendor.sell({"101": units}) for units in (2, 1))
    pool.vendor.refund(refunded)
    pool.reconcile()
    paid, given_back = (pool.vendor.orders[each]["payment"] for each in (kept, refunded))

    [marketplace] = rows_of(world, "sales_by_marketplace")
    assert marketplace.gross_cents == paid["total_cents"] + given_back["total_cents"]
    assert marketplace.refunded_cents == given_back["total_cents"]
    assert marketplace.fee_cents == paid["fee_cents"]
    assert marketplace.net_cents == paid["net_cents"]
    assert [day.net_cents for day in rows_of(world, "sales_by_day")] == [paid["net_cents"]]
    assert [order.net_cents for order in pool.table("orders", order_id=refunded)] == [0]


@pytest.mark.services
def test_dead_stock_begins_with_the_card_that_has_lain_longest(shop, world):
    world.keeps_tables = True
    shop.night({"SELLS": 3, "LIES": 1})
    shop.night({"SELLS": 3, "LIES": 1, "NEW": 1})
    shop.night({"SELLS": 2, "LIES": 1, "NEW": 1})
    assert [row.sku for row in rows_of(world, "dead_stock")] == ["LIES", "NEW", "SELLS"]


def test_each_example_query_finds_its_rows(shop, world):
    world.keeps_tables = True
    shop.night({"A": 2})
    order = shop.vendor.sell({"A": 3}, force=True)
    shop.night({"A": 2, "B": 1})
    shop.vendor.inject(Fault("drop_after", path="/refunds", times=5))
    shop.send({"id": "r", "action": "refund", "order_id": order, "amount": "1"})
    shop.reconcile()
    with shop.job() as job:
        describe_order_lines(job)
    with world.ledger.read() as db:
        found = {query.stem: len(db.exec_driver_sql(query.read_text()).all()) for query in QUERIES}
    assert found == {
        "changed_findings": 1,
        "dead_stock": 1,
        "listed_where": 2,
        "sales_by_marketplace": 1,
        "pick_list": 1,
        "sales_by_card": 1,
        "best_sellers": 1,
        "held_sales": 1,
        "open_findings": 1,
        "sales_by_day": 1,
        "unsettled_commands": 5,
    }
