"""Follows the two commonest kinds of order in SQL, since a first read or a rush brings them by the thousand.

stock/following.py has the rule for every order, and a test holds these statements to it.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cardsync.ledger.columns import Count, Text, Time
from cardsync.ledger.statements import one_of_parameter
from cardsync.ledger.stores.orders import WITH_LINES
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import adjustments, commands, holds, order_lines, orders, restocks
from cardsync.order import SHIPPED


def _has_a_row_in(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.Exists:
    return sa.exists().where(table.c.account == orders.c.account, table.c.order_id == orders.c.order_id, *conditions)


_ACCOUNT = sa.bindparam("its_account", type_=Text)
_MOMENT = sa.bindparam("moment", type_=Time)
_REVISION = sa.cast(sa.bindparam("its_revision"), Count)
_THESE = (orders.c.account == _ACCOUNT) & one_of_parameter(orders.c.order_id, "ids")

# Nothing is held for the order yet, and no command or person has said what became of its cards.
_IS_NEW = ~_has_a_row_in(holds) & ~_has_a_row_in(commands) & ~_has_a_row_in(restocks)

_LONG_SHIPPED = sa.select(orders.c.order_id).where(
    _THESE, orders.c.shipped_at < _MOMENT, orders.c.status != "cancelled", _IS_NEW
)

_IS_OPEN = (orders.c.status == "paid") & orders.c.shipped_at.is_(None)
_HAS_SHIPPED = orders.c.status.in_(SHIPPED) & (orders.c.shipped_at >= _MOMENT)
_PLAIN_SALES = sa.select(orders.c.order_id).where(
    _THESE,
    orders.c.created_at >= _MOMENT,
    _IS_OPEN | _HAS_SHIPPED,
    sa.func.coalesce(orders.c.refunded_unshipped_cents, 0) == 0,
    _IS_NEW,
    ~_has_a_row_in(order_lines, (order_lines.c.quantity <= 0) | one_of_parameter(order_lines.c.sku, "misspelt")),
)


def _insert(table: sa.Table, rows: sa.Select[()], **values: sa.ColumnElement[Any]) -> sa.Insert:
    return table.insert().from_select(list(values), rows.add_columns(*values.values()))


_UNITS = sa.func.sum(order_lines.c.quantity)
_HOLD = _insert(
    holds,
    sa.select().select_from(WITH_LINES).where(_THESE).group_by(orders.c.account, orders.c.order_id, order_lines.c.sku),
    account=orders.c.account,
    order_id=orders.c.order_id,
    sku=order_lines.c.sku,
    order_status=orders.c.status,
    has_shipped=orders.c.shipped_at.is_not(None),
    stock_revision=_REVISION,
    waiting_units=_UNITS,
    ordered=_UNITS,
    to_ship=sa.case((orders.c.shipped_at.is_(None), _UNITS), else_=0),
    shipped=sa.case((orders.c.shipped_at.is_(None), 0), else_=_UNITS),
)
_ADJUST = _insert(
    adjustments,
    sa.select().where(_THESE, holds.c.account == orders.c.account, holds.c.order_id == orders.c.order_id),
    account=holds.c.account,
    order_id=holds.c.order_id,
    sku=holds.c.sku,
    number=sa.literal(1),
    reason=sa.literal("sale"),
    change=-holds.c.ordered,
    stock_revision=holds.c.stock_revision,
    happened_at=orders.c.created_at,
    due=sa.true(),
)


class NewOrderStore(Store):
    """Call its methods in the stock's transaction. Each looks only at orders that have no holds yet."""

    def shipped_before(self, order_ids: Sequence[str], moment: datetime) -> set[str]:
        """Those of these orders that shipped before then, and have not been cancelled."""
        return self._ids(_LONG_SHIPPED, ids=order_ids, moment=moment)

    def plain_sales(self, order_ids: Sequence[str], since: datetime, misspelt: Collection[str]) -> set[str]:
        """Those of these orders that were placed since then, and to which nothing has happened but their shipping.

        :param misspelt: The SKUs that the inventory spells another way. An order with one isn't plain.
        """
        return self._ids(_PLAIN_SALES, ids=order_ids, moment=since, misspelt=misspelt)

    def hold(self, plain_sales: Collection[str], revision: int) -> None:
        """Hold these orders' cards, and make each sale due for the till."""
        with self._write() as db:
            if plain_sales:
                parameters = {"its_account": self.account, "ids": plain_sales, "its_revision": revision}
                db.execute(_HOLD, parameters)
                db.execute(_ADJUST, parameters)

    def _ids(self, query: sa.Select[str], **parameters: object) -> set[str]:
        with self.ledger.read() as db:
            return set(db.scalars(query, {"its_account": self.account, **parameters}).all())
