"""How far an account has got on its way to going live. No step is stored: each is read from the runs."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from cardsync.alerts.runs import WATCH_STOCK
from cardsync.alerts.stale import counted_on
from cardsync.ledger.stores.runs import Run, RunStatus
from cardsync.listings.trial import trial_size
from cardsync.settings.account import Account
from cardsync.stock.questions import already_open_orders
from cardsync.web.account import PREVIEW, AccountView
from cardsync.web.site import ScheduledRun

SYNC = "sync_listings"


class Step(Enum):
    CHECK = "check the set-up"
    PREVIEW = "preview the first sync"
    TRIAL = "sync a few listings"
    OPEN_ORDERS = "settle the orders that were already open"
    EVERYTHING = "sync everything"


@dataclass(frozen=True)
class GoingLive:
    account: AccountView
    settings: Account
    has_passed_the_check: bool = False
    """It did just now. A check changes nothing, so the ledger has no trace of one."""

    @cached_property
    def step(self) -> Step | None:
        """What to do next, or None once the account is live."""
        if self.is_live:
            return None
        if not (self.has_passed_the_check or self.preview or self.sync):
            return Step.CHECK
        if not self.may_write:
            return Step.PREVIEW
        if self.trial and not self.has_passed_the_trial:
            return Step.TRIAL
        if self.open_orders:
            return Step.OPEN_ORDERS
        return Step.EVERYTHING

    @cached_property
    def trial(self) -> int | None:
        return trial_size(self.settings, self.account.stores)

    @cached_property
    def preview(self) -> Run | None:
        return self.account.views.runs.newest(PREVIEW)

    @cached_property
    def sync(self) -> Run | None:
        return self.account.views.runs.last(SYNC, but_not=RunStatus.IDLE)

    @cached_property
    def open_orders(self) -> list[str]:
        return already_open_orders(self.account.stores)

    @cached_property
    def is_live(self) -> bool:
        """Whether a sync of every listing has ended well."""
        if self.trial:
            return False
        good = self.account.stores.runs.latest(SYNC, self.account.now, RunStatus.GOOD)
        if good is None:
            return False
        if self.settings.listings.trial is None:
            return True
        # The trial's runs were good too, and one may still have been going when the trial was ended.
        ended_at = self.account.stores.accounts.get().trial_ended_at
        plan = self.account.views.runs.last_full_sync()
        return bool(ended_at and plan and ended_at < plan.made_at and ended_at < good.finished_at)

    @property
    def may_write(self) -> bool:
        """Whether there has been a plan to look at. One that the guard would stop is such a plan."""
        was_previewed = self.preview is not None and self.preview.dry_run_state != RunStatus.FAILED
        return was_previewed or self.account.stores.listings.baseline() is not None

    @cached_property
    def read_back(self) -> Run | None:
        """The run that last compared the marketplace's listings with the stock."""
        audit = self.account.views.runs.last_audit()
        return self.account.views.runs.find(SYNC, audit.run_id) if audit else None

    @property
    def has_passed_the_trial(self) -> bool:
        # After listings came back different, the next night has nothing to send, and is good all the same.
        return all(run is not None and run.state == RunStatus.GOOD for run in (self.sync, self.read_back))

    @cached_property
    def last_write(self) -> Run | None:
        """The last sync that had anything to write."""
        runs = self.account.views.runs
        baseline = self.account.stores.listings.baseline()
        pushes = runs.pushes_since(baseline.first_sync_at) if baseline else []
        writing = [push.plan_id for push in pushes if push.added or push.changed or push.removed]
        plan = runs.plan(writing[-1]) if writing else None
        return runs.find(SYNC, plan.run_id) if plan else None

    @property
    def trial_run(self) -> Run | None:
        """The run that says most about the trial.

        Unpausing the sync starts its last missed night too, so one of two runs has nothing left to write.
        """
        for run in (self.sync, self.read_back):
            if run and run.has_failed:
                return run
        if self.last_write and not self.last_write.has_failed:
            return self.last_write
        return self.sync

    @property
    def may_sync_everything(self) -> bool:
        """The cards of open orders are held meanwhile, so it needn't wait for those."""
        return self.step in (Step.OPEN_ORDERS, Step.EVERYTHING)

    @property
    def was_stopped(self) -> bool:
        return self.sync is not None and self.sync.state == RunStatus.BLOCKED

    @property
    def dags_to_leave_running(self) -> list[str]:
        # The page's own shipments and refunds need the sender, also where no file supplies commands.
        workflows = [SYNC, *counted_on(self.settings), "send_commands"]
        if self.account.watched_as:
            workflows.append(WATCH_STOCK)
        return [*map(self.account.dag_id, dict.fromkeys(workflows)), "cardsync_maintenance"]

    @property
    def still_paused(self) -> list[str]:
        readable = filter(self.account.visitor.may_read, self.dags_to_leave_running)
        return list(filter(self.account.site.scheduler.is_paused, readable))

    def under_way(self, workflow: str) -> ScheduledRun | None:
        """An upload queues a sync, which isn't under way while its DAG is paused."""
        if self.account.is_paused(workflow):
            return None
        recent = self.account.site.scheduler.recent([self.account.dag_id(workflow)])
        return next((run for run in recent if run.is_under_way), None)


def is_going_live(account: AccountView) -> bool:
    settings = account.settings
    return bool(settings and settings.inventory and not GoingLive(account, settings).is_live)


def unfinished_step(account: AccountView) -> Step | None:
    """The next step of an account that has set out with a trial."""
    settings = account.settings
    if settings and settings.inventory and settings.listings.trial:
        return GoingLive(account, settings).step
    return None
