"""Shipping, refunding and cancelling an order: what it allows, and the command that a form asks for."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from cardsync.commands import rows
from cardsync.commands.live_order import unrefunded_units
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import OPEN, Command, State
from cardsync.ledger.views.commands import CommandView
from cardsync.ledger.views.orders import OrderKey, SalesView
from cardsync.money import format_cents
from cardsync.order import SHIPPED, Order
from cardsync.vendors.action import Action, Effect, OrderAction
from cardsync.web import forms
from cardsync.web.account import AccountView
from cardsync.web.bulk import fingerprint
from cardsync.web.forms import WHOLE_FORM, Refused

_LABELS = {Effect.SHIPPED: "Ship", Effect.REFUNDED: "Refund", Effect.CANCELLED: "Cancel the order"}
# An order is read again after its command, and that request waits its turn in the vendor's pace.
_READ_AGAIN_WITHIN = timedelta(minutes=2)
_NOT_TYPED = ("id", "action", "order_id", "restock", "lines")
_HAS_CHANGED = "The order or its commands have changed since you opened it. Look again."
# The barcode on a USPS label starts with 420 and the buyer's ZIP code. A scanner may type a separator after those.
_USPS_BARCODE = re.compile(r"420(?:[0-9]{5}|[0-9]{9})\x1d?(9[1-5][0-9]{20})")


@dataclass(frozen=True)
class Offer:
    """One of the vendor's actions, as a form."""

    action: str
    effect: Effect
    fields: dict[str, bool]
    """The fields that a person types, and whether each is required."""
    asks_about_stock: bool

    @property
    def label(self) -> str:
        return _LABELS[self.effect]


@dataclass(frozen=True)
class OrderState:
    order: Order
    commands: list[Command]
    to_ship: list[tuple[str, int]]
    """The SKU and units of each line that has some to ship."""
    stores: Stores

    @classmethod
    def read(cls, ledger: Ledger, account: str, order_ids: Sequence[str]) -> dict[str, "OrderState"]:
        """Those of these orders that are stored, by id."""
        stores = Stores(ledger, account)
        commands = defaultdict(list)
        for command in CommandView(ledger, account).of_orders(order_ids):
            commands[command.order_id].append(command)
        to_ship = defaultdict(list)
        for line in SalesView(ledger, account, [account]).lines([OrderKey(account, each) for each in order_ids]):
            if line.state.to_ship:
                to_ship[line.order.order_id].append((line.sku, line.state.to_ship))
        return {
            order.order_id: cls(order, commands[order.order_id], to_ship[order.order_id], stores)
            for order in stores.orders.with_lines(order_ids)
        }

    @property
    def name(self) -> str:
        return self.order.label or self.order.order_id

    @cached_property
    def units(self) -> Counter[str]:
        """By SKU, those that a refund or a cancellation may still name."""
        return +unrefunded_units(self.stores, self.order)

    @property
    def seen(self) -> str:
        """A fingerprint of this state. A form's command id is made from it, so a form makes only one command."""
        order = self.order
        commands = [each.command_id for each in self.commands if not each.goes_to_shopify]
        shown = [order.order_id, order.status, order.refunded_cents, order.lines, self.to_ship, commands]
        return fingerprint(shown)[:12]

    @property
    def shipment(self) -> Command | None:
        """The last command to ship it."""
        return next((each for each in reversed(self.commands) if each.effect == Effect.SHIPPED), None)

    @property
    def refundable_cents(self) -> int:
        """The total less every refund, including those on their way and those not yet on the stored order."""
        refunds = [each for each in self.commands if each.effect == Effect.REFUNDED]
        paid = sum(each.amount_cents or 0 for each in refunds if each.state == State.SUCCEEDED)
        coming = sum(each.amount_cents or 0 for each in refunds if each.state in OPEN)
        return self.order.total_cents - max(self.order.refunded_cents, paid) - coming

    def is_about_to_change(self, now: datetime) -> bool:
        """Whether a command is on its way to the vendor, or has been answered and its order may not show that yet."""
        for command in self.commands:
            if command.goes_to_shopify:
                continue
            is_on_its_way = command.state in (State.PENDING, State.IN_FLIGHT)
            is_answered = command.state in (State.SUCCEEDED, State.FAILED)
            if is_on_its_way or (is_answered and now - command.updated_at < _READ_AGAIN_WITHIN):
                return True
        return False

    def allows(self, effect: Effect | None) -> bool:
        coming = {each.effect for each in self.commands if each.state in OPEN}
        if Effect.CANCELLED in coming:
            return False
        if effect == Effect.REFUNDED:
            return self.order.status in ("paid", *SHIPPED) and self.refundable_cents > 0
        if effect == Effect.SHIPPED and not self.to_ship:
            return False
        return effect in _LABELS and self.order.status == "paid" and Effect.SHIPPED not in coming


def offer_of(account: AccountView, name: str) -> Offer:
    action = account.vendor.actions[name]
    assert action.EFFECT
    typed = {key: field.is_required() for key, field in action.model_fields.items() if key not in _NOT_TYPED}
    required_first = dict(sorted(typed.items(), key=lambda field: not field[1]))
    return Offer(name, action.EFFECT, required_first, "restock" in action.model_fields)


def offers(account: AccountView, state: OrderState) -> list[Offer]:
    actions = account.vendor.actions.items()
    names = [name for name, action in actions if issubclass(action, OrderAction) and state.allows(action.EFFECT)]
    found = [offer_of(account, name) for name in names]
    return sorted(found, key=lambda offer: list(_LABELS).index(offer.effect))


def can_refund(account: AccountView) -> bool:
    return any(action.EFFECT == Effect.REFUNDED for action in account.vendor.actions.values())


def draft(account: AccountView, state: OrderState, name: str, seen: str, typed: Mapping[str, str]) -> Action[Any]:
    """The command that a form asks for. It raises Refused with every field that is wrong."""
    declared = account.vendor.actions.get(name)
    if declared is None or declared.EFFECT not in _LABELS:
        raise Refused({WHOLE_FORM: f"{account.vendor.title} has no such action for an order."})
    fields = {key: typed.get(key, "").strip() for key in declared.model_fields if key not in _NOT_TYPED}
    if barcode := _USPS_BARCODE.fullmatch(fields.get("tracking_number", "")):
        fields["tracking_number"] = barcode[1]
    row: dict[str, object] = {**fields, "id": f"page-{name}-{seen}", "action": name, "order_id": state.order.order_id}
    if "restock" not in declared.model_fields:
        return forms.parse(account, row)

    problems = _problems_with_units(state, typed)
    # The cards may be gone because this very form has refunded them, and correcting it would refund twice.
    if problems and seen != state.seen:
        raise Refused({WHOLE_FORM: _HAS_CHANGED})
    try:
        action = forms.parse(account, row)
    except Refused as refusal:
        raise Refused(problems | refusal.problems) from None
    if problems:
        raise Refused(problems)
    returned = counted(typed, "returned")
    missing = counted(typed, "missing")
    return forms.parse(account, row | _about_stock(state, action, returned, missing))


def counted(typed: Mapping[str, str], what: str) -> dict[str, int]:
    """By SKU, the units that a form says are `returned` or `missing`. Their fields have names like `missing:SKU`."""
    prefix = f"{what}:"
    fields = {name.removeprefix(prefix): text for name, text in typed.items() if name.startswith(prefix)}
    return {sku: int(text) for sku, text in fields.items() if _is_a_count(text)}


def _is_a_count(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,9}", text.strip()))


def _problems_with_units(state: OrderState, typed: Mapping[str, str]) -> dict[str, str]:
    problems = {}
    for name, text in typed.items():
        if name.startswith(("returned:", "missing:")) and not _is_a_count(text):
            problems[name] = "It must be a whole number, such as 0 or 1."
    returned = Counter(counted(typed, "returned"))
    missing = Counter(counted(typed, "missing"))
    for sku, units in (returned + missing).items():
        left = state.units[sku]
        if returned[sku] > left:
            problems[f"returned:{sku}"] = f"The order has only {left} of this card left."
        elif units > left:
            problems[f"missing:{sku}"] = f"The order has only {left} of this card left, and {returned[sku]} return."
    return problems


def _about_stock(
    state: OrderState, action: Action[Any], returned: Mapping[str, int], missing: Mapping[str, int]
) -> dict[str, object]:
    """The command's `restock` and `lines`."""
    back = +Counter(returned)
    # A cancellation returns every card that it doesn't keep out.
    if action.EFFECT == Effect.CANCELLED:
        kept_out = state.units - back
        return {"restock": "no", "lines": _lines(kept_out)} if kept_out else {"restock": "yes"}

    # If this refund ends an unshipped order, a card that is neither returned nor missing will be asked about.
    kept_out = +Counter(missing)
    if back:
        return {"restock": "yes", "lines": [*_lines(back), *(line | {"restock": "no"} for line in _lines(kept_out))]}
    # The buyer has the parcel and all the money, and sends nothing back.
    is_the_last = action.amount_cents == state.order.total_cents - state.order.refunded_cents
    if is_the_last and state.order.shipped_at:
        return {"restock": "no"}
    return {"restock": "no", "lines": _lines(kept_out)} if kept_out else {}


def _lines(units: Mapping[str, int]) -> list[dict[str, object]]:
    return [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]


def check(state: OrderState, action: Action[Any], seen: str) -> None:
    """Raise Refused if the order has changed since the form was shown, or doesn't allow the action."""
    # A second click finds its own command, which is what has changed the order.
    if rows.fingerprint(action) in [each.fingerprint for each in state.commands]:
        return
    if seen != state.seen or not state.allows(action.EFFECT):
        raise Refused({WHOLE_FORM: _HAS_CHANGED})
    if (action.amount_cents or 0) > state.refundable_cents:
        raise Refused({"amount": f"Only {format_cents(state.refundable_cents)} is left to refund."})


def give(account: AccountView, actions: Sequence[Action[Any]], seen: Mapping[str, str]) -> None:
    """Record the commands and start their run, unless an order is no longer as it was `seen`, by its id."""

    def check_all(ledger: Ledger) -> None:
        states = OrderState.read(ledger, account.name, list(seen))
        for action in actions:
            order_id = str(action.order)
            check(states[order_id], action, seen[order_id])

    forms.record_and_start(account, actions, check_all)
