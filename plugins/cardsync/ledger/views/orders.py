"""Orders: their lists, their cards, their takings and the findings about them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from cardsync.ledger.statements import one_of, one_of_parameter
from cardsync.ledger.stores.commands import OPEN as UNSETTLED
from cardsync.ledger.stores.commands import TO_SHOPIFY, State
from cardsync.ledger.stores.findings import NEEDS_A_PERSON, OPEN, Kind
from cardsync.ledger.stores.orders import WITH_LINES, Card
from cardsync.ledger.tables import NAME_NEEDS_FOLDING, commands, findings, order_lines, orders
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.ledger.views.view import TRACKING_NUMBER, View
from cardsync.order import UNLISTED, LineState

TO_SHIP = "paid"

FindingState = Literal["open", "dismissed", "closed"]

_FARTHEST_ROW = 10**9
# An id in a URL, or in a longer id, is part of that word.
_WORD = re.compile(r"[\w/=-]+")
_STATES = {"open": NEEDS_A_PERSON, "dismissed": OPEN & ~NEEDS_A_PERSON, "closed": ~OPEN}
# Built once, since a view asks for each of its rows.
_LABELS = sa.select(*orders.c["order_id", "label"]).where(
    one_of_parameter(orders.c.account, "accounts"),
    one_of_parameter(orders.c.order_id, "order_ids"),
    orders.c.label.is_not(None),
)


class OrderKey(NamedTuple):
    account: str
    order_id: str


@dataclass(frozen=True)
class ListedOrder:
    account: str
    order_id: str
    status: str
    currency: str
    total_cents: int
    refunded_cents: int
    net_cents: int | None
    created_at: datetime
    kind: str | None
    label: str | None

    @property
    def name(self) -> str:
        return self.label or self.order_id

    @property
    def key(self) -> OrderKey:
        return OrderKey(self.account, self.order_id)


class OrderLine(NamedTuple):
    order: OrderKey
    sku: str
    quantity: int
    price_cents: int
    card: Card | None
    state: LineState


@dataclass(frozen=True)
class Sale:
    """One line of an order."""

    account: str
    order_id: str
    status: str
    currency: str
    created_at: datetime
    quantity: int
    price_cents: int


@dataclass(frozen=True)
class OrderSearch:
    text: str
    """Part of an order's id, label, reference or tracking number, or of a SKU on it."""
    folded: str
    """The text without accents or apostrophes, which is looked for in the cards' names."""
    names: Collection[str]
    """Those of `SalesView.names_to_fold` that match too. Neither database can ignore accents by itself."""


@dataclass(frozen=True)
class SalesView(View):
    """The orders of several accounts together."""

    accounts: Sequence[str]

    def count_by_status(self) -> dict[str, int]:
        query = sa.select(orders.c.status, sa.func.count()).where(orders.c.account.in_(self.accounts))
        return dict(self._rows(query.group_by(orders.c.status).order_by(orders.c.status)))

    def orders(
        self, status: str, number: int, search: OrderSearch | None = None, size: int = PAGE_SIZE
    ) -> ResultPage[ListedOrder]:
        """Those to ship come oldest first, and others newest first. An empty `status` means all."""
        query = sa.select(*orders.c[tuple(ListedOrder.__dataclass_fields__)]).where(orders.c.account.in_(self.accounts))
        query = query.filter_by(status=status) if status else query
        if search is None:
            return self._page(ListedOrder, _by_age(query, status), number, size)
        # A search reads every line, so one statement gives both the page and the count.
        found = query.where(sa.tuple_(*orders.primary_key).in_(self._matching(search))).cte()
        count = sa.select(sa.func.count()).select_from(found)
        counted = _by_age(sa.select(count.scalar_subquery(), found), status).limit(size)

        @cache
        def rows_from(start: int) -> Sequence[Any]:
            return self._rows(counted.offset(start))

        asked = rows_from(min(max(number - 1, 0) * size, _FARTHEST_ROW))
        total = 0
        if asked:
            total = asked[0][0]
        elif number > 1:
            # The page is past the end, so no row carries the count.
            [total] = self._values(count)
        return ResultPage.of(total, number, lambda start: [ListedOrder(*row[1:]) for row in rows_from(start)], size)

    def names_to_fold(self) -> list[str]:
        """The names of sold cards that have an apostrophe, or any character outside ASCII."""
        query = sa.select(order_lines.c.name).distinct().where(order_lines.c.account.in_(self.accounts))
        return self._values(query.where(NAME_NEEDS_FOLDING[self.ledger.engine.dialect.name]))

    def lines(self, keys: Collection[OrderKey]) -> list[OrderLine]:
        columns = ("account", "order_id", "sku", "quantity", "price_cents", *Card._fields, *LineState._fields)
        query = sa.select(*order_lines.c[columns]).where(_among(order_lines, keys)).order_by(*order_lines.primary_key)
        lines = []
        for account, order_id, sku, quantity, cents, *more in self._rows(query):
            traits = more[: len(Card._fields)]
            card = None if None in traits else Card(*traits)
            state = LineState(*more[len(traits) :])
            lines.append(OrderLine(OrderKey(account, order_id), sku, quantity, cents, card, state))
        return lines

    def open_actions(self, keys: Collection[OrderKey]) -> dict[OrderKey, str]:
        """The action of each order's last command that its vendor has not yet carried out."""
        query = sa.select(*commands.c["account", "order_id", "action"])
        query = query.where(commands.c.state.in_(UNSETTLED), commands.c.action.not_in(TO_SHOPIFY))
        rows = self._rows(query.where(_among(commands, keys)).order_by(commands.c.number))
        return {OrderKey(account, order_id): action for account, order_id, action in rows}

    def tracking_numbers(self, keys: Collection[OrderKey]) -> dict[OrderKey, str]:
        """The number that each order's marketplace was last given by a command."""
        query = sa.select(*commands.c["account", "order_id"], TRACKING_NUMBER).filter_by(state=State.SUCCEEDED)
        rows = self._rows(query.where(_among(commands, keys)).order_by(commands.c.number))
        return {OrderKey(account, order_id): number for account, order_id, number in rows if number}

    def oversold(self, keys: Collection[OrderKey]) -> set[tuple[OrderKey, str]]:
        """Each of these orders with each of its SKUs that the stock is short of."""
        query = sa.select(*findings.c["account", "subject", "sku"]).filter_by(kind=Kind.OVERSOLD)
        rows = self._rows(query.where(findings.c.account.in_(self.accounts), NEEDS_A_PERSON))
        short = {(OrderKey(account, order_id), sku) for account, order_id, sku in rows}
        wanted = set(keys)
        return {(order, sku) for order, sku in short if order in wanted}

    def of_sku(self, sku: str) -> list[Sale]:
        """Newest first."""
        query = sa.select(*orders.c["account", "order_id", "status", "currency", "created_at"]).select_from(WITH_LINES)
        query = query.add_columns(*order_lines.c["quantity", "price_cents"])
        query = query.where(order_lines.c.account.in_(self.accounts), order_lines.c.sku == sku)
        return self._all(Sale, query.order_by(orders.c.created_at.desc(), *order_lines.primary_key))

    def _matching(self, search: OrderSearch) -> sa.CompoundSelect[Any]:
        """The keys of the orders that a search finds."""
        is_the_card = self._containing(search.folded, order_lines.c.name)
        is_the_card |= self._containing(search.text, order_lines.c.sku)
        if search.names:
            is_the_card |= one_of(order_lines.c.name, search.names)
        lines = sa.select(*order_lines.c["account", "order_id"]).where(order_lines.c.account.in_(self.accounts))
        named = sa.select(*orders.primary_key).where(orders.c.account.in_(self.accounts))
        named = named.where(self._containing(search.text, *orders.c["order_id", "label", "reference"]))
        found = [lines.where(is_the_card), named]
        # A tracking number has digits, so the search for a card's name needn't read every shipment.
        if any(character.isdigit() for character in search.text):
            shipments = sa.select(*commands.c["account", "order_id"]).filter_by(effect="shipped")
            is_tracked = self._tracked_as(search.text)
            found.append(shipments.where(commands.c.account.in_(self.accounts), is_tracked))
        # With an OR in its place, Postgres would go through the matching lines again for each order.
        return sa.union_all(*found)


@dataclass(frozen=True)
class Takings:
    """The orders of one day, currency and kind, less their refunds."""

    currency: str
    kind: str | None
    day: int
    """Its place among the days that were asked for."""
    cents: int


@dataclass(frozen=True)
class DatedFinding:
    kind: str
    subject: str
    sku: str
    detail: str
    opened_at: datetime
    dismissed_at: datetime | None


class OrderView(View):
    """One account's takings and findings."""

    def takings(self, day_starts: Sequence[datetime]) -> list[Takings]:
        """The takings of the days that start at these times, the earliest first. SQLite knows no time zones."""
        days = [(orders.c.created_at >= start, day) for day, start in enumerate(day_starts)]
        net = orders.c.total_cents - orders.c.refunded_cents
        paid = self._select(orders, "currency", "kind")
        paid = paid.add_columns(sa.case(*reversed(days)).label("day"), net.label("cents"))
        each = paid.where(days[0][0], orders.c.status.not_in(["pending", "failed", "cancelled", UNLISTED])).subquery().c
        group = (sa.func.upper(each.currency), each.kind, each.day)
        sums = self._rows(sa.select(*group, sa.func.sum(each.cents)).group_by(*group))
        return [Takings(currency, kind, day, int(cents)) for currency, kind, day, cents in sums]

    def questions(self, order_ids: Collection[str]) -> list[DatedFinding]:
        """The unanswered questions about these orders' cards, dismissed or not."""
        asking = findings.c.kind.in_([Kind.ALREADY_OPEN, Kind.RESTOCK_UNDECIDED])
        query = self._select(findings, *DatedFinding.__dataclass_fields__)
        return self._all(DatedFinding, query.where(OPEN, asking, findings.c.subject.in_(order_ids)))

    def findings_about(self, subject: str) -> list[DatedFinding]:
        """The open ones, dismissed or not."""
        query = self._select(findings, *DatedFinding.__dataclass_fields__).filter_by(subject=subject).where(OPEN)
        return self._all(DatedFinding, query.order_by(findings.c.opened_at, *findings.primary_key))

    def label(self, order_id: str) -> str:
        """What a person calls the order: its label or, without one, its id."""
        return self._labels([order_id], [self.account]).get(order_id, order_id)

    def with_labels(self, texts: Sequence[str], others: Collection[str] = ()) -> list[str]:
        """Messages as a person should read them, where each order of this account or the others goes by its label."""
        labels = self._labels({word for text in texts for word in _WORD.findall(text)}, [self.account, *others])
        return [_WORD.sub(lambda word: labels.get(word[0], word[0]), text) for text in texts]

    def known(self, order_ids: Collection[str]) -> set[str]:
        """Those of these ids that are stored orders."""
        return set(self._values(self._select(orders, "order_id").where(orders.c.order_id.in_(order_ids))))

    def matching_findings(self, state: FindingState, kind: str, text: str) -> sa.Select[Any]:
        """The query for this account's part of a `FindingView`. An empty `kind` means all."""
        query = self._select(findings, "account", *DatedFinding.__dataclass_fields__)
        is_found = self._containing(text, *findings.c["subject", "sku"]) | self._labelled(text, findings.c.subject)
        query = query.where(_STATES[state], is_found)
        return query.filter_by(kind=kind) if kind else query

    def _labels(self, order_ids: Collection[str], accounts: Sequence[str]) -> dict[str, str]:
        if not order_ids:
            return {}
        with self.ledger.read() as db:
            return dict(db.execute(_LABELS, {"accounts": accounts, "order_ids": list(order_ids)}).all())


def _by_age(query: sa.Select[Any], status: str) -> sa.Select[Any]:
    each = query.selected_columns
    return query.order_by(each.created_at if status == TO_SHIP else each.created_at.desc(), each.account, each.order_id)


def _among(table: sa.Table, keys: Collection[OrderKey]) -> sa.ColumnElement[Any]:
    """Whether a row is of these orders. It is tested by account, since SQLite uses no index for a list of pairs."""
    of_each = (
        (table.c.account == account) & table.c.order_id.in_([key.order_id for key in keys if key.account == account])
        for account in {key.account for key in keys}
    )
    return sa.or_(sa.false(), *of_each)
