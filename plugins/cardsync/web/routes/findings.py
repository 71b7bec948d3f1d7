"""Findings, and the answers to those that ask a question."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.views.orders import FindingState
from cardsync.stock.decisions import StockDecider
from cardsync.web import cards
from cardsync.web.account import NamedAccount, SharedShelf
from cardsync.web.bulk import decide_all, fingerprint
from cardsync.web.render import redirect, render

router = APIRouter(prefix="/accounts/{account}/findings")

Field = Annotated[str, Form()]
Answer = Annotated[Literal["release", "send_to_till"], Form()]

_ACTED_ON_BY = {"release": "sync_listings", "send_to_till": "reconcile_orders"}
_ANSWERS = {"release": StockDecider.release_already_open, "send_to_till": StockDecider.send_to_till}
_QUESTIONS = (Kind.ALREADY_OPEN, Kind.RESTOCK_UNDECIDED, Kind.NOT_IMPORTED)


@router.get("")
def finding_list(
    request: Request,
    account: NamedAccount,
    shelf: SharedShelf,
    state: FindingState = "open",
    kind: str = "",
    q: str = "",
    page: int = 1,
) -> Response:
    view = account.views.orders
    found, kinds = view.findings(state, kind, q, page), view.count_findings(state)
    asking = state != "closed" and kind in ("", Kind.ALREADY_OPEN) and Kind.ALREADY_OPEN in kinds
    already_open = view.finding_subjects(state, Kind.ALREADY_OPEN, q) if asking else []
    holds = account.stores.stock.of_orders(list({finding.subject for finding in found.rows}))
    return render(
        request,
        "findings",
        account=account,
        shelf=shelf,
        page=found,
        kinds=kinds,
        state=state,
        holds=holds,
        cards=cards.by_sku(account, {hold.sku for its in holds.values() for hold in its if hold.in_doubt}),
        order_ids=account.views.orders.known({finding.subject for finding in found.rows}),
        already_open=len(already_open),
        seen=fingerprint(already_open),
    )


@router.post("/dismiss")
def dismiss(request: Request, account: NamedAccount, kind: Field, subject: Field, sku: Field = "") -> Response:
    # Dismissing a price drop approves it, and the sync then sends that price.
    approving = kind == Kind.PRICE_DROP
    workflow = "sync_listings" if approving else "reconcile_orders"
    with account.deciding(workflow) as person, account.ledger.write(account.name):
        about = account.views.orders.findings_about(subject)
        # A second click finds its own work done.
        if not any(each.dismissed_at and (each.kind, each.sku) == (kind, sku) for each in about):
            person.dismiss_finding(kind, subject, sku)
    done = "approve" if approving else "dismiss_question" if kind in _QUESTIONS else "dismiss_finding"
    return redirect(request, account, "findings", done=done)


@router.post("/already-open")
def answer_one(request: Request, account: NamedAccount, answer: Answer, order_id: Field) -> Response:
    with account.deciding_stock(_ACTED_ON_BY[answer]) as clerk:
        _ANSWERS[answer](clerk, order_id)
    return redirect(request, account, "findings", done=f"{answer}_orders", count=1)


@router.post("/already-open/all")
def answer_all(
    request: Request,
    account: NamedAccount,
    answer: Answer,
    state: Annotated[Literal["open", "dismissed"], Form()],
    seen: Field,
    q: Field = "",
) -> Response:
    with account.deciding_stock(_ACTED_ON_BY[answer]) as clerk:
        order_ids = account.views.orders.finding_subjects(state, Kind.ALREADY_OPEN, q)
        count = decide_all(order_ids, seen, partial(_ANSWERS[answer], clerk))
    return redirect(request, account, "findings", done=f"{answer}_orders", count=count)


@router.post("/restock")
def restock(
    request: Request,
    account: NamedAccount,
    order_id: Field,
    sku: Annotated[list[str], Form(default_factory=list)],
    units: Annotated[list[int], Form(default_factory=list)],
) -> Response:
    """Return these units to stock. With no SKUs, all that are in doubt stay out."""
    if len(sku) != len(units):
        raise HTTPException(400, "Nothing was changed. Give a number for each SKU.")
    with account.deciding_stock("reconcile_orders") as clerk:
        clerk.restock(order_id, dict(zip(sku, units, strict=True)))
    return redirect(request, account, "findings", done="restock" if any(units) else "keep_out", count=sum(units))
