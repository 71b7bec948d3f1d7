"""An inventory's own page, and the ways between it and its accounts."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from cardsync.web.account import NamedAccount
from cardsync.web.inventory import NamedInventory, inventory_of
from cardsync.web.render import INVENTORY_TABS, address, inventory_address

router = APIRouter()


def _of_its_inventory(request: Request, account: NamedAccount) -> Response:
    view = request.url.path.rpartition("/")[2]
    return RedirectResponse(inventory_address(request, inventory_of(account).name, view, **request.query_params), 303)


def _of_its_first_account(request: Request, inventory: NamedInventory) -> Response:
    view = request.url.path.rpartition("/")[2]
    return RedirectResponse(address(request, inventory.account, view, **request.query_params), 303)


# This router comes last, so a tab that has a route of its own never gets here.
for tab in INVENTORY_TABS:
    router.get(f"/accounts/{{account}}/{tab}")(_of_its_inventory)
    router.get(f"/inventories/{{inventory}}/{tab}")(_of_its_first_account)
