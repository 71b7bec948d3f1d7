"""Brings a snapshot of a Shopify shop up to the present, by reading only the variants that may have changed."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.ledger.columns import Span
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.shopify.variants import StockReader
from cardsync.stock.holds import held_units
from cardsync.stock.mass_changes import review_mass_change
from cardsync.stock.remakes import take_off_again
from cardsync.stock.shopify_reads import bulk_read_is_under_way, read_variants, written_back_since
from cardsync.stock.shopify_shelf import ids_of, with_twins
from cardsync.stock.snapshots import Overtaken, store_shelf, stored_shelf
from cardsync.stock.tracking import selling_accounts
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.vendors.client import Client


def patch_snapshot(
    job: Job[Client], reader: StockReader, base: Snapshot, changed: Collection[str], checked_to: datetime | None
) -> Snapshot:
    """Read what has changed, store the result, and return the newest snapshot. With no news, that is still `base`.

    It raises Overtaken if `base` isn't the newest, and FileLost if its files are gone.

    :param changed: Ids of variants and products, or SKUs.
    :param checked_to: The time on Shopify's clock before which no other change is missing from `base`.
    """
    return _patch(job, reader, base, base, changed, checked_to)


def revive_snapshot(job: Job[Client], reader: StockReader, lost: Snapshot) -> Snapshot | None:
    """Put the last snapshot that was kept whole in the place of the newest, whose files are gone. None if it can't.

    A restored ledger names a snapshot that has been thinned since. Sales can be patched into the older one at once,
    where a bulk read takes minutes. Its `checked_to` says how much it lacks.
    """
    file = job.stores.snapshot_files.last_kept(job.inventory.name)
    if file is None:
        return None
    kept = job.stores.snapshots.get(file.snapshot_id)
    if kept.origin != lost.origin:
        return None
    try:
        return _patch(job, reader, kept, lost, (), kept.checked_to)
    except FileLost:
        return None


def _patch(
    job: Job[Client],
    reader: StockReader,
    base: Snapshot,
    follows: Snapshot,
    changed: Collection[str],
    checked_to: datetime | None,
) -> Snapshot:
    correct_future_dates(job)
    started_at = job.clock.now()
    newest = job.stores.snapshots.latest(job.inventory.accounts, only_accepted=False)
    if newest is None or newest != follows:
        raise Overtaken("The stock was stored anew before this read of it began.")
    shelf = stored_shelf(job, base)
    # The new snapshot's time may release these holds, so their rows are read even if the search is behind.
    sold = _being_written_back(job)
    sold |= {hold.sku for hold in written_back_since(job, base.first_seen_at)}
    sold |= booked_between(job, base, started_at)
    ids = with_twins(shelf.variants, {*shelf.variants_of(changed), *ids_of(shelf.variants, sold)})
    read = read_variants(job, reader, ids, shelf.variants, started_at)
    # A bulk read may have seen a count that has since gone back to what it was, so it must learn of this read.
    must_be_stored = sold or bulk_read_is_under_way(job) or base.was_dated_back or base != follows
    if not must_be_stored and shelf.agrees_with(read, ids):
        return base
    patched = replace(shelf.patched(read, ids), checked_to=checked_to)
    if job.inventory.writes_back:
        maybe_remade = sold | shelf.skus_with_a_new_variant(read)
        # A plain sale at the counter has no need to wait for this.
        if maybe_remade:
            take_off_again(job, patched, shelf, maybe_remade)
    snapshot = store_shelf(job, patched, follows, keep=timedelta(0))
    review_mass_change(job, snapshot)
    return snapshot


def booked_between(job: Job[Client], base: Snapshot, moment: datetime) -> set[str]:
    """The SKUs with a sale that was booked after `base` and before that moment. Only a newer snapshot ends its hold."""
    holds = job.stores.stock.open_since(selling_accounts(job), base.first_seen_at, waiting=False)
    return {hold.sku for hold in holds if held_units(hold, base.made) != held_units(hold, Span.at(moment))}


def _being_written_back(job: Job[Client]) -> set[str]:
    """The SKUs with an unbooked write-back. If Shopify has acknowledged one, its booking will be dated back to then."""
    skus: set[str] = set()
    for name in selling_accounts(job):
        skus.update(hold.sku for hold in Stores(job.ledger, name).stock.being_written_back())
    return skus
