from datetime import timedelta

import pytest

from cardsync.maintenance.prune import prune
from cardsync.transport.loop import RetriesExhausted
from cardsync_sandbox import Fault

pytestmark = pytest.mark.both_databases


def test_old_files_and_logs_go_but_keys_unsettled_commands_and_the_baseline_stay(shop, world, clock):
    for quantity in (1, 2, 3):
        shop.night({"A": quantity, "BAD": "x"})
    shop.vendor.inject(Fault("drop_after", path="/bulk", times=5), Fault("drop_after", path="/test", skip=1, times=5))
    with pytest.raises(RetriesExhausted):
        shop.night({"A": 4})
    shop.send({"id": "done", "action": "test_webhook"}, {"id": "open", "action": "test_webhook"})
    commands = shop.table("commands")

    assert prune(world.ledger, world.files, "shop", timedelta(days=90), clock.now())["plans"] == 0
    clock.advance(days=100)
    removed = prune(world.ledger, world.files, "shop", timedelta(days=90), clock.now())

    assert (removed["plans"], removed["snapshots"], removed["attempts"]) == (3, 3, 1)
    assert [len(world.files.names(f"shop/{folder}")) for folder in ("snapshots", "plans", "baselines")] == [1, 1, 1]
    assert (shop.table("commands"), len(shop.table("attempts"))) == (commands, 5)
    shop.settings["listings"] = {"audit_days": 1000}
    shop.vendor.requests.clear()
    shop.night({"A": 3})
    assert shop.listed == {"A": 3}
    assert "/listings" not in {request.path for request in shop.vendor.requests}
