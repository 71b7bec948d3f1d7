"""Plays Airflow: runs the DAGs task by task, with retries, deferrals and callbacks, and keeps the watcher going."""

import itertools
import re
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from tests.model.life.adapter import CardsyncError, GuardTripped, RetryLater, TemporaryError
from tests.model.life.timeline import HOUR, MINUTE, Process
from tests.model.life.troubles import Kind

_RETRIES = 2
_RETRY_SECONDS = 30
# A dead worker's lease lasts for 40 s.
_LEASE_SECONDS = 45
# A new watcher first opens its connections, and asks what it has missed.
_START_SECONDS = 5


@dataclass(eq=False)
class Run:
    account: str
    workflow: str
    run_id: str
    values: dict = field(default_factory=dict)
    started_at: float = 0
    colour: str = "green"
    """Or "red", or "stopped" if the guard made it red."""
    message: str = ""


@dataclass(frozen=True)
class Alert:
    at: float
    topic: str
    subject: str
    body: str

    @property
    def account(self):
        """The first that it links to."""
        return next(iter(re.findall(r"/accounts/(\w+)", self.body)), None)


class Scheduler:
    def __init__(self, life, dice):
        self._life = life
        self._timeline = life.timeline
        self._cardsync = life.cardsync
        self._dice = dice
        self._numbers = itertools.count(1)
        self._last_of_dag = {}
        self._watcher_resumes_at = 0
        self.workers = {}
        """The processes that are at work, each with its account. The watcher's is None."""
        self.alerts = []
        self.runs = {}
        self.last_sync = {}
        self.sync_began_at = defaultdict(float)

    def sync(self, account, full_resync=False, allow_mass_change=False):
        values = {"full_resync": full_resync, "allow_mass_change": allow_mass_change}
        return self._trigger(account, "sync_listings", self._sync_listings, values)

    def reconcile(self, account):
        return self._trigger(account, "reconcile_orders", self._reconcile_orders, {})

    def send_commands(self, account, rows):
        return self._trigger(account, "send_commands", self._send_commands, {"rows": rows})

    def wait_for(self, tasks):
        for task in tasks:
            self._timeline.join(task)

    def kill(self, process, down_for=10):
        """Kill a worker. If it is the watcher, no slot is free for its next run for that long."""
        account = self.workers.pop(process)
        if account is None:
            self._watcher_resumes_at = self._timeline.seconds + down_for
        seconds = _LEASE_SECONDS if account else max(_LEASE_SECONDS, down_for + _START_SECONDS)
        self._life.have_trouble(Kind.DEAD_WORKER, None, seconds, process.name)
        self._timeline.kill(process)

    def keep_watching(self):
        while True:
            run_id = f"watch-{next(self._numbers)}"
            ends_at = self._timeline.seconds + HOUR
            error = self._in_a_worker(run_id, None, partial(self._watch, run_id, ends_at))
            if error and not isinstance(error, _WorkerLost):
                self._life.judges.noise.note_crash("the watcher", error)
            pause = max(self._watcher_resumes_at - self._timeline.seconds, 2)
            self._life.troubles.begin(Kind.NEW_WATCHER, seconds=pause + _START_SECONDS)
            self._timeline.sleep(pause)
            self._timeline.rouse(5)

    def maintain(self):
        """`cardsync_maintenance`. While a watcher is alive, its own check-ins send the same alerts."""
        while True:
            period = 10 * MINUTE if self._life.shop.is_watched else HOUR
            self._timeline.sleep(period - self._timeline.seconds % period + 1)
            is_on_the_hour = self._timeline.seconds % HOUR < MINUTE
            if None not in self.workers.values():
                self._cardsync.send_alerts(self._deliver)
            elif is_on_the_hour and self._life.judges.hidden.has_questions():
                # A watcher that dozes makes no check-ins, and a digest may be due.
                self.send_alerts()
            if is_on_the_hour:
                self._life.judges.hidden.check_who_was_told()
                self._life.judges.silence.check_the_settings()

    def send_alerts(self):
        # A watcher that was dozing must first beat, as it would have all along.
        self._timeline.rouse(1.5)
        self._timeline.sleep(1)
        self._cardsync.send_alerts(self._deliver)

    def _watch(self, run_id, ends_at):
        def check_in():
            self._timeline.spawn(self.send_alerts)
            if self._timeline.seconds < ends_at:
                return True
            self._timeline.rouse(5)
            return False

        self._cardsync.watch(run_id, check_in)

    def _deliver(self, topic, subject, body):
        alert = Alert(self._timeline.seconds, topic, subject, body)
        self.alerts.append(alert)
        self._life.announce(f"alert: {subject}")
        self._life.judges.noise.hear(alert)
        self._life.person.hear(alert)

    def _trigger(self, account, workflow, tasks, values):
        run = Run(account, workflow, f"run-{next(self._numbers)}", values)
        self.runs[run.run_id] = run
        earlier = self._last_of_dag.get((account, workflow))

        def work():
            # A DAG has one run at a time.
            if earlier:
                self._timeline.join(earlier)
            run.started_at = self._timeline.seconds
            tasks(run)
            asked = " ".join(name for name, value in values.items() if value is True and name != "is_idle")
            self._life.announce(f"{account} {workflow} {run.run_id} {asked} ends {run.colour} {run.message[:200]}")
            self._life.after_run(run)

        self._last_of_dag[account, workflow] = self._timeline.spawn(work)
        return self._last_of_dag[account, workflow]

    def _sync_listings(self, run):
        self.sync_began_at[run.account] = run.started_at
        is_planned = self._task(run, "extract") and self._task(run, "diff")
        if not is_planned:
            self._task(run, "remove_sold", retries=0)
        elif self._task(run, "push"):
            self._task(run, "report", is_last=True)
        self.last_sync[run.account] = run

    def _reconcile_orders(self, run):
        if self._task(run, "read_orders"):
            self._task(run, "write_adjustments")
            self._task(run, "correct_listings")
            self._task(run, "review", is_last=True)

    def _send_commands(self, run):
        self._task(run, "send_commands", is_last=True)

    def _task(self, run, task, retries=_RETRIES, is_last=False):
        """Run a task to its end, and return whether it succeeded."""
        name = f"{run.account} {task}"
        while True:
            self._timeline.sleep(self._dice.uniform(1, 4))
            error = self._in_a_worker(name, run.account, partial(self._cardsync.perform, run, task))
            self._life.till.note_bookings()
            if error is None:
                self._succeed(run, task, is_last)
                return True
            if isinstance(error, RetryLater):
                self._timeline.sleep((error.until - self._cardsync.clock.now()).total_seconds())
                continue
            if not isinstance(error, CardsyncError | _WorkerLost):
                self._life.judges.noise.note_crash(name, error)
            is_final = isinstance(error, CardsyncError) and not isinstance(error, TemporaryError)
            if is_final or not retries:
                self._fail(run, task, error)
                return False
            retries -= 1
            self._timeline.sleep(_RETRY_SECONDS)

    def _succeed(self, run, task, is_last):
        self._cardsync.record_success(run, task)
        if is_last:
            if run.colour == "green":
                self._cardsync.record_good_run(run, task)
            self.send_alerts()

    def _fail(self, run, task, error):
        if run.colour == "green":
            run.colour = "stopped" if isinstance(error, GuardTripped) else "red"
            run.message = f"{task}: {error}"
            self._cardsync.record_failure(run, task, error)
        self.send_alerts()

    def _in_a_worker(self, name, account, work):
        """Do the work in a process of its own, and return the error that ended it, if any."""
        process = Process(name)
        errors = [_WorkerLost("The worker was lost.")]

        def attempt():
            try:
                work()
                errors.append(None)
            except Exception as error:
                error.add_note("".join(traceback.format_tb(error.__traceback__)[-3:]))
                errors.append(error)

        self.workers[process] = account
        self._timeline.join(self._timeline.spawn(attempt, process))
        self.workers.pop(process, None)
        # Its other threads end with it.
        self._timeline.kill(process)
        return errors[-1]


class _WorkerLost(Exception):
    pass
