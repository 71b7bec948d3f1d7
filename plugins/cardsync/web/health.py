"""How an account stands, and what needs a person, the most urgent first."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum

from cardsync.alerts.removed import removed_accounts
from cardsync.alerts.runs import WATCH_STOCK, last_good_run, main_workflow
from cardsync.alerts.stale import counted_on, overdue
from cardsync.alerts.troubles import oversold_advice
from cardsync.alerts.watcher import watcher_trouble
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.commands import State
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.listings import Plan, PlanState
from cardsync.ledger.stores.runs import Beat, Run, RunStatus
from cardsync.web import going_live
from cardsync.web.account import PREVIEW, AccountView
from cardsync.web.finding_words import words_for
from cardsync.web.inventory import InventoryView, inventory_of
from cardsync.web.site import ScheduledRun
from cardsync.web.wording import counted, without_the_request
from cardsync.web.writes import Writes

_WORK = {
    "sync_listings": "Updating the listings",
    "reconcile_orders": "Reading the orders",
    "send_commands": "Sending commands",
    "sync_catalog": "Reading the catalog",
}


class Urgency(IntEnum):
    bad = 0
    warn = 1
    info = 2


@dataclass(frozen=True)
class Concern:
    urgency: Urgency
    title: str
    advice: str
    view: str = ""
    """Where to deal with it, among the views of its account or inventory."""
    query: Mapping[str, str] = field(default_factory=dict)
    is_shared: bool = False
    """Its cause may be one that the inventory's other accounts have too."""


@dataclass(frozen=True)
class Health:
    account: AccountView
    last_good_at: datetime | None
    last_runs: dict[str, Run | None]
    """Each workflow's last run, leaving out idle runs and previews, which say nothing about the account."""
    failed_in_airflow: dict[str, ScheduledRun]
    """The last runs that Airflow has as failed, and for which the ledger has no failure."""
    plan: Plan | None
    """The last plan that was sent."""
    concerns: list[Concern]
    beat: Beat | None
    """The watcher's last heartbeat, if the account is watched."""
    is_closed: bool

    @property
    def listings(self) -> int | None:
        """How many listings the marketplace has acknowledged, or None if that isn't known."""
        with suppress(FileLost):
            return Writes(self.account, self.plan).applied().listings if self.plan else None
        return None

    @property
    def may_be_closed(self) -> bool:
        """Whether it has been synced, and the visitor may close and reopen it."""
        return bool(self.plan and self.account.settings) and self.account.may_start("sync_listings")

    @property
    def urgency(self) -> Urgency:
        return min((concern.urgency for concern in self.concerns), default=Urgency.info)


def health(account: AccountView) -> Health:
    good_at = None
    if account.settings:
        good_at = last_good_run(account.ledger, account.name, account.settings, account.now)
    runs = account.views.runs
    last_runs = _last_runs(account)
    failed_in_airflow = _failed_in_airflow(account, last_runs)
    baseline = account.stores.listings.baseline()
    plan = runs.plan(baseline.plan_id) if baseline else None
    beat = account.stores.runs.last_beat() if account.watched_as else None
    is_closed = account.stores.limits.is_closed()
    next_step = going_live.unfinished_step(account)

    concerns: list[Concern] = []
    if next_step:
        concerns.append(_of_going_live(account, next_step))
    if is_closed:
        concerns.append(_of_closing(account, plan))
    concerns += map(_shared, _of_settings(account))
    concerns += _of_removed_accounts(account)
    concerns += map(_shared, _of_the_watcher(account, beat))
    concerns += _of_commands(account)
    concerns += _of_runs(account, last_runs, failed_in_airflow)
    # Until the shop has gone live, its DAGs are meant to be paused.
    if good_at and not next_step:
        concerns += _of_paused_dags(account)
    # The findings of an account that sells cards are its inventory's.
    if not account.sells:
        concerns += of_findings(inventory_of(account))
    concerns += _of_listings(account, runs.last_full_sync())
    concerns.sort(key=lambda concern: concern.urgency)
    return Health(account, good_at, last_runs, failed_in_airflow, plan, concerns, beat, is_closed)


def _last_runs(account: AccountView) -> dict[str, Run | None]:
    runs = account.views.runs
    last_runs = {}
    for workflow in dict.fromkeys([*account.workflows, *runs.count_by_workflow()]):
        if workflow not in (PREVIEW, WATCH_STOCK):
            last_runs[workflow] = runs.last(workflow, but_not=RunStatus.IDLE)
    return last_runs


def has_stopped(ending: Run | None, scheduled: ScheduledRun | None) -> bool:
    """Whether a run is over. Airflow knows best, since a cleared run has an ending and a killed one has none."""
    if scheduled:
        return not scheduled.is_under_way
    return ending is not None


def _work_of(workflow: str) -> str:
    """A team's own DAG goes by its name."""
    return _WORK.get(workflow, workflow)


def _shared(concern: Concern) -> Concern:
    return replace(concern, is_shared=True)


def _of_closing(account: AccountView, plan: Plan | None) -> Concern:
    may_still_list_cards = plan and (plan.listings or plan.state == PlanState.PUSHING)
    if not may_still_list_cards:
        return Concern(Urgency.info, "Closed", "Its listings stay off until it is reopened. Its orders are still read.")
    sync = account.dag_id("sync_listings")
    advice = f"{sync} takes them off."
    if account.is_paused("sync_listings"):
        advice = f"{sync} is paused. Unpause it."
    return Concern(Urgency.bad, "Closed, but its listings are not all off yet", advice, "runs")


def _of_removed_accounts(account: AccountView) -> Iterator[Concern]:
    """Until the next task has opened their findings, which then speak for them."""
    removed = set(removed_accounts(account.ledger, account.config, account.name))
    if removed:
        removed -= set(account.stores.findings.current(Kind.REMOVED_ACCOUNT))
    for finding in removed:
        yield Concern(Urgency.bad, words_for(Kind.REMOVED_ACCOUNT).of(1), finding.detail)


def _of_settings(account: AccountView) -> Iterator[Concern]:
    if account.mistake:
        consequence = "nothing is raised, added or paid" if account.settings else "nothing runs"
        yield Concern(Urgency.bad, f"The settings have a mistake, so {consequence}", account.mistake)


def _of_the_watcher(account: AccountView, beat: Beat | None) -> Iterator[Concern]:
    inventory = account.watched_as
    if not inventory:
        return
    scheduler = account.site.scheduler
    dag_id = account.dag_id(WATCH_STOCK)
    is_paused = scheduler.is_paused(dag_id)
    is_running = scheduler.is_running(dag_id)
    last = None if is_running else next(iter(scheduler.ended(dag_id)), None)
    exposed = "Sold cards stay listed until the next sync."
    trouble = watcher_trouble(inventory, beat, account.now)

    # Airflow knows these at once, while a heartbeat is missed only after minutes.
    if beat and is_paused and not is_running:
        yield Concern(Urgency.bad, "The watcher has stopped", f"{dag_id} is paused. {exposed} Unpause it.")
    elif last and last.state == "failed":
        advice = f"Its last run failed, or was marked as failed, and the next has not begun. {exposed}"
        yield Concern(
            Urgency.bad, "The watcher has stopped", advice, "run", {"workflow": WATCH_STOCK, "run_id": last.run_id}
        )
    elif beat is None:
        yield Concern(Urgency.warn, "The watcher has not started", f"Unpause {dag_id}.")
    elif trouble:
        urgency = Urgency.bad if trouble.needs_an_alert else Urgency.warn
        yield Concern(urgency, f"The watcher {trouble.state}", trouble.message)
    if is_paused and is_running:
        yield Concern(
            Urgency.warn, "The watcher is paused", f"It stops when its run ends, unless you unpause {dag_id}."
        )


def _of_commands(account: AccountView) -> Iterator[Concern]:
    states = account.views.commands.count_by_state()
    sender = account.dag_id("send_commands")

    def about(state: State, urgency: Urgency, title: str, advice: str) -> Concern:
        return Concern(urgency, f"{counted(states[state], 'command')} {title}", advice, "commands", {"state": state})

    if State.UNKNOWN in states:
        where = account.vendor.title
        if account.writes_back:
            where += ", or at Shopify for a write-back"
        yield about(State.UNKNOWN, Urgency.bad, "with an unknown outcome", f"Look at {where}, and say what happened.")
    if State.FAILED in states:
        yield about(State.FAILED, Urgency.warn, "failed", "A failed command is not resent until you reissue it.")
    if State.PENDING in states:
        urgency = Urgency.info
        advice = f"The next run of {sender} sends what is waiting."
        if account.is_paused("send_commands"):
            urgency = Urgency.warn
            advice = f"{sender} is paused. Unpause it."
        yield about(State.PENDING, urgency, "waiting to be sent", advice)


def _failed_in_airflow(account: AccountView, last_runs: dict[str, Run | None]) -> dict[str, ScheduledRun]:
    """A run that is marked as failed, or loses its worker, may never tell the ledger."""
    failed = {}
    for workflow in account.real_workflows:
        for scheduled in account.site.scheduler.ended(account.dag_id(workflow)):
            recorded = account.views.runs.find(workflow, scheduled.run_id)
            # A dry run says nothing about the account.
            if recorded and recorded.state == RunStatus.IDLE:
                continue
            last = last_runs[workflow]
            # A team's own DAG may have synced the account since.
            is_overtaken = last and last.run_id != scheduled.run_id and last.finished_at > scheduled.ended_at
            is_explained = recorded and recorded.has_failed
            if scheduled.state == "failed" and not (is_explained or is_overtaken):
                failed[workflow] = scheduled
            break
    return failed


def _of_going_live(account: AccountView, step: going_live.Step) -> Concern:
    advice = f"Its listings at {account.vendor.title} don't follow the stock yet. Next: {step.value}."
    return Concern(Urgency.warn, "Finish going live", advice, "going-live")


def _of_paused_dags(account: AccountView) -> Iterator[Concern]:
    settings = account.settings
    assert settings
    for workflow in filter(account.is_paused, counted_on(settings)):
        advice = f"{account.dag_id(workflow)} doesn't run until someone unpauses it."
        yield Concern(Urgency.warn, f"{_work_of(workflow)} is paused", advice)
    if settings.alerts.has_recipients and account.site.scheduler.is_paused("cardsync_maintenance"):
        advice = "Until someone unpauses it, a stopped watcher or sync may go untold, and the digest may not come."
        yield Concern(Urgency.warn, "cardsync_maintenance is paused", advice, is_shared=True)


def _of_runs(
    account: AccountView, last_runs: dict[str, Run | None], failed_in_airflow: dict[str, ScheduledRun]
) -> Iterator[Concern]:
    if account.settings is None:
        return
    for workflow, run in last_runs.items():
        if scheduled := failed_in_airflow.get(workflow):
            advice = "It was marked as failed, or lost its worker, so its work may be half done. Trigger it again."
            query = {"workflow": workflow, "run_id": scheduled.run_id}
            yield Concern(Urgency.bad, f"{_work_of(workflow)} failed", advice, "run", query)
        elif run and run.state != RunStatus.GOOD:
            title = f"{_work_of(workflow)} failed"
            if run.state == RunStatus.BLOCKED:
                title = "The guard stopped a large change to the listings"
            query = {"workflow": workflow, "run_id": run.run_id}
            yield Concern(Urgency.bad, title, _reason(account, run), "run", query)
    if late := overdue(account.ledger, account.name, account.settings, account.now):
        workflow = main_workflow(account.settings)
        advice = f"Check that {account.dag_id(workflow)} isn't paused, and trigger it. One good run catches up."
        yield Concern(Urgency.bad, f"No good run for over {late.limit}", advice, "runs", {"workflow": workflow})


def _reason(account: AccountView, run: Run) -> str:
    """Why a run failed. For one that the guard stopped, this is shorter than the run's message."""
    stopped = [plan for plan in account.views.runs.plans_of(run.run_id) if plan.state == PlanState.BLOCKED]
    if run.state != RunStatus.BLOCKED or not stopped:
        return account.with_labels(without_the_request(run.message))
    return f"{stopped[-1].reason} {_sent_instead(account.stores.listings.sent_for(stopped[-1]))}"


def _sent_instead(plans: Sequence[Plan]) -> str:
    """What a stopped run still sent, which can only be removals and lower quantities."""
    counts = {"removal": sum(plan.removed for plan in plans), "quantity cut": sum(plan.changed for plan in plans)}
    what = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    if what:
        is_done = all(plan.state == PlanState.DONE for plan in plans)
        return f"It {'sent' if is_done else 'began to send'} only {what}."
    return "Nothing was sent."


def of_findings(inventory: InventoryView, but_not: Kind | None = None) -> Iterator[Concern]:
    """One for each kind that is open."""
    for kind, count in inventory.findings.count_by_kind("open").items():
        if kind == but_not:
            continue
        words = words_for(kind)
        urgency = Urgency.bad if kind in (Kind.OVERSOLD, Kind.REMOVED_ACCOUNT) else Urgency.warn
        advice = _advice_on_oversells(inventory) if kind == Kind.OVERSOLD else words.advice
        yield Concern(urgency, words.of(count), advice, "findings", {"kind": kind})


def _advice_on_oversells(inventory: InventoryView) -> str:
    """What can be done about such an order depends on the marketplace that it is from."""
    concerned = [each for each in inventory.accounts if Kind.OVERSOLD in each.stores.findings.count_waiting()]
    return oversold_advice(*(each.vendor for each in concerned))


def _of_listings(account: AccountView, plan: Plan | None) -> Iterator[Concern]:
    if plan is None:
        return
    run = {"workflow": account.workflow_of(plan), "run_id": plan.run_id}
    for plan_id, count in account.views.runs.count_left_over(plan.origin_id).items():
        title = f"{counted(count, 'write')} not applied by the marketplace"
        query = run | {"plan": plan_id, "show": "unapplied"}
        yield Concern(Urgency.warn, title, "The next run tries again.", "run", query)
    if plan.unmatched:
        title = f"{counted(plan.unmatched, 'row')} of the inventory not matched at {account.vendor.title}"
        advice = "Such a row is not listed there. The plan has a CSV of them, with the reasons."
        yield Concern(Urgency.info, title, advice, "run", run | {"plan": plan.plan_id})
    if plan.state == PlanState.PUSHING:
        yield _of_an_unfinished_push(account, plan)


def _of_an_unfinished_push(account: AccountView, plan: Plan) -> Concern:
    workflow = account.workflow_of(plan)
    run = {"workflow": workflow, "run_id": plan.run_id}
    progress = f"{plan.acknowledged:,} of {plan.writes:,} writes have been answered."
    scheduled = account.site.scheduler.find(account.dag_id(workflow), plan.run_id)
    if not has_stopped(account.views.runs.find(workflow, plan.run_id), scheduled):
        return Concern(Urgency.info, "The listings are being updated", progress, "run", run)
    title = f"{counted(plan.writes - plan.acknowledged, 'change')} to the listings not sent"
    advice = f"{progress} The next good sync sends the rest."
    return Concern(Urgency.warn, title, advice, "run", run | {"plan": plan.plan_id, "show": "unsent"})
