"""The overview, an inventory's day, an account's summary, closing a shop, and the record of decisions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.listings.closing import set_closed
from cardsync.web import held, nights
from cardsync.web.account import AccountView, NamedAccount, ReadableAccounts
from cardsync.web.health import health
from cardsync.web.inventory import NamedInventory, inventories_of
from cardsync.web.order_reads import order_reads
from cardsync.web.render import answered, redirect, render
from cardsync.web.work import Task, by_urgency, work_of

router = APIRouter()

Change = Annotated[Literal["close", "reopen"], Form()]


@router.get("/")
def overview(request: Request, readable: ReadableAccounts) -> Response:
    works = sorted(map(work_of, inventories_of(readable)), key=lambda work: work.urgency)
    others = sorted((health(account) for account in readable if not account.sells), key=lambda each: each.urgency)
    tasks = [task for work in works for task in work.tasks]
    tasks += [Task(concern, each.account.name, each.account) for each in others for concern in each.concerns]
    healths = [*(each for work in works for each in work.healths), *others]
    return render(
        request,
        "overview",
        works=works,
        others=others,
        tasks=by_urgency(tasks),
        has_run=any(each.last_good_at for each in healths),
        endings=nights.endings,
    )


@router.get("/inventories/{inventory}")
def today(request: Request, inventory: NamedInventory) -> Response:
    return render(
        request,
        "today",
        inventory=inventory,
        work=work_of(inventory),
        held_sales=len(held.search(inventory, "")),
        reads=order_reads(inventory.shelf),
        endings=nights.endings,
    )


@router.get("/accounts/{account}")
def summary(request: Request, account: NamedAccount) -> Response:
    return render(request, "summary", account=account, health=health(account), charts=nights.charts(account))


@router.get("/accounts/{account}/cards")
@router.get("/accounts/{account}/holds")
@router.get("/accounts/{account}/till-files")
@router.get("/accounts/{account}/rejected")
def view_of_its_inventory(request: Request, account: NamedAccount) -> Response:
    """A bookmark of one of these under an account leads to the inventory's."""
    if not account.sells:
        raise HTTPException(404, f"{account.name} sells no cards, and so has no inventory.")
    return redirect(request, account, request.url.path.rpartition("/")[2], **request.query_params)


@router.post("/accounts/{account}/closing")
def close_or_reopen(request: Request, account: NamedAccount, change: Change) -> Response:
    _close_or_reopen([account], change)
    return answered(request, account, "", done=change)


@router.post("/inventories/{inventory}/closing")
def close_or_reopen_all(
    request: Request, inventory: NamedInventory, change: Change, account: Annotated[list[str], Form()]
) -> Response:
    """Acts on the accounts that the button named."""
    if not set(account) <= inventory.shelf.accounts.keys():
        raise HTTPException(409, "Nothing was changed. The inventory's accounts have changed since you opened it.")
    _close_or_reopen([each for each in inventory.accounts if each.name in account], change)
    return answered(request, inventory.account, "", done=change)


@router.get("/accounts/{account}/decisions")
def decision_list(request: Request, account: NamedAccount, page: int = 1) -> Response:
    return render(request, "decisions", account=account, page=account.views.commands.decisions(page))


def _close_or_reopen(accounts: list[AccountView], change: str) -> None:
    for account in accounts:
        if not (account.sells and account.may_start("sync_listings")):
            sync = account.dag_id("sync_listings")
            raise HTTPException(403, f"That takes the right to edit and trigger the DAG {sync}.")
    for account in accounts:
        person = account.visitor.name
        run_id = f"page__{change}__{account.now.isoformat()}"
        with account.deciding("sync_listings"):
            set_closed(account.stores, account.files, person, account.now, closed=change == "close")
        account.site.scheduler.start(account.dag_id("sync_listings"), run_id, {}, person)
