"""Runs, their plans, and the inventory rows that they could not read."""

from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response

from cardsync.ledger.files import FileLost
from cardsync.ledger.tables import attempts, commands, plans, runs, snapshots, unapplied
from cardsync.listings.plan import Plan
from cardsync.web.books import AccountBooks, AllBooks, Books
from cardsync.web.paging import PAGE_SIZE, Page
from cardsync.web.render import download, redirect, render
from cardsync.web.routes.commands import shown_commands
from cardsync.web.sheet import Places, Sheet, records
from cardsync.web.writes import Show, Writes

router = APIRouter()


@router.get("/run")
def run_of_a_dag(request: Request, readable: AllBooks, dag_id: str, run_id: str) -> Response:
    """Where Airflow's links lead. A DAG of the store's own is found by what its operators recorded."""
    for books in readable:
        for workflow in books.workflows:
            if dag_id == books.dag_id(workflow):
                return redirect(request, books, "run", workflow=workflow, run_id=run_id)
    for books in readable:
        workflow = dag_id.removeprefix(f"{books.name}_")
        if books.first(books.select(runs).filter_by(workflow=workflow, run_id=run_id)):
            return redirect(request, books, "run", workflow=workflow, run_id=run_id)
    return render(request, "no_run")


@router.get("/accounts/{account}/runs")
def run_list(request: Request, books: AccountBooks, workflow: str = "", page: int = 1) -> Response:
    query = books.select(runs).order_by(runs.c.finished_at.desc(), runs.c.workflow, runs.c.run_id)
    found = books.page(query.filter_by(workflow=workflow) if workflow else query, page)
    return render(request, "runs", books=books, page=found, workflows=books.tally(runs.c.workflow))


@router.get("/accounts/{account}/run")
def run(
    request: Request,
    books: AccountBooks,
    workflow: str,
    run_id: str,
    plan: str = "",
    show: Show = "all",
    q: str = "",
    page: int = 1,
) -> Response:
    ending = books.first(books.select(runs).filter_by(workflow=workflow, run_id=run_id))
    about = {"books": books, "workflow": workflow, "run_id": run_id, "ending": ending}
    # An account's DAGs share a schedule, and so their run ids.
    may_plan = workflow == "sync_listings" or workflow not in books.workflows
    made = books.rows(books.select(plans).filter_by(run_id=run_id).order_by(*plans.c["made_at", "baseline_version"]))
    if may_plan and made:
        every = [Plan(**row._mapping) for row in made]
        return render(request, "plan", **about, plans=every, **_plan(books, _chosen(every, plan), show, q, page))
    tried = books.select(attempts, attempts.c.command_id).filter_by(run_id=run_id)
    touched = shown_commands(books).where((commands.c.run_id == run_id) | commands.c.command_id.in_(tried))
    return render(request, "run", **about, page=books.page(touched, page) if workflow == "send_commands" else None)


@router.get("/accounts/{account}/plan.csv")
def plan_download(books: AccountBooks, plan: str, show: Show = "all", q: str = "") -> Response:
    row = books.first(books.select(plans).filter_by(plan_id=plan).where(plans.c.path.is_not(None)))
    if row is None:
        raise HTTPException(404, "That plan is no longer in the ledger.")
    writes = Writes(books, Plan(**row._mapping))
    return download(f"{books.name}-plan-{row.plan_id}.csv", writes.at(writes.places(show, q.strip())))


@router.get("/accounts/{account}/rejected")
def rejected_rows(request: Request, books: AccountBooks, snapshot: str = "", q: str = "", page: int = 1) -> Response:
    read = _snapshot(books, snapshot)
    found = Page([], 1, 0)
    if read and read.rejected_path:
        sheet, places = _rejected(books, read, q)
        found = Page.of(len(places), page, lambda start: records(sheet.at(places[start : start + PAGE_SIZE])))
    return render(request, "rejected", books=books, snapshot=read, page=found)


@router.get("/accounts/{account}/rejected.csv")
def rejected_download(books: AccountBooks, snapshot: str, q: str = "") -> Response:
    read = _snapshot(books, snapshot)
    if not (read and read.rejected_path):
        raise HTTPException(404, "That snapshot has no rejected rows.")
    sheet, places = _rejected(books, read, q)
    batches = (batch.drop_columns("place") for batch in sheet.at(places))
    return download(f"{books.name}-rejected-{read.snapshot_id}.csv", batches)


def _chosen(every: list[Plan], plan_id: str) -> Plan:
    """By default the main plan of the run's last try, and not one that it replaced or a correction of it."""
    last_try = [plan for plan in every if plan.origin_id == every[-1].origin_id]
    named = [plan for plan in every if plan.plan_id == plan_id]
    return (named or [plan for plan in last_try if plan.started_at] or last_try[-1:])[0]


def _plan(books: Books, plan: Plan, show: Show, text: str, number: int) -> dict[str, Any]:
    found, lost, writes = Page([], 1, 0), None, Writes(books, plan)
    try:
        if plan.writes:
            places = writes.places(show, text.strip())
            found = Page.of(len(places), number, lambda start: records(writes.at(places[start : start + PAGE_SIZE])))
    except FileLost as error:
        lost = str(error)
    failed = books.count(books.select(unapplied).filter_by(plan_id=plan.plan_id))
    snapshot = _snapshot(books, plan.snapshot_id)
    return {"plan": plan, "snapshot": snapshot, "page": found, "lost": lost, "unapplied": failed, "show": show}


def _snapshot(books: Books, snapshot_id: str) -> Any:
    """By default the newest."""
    query = books.select(snapshots).order_by(snapshots.c.read_at.desc())
    snapshot = books.first(query.filter_by(snapshot_id=snapshot_id) if snapshot_id else query)
    if snapshot_id and snapshot is None:
        raise HTTPException(404, "That snapshot is no longer in the ledger.")
    return snapshot


def _rejected(books: Books, snapshot: Any, text: str) -> tuple[Sheet, Places]:
    sheet = Sheet(books.files, snapshot.rejected_path)
    if not text.strip():
        return sheet, np.arange(snapshot.rejected)
    return sheet, np.flatnonzero(sheet.containing(text.strip(), ["sku", "value", "reason"]))
