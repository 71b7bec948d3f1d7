"""Puts a full plan before the guard, and turns what the guard doubts into limits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listings import guard
from cardsync.listings.guard import Risk, Violation
from cardsync.listings.known import are_on_sale
from cardsync.listings.limits import limit_each
from cardsync.listings.outcome import DAY
from cardsync.listings.price_cuts import is_covered_by
from cardsync.listings.target import Target
from cardsync.stock.skus import among
from cardsync.tabular.text import Flags
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class Verdict:
    violations: Sequence[Violation] = ()
    risks: Mapping[str, int] = field(default_factory=dict)
    """What it counted, by kind."""

    @property
    def reason(self) -> str:
        return " ".join(violation.message for violation in self.violations)

    @property
    def doubts(self) -> set[Risk]:
        return {risk for violation in self.violations for risk in violation.doubts}

    @property
    def believes_nothing(self) -> bool:
        return self.doubts == guard.EVERYTHING

    def stop(self, *, is_live_source: bool) -> Limit:
        """The limit that stands until a plan passes. In a live shop whose cuts are in doubt, price rises go on."""
        only_cuts = is_live_source and self.doubts == {Risk.CHEAPER}
        return Limit(Cause.CUTS_STOPPED if only_cuts else Cause.STOPPED, self.reason)

    def doubted_rows(self, target: Target | None, changes: pd.DataFrame) -> list[Limit]:
        """A limit for each reduction of a kind that is in doubt."""
        is_removal = changes["quantity"].to_numpy() == 0
        lacks_a_row = target.lacks_a_row(changes) if target else is_removal
        kinds = guard.kinds_of_reduction(changes, lacks_a_row)
        limits: list[Limit] = []
        for risk, flags in kinds.items():
            if risk in self.doubts:
                limits += limit_each(changes["sku"][flags], Cause.DOUBTED_ROW, self.reason)
        return limits


def weigh(
    target: Target, known: pd.DataFrame, asked_for: pd.DataFrame, changes: pd.DataFrame, limits: Sequence[Limit]
) -> Verdict:
    """:param asked_for: What the `changes` would be if no limit were on all listings."""
    job = target.job
    snapshot = target.snapshot
    violations = list(guard.weigh_emptiness(snapshot))
    if violations:
        return Verdict(violations)

    live = known.loc[are_on_sale(known), ["sku", "quantity", "price_cents"]]
    about_prices = _weigh_prices(job, live, changes, limits)

    # A live source is the shelf, and the shop's own web site already sells by it.
    if job.inventory.is_live:
        return Verdict(about_prices)

    # A broken rule file keeps every quantity from rising, but an export that says 1,000 of each is still broken.
    # If it were believed, it would end holds, and its copies would take the place of those that sell.
    risks = _quantity_risks(target, asked_for, limits)

    unreadable = [limit.listing for limit in limits if limit.cause == Cause.UNREADABLE_ROW]
    last = job.stores.snapshots.latest([job.name])
    evidence = guard.Evidence(
        snapshot=snapshot,
        live=len(live),
        unreadable=int(among(live["sku"], unreadable).sum()),
        earlier_risks=_earlier_risks(job),
        repeats_an_old_export=last is not None and snapshot.first_seen_at < min(last.first_seen_at, snapshot.taken_at),
    )
    about_the_export = list(guard.weigh_export(job.account.guard, asked_for, risks, evidence))
    if live.empty and last:
        with suppress(FileLost):
            before = job.snapshot_rows(last.path)
            about_the_export += guard.weigh_reopening(job.account.guard, before, target.available.rows)

    # A write that is sent again was counted the first time, and one that is held back is counted when it goes.
    if asked_for is not changes:
        risks = _quantity_risks(target, changes, limits)
    is_first_try = ~changes["dirty"].to_numpy()
    counts = {str(risk): int((flags & is_first_try).sum()) for risk, flags in risks.items()}
    return Verdict([*about_the_export, *about_prices], {risk: count for risk, count in counts.items() if count})


def _quantity_risks(target: Target, changes: pd.DataFrame, limits: Sequence[Limit]) -> dict[Risk, Flags]:
    # What a limit has taken off is none of the export's doing.
    capped = [limit.listing for limit in limits if limit.most is not None and limit.cause != Cause.UNREADABLE_ROW]
    capped += [limit.listing for limit in limits if limit.cause == Cause.OWN_ORDERS_UNREAD]
    is_the_exports = ~among(changes["sku"], capped)
    risks = guard.quantity_risks(changes, target.explained_by_orders(changes), target.lacks_a_row(changes))
    return {risk: flags & is_the_exports for risk, flags in risks.items()}


def _weigh_prices(
    job: Job[Client], live: pd.DataFrame, changes: pd.DataFrame, limits: Sequence[Limit]
) -> list[Violation]:
    listed_value = int((live["quantity"] * live["price_cents"]).sum())
    # A shop that reopens is weighed against the prices that it closed with.
    if live.empty:
        changes = changes[changes["old_price_cents"] > 0]
        changes = changes.assign(old_quantity=changes["quantity"])
        listed_value = int((changes["quantity"] * changes["old_price_cents"]).sum())

    # A cut that a person has been asked about is no news to the guard.
    asked = [limit for limit in limits if limit.cause in (Cause.STEEP_CUT, Cause.APPROVED_CUT)]
    unasked = changes[~is_covered_by(changes, asked)] if asked else changes
    return list(guard.weigh_prices(job.account.guard, unasked, listed_value))


def _earlier_risks(job: Job[Client]) -> Counter[str]:
    """What the guard has counted in the last day, so that many small losses add up."""
    risks: Counter[str] = Counter()
    for plan in job.stores.listings.with_risks_since(job.clock.now() - DAY):
        # What a person has approved is the new normal.
        if plan.allow_mass_change:
            risks.clear()
        # The rows that an interrupted plan never sent are in this one again.
        for risk, count in plan.risks.items():
            risks[risk] += count * plan.acknowledged // max(plan.writes, 1)
    return risks
