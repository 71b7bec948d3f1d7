"""Runs the real jobs against the sandbox, step by step as the DAGs do, but without Airflow's start-up."""

import csv
import itertools
import os
from contextlib import closing, contextmanager
from pathlib import Path

from cardsync.accounts.job import Job
from cardsync.alerts.due import send_due
from cardsync.card_tables.keeper import then_updating_tables
from cardsync.commands.outcome import outcome
from cardsync.commands.record import record
from cardsync.commands.rows import read_rows
from cardsync.commands.sender import send_commands
from cardsync.decisions import Decider
from cardsync.errors import CardsyncError
from cardsync.ledger import tables
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.ledger.rate_limits import SharedRateLimiter
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import OPEN
from cardsync.listings.closing import set_closed
from cardsync.listings.drafts import Options
from cardsync.listings.report import report
from cardsync.listings.sync import correct_late_orders, extract, plan_sync, push, remove_sold
from cardsync.reconcile.run import read_orders, review
from cardsync.settings.config import parse_config
from cardsync.settings.last_good import fall_back
from cardsync.stock.decisions import StockDecider
from cardsync.stock.till_files import write_till_files
from cardsync.transport.http import Endpoint
from cardsync.vendors.registry import VENDORS
from tests.support.watching import Watching


def cards(count, quantity=1, price="2.00"):
    return {f"C{number:05}": (quantity, price) for number in range(count)}


def write_export(path, stock, taken_at=None, details=None):
    """`stock` maps a SKU to its quantity, or to its quantity and price. `details` maps it to more of its cells."""
    more = list(dict.fromkeys(column for cells in (details or {}).values() for column in cells))
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["sku", "name", "quantity", "price", *more])
        for sku, entry in stock.items():
            cells = [details.get(sku, {}).get(column, "") for column in more]
            rows.writerow([sku, f"Card {sku}", *(entry if isinstance(entry, tuple) else (entry, "2.00")), *cells])
    if taken_at:
        os.utime(path, (taken_at.timestamp(), taken_at.timestamp()))


def refusal_of(run, *arguments):
    """The message with which the run is red, or None if it is green."""
    try:
        run(*arguments)
    except CardsyncError as error:
        return str(error)
    return None


def read_till_file(path):
    rows = csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())
    return [(row["sku"], int(row["change"]), row["reason"]) for row in rows]


class World:
    def __init__(self, box, clock, ledger_url, folder):
        self.box, self.clock, self.folder = box, clock, folder
        self.ledger = Ledger.open(ledger_url)
        self.files = Files(folder / "files")
        convert_files(self.ledger, self.files)
        self.sellers, self.watching = {}, None
        self.run_numbers = itertools.count(1)
        self.top_settings = {"alerts": {"email": "on-call@example.com"}}
        self.keeps_tables = False
        """Whether syncs and reconciliations update the tables of cards, which most tests needn't wait for."""
        self.last_good = None
        """Settings to fall back on. Without them, an account with a mistake has never been good."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_watching()
        self.ledger.close()

    def stop_watching(self):
        if self.watching:
            self.watching.close()
        self.watching = None

    def account(self, name, vendor, **settings):
        self.sellers[name] = Seller(self, name, vendor, getattr(self.box, vendor), settings)
        return self.sellers[name]

    def second_marketplace(self, name, beside, vendor="snapcaster", **settings):
        """Another store, which sells from the same export as `beside`."""
        settings.setdefault("inventory", beside.settings["inventory"])
        # Each lists the export's figures as they are, in its own currency.
        for kind, its in [(vendor, settings), (beside.kind, beside.settings)] if vendor != beside.kind else ():
            its.setdefault("pricing", {"currency": {"snapcaster": "CAD", "manapool": "USD"}[kind]})
        self.sellers[name] = Seller(self, name, vendor, self.box.add(vendor, name), settings)
        self.sellers[name].export_path = beside.export_path
        return self.sellers[name]

    @property
    def written(self):
        accounts = {
            name: {"vendor": each.kind, "connection": "unused", **each.settings} for name, each in self.sellers.items()
        }
        return {"accounts": accounts, "storage": {"path": str(self.files.root)}, **self.top_settings}

    @property
    def config(self):
        found = parse_config(self.written, self.folder / "cardsync.yaml")
        return fall_back(found, self.last_good) if self.last_good else found

    def alerts(self):
        """Send the alerts that are due, and return them."""
        heard = []
        send_due(self.ledger, self.config, self.clock, lambda _, alert: heard.append(alert), "http://page/")
        return heard

    def backup(self):
        with self.ledger.read() as db:
            return {table: db.execute(table.select()).mappings().all() for table in tables.metadata.sorted_tables}

    def restore(self, backup):
        with self.ledger.write("(restore)") as db:
            for table, rows in backup.items():
                db.execute(table.delete())
                if rows:
                    db.execute(table.insert(), [dict(row) for row in rows])


class Seller:
    """One configured account. `vendor` is its side of the sandbox."""

    def __init__(self, world, name, kind, vendor, settings):
        self.world, self.name, self.kind, self.vendor, self.settings = world, name, kind, vendor, settings
        self.clock, self.api_key, self.url = world.clock, vendor.api_key, vendor.url
        self.connections, self.details = None, {}
        self.export_path = world.folder / f"{name}.csv"
        if VENDORS[kind].is_marketplace:
            settings.setdefault("inventory", {"path": str(self.export_path)})
        if kind == "manapool":
            settings.setdefault("pricing", {"currency": "USD"})

    @property
    def account(self):
        return self.world.config.account(self.name)

    @contextmanager
    def job(self, run_id=None):
        world, config = self.world, self.world.config
        account = config.account(self.name)
        rate_limiter = SharedRateLimiter(world.ledger, self.name, self.clock)
        endpoint = Endpoint(self.url, self.api_key, login="seller@example.com")
        with closing(VENDORS[self.kind].client(endpoint, account.api, self.clock, rate_limiter)) as client:
            client.transport.random.seed(self.clock.now().timestamp())
            run_id = run_id or f"run-{os.getpid()}-{next(world.run_numbers)}"
            yield Job(
                self.name,
                account,
                client,
                world.ledger,
                world.files,
                self.clock,
                run_id,
                config.inventory_of(self.name),
                lambda name: world.sellers[name].job(run_id),
                self.connections,
            )

    # Listings

    def export(self, stock):
        self.clock.sleep(1)
        write_export(self.export_path, stock, self.clock.now(), self.details)
        self.clock.sleep(1)

    def save_export(self, content):
        self.clock.sleep(1)
        self.export_path.write_bytes(content)
        os.utime(self.export_path, (self.clock.now().timestamp(),) * 2)
        self.clock.sleep(1)

    def plan(self, **options):
        with self.job() as job:
            return plan_sync(job, extract(job).snapshot_id, Options(**options))

    def push(self, plan):
        with self.job(plan.run_id) as job:
            with then_updating_tables(job, wanted=self.world.keeps_tables and plan.state != "dry_run"):
                push(job, plan.plan_id)
            return report(job, plan.plan_id)

    def sync(self, **options):
        return self.push(self.plan(**options))

    def remove_sold(self):
        with self.job() as job, then_updating_tables(job, wanted=self.world.keeps_tables):
            return remove_sold(job)

    def set_closed(self, closed):
        self.clock.sleep(1)
        set_closed(Stores(self.world.ledger, self.name), self.world.files, "on-call", self.clock.now(), closed=closed)

    def watch(self, *pauses):
        """Take a step of the world's watcher after each of these seconds. One is started if none is running."""
        self.world.watching = self.world.watching or Watching(self)
        for seconds in pauses:
            self.world.watching.step(seconds)
            problems = [loop.problem for loop in self.world.watching.watcher.loops if loop.problem]
            if bugs := [problem for problem in problems if "unexpected error" in problem]:
                raise RuntimeError(bugs)

    def night(self, stock, **options):
        """A day later: export this stock and sync it. `sent` then shows only this night's writes."""
        self.clock.advance(days=1)
        self.export(stock)
        self.vendor.writes.clear()
        return self.sync(**options)

    @property
    def listed(self):
        return {sku: listing["quantity"] for sku, listing in self.vendor.listings.items()}

    @property
    def sent(self):
        """Each write as its last path segment and its SKUs."""
        return [(w.path.rpartition("/")[2], [item["sku"] for item in w.body["items"]]) for w in self.vendor.writes]

    # Orders

    def reconcile(self, since=None, until=None):
        self.clock.sleep(1)
        with self.job() as job:
            read_orders(job, since, until)
            review(job)
            paths = write_till_files(job)
            with then_updating_tables(job, wanted=self.world.keeps_tables and "inventory" in self.settings):
                correct_late_orders(job)
            return paths

    def confirm(self, *paths):
        """Say that the till has imported these files. By default, all that are waiting."""
        self.clock.sleep(1)
        return self.clerk.confirm_imports(paths or [file.name for file in self.clerk.stores.till_files.waiting()])

    @property
    def till_rows(self):
        """The rows of all the till's files, read from the files themselves."""
        paths = sorted((self.world.files.root / self.name / "adjustments").glob("*.csv"))
        return [row for path in paths for row in read_till_file(path)]

    def table(self, name, *conditions, **equal):
        table = getattr(tables, name)
        with self.world.ledger.read() as db:
            return db.execute(table.select().filter_by(account=self.name, **equal).where(*conditions)).all()

    @property
    def orders(self):
        return {order.order_id: order.status for order in self.table("orders")}

    @property
    def findings(self):
        return {(finding.kind, finding.subject) for finding in self.table("findings", OPEN)}

    # Commands

    def send(self, *rows, dry_run=False):
        with self.job() as job:
            self.recorded = record(job, read_rows(job.account, rows), dry_run=dry_run)
            if not dry_run:
                send_commands(job)
            return outcome(job)

    def command(self, command_id):
        [command] = self.table("commands", command_id=command_id)
        return command

    @property
    def states(self):
        return {command.command_id: command.state for command in self.table("commands")}

    def posts(self, path=""):
        return [request for request in self.vendor.requests if request.method != "GET" and path in request.path]

    @property
    def person(self):
        return Decider(self.world.ledger, self.world.files, self.name, "on-call", self.clock)

    @property
    def clerk(self):
        return StockDecider(Stores(self.world.ledger, self.name), self.world.files, self.account, "on-call", self.clock)
