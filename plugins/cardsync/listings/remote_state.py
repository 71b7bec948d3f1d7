"""What a plan is made against: the baseline or, in an audit, the listings that the marketplace really has."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError, RetryLater
from cardsync.inventory.columns import LISTING
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.orders import Cursor
from cardsync.listing import MalformedListing
from cardsync.listings.state import SyncState, with_sales
from cardsync.listings.unanswered import may_have_landed_since
from cardsync.stock.changes import changes_folder
from cardsync.stock.skus import among, looked_up, own_spellings
from cardsync.tabular.text import Flags
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# An audit that must wait for longer is put off, and one that was interrupted for longer starts again.
_LONGEST_PAUSE = timedelta(minutes=15)


@dataclass(frozen=True, eq=False)
class RemoteState:
    known: pd.DataFrame
    """The known listings, as listings/state.py describes them, with every sale so far allowed for."""
    is_live: bool = False
    is_new: bool = False
    """It isn't what the baseline gives, so the plan must keep a copy."""
    times_in_use: frozenset[datetime] = frozenset()
    ceilings: Mapping[str, int] = field(default_factory=dict)
    """The live quantity of each listing that has fewer than the known orders explain."""
    malformed: Sequence[MalformedListing] = ()
    problem: str | None = None
    """Why an audit was put off."""
    has_unseen: bool = False
    """An audit met a listing that the baseline doesn't have."""


def audit_is_due(job: Job[Client], state: SyncState) -> bool:
    if state.baseline is None:
        return True
    audited_at = state.baseline.audited_at
    if may_have_landed_since(job, audited_at):
        return True
    # An hour's slack keeps a weekly audit from slipping to the eighth night.
    return job.clock.now() - audited_at >= timedelta(days=job.account.listings.audit_days, hours=-1)


def load_remote_state(
    job: Job[Client], state: SyncState, sold: Mapping[str, int], stocked: "pd.Series[str]", *, audit: bool
) -> RemoteState:
    remembered, trusted = None, not state.ledger_is_behind
    if not trusted:
        log.warning("The ledger is behind what was last sent, as after a restore. Reading the live listings.")
    try:
        remembered = state.listings() if state.baseline else None
    except FileLost as error:
        log.warning("The baseline is lost, so the live listings are read instead. %s", error)
        trusted = False

    if not trusted and (catalog := job.marketplace.catalog):
        # The ledger may have forgotten the products of cards that were listed, and have left the stock since.
        for stock in _snapshots(job):
            catalog.learn(stock)
    if remembered is None or not trusted:
        remote = _audit(job, state, remembered, sold, stocked)
    else:
        remote = RemoteState(with_sales(remembered, sold))
        try:
            remote = _audit(job, state, remembered, sold, stocked) if audit else remote
        except (CardsyncError, RetryLater) as error:
            can_wait = isinstance(error, RetryLater) and error.until - job.clock.now() <= _LONGEST_PAUSE
            if can_wait or isinstance(error, LedgerUnavailable):
                raise
            log.warning("The live listings could not be read, so the audit is put off. %s", error)
            remote = replace(remote, problem=str(error))
    return _claim(job, _with_own_names(job, remote), stocked, search_snapshots=not trusted)


def _audit(
    job: Job[Client],
    state: SyncState,
    remembered: pd.DataFrame | None,
    sold: Mapping[str, int],
    stocked: "pd.Series[str]",
) -> RemoteState:
    """The live listings, with the baseline's record of which are managed and which must be sent again."""
    ours = stocked
    if remembered is not None:
        ours = pd.concat(
            [stocked, remembered["sku"][remembered["managed"].to_numpy() & ~among(remembered["sku"], stocked)]]
        )
    live, malformed = _read_live(job, state, ours)
    ceilings: dict[str, int] = {}
    if remembered is None:
        known = live[LISTING].assign(managed=False, dirty=False, unsold=live["quantity"])
    else:
        managed = remembered[remembered["managed"]]
        expected = with_sales(managed, sold)
        # Paging by offset skips a listing when an earlier one sells, so one read doesn't prove it absent.
        if (~among(expected["sku"], live["sku"]) & (expected["unsold"].to_numpy() > 0)).any():
            again, _ = _read_live(job, state, ours)
            live = pd.concat([live, again]).drop_duplicates("sku", keep="last")
        listed = live[LISTING].assign(managed=among(live["sku"], managed["sku"]))
        known = pd.concat(
            [listed, managed.loc[~among(managed["sku"], live["sku"]), LISTING].assign(quantity=0, managed=True)],
            ignore_index=True,
        )
        unsold = (
            expected.set_index("sku")["unsold"]
            .reindex(known["sku"])
            .fillna(known["quantity"].set_axis(known["sku"]))
            .to_numpy(np.int64)
        )
        unreadable = among(known["sku"], [each.sku for each in malformed if each.sku]) & known["managed"].to_numpy()
        # `sold` is net of cancellations, whose cards need not be back on this marketplace.
        ordered, _ = state.own_sales(state.baseline.stock_revision if state.baseline else 0)
        offset = ordered - Counter({sku: units for sku, units in sold.items() if units > 0})
        fewest = unsold - looked_up(known["sku"], offset, 0)
        short = (known["quantity"].to_numpy() < fewest) & ~unreadable
        ceilings = dict(zip(known["sku"][short].tolist(), known["quantity"][short].tolist(), strict=True))
        dirty = unreadable | among(known["sku"], managed["sku"][managed["dirty"]])
        # Only a write settles another account's sale, also where a trade-in has made up for it.
        dirty |= unsold < known["quantity"].to_numpy()
        known = known.assign(dirty=dirty, unsold=np.minimum(unsold, known["quantity"]))
    times = frozenset(moment.to_pydatetime() for moment in live["as_of"].dropna().drop_duplicates())
    has_unseen = remembered is None or not among(known["sku"][~known["managed"]], remembered["sku"]).all()
    return RemoteState(
        known,
        is_live=True,
        is_new=True,
        times_in_use=times,
        ceilings=ceilings,
        malformed=malformed,
        has_unseen=has_unseen,
    )


def _read_live(
    job: Job[Client], state: SyncState, stocked: "pd.Series[str]"
) -> tuple[pd.DataFrame, list[MalformedListing]]:
    """Read every listing, or raise. After a partial read, each missing listing would look like a change."""
    name, path, now = f"listings {state.version}", f"{job.name}/baselines/unfinished-audit.parquet", job.clock.now()
    pages, malformed, cursor, started_at = [], list[MalformedListing](), None, now
    if saved := job.stores.cursors.find(name):
        job.stores.cursors.delete(name)
        with suppress(FileLost):
            if saved.until and now <= saved.until + _LONGEST_PAUSE:
                pages, cursor, started_at = [job.files.read_table(path)], saved.cursor, saved.started_at
    try:
        for page in job.marketplace.live_listings(cursor):
            pages.append(page.listings)
            malformed += page.malformed
            cursor = page.cursor
    except RetryLater as wait:
        if cursor:
            job.files.write_frame(path, pa.concat_tables(pages, promote_options="permissive").to_pandas())
            job.stores.cursors.save(name, Cursor(None, wait.until, started_at, cursor))
        raise
    live = pa.concat_tables(pages, promote_options="permissive").combine_chunks().to_pandas()
    strange = live["sku"][~among(live["sku"], stocked)].tolist()
    if respelt := own_spellings(strange, stocked):
        live["sku"] = live["sku"].map(lambda sku: respelt.get(sku, sku)).astype("str")
    return live.drop_duplicates("sku", keep="last"), malformed


def _with_own_names(job: Job[Client], remote: RemoteState) -> RemoteState:
    """Rename each listing that goes by a stand-in, once a row has been matched to its product."""
    known, catalog = remote.known, job.marketplace.catalog
    names = catalog.listings_of(known["sku"][~known["managed"] | known["dirty"]].tolist()) if catalog else {}
    if not names:
        return remote
    matched = among(known["sku"], names)
    renamed = known[matched].assign(sku=lambda rows: rows["sku"].map(names).astype("str"))
    # A listing that has been written under its own name is already known better than its stand-in tells.
    known = pd.concat([known[~matched], renamed]).drop_duplicates("sku", ignore_index=True)
    return replace(remote, known=known, is_new=True)


def _claim(job: Job[Client], remote: RemoteState, stocked: "pd.Series[str]", *, search_snapshots: bool) -> RemoteState:
    """Mark as managed each listing whose SKU is in the inventory, or every listing under `remove_unknown`."""
    managed = remote.known["managed"].to_numpy().copy()
    others = remote.known["sku"][~managed]
    claimed = _among_listed(job, others, stocked) | job.account.listings.remove_unknown
    if search_snapshots:
        claimed[~claimed] = _ever_stocked(job, others[~claimed])
    if not claimed.any():
        return remote
    managed[~managed] = claimed
    return replace(remote, known=remote.known.assign(managed=managed), is_new=True)


def _ever_stocked(job: Job[Client], skus: "pd.Series[str]") -> Flags:
    found = np.zeros(len(skus), dtype=bool)
    for stock in _snapshots(job, ["sku"]) if len(skus) else ():
        found |= _among_listed(job, skus, stock["sku"].dropna())
        if found.all():
            break
    return found


def _among_listed(job: Job[Client], listings: "pd.Series[str]", skus: "pd.Series[str]") -> Flags:
    """Whether each listing stands for one of these SKUs."""
    names = job.marketplace.listed_under(cast(Collection[str], skus)) if len(listings) else {}
    return among(listings, skus) | among(listings, set(names.values()))


def _snapshots(job: Job[Client], columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
    """Every row that the files still have, newest first, whether or not the ledger knows them.

    The changes have the rows of the snapshots that were thinned. Rejected rows have a SKU, but not a card's columns.
    """
    folders = {f"{job.name}/snapshots", f"{job.inventory.name}/snapshots", changes_folder(job.inventory.name)}
    names = [name for folder in folders for name in job.files.names(folder) if name.endswith(".parquet")]
    for name in sorted(names, key=lambda name: name.rpartition("/")[2], reverse=True):
        with suppress(FileLost):
            if columns or not name.endswith((".rejected.parquet", ".variants.parquet")):
                rows = job.files.read_frame(name, columns)
                yield rows.dropna(subset="quantity").drop_duplicates("sku", keep="last") if "change" in rows else rows
