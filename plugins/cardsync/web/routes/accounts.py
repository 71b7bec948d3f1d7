"""The overview, an account's summary, a SKU's history and the record of decisions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cardsync.ledger.tables import decisions
from cardsync.web import history, nights
from cardsync.web.books import AccountBooks, AllBooks
from cardsync.web.health import health
from cardsync.web.render import render

router = APIRouter()


@router.get("/")
def overview(request: Request, readable: AllBooks) -> Response:
    accounts = sorted(map(health, readable), key=lambda each: each.urgency)
    concerns = [(each.books, concern) for each in accounts for concern in each.concerns]
    concerns.sort(key=lambda pair: pair[1].urgency)
    return render(request, "overview", accounts=accounts, concerns=concerns, endings=nights.endings)


@router.get("/accounts/{account}")
def summary(request: Request, books: AccountBooks) -> Response:
    return render(request, "summary", books=books, health=health(books), charts=nights.charts(books))


@router.get("/accounts/{account}/sku")
def sku_history(
    request: Request,
    books: AccountBooks,
    sku: str = "",
    skip: Annotated[int, Query(ge=0, le=10**9)] = 0,
    page: int = 1,
) -> Response:
    if not (sku := sku.strip()):
        return render(request, "sku", books=books, sku=sku)
    standing, sent = history.standing(books, sku), history.sent(books, sku, skip)
    sales = history.sales(books, sku, page)
    return render(request, "sku", books=books, sku=sku, skip=skip, standing=standing, sent=sent, page=sales)


@router.get("/accounts/{account}/decisions")
def decision_list(request: Request, books: AccountBooks, page: int = 1) -> Response:
    query = books.select(decisions).order_by(decisions.c.number.desc())
    return render(request, "decisions", books=books, page=books.page(query, page))
