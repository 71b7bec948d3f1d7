"""What one run left behind under a clock that was 30 days ahead holds up no later run."""

from datetime import timedelta

import pytest

from cardsync.ledger.leases import Lease
from cardsync.ledger.rate_limits import SharedRateLimiter
from cardsync.maintenance.catalog import sync_catalog
from tests.support.clock import FakeClock

pytestmark = pytest.mark.both_databases


def ahead(clock):
    return FakeClock(clock.now() + timedelta(days=30))


def test_its_lease_is_taken_over_at_once(world, clock):
    with Lease(world.ledger, "shop", "listings", ahead(clock)), Lease(world.ledger, "shop", "listings", clock):
        assert clock.slept == []


def test_its_requests_and_pauses_do_not_count_against_the_rate_limit(world, clock):
    fast = SharedRateLimiter(world.ledger, "shop", ahead(clock))
    fast.take("all", 1)
    fast.pause("all", 10)
    assert SharedRateLimiter(world.ledger, "shop", clock).take("all", 1) == 0


def test_its_read_of_the_catalog_does_not_put_off_the_next(packs, clock):
    with packs.job() as job:
        stored = sync_catalog(job)
        job.stores.accounts.update(catalog_read_at=ahead(clock).now())
        assert stored
        assert sync_catalog(job) == stored
