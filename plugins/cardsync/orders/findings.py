"""Things that need a person's eye. A finding opens when its cause appears and closes when the cause goes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from cardsync.accounts.job import Job
from cardsync.ledger.statements import upsert
from cardsync.ledger.tables import findings
from cardsync.vendors.client import Client


class Kind(StrEnum):
    OVERSOLD = "oversold"
    UNKNOWN_SKU = "unknown_sku"
    PRICE_MISMATCH = "price_mismatch"
    UNSHIPPED = "unshipped"
    NOT_BOOKED = "not_booked"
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
    kind: Kind
    subject: str
    """An order id, or else the command or row that it is about."""
    detail: str
    sku: str = ""


OPEN = findings.c.closed_at.is_(None)
NEEDS_A_PERSON = OPEN & findings.c.dismissed_at.is_(None)

_KEY = ("kind", "subject", "sku")
_OF_KINDS = sa.select(*findings.c[(*_KEY, "detail")]).where(
    OPEN,
    findings.c.account == sa.bindparam("account"),
    findings.c.kind.in_(sa.bindparam("kinds", expanding=True)),
)


def replace(job: Job[Client], kinds: Collection[Kind], found: Iterable[Finding]) -> None:
    """Make `found` the open findings of these kinds."""
    found = list(found)
    with job.write() as db:
        gone = _open(job, db, kinds).keys() - {_key(finding) for finding in found}
        _close(job, db, gone)
        open_(job, db, found)


def open_(job: Job[Client], db: sa.Connection, found: Collection[Finding]) -> None:
    """One that is already open keeps its age, and stays dismissed unless what it says has changed."""
    known = _open(job, db, {finding.kind for finding in found})
    fresh = {"account": job.name, "opened_at": job.clock.now(), "closed_at": None, "dismissed_at": None}
    rows = {
        _key(finding): {**fresh, **dict(zip(_KEY, _key(finding), strict=True)), "detail": finding.detail}
        for finding in found
        if known.get(_key(finding)) != finding.detail
    }
    upsert(db, findings, *rows.values())


def close(job: Job[Client], db: sa.Connection, kind: Kind, subjects: Collection[str]) -> None:
    _close(job, db, [key for key in _open(job, db, [kind]) if key[1] in subjects])


def waiting(job: Job[Client], kind: Kind) -> list[Finding]:
    """The open findings of a kind that nobody has dismissed."""
    query = job.select(findings, "subject", "detail", "sku").where(NEEDS_A_PERSON, findings.c.kind == kind)
    return [Finding(kind, *row) for row in job.rows(query)]


def _key(finding: Finding) -> tuple[str, ...]:
    return str(finding.kind), finding.subject, finding.sku


def _open(job: Job[Client], db: sa.Connection, kinds: Collection[Kind]) -> dict[tuple[str, ...], str]:
    rows = db.execute(_OF_KINDS, {"account": job.name, "kinds": list(map(str, kinds))})
    return {tuple(row[:-1]): row.detail for row in rows}


def _close(job: Job[Client], db: sa.Connection, keys: Collection[tuple[str, ...]]) -> None:
    if keys:
        matching = [findings.c[name] == sa.bindparam(f"its_{name}") for name in _KEY]
        closing = job.update(findings).where(*matching).values(closed_at=job.clock.now())
        db.execute(closing, [{f"its_{name}": part for name, part in zip(_KEY, key, strict=True)} for key in keys])
