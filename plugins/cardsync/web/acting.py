"""Shipping, refunding and cancelling an order. The page records the command, and the DAG alone sends it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cardsync.commands import rows
from cardsync.commands.live_order import unrefunded_units
from cardsync.commands.record import record
from cardsync.errors import CardsyncError
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import OPEN, Command, State
from cardsync.ledger.views.commands import CommandView
from cardsync.money import format_cents
from cardsync.order import SHIPPED, Order
from cardsync.vendors.action import Action, Effect, OrderAction
from cardsync.web.account import AccountView
from cardsync.web.bulk import fingerprint

SENDER = "send_commands"

_LABELS = {Effect.SHIPPED: "Ship", Effect.REFUNDED: "Refund", Effect.CANCELLED: "Cancel the order"}
_NOT_TYPED = ("id", "action", "order_id", "restock", "lines")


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
    units: Counter[str]
    """By SKU, those that a refund or a cancellation may still name."""

    @classmethod
    def read(cls, ledger: Ledger, account: str, order_id: str) -> "OrderState | None":
        stores = Stores(ledger, account)
        for order in stores.orders.with_lines([order_id]):
            units = +unrefunded_units(stores, order)
            return cls(order, CommandView(ledger, account).of_order(order_id), units)
        return None

    @property
    def seen(self) -> str:
        """A fingerprint of this state. A form's command id is made from it, so a form makes only one command."""
        order = self.order
        commands = [each.command_id for each in self.commands if not each.is_write_back]
        return fingerprint([order.order_id, order.status, order.refunded_cents, order.lines, commands])[:12]

    @property
    def refundable_cents(self) -> int:
        """The total less every refund, including those on their way and those not yet on the stored order."""
        refunds = [each for each in self.commands if each.effect == Effect.REFUNDED]
        paid = sum(each.amount_cents or 0 for each in refunds if each.state == State.SUCCEEDED)
        coming = sum(each.amount_cents or 0 for each in refunds if each.state in OPEN)
        return self.order.total_cents - max(self.order.refunded_cents, paid) - coming

    def allows(self, effect: Effect | None) -> bool:
        coming = {each.effect for each in self.commands if each.state in OPEN}
        if Effect.CANCELLED in coming:
            return False
        if effect == Effect.REFUNDED:
            return self.order.status in ("paid", *SHIPPED) and self.refundable_cents > 0
        return effect in _LABELS and self.order.status == "paid" and Effect.SHIPPED not in coming


def offers(account: AccountView, state: OrderState) -> list[Offer]:
    found = []
    for name, action in account.vendor.actions.items():
        if issubclass(action, OrderAction) and action.EFFECT and state.allows(action.EFFECT):
            typed = {key: field.is_required() for key, field in action.model_fields.items() if key not in _NOT_TYPED}
            typed = dict(sorted(typed.items(), key=lambda field: not field[1]))
            found.append(Offer(name, action.EFFECT, typed, "restock" in action.model_fields))
    return sorted(found, key=lambda offer: list(_LABELS).index(offer.effect))


def can_refund(account: AccountView) -> bool:
    return any(action.EFFECT == Effect.REFUNDED for action in account.vendor.actions.values())


def command_id(action: str, seen: str) -> str:
    return f"page-{action}-{seen}"


def run_id(command: str) -> str:
    return f"page__{command}"


def draft(
    account: AccountView,
    state: OrderState,
    name: str,
    seen: str,
    typed: Mapping[str, str],
    returned: Mapping[str, int],
    missing: Mapping[str, int],
) -> Action[Any]:
    """The command that a form asks for. It names by SKU the units that go back in stock, and those that won't ship."""
    settings, declared = account.config.account(account.name), account.vendor.actions.get(name)
    if declared is None or declared.EFFECT not in _LABELS:
        raise CardsyncError(f"{account.vendor.title} has no such action for an order.")
    fields = {key: typed.get(key, "").strip() for key in declared.model_fields if key not in _NOT_TYPED}
    row: dict[str, object] = {**fields, "id": command_id(name, seen), "action": name, "order_id": state.order.order_id}

    def parsed(row: Mapping[str, object]) -> Action[Any]:
        read = rows.read_rows(settings, [row])
        for reason in read.refused.values():
            raise CardsyncError(f"{reason.rstrip('.')}. Go back and correct it.")
        return read.actions[0]

    action = parsed(row)
    return (
        parsed(row | _about_stock(state, action, returned, missing)) if "restock" in declared.model_fields else action
    )


def _about_stock(
    state: OrderState, action: Action[Any], returned: Mapping[str, int], missing: Mapping[str, int]
) -> dict[str, object]:
    """The command's `restock` and `lines`."""
    for sku, units in returned.items():
        lost = missing.get(sku, 0)
        if min(units, lost) < 0 or units + lost > state.units[sku]:
            what = f"so {units} can't return to stock" + (f" with {lost} missing" if lost else "")
            raise CardsyncError(f"The order has {state.units[sku]} of {sku!r} left, {what}.")
    back = +Counter(returned)
    # A cancellation returns every card that it doesn't keep out.
    if action.EFFECT == Effect.CANCELLED:
        kept_out = state.units - back
        return {"restock": "no", "lines": _lines(kept_out)} if kept_out else {"restock": "yes"}

    # The last of the money ends the order, so the form has answered for every card.
    is_the_last = action.amount_cents == state.order.total_cents - state.order.refunded_cents
    kept_out = state.units - back if is_the_last and not state.order.shipped_at else +Counter(missing)
    if back:
        return {"restock": "yes", "lines": [*_lines(back), *(line | {"restock": "no"} for line in _lines(kept_out))]}
    if is_the_last:
        return {"restock": "no"}
    return {"restock": "no", "lines": _lines(kept_out)} if kept_out else {}


def _lines(units: Mapping[str, int]) -> list[dict[str, object]]:
    return [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]


def check(state: OrderState, action: Action[Any], seen: str) -> None:
    """Raise if the order has changed since the form was shown, or doesn't allow the action."""
    if seen != state.seen or not state.allows(action.EFFECT):
        raise CardsyncError("The order or its commands have changed since you opened it. Look again.")
    if (action.amount_cents or 0) > state.refundable_cents:
        raise CardsyncError(f"Only {format_cents(state.refundable_cents)} is left to refund. Go back and correct it.")


def record_and_start(account: AccountView, action: Action[Any], seen: str) -> None:
    """Record the command and queue the run that sends it. Doing so again for the same form adds nothing."""
    person, run = account.visitor.name, run_id(action.id)
    with account.site.open_job(account.name, run) as job, job.write():
        if earlier := job.stores.commands.find(action.id):
            if earlier.fingerprint != rows.fingerprint(action):
                raise CardsyncError(f"This form has already made the command {action.id}. Look at the order again.")
        else:
            state = OrderState.read(job.ledger, job.name, str(action.order))
            assert state
            check(state, action, seen)
            with job.stores.decisions.recording(f"asked to {action.action}", action.id, person, job.clock.now()):
                record(job, rows.ParsedCommands([action]))
    # A run with no row of its own would also read the account's command file, before its time.
    account.site.scheduler.start(account.dag_id(SENDER), run, {"commands": [rows.body_of(action)]}, person)
