"""The steps from a new account to its first full sync."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response

from cardsync.accounts.verdict import Verdict
from cardsync.listings.trial import end_trial
from cardsync.web.account import PREVIEW, AccountView, NamedAccount
from cardsync.web.going_live import SYNC, GoingLive
from cardsync.web.render import redirect, render

router = APIRouter(prefix="/accounts/{account}/going-live")


def _going_live(account: NamedAccount) -> GoingLive:
    if not (account.settings and account.settings.inventory):
        raise HTTPException(404, account.mistake or f"{account.name} has no `inventory`, so it lists nothing.")
    return GoingLive(account, account.settings)


Way = Annotated[GoingLive, Depends(_going_live)]


@router.get("")
def steps(request: Request, way: Way) -> Response:
    return _show(request, way, [])


@router.post("")
def check(request: Request, way: Way) -> Response:
    account = way.account
    _require_the_right(account, PREVIEW)
    if account.mistake:
        return _show(request, way, [Verdict("configuration", False, account.mistake)])
    verdicts = list(account.site.check(account.name))
    has_passed = all(verdict.good for verdict in verdicts)
    return _show(request, replace(way, has_passed_the_check=has_passed), verdicts)


@router.post("/preview")
def preview(request: Request, way: Way) -> Response:
    _require_the_right(way.account, PREVIEW)
    _start(way, PREVIEW, {})
    return redirect(request, way.account, "going-live")


@router.post("/trial")
def trial(request: Request, way: Way) -> Response:
    _require_the_right(way.account, SYNC)
    if not way.trial:
        raise HTTPException(409, "Nothing was started. There is no trial now, so a sync would write every listing.")
    if not way.may_write:
        raise HTTPException(409, "Nothing was started. Preview the sync first.")
    # Only a full resync writes again what an earlier trial got wrong.
    _start(way, SYNC, {"full_resync": True})
    return redirect(request, way.account, "going-live")


@router.post("/everything")
def everything(request: Request, way: Way, allow_mass_change: Annotated[bool, Form()] = False) -> Response:
    account = way.account
    _require_the_right(account, SYNC)
    # A second click finds its own run.
    if way.is_live or (way.under_way(SYNC) and not way.trial):
        return redirect(request, account, "going-live")
    if not way.may_sync_everything:
        raise HTTPException(409, "Nothing was started. The steps before this one have not all ended well.")
    if allow_mass_change and not way.was_stopped:
        raise HTTPException(409, "Nothing was started. The guard has stopped no plan that you could allow.")

    with account.deciding(SYNC):
        end_trial(way.settings, account.stores, account.files, account.visitor.name, account.now)
    _trigger(account, SYNC, {"full_resync": True, "allow_mass_change": allow_mass_change})
    for dag_id in filter(account.visitor.may_edit, way.dags_to_leave_running):
        account.site.scheduler.unpause(dag_id)
    return redirect(request, account, "going-live")


def _require_the_right(account: AccountView, workflow: str) -> None:
    if not account.may_start(workflow):
        raise HTTPException(403, f"That takes the right to edit and trigger the DAG {account.dag_id(workflow)}.")


def _start(way: GoingLive, workflow: str, conf: Mapping[str, object]) -> None:
    if not way.under_way(workflow):
        _trigger(way.account, workflow, conf)
        way.account.site.scheduler.unpause(way.account.dag_id(workflow))


def _trigger(account: AccountView, workflow: str, conf: Mapping[str, object]) -> None:
    run_id = f"page__going_live__{account.now.isoformat()}"
    account.site.scheduler.start(account.dag_id(workflow), run_id, conf, account.visitor.name)


def _show(request: Request, way: GoingLive, verdicts: Sequence[Verdict]) -> Response:
    return render(request, "going_live", account=way.account, way=way, verdicts=verdicts)
