"""The page and the forms as a person uses them: in Chromium, inside a real Airflow.

The checks are in `checks/`. Each `test_` file runs them on one Airflow, which its fixture `airflow_class` chooses.

A DAG run takes many seconds. So where a check only needs something to look at, a `Seller` runs the same jobs in this
process, on Airflow's ledger and files.
"""

import shutil
from dataclasses import dataclass, replace

import pytest
from playwright.sync_api import expect, sync_playwright

from cardsync.cli.local.rest import Rest
from cardsync.clock import SystemClock
from cardsync.ledger.files import Files
from cardsync_sandbox import Sandbox
from tests.support.airflow import account, connection, connection_id
from tests.support.world import Seller, World

pytest.register_assert_rewrite("tests.web.browser.checks")

PATIENCE_MS = 120_000


def stocked(export, **settings):
    return "snapcaster", {"inventory": {"path": f"{export}.csv"}, **settings}


# No check minds what another does to these, so each can run alone or in any order.
ACCOUNTS = {
    "front": stocked("front"),
    "annex": stocked("front"),
    "shop": stocked("shop"),
    "outlet": stocked("shop"),
    "previewed": stocked("previewed"),
    "till": stocked("till"),
    "stall": stocked("stall"),
    "halted": stocked("halted", api={"batch_size": 2}),
    "guarded": stocked("guarded"),
    "holding": stocked("holding"),
    "short": stocked("short"),
    "bench": stocked("bench", commands={"path": "bench-commands.csv"}),
    "uploading": ("snapcaster", {"inventory": {"upload": True}, "pricing": {"exchange_rate": 1}}),
    "queue": ("snapcaster", {}),
    "pool": ("manapool", {"inventory": {"path": "pool.csv"}, "pricing": {"currency": "USD"}}),
    "packs": ("catchback", {}),
    "boxes": ("catchback", {}),
    "mats": ("ps", {}),
}

LONG_SKU = "L" * 100
SHELF = f"""sku,game,set,name,condition,quantity,price
P1,pokemon,Base,Pokémon Center,NM,5,3.00
M2,mtg,Coldsnap,Jötun Grunt,LP,5,2.00
M3,mtg,Beta,Air Elemental,NM,5,4.00
M1,mtg,Alpha,Lightning Bolt,NM,1,9.00
{LONG_SKU},mtg,Alpha,Animate Wall,NM,5,1.00
X1,mtg,Alpha,Black Lotus,NM,1,ask
"""


@dataclass(frozen=True)
class Shelf:
    """The ids of the orders at `front` and `annex`, which sell from `SHELF`."""

    shipped: str
    """At front: a Jötun Grunt."""
    to_ship: str
    """At front: two Pokémon Center, and one each of Air Elemental, Lightning Bolt and Animate Wall."""
    oversold: str
    """At annex: that same Lightning Bolt. A command with a very long id has refunded part of it."""


@pytest.fixture(scope="module")
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def airflow(airflow_class, box, tmp_path_factory):
    accounts, connections = {}, {}
    for name, (kind, settings) in ACCOUNTS.items():
        vendor = box.add(kind, name)
        accounts[name] = account(vendor, **settings)
        connections[connection_id(vendor)] = replace(connection(vendor), login=getattr(vendor, "email", None))
    with airflow_class(tmp_path_factory.mktemp("browser"), {"accounts": accounts}, connections) as started:
        yield started


@pytest.fixture(scope="module")
def sellers(airflow, box):
    with World(box, SystemClock(), airflow.ledger_url, airflow.config_path.parent) as world:
        world.keeps_tables = True
        world.files = Files(airflow.home.ledger.parent)
        for name, (kind, settings) in ACCOUNTS.items():
            world.sellers[name] = Seller(world, name, kind, box.add(kind, name), dict(settings))
        yield world.sellers


@pytest.fixture(scope="module")
def shelf(sellers):
    """Several checks read these two accounts, and none changes them."""
    front, annex = sellers["front"], sellers["annex"]
    front.export_path.write_text(SHELF, encoding="utf-8")
    front.sync()
    annex.sync()
    front.clock.sleep(1)
    shipped = front.vendor.sell({"M2": 1})
    front.vendor.ship(shipped)
    to_ship = front.vendor.sell({"P1": 2, "M3": 1, "M1": 1, LONG_SKU: 1})
    front.clock.sleep(1)
    # Each store counts from 1, and an order must be known by its id alone.
    for _ in range(6):
        annex.vendor.new_id("o-")
    oversold = annex.vendor.sell({"M1": 1})
    front.reconcile()
    annex.reconcile()
    annex.send({"id": "r" * 100, "action": "refund", "order_id": oversold, "amount": "1.00"})
    annex.reconcile()
    front.sync()
    return Shelf(shipped, to_ship, oversold)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "Install Chromium, so that `chromium` is on the PATH."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(browser, airflow):
    """Gives a blank tab, with no login."""

    def opened():
        context = browser.new_context(base_url=airflow.url)
        context.set_default_timeout(PATIENCE_MS)
        return context.new_page()

    yield opened
    for context in browser.contexts:
        context.close()


@pytest.fixture
def page_for(new_page, airflow, sellers):
    """Gives a blank tab of someone who works on that account. A token saves the seconds that the login form takes."""

    def opened(name, role="clerk"):
        user, rest, page = airflow.user(sellers[name], role), Rest(airflow.url), new_page()
        rest.log_in(user, airflow.passwords[user])
        page.context.add_cookies([{"name": "_token", "value": rest.token, "url": airflow.url, "httpOnly": True}])
        return page

    return opened
