"""What the inventory said about a few SKUs before they sold.

That is read from the snapshot of the time. Before a snapshot is thinned, it is noted on the holds of the sales instead.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.inventory.columns import CARD
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.stores.stock import Hold
from cardsync.stock.changes import all_rows
from cardsync.stock.holds import FAR_FUTURE, sold_at
from cardsync.stock.skus import among, own_spellings
from cardsync.tabular.text import TEXT
from cardsync.vendors.client import Client

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
# Long enough for a broken export to have been noticed.
_LOOK_BACK = timedelta(days=3)


class _Span(NamedTuple):
    """The time during which a snapshot was the newest."""

    start: datetime
    end: datetime
    snapshot: Snapshot | None


class _CardBefore(msgspec.Struct, frozen=True):
    """What `Hold.card_before` has, as JSON."""

    card: tuple[str, ...]
    """The values of the CARD columns."""
    skus: list[str]
    """Every SKU that was this card. None of them is a new name for the one that sold."""


class StockHistory:
    """Looks a few SKUs up in the accepted snapshots, and reads each at most once."""

    def __init__(self, job: Job[Client], skus: Collection[str]) -> None:
        self._job = job
        self._skus = pa.array(list(skus), TEXT)
        self._kept_before: dict[str, Snapshot | None] = {}
        self._read: dict[str, dict[str, int | None] | None] = {}
        self._spans: list[_Span] = []
        self._games = cache(self._read_games)

    def count_before(self, hold: Hold) -> int | None:
        """The SKU's quantity before the sale. It is None if the SKU had no readable row, or if nothing can tell."""
        if hold.stock_before is not None:
            return hold.stock_before
        snapshot = self._newest_at(sold_at(hold))
        if snapshot is None or self.lacks(snapshot, hold.sku):
            return None
        return self.quantity(snapshot, hold.sku)

    def had_row(self, sku: str, moment: datetime) -> bool:
        """Whether the SKU may have been in the inventory then, by the last snapshot that wasn't thinned."""
        snapshot = self._kept_at(moment)
        if snapshot and snapshot.read_at > moment:
            snapshot = _last_read_before(self._job, moment) or snapshot
        return snapshot is not None and not self.lacks(snapshot, sku)

    def went_with_its_game(self, sku: str, moment: datetime, newest: Snapshot) -> bool:
        """Whether the SKU was then one of many cards of a game, of which the newest snapshot has no row at all."""
        earlier = self._kept_at(moment)
        if earlier is None or self._job.inventory.is_live:
            return False
        with suppress(FileLost):
            before = self._games(earlier.path)
            counts = before.value_counts()
            large = counts.index[counts > self._job.account.guard.listings]
            left_out = set(large).difference(self._games(newest.path).unique())
            # A row that couldn't be read then may be of any game.
            return before[sku] in left_out if sku in before.index else bool(left_out)
        return False

    def quantity(self, snapshot: Snapshot, sku: str) -> int | None:
        """The SKU's quantity: 0 if it has no row, and None if the row or the whole snapshot could not be read."""
        quantities = self._quantities(snapshot)
        return None if quantities is None else quantities.get(sku, 0)

    def short_of(self, snapshot: Snapshot, units: Mapping[str, int]) -> list[str]:
        """The SKUs of which the snapshot isn't known to have that many."""
        quantities = (self._quantities(snapshot) if units else None) or {}
        return [sku for sku, wanted in units.items() if wanted > (quantities.get(sku) or 0)]

    def lacks(self, snapshot: Snapshot, sku: str) -> bool:
        quantities = self._quantities(snapshot)
        return quantities is not None and sku not in quantities

    def _read_games(self, path: str) -> "pd.Series[str]":
        return self._job.files.read_frame(path, ["sku", "game"]).set_index("sku")["game"]

    def _kept_at(self, moment: datetime) -> Snapshot | None:
        snapshot = self._newest_at(moment)
        if snapshot and snapshot.thinned_at:
            return self._last_kept(snapshot)
        return snapshot

    def _last_kept(self, thinned: Snapshot) -> Snapshot | None:
        # The file of a thinned snapshot stays for a few more minutes.
        if self._quantities(thinned) is not None:
            return thinned
        if thinned.path not in self._kept_before:
            accounts = self._job.inventory.accounts
            self._kept_before[thinned.path] = self._job.stores.snapshots.latest(accounts, before=thinned.taken_at)
        return self._kept_before[thinned.path]

    def _newest_at(self, moment: datetime) -> Snapshot | None:
        """The snapshot that was the newest at that time. The ledger is asked once for each that is found."""
        place = bisect_right(self._spans, moment, key=lambda span: span.start)
        if place and moment < self._spans[place - 1].end:
            return self._spans[place - 1].snapshot
        store = self._job.stores.snapshots
        accounts = self._job.inventory.accounts
        found = store.latest(accounts, before=moment, thinned=True)
        end = store.next_accepted_at(accounts, moment) or FAR_FUTURE
        self._spans.insert(place, _Span(found.taken_at if found else _LONG_AGO, end, found))
        return found

    def _quantities(self, snapshot: Snapshot) -> dict[str, int | None] | None:
        if snapshot.path not in self._read:
            try:
                whole = all_rows(self._job.stores, self._job.files, snapshot.path, ["sku", "quantity"])
                rows = whole.filter(pc.is_in(whole["sku"], self._skus))
                # Arrow's own `to_pylist` makes an object of its own for each cell first.
                skus = rows["sku"].to_numpy().tolist()
                quantities = rows["quantity"].to_pandas(integer_object_nulls=True).tolist()
                self._read[snapshot.path] = dict(zip(skus, quantities, strict=True))
            except FileLost:
                self._read[snapshot.path] = None
        return self._read[snapshot.path]


def note_on_holds(stores: Stores, files: Files, accounts: Collection[str], path: str) -> None:
    """Copy what a snapshot's file says of each card that sold while it was the newest. Call it before the file goes."""
    times = stores.snapshot_files.accepted_times(path)
    if not times:
        return
    end = stores.snapshots.next_accepted_at(accounts, max(times)) or FAR_FUTURE
    for account in accounts:
        stock = Stores(stores.stock.ledger, account).stock
        holds = stock.sold_between(min(times), end)
        if not holds:
            continue
        # A ledger that was restored doesn't know that the file has gone.
        with suppress(FileLost):
            rows = files.read_frame(path, ["sku", "quantity", *CARD])
            stock.save_evidence(_with_their_rows(holds, rows), "stock_before", "card_before")


def _with_their_rows(holds: Collection[Hold], rows: pd.DataFrame) -> list[Hold]:
    """Each hold whose SKU has a row, with that row's quantity and card."""
    names = rows["name"][among(rows["sku"], {hold.sku for hold in holds})]
    alike = rows[among(rows["name"], names)].fillna("")
    quantities: dict[str, int] = {}
    cards: dict[str, tuple[str, ...]] = {}
    skus_by_card = defaultdict(list)
    for sku, quantity, *card in alike.itertuples(index=False):
        quantities[sku] = int(quantity)
        cards[sku] = tuple(card)
        skus_by_card[cards[sku]].append(sku)
    noted = []
    for hold in holds:
        if hold.sku in cards:
            before = _CardBefore(cards[hold.sku], skus_by_card[cards[hold.sku]])
            card_before = msgspec.json.encode(before).decode()
            noted.append(replace(hold, stock_before=quantities[hold.sku], card_before=card_before))
    return noted


def changed_skus(job: Job[Client], stock: pd.DataFrame, holds: Collection[Hold]) -> dict[str, str]:
    """The new SKU of each held card whose SKU has left the stock, while the same card came under another."""
    skus = {hold.sku for hold in holds}
    gone = skus - set(stock["sku"][among(stock["sku"], skus)].tolist())
    if not gone:
        return {}
    changed = own_spellings(gone, stock["sku"])
    holds_of_gone = [hold for hold in holds if hold.sku in gone]
    changed |= _same_cards(_noted_rows(holds_of_gone), stock, gone - changed.keys())
    unexplained = [hold for hold in holds_of_gone if hold.card_before is None and hold.sku not in changed]
    without_a_row = {hold.sku for hold in unexplained}
    for snapshot in snapshots_near_the_sales(job.stores, job.inventory.accounts, unexplained):
        if not without_a_row:
            break
        with suppress(FileLost):
            found = set(job.files.read_frame(snapshot.path, ["sku"], without_a_row)["sku"].tolist())
            if found:
                before = all_rows(job.stores, job.files, snapshot.path, ["sku", *CARD]).to_pandas()
                changed |= _same_cards(before, stock, found)
                without_a_row -= found
    return changed


def snapshots_near_the_sales(stores: Stores, accounts: Collection[str], holds: Collection[Hold]) -> list[Snapshot]:
    """Where to look for the rows of sold cards. The export of the day may have been broken, and have lacked a row.

    Those that were read before the first sale come first, and on each side of it the nearest.
    """
    if not holds:
        return []
    first_sale_at = min(map(sold_at, holds))
    last_sale_at = max(map(sold_at, holds))
    near = stores.snapshots.kept_since(accounts, first_sale_at - _LOOK_BACK)
    for moment in (first_sale_at, last_sale_at):
        # The file of a thinned snapshot stays for a few more minutes.
        if newest_then := stores.snapshots.latest(accounts, before=moment, thinned=True):
            near.append(newest_then)
    # Beside a weekly file, every snapshot of the week has that file's time. So this goes by when each was read.
    near.sort(key=lambda each: (each.read_at > first_sale_at, abs(each.read_at - first_sale_at)))
    return list({each.path: each for each in near}.values())


def _noted_rows(holds: Collection[Hold]) -> pd.DataFrame:
    """The SKUs and cards that were noted on these holds."""
    rows = []
    for hold in holds:
        if hold.card_before:
            before = msgspec.json.decode(hold.card_before, type=_CardBefore)
            rows += [(sku, *before.card) for sku in before.skus]
    return pd.DataFrame(rows, columns=["sku", *CARD], dtype="str")


def _last_read_before(job: Job[Client], moment: datetime) -> Snapshot | None:
    """Beside a weekly file, every snapshot of the week has that file's time, also those of after the sale."""
    kept = job.stores.snapshots.kept_since(job.inventory.accounts, moment)
    read_before = [each for each in kept if each.read_at <= moment]
    return read_before[-1] if read_before else None


def _same_cards(before: pd.DataFrame, now: pd.DataFrame, gone: Collection[str]) -> dict[str, str]:
    went = before[among(before["sku"], gone)].dropna(subset="name")
    alike = now.loc[among(now["name"], went["name"]), ["sku", *CARD]]
    came = alike[~among(alike["sku"], before["sku"])]
    pairs = went.fillna("").merge(came.fillna(""), on=CARD, suffixes=("", "_now"))
    return dict(zip(pairs["sku"].tolist(), pairs["sku_now"].tolist(), strict=True))
