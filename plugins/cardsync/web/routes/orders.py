"""Lists of orders, an order's view, and the commands that a person gives from it."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from cardsync.ledger.views.orders import TO_SHIP, OrderKey
from cardsync.web import acting, forms, held, orders
from cardsync.web.account import AccountView, NamedAccount, SharedShelf, Shelf
from cardsync.web.acting import OrderState
from cardsync.web.forms import Refused, Step, Typed
from cardsync.web.inventory import NamedInventory, inventory_of
from cardsync.web.order_reads import READER, order_reads, read_all
from cardsync.web.render import inventory_address, redirect, render

router = APIRouter()

Field = Annotated[str, Form()]

_RETURNS_TO = ("", "", "orders", "pick-list", "slips", "packing")


@router.get("/inventories/{inventory}/orders")
def order_list(request: Request, inventory: NamedInventory, status: str = "", q: str = "", page: int = 1) -> Response:
    status = status or ("all" if q.strip() else TO_SHIP)
    return _list(request, inventory.account, inventory.shelf, status, q, page)


@router.get("/accounts/{account}/orders")
def orders_of_an_account(
    request: Request, account: NamedAccount, shelf: SharedShelf, status: str = "", q: str = "", page: int = 1
) -> Response:
    """An account that only buys has no inventory, and so has a list of its own."""
    if account.sells:
        inventory = inventory_of(account).name
        return RedirectResponse(inventory_address(request, inventory, "orders", **request.query_params), 303)
    return _list(request, account, shelf, status or "all", q, page)


def _list(request: Request, account: AccountView, shelf: Shelf, status: str, text: str, page: int) -> Response:
    found = shelf.sales.orders("" if status == "all" else status, page, orders.search_for(shelf, text))
    keys = [order.key for order in found.rows]
    return render(
        request,
        "orders",
        account=account,
        shelf=shelf,
        reads=order_reads(shelf),
        shown=status,
        statuses=shelf.sales.count_by_status(),
        page=found,
        lines=orders.lines_of(shelf, keys),
        cautions=orders.cautions(shelf, found.rows),
        oversold=shelf.sales.oversold(keys),
        tracking_numbers=shelf.sales.tracking_numbers(keys),
    )


@router.post("/inventories/{inventory}/orders/read")
def read_orders(request: Request, inventory: NamedInventory, view: Field = "") -> Response:
    _read(inventory.shelf)
    view = view if view in _RETURNS_TO else "orders"
    return RedirectResponse(inventory_address(request, inventory.name, view), 303)


@router.post("/accounts/{account}/orders/read")
def read_orders_of_an_account(request: Request, account: NamedAccount, shelf: SharedShelf) -> Response:
    _read(shelf)
    return redirect(request, account, "orders")


def _read(shelf: Shelf) -> None:
    if not read_all(shelf):
        dag_ids = " or ".join(account.dag_id(READER) for account in shelf.accounts.values())
        raise HTTPException(403, f"That takes the rights to edit and to trigger {dag_ids}.")


@router.get("/accounts/{account}/order")
def order(request: Request, account: NamedAccount, shelf: SharedShelf, id: str) -> Response:
    return _show(request, account, shelf, id, {})


@router.post("/accounts/{account}/order")
def act(
    request: Request,
    account: NamedAccount,
    shelf: SharedShelf,
    id: str,
    action: Field,
    seen: Field,
    typed: Typed,
    step: Annotated[Step, Form()] = Step.REVIEW,
) -> Response:
    """Shows what the form asks for and, once that is confirmed, records it."""
    forms.require_the_rights(account)
    if step == Step.CHANGE:
        return _show(request, account, shelf, id, typed)
    state = _state(account, id)
    try:
        command = acting.draft(account, state, action, seen, typed)
        if step == Step.CONFIRM:
            acting.give(account, [command], {id: seen})
            return redirect(request, account, "order", id=id, done="recorded")
        acting.check(state, command, seen)
    except Refused as refusal:
        return _show(request, account, shelf, id, typed, refusal)
    key = OrderKey(account.name, id)
    lines = orders.lines_of(shelf, [key])[key]
    return render(
        request,
        "confirm_order",
        account=account,
        state=state,
        offer=acting.offer_of(account, action),
        command=command,
        typed=typed,
        returned=acting.counted(typed, "returned"),
        missing=acting.counted(typed, "missing"),
        lines=lines,
        cards={line.sku: line.card for line in lines},
    )


def _show(
    request: Request,
    account: AccountView,
    shelf: Shelf,
    order_id: str,
    typed: Mapping[str, str],
    refusal: Refused | None = None,
) -> Response:
    """The order as it is now. The form that was `typed` in is open, and filled in."""
    state = _state(account, order_id)
    key = OrderKey(account.name, order_id)
    lines = orders.lines_of(shelf, [key])[key]
    return render(
        request,
        "order",
        status=refusal.status if refusal else 200,
        account=account,
        shelf=shelf,
        state=state,
        lines=lines,
        cards={line.sku: line.card for line in lines},
        offers=acting.offers(account, state),
        can_refund=acting.can_refund(account),
        carriers=account.views.commands.recent_carriers(),
        tracking_number=shelf.sales.tracking_numbers([key]).get(key),
        typed=typed,
        problems=refusal.problems if refusal else {},
        held=held.of_order(account, order_id),
        holds=account.stores.stock.of_orders([order_id]).get(order_id, []),
        findings=account.views.orders.findings_about(order_id),
    )


def _state(account: AccountView, order_id: str) -> OrderState:
    if state := OrderState.read(account.ledger, account.name, [order_id]).get(order_id):
        return state
    raise HTTPException(404, f"The order {order_id!r} is not among those that {account.dag_id(READER)} has read.")
