"""Works out a plan from the facts and the baseline: for every listing, or for the few that news concerns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import LISTING
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.files import FileLost
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listings import price_cuts
from cardsync.listings.audit import audit_is_due, load_listed
from cardsync.listings.baseline import Baseline
from cardsync.listings.claims import claim
from cardsync.listings.drafts import Draft, Options
from cardsync.listings.facts import STOPS, Facts
from cardsync.listings.guard import is_deep_cut
from cardsync.listings.known import Sales, are_on_sale
from cardsync.listings.limits import clamp
from cardsync.listings.notices import already_open_notes, store_limits_and_findings
from cardsync.listings.outcome import repeated_rejections
from cardsync.listings.planner import plan_changes
from cardsync.listings.target import Target, games_left_out
from cardsync.listings.trial import outside_the_trial
from cardsync.listings.weighing import Verdict, weigh
from cardsync.memory import fewer_collections
from cardsync.stock.available import Available
from cardsync.stock.replay import as_if_caught_up
from cardsync.stock.skus import among
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import Match

_NO_SKUS = pd.Series([], dtype="str")


@dataclass
class Planning:
    """The making of one plan. Where the stock or the rules turn out to be unusable, `facts` gains a limit for that."""

    job: Job[Client]
    baseline: Baseline
    facts: Facts
    options: Options
    _notes: Sequence[str] = ()

    @fewer_collections()
    def everything(self, *, unhurried: bool = False) -> Draft:
        """Plan every listing, and let the guard weigh the result.

        Unless the run is dry, it stores the guard's stop, the cuts that wait, and the findings.

        :param unhurried: No sold card waits for this plan, so it may look up new cards and make an audit that is due.
        """
        job = self.job
        target, _ = self._target()
        catalog = job.marketplace.catalog if target else None
        if target and catalog:
            record = self.baseline.record
            if record is None or record.snapshot_id != target.snapshot.snapshot_id:
                is_believed = job.inventory.is_live and not self.options.dry_run
                catalog.learn(target.available.rows, accepted=is_believed)
            if unhurried:
                catalog.look_up_cards()

        wants_audit = unhurried and (self.options.full_resync or audit_is_due(job, self.baseline))
        stocked = target.available.rows["sku"] if target else _NO_SKUS
        listed = load_listed(job, self.baseline, stocked, audit=wants_audit)
        self.facts = self.facts.plus(listed.moved)
        # Each snapshot is judged afresh.
        stops = self.facts.with_cause(*STOPS)
        if target:
            self.facts = self.facts.less(stops)

        target, match = self._match(target, listed.known)
        missing_games = self._missing_games(target, listed.known)
        limits = self._limits(target, listed.known, match, missing_games, in_full=True)
        changes = plan_changes(listed.known, match.listings, limits)

        # The watcher never stops a live shop's trade, since it sends no deep cut. It does end a stop that is over.
        skips_the_guard = self.options.watched and job.inventory.is_live and not stops
        verdict = Verdict()
        if target and not (self.options.allow_mass_change or skips_the_guard):
            on_single_listings = [limit for limit in limits if not limit.is_for_all]
            asked_for = changes
            if on_single_listings != limits:
                asked_for = plan_changes(listed.known, match.listings, on_single_listings)
            verdict = weigh(target, listed.known, asked_for, changes, [*limits, *self.facts.limits])
        draft = Draft(self.facts, target, changes, listed, match, verdict, missing_games, notes=self._notes)
        if verdict.violations:
            draft = replace(draft, facts=self.facts.plus([verdict.stop(is_live_source=job.inventory.is_live)]))
        else:
            draft = self._without_writes_that_wait(draft, hold_cuts_for_a_full_sync=self.options.watched)
        return store_limits_and_findings(job, draft, self.options)

    def despite_the_stop(self, stopped: Draft) -> Draft:
        """Plan what may still be sent when the guard has stopped a plan: sold cards, and undoubted reductions."""
        assert stopped.target
        assert stopped.listed
        known = stopped.listed.known
        self.facts = stopped.facts
        if not self.job.inventory.is_live:
            self.facts = replace(self.facts, follows=None)

        if stopped.verdict.believes_nothing:
            self.facts = self.facts.without_stock(stopped.verdict.reason)
            target = None
        elif self.job.inventory.is_live:
            target = stopped.target
        else:
            target = replace(stopped.target, available=replace(stopped.target.available, is_doubted=True))

        target, match = self._match(target, known)
        limits = self._limits(target, known, match, stopped.missing_games, in_full=True)
        changes = plan_changes(known, match.listings, limits)
        changes = clamp(changes, stopped.verdict.doubted_rows(target, changes))
        draft = Draft(self.facts, target, changes, stopped.listed, match)
        return self._without_writes_that_wait(draft, hold_cuts_for_a_full_sync=True)

    def correction(self, skus: Collection[str], names: Collection[str]) -> Draft:
        """Plan the listings of these SKUs, these listings, and those whose holds have changed."""
        job = self.job
        target, sold = self._target()
        names = {*names, *sold.anywhere}
        if target:
            names |= target.listings_with_news({*skus, *sold.skus})

        known = self.baseline.listings(names)
        if target:
            known = claim(job, known, target.rows_of(names)["sku"])
        target, match = self._match(target, known, names)
        limits = self._limits_of_some(target, known, match)
        changes = plan_changes(known, match.listings, limits)
        draft = Draft(self.facts, target, changes, None, match, names=names)
        return self._without_writes_that_wait(draft, hold_cuts_for_a_full_sync=True)

    def every_limit(self, target: Target, known: pd.DataFrame, match: Match, changes: pd.DataFrame) -> list[Limit]:
        """The limits that a correction with these changes would meet. It stores nothing, and is for explaining."""
        cuts = price_cuts.steep_cuts(changes, self.facts.with_cause(Cause.APPROVED_CUT))
        # An export's prices are weighed by the very sync that reads them.
        if self.job.inventory.is_live:
            cuts += self._unweighed_cuts(changes)
        return [*cuts, *self._limits_of_some(target, known, match)]

    def _target(self) -> tuple[Target | None, Sales]:
        """The stock to plan from, if any, and what has been ordered since the baseline last looked."""
        job = self.job
        snapshot = self.facts.snapshot
        rows = None
        try:
            rows = job.snapshot_rows(snapshot.path) if snapshot else None
        except FileLost as error:
            if not self.baseline.exists:
                raise
            self.facts = self.facts.without_stock(str(error))

        target = None
        # In one transaction, so that the baseline and the stock allow for the same sales.
        transaction = as_if_caught_up(job) if self.options.dry_run else job.stores.stock.transaction()
        with transaction:
            sold = self.baseline.apply_sales_up_to(job.stores.stock.revision())
            if snapshot and rows is not None and self.facts.rules:
                available = Available.read(job, rows, snapshot, self._previous_snapshot() or snapshot)
                target = Target(job, snapshot, self.facts.rules, available)
            self._notes = already_open_notes(job)
        return target, sold

    def _previous_snapshot(self) -> Snapshot | None:
        """The snapshot that the listings were last planned from."""
        record = self.baseline.record
        snapshots = self.job.stores.snapshots
        if record and record.snapshot_id:
            return snapshots.get(record.snapshot_id)
        return snapshots.latest([self.job.name])

    def _match(
        self, target: Target | None, known: pd.DataFrame, names: Collection[str] | None = None
    ) -> tuple[Target | None, Match]:
        """What is offered. Where a rule doesn't fit the stock, the target comes back without the rules."""
        if target is None:
            nothing = known[LISTING][:0]
            return None, Match(nothing, nothing)
        rows = target.rows_of(names)
        try:
            return target, target.match(rows, names)
        except LedgerUnavailable:
            raise
        except CardsyncError as error:
            if not self.baseline.exists or self.facts.with_cause(Cause.NO_RULES):
                raise
            self.facts = self.facts.without_rules(self.job.account, error)
        assert self.facts.rules
        return self._match(replace(target, rules=self.facts.rules), known, names)

    def _missing_games(self, target: Target | None, known: pd.DataFrame) -> dict[str, int]:
        if target is None or self.job.inventory.is_live or self.options.allow_mass_change:
            return {}
        return target.missing_games(known.loc[are_on_sale(known), ["game"]])

    def _limits(
        self, target: Target | None, known: pd.DataFrame, match: Match, missing_games: Collection[str], *, in_full: bool
    ) -> list[Limit]:
        """Every limit that applies to these listings, whatever the plan has for them."""
        limits = self.facts.binding
        if target:
            limits += target.unreadable_rows(known, match.listings)
            limits += games_left_out(known, missing_games)
        # A preview shows all that going live would send, so that nobody has to take the trial out to see it.
        if target and not self.options.dry_run:
            limits += outside_the_trial(self.job, known, match.listings, may_grow=in_full)
        return limits

    def _limits_of_some(self, target: Target | None, known: pd.DataFrame, match: Match) -> list[Limit]:
        # A sale must not take off a listing whose removal waits, so this needs every listing of the game.
        would_remove_one = target is not None and not among(known["sku"], match.listings["sku"]).all()
        missing_games = self._missing_games(target, self.baseline.listings()) if would_remove_one else {}
        return self._limits(target, known, match, missing_games, in_full=False)

    def _unweighed_cuts(self, changes: pd.DataFrame) -> list[Limit]:
        weighed = self.baseline.weighed_prices(changes["sku"][is_deep_cut(changes)].tolist())
        return price_cuts.unweighed_cuts(changes, self.facts.with_cause(Cause.APPROVED_CUT), weighed)

    def _without_writes_that_wait(self, draft: Draft, *, hold_cuts_for_a_full_sync: bool) -> Draft:
        """Hold back the price cuts that must wait, and the writes that the marketplace keeps rejecting."""
        approvals = self.facts.with_cause(Cause.APPROVED_CUT)
        steep_cuts = price_cuts.steep_cuts(draft.changes, approvals)
        cuts = steep_cuts
        if hold_cuts_for_a_full_sync:
            cuts = [*cuts, *self._unweighed_cuts(draft.changes)]
        changes = clamp(draft.changes, cuts)
        if not self.options.full_resync:
            changes = clamp(changes, repeated_rejections(changes, self.facts.with_cause(Cause.REJECTED)))
        return replace(draft, changes=changes, wanted=draft.changes, steep_cuts=steep_cuts)
