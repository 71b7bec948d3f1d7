"""What the marketplace's answers to a plan mean: which items need a person, and whether the run is red."""

import hashlib
from collections.abc import Collection
from datetime import timedelta

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.inventory.columns import LISTING
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listing import Unapplied, WriteStatus
from cardsync.listings.baseline import Begun
from cardsync.listings.trial import trial_size
from cardsync.stock.skus import among
from cardsync.vendors.client import Client

# Two hours short of a day, so that last night's run never counts against tonight's, also when the clocks change.
DAY = timedelta(hours=22)

# A few unknown cards are part of any night. More new failures than both of these make the run red.
_FEW = 5
_SHARE = 0.1
_NAMED = 5
_TRIED_AGAIN = "It is tried again each day, and whenever it changes. Correct its row, or leave it out with `selection`."


def judge(job: Job[Client], begun: Begun) -> str | None:
    """Keep a limit and a finding for each rejected item, and return why the run must be red, if it must."""
    failed = [item for item in begun.unapplied.values() if item.status != WriteStatus.POSTPONED]
    failed.sort(key=lambda item: item.sku)
    rejected_before = {limit.listing: limit for limit in job.stores.limits.with_cause(Cause.REJECTED)}
    if not (failed or rejected_before):
        return None
    failure = _why_red(job, begun, failed, rejected_before)

    applied = begun.rows["sku"][begun.takes_effect()]
    mended = applied[among(applied, rejected_before)].tolist()
    rejected = [item for item in failed if item.status == WriteStatus.REJECTED]
    digests = _digests(begun.rows, [item.sku for item in rejected])
    new_limits = []
    for item in rejected:
        before = rejected_before.get(item.sku)
        is_repeated = before is not None and before.subject == digests[item.sku]
        # After a red run someone fixes the cause and runs it again, so those rejections don't wait.
        pause = DAY if is_repeated and not failure else timedelta(0)
        reason = f"The marketplace rejected this listing: {item.reason} {_TRIED_AGAIN}"
        new_limits.append(Limit(Cause.REJECTED, reason, item.sku, digests[item.sku], until=job.clock.now() + pause))
    replaced = [rejected_before[name] for name in (*mended, *digests) if name in rejected_before]
    update_rejections(job, lifted=replaced, added=new_limits)
    return failure


def repeated_rejections(changes: pd.DataFrame, rejections: Collection[Limit]) -> list[Limit]:
    """Those of the limits whose write the plan has again, unchanged."""
    digests = _digests(changes, [limit.listing for limit in rejections])
    return [limit for limit in rejections if digests.get(limit.listing) == limit.subject]


def update_rejections(job: Job[Client], *, lifted: Collection[Limit], added: Collection[Limit] = ()) -> None:
    if not (lifted or added):
        return
    with job.write():
        job.stores.limits.lift(lifted)
        job.stores.limits.add(added)
        rejections = job.stores.limits.with_cause(Cause.REJECTED)
        found = [Finding(Kind.WRITE_REJECTED, each.listing, each.reason, each.listing) for each in rejections]
        job.stores.findings.replace([Kind.WRITE_REJECTED], found, job.clock.now())


def _why_red(job: Job[Client], begun: Begun, failed: list[Unapplied], rejected_before: Collection[str]) -> str | None:
    plan = begun.plan
    writes = begun.rows[among(begun.rows["sku"], [item.sku for item in failed])]
    lower = set(writes["sku"][writes["quantity"] < writes["old_quantity"]].tolist())
    reductions = [item for item in failed if item.sku in lower]
    if reductions:
        what = f"{len(reductions):,} reductions were not applied, so cards that are gone may still be for sale"
        return _failure(what, reductions)

    new = [item for item in failed if item.sku not in rejected_before]
    many_are_new = len(new) > max(_FEW, plan.writes * _SHARE)
    most_listings_failed = len(failed) * 2 > plan.listings > 0
    if many_are_new or most_listings_failed:
        return _failure(f"{len(failed):,} of {plan.writes:,} writes were not applied", new or failed)

    # An audit or a trial promises that the listings are right afterwards.
    stale = [item for item in failed if item.status == WriteStatus.STALE]
    if stale and (plan.audit or trial_size(job.account, job.stores)):
        return _failure(f"{len(stale):,} listings could not be set right", stale)
    return None


def _digests(writes: pd.DataFrame, names: Collection[str]) -> dict[str, str]:
    """For each of these listings, a text that changes when its write does."""
    if not names:
        return {}
    rows = writes.loc[among(writes["sku"], names), LISTING].fillna("").to_numpy().tolist()
    return {row[0]: hashlib.sha256(repr(row).encode()).hexdigest()[:16] for row in rows}


def _failure(what: str, items: list[Unapplied]) -> str:
    named = " ".join(f"{item.sku!r}: {item.reason}" for item in items[:_NAMED])
    more = f" And {len(items) - _NAMED:,} more, on the cardsync page." if len(items) > _NAMED else ""
    if any(item.status == WriteStatus.STALE for item in items):
        advice = "Only a newer export can replace such a change, so export the inventory again and run the sync."
    else:
        advice = "Fix the cause and run the sync again, which sends these again."
    return f"{what}; any others went through. {named}{more} {advice}"
