"""A vendor's catalog, and the form that buys from it."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.ledger.views.commands import CatalogEntry
from cardsync.web import forms
from cardsync.web.account import AccountView, NamedAccount
from cardsync.web.forms import Refused, Step, Typed
from cardsync.web.render import redirect, render

router = APIRouter(prefix="/accounts/{account}")


@dataclass(frozen=True)
class Purchase:
    """The action that buys an item."""

    item: CatalogEntry
    action: str
    fields: dict[str, object]
    """Its fields, as they buy one."""

    @property
    def to_type(self) -> dict[str, str]:
        """The fields that a person may change, as the form first has them."""
        changeable = {name: value for name, value in self.fields.items() if value != self.item.item_id}
        return {name: json.dumps(value, indent=2) for name, value in changeable.items()}


@router.get("/catalog")
def catalog(request: Request, account: NamedAccount, kind: str = "", q: str = "", page: int = 1) -> Response:
    view = account.views.catalog
    return render(request, "catalog", account=account, page=view.page(kind, q, page), kinds=view.count_by_kind())


@router.get("/buy")
def buy_form(request: Request, account: NamedAccount, id: str) -> Response:
    purchase = _purchase(account, id)
    # The command's id is made from this, so one form buys once however often it is sent.
    typed = purchase.to_type | {"form": secrets.token_hex(6)}
    return render(request, "buy", account=account, purchase=purchase, typed=typed, problems={}, command=None)


@router.post("/buy")
def buy(
    request: Request,
    account: NamedAccount,
    id: str,
    typed: Typed,
    form: Annotated[str, Form(pattern="^[0-9a-f]{12}$")],
    step: Annotated[Step, Form()] = Step.REVIEW,
) -> Response:
    """Shows what the form asks for and, once that is confirmed, records it."""
    forms.require_the_rights(account)
    purchase = _purchase(account, id)

    def show(command: object = None, refusal: Refused | None = None) -> Response:
        status = refusal.status if refusal else 200
        problems: Mapping[str, str] = refusal.problems if refusal else {}
        values = {"purchase": purchase, "typed": typed, "problems": problems, "command": command}
        return render(request, "buy", status=status, account=account, **values)

    if step == Step.CHANGE:
        return show()
    changed = {name: typed.get(name, "").strip() for name in purchase.to_type}
    row = purchase.fields | changed | {"id": f"page-{purchase.action}-{form}", "action": purchase.action}
    try:
        command = forms.parse(account, row)
        if step == Step.REVIEW:
            return show(command)
        forms.record_and_start(account, [command])
    except Refused as refusal:
        return show(refusal=refusal)
    return redirect(request, account, "command", id=command.id, done="bought")


def _purchase(account: AccountView, item_id: str) -> Purchase:
    item = account.views.catalog.find(item_id)
    for name, action in account.vendor.actions.items():
        if item and (fields := action.buying(item_id)):
            return Purchase(item, name, fields)
    raise HTTPException(404, f"The catalog has no {item_id!r}.")
