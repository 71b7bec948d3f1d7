import pytest

from cardsync.cli.local.home import Connection
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services

OWN_DAG = """
from datetime import UTC, datetime
from airflow.sdk import DAG, task
from cardsync.provider.hooks import SnapcasterHook
from cardsync.provider.operators.commands import CommandOperator

with DAG("own"):
    refund = {"id": "rma-1", "action": "refund", "order_id": "{{ dag_run.conf.order }}", "amount": "1.00"}

    @task
    def by_hook():
        hook, now = SnapcasterHook(account="shop"), datetime.now(UTC)
        statuses = [hook.put_listing(sku, price_cents=150, quantity=2, as_of=now, name="Opt") for sku in "AB"]
        calls = [hook.order_call("rma-2", "o-1", "refunds", {"amountCents": 7}) for _ in range(2)]
        return [*statuses, hook.delete_listing("B", as_of=datetime.now(UTC)), calls[0] == calls[1]]

    CommandOperator(task_id="refund", account="shop", command=refund) >> by_hook()
"""

HOOK_CALLS_DAG = """
from datetime import UTC, datetime
from airflow.sdk import DAG, task
from cardsync.provider.hooks import SnapcasterHook

with DAG("hook_calls"):
    hook = SnapcasterHook(account="shop")

    @task
    def refund():
        hook.send_command({"id": "rma-1", "action": "refund", "order_id": "o-1", "amount": "1.00"})

    @task
    def put():
        hook.put_listing("A", price_cents=150, quantity=2, as_of=datetime.now(UTC))

    @task
    def read():
        with hook.job() as job:
            return job.client.order("o-1").status

    @task
    def write():
        with hook.job() as job:
            job.client.delete_listing("A", datetime.now(UTC))

    refund(), put(), read(), write()
"""

NOTIFIER = """
from pathlib import Path
from airflow.sdk import BaseNotifier

class ToFile(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, path, text):
        super().__init__()
        self.path, self.text = path, text

    def notify(self, context):
        with Path(self.path).open("a") as file:
            file.write(self.text)
"""


def test_commands_from_the_form_go_out_once_and_bad_or_unknown_ones_turn_the_run_red(cli):
    vendor, plugins = cli.box.snapcaster, cli.home.folder / "plugins"
    plugins.mkdir(exist_ok=True)
    (plugins / "to_file.py").write_text(NOTIFIER)
    arguments = {"path": str(cli.folder / "alert.txt"), "text": "{{ subject }}\n{{ body }}"}
    cli.accounts["shop"]["alerts"] = {"notifiers": [{"use": "to_file.ToFile", "arguments": arguments}]}
    order = vendor.sell({"A": 1}, force=True, price_cents=900)
    refund = {"id": "{{ 7 * 7 }}", "action": "refund", "order_id": order, "amount": "5.00", "reason": "{{ run_id }}"}
    vendor.inject(Fault("status_after", path="/refunds", status=200))

    run = cli.test("shop_send_commands", commands=[{"id": "bad", "action": "refund"}, refund])
    assert (run.ok, run.tries["report"]) == (False, ("failed", 1))
    assert "row 1 ('bad') was refused: `order_id` is required; `amount` is required" in run.log
    [sent] = [request for request in vendor.requests if request.method == "POST"]
    assert (run.xcom["record"]["keys"], sent.body["reason"]) == ({"{{ 7 * 7 }}": sent.key}, "{{ run_id }}")
    assert "refund '{{ 7 * 7 }}' is unknown" in (cli.folder / "alert.txt").read_text()

    run = cli.test("shop_send_commands")
    assert (run.ok, run.xcom["report"], len(vendor.refunds)) == (True, {"succeeded": 1}, 1)

    run = cli.test("shop_reconcile_orders")
    assert run.ok
    # The order is older than the account, so a person must say whether the till has it.
    assert run.xcom["review"] == {"already_open": 1}
    assert run.tries["write_adjustments"] == ("skipped", 1)


def test_a_failed_command_that_is_typed_in_again_turns_the_run_red_with_the_reason(cli):
    commands = [{"id": "rma-1", "action": "refund", "order_id": "o-404", "amount": "5.00"}]
    cli.test("shop_send_commands", commands=commands)
    run = cli.test("shop_send_commands", commands=commands)
    assert run.tries["report"] == ("failed", 1)
    assert "refund 'rma-1' failed. Not sent: Snapcaster has no order 'o-404'." in run.log


def test_no_run_is_queued_for_a_deferred_command_while_a_scheduled_run_comes_first(cli):
    cli.accounts["shop"] |= {"schedule": "0 * * * *", "timezone": "America/Toronto"}
    cli.box.snapcaster.inject(Fault("status", method="POST", status=429, seconds=7200))
    run = cli.test("shop_send_commands", commands=[{"id": "ping", "action": "test_webhook"}])
    assert run.xcom["report"] == {"deferred": 1}
    assert run.tries["resume_later"][0] == "skipped"


def test_the_operator_and_the_hook_work_in_a_dag_of_ones_own(cli):
    vendor = cli.box.snapcaster
    (cli.home.folder / "dags" / "own.py").write_text(OWN_DAG)
    order = vendor.sell({"C": 1}, force=True, price_cents=900)
    assert cli.test("own", order=order, dry_run=True).tries["refund"][0] == "skipped"
    assert vendor.refunds == []
    run = cli.test("own", order=order)
    assert (run.ok, run.xcom["by_hook"]) == (True, ["applied", "applied", "applied", True])
    assert (list(vendor.listings), [refund["amountCents"] for refund in vendor.refunds]) == (["A"], [100, 7])


def test_in_a_dry_run_the_hook_reads_and_neither_sends_nor_records(cli):
    vendor, file = cli.box.snapcaster, cli.home.folder / "dags" / "hook_calls.py"
    file.write_text(HOOK_CALLS_DAG)
    vendor.sell({"C": 1}, force=True, price_cents=900)
    run = cli.test("hook_calls", dry_run=True)
    file.unlink()
    states = {task: state for task, (state, _) in run.tries.items()}
    assert states == {"refund": "skipped", "put": "skipped", "read": "success", "write": "skipped"}
    assert run.xcom["read"] == "paid"
    assert cli.test("shop_send_commands").ok
    assert {request.method for request in vendor.requests} == {"GET"}


def test_a_repointed_connection_stops_until_maintenance_resets_the_account(cli):
    assert cli.test("shop_reconcile_orders", since="2026-01-01T00:00:00Z").ok
    live = cli.box.add("snapcaster", "live")
    cli.connections["shop"] = Connection("http", live.url, live.api_key)
    assert '{"reset": "shop"}' in cli.test("shop_reconcile_orders").log
    run = cli.test("cardsync_maintenance", reset="shop")
    assert run.tries.pop("close")[0] == "skipped"
    assert {state for state, _ in run.tries.values()} == {"success"}
    assert cli.test("shop_reconcile_orders").ok
