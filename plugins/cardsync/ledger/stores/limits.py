"""Limits, which say why a listing is not simply its stock at its price. listings/limits.py has what each one does."""

from collections.abc import Collection, Iterable
from datetime import datetime
from enum import StrEnum

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict

from cardsync.ledger.statements import upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import limits

EVERY_LISTING = ""


class Cause(StrEnum):
    # These are stored, since no later run could work them out.
    CLOSED = "closed"
    ORDERS_UNREAD = "orders_unread"
    UNREADABLE_ORDER = "unreadable_order"
    MOVED = "moved"
    STOPPED = "stopped"
    CUTS_STOPPED = "cuts_stopped"
    STEEP_CUT = "steep_cut"
    APPROVED_CUT = "approved_cut"
    REJECTED = "rejected"

    # These are worked out for each plan.
    NO_STOCK = "no_stock"
    STOCK_UNREAD = "stock_unread"
    NO_RULES = "no_rules"
    OLD_SETTINGS = "old_settings"
    OWN_ORDERS_UNREAD = "own_orders_unread"
    UNREADABLE_ROW = "unreadable_row"
    DOUBTED_ROW = "doubted_row"
    UNWEIGHED_CUT = "unweighed_cut"
    TRIAL = "trial"


class Limit(msgspec.Struct, frozen=True, gc=False):
    cause: str
    reason: str
    """Whole sentences, for a person."""
    listing: str = EVERY_LISTING
    subject: str = ""
    """What it is about, where a listing can have several of one cause: an order, an account or a write."""
    most: int | None = None
    """The highest quantity that may be offered."""
    price_cents: int | None = None
    """The price that waits for approval, or has it."""
    until: datetime | None = None

    @property
    def is_for_all(self) -> bool:
        return self.listing == EVERY_LISTING

    def is_in_force(self, now: datetime) -> bool:
        return self.until is None or now < self.until


_FIELDS = Limit.__struct_fields__
_KEY = ("cause", "listing", "subject")
_OF_ACCOUNTS = (
    sa.select(limits.c.account, *limits.c[_FIELDS])
    .where(limits.c.account.in_(sa.bindparam("accounts", expanding=True)))
    .order_by(limits.c.account, *limits.c[_KEY])
)


class LimitStore(Store):
    def of_accounts(self, accounts: Collection[str]) -> dict[str, list[Limit]]:
        """Each account's limits, including those that have lapsed."""
        found: dict[str, list[Limit]] = {account: [] for account in accounts}
        with self.ledger.read() as db:
            for account, *fields in db.execute(_OF_ACCOUNTS, {"accounts": list(accounts)}):
                found[account].append(Limit(*fields))
        return found

    def with_cause(self, *causes: Cause) -> list[Limit]:
        query = self._select(limits, *_FIELDS).where(limits.c.cause.in_(list(map(str, causes))))
        return self._all(Limit, query.order_by(*limits.c[_KEY]))

    def is_closed(self) -> bool:
        return bool(self.with_cause(Cause.CLOSED))

    def set_closed(self, is_closed: bool) -> None:
        closure = Limit(Cause.CLOSED, "The account is closed, so all of its listings stay off sale.", most=0)
        self.replace([Cause.CLOSED], [closure] if is_closed else [])

    def add(self, new: Collection[Limit]) -> None:
        """Store these limits. One with the same cause, listing and subject is replaced."""
        rows = [asdict(limit) | {"account": self.account, "cause": str(limit.cause)} for limit in new]
        if rows:
            with self._write() as db:
                upsert(db, limits, *rows)

    def lift(self, old: Iterable[Limit]) -> None:
        keys = [
            {"its_cause": str(limit.cause), "its_listing": str(limit.listing), "its_subject": str(limit.subject)}
            for limit in old
        ]
        if keys:
            matching = [limits.c[name] == sa.bindparam(f"its_{name}") for name in _KEY]
            with self._write() as db:
                db.execute(self._delete(limits).where(*matching), keys)

    def replace(self, causes: Collection[Cause], wanted: Collection[Limit]) -> None:
        """Make `wanted` the only limits with these causes."""
        stored = self.with_cause(*causes)
        if set(stored) == set(wanted):
            return
        with self._write():
            self.lift(set(stored).difference(wanted))
            self.add(wanted)
