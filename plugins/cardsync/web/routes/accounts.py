"""The overview, an account's summary, closing it, and the record of decisions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.listings.closing import set_closed
from cardsync.web import nights
from cardsync.web.account import NamedAccount, ReadableAccounts
from cardsync.web.health import health
from cardsync.web.inventory import inventories_of
from cardsync.web.render import redirect, render

router = APIRouter()


@router.get("/")
def overview(request: Request, readable: ReadableAccounts) -> Response:
    accounts = sorted(map(health, readable), key=lambda each: each.urgency)
    concerns = [(each.account, concern) for each in accounts for concern in each.concerns]
    concerns.sort(key=lambda pair: pair[1].urgency)
    routines = [each for each in inventories_of(readable) if each.has_a_routine]
    return render(request, "overview", accounts=accounts, concerns=concerns, routines=routines, endings=nights.endings)


@router.get("/accounts/{account}")
def summary(request: Request, account: NamedAccount) -> Response:
    return render(request, "summary", account=account, health=health(account), charts=nights.charts(account))


@router.post("/accounts/{account}/closing")
def close_or_reopen(
    request: Request, account: NamedAccount, change: Annotated[Literal["close", "reopen"], Form()]
) -> Response:
    sync = account.dag_id("sync_listings")
    if not (account.sells and account.may_start("sync_listings")):
        raise HTTPException(403, f"That takes the right to edit and trigger the DAG {sync}.")
    with account.deciding("sync_listings"):
        set_closed(account.stores, account.files, account.visitor.name, account.now, closed=change == "close")
    account.site.scheduler.start(sync, f"page__{change}__{account.now.isoformat()}", {}, account.visitor.name)
    return redirect(request, account, "", done=change)


@router.get("/accounts/{account}/decisions")
def decision_list(request: Request, account: NamedAccount, page: int = 1) -> Response:
    return render(request, "decisions", account=account, page=account.views.commands.decisions(page))
