"""What a sync did, for its log and the page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cardsync.accounts.job import Job
from cardsync.ledger.files import Files
from cardsync.ledger.stores.listings import Plan, PlanState
from cardsync.listing import Unapplied, WriteStatus
from cardsync.listings.planner import more_listings
from cardsync.stock.skus import among
from cardsync.stock.snapshots import rejected_rows
from cardsync.vendors.client import Client

# The CSV of unreadable rows has them all.
_NAMED = 200
_ALWAYS = ("added", "changed", "removed", "stale", "rejected")
_WORDS = {"unknown": "left alone"}


@dataclass(frozen=True)
class Report:
    counts: dict[str, int]
    """`added`, `changed` and `removed` count what was applied or, in a dry run, planned."""
    headline: str
    details: list[str]
    paths: dict[str, str]
    sent: bool

    def __str__(self) -> str:
        return "\n".join([self.headline, *self.details])


@dataclass(frozen=True)
class Applied:
    added: int
    changed: int
    removed: int
    listings: int
    """How many listings the marketplace has afterwards."""


def applied(files: Files, plan: Plan, unapplied: Sequence[Unapplied]) -> Applied:
    """What the marketplace has acknowledged of a plan. The plan's own counts are only what it set out to do."""
    if plan.acknowledged >= plan.writes and not unapplied:
        return Applied(plan.added, plan.changed, plan.removed, plan.listings)
    changes = files.read_frame(str(plan.path), ["sku", "change", "quantity", "old_quantity"])
    is_unsent = changes.index >= plan.acknowledged
    missed = changes[is_unsent | among(changes["sku"], [item.sku for item in unapplied])]

    def count_missed(change: str) -> int:
        return int((missed["change"] == change).sum())

    return Applied(
        added=plan.added - count_missed("added"),
        changed=plan.changed - count_missed("changed"),
        removed=plan.removed - count_missed("removed"),
        listings=plan.listings - more_listings(missed),
    )


def report(job: Job[Client], plan_id: str) -> Report:
    first = job.stores.listings.plan(plan_id)
    snapshot = job.stores.snapshots.get(first.snapshot_id)
    sent = job.stores.listings.sent_for(first)
    counts = Counter(dict.fromkeys(["added", "changed", "removed", "stale", "rejected", "unanswered"], 0))
    details = []
    paths = {}
    listings = first.listings

    for plan in sent:
        failed = job.stores.listings.unapplied(plan.plan_id)
        done = applied(job.files, plan, failed)
        counts.update(added=done.added, changed=done.changed, removed=done.removed)
        listings = done.listings
        failed = [item for item in failed if item.status != WriteStatus.POSTPONED]
        counts.update(str(item.status) for item in failed)
        details += [
            f"{item.status.capitalize()}: {item.sku!r}: {item.reason} (X-Correlation-ID {item.correlation_id})"
            for item in failed
        ]
    dry_run = first.state == PlanState.DRY_RUN
    if dry_run:
        counts.update(added=first.added, changed=first.changed, removed=first.removed)

    plans = sent or [first]
    last = plans[-1]
    counts.update(unreadable=snapshot.rejected, held=last.held, unknown=last.unknown, listings=listings)
    details += dict.fromkeys(note for plan in plans for note in plan.notes)
    # A correction looks at a few SKUs only, and counts no unmatched rows.
    whole = next((plan for plan in reversed(plans) if plan.unmatched), None)
    if whole:
        counts.update(unmatched=whole.unmatched)
        paths["unmatched_rows"] = job.files.url(whole.unmatched_path)
    if snapshot.rejected and snapshot.thinned_at:
        details.append("The unreadable rows of this snapshot were thinned out, since newer ones were sent.")
    elif snapshot.rejected_csv:
        paths["unreadable_rows"] = job.files.url(snapshot.rejected_csv)
        for row in rejected_rows(job, snapshot).head(_NAMED).fillna({"value": ""}).itertuples():
            details.append(f"Unreadable: line {row.line}, {row.value!r}: {row.reason}")
    if last.unknown:
        details.append(f"Left alone, as they never were in the inventory: {', '.join(map(repr, last.unknown_skus))}")
    plan_path = plans[0].path
    if plan_path:
        paths["plan"] = job.files.url(plan_path)

    tally = ", ".join(
        f"{count:,} {_WORDS.get(name, name)}" for name, count in counts.items() if count or name in _ALWAYS
    )
    if sent or dry_run:
        headline = f"{'Dry run, nothing sent: ' if dry_run else ''}{tally}."
    else:
        headline = f"Nothing was sent. {first.superseded_because or first.reason}"
    return Report(dict(counts), headline, details, paths, bool(sent))
