"""What a full plan is made against: the baseline or, in an audit, the listings that the marketplace really has."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.limits import Limit
from cardsync.ledger.stores.orders import Cursor
from cardsync.listing import MalformedListing
from cardsync.listings.baseline import Baseline
from cardsync.listings.claims import claim, learn_earlier_products
from cardsync.listings.known import as_known, left_there, with_live_quantities
from cardsync.listings.read_back import moved_limit
from cardsync.stock.skus import among, looked_up, own_spellings
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

_SAVED_BASELINE = re.compile(r"/\d[^/]*\.parquet$")
# An audit that must wait for longer is put off, and one that was interrupted for longer starts again.
_LONGEST_PAUSE = timedelta(minutes=15)
# No proxy or server is taken to hold a request for longer.
_LANDS_WITHIN = timedelta(minutes=15)
_NAMED = 100


@dataclass(frozen=True, eq=False)
class Listed:
    known: pd.DataFrame
    """The known listings, as known.py describes them, with every sale so far allowed for."""
    was_audited: bool = False
    """They have just been read from the marketplace."""
    is_new: bool = False
    """It isn't what the baseline gives, so the plan must keep a copy."""
    times_in_use: frozenset[datetime] = frozenset()
    moved: Sequence[Limit] = ()
    """A limit for each listing that has fewer than the known orders explain."""
    malformed: Sequence[MalformedListing] = ()
    problem: str | None = None
    """Why an audit was put off."""
    has_unseen: bool = False
    """An audit met a listing that the baseline doesn't have."""

    def notes(self) -> list[str]:
        if self.problem:
            return [f"The live listings could not be read, so the next run tries the audit again. {self.problem}"]
        if self.moved:
            names = ", ".join(limit.listing for limit in self.moved[:_NAMED])
            return [
                "These have fewer on the marketplace than the known orders explain. In case an order is still on its "
                f"way, they are not raised for ten minutes: {names}."
            ]
        return []

    def findings(self) -> list[Finding]:
        advice = "The other listings were synced. Correct or remove this one on the marketplace."
        found = []
        for each in self.malformed:
            detail = f"The listing can't be read: {each.problem}. {advice}"
            found.append(Finding(Kind.MALFORMED_LISTING, each.sku or "(no SKU)", detail, each.sku or ""))
        return found


def audit_is_due(job: Job[Client], baseline: Baseline) -> bool:
    record = baseline.record
    if record is None:
        return True
    # A write that got no answer may have landed since the last audit, on top of later ones.
    if record.unanswered_at and record.audited_at < record.unanswered_at + _LANDS_WITHIN:
        return True
    # An hour's slack keeps a weekly audit from slipping to the eighth night.
    return job.clock.now() - record.audited_at >= timedelta(days=job.account.listings.audit_days, hours=-1)


def load_listed(job: Job[Client], baseline: Baseline, stocked: "pd.Series[str]", *, audit: bool) -> Listed:
    """The listings to plan against. Where the baseline can't be trusted, it audits whether asked to or not."""
    remembered = None
    is_trusted = not baseline.ledger_is_behind
    if not is_trusted:
        log.warning("The ledger is behind what was last sent, as after a restore. Reading the live listings.")
    try:
        remembered = baseline.listings() if baseline.exists else None
    except FileLost as error:
        log.warning("The baseline is lost, so the live listings are read instead. %s", error)
        is_trusted = False

    if not is_trusted:
        learn_earlier_products(job)
    if remembered is None or not is_trusted:
        listed = _audit(job, baseline, remembered, stocked)
    elif audit:
        listed = _audit_if_possible(job, baseline, remembered, stocked)
    else:
        listed = Listed(remembered)

    if not is_trusted:
        listed = replace(listed, known=_with_sold_out_listings(job, listed.known))
    known = claim(job, listed.known, stocked, search_snapshots=not is_trusted)
    return replace(listed, known=known, is_new=listed.was_audited or known is not listed.known)


def _with_sold_out_listings(job: Job[Client], known: pd.DataFrame) -> pd.DataFrame:
    """Add those that the newest baseline in the storage has, whether or not the ledger knows that file.

    An audit doesn't show a card that has sold out. Without its last price, it could come back at a mistyped one.
    """
    names = [name for name in job.files.names(f"{job.name}/baselines") if _SAVED_BASELINE.search(name)]
    for name in reversed(names):
        with suppress(FileLost):
            saved = job.files.read_frame(name)
            sold_out = saved[saved["managed"].to_numpy() & ~among(saved["sku"], known["sku"])]
            return pd.concat([known, as_known(sold_out, managed=True).assign(quantity=0)], ignore_index=True)
    return known


def _audit_if_possible(
    job: Job[Client], baseline: Baseline, remembered: pd.DataFrame, stocked: "pd.Series[str]"
) -> Listed:
    try:
        return _audit(job, baseline, remembered, stocked)
    except (CardsyncError, RetryLater) as error:
        can_wait = isinstance(error, RetryLater) and error.until - job.clock.now() <= _LONGEST_PAUSE
        if can_wait or isinstance(error, LedgerUnavailable):
            raise
        log.warning("The live listings could not be read, so the audit is put off. %s", error)
        return Listed(remembered, problem=str(error))


def _audit(job: Job[Client], baseline: Baseline, remembered: pd.DataFrame | None, stocked: "pd.Series[str]") -> Listed:
    """The live listings, with the baseline's record of which are managed and which must be sent again."""
    if remembered is None:
        live, malformed = _read_live(job, baseline, stocked)
        # A restored ledger's file may be gone. If the export is broken too, only the orders take a sold card off.
        known = baseline.with_sales_elsewhere(as_known(live, managed=False))
        return Listed(known, was_audited=True, times_in_use=_times_in(live), malformed=malformed, has_unseen=True)

    ours = remembered[remembered["managed"]]
    expected = left_there(ours)
    own_skus = pd.concat([stocked, ours["sku"][~among(ours["sku"], stocked)]])
    live, malformed = _read_live(job, baseline, own_skus)
    # Paging by offset skips a listing when an earlier one sells, so one read doesn't prove it absent.
    if (~among(ours["sku"], live["sku"]) & (expected > 0)).any():
        again, _ = _read_live(job, baseline, own_skus)
        live = pd.concat([live, again]).drop_duplicates("sku", keep="last")

    is_ours = among(live["sku"], ours["sku"])
    found = _as_found(ours, live[is_ours])
    is_unreadable = among(found["sku"], [each.sku for each in malformed if each.sku])
    found = found.assign(dirty=found["dirty"].to_numpy() | is_unreadable)

    # A card may have just sold there, and its order hasn't shown yet.
    short = found[(found["quantity"].to_numpy() < expected) & ~is_unreadable]
    short = _without_own_reductions(job, baseline, short)
    now = job.clock.now()
    moved = [moved_limit(name, quantity, now) for name, quantity in short[["sku", "quantity"]].itertuples(index=False)]

    others = as_known(live[~is_ours], managed=False)
    return Listed(
        pd.concat([found, others], ignore_index=True),
        was_audited=True,
        times_in_use=_times_in(live),
        moved=moved,
        malformed=malformed,
        has_unseen=not among(others["sku"], remembered["sku"]).all(),
    )


def _without_own_reductions(job: Job[Client], baseline: Baseline, short: pd.DataFrame) -> pd.DataFrame:
    """An audit takes minutes, and the watcher takes the counter's sales off meanwhile. No order is coming for those."""
    current = Baseline(job)
    if current.version == baseline.version:
        return short
    known = current.listings(short["sku"].tolist())
    expected = dict(zip(known["sku"].tolist(), left_there(known).tolist(), strict=True))
    return short[short["quantity"].to_numpy() < looked_up(short["sku"], expected, 0)]


def _as_found(ours: pd.DataFrame, live: pd.DataFrame) -> pd.DataFrame:
    """Our listings in their own order, each as the marketplace has it. One that it lacks has the quantity 0."""
    absent = ours[~among(ours["sku"], live["sku"])].assign(quantity=0)
    shown = pd.concat([as_known(live, managed=True), absent]).set_index("sku").reindex(ours["sku"]).reset_index()
    counted = with_live_quantities(ours, shown["quantity"].to_numpy())
    # What is missing here may have gone days ago, as before a restore. If it were taken for a sale whose order is
    # still to come, the next order would take nothing off. So an order that is on its way comes off twice, until the
    # listing may rise.
    return shown.assign(dirty=ours["dirty"].to_numpy(), sold=counted["sold"].to_numpy(), sold_here=0)


def _times_in(live: pd.DataFrame) -> frozenset[datetime]:
    return frozenset(moment.to_pydatetime() for moment in live["as_of"].dropna().drop_duplicates())


def _read_live(
    job: Job[Client], baseline: Baseline, own_skus: "pd.Series[str]"
) -> tuple[pd.DataFrame, list[MalformedListing]]:
    """Read every listing, or raise. After a partial read, each missing listing would look like a change."""
    name = f"listings {baseline.version}"
    path = f"{job.name}/baselines/unfinished-audit.parquet"
    pages: list[pa.Table] = []
    malformed: list[MalformedListing] = []
    cursor = None
    started_at = job.clock.now()

    if saved := job.stores.cursors.find(name):
        job.stores.cursors.delete(name)
        with suppress(FileLost):
            if saved.until and started_at <= saved.until + _LONGEST_PAUSE:
                pages.append(job.files.read_table(path))
                cursor = saved.cursor
                started_at = saved.started_at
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
    strange = live["sku"][~among(live["sku"], own_skus)].tolist()
    if respelt := own_spellings(strange, own_skus):
        live["sku"] = live["sku"].map(lambda sku: respelt.get(sku, sku)).astype("str")
    return live.drop_duplicates("sku", keep="last"), malformed
