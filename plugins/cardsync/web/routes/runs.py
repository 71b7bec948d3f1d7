"""Runs and their plans."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from cardsync.alerts.runs import workflow_of
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.listings import Plan, PlanState
from cardsync.ledger.views.paging import ResultPage
from cardsync.web.account import PREVIEW, AccountView, NamedAccount, ReadableAccounts
from cardsync.web.health import has_stopped
from cardsync.web.parquet import Record, page_of
from cardsync.web.render import download, download_whole, redirect, render
from cardsync.web.site import ScheduledRun
from cardsync.web.writes import Show, Writes

router = APIRouter()

_NOTHING = ResultPage[Record]([], 1, 0)


@router.get("/run")
def run_of_a_dag(request: Request, readable: ReadableAccounts, dag_id: str, run_id: str) -> Response:
    """Where Airflow's links lead. A DAG of the store's own is found by what its operators recorded."""
    for account in readable:
        for workflow in account.workflows:
            if dag_id == account.dag_id(workflow):
                return redirect(request, account, "run", workflow=workflow, run_id=run_id)
    for account in readable:
        workflow = workflow_of(account.name, dag_id)
        if account.views.runs.find(workflow, run_id):
            return redirect(request, account, "run", workflow=workflow, run_id=run_id)
    return render(request, "no_run")


@router.get("/accounts/{account}/runs")
def run_list(request: Request, account: NamedAccount, workflow: str = "", page: int = 1) -> Response:
    view = account.views.runs
    unended = _unended(account, workflow)
    return render(
        request,
        "runs",
        account=account,
        page=view.page(workflow, page),
        workflows=view.count_by_workflow(),
        unended=unended if page <= 1 else [],
        shown_already={(name, run.run_id) for name, run in unended},
    )


@router.get("/accounts/{account}/run")
def run(
    request: Request,
    account: NamedAccount,
    workflow: str,
    run_id: str,
    plan: str = "",
    show: Show = "all",
    q: str = "",
    page: int = 1,
) -> Response:
    ending = account.views.runs.find(workflow, run_id)
    about: dict[str, Any] = {"account": account, "workflow": workflow, "run_id": run_id, "ending": ending}
    about["scheduled"] = account.site.scheduler.find(account.dag_id(workflow), run_id)
    if every := _plans_of(account, workflow, run_id):
        about["has_stopped"] = has_stopped(ending, about["scheduled"])
        return render(request, "plan", **about, plans=every, **_plan(account, _chosen(every, plan), show, q, page))
    touched = account.views.commands.of_run(run_id, page) if workflow == "send_commands" else None
    return render(request, "run", **about, page=touched)


@router.get("/accounts/{account}/plan.csv")
def plan_download(account: NamedAccount, plan: str, show: Show = "all", q: str = "") -> Response:
    writes = Writes(account, _stored_plan(account, plan))
    return download(f"{account.name}-plan-{plan}.csv", writes.at(writes.places(show, q.strip())))


@router.get("/accounts/{account}/unmatched.csv")
def unmatched_download(account: NamedAccount, plan: str) -> Response:
    stored = _stored_plan(account, plan)
    if not stored.unmatched:
        raise HTTPException(404, "That plan has no unmatched rows.")
    return download_whole(f"{account.name}-unmatched-{plan}.csv", account.files.read(stored.unmatched_path))


def _unended(account: AccountView, workflow: str) -> list[tuple[str, ScheduledRun]]:
    """With their workflows, the recent runs that are under way, or that failed with no task to say why."""
    workflows = {account.dag_id(each): each for each in account.workflows if workflow in ("", each)}
    unended = []
    for run in account.site.scheduler.recent(list(filter(account.visitor.may_read, workflows))):
        recorded = account.views.runs.find(workflows[run.dag_id], run.run_id) if run.state == "failed" else None
        if run.is_under_way or (run.state == "failed" and not (recorded and recorded.has_failed)):
            unended.append((workflows[run.dag_id], run))
    return unended


def _plans_of(account: AccountView, workflow: str, run_id: str) -> list[Plan]:
    """The plans of this workflow's run. A plan stores only a run id, which several DAGs may share."""
    if workflow != "sync_listings" and workflow in account.real_workflows:
        return []
    plans = account.views.runs.plans_of(run_id)
    if workflow == PREVIEW:
        # A plan of an outdated export is superseded before it has a file, in a dry run too.
        return [plan for plan in plans if plan.state == PlanState.DRY_RUN or plan.path is None]
    return plans


def _chosen(every: list[Plan], plan_id: str) -> Plan:
    """The plan with this id. Without one, the last try's stopped plan, or else the first that it sent."""
    tries = [plan for plan in every if plan.plan_id == plan.origin_id]
    # A try that priced nothing only took sold cards off, and may be the work of a reconciliation with the same run id.
    last = ([plan for plan in tries if plan.exchange_rate] or every)[-1]
    last_try = [plan for plan in every if plan.origin_id == last.origin_id]
    named = [plan for plan in every if plan.plan_id == plan_id]
    stopped = [plan for plan in last_try if plan.state == PlanState.BLOCKED]
    sent = [plan for plan in last_try if plan.started_at]
    if named:
        return named[0]
    if stopped:
        return stopped[-1]
    return sent[0] if sent else last_try[-1]


def _plan(account: AccountView, plan: Plan, show: Show, text: str, number: int) -> dict[str, Any]:
    found = _NOTHING
    lost = None
    writes = Writes(account, plan)
    try:
        if plan.writes:
            found = page_of(writes.at, writes.places(show, text.strip()), number)
    except FileLost as error:
        lost = str(error)
    sent = account.stores.listings.sent_for(plan) if plan.state == PlanState.BLOCKED else []
    return {
        "plan": plan,
        "snapshot": account.stores.snapshots.get(plan.snapshot_id),
        "page": found,
        "lost": lost,
        "unapplied": account.views.runs.count_unapplied(plan.plan_id),
        "sent_instead": [each for each in sent if each.writes],
        "show": show,
    }


def _stored_plan(account: AccountView, plan_id: str) -> Plan:
    plan = account.views.runs.plan(plan_id)
    if plan is None or plan.path is None:
        raise HTTPException(404, "That plan is no longer in the ledger.")
    return plan
