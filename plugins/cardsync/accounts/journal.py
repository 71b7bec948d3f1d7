"""What was done for a store, kept among the files, so that a ledger restored from a backup learns what it missed.

An entry is one JSON file, named after its kind and its key. A later entry of the same name replaces it.

Entries pile up for ever, so a run doesn't look through them. Each `Replayed` entry gives the journal a new mark, which
the ledger commits together with what the entry says. A ledger with another mark is behind, whether it was restored or a
worker was killed before its commit, and stock/replay.py brings it up to date.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import Self, TypeVar

import msgspec

from cardsync.errors import CardsyncError
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import Command
from cardsync.ledger.stores.import_files import ImportFile
from cardsync.ledger.stores.stock import Adjustment, BookedBy
from cardsync.ledger.stores.till_files import TillRow
from cardsync.shopify.adjust import Move

# The key of a kind of entry of which a store has only one.
_LATEST = "latest"


class DamagedEntry(CardsyncError):
    def __init__(self, url: str) -> None:
        super().__init__(
            f"{url} is damaged, so the run stopped there. Put it back from a backup. Or check by hand that what it "
            "noted is not done twice, and delete it."
        )
        self.url = url


class Entry(msgspec.Struct, frozen=True, tag_field="kind"):
    @property
    def key(self) -> str:
        return _LATEST

    def is_later_than(self, other: Self) -> bool:
        """Whether this should replace an entry of the same name from another journal."""
        return False


class LookedUp(Entry, frozen=True):
    """An entry that is read by its key before the same thing is done again."""


class Replayed(Entry, frozen=True):
    """An entry that a ledger must take up before it plans, files or writes back anything."""


class LastPush(LookedUp, frozen=True, tag="last_push"):
    """The last plan that was sent to the marketplace. It is written before the plan's first request."""

    plan_id: str
    as_of: datetime
    snapshot_at: datetime

    def is_later_than(self, other: Self) -> bool:
        return self.as_of > other.as_of


class CommandSent(LookedUp, frozen=True, tag="command_sent"):
    """A command is about to be sent. The entry can't be replayed, since it lacks the body, which may be private."""

    first_key: str
    """The idempotency key that is derived from the command's row, before any reissue."""
    sent_key: str
    generation: int
    sent_at: datetime

    @property
    def key(self) -> str:
        return self.first_key

    def is_later_than(self, other: Self) -> bool:
        return self.sent_at > other.sent_at


class Refunded(Replayed, frozen=True, tag="refunded"):
    """A refund or a cancellation has succeeded. The vendor shows neither who sent it nor what became of its cards."""

    command: Command
    """It is settled, so nothing private is left in it."""

    @property
    def key(self) -> str:
        return self.command.key


class Closure(Replayed, frozen=True, tag="closure"):
    """The account was closed, or reopened."""

    closed: bool
    at: datetime

    def is_later_than(self, other: Self) -> bool:
        return self.at > other.at


class TrialEnded(Replayed, frozen=True, tag="trial_ended"):
    size: int
    at: datetime

    def is_later_than(self, other: Self) -> bool:
        return self.at > other.at


class TillFileWritten(Replayed, frozen=True, tag="till_file_written"):
    """A copy of a till file's rows, since people move and edit the file itself."""

    path: str
    rows: tuple[TillRow, ...]

    @property
    def key(self) -> str:
        return till_file_key(self.path)


class TillFileImported(Replayed, frozen=True, tag="till_file_imported"):
    path: str
    at: datetime

    @property
    def key(self) -> str:
        return till_file_key(self.path)


class ImportFileNoted(Replayed, frozen=True, tag="import_file"):
    """A TCGplayer import file as it stands: waiting, confirmed or discarded."""

    file: ImportFile

    @property
    def key(self) -> str:
        return till_file_key(self.file.name)

    def is_later_than(self, other: Self) -> bool:
        return self.file.is_later_than(other.file)


class WriteBackPlaced(Replayed, frozen=True, tag="write_back_placed"):
    """An adjustment is about to be sent to these locations at Shopify."""

    order_id: str
    sku: str
    adjustment: Adjustment
    place: int
    """The adjustment's place among its hold's."""
    reference: str
    moves: tuple[Move, ...]
    never_existed: int = 0
    """The hold's missing cards that Shopify doesn't deduct. Once their hole is filled, no count shows them."""
    left: int | None = None
    """The SKU's count at all locations, once Shopify has the adjustment. Format 0002 didn't keep it."""

    @property
    def key(self) -> str:
        assert self.adjustment.command_id
        return write_back_key(self.adjustment.command_id)


class WriteBackBooked(Replayed, frozen=True, tag="write_back_booked"):
    """Shopify has the adjustment, or a person has said that it must never be sent."""

    write_back: str
    """The key of its `WriteBackPlaced`."""
    by: BookedBy
    at: datetime

    @property
    def key(self) -> str:
        return self.write_back


class Reserve(Replayed, frozen=True, tag="reserve"):
    """What Shopify has in `reserved` for one SKU of an order. The ledger keeps a copy of each line's latest."""

    line: str
    """A digest of the store, the order and the SKU."""
    order_id: str
    sku: str
    changed_at: datetime
    version: int = 0
    held: tuple[Move, ...] = ()
    """What Shopify has acknowledged, at each location."""
    sending: Move | None = None
    """The change that this version's command makes."""
    refused: bool = False
    """Shopify wouldn't reserve its units, so it isn't asked to again."""

    @property
    def key(self) -> str:
        return f"{self.line}-{self.version}"

    @property
    def units(self) -> int:
        return sum(move.delta for move in self.held)


class _Mark(Entry, frozen=True, tag="mark"):
    mark: str


E = TypeVar("E", bound=Entry)

_KINDS = (
    LastPush,
    CommandSent,
    Refunded,
    Closure,
    TrialEnded,
    TillFileWritten,
    TillFileImported,
    ImportFileNoted,
    WriteBackPlaced,
    WriteBackBooked,
    Reserve,
)


def till_file_key(path: str) -> str:
    return PurePosixPath(path).stem


def write_back_key(command_id: str) -> str:
    """The digest that ends the id. The SKU before it may hold characters that a file's name can't."""
    return command_id.rpartition(" ")[2]


class Journal:
    """The journal of the store that an account's state belongs to. The account must have reached its vendor."""

    def __init__(self, stores: Stores, files: Files) -> None:
        self._stores = stores
        self._files = files

    @cached_property
    def folder(self) -> str:
        return f"{self._stores.accounts.get().store_folder}/journal"

    def read(self, kind: type[E], key: str = _LATEST) -> E | None:
        """Read one entry, if it is there. Raises DamagedEntry if it can't be understood."""
        return self._read(self.folder, kind, key)

    def last_push(self) -> LastPush | None:
        try:
            return self.read(LastPush)
        except DamagedEntry:
            # Sold cards must still come off, and the next push writes the entry again.
            return None

    def keys(self, kind: type[Entry]) -> set[str]:
        """The keys of all entries of one kind. It takes longer with each year, so it is for a ledger that is behind."""
        return self._keys(self.folder, kind)

    def write(self, entry: LookedUp) -> None:
        self._write(entry)

    def record(self, entry: Replayed) -> None:
        """Add an entry about what the ledger has already, or is about to commit in the stock's transaction."""
        with self._stores.stock.transaction():
            was_behind = self.ledger_is_behind()
            # The mark goes first, so that a crash can't leave an entry that no run would look for.
            mark = self._new_mark()
            self._write(entry)
            # A person may confirm an import before any run has noticed the restore.
            if not was_behind:
                self._stores.accounts.update(journal_mark=mark)

    @contextmanager
    def recording(self, entry: Replayed) -> Iterator[None]:
        """The stock's transaction, in which the caller tells the ledger what the entry says."""
        with self._stores.stock.transaction():
            self.record(entry)
            yield

    def delete(self, kind: type[Entry], key: str) -> None:
        self._files.delete(_name(self.folder, kind, key))

    def ledger_is_behind(self) -> bool:
        """Whether the ledger may lack a `Replayed` entry. That includes one that another run has yet to commit."""
        mark = self._mark()
        return mark is None or mark != self._stores.accounts.get().journal_mark

    def mark_replayed(self) -> None:
        """Say that the ledger has every entry. Call it in the stock's transaction that took them up."""
        self._stores.accounts.update(journal_mark=self._mark() or self._new_mark())

    def take_over(self, store_folder: str) -> None:
        """Copy the journal that this store had under another address or name."""
        other = f"{store_folder}/journal"
        for kind in _KINDS:
            for key in self._keys(other, kind):
                self._copy(other, kind, key)
        # After a restore, this journal may have entries from since the store first moved.
        self._new_mark()

    def _copy(self, other: str, kind: type[Entry], key: str) -> None:
        theirs = self._read(other, kind, key)
        ours = self.read(kind, key)
        if theirs and (ours is None or theirs.is_later_than(ours)):
            self._write(theirs)

    def _mark(self) -> str | None:
        try:
            entry = self.read(_Mark)
        except DamagedEntry:
            return None
        return entry.mark if entry else None

    def _new_mark(self) -> str:
        mark = uuid.uuid4().hex
        self._write(_Mark(mark))
        return mark

    def _write(self, entry: Entry) -> None:
        self._files.write(_name(self.folder, type(entry), entry.key), msgspec.json.encode(entry))

    def _read(self, folder: str, kind: type[E], key: str) -> E | None:
        name = _name(folder, kind, key)
        try:
            return msgspec.json.decode(self._files.read(name), type=kind)
        except FileLost:
            return None
        except msgspec.DecodeError:
            raise DamagedEntry(self._files.url(name)) from None

    def _keys(self, folder: str, kind: type[Entry]) -> set[str]:
        prefix = f"{folder}/{kind.__struct_config__.tag}."
        keys = set()
        for name in self._files.names(folder):
            # A worker that was killed while it wrote has left a file with another ending.
            if name.startswith(prefix) and name.endswith(".json"):
                keys.add(name.removeprefix(prefix).removesuffix(".json"))
        return keys


def _name(folder: str, kind: type[Entry], key: str) -> str:
    return f"{folder}/{kind.__struct_config__.tag}.{key}.json"
