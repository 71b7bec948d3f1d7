"""What users stored opens whole in every later release.

Each numbered folder in stored/ was written by the release that brought its format, and never changes. In it, a push
was cut short, one sale is held, and a refund is unknown. store_a_format.py writes a new one.
"""

import itertools
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cardsync.accounts.identity import adopt
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from tests.support.world import World, read_till_file

FORMATS = sorted((Path(__file__).parent / "stored").glob("????"))
PARQUET_FILES = {"0001": 7, "0002": 16, "0003": 17}
RENAMED = {"cardsync_budgets": "cardsync_rate_limits", "cardsync_walks": "cardsync_cursors"}


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def stored(request, box, clock, tmp_path):
    folder = shutil.copytree(request.param, tmp_path / "stored")
    with closing(sqlite3.connect(folder / "ledger.db")) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        counts = {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}
    clock.time = datetime(2026, 10, 22, 12, tzinfo=UTC)
    with World(box, clock, f"sqlite:///{folder}/ledger.db", folder) as world:
        yield world, counts, request.param.name


def test_every_row_and_file_opens(stored):
    world, counts, name = stored
    rows = {table.name: len(found) for table, found in world.backup().items()}
    del counts["cardsync_version"]
    assert {table: rows[RENAMED.get(table, table)] for table in counts} == counts
    assert sum(counts.values()) > 40
    parquets = [path.relative_to(world.files.root) for path in world.files.root.rglob("*.parquet")]
    assert len(parquets) == PARQUET_FILES[name]
    assert all("sku" in world.files.read_frame(str(path)) for path in parquets)


def test_work_goes_on_from_where_it_was_left(stored):
    world, _, _ = stored
    world.keeps_tables = True
    shop = world.account("shop", "snapcaster")
    with shop.job() as job:
        adopt(job, {"shop"})

    shop.night({"A": 3, "B": 1, "C": 1})
    ours = {row.sku: (row.quantity, row.cause) for row in shop.table("listings") if row.cause != "left_alone"}
    assert ours == {"A": (2, "held"), "B": (1, None), "C": (1, None)}
    assert "/listings" not in [request.path for request in shop.vendor.requests]
    assert (shop.listed, shop.vendor.listings["C"]["priceCents"]) == ({"A": 2, "B": 1, "C": 1}, 200)

    order = shop.vendor.sell({"A": 1})
    done = {"id": "done", "action": "refund", "order_id": order, "amount": "0.20"}
    shop.send(done)
    assert shop.recorded.refused == {}
    assert [(request.key, request.body) for request in shop.posts("refunds")] == [
        ("d29d3dbf-c85a-59ee-b794-7d1dab2ee1ac", {"amountCents": 50})
    ]
    assert shop.states == {"done": "succeeded", "too-much": "dismissed", "lost": "succeeded"}


@pytest.mark.parametrize("stored", FORMATS[1:], ids=lambda path: path.name, indirect=True)
def test_the_changes_of_thinned_snapshots_still_open(stored):
    world, _, _ = stored
    changes = world.files.read_frame("shop/changes/20261021.parquet", skus=["B"])
    assert changes["quantity"].tolist() == [3, 4, 5, 6]


def test_no_note_is_left_outside_the_journal(stored):
    world, _, _ = stored
    folders = {path.parent.name for path in world.files.root.rglob("*.json") if path.parent.name != "plans"}
    assert folders == {"journal"}


def test_a_backup_from_before_the_upgrade_is_restored_over_converted_files(stored, box, clock):
    world, _, name = stored
    shop = world.account("shop", "snapcaster")
    with shop.job() as job:
        adopt(job, {"shop"})
    shop.night({"A": 3, "B": 1, "C": 1})
    shop.vendor.sell({"A": 1}, force=True)
    shop.vendor.sell({"B": 1})
    [path] = shop.reconcile()
    assert ("B", -1, "sale") in read_till_file(path)
    world.ledger.close()
    shutil.copy(Path(__file__).parent / "stored" / name / "ledger.db", world.folder / "restored.db")

    with World(box, clock, f"sqlite:///{world.folder}/restored.db", world.folder) as restored:
        shop = restored.account("shop", "snapcaster")
        with shop.job() as job:
            adopt(job, {"shop"})
        assert shop.reconcile() == []
        shop.night({"A": 3, "B": 1, "C": 1})
        assert "B" not in shop.listed


@pytest.mark.parametrize("writes", range(4))
@pytest.mark.parametrize("format_", FORMATS[:-1], ids=lambda path: path.name)
def test_a_conversion_that_is_cut_short_ends_with_the_same_files(format_, writes, tmp_path, monkeypatch):
    def convert(folder):
        with closing(Ledger.open(f"sqlite:///{folder}/ledger.db")) as ledger:
            convert_files(ledger, Files(folder / "files"))
        paths = (path for path in (folder / "files").rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in paths}

    def write_and_die(files, name, content):
        write(files, name, content)
        if next(count) == writes:
            raise KeyboardInterrupt

    at_once = convert(shutil.copytree(format_, tmp_path / "at-once"))
    folder = shutil.copytree(format_, tmp_path / "cut-short")
    write = Files.write
    count = itertools.count()
    monkeypatch.setattr(Files, "write", write_and_die)
    with pytest.raises(KeyboardInterrupt):
        convert(folder)
    assert convert(folder) == at_once
