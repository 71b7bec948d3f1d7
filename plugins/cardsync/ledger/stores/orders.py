"""Orders, their lines with each one's card, and how far the order list has been read."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from cardsync.ledger.statements import append, one_of, one_of_parameter, refresh_statistics, update_rows, upsert
from cardsync.ledger.stores.store import Store, chunked
from cardsync.ledger.tables import cursors, order_events, order_lines, orders
from cardsync.order import ENDED, UNLISTED, LineState, Order

WITH_LINES = orders.join(
    order_lines, (order_lines.c.account == orders.c.account) & (order_lines.c.order_id == orders.c.order_id)
)

_COLUMNS = tuple(name for name in Order._fields if name != "lines")
_BEFORE_REVISION = Order._fields.index("fee_cents")
_LINES = Order._fields.index("lines")
_LINE_COLUMNS = ("account", "order_id", "line", "sku", "quantity", "price_cents", *LineState._fields)


def _without_lines(row: Sequence[Any]) -> Order:
    return Order._make((*row[:_LINES], [], *row[_LINES:]))


def _of_ids(table: sa.Table) -> sa.ColumnElement[bool]:
    return (table.c.account == sa.bindparam("its_account")) & one_of_parameter(table.c.order_id, "ids")


# Built once, since every page of orders and every command needs them.
_BY_ID = sa.select(*orders.c[_COLUMNS]).where(_of_ids(orders))
_DELETIONS = [table.delete().where(_of_ids(table)) for table in (orders, order_lines)]


@dataclass(frozen=True)
class Cursor:
    """Where a read of one of the vendor's lists stopped."""

    since: datetime | None
    until: datetime | None
    started_at: datetime
    cursor: str


@dataclass(frozen=True)
class SoldLines:
    """Order lines, as a list for each column."""

    order_ids: list[str]
    skus: list[str]
    cents: list[int]
    currencies: list[str]


@cache
def _latest_revisions(accounts: tuple[str, ...]) -> sa.Select[Any]:
    latest = sa.select(sa.func.coalesce(sa.func.max(orders.c.revision), 0))
    return sa.select(*(latest.where(orders.c.account == name).scalar_subquery() for name in accounts))


class OrderStore(Store):
    """The orders that it returns have no `lines`, unless the method says so."""

    def revision(self) -> int:
        return self.revisions([self.account])[self.account]

    def revisions(self, accounts: Collection[str]) -> dict[str, int]:
        """The latest revision of each of these accounts."""
        return dict(zip(accounts, self._rows(_latest_revisions(tuple(accounts)))[0], strict=True))

    def find(self, order_id: str) -> Order | None:
        return next(iter(self.with_ids([order_id])), None)

    def with_ids(self, order_ids: Sequence[str]) -> list[Order]:
        with self.ledger.read() as db:
            if not order_ids:
                return []
            rows = db.execute(_BY_ID, {"its_account": self.account, "ids": order_ids}).all()
        return list(map(_without_lines, rows))

    def with_lines(self, order_ids: Sequence[str]) -> list[Order]:
        """These orders, each with its lines."""
        found = self.with_ids(order_ids)
        lines = {order.order_id: order.lines for order in found}
        if lines:
            query = self._select(order_lines, "order_id", "sku", "quantity", "price_cents")
            query = query.where(one_of(order_lines.c.order_id, lines)).order_by(*order_lines.primary_key)
            for order_id, sku, quantity, cents in self._rows(query):
                lines[order_id].append((sku, quantity, cents))
        return found

    def skus_of(self, order_ids: Sequence[str]) -> set[str]:
        [skus] = self._columns(self._select(order_lines, "sku").where(one_of(order_lines.c.order_id, order_ids)))
        return set(skus)

    def standing_sales(self, after: int, also: Collection[str], since: datetime) -> tuple[SoldLines, datetime | None]:
        """The lines of the orders that are still to ship or were placed since then, and when the first was placed.

        It looks at the orders that changed after that revision, and at those that are named.
        """
        stands = orders.c.status.not_in(ENDED) & ((orders.c.created_at >= since) | (orders.c.status == "paid"))
        changed = orders.c.revision > after
        mine = orders.c.account == self.account
        # SQLite would serve an OR of the two by scanning all of the account's orders.
        columns = orders.c["order_id", "currency", "created_at"]
        sales = sa.union_all(
            sa.select(*columns).where(mine, stands, changed),
            sa.select(*columns).where(mine, stands, ~changed, one_of(orders.c.order_id, also)),
        ).subquery()
        lines = self._select(order_lines, "order_id", "sku", "price_cents").add_columns(sales.c.currency)
        sold = SoldLines(*self._columns(lines.where(order_lines.c.order_id == sales.c.order_id)))
        if not sold.skus:
            return sold, None
        [first_placed_at] = self._values(sa.select(sa.func.min(sales.c.created_at)))
        return sold, first_placed_at

    def all(self) -> list[Order]:
        return self._where()

    def latest(self, not_after: datetime | None = None) -> Order | None:
        """The order that the vendor changed last."""
        query = self._select(orders, "order_id").order_by(orders.c.updated_at.desc()).limit(1)
        if not_after:
            query = query.where(orders.c.updated_at <= not_after)
        return next(iter(self.with_ids(self._values(query))), None)

    def with_status(self, status: str) -> list[Order]:
        return self._where(orders.c.status == status)

    def paid_before(self, moment: datetime) -> list[Order]:
        """The orders that were placed before then, and are still to ship."""
        return self._where(orders.c.status == "paid", orders.c.created_at < moment)

    def statuses(self) -> set[str]:
        return set(self._values(self._select(orders, "status").distinct()))

    def with_references(self, references: Sequence[str]) -> list[Order]:
        return self._where(one_of(orders.c.reference, references))

    def any_has_a_reference(self) -> bool:
        return bool(self._rows(self._select(orders, "order_id").where(orders.c.reference > "").limit(1)))

    def refunded_since(self, moment: datetime) -> list[Order]:
        return self._where(orders.c.refunded_cents > 0, orders.c.updated_at > moment)

    def changed_after(self, revision: int, updated_after: datetime | None = None) -> dict[str, int]:
        """The revision of each order that came or changed after this one, the oldest change first."""
        query = self._select(orders, "order_id", "revision").where(orders.c.revision > revision)
        if updated_after:
            query = query.where(orders.c.updated_at > updated_after)
        return dict(self._rows(query.order_by(orders.c.revision)))

    def save(self, copies: Sequence[Order], replacing: Sequence[str]) -> None:
        """Store these under the next revision. `replacing` names those of them that are stored already."""
        with self._write() as db:
            account = self.account
            revision = self.revision() + 1
            if replacing:
                for deletion in _DELETIONS:
                    db.execute(deletion, {"its_account": account, "ids": replacing})
            rows = [
                (
                    account,
                    *copy[:_BEFORE_REVISION],
                    revision,
                    copy.fee_cents,
                    copy.net_cents,
                    copy.refunded_unshipped_cents,
                    copy.label,
                )
                for copy in copies
            ]
            append(db, orders, rows)
            lines = []
            for order in copies:
                for number, (sku, quantity, cents) in enumerate(order.lines, 1):
                    state = LineState.by_status(order, quantity)
                    lines.append((account, order.order_id, number, sku, quantity, cents, *state))
            append(db, order_lines, lines, _LINE_COLUMNS)
            # Postgres measures the tables again at revisions 1, 2, 4, 8 and so on. Otherwise it would go on planning
            # for small ones, and a first read would scan all of its orders for each page.
            is_a_power_of_two = revision.bit_count() == 1
            if is_a_power_of_two:
                refresh_statistics(db, orders)
                refresh_statistics(db, order_lines)

    def save_states(self, states: Mapping[str, Sequence[LineState]]) -> None:
        """Store the state of each line of these orders."""
        rows = []
        for order_id, of_its_lines in states.items():
            for number, state in enumerate(of_its_lines, 1):
                rows.append({"its_order": order_id, "its_line": number, **state._asdict()})
        if rows:
            its_line: dict[str, Any] = {"order_id": sa.bindparam("its_order"), "line": sa.bindparam("its_line")}
            with self._write() as db:
                db.execute(self._update(order_lines).filter_by(**its_line), rows)

    def mark_unlisted(self, order_ids: Collection[str]) -> None:
        with self._write():
            vanished = self._update(orders).where(one_of(orders.c.order_id, order_ids), orders.c.status == "pending")
            self._change(vanished.values(status=UNLISTED, revision=self.revision() + 1))

    def mark_changed(self, order_ids: Sequence[str]) -> None:
        """Give these orders the next revision, so that whoever follows changes looks at them again."""
        with self._write():
            changed = self._update(orders).where(one_of(orders.c.order_id, order_ids))
            self._change(changed.values(revision=self.revision() + 1))

    def save_events(self, order_id: str, events: Iterable[Mapping[str, object]]) -> None:
        rows = {event["event_id"]: {"account": self.account, "order_id": order_id, **event} for event in events}
        with self._write() as db:
            upsert(db, order_events, *rows.values())

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Order]:
        return list(map(_without_lines, self._rows(self._select(orders, *_COLUMNS).where(*conditions))))


class CursorStore(Store):
    def find(self, name: str) -> Cursor | None:
        query = self._select(cursors, "since", "until", "started_at", "cursor").filter_by(name=name)
        return self._first(Cursor, query)

    def save(self, name: str, cursor: Cursor) -> None:
        with self._write() as db:
            upsert(db, cursors, {"account": self.account, "name": name, **asdict(cursor)})

    def delete(self, name: str) -> None:
        self._change(self._delete(cursors).filter_by(name=name))


class Card(NamedTuple):
    """The inventory's CARD columns, in their order. `set` is a keyword in SQL."""

    game: str
    name: str
    set_name: str
    number: str
    condition: str
    finish: str
    language: str


@dataclass(frozen=True)
class BareLines:
    """The order lines that have no card yet, as a list for each column."""

    order_ids: list[str]
    numbers: list[int]
    skus: list[str]


class CardStore(Store):
    def bare_lines(self) -> BareLines:
        query = self._select(order_lines, "order_id", "line", "sku").where(order_lines.c.name.is_(None))
        return BareLines(*self._columns(query))

    def sold_before(self, skus: Sequence[str]) -> dict[str, Card]:
        """The cards that other order lines have for these SKUs."""
        if not skus:
            return {}
        query = self._select(order_lines, "sku", *Card._fields).where(order_lines.c.name.is_not(None)).distinct()
        rows = self._rows(query.where(one_of(order_lines.c.sku, skus)))
        return {sku: Card(*card) for sku, *card in rows}

    def save(self, lines: Iterable[tuple[object, ...]]) -> None:
        """Each row is a `Card`'s fields, and then the line's order, number, SKU and account.

        A line whose order was edited to another SKU meanwhile is left as it is.
        """
        for some in chunked(lines):
            # A line that a power cut leaves bare is filled in by the next run.
            with self.ledger.write(self.account, durable=False) as db:
                update_rows(db, order_lines, Card._fields, ("order_id", "line", "sku", "account"), some)
