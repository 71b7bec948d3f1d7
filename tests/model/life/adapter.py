"""Every call into cardsync. The rest of the simulation knows only this module and the sandbox."""

import json
import os
import random
import sys
import threading
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from unittest import mock

import sqlalchemy as sa

from cardsync.afterwards import followed_by
from cardsync.alerts.due import send_due
from cardsync.alerts.runs import end_failures, record_run
from cardsync.card_tables.keeper import then_updating_tables
from cardsync.commands.outcome import outcome
from cardsync.commands.record import record
from cardsync.commands.rows import read_rows
from cardsync.commands.sender import send_commands
from cardsync.commands.write_back import write_back
from cardsync.errors import CardsyncError, GuardTripped, RetryLater, TemporaryError
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import NEEDS_A_PERSON
from cardsync.ledger.stores.runs import RunStatus
from cardsync.ledger.stores.webhooks import WebhookEvent
from cardsync.listings.drafts import Options
from cardsync.listings.report import report
from cardsync.listings.sync import correct_late_orders, plan_sync, push, remove_sold
from cardsync.maintenance.prune import prune
from cardsync.reconcile.run import read_orders, review
from cardsync.settings.last_good import settings_in_force
from cardsync.stock.import_files import ImportFiles
from cardsync.stock.orders import is_watched
from cardsync.stock.snapshots import take_snapshot
from cardsync.stock.till_files import write_till_files
from cardsync.transport.http import HttpClient, NoResponse
from cardsync.watch.watcher import Watcher
from tests.model.life import threads
from tests.shopify.sellers import ShopConnections
from tests.support.world import World

__all__ = ["Cardsync", "CardsyncError", "GuardTripped", "RetryLater", "TemporaryError"]

IDLE_PACKAGE = "cardsync.watch"

# What an alert is about, by the first of these that its subject has. Any other is "other".
_TOPICS = {
    "works again": "recovery",
    "for you": "digest",
    "has a mistake": "settings",
    "guard stopped": "stop",
    "sold more than": "oversold",
    "not written back": "write-back",
    "the watcher": "watcher",
    "no good run": "failure",
    "failed": "failure",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    sku: str


class _World(World):
    config = None
    """The settings in force. They are read when the file is saved, and not for each job."""


class Cardsync:
    """An installation. `accounts` maps each name, which is also its vendor's, to its settings."""

    def __init__(self, box, timeline, database, folder, accounts):
        self.timeline = timeline
        self.clock = threads.WorkerClock(timeline, IDLE_PACKAGE)
        self.world = _World(box, self.clock, database, folder)
        self.ledger = self.world.ledger
        for name, settings in accounts.items():
            seller = self.world.account(name, name, **settings)
            if "shopify" in settings["inventory"]:
                seller.connections = ShopConnections(box.shopify.url, box.shopify.api_key)

    @contextmanager
    def on_the_timeline(self, carry, seed):
        """Put cardsync's threads, requests and dice under the simulation's control.

        `carry(url, timeout, send)` takes each request to its vendor, and raises TimeoutError if that hangs.
        """
        timeline = self.timeline
        dice = random.Random(seed)
        send = HttpClient.send
        write = Ledger.write
        reseed = random.Random.seed

        def carried(client, request):
            try:
                return carry(client.endpoint.url + request.path, client._timeout, partial(send, client, request))
            except TimeoutError:
                raise NoResponse("no whole reply in time") from None

        def write_if_alive(ledger, *arguments, **options):
            # A killed worker gives back no lease, and records nothing.
            timeline.require_life()
            return write(ledger, *arguments, **options)

        def seeded(generator, value=None, *more):
            reseed(generator, dice.random() if value is None else value, *more)

        def new_uuid():
            return uuid.UUID(int=dice.getrandbits(128), version=4)

        stand_ins = {"Thread": partial(threads.Thread, timeline), "Event": partial(threads.Event, self.clock)}
        modules = [module for name, module in sys.modules.items() if name.startswith("cardsync.")]
        with ExitStack() as patches:
            for module in modules:
                for name, stand_in in stand_ins.items():
                    if vars(module).get(name) is getattr(threading, name):
                        patches.enter_context(mock.patch.object(module, name, stand_in))
                for cached in _locking_properties(module):
                    patches.enter_context(mock.patch.object(cached, "lock", nullcontext()))
            for patch in (
                mock.patch("cardsync.transport.pagination.ThreadPoolExecutor", threads.LazyExecutor),
                mock.patch.object(HttpClient, "send", carried),
                mock.patch.object(Ledger, "write", write_if_alive),
                mock.patch.object(random.Random, "seed", seeded),
                mock.patch.object(uuid, "uuid4", new_uuid),
                mock.patch.dict(os.environ, AIRFLOW_HOME=str(self.world.folder)),
            ):
                patches.enter_context(patch)
            patches.enter_context(self.world)
            patches.callback(timeline.close)
            yield

    # The DAGs' tasks. Each takes a job, and the run, whose `values` stand for its parameters and XComs.

    def perform(self, run, task):
        with self._job(run.account, run.run_id) as job:
            getattr(self, f"_{task}")(job, run.values)

    def _extract(self, job, values):
        values["snapshot"] = take_snapshot(job).snapshot_id

    def _diff(self, job, values):
        options = Options(full_resync=values["full_resync"], allow_mass_change=values["allow_mass_change"])
        values["plan"] = plan_sync(job, values["snapshot"], options).plan_id

    def _push(self, job, values):
        """It stands for `guard` too, since it makes the same check first."""
        with then_updating_tables(job), followed_by(lambda: write_back(job)):
            push(job, values["plan"])

    def _report(self, job, values):
        values["is_idle"] = not report(job, values["plan"]).sent

    def _remove_sold(self, job, values):
        with then_updating_tables(job), followed_by(lambda: write_back(job)):
            remove_sold(job)

    def _read_orders(self, job, values):
        read_orders(job, None, None)

    def _review(self, job, values):
        review(job)

    def _write_adjustments(self, job, values):
        write_back(job)
        write_till_files(job)

    def _correct_listings(self, job, values):
        with then_updating_tables(job, wanted=not is_watched(job)):
            correct_late_orders(job)

    def _send_commands(self, job, values):
        record(job, read_rows(job.account, values["rows"]), dry_run=False)
        send_commands(job)
        if problems := outcome(job).problems:
            raise CardsyncError(" ".join(problems))

    def watch(self, run_id, check_in):
        """Watch until `check_in` returns False, or the settings change."""
        [inventory] = self.world.config.watched
        watcher = Watcher(inventory, partial(self._job, run_id=run_id), self.ledger, self.clock, run_id)
        watcher.run(
            self.clock.now() + timedelta(days=30), lambda: check_in() and inventory in self.world.config.watched
        )

    def prune(self):
        keep = timedelta(days=self.world.config.storage.keep_days)
        for name in self.world.sellers:
            prune(self.ledger, self.world.files, name, keep, self.clock.now())

    def hear_webhook(self, account, order_id):
        Stores(self.ledger, account).webhooks.add(WebhookEvent(order_id, None, order_id), self.clock.now())

    # What the operators' callbacks do

    def record_success(self, run, task):
        end_failures(self.ledger, run.account, run.workflow, lambda failing: failing.task_id == task)

    def record_good_run(self, run, task):
        status = RunStatus.IDLE if run.values.get("is_idle") else RunStatus.GOOD
        record_run(self.ledger, run.account, run.workflow, run.run_id, status, "Done.", self.clock.now(), task_id=task)

    def record_failure(self, run, task, error):
        status = RunStatus.BLOCKED if isinstance(error, GuardTripped) else RunStatus.FAILED
        cause = f"in {task}" if type(error) is CardsyncError else type(error).__name__
        about = (run.account, run.workflow, run.run_id, status, str(error), self.clock.now())
        record_run(self.ledger, *about, task_id=task, cause=cause)

    def send_alerts(self, deliver):
        """Call `deliver(topic, subject, body)` for each alert that is due."""

        def notify(recipients, alert):
            topic = next((topic for words, topic in _TOPICS.items() if words in alert.subject), "other")
            deliver(topic, alert.subject, alert.body)

        with suppress(RetryLater):
            send_due(self.ledger, self.world.config, self.clock, notify, "http://page/")

    # The configuration file

    def settings_as_meant(self):
        """A copy, in which no two accounts share a part."""
        return json.loads(json.dumps(self.world.written))

    def save_settings(self, text):
        path = self.world.folder / "cardsync.yaml"
        path.write_text(text)
        self.world.config = settings_in_force(path)

    # The page

    def findings(self, account):
        rows = self.world.sellers[account].table("findings", NEEDS_A_PERSON)
        return [Finding(*key) for key in sorted((row.kind, row.subject, row.sku) for row in rows)]

    def asks(self, kind, order):
        return any(each.kind == kind and each.subject == order.id for each in self.findings(order.account))

    def stocked_without_a_reason(self, account):
        """The SKUs that the tables have as in stock, and for which they give no reason on this account."""
        query = sa.text(
            "SELECT stock.sku FROM cardsync_stock AS stock LEFT JOIN cardsync_listings AS listing "
            "ON listing.account = :account AND listing.sku = stock.sku WHERE stock.quantity > 0 AND reason IS NULL"
        )
        with self.ledger.read() as db:
            return set(db.scalars(query, {"account": account}))

    def dismiss(self, account, finding):
        self.world.sellers[account].person.dismiss_finding(finding.kind, finding.subject, finding.sku)

    def shows_as_it_is(self, order, cards_by_sku):
        shown = Counter()
        for line in self.world.sellers[order.account].table("order_lines", order_id=order.id):
            shown[cards_by_sku[line.sku]] += line.to_ship
        return shown == order.units

    def record_command(self, account, row):
        with self._job(account, "page") as job:
            record(job, read_rows(job.account, [row]))

    def refused_shipments(self, account):
        failed = self.world.sellers[account].table("commands", action="fulfil", state="failed")
        return [command.order_id for command in failed if "The order has changed" in command.detail]

    def reissue(self, account, command_id):
        self.world.sellers[account].person.reissue(command_id)

    def keep_out_of_stock(self, account, order_id):
        self.world.sellers[account].clerk.restock(order_id, {})

    def return_to_stock(self, account, order_id):
        clerk = self.world.sellers[account].clerk
        holds = clerk.stores.stock.of_orders([order_id])[order_id]
        clerk.restock(order_id, {hold.sku: hold.in_doubt for hold in holds})

    def till_folder(self, account):
        return self.world.files.root / account / "adjustments"

    def waiting_till_files(self, account):
        return [file.name for file in Stores(self.ledger, account).till_files.waiting()]

    def confirm_import(self, account, name):
        self.world.sellers[account].clerk.confirm_imports([name])

    def needs_a_fresh_export(self):
        """Whether a file is refused until the seller has exported again. If it isn't, the file now waits."""
        try:
            self.make_import_file()
        except CardsyncError as refusal:
            if "Export again" in str(refusal):
                return True
            raise
        return False

    def make_import_file(self):
        """Its name and its bytes, or None if the page says that there is nothing to import."""
        with self._import_files() as files:
            file = files.make()
        return (file.name, file.content) if file and file.row_count else None

    def settle_import_file(self, name, was_moved_live):
        with self._import_files() as files:
            (files.confirm if was_moved_live else files.discard)(name)

    @contextmanager
    def _import_files(self):
        with self._job(next(iter(self.world.sellers)), "page") as job:
            yield ImportFiles(job, "owner")

    # The database's administrator

    def back_up(self):
        return self.world.backup()

    def restore(self, backup):
        self.world.restore(backup)

    def _job(self, account, run_id):
        return self.world.sellers[account].job(run_id)


def _locking_properties(module):
    """Before Python 3.12, all objects of a class share a lock for each cached property, even during a request."""
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    attributes = [attribute for each in classes for attribute in vars(each).values()]
    return [each for each in attributes if isinstance(each, cached_property) and hasattr(each, "lock")]
