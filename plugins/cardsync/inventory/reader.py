"""A store's stock, from wherever it is kept, as one clean frame."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import pandas as pd

from cardsync.clock import Clock, SystemClock
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.inventory import shops
from cardsync.inventory.advice import listed
from cardsync.inventory.columns import BELOW_ZERO, COUNTED_BY
from cardsync.inventory.join import join
from cardsync.inventory.layout import known_keys, lay_out, places_of
from cardsync.inventory.merge import merge
from cardsync.inventory.parse import Parsed, parse
from cardsync.settings.inventory import InventorySource, StockSource
from cardsync.tabular.sources import Connections, File, NoFile, extract, find_files
from cardsync.tabular.table import key
from cardsync.tabular.text import from_frame, release_memory

_SYSTEM_CLOCK = SystemClock()
_AT_ONCE = nullcontext()


class NoUpload(NoFile):
    pass


@dataclass(frozen=True)
class Export:
    """A file or a query that supplies quantities."""

    origin: str
    digest: str | None
    """The SHA-256 of a file's bytes, which shows when the same export comes again."""
    taken_at: datetime
    made_after: datetime
    """Earlier than `taken_at` if its name can mean two times."""


@dataclass(frozen=True)
class OwnAge:
    """A source that is held to its own `max_age_hours`, such as a weekly file beside a daily one."""

    origin: str
    taken_at: datetime
    max_age_hours: float


@dataclass(frozen=True, eq=False)
class Inventory:
    rows: pd.DataFrame
    """The LISTING columns, `sold_out`, and the DETAILS and MARKET_PRICES that a source has. Each SKU has one row.

    What is out of stock or not on sale has quantity 0. `sold_out` is true where the only cause is that the till
    counts exactly 0: the row is on sale, and its price, condition and language are good.
    """
    rejected: pd.DataFrame
    """`line, sku, value, reason, name, quantity, may_be_listed`.

    The SKU is null where it can't be told, and is never also in `rows`. `quantity` is the SKU's whole stock, or null
    unless all of it could be read. `may_be_listed` is true where the SKU is null but the row could be a listed card.
    """
    currency: str | None
    """None when the source doesn't say."""
    taken_at: datetime
    """When the oldest source was true, apart from those `with_their_own_age`."""
    origin: str
    format: str
    """With several sources, `origin` and `format` join the names of all with ` + `."""
    cut_short: bool = False
    """A file ends in the middle of a row, so its last rows may be missing."""
    exports: tuple[Export, ...] = ()
    """Empty unless `digests` were asked for and a file has quantities. With several, `rows` has COUNTED_BY."""
    with_their_own_age: tuple[OwnAge, ...] = ()


@dataclass(frozen=True)
class _Read:
    """One file or query."""

    parsed: Parsed
    origin: str
    header: list[str]
    taken_at: datetime
    made_after: datetime
    digest: str | None
    stock_column: tuple[object, ...]
    """Equal for two sources that count the very same cells."""


def read_inventory(
    source: InventorySource,
    *,
    connections: Connections | None = None,
    clock: Clock = _SYSTEM_CLOCK,
    zone: tzinfo = UTC,
    digests: bool = False,
    turn: AbstractContextManager[object] = _AT_ONCE,
) -> Inventory:
    """Reads and joins the inventory's sources, and fails if any is unusable.

    A date in a file's name is read in `zone`.

    Reads that run side by side share a lock as `turn`. They then load their files together but parse them in turn,
    since a parse takes every core and most of the memory.
    """
    entries = source.parts
    # All are found first, so that a missing file is reported before a large one is read.
    matches = _with_distinct_origins([find_exports(entry, connections, zone) for entry in entries])
    reader = _Reader(source, connections, clock, zone, digests, turn)
    inventory = _inventory(source, [reader.newest(*found) for found in zip(entries, matches, strict=True)])
    release_memory()
    return inventory


def find_exports(source: StockSource, connections: Connections | None, zone: tzinfo) -> list[File]:
    """The source's files, the oldest first."""
    try:
        return find_files(source, connections, zone)
    except NoFile:
        if isinstance(source, InventorySource) and source.upload:
            raise NoUpload("No export has been uploaded yet. Upload one on the cardsync page.") from None
        raise


def _inventory(source: InventorySource, reads: list[_Read]) -> Inventory:
    _check_shared_settings(source, reads)

    sources = {_unique_origin(read, reads): read for read in reads}
    if len(reads) == 1:
        merged = merge(reads[0].parsed.rows)
        currency = reads[0].parsed.currency
        counted = list(sources)
    else:
        _refuse_counting_twice(reads)
        joined = join({origin: read.parsed for origin, read in sources.items()}, source.game)
        merged = merge(joined.rows, joined.origins)
        currency = joined.currency
        counted = joined.counted

    counting = {origin: sources[origin] for origin in counted}
    exports = []
    if any(read.digest for read in counting.values()):
        exports = [Export(origin, read.digest, read.taken_at, read.made_after) for origin, read in counting.items()]
    if exports:
        merged.accepted[BELOW_ZERO] = merged.below_zero
    if len(exports) > 1:
        merged.accepted[COUNTED_BY] = joined.counted_by(from_frame(merged.accepted["sku"]))

    dating_times = []
    with_their_own_age = []
    for part, (origin, read) in zip(source.parts, sources.items(), strict=True):
        if part.max_age_hours and part.max_age_hours != source.dating_max_age:
            with_their_own_age.append(OwnAge(origin, read.taken_at, part.max_age_hours))
        else:
            dating_times.append(read.taken_at)
    return Inventory(
        merged.accepted,
        merged.rejected,
        currency,
        taken_at=min(dating_times),
        origin=" + ".join(sources),
        format=" + ".join(dict.fromkeys(read.parsed.format for read in reads)),
        cut_short=any(read.parsed.cut_short for read in reads),
        exports=tuple(exports),
        with_their_own_age=tuple(with_their_own_age),
    )


@dataclass(frozen=True)
class _Reader:
    whole: InventorySource
    connections: Connections | None
    clock: Clock
    zone: tzinfo
    digests: bool
    turn: AbstractContextManager[object]

    def newest(self, entry: StockSource, files: Sequence[File]) -> _Read:
        """The entry's query, or the last of its files."""
        read = self._read(entry, files[-1] if files else None)
        if entry is not self.whole:
            _check_locations(entry.locations, [read])
        other = shops.earlier_match(files)
        if other is None or not read.parsed.has_quantities:
            return read
        try:
            before = replace(self, digests=False)._read(entry, other)
        except (CardsyncError, TemporaryError):
            # Nothing is taken from the earlier file, so it may be broken or gone.
            return read
        if shops.are_two_shops(files[-1], _counted(read), other, _counted(before)):
            raise CardsyncError(
                f"{entry.path} matches both {files[-1].path} and {other.path}, whose stock is so different that they "
                "look like two shops' exports. Only the newest match is read, so each would remove the other's "
                "listings. Give each shop a path of its own under `sources` or, if the older file is out of date, "
                "move it away."
            )
        return read

    def _read(self, entry: StockSource, file: File | None) -> _Read:
        alone = len(self.whole.sources) < 2
        known = known_keys(entry) | known_keys(self.whole)
        with extract(entry, file, known, self.connections, self.clock, digest=self.digests) as found, self.turn:
            entry = self._with_shared_settings(entry, found.table.header, alone=alone)
            layout = lay_out(found.table, entry, alone=alone)
            parsed = parse(found.table, layout, entry, found.taken_at.astimezone(self.zone).date(), alone=alone)
            digest = found.digest.result() if found.digest else None
        place = file.path.resolve() if file else (entry.connection, entry.sql)
        column = (place, entry.sheet, layout.places.get("quantity"))
        made_after = file.made_after if file else found.taken_at
        return _Read(parsed, found.origin, found.table.header, found.taken_at, made_after, digest, column)

    def _with_shared_settings(self, entry: StockSource, header: list[str], *, alone: bool) -> StockSource:
        """The entry, with the settings beside `sources` where it has none of its own."""
        whole = self.whole
        # Of several sources, a later one may name a card's game, so the usual one is filled in after the join.
        names = ("decimal_mark", "currency", "locations", *(["game"] if alone else []))
        shared = {name: getattr(entry, name) or getattr(whole, name) for name in names}
        columns = {role: name for role, name in whole.columns.items() if not name or places_of(name, header)}
        return entry.model_copy(update={**shared, "columns": columns | entry.columns})


def _counted(read: _Read) -> pd.DataFrame:
    """The quantity of each SKU, whatever is wrong with its price or its card."""
    rows = read.parsed.rows
    return merge(replace(rows, faults=[fault for fault in rows.faults if fault.about == "row"])).accepted


def _with_distinct_origins(matches: list[list[File]]) -> list[list[File]]:
    """The matches, with the folder added to the origins of newest files that have one name, as in `mall/stock.csv`."""
    names = [files[-1].origin for files in matches if files]
    distinct = []
    for files in matches:
        if files and names.count(files[-1].origin) > 1:
            *older, newest = files
            files = [*older, replace(newest, origin=f"{newest.path.parent.name}/{newest.origin}")]
        distinct.append(files)
    return distinct


def _unique_origin(read: _Read, reads: list[_Read]) -> str:
    """The read's origin, with its place in `sources` if another has the same, as two queries or two sheets do."""
    if sum(other.origin == read.origin for other in reads) == 1:
        return read.origin
    return f"{read.origin} (source {next(place for place, other in enumerate(reads, 1) if other is read)})"


def _check_shared_settings(source: InventorySource, reads: list[_Read]) -> None:
    _check_locations(source.locations, reads)
    for role, name in source.columns.items():
        if name and not any(places_of(name, read.header) for read in reads):
            headers = listed([column for read in reads for column in read.header])
            raise CardsyncError(f"`columns` maps {role} to {name!r}, but no source has it. They have {headers}.")


def _check_locations(chosen: Sequence[str], reads: list[_Read]) -> None:
    known = list(dict.fromkeys(name for read in reads for name in read.parsed.locations))
    unknown = [name for name in chosen if key(name) not in map(key, known)]
    if unknown:
        origins = " or ".join(read.origin for read in reads)
        advice = (
            f"Choose from {listed(known)}."
            if known
            else "Only Shopify's inventory export and Square's item library name locations. "
            "Add that export under `sources`, or take `locations` out."
        )
        raise CardsyncError(f"`locations` names {listed(unknown)}, which is not in {origins}. {advice}")


def _refuse_counting_twice(reads: list[_Read]) -> None:
    counted = [read for read in reads if read.parsed.has_quantities]
    for place, read in enumerate(counted):
        if any(read.stock_column == other.stock_column for other in counted[:place]):
            raise CardsyncError(
                f"Two of `sources` read {read.origin}, so its stock would count twice. Give each a path of its own."
            )
