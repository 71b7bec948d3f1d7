"""An inventory's orders on their way out: the pick list, the slips, and shipping many at once."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from cardsync.ledger.views.orders import TO_SHIP, ListedOrder, OrderKey
from cardsync.ledger.views.paging import ResultPage
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.web import forms, orders, packing
from cardsync.web.account import NamedAccount, SharedShelf
from cardsync.web.forms import Refused, Step, Typed
from cardsync.web.inventory import InventoryView, NamedInventory, inventory_of
from cardsync.web.order_reads import order_reads
from cardsync.web.render import download_whole, inventory_address, render

router = APIRouter()

_ORDERS_A_BATCH = 200


def _batch(inventory: InventoryView, page: int) -> ResultPage[ListedOrder]:
    """The same orders for the pick list, the slips and the packing table."""
    return inventory.shelf.sales.orders(TO_SHIP, page, size=_ORDERS_A_BATCH)


@router.get("/accounts/{account}/pick-list")
@router.get("/accounts/{account}/pick-list.csv")
def pick_list_of_an_account(request: Request, account: NamedAccount) -> Response:
    view = request.url.path.rpartition("/")[2]
    return RedirectResponse(inventory_address(request, inventory_of(account).name, view, **request.query_params), 303)


@router.get("/inventories/{inventory}/pick-list")
def pick_list(request: Request, inventory: NamedInventory, page: int = 1) -> Response:
    shelf = inventory.shelf
    batch = _batch(inventory, page)
    names = {order.key: order.name for order in batch.rows}
    return render(
        request,
        "pick_list",
        inventory=inventory,
        shelf=shelf,
        reads=order_reads(shelf),
        batch=batch,
        names=names,
        picks=orders.picks(shelf, batch.rows),
        cautions=orders.cautions(shelf, batch.rows),
        oversold=shelf.sales.oversold(names),
    )


@router.get("/inventories/{inventory}/pick-list.csv")
def pick_list_download(inventory: NamedInventory, page: int = 1) -> Response:
    today = inventory.account.now.astimezone(inventory.account.zone)
    frame = orders.as_frame(inventory.shelf, _batch(inventory, page).rows)
    return download_whole(f"pick-list-{today:%Y-%m-%d}.csv", safe_csv(frame))


@router.get("/inventories/{inventory}/slips")
def slips(request: Request, inventory: NamedInventory, page: int = 1) -> Response:
    shelf = inventory.shelf
    batch = _batch(inventory, page)
    keys = [order.key for order in batch.rows]
    return render(
        request,
        "slips",
        inventory=inventory,
        shelf=shelf,
        reads=order_reads(shelf),
        batch=batch,
        parcels=[parcel for parcel in packing.parcels(shelf, keys) if parcel.can_ship],
        lines=orders.lines_of(shelf, keys),
    )


@router.get("/accounts/{account}/slip")
def slip(request: Request, account: NamedAccount, shelf: SharedShelf, id: str) -> Response:
    keys = [OrderKey(account.name, id)]
    parcels = packing.parcels(shelf, keys)
    if not (account.sells and parcels):
        raise HTTPException(404, f"No sale {id!r} has been read.")
    return render(request, "slip", account=account, parcel=parcels[0], lines=orders.lines_of(shelf, keys))


@router.get("/inventories/{inventory}/packing")
def packing_table(request: Request, inventory: NamedInventory, page: int = 1) -> Response:
    return _show(request, inventory, page, {})


@router.post("/inventories/{inventory}/packing")
def ship(
    request: Request,
    inventory: NamedInventory,
    typed: Typed,
    step: Annotated[Step, Form()] = Step.REVIEW,
    page: int = 1,
) -> Response:
    """Shows what the form asks for and, once that is confirmed, records it."""
    if step == Step.CHANGE:
        return _show(request, inventory, page, typed)
    try:
        shipments = packing.draft(inventory.shelf, typed)
        if step == Step.CONFIRM:
            packing.ship(shipments)
            address = inventory_address(request, inventory.name, "packing", done="shipped", count=len(shipments))
            return RedirectResponse(address, 303)
    except Refused as refusal:
        return _show(request, inventory, page, typed, refusal)
    keys = [each.parcel.key for each in shipments]
    return render(
        request,
        "confirm_packing",
        inventory=inventory,
        shelf=inventory.shelf,
        shipments=shipments,
        repeated=packing.repeated_numbers(shipments),
        oversold=inventory.shelf.sales.oversold(keys),
        typed=typed,
    )


def _show(
    request: Request, inventory: InventoryView, page: int, typed: Mapping[str, str], refusal: Refused | None = None
) -> Response:
    shelf = inventory.shelf
    batch = _batch(inventory, page)
    # An order that was cancelled after its label was scanned has left the batch, and its parcel must be stopped.
    keys = list(dict.fromkeys([*(order.key for order in batch.rows), *packing.chosen(typed)]))
    parcels = packing.parcels(shelf, keys)
    keys = [parcel.key for parcel in parcels]
    sellers = [account for account in shelf.accounts.values() if forms.may_command(account)]
    return render(
        request,
        "packing",
        status=refusal.status if refusal else 200,
        inventory=inventory,
        shelf=shelf,
        reads=order_reads(shelf),
        batch=batch,
        parcels=parcels,
        lines=orders.lines_of(shelf, keys),
        cautions=orders.cautions(shelf, batch.rows),
        oversold=shelf.sales.oversold(keys),
        carriers={account.name: account.views.commands.recent_carriers() for account in sellers},
        typed=typed,
        problems=refusal.problems if refusal else {},
    )
