from datetime import datetime

import pytest

from cardsync.alerts.stale import allowed_hours
from cardsync.settings.account import Account

TUESDAY_NIGHT = "2026-10-20T02:00:06Z"


@pytest.mark.parametrize(
    ("settings", "since", "hours"),
    [
        ({}, TUESDAY_NIGHT, 30),
        ({}, "2026-10-20T01:52:00Z", 31),
        ({}, "2026-10-20T01:30:00Z", 7),
        ({"schedule": "*/5 * * * *"}, TUESDAY_NIGHT, 1),
        ({"schedule": "0 2 * * 2"}, TUESDAY_NIGHT, 7 * 24 + 6),
        ({"schedule": "0 9-17 * * 1-5"}, "2026-10-23T17:00:30Z", 65),
        ({"timezone": "America/Toronto", "schedule": "0 3 * * *"}, "2026-10-31T07:00:06Z", 31),
        ({"schedules": {"sync_listings": "0 * * * *"}}, TUESDAY_NIGHT, 2),
        ({"schedules": {"reconcile_orders": "0 * * * *"}}, TUESDAY_NIGHT, 30),
        ({"schedules": {"sync_listings": {"assets": "export", "cron": None}}}, TUESDAY_NIGHT, 30),
        ({"schedule": "*/5 * * * *", "alerts": {"stale_hours": 30}}, TUESDAY_NIGHT, 30),
        ({"schedule": None}, TUESDAY_NIGHT, None),
        ({"schedules": {"sync_listings": None}, "alerts": {"stale_hours": 4}}, TUESDAY_NIGHT, 4),
    ],
)
def test_the_time_allowed_without_a_good_run_follows_the_syncs_schedule(settings, since, hours):
    account = Account(vendor="snapcaster", connection="shop", inventory={"path": "shop.csv"}, **settings)
    assert allowed_hours(account, datetime.fromisoformat(since)) == hours
