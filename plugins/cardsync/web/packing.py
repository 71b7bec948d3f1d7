"""Shipping many orders from one form, which has a tracking number for each and a carrier for each account."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cardsync.ledger.stores.commands import OPEN
from cardsync.ledger.views.orders import OrderKey
from cardsync.vendors.action import Action, Effect
from cardsync.web import acting, forms
from cardsync.web.account import AccountView, Shelf
from cardsync.web.acting import OrderState
from cardsync.web.forms import WHOLE_FORM, Refused


@dataclass(frozen=True)
class Parcel:
    """An order on the packing table."""

    account: AccountView
    state: OrderState

    @property
    def key(self) -> OrderKey:
        return OrderKey(self.account.name, self.state.order.order_id)

    @property
    def can_ship(self) -> bool:
        return self.state.allows(Effect.SHIPPED)

    @property
    def is_on_its_way(self) -> bool:
        """Whether its shipment is recorded, and the marketplace hasn't taken it yet."""
        shipment = self.state.shipment
        return shipment is not None and shipment.state in OPEN

    def field(self, what: str) -> str:
        """The name of its `tracking`, `untracked` or `seen` field. No account's name has a colon."""
        return f"{what}:{self.key.account}:{self.key.order_id}"


@dataclass(frozen=True)
class Shipment:
    parcel: Parcel
    action: Action[Any]
    seen: str

    @property
    def tracking_number(self) -> str | None:
        return getattr(self.action, "tracking_number", None)


def parcels(shelf: Shelf, keys: Sequence[OrderKey]) -> list[Parcel]:
    """In the order of the keys, but for those that the visitor isn't shown."""
    found = {}
    for name, account in shelf.accounts.items():
        order_ids = [key.order_id for key in keys if key.account == name]
        for order_id, state in OrderState.read(account.ledger, name, order_ids).items():
            found[OrderKey(name, order_id)] = Parcel(account, state)
    return [found[key] for key in keys if key in found]


def chosen(typed: Mapping[str, str]) -> list[OrderKey]:
    """The orders that have a tracking number, or are ticked to go without one."""
    keys = []
    for name, text in typed.items():
        what, _, order = name.partition(":")
        account, _, order_id = order.partition(":")
        if what in ("tracking", "untracked") and text.strip():
            keys.append(OrderKey(account, order_id))
    return list(dict.fromkeys(keys))


def draft(shelf: Shelf, typed: Mapping[str, str]) -> list[Shipment]:
    """The shipments that the form asks for. It raises Refused with every field that is wrong."""
    keys = chosen(typed)
    if not keys:
        raise Refused({WHOLE_FORM: "Give at least one order a tracking number, or tick that it has none."})
    wanted = parcels(shelf, keys)
    if len(wanted) < len(keys):
        raise Refused({WHOLE_FORM: "One of those orders is no longer here. Look again."})

    shipments = []
    problems: dict[str, str] = {}
    for parcel in wanted:
        forms.require_the_rights(parcel.account)
        try:
            shipments.append(_shipment(parcel, typed))
        except Refused as refusal:
            for name, problem in refusal.problems.items():
                field = f"carrier:{parcel.account.name}" if name == "carrier" else parcel.field("tracking")
                problems[field] = problem
    if problems:
        raise Refused(problems)
    return shipments


def _shipment(parcel: Parcel, typed: Mapping[str, str]) -> Shipment:
    account = parcel.account
    fields = {"tracking_number": typed.get(parcel.field("tracking"), "")}
    fields["carrier"] = typed.get(f"carrier:{account.name}", "")
    if fields["tracking_number"].strip() and typed.get(parcel.field("untracked")):
        raise Refused({"tracking_number": "It is ticked to go without tracking. Untick that, or clear the number."})
    seen = typed.get(parcel.field("seen"), "")
    name = next((name for name, each in account.vendor.actions.items() if each.EFFECT == Effect.SHIPPED), "")
    action = acting.draft(account, parcel.state, name, seen, fields)
    acting.check(parcel.state, action, seen)
    return Shipment(parcel, action, seen)


def repeated_numbers(shipments: Sequence[Shipment]) -> set[str]:
    """A label may have been scanned twice. It isn't refused, since two orders of one buyer can share a parcel."""
    uses = Counter(each.tracking_number for each in shipments)
    return {number for number, count in uses.items() if number and count > 1}


def ship(shipments: Sequence[Shipment]) -> None:
    """Record them, and start one run for each account."""
    accounts = {each.parcel.account.name: each.parcel.account for each in shipments}
    for account in accounts.values():
        its = [each for each in shipments if each.parcel.account is account]
        seen = {each.parcel.key.order_id: each.seen for each in its}
        acting.give(account, [each.action for each in its], seen)
