"""Commands, and each attempt to send one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, NotRequired, TypedDict

import sqlalchemy as sa

from cardsync.ledger.statements import one_of
from cardsync.ledger.stores.orders import OrderStore
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import attempts, commands


class State(StrEnum):
    PENDING = "pending"
    IN_FLIGHT = "in_flight"
    DEFERRED = "deferred"
    UNKNOWN = "unknown"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DISMISSED = "dismissed"


OPEN = (State.PENDING, State.IN_FLIGHT, State.DEFERRED, State.UNKNOWN)
SETTLED = (State.SUCCEEDED, State.DISMISSED)
REFUNDING = ("refunded", "cancelled")
"""The effects that give a buyer money back."""
WRITE_BACK = "write_back"
RESERVE = "reserve"
TO_SHOPIFY = (WRITE_BACK, RESERVE)
_PUBLIC_FIELDS = (
    *("carrier", "tracking_number", "pack_type", "quantity", "category", "risk_level"),
    *("card_id", "price", "items", "lines", "method", "path"),
)


def public_part(body: Mapping[str, Any] | None) -> dict[str, Any]:
    """The fields of a command's body that can't name a buyer."""
    return {name: body[name] for name in _PUBLIC_FIELDS if body and name in body}


class Restock(TypedDict):
    restock: bool
    lines: dict[str, int] | None
    """The units of each SKU, or None for the whole order."""
    opposite: NotRequired[dict[str, int]]
    """The units of lines that say the opposite of `restock`."""


class OrderSeen(TypedDict):
    units: dict[str, int]
    """By SKU."""
    shipped: bool


class SavedRequest(TypedDict):
    method: str
    path: str
    body: str | None


@dataclass(frozen=True, kw_only=True)
class Command:
    number: int = 0
    """Its place among the account's commands, which it gets when it is stored."""
    account: str
    command_id: str
    action: str
    key: str
    fingerprint: str
    state: str = State.PENDING
    detail: str = ""
    run_id: str
    """The run that last changed it."""
    order_id: str | None
    effect: str | None
    body: dict[str, Any] | None
    request: SavedRequest | None = None
    """Set by the first run that tries it. While it is in doubt, every resend repeats these bytes."""
    receipt: dict[str, Any] | None = None
    amount_cents: int | None
    generation: int = 0
    """How many keys it had before this one."""
    key_free: bool = False
    """The key may be used again, and with a corrected body."""
    under_review: bool = False
    confirmed_not_run: bool = False
    """A person has said that it didn't run, so it may go once without the order list's proof."""
    created_at: datetime
    updated_at: datetime
    first_sent_at: datetime | None = None
    not_before: datetime | None = None
    restock: Restock | None = None
    order_seen: OrderSeen | None = None
    """Its order as it was stored when the command was given, and then as it was read just before the send."""

    @property
    def goes_to_shopify(self) -> bool:
        """Whether it goes to the inventory's Shopify shop, and not to the account's vendor."""
        return self.action in TO_SHOPIFY

    @property
    def in_doubt(self) -> bool:
        """Whether an attempt with its key may have taken effect. That stays so when a person says that none did."""
        if self.first_sent_at is None:
            return False
        is_reissued = self.state == State.PENDING and self.confirmed_not_run
        return is_reissued or self.state in (State.IN_FLIGHT, State.UNKNOWN)

    @property
    def untried(self) -> bool:
        """Whether no run has got to it since it was recorded or reissued."""
        # One that a person reissued as not run keeps its saved request, so it is both pending and in doubt.
        return self.state == State.PENDING and (self.request is None or self.in_doubt)

    @property
    def reissue_keeps_key(self) -> bool:
        return self.key_free or self.confirmed_not_run or self.first_sent_at is None

    def entering(self, state: State, detail: str, now: datetime, **changes: Any) -> "Command":
        """A copy in this state. A settled command drops the parts of its body that may hold an address."""
        changes.setdefault("not_before", None)
        if state in SETTLED:
            changes.update(body=public_part(self.body) or None, request=None)
        return replace(self, state=state, detail=detail, updated_at=now, **changes)


class CommandSummary(NamedTuple):
    """Enough of a command to tell whether a new row repeats it."""

    command_id: str
    action: str
    order_id: str | None
    amount_cents: int | None
    fingerprint: str


class OrderEffect(NamedTuple):
    command_id: str
    action: str
    order_id: str
    effect: str


class Answer(NamedTuple):
    status: int | None
    code: str | None
    correlation_id: str | None
    detail: str


_FIELDS = tuple(field.name for field in fields(Command) if field.name != "number")

# Built once, since every command needs them.
_SAVE = commands.update().filter_by(
    number=sa.bindparam("its_number"), state=sa.bindparam("its_state"), key=sa.bindparam("its_key")
)
_ADD_ATTEMPT = attempts.insert().returning(attempts.c.number)
_SAVE_ANSWER = attempts.update().filter_by(number=sa.bindparam("its_number"))


class CommandStore(Store):
    """Lists of commands are in the order that they were given."""

    def find(self, command_id: str) -> Command | None:
        return next(iter(self.with_ids([command_id])), None)

    def with_ids(self, command_ids: Sequence[str]) -> list[Command]:
        if not command_ids:
            return []
        found = self._where(one_of(commands.c.command_id, command_ids))
        return sorted(found, key=lambda command: command.number)

    def with_state(self, *states: State) -> list[Command]:
        return self._where(commands.c.state.in_(states))

    def any_open(self) -> bool:
        return bool(self._rows(self._select(commands, "number").where(commands.c.state.in_(OPEN)).limit(1)))

    def open_or_changed_by(self, run_id: str) -> list[Command]:
        return self._where(commands.c.state.in_(OPEN) | (commands.c.run_id == run_id))

    def effects_between(self, since: datetime, until: datetime) -> list[OrderEffect]:
        """What the commands that succeeded in this time should have done to their orders."""
        query = self._select(commands, *OrderEffect._fields).filter_by(state=State.SUCCEEDED)
        query = query.where(commands.c.effect.is_not(None), commands.c.order_id.is_not(None))
        return list(map(OrderEffect._make, self._rows(query.where(commands.c.updated_at.between(since, until)))))

    def summaries(self, order_ids: Sequence[str], actions: Sequence[str]) -> list[CommandSummary]:
        """The commands for these orders, and all commands with these actions."""
        query = self._select(commands, *CommandSummary._fields)
        rows = list(self._rows(query.where(one_of(commands.c.order_id, order_ids))))
        if actions:
            rows += self._rows(query.where(commands.c.action.in_(actions)))
        return [CommandSummary._make(row) for row in rows]

    def cents_by_order(self, effect: str, *states: State, until: datetime | None = None) -> dict[str, int]:
        """The sum of the amounts of each order's commands with this effect."""
        total = sa.cast(sa.func.sum(commands.c.amount_cents), sa.BigInteger)
        query = self._select(commands, "order_id").add_columns(total).group_by(commands.c.order_id)
        query = query.where(commands.c.effect == effect, commands.c.state.in_(states))
        if until:
            query = query.where(commands.c.updated_at <= until)
        return dict(self._rows(query))

    def refund_keys_of_any_account(self) -> set[str]:
        """The keys of the settled refunds and cancellations.

        It looks at all accounts, since one that was renamed or reset may share its store's journal.
        """
        query = sa.select(commands.c.key).where(commands.c.effect.in_(REFUNDING), commands.c.state.in_(SETTLED))
        return set(self._values(query))

    def refunds_since(self, command: Command) -> list[Command]:
        """For a refund: the order's other refunds that have paid since it was given, or may yet."""
        if command.effect != "refunded":
            return []
        refunds = self._where(commands.c.order_id == command.order_id, commands.c.effect == command.effect)
        return [other for other in refunds if other.number != command.number and _may_pay_after(other, command)]

    def placed_order_ids(self) -> set[str]:
        receipts = self._values(self._select(commands, "receipt").where(commands.c.receipt.is_not(None)))
        order_ids: set[str] = set()
        for receipt in receipts:
            order_ids.update(receipt["order_ids"])
        return order_ids

    def add(self, new: Sequence[Command]) -> None:
        if new:
            with self._write() as db:
                db.execute(commands.insert(), [{name: getattr(each, name) for name in _FIELDS} for each in new])
                self._have_their_orders_followed(new)

    def save(self, old: Command, new: Command) -> bool:
        """Store what differs in `new`. Return False, and store nothing, if the state or key is no longer `old`'s."""
        changes = {name: getattr(new, name) for name in _FIELDS if getattr(new, name) != getattr(old, name)}
        its = {"its_number": old.number, "its_state": old.state, "its_key": old.key}
        with self._write() as db:
            is_saved = bool(db.execute(_SAVE, its | changes | {"run_id": new.run_id}).rowcount)
            if is_saved and changes:
                self._have_their_orders_followed([old, new])
        return is_saved

    def add_attempt(self, command: Command, sent_at: datetime) -> int:
        """Return the attempt's number."""
        its = {"account": self.account, "command_id": command.command_id, "key": command.key}
        with self._write() as db:
            number: int = db.scalar(_ADD_ATTEMPT, its | {"run_id": command.run_id, "sent_at": sent_at})
        return number

    def save_answer(self, attempt_number: int, answer: Answer) -> None:
        with self._write() as db:
            db.execute(_SAVE_ANSWER, answer._asdict() | {"its_number": attempt_number})

    def has_attempt(self, command_id: str, key: str, sent_at: datetime) -> bool:
        query = self._select(attempts, "number").filter_by(command_id=command_id, key=key, sent_at=sent_at)
        return bool(self._rows(query.limit(1)))

    def _have_their_orders_followed(self, changed: Sequence[Command]) -> None:
        """A refund that names a card changes what its order holds, although the vendor's copy may stay the same."""
        order_ids = [each.order_id for each in changed if each.restock and each.order_id]
        if order_ids:
            OrderStore(self.ledger, self.account).mark_changed(order_ids)

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Command]:
        return self._all(Command, self._select(commands).where(*conditions).order_by(commands.c.number))


def _may_pay_after(other: Command, command: Command) -> bool:
    if other.state == State.SUCCEEDED:
        return other.number > command.number or other.updated_at > command.updated_at
    return other.state in OPEN
