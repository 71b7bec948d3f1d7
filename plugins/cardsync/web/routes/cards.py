"""Finding a card, and a card's history."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.web import cards, held, history, nights
from cardsync.web.account import NamedAccount, SharedShelf
from cardsync.web.render import redirect, render

router = APIRouter(prefix="/accounts/{account}")


@router.get("/cards")
def card_search(request: Request, account: NamedAccount, q: str = "", page: int = 1) -> Response:
    return render(request, "cards", account=account, page=cards.search(account, q, page))


@router.get("/sku")
def sku_history(
    request: Request,
    account: NamedAccount,
    shelf: SharedShelf,
    sku: str = "",
    skip: Annotated[int, Query(ge=0, le=10**9)] = 0,
    page: int = 1,
) -> Response:
    standing, sales = history.standing(account, shelf, sku), shelf.sales.of_sku(sku)
    sent = history.sent(account, sku, skip)
    if not (standing.is_known or sales or sent.writes):
        return redirect(request, account, "cards", q=sku)
    shown = ResultPage.of(len(sales), page, lambda start: sales[start : start + PAGE_SIZE])
    holding = {
        name: held.orders_holding(seller, [sale.order_id for sale in shown.rows if sale.account == name], sku)
        for name, seller in shelf.accounts.items()
    }
    return render(
        request,
        "sku",
        account=account,
        shelf=shelf,
        sku=sku,
        skip=skip,
        standing=standing,
        sent=sent,
        page=shown,
        holding=holding,
        chart=nights.units_sold(account, sales),
    )
