"""Commands: their attempts, the decisions about them, and the catalog that a purchase chooses from."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

from cardsync.ledger.statements import one_of
from cardsync.ledger.stores.commands import Command, State, public_part
from cardsync.ledger.tables import attempts, catalog, commands, decisions
from cardsync.ledger.views.paging import ResultPage
from cardsync.ledger.views.view import View

# These may hold a buyer's address, so the page is never given them.
_PRIVATE = ("body", "request")
_without_private_parts = partial(Command, body=None, request=None)
_RECENT_SHIPMENTS = 500
_URGENCY = sa.case({State.UNKNOWN.value: 0, State.FAILED.value: 1}, value=commands.c.state, else_=2)


@dataclass(frozen=True)
class Attempt:
    key: str
    run_id: str
    sent_at: datetime
    status: int | None
    code: str | None
    correlation_id: str | None
    detail: str | None


@dataclass(frozen=True)
class Decision:
    decision: str
    subject: str
    decided_by: str
    decided_at: datetime


class CommandView(View):
    """An account's commands, without their `body` or `request`. Lists begin with the unknown, then the failed."""

    def find(self, command_id: str) -> Command | None:
        return self._first(_without_private_parts, self._commands().filter_by(command_id=command_id))

    def page(self, state: str, text: str, number: int) -> ResultPage[Command]:
        """`text` is part of an id, order, tracking number or key, or a whole correlation id. No `state` means all."""
        query = self._commands().filter_by(state=state) if state else self._commands()
        if text := text.strip():
            named = self._containing(text, *commands.c["command_id", "order_id", "key"]) | self._tracked_as(text)
            named |= self._labelled(text, commands.c.order_id)
            query = query.where(named | self._attempted(correlation_id=text))
        return self._page(_without_private_parts, query, number)

    def of_run(self, run_id: str, number: int) -> ResultPage[Command]:
        touched = (commands.c.run_id == run_id) | self._attempted(run_id=run_id)
        return self._page(_without_private_parts, self._commands().where(touched), number)

    def of_order(self, order_id: str) -> list[Command]:
        """In the order that they were given."""
        return self.of_orders([order_id])

    def of_orders(self, order_ids: Collection[str]) -> list[Command]:
        """In the order that they were given."""
        query = self._commands().where(one_of(commands.c.order_id, order_ids))
        return self._all(_without_private_parts, query.order_by(None).order_by(commands.c.number))

    def recent_carriers(self) -> dict[str, int]:
        """The carriers of the last shipments, the latest first, each with the number of its last command."""
        query = self._select(commands, "number", "body").filter_by(effect="shipped").order_by(commands.c.number.desc())
        carriers: dict[str, int] = {}
        for number, body in self._rows(query.limit(_RECENT_SHIPMENTS)):
            if body and body.get("carrier"):
                carriers.setdefault(body["carrier"], number)
        return carriers

    def public_fields(self, command_id: str) -> dict[str, object]:
        """What the command asks for, as far as that can't name a buyer."""
        bodies = self._values(self._select(commands, "body").filter_by(command_id=command_id))
        return public_part(next(iter(bodies), None))

    def states(self, command_ids: Collection[str]) -> dict[str, str]:
        query = self._select(commands, "command_id", "state").where(commands.c.command_id.in_(command_ids))
        return dict(self._rows(query))

    def count_by_state(self) -> dict[str, int]:
        return self._tally(commands.c.state)

    def attempts(self, command_id: str, number: int) -> ResultPage[Attempt]:
        query = self._select(attempts, *Attempt.__dataclass_fields__).filter_by(command_id=command_id)
        return self._page(Attempt, query.order_by(attempts.c.number), number)

    def decisions(self, number: int) -> ResultPage[Decision]:
        """Of every kind, newest first."""
        return self._page(Decision, self._decisions().order_by(decisions.c.number.desc()), number)

    def decisions_about(self, command_id: str) -> list[Decision]:
        return self._all(Decision, self._decisions().filter_by(subject=command_id).order_by(decisions.c.number))

    def _commands(self) -> sa.Select[Any]:
        shown = [column.name for column in commands.c if column.name not in _PRIVATE]
        return self._select(commands, *shown).order_by(_URGENCY, commands.c.number.desc())

    def _attempted(self, **equal: str) -> sa.ColumnElement[bool]:
        return commands.c.command_id.in_(self._select(attempts, "command_id").filter_by(**equal))

    def _decisions(self) -> sa.Select[Any]:
        return self._select(decisions, *Decision.__dataclass_fields__)


@dataclass(frozen=True)
class CatalogEntry:
    kind: str
    item_id: str
    name: str
    price_cents: int | None
    details: dict[str, object]
    read_at: datetime


class CatalogView(View):
    def find(self, item_id: str) -> CatalogEntry | None:
        query = self._select(catalog, *CatalogEntry.__dataclass_fields__)
        return self._first(CatalogEntry, query.filter_by(item_id=item_id))

    def page(self, kind: str, text: str, number: int) -> ResultPage[CatalogEntry]:
        """By name. An empty `kind` means all."""
        query = self._select(catalog, *CatalogEntry.__dataclass_fields__)
        query = query.where(self._containing(text, *catalog.c["name", "item_id"]))
        query = query.order_by(*catalog.c["name", "item_id"])
        return self._page(CatalogEntry, query.filter_by(kind=kind) if kind else query, number)

    def count_by_kind(self) -> dict[str, int]:
        return self._tally(catalog.c.kind)
