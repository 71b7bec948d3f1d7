"""The page over a real ledger, with stand-ins for Airflow's login and scheduler."""

from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.routing import Mount

from cardsync.alerts.runs import record_run
from cardsync.errors import CardsyncError, GuardTripped
from cardsync.ledger.stores.runs import RunStatus
from cardsync.web.app import build_app
from cardsync.web.site import ScheduledRun, Site, Visitor

ROOT = "/airflow/cardsync"
FROM_THE_PAGE = {"Sec-Fetch-Site": "same-origin"}


def visitor(name="on-call", reads=lambda dag_id: True, edits=lambda dag_id: True, triggers=lambda dag_id: True):
    return Visitor(name, reads, edits, triggers)


def ended(seller, workflow, run_id, ending, message=""):
    record_run(seller.world.ledger, seller.name, workflow, run_id, ending, message, seller.clock.now())


def synced(seller, stock, workflow="sync_listings", **options):
    """Export, sync and record the ending as the DAG does. Return the run's address."""
    seller.export(stock)
    plan = seller.plan(**options)
    try:
        report = seller.push(plan)
        ending = RunStatus.GOOD if report.sent else RunStatus.IDLE, report.headline
    except CardsyncError as error:
        ending = RunStatus.BLOCKED if isinstance(error, GuardTripped) else RunStatus.FAILED, str(error)
    ended(seller, workflow, plan.run_id, *ending)
    return f"/run?dag_id={seller.name}_{workflow}&run_id={plan.run_id}"


class Field(NamedTuple):
    value: str
    problem: str | None = None


class View:
    def __init__(self, reply):
        self.reply, self.status = reply, reply.status_code
        self.soup = BeautifulSoup(reply.text, "html.parser")
        self.text = words(self.soup)
        self.rows = [[words(cell) for cell in row("td")] for row in self.soup.select("tbody tr")]
        self.buttons = [words(form.button) for form in self.soup("form", method="post")]
        self.said = " ".join(map(words, self.soup.select("[role=status], [role=alert]")))
        self.concerns = [words(title) for title in self.soup.select(".concerns strong")]

    def link(self, label):
        href = next(link["href"] for link in self.soup("a") if label in words(link))
        return str(self.reply.url.join(href))

    def form(self, button):
        """Its address and its hidden fields, with the button's own value."""
        form = next(form for form in self.soup("form", method="post") if words(form.button) == button)
        fields = {}
        for field in form("input", type="hidden"):
            fields.setdefault(field["name"], []).append(field["value"])
        if form.button.get("name"):
            fields[form.button["name"]] = [form.button["value"]]
        return urljoin(str(self.reply.url), form["action"]), fields

    def field(self, name):
        """What a visible field holds, and what is said to be wrong with it."""
        [field] = self.soup.select(f"form:not(details:not([open]) *) [name='{name}']")
        problem = self.soup.find(id=field["aria-describedby"]) if field.get("aria-invalid") else None
        return Field(field.get("value", field.text), problem and words(problem))


class Scheduler:
    def __init__(self, clock):
        self.clock, self.runs, self.confs, self.paused = clock, {}, {}, set()

    def start(self, dag_id, run_id, conf, person):
        if (dag_id, run_id) not in self.runs:
            self.put(dag_id, run_id, "queued")
            self.confs[dag_id, run_id] = conf

    def put(self, dag_id, run_id, state):
        self.runs[dag_id, run_id] = ScheduledRun(dag_id, run_id, state, self.clock.now())

    def is_paused(self, dag_id):
        return dag_id in self.paused

    def unpause(self, dag_id):
        self.paused.discard(dag_id)

    def ended(self, dag_id):
        return [run for run in reversed(self.recent([dag_id])) if not run.is_under_way]

    def is_running(self, dag_id):
        return any(run.state == "running" for run in self.recent([dag_id]))

    def find(self, dag_id, run_id):
        return self.runs.get((dag_id, run_id))

    def recent(self, dag_ids):
        return [run for run in self.runs.values() if run.dag_id in dag_ids]


class Visit:
    def __init__(self, world):
        self.visitor, self.sellers, self.errors = visitor(), [], {}
        self.verdicts = []
        world.keeps_tables = True
        self.world, self.scheduler = world, Scheduler(world.clock)
        site = Site(
            self._identify,
            lambda: self.config(),
            lambda: world.ledger,
            lambda _: world.files,
            lambda name, run_id: world.sellers[name].job(run_id),
            self.scheduler,
            lambda name: self.verdicts,
            world.clock,
        )
        self.app = build_app(site)
        self.client = TestClient(Starlette(routes=[Mount(ROOT, self.app)]))

    def of(self, *sellers):
        self.sellers = sellers
        return self

    def config(self):
        accounts = {each.name: each.account for each in self.sellers}
        return replace(self.world.config, accounts=accounts, errors=self.errors)

    def get(self, address):
        return View(self.client.get(address if ROOT in address else ROOT + address))

    def follow(self, view, label):
        return self.get(view.link(label))

    def submit(self, view, button, headers=FROM_THE_PAGE, **fields):
        action, hidden = view.form(button)
        return View(self.client.post(action, data=hidden | fields, headers=headers))

    async def _identify(self, request):
        return self.visitor


def words(tag):
    return " ".join(tag.get_text(" ").split())
