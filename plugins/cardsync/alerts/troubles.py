"""What is wrong with an account and can't wait for the digest, because it may lose money by the minute."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from cardsync.alerts.causes import (
    SHOPIFY_OUTAGE,
    access_cause,
    cause_of,
    known_cause,
    without_quoting,
    write_back_cause,
)
from cardsync.alerts.message import view_of
from cardsync.alerts.runs import main_workflow, workflow_of
from cardsync.alerts.stale import overdue
from cardsync.alerts.watcher import watcher_trouble
from cardsync.commands.outcome import describe
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import State
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.runs import RunStatus
from cardsync.ledger.stores.stock import Adjustment, Hold
from cardsync.ledger.views.orders import OrderView
from cardsync.settings.account import Account
from cardsync.settings.config import Config
from cardsync.stock import write_backs
from cardsync.vendors.action import Effect
from cardsync.vendors.vendor import Vendor

TOLD_AT_ONCE = (Kind.OVERSOLD, Kind.UNMATCHED_SALE, Kind.REMOVED_ACCOUNT, Kind.MASS_CHANGE)

_LATE_AFTER = timedelta(minutes=5)
# An order may be old when it is first read, and is then written back within seconds.
_TIME_TO_CATCH_UP = timedelta(minutes=2)
_UNTIL_IT_WORKS = "The next alert comes when it works again, or fails in another way."
_WHILE_IT_CANT_WORK = (
    "Meanwhile a card that has sold in one place may still be on sale in another. Take the dearer ones off by hand."
)


@dataclass(frozen=True)
class Trouble:
    account: str
    key: str
    """It is told once under this key, whose first word is its kind."""
    cause: str
    """Troubles with one cause share an alert."""
    subject: str
    text: str
    advice: str
    view: str
    """Where on the page to deal with it."""
    seen_at: datetime
    """When it was last known to be so. For a failed run, that is its end."""
    is_always_news: bool = False
    """Each needs its own answer, as an oversold order does, so an earlier alert for its cause doesn't cover it."""
    patience: timedelta = timedelta(0)
    """It is told only if it is still there this long after it was first noticed."""
    needs_a_person: bool = True


@dataclass(frozen=True)
class Recovery:
    what: str
    text: str = ""
    has_failed_commands: bool = False


def oversold_advice(*vendors: Vendor) -> str:
    """What to do about oversold orders, with the actions that their vendors have."""
    remedies = dict.fromkeys(_remedy_at(vendor) for vendor in vendors)
    return f"Look for the card on the shelf. If it isn't there, {', or '.join(remedies)}."


def _remedy_at(vendor: Vendor) -> str:
    effects = {action.EFFECT for action in vendor.actions.values()}
    verbs = []
    if Effect.CANCELLED in effects:
        verbs.append("cancel")
    if Effect.REFUNDED in effects:
        verbs.append("refund")
    if verbs:
        return f"open the order on the cardsync page and {' or '.join(verbs)} it"
    return f"cancel or refund the order on {vendor.title}'s own site, since cardsync can do neither there"


class Standing:
    """How one account stands at one moment."""

    def __init__(self, ledger: Ledger, config: Config, name: str, now: datetime) -> None:
        self.name = name
        self.now = now
        self.stores = Stores(ledger, name)
        self.account = config.accounts.get(name)
        """None if its settings have never been good."""
        self.inventory = config.inventory_of(name)
        self.is_watched = config.watched_as(name) is not None
        self._ledger = ledger
        self._config = config

    @cached_property
    def troubles(self) -> list[Trouble]:
        """Of several with one cause, the first gives the alert its subject."""
        found = [*self._settings(), *self._watcher()]
        if self.account:
            found += self._write_backs(found)
        found += self._failures()
        if self.account:
            found += self._findings(self.account)
            found += self._no_good_run(self.account)
        texts = self.with_labels([each.text for each in found])
        return [replace(each, text=text) for each, text in zip(found, texts, strict=True)]

    def with_labels(self, texts: Sequence[str]) -> list[str]:
        """The texts, with each order under the name that a person can look for at its marketplace."""
        return OrderView(self._ledger, self.name).with_labels(texts, self.inventory.accounts)

    def ending_of(self, key: str) -> Recovery | bool:
        """Whether what was told under this key is over. If that is worth a message, what works again.

        A DAG or a watcher that goes back and forth between two failures is told of each once, until it works.
        """
        kind, _, rest = key.partition(" ")
        if kind == "failing":
            return self._recovery_of(rest.split()[0]) or False
        if kind == "settings":
            is_mended = not self._config.mistakes and self.name not in self._config.errors
            return is_mended and Recovery("the configuration")
        if kind == "watcher" and self.is_watched:
            return self._watcher_works() and Recovery(f"the watcher of {self.inventory.name}")
        return all(trouble.key != key for trouble in self.troubles)

    def _settings(self) -> Iterator[Trouble]:
        mistake = self._config.mistake_of(self.name)
        if mistake is None:
            return
        if self.account:
            meanwhile = (
                f"{self.name} runs on its last good settings: sold cards come off and sales are written back, but "
                "nothing is raised, added or paid."
            )
        else:
            meanwhile = f"{self.name} has no earlier settings to go by, so nothing runs for it."
        subject = "the configuration has a mistake"
        advice = f"{meanwhile}\nCorrect the file, and run `cardsync check`."
        key = _settings_key(mistake)
        yield Trouble(self.name, key, key, subject, mistake, advice, "", self.now, is_always_news=True)

    def _watcher(self) -> Iterator[Trouble]:
        if not self.is_watched:
            return
        trouble = watcher_trouble(self.inventory.name, self.stores.runs.last_beat(), self.now)
        if trouble is None or not trouble.needs_an_alert:
            return
        subject = f"the watcher of {self.inventory.name} {trouble.state}"
        for problem in trouble.problems:
            if trouble.has_stopped:
                cause = self._stopped_watcher
                key = "watcher has stopped"
                advice = _UNTIL_IT_WORKS
            else:
                cause = self._cause_of(problem)
                key = f"watcher {cause}"
                advice = f"{_WHILE_IT_CANT_WORK} {_UNTIL_IT_WORKS}"
            yield Trouble(self.name, key, cause, subject, problem, advice, view_of(self.name), self.now)

    def _watcher_works(self) -> bool:
        beats = [Stores(self._ledger, name).runs.last_beat() for name in self.inventory.accounts]
        return not any(watcher_trouble(self.inventory.name, beat, self.now) for beat in beats)

    @property
    def _stopped_watcher(self) -> str:
        return f"{self.inventory.name}: stopped watcher"

    def _write_backs(self, known: list[Trouble]) -> list[Trouble]:
        if not self.inventory.writes_back:
            return []
        waiting = [(each.hold, each.adjustment) for each in write_backs.unbooked(self.stores)]
        for hold in self.stores.stock.with_due_adjustments():
            waiting += [(hold, adjustment) for adjustment in write_backs.ready(hold)]
        stop_them_all = (self._stopped_watcher, SHOPIFY_OUTAGE, access_cause(self.inventory.name, "Shopify"))
        explanations = [each.cause for each in known if each.cause in stop_them_all]
        found = [self._write_back(hold, adjustment, explanations) for hold, adjustment in waiting]
        return [trouble for trouble in found if trouble]

    def _write_back(self, hold: Hold, adjustment: Adjustment, explanations: list[str]) -> Trouble | None:
        command = self.stores.commands.find(adjustment.command_id) if adjustment.command_id else None
        # A dismissed one was a person's decision. If its sale stays held, a finding says so.
        if command and command.state in (State.SUCCEEDED, State.DISMISSED):
            return None
        has_failed = command is not None and command.state == State.FAILED
        # Without a watcher, nothing tries again before the next run.
        is_stuck = command is not None and command.state == State.UNKNOWN and not self.is_watched
        is_late = self.is_watched and self.now - adjustment.happened_at > _LATE_AFTER
        if not (has_failed or is_stuck or is_late):
            return None

        own_cause = write_back_cause(self.inventory.name)
        if command and cause_of(command.detail, self.inventory.name) == SHOPIFY_OUTAGE:
            explanations = [*explanations, SHOPIFY_OUTAGE]
        cause = own_cause
        # One that is only late shares the alert of the outage that holds it up. A refusal needs its own answer.
        if explanations and not has_failed:
            cause = explanations[0]
        why = describe(command, "Shopify") if command else "It has not been sent yet. The watcher's log may say why."
        return Trouble(
            self.name,
            key=f"write_back {hold.order_id} {hold.sku} {adjustment.reason} {'failed' if has_failed else cause}",
            cause=cause,
            subject=f"a sale was not written back to Shopify, for the inventory {self.inventory.name}",
            text=f"Order {hold.order_id}, {hold.sku!r} ({self.name}): {why}",
            advice="Shopify's count of such a card is wrong meanwhile, so the counter may sell it again.",
            view=view_of(self.name, "command", id=command.command_id) if command else view_of(self.name),
            seen_at=self.now,
            is_always_news=cause == own_cause,
            patience=timedelta(0) if has_failed or is_stuck else _TIME_TO_CATCH_UP,
        )

    def _failures(self) -> Iterator[Trouble]:
        tasks = {f"failing {task.dag_id} {task.cause}": task for task in self.stores.alerts.failing()}
        for kind, task in tasks.items():
            run = self.stores.runs.find(task.workflow, task.run_id)
            if run is None:
                continue
            dag = _with_account(task.dag_id, self.name)
            if run.state == RunStatus.BLOCKED:
                subject = f"the guard stopped {dag}"
                advice = _UNTIL_IT_WORKS
            else:
                subject = f"{dag} failed"
                advice = (
                    f"Fix the cause and trigger {task.dag_id} again. That is always safe: whatever this run had "
                    f"already sent stays sent, and the next goes on from there. {_UNTIL_IT_WORKS}"
                )
            text = f"{dag}, run {run.run_id}: {run.message}"
            view = view_of(self.name, "run", workflow=run.workflow, run_id=run.run_id)
            # A DAG was red for a refused shipment, and is now red for an outage. Its alert said nothing of that.
            known = known_cause(run.message, self.inventory.name)
            key = f"{kind} {known}" if known else kind
            yield Trouble(self.name, key, self._cause_of(run.message), subject, text, advice, view, run.finished_at)

    def _recovery_of(self, dag_id: str) -> Recovery | None:
        workflow = workflow_of(self.name, dag_id)
        run = self.stores.runs.latest(workflow, self.now)
        if run is None or run.state != RunStatus.GOOD or self.stores.alerts.failing(workflow):
            return None
        # A shipment that was refused stays so, however well the next run goes.
        has_failed_commands = workflow == "send_commands" and bool(self.stores.commands.with_state(State.FAILED))
        text = f"The run {run.run_id} succeeded. {run.message}"
        return Recovery(_with_account(dag_id, self.name), text, has_failed_commands)

    def _findings(self, account: Account) -> Iterator[Trouble]:
        for each in self.stores.findings.waiting(*TOLD_AT_ONCE):
            if each.kind == Kind.OVERSOLD:
                key = f"oversold {each.subject} {each.sku}"
                subject = f"{self.name} sold more than was in stock"
                text = f"Order {each.subject}, {each.sku!r}: {each.detail}"
                advice = f"Nothing has been cancelled or refunded for this. {oversold_advice(account.descriptor)}"
            elif each.kind == Kind.UNMATCHED_SALE:
                key = f"unmatched {each.subject} {each.sku}"
                subject = f"{self.name} sold a card that matches no row of the inventory"
                text = f"Order {each.subject}: {each.detail}"
                advice = "The `left_alone` finding on the cardsync page names the listings that this can happen to."
            elif each.kind == Kind.REMOVED_ACCOUNT:
                key = f"removed {each.subject}"
                is_configured = each.subject in self._config.accounts
                what = "has lost its inventory" if is_configured else "was taken out of the configuration"
                subject = f"{each.subject} {what} with cards on sale or held"
                text = each.detail
                advice = ""
            else:
                key = f"mass_change {each.subject}"
                subject = f"much of the stock of {self.name} changed at once"
                text = f"{each.subject}: {each.detail}"
                advice = (
                    "If that is right, there is nothing to do. If it isn't, correct the stock in Shopify, and the "
                    "listings follow."
                )
            yield Trouble(
                self.name,
                key=key,
                cause=subject,
                subject=subject,
                text=text,
                advice=advice,
                view=view_of(self.name, "findings", kind=each.kind),
                seen_at=self.now,
                is_always_news=True,
                needs_a_person=each.kind != Kind.MASS_CHANGE,
            )

    def _no_good_run(self, account: Account) -> Iterator[Trouble]:
        late = overdue(self._ledger, self.name, account, self.now)
        if late is None:
            return
        workflow = main_workflow(account)
        last = self.stores.runs.latest(workflow, self.now)
        if last and self.now - last.finished_at <= timedelta(hours=late.hours):
            # The DAG still runs, and its failure has an alert of its own.
            return
        yield Trouble(
            self.name,
            key=f"stale {late.since.isoformat()}",
            cause="no good run",
            subject=f"no good run of {self.name}_{workflow} for over {late.limit}",
            text=f"{self.name}_{workflow} has had none since {late.since:%Y-%m-%d %H:%M} UTC.",
            advice=(
                "Check that the DAG isn't paused, read how its last run ended, and trigger it. One run catches up. If "
                "its tasks never start, see that their pool has a free slot and their queue a worker."
            ),
            view=view_of(self.name, "runs", workflow=workflow),
            seen_at=self.now,
            is_always_news=True,
        )

    def _cause_of(self, message: str) -> str:
        for name in self.inventory.accounts:
            mistake = self._config.mistake_of(name)
            # A run that failed for another reason too starts with that.
            if mistake and without_quoting(message).startswith(mistake):
                return _settings_key(mistake)
        return cause_of(message, self.inventory.name)


def _settings_key(mistake: str) -> str:
    """A correction that brings another mistake is news."""
    return f"settings {hashlib.sha256(mistake.encode()).hexdigest()[:16]}"


def _with_account(dag_id: str, account: str) -> str:
    """The DAG's id, followed by the account if the id doesn't name it. A team's own DAG may serve several."""
    return dag_id if dag_id.startswith(f"{account}_") else f"{dag_id} ({account})"
