"""Stores orders, each once and in its newest state.

Every change carries the account's next `revision`, so a reader can ask what changed since it last looked.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from cardsync.accounts.job import Job
from cardsync.ledger.statements import append, refresh_statistics
from cardsync.ledger.tables import order_lines, orders
from cardsync.orders import findings
from cardsync.orders.findings import Finding, Kind
from cardsync.vendors.client import Client
from cardsync.vendors.orders import UNLISTED, MalformedOrder, Order

WITH_LINES = orders.join(
    order_lines, (order_lines.c.account == orders.c.account) & (order_lines.c.order_id == orders.c.order_id)
)

# Timestamps are coarse. Of two copies with the same one, the one that is further along is the newer.
_STAGES = {"pending": 0, UNLISTED: 0, "paid": 1, "shipped": 2, "delivered": 3}
_FINAL_STAGE = 4

_HEAD = Order._fields[:-1]
_MINE = orders.c.account == sa.bindparam("account")
_STORED = sa.select(*orders.c[_HEAD]).where(_MINE, orders.c.order_id.in_(sa.bindparam("ids", expanding=True)))
LATEST_REVISION = (
    sa.select(sa.func.coalesce(sa.func.max(orders.c.revision), 0))
    .where(orders.c.account == sa.bindparam("of"))
    .correlate(None)
)


def revision(db: sa.Connection, account: str) -> int:
    number: int = db.execute(LATEST_REVISION, {"of": account}).scalar_one()
    return number


def touched(job: Job[Client], since_revision: int) -> set[str]:
    """The SKUs on orders that came or changed after a revision."""
    changed = job.select(orders, "order_id").where(orders.c.revision > since_revision)
    return set(job.values(job.select(order_lines, "sku").where(order_lines.c.order_id.in_(changed)).distinct()))


def store(job: Job[Client], db: sa.Connection, copies: Sequence[Order | MalformedOrder]) -> int:
    """Return how many orders were new or changed."""
    newest: dict[str, Order] = {}
    for copy in copies:
        if isinstance(copy, MalformedOrder):
            detail = f"The order can't be read: {copy.problem}. Its SKUs are frozen until it can."
            skus = {*copy.skus, *db.scalars(job.select(order_lines, "sku").filter_by(order_id=copy.order_id))}
            found = [Finding(Kind.MALFORMED_ORDER, copy.order_id, detail, sku) for sku in skus or [""]]
            findings.open_(job, db, found)
        elif copy.order_id not in newest or _progress(copy) >= _progress(newest[copy.order_id]):
            newest[copy.order_id] = copy
    if not newest:
        return 0
    outdated = []
    current = set(newest)
    for stored in db.execute(_STORED, {"account": job.name, "ids": list(newest)}):
        copy = newest[stored.order_id]
        if _progress(copy) < _progress(stored):
            current.remove(stored.order_id)
        if stored.order_id in current and copy[:-1] != tuple(stored):
            outdated.append(stored.order_id)
        else:
            del newest[stored.order_id]
    findings.close(job, db, Kind.MALFORMED_ORDER, current)
    if newest:
        _replace(job, db, list(newest.values()), outdated)
    return len(newest)


def _replace(job: Job[Client], db: sa.Connection, copies: list[Order], outdated: list[str]) -> None:
    account, number = job.name, revision(db, job.name) + 1
    if outdated:
        for table in (orders, order_lines):
            db.execute(job.delete(table).where(table.c.order_id.in_(outdated)))
    append(db, orders, [(account, *copy[:-1], number) for copy in copies])
    lines = [(account, copy.order_id, place, *line) for copy in copies for place, line in enumerate(copy.lines, 1)]
    append(db, order_lines, lines)
    # Each time that the account's revisions double. Otherwise a first read would scan all its orders for each page.
    if number.bit_count() == 1:
        refresh_statistics(db, orders)


def _progress(order: Any) -> tuple[Any, ...]:
    return order.updated_at, _STAGES.get(order.status, _FINAL_STAGE), order.refunded_cents
