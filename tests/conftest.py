import ipaddress
import shutil
import socket

import pytest
from hypothesis import settings

from cardsync.ledger.database import Ledger
from cardsync_sandbox import Sandbox
from tests.support.clock import FakeClock
from tests.support.databases import new_database
from tests.support.world import World

pytest_plugins = ["tests.support.exports", "tests.support.s3", "tests.support.suite"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    connect = socket.socket.connect

    def checked(self, address):
        if isinstance(address, tuple) and address[0] != "localhost":
            assert ipaddress.ip_address(address[0]).is_loopback, f"a test tried to reach {address}"
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", checked)


@pytest.fixture
def postgres_url():
    with new_database() as url:
        yield url


@pytest.fixture
def ledger_url(request, tmp_path):
    """SQLite. A test that is marked `both_databases` runs a second time, with Postgres."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield f"sqlite:///{tmp_path}/ledger.db"
        return
    template = request.getfixturevalue("empty_ledger_url") if "world" in request.fixturenames else None
    with new_database(template) as url:
        yield url


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def box(clock):
    with Sandbox(now=clock.now) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    """Copying this is far quicker than migrating a new file for each test."""
    path = tmp_path_factory.mktemp("ledger") / "empty.db"
    Ledger.open(f"sqlite:///{path}").close()
    return path


@pytest.fixture(scope="session")
def empty_ledger_url():
    """The same for Postgres."""
    with new_database() as url:
        Ledger.open(url).close()
        yield url


@pytest.fixture
def world(box, clock, ledger_url, tmp_path, empty_ledger):
    if ledger_url.startswith("sqlite"):
        shutil.copy(empty_ledger, tmp_path / "ledger.db")
    with World(box, clock, ledger_url, tmp_path) as opened:
        yield opened


@pytest.fixture
def shop(world):
    return world.account("shop", "snapcaster")


@pytest.fixture
def packs(world):
    return world.account("packs", "catchback")


@pytest.fixture
def mats(world):
    return world.account("mats", "ps")
