"""The findings of an inventory's accounts together. One that several accounts have is listed once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.views.orders import DatedFinding, FindingState, OrderView
from cardsync.ledger.views.paging import PAGE_SIZE, ResultPage
from cardsync.ledger.views.view import View

OF_THE_SHELF = (Kind.PRICE_DROP, Kind.SKU_CHANGED, Kind.STALE_EXPORT)
"""The kinds that each account's sync finds in the same rows. Any other is about one account's order or listing."""

Copies = dict[str, DatedFinding]
"""One finding, as each account has it."""

_KEY = ("kind", "sku", "about", "whose")


@dataclass(frozen=True)
class FindingView(View):
    accounts: Sequence[str]

    def page(self, state: FindingState, kind: str, text: str, number: int) -> ResultPage[Copies]:
        """Oversells first, and then the newest. An empty `kind` means all."""
        found = self._keyed(state, kind, text)
        key = found.c[_KEY]
        keys = sa.select(*key).group_by(*key)
        in_order = keys.order_by(found.c.kind != Kind.OVERSOLD, sa.func.min(found.c.opened_at).desc(), *key)

        def rows_from(start: int) -> list[Copies]:
            shown = [tuple(row) for row in self._rows(in_order.offset(start).limit(PAGE_SIZE))]
            near = sa.select(found).where(found.c.sku.in_({sku for _, sku, _, _ in shown}))
            near = near.where(found.c.about.in_({about for _, _, about, _ in shown}))
            copies: dict[tuple[str, ...], Copies] = defaultdict(dict)
            for row in self._rows(near.order_by(found.c.account)):
                finding = DatedFinding(*(getattr(row, name) for name in DatedFinding.__dataclass_fields__))
                copies[row.kind, row.sku, row.about, row.whose][row.account] = finding
            # A run may have closed one between the two queries.
            return [copies[each] for each in shown if each in copies]

        return ResultPage.of(self._count(keys), number, rows_from)

    def count_by_kind(self, state: FindingState) -> dict[str, int]:
        once = sa.select(*self._keyed(state, "", "").c[_KEY]).distinct().subquery()
        return dict(self._rows(sa.select(once.c.kind, sa.func.count()).group_by(once.c.kind).order_by(once.c.kind)))

    def every(self, state: FindingState, kind: Kind, text: str) -> list[tuple[str, str, str]]:
        """The account, subject and SKU of each copy on every page."""
        columns = self._keyed(state, kind, text).c["account", "subject", "sku"]
        return [tuple(row) for row in self._rows(sa.select(*columns).order_by(*columns))]

    def _keyed(self, state: FindingState, kind: str, text: str) -> sa.Subquery:
        """The matching findings, with `about` and `whose`, which are equal in the copies of one."""
        of_each = [OrderView(self.ledger, name).matching_findings(state, kind, text) for name in self.accounts]
        found = sa.union_all(*of_each).subquery()
        # A price drop's subject is the new price, which each account works out by its own rules.
        about: sa.ColumnElement[Any] = sa.case((found.c.kind == Kind.PRICE_DROP, ""), else_=found.c.subject)
        whose = sa.case((found.c.kind.in_(OF_THE_SHELF), ""), else_=found.c.account)
        return sa.select(found, about.label("about"), whose.label("whose")).subquery()
