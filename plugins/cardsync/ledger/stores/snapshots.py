"""Snapshots of an inventory, their files, and the reads of Shopify that are under way."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from enum import StrEnum
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa

from cardsync.errors import CardsyncError
from cardsync.ledger.columns import Span
from cardsync.ledger.statements import upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import baselines, bulk_reads, exports, snapshot_files, snapshots

INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Snapshot:
    snapshot_id: str
    inventory: str
    account: str
    """The account whose run read it."""
    path: str
    """Snapshots with the same rows share a file."""
    origin: str
    format: str
    currency: str | None
    rejected_path: str | None
    taken_at: datetime
    """When the source says that the inventory was true."""
    first_seen_at: datetime
    """The time that the same bytes had when they first came. Of several exports, the oldest."""
    read_at: datetime
    row_count: int
    in_stock: int
    rejected: int
    cut_short: bool
    accepted: bool = False
    """A plan of it has passed the guard, so it counts as evidence of what was in stock."""
    thinned_at: datetime | None = None
    """Its files are gone, or about to go."""
    unusable: str | None = None
    """Why its prices aren't the source's, so that nothing may be planned from it. Its counts are still true."""
    read_whole_at: datetime | None = None
    """For Shopify: when the bulk read began that it is, or was patched from."""
    checked_to: datetime | None = None
    """For Shopify: it shows every change that was made before this time on Shopify's clock."""
    source_times: tuple[Span, ...] = ()
    """For exports: when each source that supplies quantities was made."""

    @property
    def made(self) -> Span:
        """When its counts were made.

        Every count shows what the till had booked before the earliest time, and none shows what it was told after the
        latest. A read of Shopify takes a while, and may or may not show a write-back that was sent meanwhile.
        """
        if self.read_whole_at:
            return Span(self.first_seen_at, self.read_at)
        spans = self.source_times or [Span.at(self.first_seen_at)]
        return Span(min(span.earliest for span in spans), max(span.latest for span in spans))

    @property
    def was_dated_back(self) -> bool:
        """It is a live read that a wrong clock dated, so nothing tells which of the till's bookings it shows."""
        return self.read_whole_at is not None and self.first_seen_at != self.taken_at

    def is_the_same_export(self, other: "Snapshot") -> bool:
        return bool(self.source_times) and (self.path, self.source_times) == (other.path, other.source_times)

    @property
    def rejected_csv(self) -> str | None:
        return self.rejected_path and self.rejected_path.replace(".parquet", ".csv")

    @property
    def variants_path(self) -> str:
        """Each SKU's variants, which only a live read of Shopify stores."""
        return beside(self.path, "variants.parquet")


SNAPSHOTS = sa.select(*(snapshots.c[field.name] for field in fields(Snapshot)))


@lru_cache(maxsize=1000)
def _newest_of_each(accounts: tuple[str, ...], accepted: bool, is_bounded: bool, has_files: bool) -> sa.Select[Any]:
    """The index finds one account's newest at once. For several together, all their snapshots would be sorted."""
    ids = sa.select(snapshots.c.snapshot_id).order_by(snapshots.c.taken_at.desc(), snapshots.c.read_at.desc())
    if accepted:
        ids = ids.where(snapshots.c.accepted)
    if is_bounded:
        ids = ids.where(snapshots.c.taken_at <= sa.bindparam("before"))
    if has_files:
        ids = ids.where(snapshots.c.thinned_at.is_(None))
    first = ids.limit(1).correlate(None)
    newest = [first.where(snapshots.c.account == account).scalar_subquery() for account in accounts]
    return SNAPSHOTS.where(snapshots.c.snapshot_id.in_(newest))


def beside(path: str, ending: str) -> str:
    """The name of a file that belongs with a snapshot's rows."""
    return path.removesuffix("parquet") + ending


class FileState(StrEnum):
    NEW = "new"
    KEPT = "kept"
    """It stays whole for `storage.keep_days`."""
    RECORDED = "recorded"
    """Its changes are recorded, so it may go once no run needs it."""
    THINNED = "thinned"
    """No run needs it. It stays until `keep_until`, for a reader that has just looked it up."""
    DELETED = "deleted"


@dataclass(frozen=True)
class SnapshotFile:
    path: str
    account: str
    inventory: str
    taken_at: datetime
    """The time of the first snapshot that had these rows."""
    stored_at: datetime
    keep_until: datetime
    usable_until: datetime
    """After this, every snapshot of these rows is too old to be sent."""
    state: str = FileState.NEW
    number: int | None = None
    """Its place in the order in which the inventory's changes were recorded."""

    @property
    def snapshot_id(self) -> str:
        return PurePosixPath(self.path).stem


class SnapshotStore(Store):
    """Where a method takes `accounts`, they are all the accounts of one inventory."""

    def add(self, snapshot: Snapshot) -> None:
        self._change(snapshots.insert().values(asdict(snapshot)))

    def get(self, snapshot_id: str) -> Snapshot:
        if snapshot := self._first(Snapshot, SNAPSHOTS.filter_by(snapshot_id=snapshot_id)):
            return snapshot
        raise CardsyncError(f"The snapshot {snapshot_id} is no longer in the ledger. Start a new run.")

    def accept(self, snapshot_id: str) -> None:
        self._change(snapshots.update().filter_by(snapshot_id=snapshot_id).values(accepted=True))

    def latest(
        self,
        accounts: Collection[str],
        *,
        only_accepted: bool = True,
        before: datetime | None = None,
        thinned: bool = False,
    ) -> Snapshot | None:
        """The newest snapshot that passed the guard or, without `only_accepted`, the newest of all.

        With `before`, one whose files were thinned counts only if `thinned` says so.
        """
        needs_its_files = before is not None and not thinned
        query = _newest_of_each(tuple(accounts), only_accepted, before is not None, needs_its_files)
        with self.ledger.read() as db:
            found = [Snapshot(**row) for row in db.execute(query, {"before": before}).mappings()]
        return max(found, key=lambda each: (each.taken_at, each.read_at), default=None)

    def first_after(self, accounts: Collection[str], moment: datetime) -> Snapshot | None:
        query = SNAPSHOTS.where(snapshots.c.account.in_(accounts), snapshots.c.taken_at > moment)
        return self._first(Snapshot, query.order_by(*snapshots.c["taken_at", "read_at"]))

    def date_back(self, accounts: Collection[str], moment: datetime) -> None:
        """Date the snapshots that claim to be newer than this moment just before it, in the order that they had.

        Their true time is unknown, so they end only the holds that the snapshot before them did.
        """
        query = SNAPSHOTS.where(snapshots.c.account.in_(accounts), snapshots.c.taken_at > moment)
        misdated = self._all(Snapshot, query.order_by(snapshots.c.taken_at.desc(), snapshots.c.read_at.desc()))
        if not misdated:
            return
        before = self.latest(accounts, only_accepted=False, before=moment, thinned=True)
        first_seen_at = before.first_seen_at if before else moment - timedelta(days=1)
        with self._write():
            for snapshot in misdated:
                moment -= INSTANT
                times = {"taken_at": moment, "read_at": moment, "first_seen_at": min(first_seen_at, moment)}
                if snapshot.read_whole_at:
                    times["read_whole_at"] = min(snapshot.read_whole_at, moment)
                self._change(snapshots.update().filter_by(snapshot_id=snapshot.snapshot_id).values(times))

    def next_accepted_at(self, accounts: Collection[str], after: datetime) -> datetime | None:
        """The time of the first accepted snapshot that is newer than this."""
        query = sa.select(snapshots.c.taken_at).where(snapshots.c.accepted, snapshots.c.taken_at > after)
        first = query.order_by(snapshots.c.taken_at).limit(1)
        times = []
        for account in accounts:
            times += self._values(first.filter_by(account=account))
        return min(times, default=None)

    def accepted_since(self, accounts: Collection[str], since: datetime) -> list[Snapshot]:
        """The accepted snapshots, oldest first, beginning with the one that was the newest at that time."""
        query = SNAPSHOTS.where(snapshots.c.account.in_(accounts), snapshots.c.accepted)
        later = self._all(
            Snapshot, query.where(snapshots.c.taken_at > since).order_by(*snapshots.c["taken_at", "read_at"])
        )
        newest_then = self.latest(accounts, before=since, thinned=True)
        return [newest_then, *later] if newest_then else later

    def kept_since(self, accounts: Collection[str], since: datetime) -> list[Snapshot]:
        """The accepted snapshots that still have their files, oldest first, from the last one before that time."""
        query = SNAPSHOTS.where(snapshots.c.account.in_(accounts), snapshots.c.accepted)
        query = query.where(snapshots.c.thinned_at.is_(None))
        before = self.latest(accounts, before=since)
        # Snapshots that share their oldest source also share their time.
        start = before.taken_at if before else since
        query = query.where(snapshots.c.taken_at >= start)
        return self._all(Snapshot, query.order_by(*snapshots.c["taken_at", "read_at"]))

    def first_seen(self, accounts: Collection[str], digest: str, made: Span) -> Span:
        """Note that an export with these bytes came, and return the earliest times that they have had."""
        with self._write() as db:
            has_these_bytes = exports.c.account.in_(accounts) & (exports.c.digest == digest)
            earlier = db.execute(sa.select(exports.c.made_after, exports.c.first_seen_at).where(has_these_bytes))
            spans = [made, *earlier]
            first = Span(min(span[0] for span in spans), min(span[1] for span in spans))
            seen = {"made_after": first.earliest, "first_seen_at": first.latest, "last_seen_at": made.latest}
            upsert(db, exports, {"account": self.account, "digest": digest, **seen})
        return first


_IN_PLAY = (FileState.NEW, FileState.RECORDED, FileState.THINNED)
# No run sends a snapshot that is older than the one that its account sent last.
_READ_ORDER = sa.tuple_(snapshots.c.taken_at, snapshots.c.read_at)
_LAST_SENT = sa.tuple_(baselines.c.snapshot_at, baselines.c.snapshot_read_at)
_MAY_BE_SENT = (snapshot_files.c.usable_until >= sa.bindparam("now")) & (
    baselines.c.account.is_(None) | (_READ_ORDER > _LAST_SENT)
)
_WAS_SENT_LAST = _READ_ORDER == _LAST_SENT
_IS_NEEDED = (
    sa.select(snapshots.c.path)
    .outerjoin(baselines, baselines.c.account == snapshots.c.account)
    .where(snapshots.c.path == snapshot_files.c.path, _MAY_BE_SENT | _WAS_SENT_LAST)
    .exists()
)
_UNNEEDED = snapshot_files.select().where(
    snapshot_files.c.inventory == sa.bindparam("inventory"),
    snapshot_files.c.state == FileState.RECORDED.value,
    snapshot_files.c.keep_until < sa.bindparam("now"),
    ~_IS_NEEDED,
)


class SnapshotFileStore(Store):
    """The files of an inventory, whichever of its accounts stored them."""

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """A transaction under one lock for all accounts, since they share the files."""
        return self.ledger.write("(snapshot files)")

    def add(self, file: SnapshotFile) -> None:
        self._change(snapshot_files.insert().values(asdict(file)))

    def find(self, path: str) -> SnapshotFile | None:
        return self._first(SnapshotFile, snapshot_files.select().filter_by(path=path))

    def update(self, path: str, **columns: object) -> None:
        self._change(snapshot_files.update().filter_by(path=path).values(columns))

    def in_play(self, inventory: str) -> list[SnapshotFile]:
        """The files that are neither kept nor deleted yet, oldest first."""
        query = snapshot_files.select().filter_by(inventory=inventory).where(snapshot_files.c.state.in_(_IN_PLAY))
        return sorted(self._all(SnapshotFile, query), key=lambda file: (file.stored_at, file.taken_at, file.path))

    def last_recorded(self, inventory: str) -> SnapshotFile | None:
        query = snapshot_files.select().filter_by(inventory=inventory).where(snapshot_files.c.number > 0)
        return self._first(SnapshotFile, query.order_by(snapshot_files.c.number.desc()))

    def last_kept(self, inventory: str) -> SnapshotFile | None:
        query = snapshot_files.select().filter_by(inventory=inventory, state=FileState.KEPT)
        recorded = query.where(snapshot_files.c.number > 0)
        return self._first(SnapshotFile, recorded.order_by(snapshot_files.c.number.desc()))

    def has_rejected_rows(self, path: str) -> bool:
        return any(self._values(sa.select(snapshots.c.rejected_path).filter_by(path=path).limit(1)))

    def accepted_times(self, path: str) -> list[datetime]:
        """The times of the file's snapshots that passed the guard."""
        return self._values(sa.select(snapshots.c.taken_at).filter_by(path=path).where(snapshots.c.accepted))

    def unneeded(self, inventory: str, now: datetime) -> list[SnapshotFile]:
        """The recorded files that no account has sent last, and that no run can still send."""
        with self.ledger.read() as db:
            return [SnapshotFile(**row._mapping) for row in db.execute(_UNNEEDED, {"inventory": inventory, "now": now})]

    def mark_thinned(self, path: str, now: datetime, keep_until: datetime) -> None:
        with self.transaction():
            self.update(path, state=FileState.THINNED, keep_until=keep_until)
            self._change(snapshots.update().filter_by(path=path).values(thinned_at=now))


@dataclass(frozen=True)
class BulkRead:
    account: str
    run_id: str
    origin: str
    """The shop and its locations."""
    started_at: datetime
    operation_id: str | None = None


class BulkReadStore(Store):
    def find(self, run_id: str) -> BulkRead | None:
        return self._first(BulkRead, self._select(bulk_reads).filter_by(run_id=run_id))

    def any_begun_since(self, accounts: Collection[str], since: datetime) -> bool:
        is_under_way = bulk_reads.c.account.in_(accounts) & (bulk_reads.c.started_at >= since)
        return bool(self._values(sa.select(bulk_reads.c.run_id).where(is_under_way)))

    def give_up_those_after(self, accounts: Collection[str], moment: datetime) -> None:
        is_misdated = bulk_reads.c.account.in_(accounts) & (bulk_reads.c.started_at > moment)
        # There is hardly ever one, and a read doesn't wait for the ledger's writer.
        if self._values(sa.select(bulk_reads.c.run_id).where(is_misdated)):
            self._change(bulk_reads.delete().where(is_misdated))

    def save(self, read: BulkRead) -> None:
        with self._write() as db:
            upsert(db, bulk_reads, asdict(read))

    def end(self, run_id: str, abandoned_before: datetime) -> None:
        over = (bulk_reads.c.run_id == run_id) | (bulk_reads.c.started_at < abandoned_before)
        self._change(self._delete(bulk_reads).where(over))
