"""Step 5: what a run did."""

from collections import Counter
from dataclasses import dataclass

from cardsync.accounts.job import Job
from cardsync.ledger.tables import plans, unapplied
from cardsync.listings.plan import PlanState, load_plan, plans_where
from cardsync.listings.skus import among
from cardsync.listings.snapshot import load_snapshot, rejected_rows
from cardsync.vendors.client import Client

# The CSV of unreadable rows has them all.
_NAMED = 200
_ALWAYS = ("added", "changed", "removed", "stale", "rejected")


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


def report(job: Job[Client], plan_id: str) -> Report:
    first = load_plan(job, plan_id)
    snapshot = load_snapshot(job, first.snapshot_id)
    sent = plans_where(job, plans.c.origin_id == first.origin_id, plans.c.started_at.is_not(None))
    counts = Counter(dict.fromkeys(["added", "changed", "removed", "stale", "rejected", "unanswered"], 0))
    details, paths = [], {}

    for plan in sent:
        failed = job.rows(job.select(unapplied).filter_by(plan_id=plan.plan_id).order_by(unapplied.c.sku))
        changes = job.files.read_frame(str(plan.path), ["sku", "change"]).head(plan.acknowledged)
        applied = changes["change"][~among(changes["sku"], [item.sku for item in failed])]
        counts.update({str(change): int(count) for change, count in applied.value_counts().items()})
        failed = [item for item in failed if item.status != "postponed"]
        counts.update(item.status for item in failed)
        details += [f"{item.status.capitalize()}: {item.sku!r}: {item.reason}" for item in failed]
    dry_run = first.state == PlanState.DRY_RUN
    if dry_run:
        counts.update(added=first.added, changed=first.changed, removed=first.removed)

    last = sent[-1] if sent else first
    counts.update(unreadable=snapshot.rejected, held=last.held, unknown=last.unknown, listings=last.listings)
    for row in rejected_rows(job, snapshot).head(_NAMED).itertuples():
        details.append(f"Unreadable: line {row.line}, {row.value!r}: {row.reason}")
    if last.unknown:
        details.append(f"Left alone, as they never were in the inventory: {', '.join(map(repr, last.unknown_skus))}")
    if snapshot.rejected_csv:
        paths["unreadable_rows"] = job.files.url(snapshot.rejected_csv)
    if plan_path := (sent[0] if sent else first).path:
        paths["plan"] = job.files.url(plan_path)

    tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name in _ALWAYS)
    if sent or dry_run:
        headline = f"{'Dry run, nothing sent: ' if dry_run else ''}{tally}."
    else:
        headline = f"Nothing was sent. {first.reason}"
    return Report(dict(counts), headline, details, paths, bool(sent))
