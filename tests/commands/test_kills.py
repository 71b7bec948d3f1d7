"""Real processes, really killed."""

import signal
import time

import pytest

from cardsync.clock import SystemClock
from cardsync_sandbox import Fault
from tests.support import worker

pytestmark = pytest.mark.both_databases


@pytest.fixture
def refund(shop):
    order = shop.vendor.sell({"A": 1}, force=True, price_cents=2000)
    return {"id": "rma-1", "action": "refund", "order_id": order, "amount": "5.00"}


@pytest.mark.parametrize(("moment", "applied"), [("before send", 0), ("awaiting the reply", 1), ("after send", 1)])
def test_a_killed_worker_leaves_exactly_one_refund(shop, refund, moment, applied):
    if moment == "awaiting the reply":
        shop.vendor.inject(Fault("pass", path="/refunds", then=lambda: process.kill()))
    process = worker.start(shop, "send", refund, die_at=(moment, 1))
    process.join()
    assert (process.exitcode, shop.states) == (-signal.SIGKILL, {"rma-1": "in_flight"})
    assert len(shop.vendor.refunds) == applied

    assert shop.send().counts == {"succeeded": 1}
    assert (len(shop.vendor.refunds), {request.key for request in shop.posts()}) == (1, {shop.command("rma-1").key})


def test_two_workers_racing_on_one_command_send_it_once(shop, refund):
    shop.vendor.inject(Fault("pass", path="/refunds", then=lambda: time.sleep(0.3)))
    cue = worker.PROCESSES.Barrier(2)
    racers = [worker.start(shop, "send", refund, clock=SystemClock(), cue=cue) for _ in range(2)]
    assert [racer.join() or racer.exitcode for racer in racers] == [0, 0]
    assert (len(shop.posts()), len(shop.vendor.refunds), shop.states) == (1, 1, {"rma-1": "succeeded"})
