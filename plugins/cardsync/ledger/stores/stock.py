"""Holds, the adjustments that the till must make for them, and what was said about returning cards to stock.

A change that may alter a listing, such as a sale or a cancellation, carries the next `stock_revision`. All accounts
share it, so one number dates a plan. Shipping and booking don't carry one: a booking counts from the next snapshot.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import chain, compress, groupby
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec.structs import astuple

from cardsync.ledger.statements import append, one_of, upsert
from cardsync.ledger.stores.commands import OrderSeen, Restock
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import adjustments, commands, holds, restocks


class BookedBy(StrEnum):
    """How it is known that the till has an adjustment."""

    IMPORT = "import"
    WRITE_BACK = "write_back"
    PERSON = "person"
    TILL = "till"
    """`stock_drops` says that the till books by itself."""
    RECORDS = "records"
    HISTORY = "history"
    """The order shipped before cardsync followed the account's sales."""
    UPGRADE = "upgrade"
    """The hold was released before the ledger recorded why."""


REMAKE = "remake"
"""The reason of an adjustment that repeats a sale, since the count that it came off was deleted with its variant."""


class Adjustment(msgspec.Struct, frozen=True, gc=False):
    """One change that the till must make to a SKU's count. A sale is negative."""

    reason: str
    change: int
    stock_revision: int
    happened_at: datetime
    due: bool = False
    """It goes in the next till file, or is written back. One that never was due or booked waits for an answer."""
    path: str | None = None
    booked_by: str | None = None
    issued_at: datetime | None = None
    """Set when it goes into a file, or its command is sent. No export with an earlier date can show it."""
    booked_at: datetime | None = None
    """Every later export shows it."""
    command_id: str | None = None
    """The command that writes it back."""


class Hold(msgspec.Struct, frozen=True, gc=False):
    """The units of one SKU on one order."""

    account: str
    order_id: str
    sku: str
    stock_before: int | None = None
    """The SKU's quantity before the sale. It is noted at the latest when the snapshot that has it is thinned."""
    moved_at: datetime | None = None
    """For a till that books by itself: when an export first showed another quantity."""
    released_at: datetime | None = None
    """Nothing is held against an export that is newer than this."""
    order_status: str = ""
    """The order's status when the hold last followed it."""
    has_shipped: bool = False
    stock_revision: int = 0
    card_before: str | None = None
    """The card that the SKU was before the sale, as stock/history.py notes it when that snapshot is thinned."""
    ordered: int = 0
    """The units on the order. That no longer falls once it has shipped or is cancelled."""
    edited_off: int = 0
    """The units that a refund named, and that an edit then took off the order."""
    to_ship: int = 0
    shipped: int = 0
    gone: int = 0
    in_doubt: int = 0
    """These four are of its `LineState`. Units in doubt may or may not be on the shelf, until a person says."""
    short: int = 0
    """The units that the stock was found to lack, unless a person called that a false alarm."""
    servable: int | None = None
    """Set once it is found to be oversold: the units that the stock did have for it."""
    short_since: datetime | None = None
    adjustments: tuple[Adjustment, ...] = ()

    @property
    def units(self) -> int:
        """How many have left the shelf, or must be kept for the buyer."""
        return -sum(each.change for each in self.adjustments if each.reason != REMAKE)

    @property
    def is_served(self) -> bool:
        """Whether it was oversold, and now has no more to ship than the stock had for it."""
        return self.servable is not None and self.to_ship <= self.servable

    @property
    def waiting_units(self) -> int | None:
        """Its units, if it is only a sale that the till hasn't booked. Every export counts all of those."""
        sale, *later = self.adjustments
        if later or self.released_at:
            return None
        # An oversold card that was refunded as missing is in no export.
        if self.short and self.gone:
            return None
        if sale.booked_at or sale.change >= 0:
            return None
        return -sale.change


@dataclass(frozen=True)
class Statement:
    """What a refund, a cancellation or a person's answer said about an order's cards. Units are by SKU."""

    by: Literal["refund", "cancel", "person"]
    said_at: datetime
    returned: Mapping[str, int] = field(default_factory=dict)
    kept_out: Mapping[str, int] = field(default_factory=dict)
    all_return: bool | None = None
    """What it says of all the cards that nobody has named, if anything."""
    cents: int = 0
    effective: bool = True
    """False while its command hasn't succeeded."""
    order_seen: OrderSeen | None = None
    """The order when its command was sent. Format 0002 didn't keep that."""


@dataclass(frozen=True)
class UnitsSold:
    """By SKU. Each SKU whose orders changed is there, if only with 0."""

    net: dict[str, int]
    """On all accounts, less what was cancelled."""
    own: dict[str, int]
    """On this account, with nothing taken off for cancellations."""


def _belongs_to_the_hold(its: sa.FromClause) -> sa.ColumnElement[bool]:
    """For a subquery on an alias of the adjustments."""
    return (its.c.account == holds.c.account) & (its.c.order_id == holds.c.order_id) & (its.c.sku == holds.c.sku)


# SQLite must begin a search from the few open or changed holds, and not from all that an account has ever sold.
# Every hold has an adjustment, but the join is an outer one, since SQLite can't begin that from the adjustments.
_WITH_ADJUSTMENTS = holds.outerjoin(
    adjustments, sa.and_(*(holds.c[name] == adjustments.c[name] for name in ("account", "order_id", "sku")))
)
# For the same reason, this keeps SQLite from the index by account: no index serves a computed column.
_UNINDEXED_ACCOUNT = holds.c.account + ""
# All of a hold's fields but the last, `adjustments`.
_HOLD_COLUMNS = holds.c[Hold.__struct_fields__[:-1]]
_UNRELEASED = holds.c.released_at.is_(None)
_WAITING = holds.c.waiting_units.is_not(None)
_HOLDS = (
    sa.select(*_HOLD_COLUMNS, *adjustments.c[Adjustment.__struct_fields__])
    .select_from(_WITH_ADJUSTMENTS)
    .order_by(_UNINDEXED_ACCOUNT, holds.c.order_id, holds.c.sku, adjustments.c.number)
)
_REVISION = sa.select(sa.func.coalesce(sa.func.max(holds.c.stock_revision), 0))


class StockStore(Store):
    """Where a method takes `accounts`, they are all the accounts of one inventory."""

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return self.ledger.write("(stock)")

    def revision(self) -> int:
        return int(self._values(_REVISION)[0])

    def of_orders(self, order_ids: Sequence[str]) -> dict[str, list[Hold]]:
        found = defaultdict(list)
        if order_ids:
            for hold in self._holds(holds.c.account == self.account, one_of(holds.c.order_id, order_ids)):
                found[hold.order_id].append(hold)
        return found

    def open_since(self, accounts: Collection[str], moment: datetime | None, *, waiting: bool = True) -> list[Hold]:
        """The holds that may count against an export of that time. With no time, those that nothing has released.

        Without `waiting`, it leaves out those that `waiting_units` adds up, which are most.
        """
        theirs = holds.c.account.in_(accounts)
        released_since = self._holds(theirs, holds.c.released_at >= moment) if moment else []
        is_wanted = _UNRELEASED if waiting else _UNRELEASED & ~_WAITING
        return [*self._holds(theirs, is_wanted), *released_since]

    def released_after(self, accounts: Collection[str], moment: datetime) -> list[Hold]:
        return self._holds(holds.c.account.in_(accounts), holds.c.released_at > moment)

    def waiting_units(self, accounts: Collection[str], skus: Collection[str] | None = None) -> dict[str, int]:
        """By SKU, the units of the holds that are only a sale that the till hasn't booked."""
        query = sa.select(holds.c.sku, holds.c.waiting_units).where(
            holds.c.account.in_(accounts), _UNRELEASED, _WAITING
        )
        if skus is not None:
            query = query.where(one_of(holds.c.sku, skus))
        held_skus, units = self._columns(query)
        return _by_sku(held_skus, units)

    def waiting_holds(self, accounts: Collection[str], skus: Collection[str]) -> list[Hold]:
        """The holds that `waiting_units` adds up for these SKUs."""
        if not skus:
            return []
        return self._holds(holds.c.account.in_(accounts), _UNRELEASED, _WAITING, one_of(holds.c.sku, skus))

    def on_the_shelf(self, skus: Collection[str] | None = None) -> list[Hold]:
        """The holds with units that are still to ship, or in doubt."""
        mine = holds.c.account == self.account
        if skus is not None:
            mine &= one_of(holds.c.sku, skus)
        return [*self._holds(mine, holds.c.to_ship > 0), *self._holds(mine, holds.c.in_doubt > 0)]

    def in_doubt(self, sku: str) -> list[Hold]:
        return self._holds(holds.c.account == self.account, holds.c.in_doubt > 0, holds.c.sku == sku)

    def untold(self) -> list[Hold]:
        """The holds with an adjustment that isn't booked, and isn't on its way to the till either."""
        return self._with_unbooked(adjustments.c.path.is_(None), adjustments.c.command_id.is_(None), ~adjustments.c.due)

    def set_shortage(self, order_id: str, sku: str, units: int) -> None:
        self._change(self._update(holds).filter_by(order_id=order_id, sku=sku).values(short=units))

    def unbooked_before(self, moment: datetime, *, but_files: Sequence[str], but_due: bool) -> list[Hold]:
        """The unreleased holds that have an unbooked adjustment from before then, outside these files."""
        its = adjustments.alias()
        elsewhere = its.c.path.is_(None) | ~one_of(its.c.path, but_files)
        if but_due:
            elsewhere &= ~its.c.due
        late = sa.exists().where(
            _belongs_to_the_hold(its), its.c.booked_at.is_(None), its.c.happened_at < moment, elsewhere
        )
        return self._holds(holds.c.account == self.account, _UNRELEASED, late)

    def sold_between(self, start: datetime, end: datetime) -> list[Hold]:
        """The holds whose sale was at `start` or later, and before `end`."""
        sale = adjustments.alias()
        in_time = sa.exists().where(
            _belongs_to_the_hold(sale), sale.c.number == 1, sale.c.happened_at >= start, sale.c.happened_at < end
        )
        mine = holds.c.account == self.account
        # No hold is released before its sale, so the search can leave out the years before.
        return [*self._holds(mine, _UNRELEASED, in_time), *self._holds(mine, holds.c.released_at >= start, in_time)]

    def unmoved_since(self, moment: datetime) -> list[Hold]:
        """The holds that were released since then, and whose SKU's quantity hasn't been seen to move."""
        return self._holds(holds.c.account == self.account, holds.c.released_at >= moment, holds.c.moved_at.is_(None))

    def unreleased_orders(self) -> list[str]:
        return list(set(self._values(self._select(holds, "order_id").where(holds.c.released_at.is_(None)))))

    def with_due_adjustments(self) -> list[Hold]:
        return self._with_unbooked(adjustments.c.path.is_(None), adjustments.c.due)

    def awaiting_the_till(self) -> list[Hold]:
        """The holds with an unbooked adjustment that is in a till file, or is due for one."""
        return self._with_unbooked(adjustments.c.path.is_not(None) | adjustments.c.due)

    def being_written_back(self) -> list[Hold]:
        return self._with_unbooked(adjustments.c.path.is_(None), adjustments.c.command_id.is_not(None))

    def command_ids_of_any_account(self) -> list[str]:
        """The ids of all write-backs, since an account that was renamed or reset may share its store's journal."""
        return self._values(sa.select(adjustments.c.command_id).where(adjustments.c.command_id.is_not(None)))

    def withdraw_from_files(self, untracked: Collection[str]) -> None:
        """Make no adjustment due any longer, and take the unbooked ones back out of these till files."""
        mine = self._update(adjustments)
        with self.transaction():
            self._change(mine.where(adjustments.c.due).values(due=False))
            is_unbooked_there = one_of(adjustments.c.path, untracked) & adjustments.c.booked_at.is_(None)
            self._change(mine.where(is_unbooked_there).values(path=None, issued_at=None))

    def sales(
        self, accounts: Collection[str], after: int, up_to: int | None = None, *, placed_before: datetime | None = None
    ) -> UnitsSold:
        """What was sold between two revisions."""
        counts = adjustments.c.stock_revision > after
        if up_to is not None:
            counts &= adjustments.c.stock_revision <= up_to
        if placed_before:
            counts &= adjustments.c.happened_at < placed_before
        is_own = holds.c.account == self.account
        # A sale that is taken off a remade product has come off the listings before.
        counts &= adjustments.c.reason != REMAKE
        is_a_sale = adjustments.c.change < 0
        net_units = sa.case((counts, -adjustments.c.change), else_=0)
        own_units = sa.case((counts & is_a_sale, -adjustments.c.change), else_=0)
        query = sa.select(holds.c.sku, is_own, net_units, own_units).select_from(_WITH_ADJUSTMENTS)
        has_changed = holds.c.stock_revision > after
        skus, are_own, net, own = self._columns(query.where(has_changed, _UNINDEXED_ACCOUNT.in_(accounts)))
        return UnitsSold(net=_by_sku(skus, net), own=_by_sku(compress(skus, are_own), compress(own, are_own)))

    def save(self, changed: Sequence[Hold], *, new: bool = False) -> None:
        """Store holds whole, with their adjustments. `new` says that none of them is stored yet."""
        with self.transaction() as db:
            if changed and not new:
                keys = [{"its_order": hold.order_id, "its_sku": hold.sku} for hold in changed]
                for table in (holds, adjustments):
                    is_its = (table.c.order_id == sa.bindparam("its_order")) & (table.c.sku == sa.bindparam("its_sku"))
                    db.execute(self._delete(table).where(is_its), keys)
            columns = (*_HOLD_COLUMNS.keys(), "waiting_units")
            append(db, holds, [(*astuple(hold)[:-1], hold.waiting_units) for hold in changed], columns)
            rows = []
            for hold in changed:
                for number, adjustment in enumerate(hold.adjustments, 1):
                    rows.append((self.account, hold.order_id, hold.sku, number, *astuple(adjustment)))
            append(db, adjustments, rows)

    def save_evidence(self, seen: Sequence[Hold], *columns: str) -> None:
        """Store these columns, and leave the rest of each hold as it is."""
        rows = []
        for hold in seen:
            evidence = {name: getattr(hold, name) for name in columns}
            rows.append({"its_order": hold.order_id, "its_sku": hold.sku, **evidence})
        if rows:
            with self.transaction() as db:
                db.execute(
                    self._update(holds).filter_by(order_id=sa.bindparam("its_order"), sku=sa.bindparam("its_sku")), rows
                )

    def statements(self, order_ids: Sequence[str]) -> dict[str, list[Statement]]:
        """What commands have said about these orders, in their order, and then what a person has."""
        said = defaultdict(list)
        query = self._naming_cards("order_id", "restock", "effect", "amount_cents", "order_seen", "updated_at", "state")
        query = query.where(one_of(commands.c.order_id, order_ids), commands.c.state.not_in(["failed", "dismissed"]))
        for row in self._rows(query.order_by(commands.c.number)):
            said[row.order_id].append(_statement(row))
        for row in self._rows(self._select(restocks).where(one_of(restocks.c.order_id, order_ids))):
            said[row.order_id].append(Statement("person", row.decided_at, row.returned, row.kept_out or {}))
        return said

    def orders_named_by_commands(self, since: datetime) -> list[str]:
        """The orders whose refund or cancellation, changed since then, says whether cards return."""
        return self._values(self._naming_cards("order_id").where(commands.c.updated_at >= since))

    def save_answer(
        self, order_id: str, returned: Mapping[str, int], kept_out: Mapping[str, int], now: datetime
    ) -> None:
        """Store all that people have said of an order's cards."""
        answer = {"returned": dict(returned), "kept_out": dict(kept_out), "decided_at": now}
        with self.transaction() as db:
            upsert(db, restocks, {"account": self.account, "order_id": order_id, **answer})

    def _naming_cards(self, *columns: str) -> sa.Select[Any]:
        return self._select(commands, *columns).where(commands.c.restock.is_not(None))

    def _with_unbooked(self, *conditions: sa.ColumnElement[bool]) -> list[Hold]:
        query = self._select(adjustments, "order_id", "sku").where(adjustments.c.booked_at.is_(None), *conditions)
        sales = set(map(tuple, self._rows(query)))
        found = self.of_orders(sorted({order_id for order_id, _ in sales}))
        of_those_orders = chain.from_iterable(found.values())
        return [hold for hold in of_those_orders if (hold.order_id, hold.sku) in sales]

    def _holds(self, *conditions: sa.ColumnElement[bool]) -> list[Hold]:
        return list(_grouped(self._rows(_HOLDS.where(*conditions))))


def _statement(command: Any) -> Statement:
    stated: Restock = command.restock
    named = stated["lines"] or {}
    opposite = stated.get("opposite", {})
    return Statement(
        by="cancel" if command.effect == "cancelled" else "refund",
        said_at=command.updated_at,
        returned=named if stated["restock"] else opposite,
        kept_out=opposite if stated["restock"] else named,
        all_return=None if named or opposite else stated["restock"],
        cents=command.amount_cents or 0,
        effective=command.state == "succeeded",
        order_seen=command.order_seen,
    )


def _by_sku(skus: Iterable[str], units: Iterable[int]) -> dict[str, int]:
    """The sum of each SKU's units. SQLite would sort the rows for a GROUP BY, which takes longer."""
    totals: dict[str, int] = {}
    for sku, count in zip(skus, units, strict=True):
        totals[sku] = totals.get(sku, 0) + count
    return totals


def _grouped(rows: Iterable[Sequence[Any]]) -> Iterable[Hold]:
    """The holds in these rows of `_HOLDS`. A row has a hold's columns, and then those of one of its adjustments."""
    width = len(_HOLD_COLUMNS)
    for columns, its_rows in groupby(rows, key=lambda row: row[:width]):
        fields: Any = (*columns, tuple(Adjustment(*row[width:]) for row in its_rows))
        yield Hold(*fields)
