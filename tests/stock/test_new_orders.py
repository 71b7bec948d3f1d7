"""The orders that are followed in SQL get the holds that the rule for every order would give them."""

from itertools import product

import pytest

from cardsync.ledger.stores.new_orders import NewOrderStore
from cardsync.reconcile.run import read_orders
from cardsync.stock.tracking import follow_orders, update_holds

LINES = [{"A": 2, "B": 1}, {"A": 3}]
FATES = [(), ("ship",), ("cancel",), ("refund",), ("refund", "ship"), ("ship", "refund")]


def place_every_kind_of_order(shop):
    for units, fate in product(LINES, FATES):
        order = shop.vendor.sell(units, price_cents=200, force=True)
        for step in fate:
            shop.clock.sleep(1)
            if step == "refund":
                shop.vendor.refund(order, 200)
                # A refund counts as one from before shipping only if a read has seen it then.
                with shop.job() as job:
                    read_orders(job)
            else:
                getattr(shop.vendor, step)(order)


def stored(job, order_ids):
    return job.stores.stock.of_orders(order_ids), job.stores.stock.waiting_units([job.name])


@pytest.mark.both_databases
def test_sql_and_the_rule_agree_on_every_kind_of_order(shop):
    place_every_kind_of_order(shop)
    shop.clock.advance(days=5)
    place_every_kind_of_order(shop)
    shop.clock.advance(hours=1)
    shop.export({"A": 99, "B": 99})
    with shop.job() as job:
        read_orders(job)
        tracked_from = shop.clock.now()
        job.stores.accounts.update(tracked_from=tracked_from)
    shop.clock.advance(hours=1)
    place_every_kind_of_order(shop)

    with shop.job() as job:
        read_orders(job)
        ids = list(shop.orders)
        with job.stores.stock.transaction() as db:
            follow_orders(job.stores, job.files, job.account, job.stores.orders.with_lines(ids), shop.clock.now())
            by_the_rule = stored(job, ids)
            db.rollback()
        assert len(NewOrderStore(job.ledger, job.name).plain_sales(ids, tracked_from, [])) == 6
        update_holds(job)
        assert stored(job, ids) == by_the_rule
