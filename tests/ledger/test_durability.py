"""What the ledger has committed stays true: beside another writer, and after a power cut."""

import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind

pytestmark = pytest.mark.both_databases


@pytest.mark.services
def test_findings_that_are_opened_inside_another_transaction_get_revisions_in_the_order_of_commits(world, shop):
    stores = Stores(world.ledger, "shop")

    def open_finding(subject):
        stores.findings.open([Finding(Kind.OVERSOLD, subject, "")], world.clock.now())

    with ThreadPoolExecutor(1) as another_worker:
        with stores.stock.transaction():
            open_finding("first")
            second = another_worker.submit(open_finding, "second")
            wait([second], timeout=1)
        second.result()
    assert {each.subject: each.revision for each in shop.table("findings")} == {"first": 1, "second": 2}


def test_a_file_reaches_the_disk_before_it_has_its_name_and_so_do_its_new_folders(tmp_path, monkeypatch):
    file = tmp_path / "files" / "shop" / "sales.csv"
    synced = {}

    def fsync(descriptor, fsync=os.fsync):
        fsync(descriptor)
        status = os.fstat(descriptor)
        synced[status.st_ino] = {"size": status.st_size, "is_named": file.exists()}

    monkeypatch.setattr(os, "fsync", fsync)
    Files(tmp_path / "files").write("shop/sales.csv", b"A,-1")
    assert synced[file.stat().st_ino] == {"size": 4, "is_named": False}
    assert synced[file.parent.stat().st_ino]["is_named"]
    assert (tmp_path / "files").stat().st_ino in synced
    assert tmp_path.stat().st_ino in synced
