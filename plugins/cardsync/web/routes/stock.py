"""Held sales and the till's files, and what a person may say about them."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.ledger.stores.stock import BookedBy
from cardsync.ledger.views.stock import UnbookedSale
from cardsync.stock.till_files import as_csv
from cardsync.web import held
from cardsync.web.account import NamedAccount
from cardsync.web.bulk import decide_all, fingerprint
from cardsync.web.render import download_whole, redirect, render

router = APIRouter(prefix="/accounts/{account}")

Field = Annotated[str, Form()]


@router.get("/holds")
def hold_list(request: Request, account: NamedAccount, q: str = "", page: int = 1) -> Response:
    sales = held.search(account, q)
    found, releasable = held.page(account, sales, page), _releasable(sales)
    return render(
        request, "holds", account=account, page=found, releasable=len(releasable), seen=fingerprint(releasable)
    )


@router.post("/holds/release")
def release(request: Request, account: NamedAccount, order_id: Field, sku: Field) -> Response:
    with account.deciding_stock("sync_listings") as clerk, account.stores.stock.transaction():
        hold = held.holds_of(account, [order_id]).get((order_id, sku))
        # A second click finds its own work done.
        if not (hold and hold.released_at and hold.adjustments[-1].booked_by == BookedBy.PERSON):
            clerk.release(order_id, sku)
    return redirect(request, account, "holds", done="release", count=1)


@router.post("/holds/release-all")
def release_all(request: Request, account: NamedAccount, seen: Field, q: Field = "") -> Response:
    with account.deciding_stock("sync_listings") as clerk:
        sales = _releasable(held.search(account, q))
        count = decide_all(sales, seen, lambda sale: clerk.release(sale.order_id, sale.sku))
    return redirect(request, account, "holds", q=q, done="release", count=count)


@router.get("/till-files")
def till_file_list(request: Request, account: NamedAccount, q: str = "", page: int = 1) -> Response:
    return render(request, "till_files", account=account, page=account.views.stock.till_files(q, page))


@router.get("/till-file.csv")
def till_file_download(account: NamedAccount, name: str) -> Response:
    """A till file's CSV, built from the ledger, since people move and edit the stored file."""
    store = account.stores.till_files
    for file in store.all():
        if file.name == name and file.claimed_by:
            raise HTTPException(
                409, f"Its sales are in the TCGplayer file {file.claimed_by}, so it must not be imported."
            )
        if file.name == name and file.written:
            return download_whole(file.name, as_csv(store.rows(file.path)))
    raise HTTPException(404, "There is no such till file.")


@router.post("/till-files/imported")
def confirm_imports(request: Request, account: NamedAccount, name: Annotated[list[str], Form()]) -> Response:
    with account.deciding_stock("reconcile_orders") as clerk:
        count = len(clerk.confirm_imports(name))
    done = "imported" if count else "already_imported"
    return redirect(request, account, "till-files", done=done, count=count, already=len(set(name)) - count)


def _releasable(sales: Iterable[UnbookedSale]) -> list[UnbookedSale]:
    return [sale for sale in sales if not sale.released]
