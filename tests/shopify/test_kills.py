"""Real processes, killed for real."""

import signal
from contextlib import suppress
from itertools import count, product

import pytest

from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError
from tests.shopify.sellers import start_writing_back
from tests.shopify.write_backs import adjustments_sent
from tests.support.worker import PROCESSES

pytestmark = pytest.mark.services


def finish(shop, shopify, settled):
    """Write back what is left. A person looks up in the shop's history each command that is too old to resend."""
    with suppress(CardsyncError):
        shop.write_back()
    for command in shop.table("commands", state="unknown"):
        happened = shopify.has_applied(command.key)
        settled.add((command.action, happened))
        shop.person.settle(command.command_id, happened=happened)
        if not happened and command.action == "write_back":
            shop.person.reissue(command.command_id)
    shop.write_back()


@pytest.mark.parametrize("hours", [0.1, 25])
def test_a_kill_on_either_side_of_any_request_or_commit_leaves_both_counts_right(shop, shopify, hours):
    """Each worker has a sale to take off and to reserve, and the reserve of the sale before it to release."""
    shopify.move("A", 997)
    shop.sync()
    settled = set()
    order = None
    for moment in count(1):
        if order:
            shop.vendor.ship(order)
        order = shop.vendor.sell({"A": 1})
        shop.read_orders()
        worker = start_writing_back(shop, die_at=("", moment))
        worker.join()
        shop.clock.advance(hours=hours)
        finish(shop, shopify, settled)
        assert shopify.available == {"A": 1000 - moment}
        assert shopify.reserved == {"A": 1}
        if worker.exitcode == 0:
            break
        assert worker.exitcode == -signal.SIGKILL
    assert settled == (set(product(["write_back", "reserve"], [True, False])) if hours == 25 else set())
    shop.sync()
    assert shop.listed == {"A": 1000 - moment}


@pytest.mark.both_databases
def test_two_workers_send_each_sale_once(shop, shopify):
    shopify.move("A", 37)
    shop.sync()
    for _ in range(20):
        shop.vendor.sell({"A": 1})
    shop.read_orders()
    cue, clock = PROCESSES.Barrier(2), SystemClock(shop.clock.now() - SystemClock().now())
    workers = [start_writing_back(shop, clock=clock, cue=cue) for _ in range(2)]
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert len(adjustments_sent(shopify)) == 20
    assert len(adjustments_sent(shopify, "reserved")) == 20
    assert shopify.available == {"A": 20}
