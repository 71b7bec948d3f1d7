import threading
from datetime import timedelta

import pytest

from cardsync.errors import RetryLater
from cardsync.ledger import leases
from cardsync.ledger.leases import Lease, LeaseLost

pytestmark = pytest.mark.both_databases


def test_a_killed_runs_lease_holds_the_next_up_for_under_a_minute_and_then_cannot_write(world, clock):
    started = clock.now()
    with Lease(world.ledger, "shop", "listings", clock) as stalled, Lease(world.ledger, "shop", "listings", clock):
        assert timedelta(seconds=30) < clock.now() - started < timedelta(minutes=1)
        with pytest.raises(LeaseLost):
            stalled.confirm()


def test_a_run_that_finds_the_lease_in_use_frees_its_worker(world, clock, monkeypatch):
    with Lease(world.ledger, "shop", "listings", clock) as busy:
        monkeypatch.setattr(clock, "sleep", lambda _: (clock.advance(seconds=10), busy.confirm()))
        with pytest.raises(RetryLater, match="Another run"), Lease(world.ledger, "shop", "listings", clock):
            pass


def test_a_lease_is_renewed_while_its_holder_waits_for_a_reply(world, clock, monkeypatch):
    monkeypatch.setattr(leases, "HEARTBEAT_SECONDS", 0.01)
    renewed = threading.Event()
    with Lease(world.ledger, "shop", "listings", clock) as lease:
        monkeypatch.setattr(lease, "confirm", renewed.set)
        assert renewed.wait(30)


def test_a_released_lease_and_other_leases_are_free_at_once(world, clock):
    for _ in range(2):
        with Lease(world.ledger, "shop", "listings", clock), Lease(world.ledger, "shop", "commands", clock):
            assert clock.slept == []
