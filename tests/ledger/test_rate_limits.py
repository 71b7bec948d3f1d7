import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from cardsync.errors import RetryLater
from cardsync.ledger.database import Ledger
from cardsync.ledger.rate_limits import RateLimit
from cardsync.pace import EVERYDAY, FOR_SALES, WHOLE_PACE
from cardsync_sandbox import Fault, Sandbox
from tests.support.world import cards

pytestmark = pytest.mark.both_databases

# Four real processes on one shared clock that runs this much faster than the wall's.
SPEED = 5
WORKER = f"""
import sys, time
from datetime import UTC, datetime
from cardsync.ledger.rate_limits import SharedRateLimiter
from cardsync.ledger.database import Ledger
from cardsync.settings.api import Api
from cardsync.transport.http import Endpoint
from cardsync.vendors.ps.client import PS

class Quick:
    def now(self):
        return datetime.fromtimestamp(1.8e9 + (time.time() - float(sys.argv[3])) * {SPEED}, UTC)
    def sleep(self, seconds):
        time.sleep(seconds / {SPEED})

rate_limiter = SharedRateLimiter(Ledger(sys.argv[1]), "mats", Quick())
client = PS(Endpoint(sys.argv[2], "sandbox-key"), Api(), Quick(), rate_limiter)
print(flush=True), input()
for _ in range(60):
    client.orders(None, None, None)
"""


def read(seller, times=1):
    with seller.job() as job:
        for _ in range(times):
            job.client.orders(None, None, None)


def statuses(seller):
    return {request.status for request in seller.vendor.requests}


def test_single_requests_do_not_keep_a_read_and_its_write_waiting():
    pace = RateLimit(sent=[6.0 * number for number in range(10)])
    now = 60.0
    while pace.take(now, per_minute=20, requests=2, share=EVERYDAY):
        now += 1
        pace.take(now, per_minute=20, requests=1, share=EVERYDAY)
        assert now < 75


def test_a_write_that_its_read_made_needless_leaves_its_room_to_the_next():
    pace = RateLimit(sent=[1.0] * 17)
    assert pace.take(2, per_minute=20, requests=2, share=WHOLE_PACE) == 0
    pace.give_back()
    assert pace.take(3, per_minute=20, requests=2, share=WHOLE_PACE) == 0
    assert pace.take(4, per_minute=20, requests=1, share=WHOLE_PACE) > 0


def test_sales_that_would_spend_the_whole_pace_at_once_get_another_turn_within_half_a_minute():
    pace = RateLimit()
    now = 1000
    while not (seconds := pace.take(now, per_minute=20, requests=2, share=FOR_SALES)):
        pass
    assert 30 < seconds < 31
    # A poll for orders, and then a read and its write.
    assert pace.take(now + seconds, per_minute=20, requests=1, share=FOR_SALES) == 0
    assert pace.take(now + seconds, per_minute=20, requests=2, share=FOR_SALES) == 0
    assert 30 < pace.take(now + seconds, per_minute=20, requests=2, share=FOR_SALES) < 31


def test_workers_share_60_requests_a_minute(mats, clock):
    started = clock.now()
    for _ in range(6):
        read(mats, 25)
    assert statuses(mats) == {200}
    assert timedelta(minutes=2) <= clock.now() - started < timedelta(minutes=2, seconds=5)


def test_the_headers_correct_the_budget_for_what_other_programs_spent(mats, world):
    read(world.account("another-program", "ps"), 55)
    read(mats, 20)
    assert statuses(mats) == {200}


@pytest.mark.parametrize("limit", [20, 200])
def test_the_headers_correct_the_limit_itself(mats, clock, limit):
    mats.vendor.requests_per_minute = limit
    read(mats, limit)
    assert clock.slept == []
    read(mats)
    assert (statuses(mats), len(clock.slept) > 0) == ({200}, True)


def test_one_workers_429_makes_every_worker_wait_but_only_for_that_budget(shop):
    shop.export(cards(3))
    first, second = shop.plan(), shop.plan()
    shop.vendor.inject(Fault("status", path="/listings/bulk", status=429, seconds=600))
    for plan in (first, second):
        with pytest.raises(RetryLater):
            shop.push(plan)
    assert len(shop.vendor.writes) == 1
    shop.reconcile()


@pytest.mark.services
def test_four_processes_use_nine_tenths_of_the_budget_with_no_429(ledger_url):
    Ledger.open(ledger_url).close()
    origin, arrivals = time.time(), []

    def now():
        return datetime.fromtimestamp(1.8e9 + (time.time() - origin) * SPEED, UTC)

    with Sandbox(now=now) as box:
        box.ps.inject(Fault("pass", times=None, then=lambda: arrivals.append(now())))
        command = [sys.executable, "-c", WORKER, ledger_url, box.ps.url, str(origin)]
        workers = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) for _ in range(4)
        ]
        for worker in workers:
            worker.stdout.readline()
        for worker in workers:
            worker.stdin.write(b"\n")
        assert [worker.communicate() and worker.returncode for worker in workers] == [0] * 4
    assert [request.status for request in box.ps.requests] == [200] * 240
    # Three whole budgets lie between a request and the 180th after it.
    assert (arrivals[180] - arrivals[0]).total_seconds() <= 3 * 60 / 0.9
