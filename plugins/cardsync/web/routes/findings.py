"""Findings, and the answers to those that ask a question."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from cardsync.errors import CardsyncError
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.stock import Hold
from cardsync.ledger.views.findings import OF_THE_SHELF, Copies
from cardsync.ledger.views.orders import DatedFinding, FindingState
from cardsync.stock.decisions import StockDecider
from cardsync.web import cards, held
from cardsync.web.account import AccountView, NamedAccount, SharedShelf
from cardsync.web.answering import FieldsRefused
from cardsync.web.bulk import decide_all, fingerprint
from cardsync.web.inventory import InventoryView, NamedInventory, inventory_of
from cardsync.web.render import answered, redirect, render

router = APIRouter()

Field = Annotated[str, Form()]
Fields = Annotated[list[str], Form(default_factory=list)]
Answer = Annotated[Literal["release", "send_to_till"], Form()]

_SYNC = "sync_listings"
_ACTED_ON_BY = {"release": _SYNC, "send_to_till": "reconcile_orders"}
_ANSWERS = {"release": StockDecider.release_already_open, "send_to_till": StockDecider.send_to_till}
_QUESTIONS = (Kind.ALREADY_OPEN, Kind.RESTOCK_UNDECIDED, Kind.NOT_IMPORTED)


@dataclass(frozen=True)
class Row:
    copies: Copies
    account: AccountView
    """The one through which it is answered."""
    holds: list[Hold]
    is_of_an_order: bool

    @property
    def finding(self) -> DatedFinding:
        return self.copies[self.account.name]


@dataclass(frozen=True)
class ForAll:
    """What one button would answer, on every page of a list."""

    count: int
    seen: str

    @classmethod
    def of(cls, findings: list[tuple[str, str, str]], kind: Kind) -> "ForAll":
        count = len({sku for _, _, sku in findings}) if kind == Kind.PRICE_DROP else len(findings)
        return cls(count, fingerprint(findings))


@router.get("/inventories/{inventory}/findings")
def finding_list(
    request: Request,
    inventory: NamedInventory,
    state: FindingState = "open",
    kind: str = "",
    q: str = "",
    page: int = 1,
) -> Response:
    return render(request, "findings", inventory=inventory, **_listed(inventory, state, kind, q, page))


@router.get("/accounts/{account}/findings")
def finding_list_of_an_account(
    request: Request, account: NamedAccount, state: FindingState = "open", kind: str = "", q: str = "", page: int = 1
) -> Response:
    """Only an account that sells no cards has findings to itself."""
    if account.sells:
        return redirect(request, account, "findings", **request.query_params)
    return render(request, "findings", account=account, **_listed(inventory_of(account), state, kind, q, page))


@router.post("/accounts/{account}/findings/dismiss")
def dismiss(
    request: Request, account: NamedAccount, shelf: SharedShelf, kind: Field, subject: Fields, sku: Field = ""
) -> Response:
    """Dismisses a finding on each account that has it. A price drop has a subject for each price that was shown."""
    # Dismissing a price drop approves it, and the sync then sends that price.
    approving = kind == Kind.PRICE_DROP
    workflow = _SYNC if approving else "reconcile_orders"
    with account.deciding(workflow):
        sharing = shelf.accounts.values() if kind in OF_THE_SHELF else [account]
        was_open = [_dismiss(each, workflow, kind, subject, sku) for each in sharing if each.may_edit(workflow)]
        if not any(was_open):
            raise CardsyncError("That finding is no longer open.")
    done = "dismiss_finding"
    if approving:
        done = "approve"
    elif kind in _QUESTIONS:
        done = "dismiss_question"
    return answered(request, account, "findings", done=done, count=1)


@router.post("/inventories/{inventory}/findings/approve-all")
def approve_all(request: Request, inventory: NamedInventory, seen: Field, q: Field = "") -> Response:
    drops = _answerable(inventory, _SYNC, "open", Kind.PRICE_DROP, q)
    approved = set()
    with ExitStack() as stack:
        people = {each.name: stack.enter_context(each.deciding(_SYNC)) for each in inventory.decided_on(_SYNC)}

        def approve(drop: tuple[str, str, str]) -> None:
            account, price, sku = drop
            people[account].dismiss_finding(Kind.PRICE_DROP, price, sku)
            approved.add(sku)

        decide_all(drops, seen, approve)
    return answered(request, inventory.account, "findings", done="approve", count=len(approved))


@router.post("/accounts/{account}/findings/already-open")
def answer_one(request: Request, account: NamedAccount, answer: Answer, order_id: Field) -> Response:
    with account.deciding_stock(_ACTED_ON_BY[answer]) as clerk:
        _ANSWERS[answer](clerk, order_id)
    return answered(request, account, "findings", done=f"{answer}_orders", count=1)


@router.post("/inventories/{inventory}/findings/already-open")
def answer_all(
    request: Request,
    inventory: NamedInventory,
    answer: Answer,
    state: Annotated[Literal["open", "dismissed"], Form()],
    seen: Field,
    q: Field = "",
) -> Response:
    workflow = _ACTED_ON_BY[answer]
    with inventory.deciding_stock(workflow) as clerks:
        orders = _answerable(inventory, workflow, state, Kind.ALREADY_OPEN, q)
        count = decide_all(orders, seen, lambda order: _ANSWERS[answer](clerks[order[0]], order[1]))
    return answered(request, inventory.account, "findings", done=f"{answer}_orders", count=count)


@router.post("/accounts/{account}/findings/restock")
def restock(
    request: Request, account: NamedAccount, order_id: Field, seen: Field, sku: Fields, units: Fields
) -> Response:
    """Return these units to stock. With no SKUs, all that are in doubt stay out."""
    if len(sku) != len(units):
        raise HTTPException(400, "Nothing was changed. Give a number for each SKU.")
    with account.deciding_stock("reconcile_orders") as clerk, clerk.stores.stock.transaction():
        holds = clerk.stores.stock.of_orders([order_id])[order_id]
        _require_the_same_question(holds, seen)
        returned = _returned(holds, dict(zip(sku, units, strict=True)))
        clerk.restock(order_id, returned)
    count = sum(returned.values())
    return answered(request, account, "findings", done="restock" if count else "keep_out", count=count)


def _listed(inventory: InventoryView, state: FindingState, kind: str, text: str, number: int) -> dict[str, Any]:
    found = inventory.findings.page(state, kind, text, number)
    kinds = inventory.findings.count_by_kind(state)
    rows = _rows(inventory, list(found.rows))

    def for_all(of_kind: Kind, workflow: str) -> ForAll:
        is_listed = state != "closed" and kind in ("", of_kind) and of_kind in kinds
        return ForAll.of(_answerable(inventory, workflow, state, of_kind, text) if is_listed else [], of_kind)

    skus = {row.finding.sku for row in rows if row.finding.sku}
    skus |= {hold.sku for row in rows for hold in row.holds if hold.in_doubt}
    return {
        "shelf": inventory.shelf,
        "page": found,
        "rows": rows,
        "kinds": kinds,
        "state": state,
        "cards": cards.by_sku(inventory.account, skus),
        "already_open": {answer: for_all(Kind.ALREADY_OPEN, workflow) for answer, workflow in _ACTED_ON_BY.items()},
        "price_drops": for_all(Kind.PRICE_DROP, _SYNC),
    }


def _rows(inventory: InventoryView, found: list[Copies]) -> list[Row]:
    accounts = inventory.shelf.accounts
    subjects: dict[str, set[str]] = defaultdict(set)
    for copies in found:
        for name, finding in copies.items():
            subjects[name].add(finding.subject)
    holds = {name: accounts[name].stores.stock.of_orders(list(its)) for name, its in subjects.items()}
    order_ids = {name: accounts[name].views.orders.known(its) for name, its in subjects.items()}

    def row_of(name: str, copies: Copies) -> Row:
        subject = copies[name].subject
        return Row(copies, accounts[name], holds[name].get(subject, []), subject in order_ids[name])

    def can_answer(row: Row) -> tuple[bool, bool]:
        # Each account is told that a held card has a new SKU, and only the one that sold it can release it.
        has_the_sale = any(hold.sku == row.finding.sku for hold in row.holds)
        workflow = _SYNC if row.finding.kind == Kind.PRICE_DROP else "reconcile_orders"
        return has_the_sale, row.account.may_edit(workflow)

    candidates = ([row_of(name, copies) for name in copies] for copies in found)
    return [max(rows, key=can_answer) if len(rows) > 1 else rows[0] for rows in candidates]


def _answerable(
    inventory: InventoryView, workflow: str, state: FindingState, kind: Kind, text: str
) -> list[tuple[str, str, str]]:
    """The account, subject and SKU of the matching findings that the visitor may answer."""
    allowed = inventory.decidable(workflow)
    return [finding for finding in inventory.findings.every(state, kind, text) if finding[0] in allowed]


def _dismiss(account: AccountView, workflow: str, kind: str, subjects: list[str], sku: str) -> bool:
    """Return whether the account has such a finding."""
    with account.deciding(workflow) as person, account.ledger.write(account.name):
        about = [each for subject in set(subjects) for each in account.views.orders.findings_about(subject)]
        found = [each for each in about if (each.kind, each.sku) == (kind, sku)]
        for finding in found:
            # A second click finds its own work done.
            if not finding.dismissed_at:
                person.dismiss_finding(kind, finding.subject, sku)
    return bool(found)


def _require_the_same_question(holds: list[Hold], seen: str) -> None:
    if not any(hold.in_doubt for hold in holds):
        raise CardsyncError("That has already been answered.")
    # An answer keeps out every unit that it doesn't return, so it stands only for those that were shown.
    if held.question_seen(holds) != seen:
        raise CardsyncError("The order has changed since you opened it, and so has the question. Look again.")


def _returned(holds: list[Hold], typed: dict[str, str]) -> dict[str, int]:
    in_doubt = {hold.sku: hold.in_doubt for hold in holds}
    returned = {}
    wrong = {}
    for sku, text in typed.items():
        most = in_doubt.get(sku, 0)
        text = text.strip()
        if text.isdecimal() and len(text) < 10 and int(text) <= most:
            returned[sku] = int(text)
        else:
            wrong[sku] = f"Type a number from 0 to {most}."
    if wrong:
        raise FieldsRefused(wrong)
    return returned
