"""Commands with their attempts, and what a person may decide about them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.ledger.stores.commands import OPEN, Command, State
from cardsync.ledger.views.orders import OrderKey
from cardsync.order import Order
from cardsync.web import forms, held, orders
from cardsync.web.account import AccountView, NamedAccount, SharedShelf, Shelf
from cardsync.web.bulk import fingerprint
from cardsync.web.forms import SENDER
from cardsync.web.render import redirect, render

router = APIRouter(prefix="/accounts/{account}")

_LEADS_TO = {
    "happened": State.SUCCEEDED,
    "did_not_happen": State.FAILED,
    "dismiss": State.DISMISSED,
    "reissue": State.PENDING,
}
_HAS_MOVED_ON = "Nothing was changed. The command has moved on since you opened it. This is how it stands now."
_ORDER_HAS_CHANGED = "Nothing was reissued. The order has changed since you opened this. Look at it again."


@dataclass(frozen=True)
class ItsOrder:
    """What a person must know of a command's order before they reissue the command."""

    order: Order | None
    refunds_since: list[Command]
    """For a refund: the order's other refunds since it was given, any of which may have been typed in its place."""

    @classmethod
    def read(cls, account: AccountView, command: Command) -> "ItsOrder":
        if command.order_id is None:
            return cls(None, [])
        order = next(iter(account.stores.orders.with_lines([command.order_id])), None)
        return cls(order, account.stores.commands.refunds_since(command))

    @property
    def seen(self) -> str:
        shown = [self.order.lines, self.order.refunded_cents] if self.order else []
        return fingerprint([*shown, [each.command_id for each in self.refunds_since]])


@router.get("/commands")
def command_list(request: Request, account: NamedAccount, state: str = "", q: str = "", page: int = 1) -> Response:
    view = account.views.commands
    return render(request, "commands", account=account, page=view.page(state, q, page), states=view.count_by_state())


@router.get("/command")
def command(request: Request, account: NamedAccount, shelf: SharedShelf, id: str, page: int = 1) -> Response:
    return _show(request, account, shelf, id, page)


def _show(
    request: Request, account: AccountView, shelf: Shelf, command_id: str, page: int = 1, refusal: str | None = None
) -> Response:
    view = account.views.commands
    found = _command(account, command_id)
    key = OrderKey(account.name, found.order_id or "")
    its_order = ItsOrder.read(account, found)
    return render(
        request,
        "command",
        status=409 if refusal else 200,
        refusal=refusal,
        account=account,
        command=found,
        asks=view.public_fields(command_id),
        order=its_order.order,
        its_order=its_order,
        lines=orders.lines_of(shelf, [key])[key],
        written_back=held.written_back(account, found),
        ahead=[each for each in view.of_order(key.order_id) if _is_ahead(each, found)],
        page=view.attempts(command_id, page),
        decisions=view.decisions_about(command_id),
    )


@router.post("/command")
def decide(
    request: Request,
    account: NamedAccount,
    shelf: SharedShelf,
    id: str,
    decision: Annotated[Literal["happened", "did_not_happen", "dismiss", "reissue"], Form()],
    seen: Annotated[str, Form()],
    order_seen: Annotated[str, Form()] = "",
) -> Response:
    if refusal := _decide(account, id, decision, seen, order_seen):
        return _show(request, account, shelf, id, refusal=refusal)
    if decision == "reissue" and account.may_start(SENDER):
        forms.start_sender(account, forms.run_id(f"reissue-{fingerprint([id, seen])[:12]}"), [id])
    return redirect(request, account, "command", id=id, done=decision)


def _decide(account: AccountView, command_id: str, decision: str, seen: str, order_seen: str) -> str | None:
    """Return why the decision is refused, if it is."""
    with account.deciding(SENDER) as person, account.ledger.write(account.name):
        found = _command(account, command_id)
        # What a person saw at the vendor says nothing about an attempt that was made after they looked.
        if found.updated_at.isoformat() != seen:
            # A second click finds its own work done.
            is_done = found.state == _LEADS_TO[decision] and _decided_since(account, found, seen)
            return None if is_done else _HAS_MOVED_ON
        if decision == "dismiss":
            person.dismiss(command_id)
        elif decision == "reissue":
            # Reissuing vouches for the order as it is stored: for the cards in the parcel, or the money still owed.
            if not found.goes_to_shopify and ItsOrder.read(account, found).seen != order_seen:
                return _ORDER_HAS_CHANGED
            person.reissue(command_id)
        else:
            person.settle(command_id, happened=decision == "happened")
    return None


def _is_ahead(other: Command, command: Command) -> bool:
    """Whether `command` must wait for `other`, of the same order. Write-backs go to Shopify, and are in no queue."""
    are_queued = not (other.goes_to_shopify or command.goes_to_shopify)
    return are_queued and other.number < command.number and other.state in OPEN


def _decided_since(account: AccountView, command: Command, seen: str) -> bool:
    """Whether a person has decided about the command since it was shown."""
    return any(
        each.decided_at.isoformat() >= seen for each in account.views.commands.decisions_about(command.command_id)
    )


def _command(account: AccountView, command_id: str) -> Command:
    if found := account.views.commands.find(command_id):
        return found
    raise HTTPException(404, "There is no such command.")
