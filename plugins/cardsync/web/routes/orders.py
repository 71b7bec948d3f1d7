"""Orders, the pick list, and the commands that a person gives from an order's view."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response

from cardsync.ledger.views.orders import TO_SHIP, OrderKey
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.web import acting, held, orders
from cardsync.web.account import AccountView, NamedAccount, SharedShelf
from cardsync.web.acting import SENDER, OrderState
from cardsync.web.render import download_whole, redirect, render

router = APIRouter(prefix="/accounts/{account}")

Field = Annotated[str, Form()]

_ORDERS_A_PICK_LIST = 200


@router.get("/orders")
def order_list(
    request: Request, account: NamedAccount, shelf: SharedShelf, status: str = "", q: str = "", page: int = 1
) -> Response:
    status = status or (TO_SHIP if account.sells and not q.strip() else "all")
    found = shelf.sales.orders("" if status == "all" else status, page, orders.search_for(shelf, q))
    return render(
        request,
        "orders",
        account=account,
        shelf=shelf,
        shown=status,
        statuses=shelf.sales.count_by_status(),
        page=found,
        lines=orders.lines_of(shelf, [order.key for order in found.rows]),
        cautions=orders.cautions(shelf, found.rows),
    )


@router.get("/pick-list")
def pick_list(request: Request, account: NamedAccount, shelf: SharedShelf, page: int = 1) -> Response:
    batch = shelf.sales.orders(TO_SHIP, page, size=_ORDERS_A_PICK_LIST)
    picks, cautions = orders.picks(shelf, batch.rows), orders.cautions(shelf, batch.rows)
    return render(request, "pick_list", account=account, shelf=shelf, batch=batch, picks=picks, cautions=cautions)


@router.get("/pick-list.csv")
def pick_list_download(account: NamedAccount, shelf: SharedShelf, page: int = 1) -> Response:
    batch = shelf.sales.orders(TO_SHIP, page, size=_ORDERS_A_PICK_LIST).rows
    frame = orders.as_frame(orders.picks(shelf, batch), orders.cautions(shelf, batch))
    return download_whole(f"pick-list-{account.now.astimezone(account.zone):%Y-%m-%d}.csv", safe_csv(frame))


@router.get("/order")
def order(request: Request, account: NamedAccount, shelf: SharedShelf, id: str) -> Response:
    state, key = _state(account, id), OrderKey(account.name, id)
    lines = orders.lines_of(shelf, [key])[key]
    return render(
        request,
        "order",
        account=account,
        shelf=shelf,
        state=state,
        lines=lines,
        cards={line.sku: line.card for line in lines},
        offers=acting.offers(account, state),
        can_refund=acting.can_refund(account),
        held=held.of_order(account, id),
        holds=account.stores.stock.of_orders([id]).get(id, []),
        findings=account.views.orders.findings_about(id),
    )


async def _typed(request: Request) -> dict[str, str]:
    """All the form's text fields. Each action has its own, so they can't be declared as parameters."""
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


@router.post("/order")
def act(
    request: Request,
    account: NamedAccount,
    shelf: SharedShelf,
    id: str,
    action: Field,
    seen: Field,
    typed: Annotated[dict[str, str], Depends(_typed)],
    sku: Annotated[list[str], Form(default_factory=list)],
    units: Annotated[list[int], Form(default_factory=list)],
    missing: Annotated[list[int], Form(default_factory=list)],
    confirmed: Annotated[bool, Form()] = False,
) -> Response:
    """Shows what the form asks for and, once that is confirmed, records it."""
    if not account.may_start(SENDER):
        raise HTTPException(403, f"That takes the rights to edit and to trigger the DAG {account.dag_id(SENDER)}.")
    if len(sku) != len(units) or len(missing) not in (0, len(sku)):
        raise HTTPException(400, "Nothing was changed. Give a number for each SKU.")
    state, returned, key = _state(account, id), dict(zip(sku, units, strict=True)), OrderKey(account.name, id)
    not_found = dict(zip(sku, missing, strict=False))
    with account.deciding(SENDER):
        command = acting.draft(account, state, action, seen, typed, returned, not_found)
        if confirmed:
            acting.record_and_start(account, command, seen)
            return redirect(request, account, "order", id=id, done="recorded")
        acting.check(state, command, seen)
    lines = orders.lines_of(shelf, [key])[key]
    [offer] = [each for each in acting.offers(account, state) if each.action == action]
    return render(
        request,
        "confirm_order",
        account=account,
        state=state,
        offer=offer,
        command=command,
        typed={name: typed.get(name, "") for name in offer.fields},
        returned=returned,
        missing=not_found,
        lines=lines,
        cards={line.sku: line.card for line in lines},
    )


def _state(account: AccountView, order_id: str) -> OrderState:
    if state := OrderState.read(account.ledger, account.name, order_id):
        return state
    reader = account.dag_id("reconcile_orders")
    raise HTTPException(404, f"The order {order_id!r} is not among those that {reader} has read.")
