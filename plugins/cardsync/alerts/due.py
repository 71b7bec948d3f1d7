"""Works out which alerts are due, and sends each once."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from cardsync.alerts.runs import main_workflow, workflow_of
from cardsync.alerts.stale import is_overdue, overdue
from cardsync.alerts.watcher import watcher_trouble
from cardsync.clock import Clock
from cardsync.ledger.database import Ledger
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import State
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.runs import RunStatus
from cardsync.settings.account import Account
from cardsync.vendors.action import Effect
from cardsync.vendors.vendor import Vendor

_MOST_LINES = 20
_FAILING = "failing "
_STALE_EXPORT = "stale_export "
_MASS_CHANGE = "mass_change "
_UNBOOKED = "unbooked sales"
_WATCHER = "watcher "


@dataclass(frozen=True)
class Alert:
    subject: str
    """Holds no text from files or vendors, so it is safe in a header."""
    body: str


@dataclass(frozen=True)
class _Change:
    """An alert that is due, with the keys to mark as reported (`begun`) and to forget (`ended`) once it is sent."""

    alert: Alert | None
    begun: Collection[str] = ()
    ended: Collection[str] = ()


def send_due(
    ledger: Ledger,
    name: str,
    account: Account | None,
    clock: Clock,
    notify: Callable[[Alert], None],
    watched: str | None = None,
) -> None:
    """Send the account's due alerts. For one whose settings can't be read, pass None: only its runs are reported.

    `watched` is the name of its inventory, if that is watched.

    An alert is marked as sent only afterwards, so one that couldn't be delivered comes up again. The lease keeps a
    second task from sending it meanwhile.
    """
    if not any(_Due(ledger, name, clock.now()).changes(account, watched)):
        return
    with Lease(ledger, name, "alerts", clock) as lease:
        due = _Due(ledger, name, clock.now())
        for change in list(due.changes(account, watched)):
            if change.alert:
                notify(change.alert)
            with lease.write():
                due.stores.alerts.mark_reported(change.begun, clock.now())
                due.stores.alerts.forget(change.ended)


def failure_key(dag_id: str, cause: str) -> str:
    return f"{_FAILING}{dag_id} {cause}"


def failure_alert(name: str, dag_id: str, run_id: str, message: str, *, blocked: bool = False) -> Alert:
    dag = _with_account(dag_id, name)
    quiet = "The next alert comes when it works again, or fails in another way."
    if blocked:
        return Alert(f"cardsync: the guard stopped {dag}", f"{message}\n\nThe run is {run_id}. {quiet}")
    advice = (
        f"Fix the cause and trigger {dag_id} again. That is always safe: whatever this run had already sent stays "
        "sent, and the next goes on from there."
    )
    return Alert(f"cardsync: {dag} failed", f"The run {run_id} failed. {message}\n\n{advice} {quiet}")


def oversold_advice(vendor: Vendor) -> str:
    """What to do about an oversold order, with the actions that this vendor has."""
    effects = {action.EFFECT for action in vendor.actions.values()}
    verbs = [verb for effect, verb in ((Effect.CANCELLED, "cancel"), (Effect.REFUNDED, "refund")) if effect in effects]
    if verbs:
        remedy = f"open the order on the cardsync page and {' or '.join(verbs)} it"
    else:
        remedy = f"cancel or refund the order on {vendor.title}'s own site, since cardsync can do neither there"
    return f"Look for the card on the shelf. If it isn't there, {remedy}."


class _Due:
    """Compares how an account stands with what has been reported of it."""

    def __init__(self, ledger: Ledger, name: str, now: datetime) -> None:
        self.ledger, self.name, self.now = ledger, name, now
        self.stores = Stores(ledger, name)
        self.reported = self.stores.alerts.reported()

    def changes(self, account: Account | None, watched: str | None) -> Iterator[_Change]:
        yield from self._failures()
        yield from self._recoveries()
        if account:
            yield from self._unknown_commands()
            yield from self._oversold(account.descriptor)
            yield from self._unmatched_sales()
            yield from self._stale_exports()
            yield from self._mass_changes()
            yield from self._unbooked_sales()
            yield from self._no_good_run(account)
            yield from self._watcher(watched)

    def _failures(self) -> Iterator[_Change]:
        tasks = {failure_key(task.dag_id, task.cause): task for task in self.stores.alerts.failing()}
        for key, task in tasks.items():
            if key not in self.reported and (run := self.stores.runs.find(task.workflow, task.run_id)):
                blocked = run.state == RunStatus.BLOCKED
                yield _Change(failure_alert(self.name, task.dag_id, run.run_id, run.message, blocked=blocked), [key])

    def _recoveries(self) -> Iterator[_Change]:
        for dag_id in sorted({key.split()[1] for key in self._reported(_FAILING)}):
            workflow = workflow_of(self.name, dag_id)
            run = self.stores.runs.latest(workflow, self.now)
            if run and run.state == RunStatus.GOOD and not self.stores.alerts.failing(workflow):
                body = f"The run {run.run_id} succeeded. {run.message}\n\nThere is nothing more to do."
                alert = Alert(f"cardsync: {_with_account(dag_id, self.name)} works again", body)
                yield _Change(alert, ended=self._reported(failure_key(dag_id, "")))

    def _unknown_commands(self) -> Iterator[_Change]:
        unknown = self.stores.commands.with_state(State.UNKNOWN)
        yield from self._new_lines(
            f"cardsync: {self.name} has a command whose outcome is unknown",
            {f"unknown {c.key}": f"{c.action} {c.command_id!r}, key {c.key}: {c.detail}" for c in unknown},
            "It was sent, and may have taken effect. Don't send it again under a new id. Each run tries to settle it. "
            "If one says that a person must, look the order up at the vendor, and settle the command on the cardsync "
            "page in Airflow.",
        )

    def _oversold(self, vendor: Vendor) -> Iterator[_Change]:
        found = self.stores.findings.waiting(Kind.OVERSOLD)
        yield from self._new_lines(
            f"cardsync: {self.name} sold more than was in stock",
            {f"oversold {f.subject} {f.sku}": f"Order {f.subject}, {f.sku!r}: {f.detail}" for f in found},
            f"Nothing has been cancelled or refunded for this. {oversold_advice(vendor)}",
        )

    def _unmatched_sales(self) -> Iterator[_Change]:
        found = self.stores.findings.waiting(Kind.UNMATCHED_SALE)
        yield from self._new_lines(
            f"cardsync: {self.name} sold a card that matches no row of the inventory",
            {f"unmatched {f.subject} {f.sku}": f"Order {f.subject}: {f.detail}" for f in found},
            "The `left_alone` finding on the cardsync page names the listings that this can happen to.",
        )

    def _stale_exports(self) -> Iterator[_Change]:
        yield from self._once_while_open(
            Kind.STALE_EXPORT,
            _STALE_EXPORT,
            f"cardsync: the inventory export of {self.name} is not being updated",
            "Cards sold at the counter since that export may still be listed. Check the job that writes the export, "
            "and export the inventory again.",
        )

    def _mass_changes(self) -> Iterator[_Change]:
        yield from self._once_while_open(
            Kind.MASS_CHANGE,
            _MASS_CHANGE,
            f"cardsync: much of the stock of {self.name} changed at once",
            "If that is right, there is nothing to do. If it isn't, correct the stock in Shopify, and the listings "
            "follow.",
        )

    def _once_while_open(self, kind: Kind, prefix: str, subject: str, advice: str) -> Iterator[_Change]:
        """One alert for each finding of a kind, and another only if it closes and opens again."""
        findings = self.stores.findings
        lines = {prefix + each.subject: f"{each.subject}: {each.detail}" for each in findings.waiting(kind)}
        yield from self._new_lines(subject, lines, advice)
        still_open = {prefix + finding.subject for finding in findings.current(kind)}
        if closed := self._reported(prefix) - still_open:
            yield _Change(None, ended=closed)

    def _unbooked_sales(self) -> Iterator[_Change]:
        found = [each for kind in (Kind.NOT_IMPORTED, Kind.NOT_BOOKED) for each in self.stores.findings.waiting(kind)]
        if found and _UNBOOKED not in self.reported:
            advice = (
                "cardsync keeps a sold card off the marketplaces until it knows that the till has booked the sale. "
                "Do one of these:\n"
                "- Import the till's files, and mark them as imported on the cardsync page in Airflow, or with the "
                f"`imported` parameter of {self.name}_reconcile_orders.\n"
                "- If the till books marketplace sales by itself, set `listings.stock_drops`.\n\n"
                "This alert is not repeated while any sale is waiting. The page lists them all."
            )
            lines = [f"{' '.join(filter(None, (each.subject, each.sku)))}: {each.detail}" for each in found]
            subject = f"cardsync: {self.name} has sales that the till may not have booked"
            yield _Change(Alert(subject, _listed(lines, advice)), [_UNBOOKED])
        elif not found and _UNBOOKED in self.reported:
            yield _Change(None, ended=[_UNBOOKED])

    def _no_good_run(self, account: Account) -> Iterator[_Change]:
        workflow, late = main_workflow(account), overdue(self.ledger, self.name, account, self.now)
        if late is None:
            return
        last = self.stores.runs.latest(workflow, self.now)
        if last and not is_overdue(account, last.finished_at, self.now):
            # The DAG still runs, and its failure has an alert of its own.
            return
        key = f"stale {late.since.isoformat()} day {(self.now - late.since - timedelta(hours=late.hours)).days}"
        if key not in self.reported:
            alert = Alert(
                f"cardsync: no good run of {self.name}_{workflow} for over {late.limit}",
                f"There has been none since {late.since:%Y-%m-%d %H:%M} UTC.\n\nCheck that the DAG isn't paused, read "
                "how its last run ended on the cardsync page in Airflow, and trigger it. One good run catches up.",
            )
            yield _Change(alert, [key], ended=self._reported("stale "))

    def _watcher(self, inventory: str | None) -> Iterator[_Change]:
        reported = self._reported(_WATCHER)
        trouble = watcher_trouble(inventory, self.stores.runs.last_beat(), self.now) if inventory else None
        if trouble and trouble.has_lasted:
            if (key := _WATCHER + trouble.state) not in reported:
                body = f"{trouble.message}\n\nThe next alert comes when it works again."
                yield _Change(Alert(f"cardsync: the watcher of {self.name} {trouble.state}", body), [key])
        elif reported and not trouble:
            alert = Alert(f"cardsync: the watcher of {self.name} works again", "There is nothing more to do.")
            yield _Change(alert if inventory else None, ended=reported)

    def _new_lines(self, subject: str, lines: Mapping[str, str], advice: str) -> Iterator[_Change]:
        """One alert for those of the lines whose keys haven't been reported."""
        if new := {key: line for key, line in lines.items() if key not in self.reported}:
            yield _Change(Alert(subject, _listed(list(new.values()), advice)), list(new))

    def _reported(self, prefix: str) -> set[str]:
        return {key for key in self.reported if key.startswith(prefix)}


def _with_account(dag_id: str, account: str) -> str:
    """The DAG's id, followed by the account if the id doesn't name it. A team's own DAG may serve several."""
    return dag_id if dag_id.startswith(f"{account}_") else f"{dag_id} ({account})"


def _listed(lines: list[str], advice: str) -> str:
    more = [f"And {len(lines) - _MOST_LINES:,} more."] if len(lines) > _MOST_LINES else []
    return "\n".join([*lines[:_MOST_LINES], *more, "", advice])
