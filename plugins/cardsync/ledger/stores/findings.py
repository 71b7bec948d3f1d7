"""Findings, which need a person, and the record of what people have decided."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from cardsync.ledger.statements import upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import decisions, findings


class Kind(StrEnum):
    OVERSOLD = "oversold"
    MAYBE_OVERSOLD = "maybe_oversold"
    UNKNOWN_SKU = "unknown_sku"
    UNMATCHED_SALE = "unmatched_sale"
    PRICE_MISMATCH = "price_mismatch"
    UNSHIPPED = "unshipped"
    NOT_BOOKED = "not_booked"
    NOT_IMPORTED = "not_imported"
    ALREADY_OPEN = "already_open"
    RESTOCK_UNDECIDED = "restock_undecided"
    RESERVE_REFUSED = "reserve_refused"
    RESERVED_LATE = "reserved_late"
    PRODUCT_REMADE = "product_remade"
    NEVER_IN_STOCK = "never_in_stock"
    UNKNOWN_STATUS = "unknown_status"
    SKU_CHANGED = "sku_changed"
    PRICE_DROP = "price_drop"
    PRICE_FILE = "price_file"
    WRITE_REJECTED = "write_rejected"
    MALFORMED_LISTING = "malformed_listing"
    LEFT_ALONE = "left_alone"
    STALE_EXPORT = "stale_export"
    RETIRED_API = "retired_api"
    MISSING_SCOPE = "missing_scope"
    NOT_PRUNED = "not_pruned"
    REMOVED_ACCOUNT = "removed_account"
    MASS_CHANGE = "mass_change"
    FOREIGN_REFUND = "foreign_refund"
    COMMAND_NOT_SHOWN = "command_not_shown"
    MALFORMED_ORDER = "malformed_order"
    MISSING_IN_STORE = "missing_in_store"
    MISSING_AT_VENDOR = "missing_at_vendor"
    AMOUNT_DIFFERS = "amount_differs"
    STATUS_DIFFERS = "status_differs"
    UNREADABLE_RECORD = "unreadable_record"


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    """An order id, or else the command, file or row that it is about."""
    detail: str
    sku: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return str(self.kind), self.subject, self.sku


OPEN = findings.c.closed_at.is_(None)
NEEDS_A_PERSON = OPEN & findings.c.dismissed_at.is_(None)

_KEY = ("kind", "subject", "sku")
# Built once, since every page of orders asks.
_OPEN_OF_KINDS = sa.select(*findings.c[(*_KEY, "detail")]).where(
    OPEN,
    findings.c.account == sa.bindparam("account"),
    findings.c.kind.in_(sa.bindparam("kinds", expanding=True)),
)


class FindingStore(Store):
    def current(self, *kinds: str) -> list[Finding]:
        """The open findings of these kinds, dismissed or not."""
        with self.ledger.read() as db:
            rows = db.execute(_OPEN_OF_KINDS, {"account": self.account, "kinds": list(map(str, kinds))})
            return [Finding(kind, subject, detail, sku) for kind, subject, sku, detail in rows]

    def waiting(self, *kinds: Kind) -> list[Finding]:
        """The open findings of these kinds that nobody has dismissed."""
        return self._where(NEEDS_A_PERSON, findings.c.kind.in_(kinds))

    def dismissed(self, kind: Kind) -> list[Finding]:
        return self._where(OPEN, ~NEEDS_A_PERSON, findings.c.kind == kind)

    def count_waiting(self) -> dict[str, int]:
        by_kind = self._select(findings, "kind").add_columns(sa.func.count()).group_by(findings.c.kind)
        return dict(self._rows(by_kind.where(NEEDS_A_PERSON).order_by(findings.c.kind)))

    def replace(self, kinds: Collection[Kind], found: Iterable[Finding], now: datetime) -> None:
        """Make `found` the open findings of these kinds."""
        found = list(found)
        keys = {finding.key for finding in found}
        with self._write():
            self.close([finding for finding in self.current(*kinds) if finding.key not in keys], now)
            self.open(found, now)

    def open(self, found: Collection[Finding], now: datetime) -> list[Finding]:
        """Open these findings, and return those that are news.

        One that is open already keeps its age, and stays dismissed unless its text changed.
        """
        fresh = {"account": self.account, "opened_at": now, "closed_at": None, "dismissed_at": None}
        with self._write() as db:
            kinds = {finding.kind for finding in found}
            known = set(self.current(*kinds))
            rows = {}
            for finding in found:
                if finding not in known:
                    rows[finding.key] = fresh | vars(finding) | {"kind": str(finding.kind)}
            if rows:
                revision = self._next_revision()
                upsert(db, findings, *(row | {"revision": revision} for row in rows.values()))
        return [each for each in found if each.key in rows]

    def close(self, gone: Collection[Finding], now: datetime) -> None:
        if gone:
            matching = [findings.c[name] == sa.bindparam(f"its_{name}") for name in _KEY]
            keys = [{"its_kind": str(each.kind), "its_subject": each.subject, "its_sku": each.sku} for each in gone]
            with self._write() as db:
                closing = self._update(findings).where(OPEN, *matching)
                db.execute(closing.values(closed_at=now, revision=self._next_revision()), keys)

    def dismiss(self, kind: str, subject: str, sku: str, now: datetime) -> bool:
        """Return whether the finding was still waiting for a person."""
        finding = self._update(findings).filter_by(kind=kind, subject=subject, sku=sku).where(NEEDS_A_PERSON)
        with self._write():
            return bool(self._change(finding.values(dismissed_at=now, revision=self._next_revision())))

    def _next_revision(self) -> int:
        latest = self._select(findings).with_only_columns(sa.func.coalesce(sa.func.max(findings.c.revision), 0))
        return int(self._values(latest)[0]) + 1

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Finding]:
        query = self._select(findings, *_KEY, "detail").where(*conditions)
        return self._all(Finding, query.order_by(findings.c.opened_at, *findings.c[_KEY]))


class DecisionStore(Store):
    @contextmanager
    def recording(self, decision: str, subject: str, person: str, now: datetime) -> Iterator[None]:
        """A transaction that commits a decision's effects together with the record of who made it."""
        with self._write():
            yield
            self.record(decision, subject, person, now)

    def record(self, decision: str, subject: str, person: str, now: datetime) -> None:
        made = {"decision": decision, "subject": subject, "decided_by": person, "decided_at": now}
        self._change(decisions.insert().values(account=self.account, **made))
