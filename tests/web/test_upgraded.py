"""The page over a ledger and files of format 0001."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.world import World
from tests.web.visit import Visit


@pytest.fixture
def visit(box, clock, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "ledger/stored/0001", tmp_path / "stored")
    clock.time = datetime(2026, 10, 22, 12, tzinfo=UTC)
    with World(box, clock, f"sqlite:///{folder}/ledger.db", folder) as world:
        yield Visit(world).of(world.account("shop", "snapcaster"))


def test_an_old_till_file_is_no_work_and_downloads_as_it_was_written(visit):
    [stored] = (visit.world.files.root / "shop/adjustments").iterdir()
    view = visit.get("/accounts/shop/till-files")
    assert view.rows[0][3].startswith("Nothing to do")
    assert "till file" not in visit.get("/").text
    assert visit.follow(view, "Download").reply.content == stored.read_bytes()
    assert visit.get("/accounts/shop/holds").rows[0][4].startswith(f"a release, or a mark on {stored.name}")


def test_old_snapshots_baselines_plans_and_rejected_rows_open(visit):
    history = visit.get("/accounts/shop/sku?sku=A")
    assert "show here after the next sync" in history.text
    plan = visit.follow(history, "2026-10-21 02:00")
    assert plan.rows[0][:3] == ["A", "Card A", "added"]
    rejected = visit.get(plan.soup.select_one(".facts a")["href"] + "&q=e")
    assert [row[2] for row in rejected.rows] == [""]
