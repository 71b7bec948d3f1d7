"""Finding a card of an inventory, and a card's view."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.web import cards, held, history, nights
from cardsync.web.account import NamedAccount
from cardsync.web.inventory import InventoryView, NamedInventory, inventory_of
from cardsync.web.render import inventory_address, render

router = APIRouter()

Skipped = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/inventories/{inventory}/cards")
def card_search(request: Request, inventory: NamedInventory, q: str = "", page: int = 1) -> Response:
    view = cards.view_of(inventory)
    found = cards.search(view, q, page)
    is_empty = not found.page.rows and view.is_empty()
    return _render(request, "cards", inventory, found=found, page=found.page, is_empty=is_empty)


@router.get("/accounts/{account}/sku")
def card_of_an_account(
    request: Request, account: NamedAccount, sku: str = "", skip: Skipped = 0, page: int = 1, writes_to: str = ""
) -> Response:
    return card(request, inventory_of(account), sku, skip, page, writes_to or account.name)


@router.get("/inventories/{inventory}/sku")
def card(
    request: Request, inventory: NamedInventory, sku: str = "", skip: Skipped = 0, page: int = 1, writes_to: str = ""
) -> Response:
    view = cards.view_of(inventory)
    shelf = inventory.shelf
    stocked = next(iter(view.cards([sku])), None)
    sales = shelf.sales.of_sku(sku)
    written_to = shelf.accounts.get(writes_to, inventory.account)
    sent = history.sent(written_to, sku, skip)
    if not (stocked or sales or sent.writes):
        return RedirectResponse(inventory_address(request, inventory.name, "cards", q=sku), 303)
    shown = ResultPage.of(len(sales), page, lambda start: sales[start : start + PAGE_SIZE])
    holding = {
        name: held.orders_holding(seller, [sale.order_id for sale in shown.rows if sale.account == name], sku)
        for name, seller in shelf.accounts.items()
    }
    return _render(
        request,
        "sku",
        inventory,
        sku=sku,
        stocked=stocked,
        is_sold_out=stocked is not None and not stocked.quantity and cards.is_sold_out(inventory.account, sku),
        in_doubt=held.in_doubt(inventory, sku),
        is_empty=stocked is None and view.is_empty(),
        writes_to=written_to,
        skip=skip,
        sent=sent,
        page=shown,
        holding=holding,
        chart=nights.units_sold(inventory.account, sales),
    )


def _render(request: Request, template: str, inventory: InventoryView, **values: Any) -> Response:
    return render(
        request,
        template,
        inventory=inventory,
        shelf=inventory.shelf,
        snapshot=inventory.account.newest_snapshot,
        fix_for=cards.fix_for,
        reason_of=partial(cards.reason_of, sees_every_account=inventory.is_whole),
        **values,
    )
