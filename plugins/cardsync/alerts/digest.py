"""The day's one message about everything that waits for a person and can wait for a day."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from cardsync.alerts.message import Alert, shortened, view_of
from cardsync.alerts.runs import main_workflow
from cardsync.alerts.stale import counted_on, has_missed_a_run
from cardsync.alerts.troubles import TOLD_AT_ONCE, Standing, Trouble
from cardsync.commands.outcome import describe
from cardsync.ledger.stores.commands import WRITE_BACK, State
from cardsync.ledger.stores.findings import Kind

_FIRST_HOUR = 8
_EXAMPLES = 3
_LONGEST_EXAMPLE = 500
# How old a command in each state must be to need a person.
_PATIENCE = {
    # A worker was killed as it sent it. The task's retry, or the next watcher, finds out what became of it.
    State.UNKNOWN: timedelta(hours=1),
    State.FAILED: None,
    # Any schedule would have sent it by then.
    State.PENDING: timedelta(hours=25),
}


@dataclass(frozen=True)
class Waiting:
    """Things of one kind that wait on one account."""

    account: str
    title: str
    lines: Sequence[str]
    view: str


def is_time_for_a_digest(last_sent_at: datetime | None, now: datetime, zone: tzinfo) -> bool:
    """A day has at most one, and it doesn't come at night."""
    local = now.astimezone(zone)
    has_had_one = last_sent_at is not None and last_sent_at.astimezone(zone).date() == local.date()
    return local.hour >= _FIRST_HOUR and not has_had_one


def waiting_on(standing: Standing, reminders: Sequence[Trouble]) -> list[Waiting]:
    """:param reminders: The account's troubles that had their own alert on an earlier day."""
    waiting = _reminders(standing.name, reminders)
    if standing.account:
        for find in (_watcher, _idle_dags, _commands, _findings, _unreadable_rows):
            waiting += find(standing)
    return waiting


def digest(waiting: Sequence[Waiting], page: str) -> Alert:
    paragraphs = []
    for each in waiting:
        examples = [f"- {_clipped(line)}" for line in shortened(each.lines, _EXAMPLES)]
        paragraphs.append("\n".join([f"{each.account}: {each.title}", *examples, f"{page}{each.view}"]))
    paragraphs.append("This comes once a day while anything waits. Deal with each on the page, or dismiss it there.")
    count = sum(len(each.lines) for each in waiting)
    things = "1 thing waits" if count == 1 else f"{count:,} things wait"
    return Alert(f"cardsync: {things} for you", "\n\n".join(paragraphs))


def _reminders(name: str, troubles: Sequence[Trouble]) -> list[Waiting]:
    by_subject = defaultdict(list)
    for trouble in troubles:
        by_subject[trouble.subject].append(trouble)
    return [
        Waiting(name, f"still open: {subject}", [each.text for each in its], its[0].view)
        for subject, its in by_subject.items()
    ]


def _watcher(standing: Standing) -> Iterator[Waiting]:
    stores = standing.stores
    if standing.is_watched and stores.runs.last_beat() is None and stores.listings.baseline():
        advice = f"Sold cards stay listed until the next sync. Unpause {standing.inventory.name}_watch_stock."
        yield Waiting(standing.name, "the watcher has not started", [advice], view_of(standing.name))


def _idle_dags(standing: Standing) -> Iterator[Waiting]:
    """While one of these is paused, no sale reaches the till or no refund is paid. The main one has its own alert."""
    account = standing.account
    assert account
    for workflow in counted_on(account):
        if workflow != main_workflow(account) and has_missed_a_run(standing.stores, account, workflow, standing.now):
            advice = f"{standing.name}_{workflow} has missed its schedule. Check that it isn't paused."
            yield Waiting(standing.name, "a DAG isn't running", [advice], view_of(standing.name))


def _commands(standing: Standing) -> Iterator[Waiting]:
    assert standing.account
    vendor = standing.account.descriptor.title
    # Such a run has had its own alert, which names its refused commands, and it has a reminder from the next day.
    failed_runs = {task.run_id for task in standing.stores.alerts.failing("send_commands")}
    for state, patience in _PATIENCE.items():
        # A sale that Shopify lacks is told at once. A reservation there can wait.
        commands = [each for each in standing.stores.commands.with_state(state) if each.action != WRITE_BACK]
        if patience:
            commands = [each for each in commands if standing.now - each.created_at > patience]
        if state == State.FAILED:
            commands = [each for each in commands if each.run_id not in failed_runs]
        if commands:
            lines = [describe(each, vendor) for each in commands]
            yield Waiting(standing.name, f"{state} commands", lines, view_of(standing.name, "commands", state=state))


def _findings(standing: Standing) -> Iterator[Waiting]:
    findings = standing.stores.findings
    for kind in findings.count_waiting():
        if kind not in TOLD_AT_ONCE:
            lines = [f"{f'{each.subject} {each.sku}'.strip()}: {each.detail}" for each in findings.waiting(Kind(kind))]
            view = view_of(standing.name, "findings", kind=kind)
            yield Waiting(standing.name, f"{kind} findings", standing.with_labels(lines), view)


def _unreadable_rows(standing: Standing) -> Iterator[Waiting]:
    """The accounts of an inventory share its rows, so only the first tells of them."""
    accounts = list(standing.inventory.accounts)
    snapshot = standing.stores.snapshots.latest(accounts) if standing.name == accounts[0] else None
    if snapshot and snapshot.rejected:
        line = f"{snapshot.rejected:,} in {snapshot.origin}. Until such a row is fixed, its listing can only fall."
        view = view_of(standing.name, "rejected", snapshot=snapshot.snapshot_id)
        yield Waiting(standing.name, "unreadable rows", [line], view)


def _clipped(line: str) -> str:
    return line if len(line) <= _LONGEST_EXAMPLE else f"{line[:_LONGEST_EXAMPLE]}…"
