"""The loop that brings an account's listings to what they should be. Every change to a listing goes through it.

It looks for news, plans the listings that the news concerns, makes the most urgent request, and looks again. The news
comes from the ledger, so the nightly sync sees a sale as soon as the watcher has stored it.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.clock import has_passed
from cardsync.ledger.files import FileLost
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.limits import EVERY_LISTING, Cause, Limit
from cardsync.ledger.stores.listings import Plan, PlanState
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.listing import Unapplied, WriteStatus
from cardsync.listings import stock_counts
from cardsync.listings.baseline import Baseline, Begun, Position
from cardsync.listings.drafts import Draft, Options, Stored, digest_of, store
from cardsync.listings.facts import STOPS, Facts, gather_facts, key_of, listing_in
from cardsync.listings.news import News, NewsReader
from cardsync.listings.outcome import judge
from cardsync.listings.planning import Planning
from cardsync.listings.push import Push
from cardsync.listings.read_back import ReadBack
from cardsync.listings.rule_reader import RuleReader
from cardsync.stock.differences import between_snapshots
from cardsync.stock.replay import replay_journal
from cardsync.stock.skus import among
from cardsync.stock.wrong_clocks import correct_future_dates
from cardsync.vendors.client import Client

# Asking the ledger before every request would slow a push to a marketplace that answers at once.
_LOOK_EVERY = timedelta(milliseconds=100)
# Shorter than a request to Shopify, so that a sale is seen apart from the stock count's rows that are read next.
_LOOK_WHILE_WAITING = timedelta(milliseconds=200)
# More changed rows than this get a full plan. A correction's unsent rows are planned again at each sale, and slow it.
_MOST_CORRECTED = 500
# A long outage leaves many plans unsent, and each must be read to know the baseline. A full plan starts a new file.
_MOST_UNSAVED_PLANS = 50


@dataclass
class Result:
    sent: list[Plan] = field(default_factory=list)
    """The plans that were begun."""
    failures: list[str] = field(default_factory=list)
    """Why the marketplace's answers make the run red."""
    limits: list[Limit] = field(default_factory=list)
    """Those on all listings that still stood at the end."""
    news: News | None = None
    """The last look at the ledger that it has dealt with."""
    stopped: Plan | None = None
    """The plan that the guard stopped, if it did."""

    @property
    def writes(self) -> int:
        return sum(plan.writes for plan in self.sent)


class Converge:
    """Make it under the account's listings lease."""

    def __init__(
        self,
        job: Job[Client],
        lease: Lease,
        options: Options,
        rules: RuleReader,
        *,
        only_sales: bool = False,
        more_limits: Callable[[], Collection[Limit]] = tuple,
    ) -> None:
        """With `only_sales` it goes by no snapshot, and so only takes sold cards off.

        :param more_limits: Gives those that stand just now, and that the ledger doesn't have.
        """
        self._job = job
        self._lease = lease
        self._options = options
        self._rules = rules
        self._only_sales = only_sales
        self._more_limits = more_limits
        replay_journal(job)
        correct_future_dates(job)
        self.baseline = Baseline(job)
        self.result = Result()

        self._news = NewsReader(job, is_the_watcher=options.watched)
        self._read_back = ReadBack()
        self._pushes: dict[Begun, Push] = {}
        self._origin: Plan | None = None
        self._facts: Facts | None = None
        record = self.baseline.record
        self._position = Position(record.snapshot_id, set(record.limits)) if record else Position(None, set())
        self._looked_at: datetime | None = None
        self._to_plan_again: set[str] = set()
        """Listings for the next look to plan, although the ledger shows no news for them."""
        self._rematched_skus: Collection[str] = ()
        self._was_misnamed: set[str] = set()

    # The ways to begin

    def start_with_plan(self, plan: Plan, snapshot: Snapshot | None) -> None:
        """Begin with the plan that a sync has stored, or plan its snapshot again if that no longer fits."""
        self._origin = plan
        facts = self._gather(snapshot, self._news.read())
        if plan.state == PlanState.READY and plan.made_against == digest_of(self.baseline, facts):
            self._begin(Stored(plan, self._job.files.read_frame(str(plan.path))), facts)
            return
        # A run has changed the listings, or a limit has come or gone, between the sync's two tasks.
        if plan.state == PlanState.READY:
            self._job.stores.listings.supersede_plan(plan, self._job.clock.now(), "It was made again, for newer facts.")
            self._keep_the_audit_of(plan)
        news = self._news.read_with_holds()
        self._plan_everything(self._gather(self._newest(snapshot, news), news), even_if_empty=True)

    def resume(self, origin: Plan | None = None, skus: Collection[str] = ()) -> None:
        """Begin where the last run stopped: with its unsent plans, the listings that it left dirty, and these SKUs."""
        self._origin = origin
        self._rematched_skus = skus
        now = self._job.clock.now()
        rejected = self._job.stores.limits.with_cause(Cause.REJECTED)
        self._to_plan_again.update(limit.listing for limit in rejected if not limit.is_in_force(now))
        try:
            self._to_plan_again.update(self.baseline.dirty_listings())
        except FileLost:
            self.baseline.is_lost = True
        if len(self.baseline.begun) > _MOST_UNSAVED_PLANS:
            self._to_plan_again.add(EVERY_LISTING)

    # The loop

    def run(self) -> Result:
        try:
            self._send_all()
        finally:
            for push in self._pushes.values():
                push.close()

        assert self._facts
        if self.baseline.record:
            self.baseline.save(self._lease, self._facts.snapshot, self._position)
        self.result.limits = self._facts.for_all
        return self.result

    def _send_all(self) -> None:
        while True:
            self._finish_sent_plans()
            self._look()
            self._finish_sent_plans()
            push = self._most_urgent()
            if self._orders_are_due(push):
                self._news.read_orders()
                self._looked_at = None
            elif push is None:
                break
            elif push.ready_at > self._job.clock.now():
                self._wait_for(push)
            else:
                self._step(push)

    def _look(self) -> None:
        """Plan whatever has changed since the last look: orders, the live stock, and limits."""
        now = self._job.clock.now()
        if self._looked_at and not has_passed(_LOOK_EVERY, self._looked_at, now):
            return
        self._looked_at = now
        if self.baseline.record is None:
            return
        news = self._news.read_with_holds()
        if news == self.result.news and not self._to_plan_again:
            return
        self.result.news = news
        facts = self._gather(self._newest(None, news), news)

        names = self._to_plan_again | self._under_other_limits(facts)
        self._to_plan_again = set()
        is_unknown = self.baseline.is_lost or self.baseline.ledger_is_behind
        needs_a_full_plan = is_unknown or EVERY_LISTING in names
        changed = None if needs_a_full_plan else self._changed_rows(facts)
        has_sales = news.stock_revision != self.baseline.revision
        has_other_stock = facts.follows != self._position.snapshot_id

        if changed is None:
            self._plan_everything(facts)
        elif names or has_sales or has_other_stock or self._rematched_skus:
            gives_way_until = None if has_sales else stock_counts.gives_way_until(changed, self.baseline.pending, now)
            self._correct(facts, {*changed, *self._rematched_skus}, names, gives_way_until)
        self._rematched_skus = ()

    def _under_other_limits(self, facts: Facts) -> set[str]:
        """The listings whose limits have come or gone since they were planned."""
        keys = set(facts.position.limits)
        came = keys.difference(self._position.limits)
        gone = set(self._position.limits) - keys
        # A vendor is down for a minute while nothing sells. With no write pending, a limit that only holds writes
        # back changes nothing, and needs no plan.
        if not self.baseline.pending:
            came -= {key_of(limit) for limit in facts.limits if limit.most is None and limit.is_for_all}
        return {listing_in(key) for key in came | gone}

    def _most_urgent(self) -> Push | None:
        """The push that is ready soonest. Ties go to the one with the most urgent row, and then to the newer."""
        for begun in self.baseline.pending:
            if begun not in self._pushes:
                self._pushes[begun] = Push(self._job, self._lease, self.baseline, begun, self._read_back)
        now = self._job.clock.now()
        newest_first = [self._pushes[begun] for begun in reversed(self.baseline.pending)]
        return min(newest_first, key=lambda push: (max(push.ready_at, now), push.urgency), default=None)

    def _step(self, push: Push) -> None:
        moved_before = push.moved
        push.step()
        is_waiting = push.ready_at > self._job.clock.now()
        if not is_waiting:
            self._news.note_request()
        if push.wrote_quantities:
            self._news.note_written_quantities()
            push.wrote_quantities = False
        newly_misnamed = push.misnamed - self._was_misnamed
        if newly_misnamed:
            self._to_plan_again |= newly_misnamed
            self._was_misnamed |= newly_misnamed
            self._looked_at = None
        # A listing that has moved on the marketplace tells of an order that no poll has seen yet.
        if push.moved > moved_before:
            self._news.read_own_orders()
            self._looked_at = None

    def _wait_for(self, push: Push) -> None:
        pause = push.ready_at - self._job.clock.now()
        if self._news.orders_are_watched:
            pause = min(pause, _LOOK_WHILE_WAITING)
        self._job.clock.sleep(max(pause.total_seconds(), 0))
        self._lease.confirm()

    def _finish_sent_plans(self) -> None:
        for begun in self.baseline.pending:
            if begun.is_answered:
                failure = judge(self._job, begun)
                self.baseline.finish(self._lease, begun, failure)
                if failure:
                    self.result.failures.append(failure)

    def _orders_are_due(self, push: Push | None) -> bool:
        if push is None:
            return self._news.orders_are_due_at_the_end()
        # A removal can bring no card back, so it waits for no order.
        return not push.is_removing and self._news.orders_are_due_before_a_write()

    # Facts

    def _gather(self, snapshot: Snapshot | None, news: News) -> Facts:
        facts = gather_facts(self._job, self.baseline, snapshot, news, self._rules, self._facts)
        self._facts = facts.plus(self._more_limits())
        return self._facts

    def _newest(self, given: Snapshot | None, news: News) -> Snapshot | None:
        """The snapshot to go by. An export must pass this account's guard first, but a live source is believed."""
        job = self._job
        if self._only_sales:
            return None
        if job.inventory.is_live:
            return job.stores.snapshots.get(news.snapshot_id) if news.snapshot_id else given
        if given:
            return given
        followed = self._position.snapshot_id
        return job.stores.snapshots.get(followed) if followed else None

    def _changed_rows(self, facts: Facts) -> set[str] | None:
        """The SKUs whose rows differ from the snapshot that was last planned, or None if all should be planned."""
        job = self._job
        new = facts.snapshot
        if new is None or new.snapshot_id == self._position.snapshot_id:
            return set()
        if self._position.snapshot_id is None:
            return None
        old = job.stores.snapshots.get(self._position.snapshot_id)
        try:
            found = between_snapshots(job, old, new)
        except FileLost:
            return None
        # A corrected price may end the guard's stop.
        may_end_a_stop = found.repriced > 0 and bool(facts.with_cause(*STOPS))
        if may_end_a_stop or len(found.skus) > _MOST_CORRECTED:
            return None
        return found.skus

    # Planning

    def _plan_everything(self, facts: Facts, *, even_if_empty: bool = False) -> None:
        planning = Planning(self._job, self.baseline, facts, self._options)
        draft = planning.everything()
        if draft.verdict.violations:
            self._note_the_stop(draft)
            if self.baseline.record is None:
                self._facts = draft.facts
                return
            draft = planning.despite_the_stop(draft)
            even_if_empty = False

        assert draft.listed
        for begun in self.baseline.pending:
            self.baseline.supersede(begun, "A plan for newer facts took over.")
        must_be_kept = draft.listed.is_new or self.baseline.is_an_audits
        self._adopt(draft, even_if_empty=even_if_empty or must_be_kept)

    def _note_the_stop(self, draft: Draft) -> None:
        # The watcher of a live shop stores no stopped plan. The sync that first met the guard stored and reported one.
        if self._options.watched and self._job.inventory.is_live:
            return
        stopped = self._origin
        is_stored_already = stopped and stopped.state == PlanState.BLOCKED and stopped.reason == draft.objection
        if not is_stored_already:
            stopped = store(self._job, self.baseline, draft, self._options, self._origin).plan
        self._origin = self._origin or stopped
        self.result.stopped = stopped

    def _correct(self, facts: Facts, skus: Collection[str], names: set[str], gives_way_until: datetime | None) -> None:
        """Plan a few listings again, ahead of the rest. The corrections that are still unsent join this one."""
        corrections = [begun for begun in self.baseline.pending if not begun.plan.whole]
        earlier = [begun for begun in corrections if len(begun.rows) - begun.acknowledged <= _MOST_CORRECTED]
        # A sale takes no stock count along, since that would use up the pace which the next sale needs.
        if gives_way_until is None:
            earlier = [begun for begun in earlier if begun.gives_way_until is None]
        for begun in earlier:
            names.update(begun.unsent().tolist())
        try:
            draft = Planning(self._job, self.baseline, facts, self._options).correction(skus, names)
        except FileLost:
            self.baseline.is_lost = True
            self._plan_everything(facts)
            return

        for begun in earlier:
            self.baseline.supersede(begun, "A later correction took over.")
        for begun in self.baseline.pending:
            unsent = begun.unsent()
            reason = "It changed after the plan was made, so a correction took its place."
            taken_over = [Unapplied(each, WriteStatus.POSTPONED, reason) for each in unsent[among(unsent, draft.names)]]
            if taken_over:
                self.baseline.acknowledge(begun, begun.acknowledged, taken_over)
        self._adopt(draft, gives_way_until=gives_way_until)

    def _adopt(self, draft: Draft, *, even_if_empty: bool = False, gives_way_until: datetime | None = None) -> None:
        if len(draft.changes) or even_if_empty:
            begun = self._begin(store(self._job, self.baseline, draft, self._options, self._origin), draft.facts)
            begun.gives_way_until = gives_way_until
        self._facts = draft.facts
        self._position = draft.facts.position

    def _begin(self, stored: Stored, facts: Facts) -> Begun:
        job = self._job
        if stored.plan.whole:
            for begun in self.baseline.pending:
                self.baseline.supersede(begun, "A later run took over.")
        is_new_export = not job.inventory.is_live and facts.follows not in (None, self._position.snapshot_id)
        begun = self.baseline.begin(self._lease, stored.plan, stored.rows, facts.snapshot, facts.position)
        if stored.plan.whole and is_new_export and facts.snapshot and job.marketplace.catalog:
            job.marketplace.catalog.learn(job.snapshot_rows(facts.snapshot.path), accepted=True)
        self._origin = self._origin or begun.plan
        self._position = facts.position
        self.result.sent.append(begun.plan)
        return begun

    def _keep_the_audit_of(self, plan: Plan) -> None:
        """Reuse the plan's audit, with the later writes laid over it. A second audit would keep sold cards waiting."""
        if not (plan.audit and plan.base_path) or self.baseline.ledger_is_behind:
            return
        with suppress(FileLost):
            known = self._job.files.read_frame(plan.base_path)
            self.baseline.start_from(known, plan.stock_revision, self._job.stores.listings.begun_after(plan))
