"""Held sales and the till's files, and what a person may say about them."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.ledger.stores.stock import BookedBy
from cardsync.stock.till_files import as_csv
from cardsync.web import held
from cardsync.web.account import NamedAccount
from cardsync.web.bulk import decide_all, fingerprint
from cardsync.web.inventory import InventoryView, NamedInventory
from cardsync.web.render import answered, download_whole, render

router = APIRouter()

Field = Annotated[str, Form()]
Fields = Annotated[list[str], Form()]


@router.get("/inventories/{inventory}/holds")
def hold_list(request: Request, inventory: NamedInventory, q: str = "", page: int = 1) -> Response:
    sales = held.search(inventory, q)
    found = held.page(inventory, sales, page)
    releasable = _releasable(inventory, sales)
    return render(
        request, "holds", inventory=inventory, page=found, releasable=len(releasable), seen=fingerprint(releasable)
    )


@router.post("/accounts/{account}/holds/release")
def release(request: Request, account: NamedAccount, order_id: Field, sku: Field) -> Response:
    with account.deciding_stock("sync_listings") as clerk, account.stores.stock.transaction():
        hold = held.holds_of(account, [order_id]).get((order_id, sku))
        # A second click finds its own work done.
        if not (hold and hold.released_at and hold.adjustments[-1].booked_by == BookedBy.PERSON):
            clerk.release(order_id, sku)
    return answered(request, account, "holds", done="release", count=1)


@router.post("/inventories/{inventory}/holds/release-all")
def release_all(request: Request, inventory: NamedInventory, seen: Field, q: Field = "") -> Response:
    with inventory.deciding_stock("sync_listings") as clerks:
        sales = _releasable(inventory, held.search(inventory, q))
        count = decide_all(sales, seen, lambda each: clerks[each.account].release(each.sale.order_id, each.sale.sku))
    return answered(request, inventory.account, "holds", done="release", count=count)


@router.get("/inventories/{inventory}/till-files")
def till_file_list(request: Request, inventory: NamedInventory, q: str = "", page: int = 1) -> Response:
    found = inventory.account.views.stock.till_files(list(inventory.shelf.accounts), q, page)
    return render(request, "till_files", inventory=inventory, page=found)


@router.get("/accounts/{account}/till-file.csv")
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


@router.post("/inventories/{inventory}/till-files/imported")
def confirm_imports(request: Request, inventory: NamedInventory, account: Fields, name: Fields) -> Response:
    """Each name comes with the account whose file it is."""
    if len(account) != len(name):
        raise HTTPException(400, "Nothing was changed. Give an account for each file.")
    names: dict[str, set[str]] = defaultdict(set)
    for its_account, its_name in zip(account, name, strict=True):
        names[its_account].add(its_name)
    with inventory.deciding_stock("reconcile_orders") as clerks:
        if not names.keys() <= clerks.keys():
            raise HTTPException(403, "That takes the right to edit reconcile_orders of each file's account.")
        count = sum(len(clerks[each].confirm_imports(its)) for each, its in names.items())
    done = "imported" if count else "already_imported"
    already = sum(map(len, names.values())) - count
    return answered(request, inventory.account, "till-files", done=done, count=count, already=already)


def _releasable(inventory: InventoryView, sales: list[held.FoundSale]) -> list[held.FoundSale]:
    allowed = inventory.decidable("sync_listings")
    return [each for each in sales if each.account in allowed and not each.sale.released]
