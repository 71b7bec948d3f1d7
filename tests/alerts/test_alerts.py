from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from cardsync.alerts.due import send_due
from cardsync.alerts.outage import LedgerOutage
from cardsync.alerts.runs import end_failures, last_good_run, record_run
from cardsync.clock import SystemClock
from cardsync.errors import TemporaryError
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.runs import RunStatus
from tests.web.visit import Visit

pytestmark = pytest.mark.both_databases

FAILED = "cardsync: shop_sync_listings failed"
WORKS_AGAIN = "cardsync: shop_sync_listings works again"
NO_GOOD_RUN = "cardsync: no good run of shop_sync_listings for over 30 hours"


def alerts(shop):
    return shop.world.alerts()


def subjects(shop):
    """Those of the alerts that are sent at once."""
    return [alert.subject for alert in alerts(shop) if "for you" not in alert.subject]


def record(shop, status, message="", run_id=None, **details):
    shop.clock.advance(minutes=5)
    now = shop.clock.now()
    record_run(shop.world.ledger, "shop", "sync_listings", run_id or f"{now}", status, message, now, **details)


def run(shop, status, message="", **details):
    """Record a run five minutes after the last, and return the subjects of the alerts that follow."""
    record(shop, status, message, **details)
    return subjects(shop)


def succeed(shop, task_id):
    end_failures(shop.world.ledger, "shop", "sync_listings", lambda task: task.task_id == task_id)


def set_findings(shop, kind, *subjects, detail="It is waiting."):
    found = [Finding(kind, subject, detail) for subject in subjects]
    Stores(shop.world.ledger, "shop").findings.replace([kind], found, shop.clock.now())


def test_each_cause_is_told_once_with_what_to_do(shop):
    shop.night({"A": 1})
    order = shop.vendor.sell({"A": 2}, force=True)
    shop.reconcile()
    record(shop, RunStatus.FAILED, "The export is missing.")
    failed, oversold = alerts(shop)
    assert "The export is missing" in failed.body
    assert "trigger shop_sync_listings again" in failed.body
    assert "http://page/accounts/shop/findings?kind=oversold" in oversold.body
    assert f"Order {order}, 'A'" in oversold.body
    assert alerts(shop) == []


@pytest.mark.parametrize(
    ("vendor", "remedy"),
    [
        ("snapcaster", "open the order on the cardsync page and cancel or refund it."),
        ("manapool", "cancel or refund the order on Mana Pool's own site"),
    ],
)
def test_the_advice_for_an_oversold_order_is_what_its_vendor_allows(world, vendor, remedy):
    shop = world.account("shop", vendor)
    set_findings(shop, Kind.OVERSOLD, "o-1")
    [alert] = alerts(shop)
    assert remedy in alert.body
    assert remedy in Visit(world).of(shop).get("/").text


def test_an_hour_of_failures_is_one_alert_and_the_recovery_another(shop):
    for _outage in range(2):
        heard = [subject for n in range(12) for subject in run(shop, RunStatus.FAILED, f"Attempt {n} got no reply.")]
        assert heard == [FAILED]
        assert run(shop, RunStatus.GOOD) == [WORKS_AGAIN]
        assert run(shop, RunStatus.GOOD) == []


def test_a_new_kind_of_failure_is_told_and_a_return_to_the_first_kind_is_not(shop):
    heard = [run(shop, RunStatus.FAILED, f"The {cause}.", cause=cause) for cause in ("outage", "key", "outage", "key")]
    assert heard == [[FAILED], [FAILED], [], []]
    assert run(shop, RunStatus.GOOD) == [WORKS_AGAIN]


def test_two_tasks_that_fail_in_one_run_are_one_alert(shop):
    run(shop, RunStatus.FAILED, run_id="r", task_id="record", cause="in record")
    assert run(shop, RunStatus.FAILED, run_id="r", task_id="send", cause="in send") == []


def test_a_teams_own_dag_is_named_by_its_real_id(shop):
    run_of_it = (shop.world.ledger, "shop", "team", "night")
    record_run(*run_of_it, RunStatus.FAILED, "No export.", shop.clock.now(), dag_id="team")
    [alert] = alerts(shop)
    assert alert.subject == "cardsync: team (shop) failed"
    assert "trigger team again" in alert.body
    record_run(*run_of_it, RunStatus.GOOD, "", shop.clock.now(), dag_id="team")
    assert subjects(shop) == ["cardsync: team (shop) works again"]


def test_an_idle_run_is_no_recovery(shop):
    run(shop, RunStatus.FAILED)
    assert run(shop, RunStatus.IDLE) == []
    assert run(shop, RunStatus.FAILED) == []


def test_a_good_task_beside_a_failing_one_is_no_recovery(shop):
    good = {"status": RunStatus.GOOD, "task_id": "review", "independent": ["write"]}
    assert run(shop, RunStatus.FAILED, run_id="1", task_id="write") == [FAILED]
    assert run(shop, run_id="1", **good) == []
    assert shop.table("runs", run_id="1")[0].state == "failed"
    assert run(shop, run_id="2", **good) == []
    succeed(shop, "write")
    assert subjects(shop) == [WORKS_AGAIN]


def test_an_early_task_that_works_again_is_no_recovery(shop):
    run(shop, RunStatus.FAILED, task_id="extract")
    succeed(shop, "extract")
    assert subjects(shop) == []


def test_a_good_run_under_a_fast_clock_masks_no_later_failure_or_silence(shop, clock):
    clock.advance(days=30)
    run(shop, RunStatus.GOOD)
    clock.advance(days=-30)
    assert last_good_run(shop.world.ledger, "shop", shop.account, clock.now()) is None
    assert run(shop, RunStatus.FAILED) == [FAILED]
    assert max(shop.table("runs"), key=lambda row: row.finished_at).state == "failed"
    clock.advance(hours=31)
    assert subjects(shop) == [NO_GOOD_RUN]


def test_a_failure_under_a_fast_clock_masks_no_recovery(shop, clock):
    clock.advance(days=30)
    run(shop, RunStatus.FAILED)
    clock.advance(days=-30)
    assert run(shop, RunStatus.GOOD) == [WORKS_AGAIN]
    clock.advance(days=30)
    assert FAILED not in subjects(shop)


def test_no_good_sync_is_told_once_and_a_dry_run_does_not_count(shop, clock):
    record(shop, RunStatus.GOOD)
    heard = []
    for hours in (29, 2, 3, 24):
        clock.advance(hours=hours)
        heard.append(run(shop, RunStatus.IDLE))
    assert heard == [[], [NO_GOOD_RUN], [], []]


def test_a_week_of_failed_nights_is_one_alert(shop, clock):
    record(shop, RunStatus.GOOD)
    heard = []
    for _night in range(7):
        clock.advance(days=1)
        heard += run(shop, RunStatus.FAILED)
    assert heard == [FAILED]


def test_an_alert_that_could_not_be_delivered_comes_up_again(shop):
    def down(recipients, alert):
        raise TemporaryError("It reached nobody.")

    record(shop, RunStatus.BLOCKED, "Too many removals.")
    with pytest.raises(TemporaryError):
        send_due(shop.world.ledger, shop.world.config, shop.clock, down)
    assert subjects(shop) == ["cardsync: the guard stopped shop_sync_listings"]


def test_two_tasks_that_finish_at_once_send_one_alert(shop):
    heard, overlapped = [], Event()

    def slow_mail_server(recipients, alert):
        heard.append(alert.subject)
        if len(heard) > 1:
            overlapped.set()
        overlapped.wait(0.4)

    def finish(_):
        send_due(shop.world.ledger, shop.world.config, SystemClock(), slow_mail_server)

    record(shop, RunStatus.FAILED)
    with ThreadPoolExecutor(2) as tasks:
        list(tasks.map(finish, range(2)))
    assert heard == [FAILED]


def test_workers_that_share_only_the_storage_report_a_ledger_outage_and_its_end_once(shop, world, tmp_path):
    heard = []
    places = [[world.files, Files(tmp_path / name)] for name in "abc"]
    workers = [LedgerOutage(its, world.config, lambda _, alert: heard.append(alert.subject)) for its in places]
    for outage in workers[:2]:
        outage.report("The ledger is down.")
    assert heard == ["cardsync: the ledger can't be used"]
    workers[2].end()
    workers[0].end()
    assert heard[1:] == ["cardsync: the ledger works again"]


def test_a_ledger_outage_is_reported_once_though_the_storage_is_down_too(shop, world, tmp_path):
    class Unreachable:
        def __truediv__(self, name):
            raise RuntimeError("The object store has no credentials.")

    heard = []
    outage = LedgerOutage([Files(Unreachable()), Files(tmp_path)], world.config, lambda _, alert: heard.append(alert))
    for _run in range(2):
        outage.report("The ledger is down.")
    assert len(heard) == 1
